"""Columns from pandas, and through narwhals from Polars and Arrow."""

import contextlib
import dataclasses
import sys
from typing import Any

import numpy as np

from kcomplex.data.column import Column
from kcomplex.data.objects import code_type, numpy_column, object_column
from kcomplex.data.spelling import object_array
from kcomplex.data.typed import DataLayer, array_data, text_data

_ARROW = "arrow:"  # pandas gives one name to two types of Arrow strings.


class Extension(DataLayer):
    """An array of one of pandas' own types. Part: the type's name."""

    def restore(self, inner: Any) -> Any:
        import pandas

        dtype = _dtype_named(self.parts[0].restore())
        if isinstance(dtype, pandas.DatetimeTZDtype):
            return pandas.DatetimeIndex(inner, tz="UTC").tz_convert(dtype.tz).array
        if isinstance(dtype, pandas.PeriodDtype):
            return pandas.PeriodIndex(pandas.DatetimeIndex(inner), dtype=dtype).array
        if np.ma.isMaskedArray(inner):
            inner = np.where(inner.mask, None, inner.data.astype(object))  # type: ignore[call-overload]
        return pandas.array(inner, dtype)


class Categories(DataLayer):
    """A pandas Categorical, whose code past the last is a gap. Parts: labels; whether ordered."""

    is_labels = True

    def restore(self, inner: Any) -> Any:
        import pandas

        labels, ordered = (part.restore() for part in self.parts)
        index = pandas.Index(labels, dtype=labels.dtype, tupleize_cols=False)
        codes = np.where(inner == len(labels), -1, inner.astype(np.int64))
        return pandas.Categorical.from_codes(codes, index, bool(ordered))


def library_of(thing: object) -> str | None:
    """ "pandas", "polars" or "pyarrow", if the thing's class derives from one of theirs."""
    roots = (kind.__module__.partition(".")[0] for kind in type(thing).__mro__)
    return next((root for root in roots if root in ("pandas", "polars", "pyarrow")), None)


def extension_column(array: Any, label: str) -> Column:
    """The column of a pandas array, Series or Index whose dtype is not NumPy's."""
    import pandas

    array = getattr(array, "array", array)
    dtype, missing = array.dtype, np.array(array.isna(), np.bool_)
    masked = missing if missing.any() else None
    if isinstance(dtype, pandas.CategoricalDtype):
        labels, count = dtype.categories, len(dtype.categories)
        codes = np.where(missing, count, array.codes.astype(np.int64)).astype(code_type(count + 1))
        parts = index_column(labels, label).data, array_data(np.array(bool(dtype.ordered)))
        return Column(codes, masked, np.array(labels), layers=(Categories(parts),), label=label)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        known = dtype if _name_of(dtype) else pandas.DatetimeTZDtype(dtype.unit, "UTC")
        column, dtype = Column(np.array(array.tz_convert(None)), zone=str(known.tz)), known
    elif isinstance(dtype, pandas.PeriodDtype):
        column = Column(np.array(array.to_timestamp()))
    elif (plain := getattr(dtype, "numpy_dtype", np.dtype(object))).kind in "biuf":
        column = Column(array.to_numpy(plain, copy=True, na_value=plain.type(0)), masked)
    else:
        column = object_column(np.array(array.astype(object), object), label)
    layers = (Extension((text_data(name),)),) if (name := _name_of(dtype)) else ()
    return dataclasses.replace(column, layers=(*layers, *column.layers), label=label)


def index_column(index: Any, label: str) -> Column:
    """The column of a pandas Index or Series, of whatever dtype."""
    if not isinstance(index.dtype, np.dtype) and not _wraps_numpy(index):
        return extension_column(index, label)
    return numpy_column(np.asarray(index), label)


def narwhals_series(native: Any) -> Any:
    """A Polars Series or an Arrow array, as narwhals wraps it."""
    import narwhals

    if library_of(native) == "pyarrow" and not hasattr(native, "chunks"):
        native = sys.modules["pyarrow"].chunked_array([native])
    return narwhals.from_native(native, series_only=True)


def narwhals_column(native: Any, label: str) -> Column:
    """The column of a Polars Series or an Arrow array."""
    import narwhals

    series = narwhals_series(native)
    dtype, name = series.dtype, series.name or None
    wide = dtype.is_decimal() or dtype in (narwhals.Int128, narwhals.UInt128)
    timed = dtype in (narwhals.Datetime, narwhals.Date, narwhals.Duration)
    if wide or not (timed or dtype.is_numeric() or dtype == narwhals.Boolean):
        return dataclasses.replace(object_column(object_array(series.to_list()), label), name=name)
    if zone := getattr(dtype, "time_zone", None):
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    missing, present = series.is_null().to_numpy(), series.drop_nulls().to_numpy()
    values = np.full(len(series), "NaT" if timed else 0, present.dtype)
    values[~missing] = present
    masked = np.array(missing) if missing.any() and not timed else None
    layers: tuple[DataLayer, ...] = ()
    if zone:
        layers = (
            Extension((text_data(f"datetime64[{np.datetime_data(values.dtype)[0]}, {zone}]"),)),
        )
    return Column(values, masked, None, zone, layers, name, label=label)


def _wraps_numpy(array: Any) -> bool:
    return isinstance(array, sys.modules["pandas"].arrays.NumpyExtensionArray) and (
        array.dtype.type is not str
    )


def _name_of(dtype: Any) -> str | None:
    """The shortest name that gives this pandas dtype back, if any does."""
    storage, arrow = getattr(dtype, "storage", ""), getattr(dtype, "pyarrow_dtype", "")
    for name in str(dtype), f"{dtype}[{storage}]", f"{_ARROW}{arrow}":
        with contextlib.suppress(TypeError, ValueError, NotImplementedError, ImportError):
            named = _dtype_named(name)  # pandas 2 may take a zone from another library.
            if named == dtype or (hasattr(named, "tz") and str(named) == str(dtype)):
                return name
    return None


def _dtype_named(name: str) -> Any:
    import pandas

    if name.startswith(_ARROW):
        import pyarrow

        return pandas.ArrowDtype(pyarrow.type_for_alias(name.removeprefix(_ARROW)))
    return pandas.api.types.pandas_dtype(name)
