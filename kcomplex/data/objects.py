"""Columns of Python objects: numbers, dates and labels, with gaps of any spelling."""

import contextlib
import dataclasses
import datetime
import numbers
import sys
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.column import Column
from kcomplex.data.layers import (
    Decimals,
    Labels,
    Objects,
    Replaced,
    VariableWidth,
    filled_forward,
    places_data,
    plain_data,
)
from kcomplex.data.spelling import object_array, spelled
from kcomplex.data.typed import DataLayer, array_data

_INTEGERS = (int, np.integer, np.bool_)
_REALS = (numbers.Real, Decimal, np.bool_)
_DATES = (datetime.date, np.datetime64)
_DURATIONS = (datetime.timedelta, np.timedelta64)


def numpy_column(array: NDArray[Any], label: str) -> Column:
    """The column of a flat NumPy array of any dtype."""
    kind = array.dtype.kind
    if kind in "OT":
        column = object_column(array.astype(object), label)
        if kind == "O":
            return column
        marker = [array.dtype.na_object] if hasattr(array.dtype, "na_object") else []
        return dataclasses.replace(
            column, layers=(VariableWidth((spelled(marker),)), *column.layers)
        )
    if kind in "SUc":
        labels, codes = np.unique(array, return_inverse=True)
        layer = Labels((array_data(labels),))
        return Column(
            codes.astype(code_type(labels.size)), None, labels, None, (layer,), label=label
        )
    return Column(np.array(array), label=label)


def object_column(items: NDArray[Any], label: str) -> Column:
    """The column of a flat array of objects. Its data restores to equal objects."""
    missing = _missing(items)
    present = items[~missing]
    plain = _plain(present)
    if plain is None:
        return labelled_column(items, label)
    values = np.zeros(items.size, plain.dtype)
    values[~missing] = plain
    values = filled_forward(values, missing)
    differs = missing.copy()
    typed = Decimals() if present.size and isinstance(present[0], Decimal) else Objects()
    differs[~missing] = _differs(present, typed.restore(plain))
    layers: tuple[DataLayer, ...] = (typed,)
    if differs.any():
        layers = (Replaced((places_data(differs), spelled(items[differs], label))), *layers)
    zone = getattr(getattr(present[0], "tzinfo", None), "key", None) if present.size else None
    return Column(values, missing if missing.any() else None, None, zone, layers, label=label)


def code_type(count: int) -> np.dtype[Any]:
    """The narrowest type for the codes of `count` labels."""
    return np.min_scalar_type(max(count - 1, 0))


def _missing(items: NDArray[Any]) -> NDArray[np.bool_]:
    pandas = sys.modules.get("pandas")
    markers = {id(None), id(np.ma.masked), *((id(pandas.NA), id(pandas.NaT)) if pandas else ())}
    may_be_nan = (float, np.floating, np.datetime64, np.timedelta64, Decimal)
    found = (
        id(each) in markers or (isinstance(each, may_be_nan) and each != each) for each in items
    )
    return np.fromiter(found, np.bool_, items.size)


def _plain(items: NDArray[Any]) -> NDArray[Any] | None:
    """The items as amounts or times, as nearly as one array holds them; None for labels."""
    types = set(map(type, items))

    def all_are(kinds: tuple[type, ...]) -> bool:
        return all(issubclass(each, kinds) for each in types)

    if not types:
        return np.zeros(0)
    if all_are((bool, np.bool_)):
        return items.astype(np.bool_)
    if all_are(_DURATIONS) or all_are(_DATES):  # NumPy's durations count as integers too.
        return _times(items, "m8" if all_are(_DURATIONS) else "M8")
    if all_are(_INTEGERS):
        whole = [int(each) for each in items]
        for dtype in np.int64, np.uint64:
            with contextlib.suppress(OverflowError):
                return np.array(whole, dtype)
        return object_array(whole)
    if all_are(_REALS):
        with contextlib.suppress(OverflowError):
            return items.astype(np.float64)
    if (pandas := sys.modules.get("pandas")) and all_are((pandas.Period,)):
        return _times(object_array([each.start_time for each in items]), "M8")
    return None


def _times(items: NDArray[Any], dtype: str) -> NDArray[Any]:
    def plain(time: Any) -> Any:
        if hasattr(time, "to_numpy"):  # pandas' own, which may count nanoseconds.
            return time.to_numpy()
        if getattr(time, "tzinfo", None):
            return time.astimezone(datetime.UTC).replace(tzinfo=None)
        return time

    return np.array([plain(each) for each in items], dtype)


def _differs(items: NDArray[Any], restored: NDArray[Any]) -> NDArray[np.bool_]:
    pairs = zip(items, restored, strict=True)
    return np.fromiter((not bool(item == other) for item, other in pairs), np.bool_, items.size)


def labelled_column(items: NDArray[Any], label: str) -> Column:
    """The column of objects that are taken as labels, whatever they are."""
    missing = _missing(items)
    try:
        distinct = list(dict.fromkeys(items[~missing]))
    except TypeError:  # Lists and the like are each a label of their own.
        codes, labels = np.arange(items.size), Labels((spelled(items, label),))
        return Column(codes, missing, items.copy(), layers=(labels,), label=label)
    with contextlib.suppress(TypeError):
        distinct = sorted(distinct)
    places = {each: code for code, each in enumerate(distinct)}
    markers = {type(each): each for each in items[missing]}
    codes = np.zeros(items.size, code_type(len(distinct) + len(markers)))
    codes[~missing] = [places[each] for each in items[~missing]]
    codes[missing] = [len(distinct) + list(markers).index(type(each)) for each in items[missing]]
    labels = Labels((plain_data(object_array([*distinct, *markers.values()]), label),))
    masked = missing if markers else None
    return Column(codes, masked, object_array(distinct), layers=(labels,), label=label)
