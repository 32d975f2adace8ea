"""The layers that make a Polars or Arrow table of columns, through narwhals."""

from typing import Any

from kcomplex.data.reading import named_series
from kcomplex.data.series import narwhals_series
from kcomplex.data.spelling import spelled
from kcomplex.data.typed import DataLayer


class ArrowTable(DataLayer):
    """An Arrow table, of a matrix or a list of columns. Parts: their names, and their types."""

    library = "pyarrow"

    def restore(self, inner: Any) -> Any:
        import narwhals

        names, types = (part.restore() for part in self.parts)
        columns = inner if isinstance(inner, list) else list(inner.T.copy())
        series = {
            name: _new_series(values, kind, self.library).to_native()
            for name, kind, values in zip(names, types, columns, strict=True)
        }
        return narwhals.from_dict(series, backend=self.library).to_native()  # type: ignore[arg-type]

    @classmethod
    def of(cls, table: Any) -> "ArrowTable":
        """The layer of a table."""
        named = named_series(table)
        return cls(
            (spelled(name for name, _ in named), spelled(_type_of(each) for _, each in named))
        )


class PolarsTable(ArrowTable):
    """The same, as a Polars frame."""

    library = "polars"


def _type_of(native: Any) -> Any:
    """A narwhals type's name, with its fields if it has any. The others are left to inference."""
    dtype = narwhals_series(native).dtype
    fields = {"Datetime": ("time_unit", "time_zone"), "Duration": ("time_unit",)}
    fields |= {"Enum": ("categories",), "Decimal": ("precision", "scale")}
    name = type(dtype).__name__
    if dtype.is_nested() or name in ("Unknown", "Object"):
        return ""
    return [name, *(getattr(dtype, each) for each in fields[name])] if name in fields else name


def _new_series(values: Any, kind: Any, library: Any) -> Any:
    import narwhals

    name, *fields = [kind] if isinstance(kind, str) else kind
    dtype = getattr(narwhals.dtypes, name)(*fields) if name else None
    if values.dtype.kind not in "Mm":
        labels = name in ("Categorical", "Enum")
        plain = narwhals.String if labels else dtype
        series = narwhals.new_series("", values.tolist(), plain, backend=library)
        if labels and library == "pyarrow":
            return narwhals.from_native(series.to_native().dictionary_encode(), series_only=True)
        return series.cast(dtype) if labels and dtype else series
    series = narwhals.new_series("", values, backend=library)
    if zone := getattr(dtype, "time_zone", None):
        return series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return series.cast(dtype) if dtype else series
