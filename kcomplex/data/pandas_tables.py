"""The layers that make a DataFrame of columns."""

import contextlib
from typing import Any

from kcomplex.data.layers import NO_VALUES, SideBySide
from kcomplex.data.series import index_column
from kcomplex.data.spelling import spelled
from kcomplex.data.typed import Data, DataLayer, Kind


class PandasTable(DataLayer):
    """A DataFrame, of a matrix or a list of columns. Parts: its `columns` and `index`."""

    def restore(self, inner: Any) -> Any:
        import pandas

        if isinstance(inner, list):
            series = [pandas.Series(each, dtype=each.dtype) for each in inner]
            inner = dict(enumerate(series))
        frame = pandas.DataFrame(inner)
        for axis, part in zip(("columns", "index"), self.parts, strict=True):
            if part.layers or part.kind is Kind.ARRAY:
                index = _as_index(part.restore())
                frame = (
                    frame.set_axis(index, axis=axis)
                    if frame.shape[1]
                    else frame.reindex(index, axis=axis)
                )
        return frame

    @classmethod
    def of(cls, frame: Any) -> "PandasTable":
        """The layer of a DataFrame."""
        columns = _index_data(frame.columns, implied=True)
        return cls((columns, _index_data(frame.index, implied=frame.shape[1] > 0)))


class Indexed(DataLayer):
    """A pandas Index, of its values or levels. Part: its frequency, whether of objects, names."""

    def restore(self, inner: Any) -> Any:
        import pandas

        frequency, of_objects, *names = self.parts[0].restore()
        if isinstance(inner, list):
            return pandas.MultiIndex.from_arrays(inner, names=names)
        if frequency:
            times = pandas.DatetimeIndex if inner.dtype.kind == "M" else pandas.TimedeltaIndex
            return times(inner, freq=frequency, name=names[0])
        return pandas.Index(
            inner, object if of_objects else None, name=names[0], tupleize_cols=False
        )


def _index_data(index: Any, implied: bool) -> Data:
    """The usual count from 0 costs nothing, where the values imply its length."""
    import pandas

    named = any(name is not None for name in index.names)
    counts = isinstance(index, pandas.RangeIndex) and (index.start, index.step) == (0, 1)
    if implied and counts and not named:
        return NO_VALUES
    frequency = None if isinstance(index, pandas.PeriodIndex) else getattr(index, "freqstr", None)
    of_objects = False
    if isinstance(index, pandas.MultiIndex):
        levels = (index.get_level_values(level) for level in range(index.nlevels))
        data = NO_VALUES.under(
            SideBySide(tuple(index_column(each, "the index").data for each in levels))
        )
    elif (
        index.inferred_type == "string"
        and index.dtype == pandas.Index(["a"]).dtype
        and len(index)
        and not index.hasnans
    ):
        data = spelled(index)
    else:
        data, of_objects = index_column(index, "the index").data, index.dtype == object
    if named or frequency or of_objects or isinstance(index, pandas.MultiIndex):
        with contextlib.suppress(ValueError):  # A calendar of one's own has no name.
            return data.under(_indexed(index, frequency, of_objects))
        return data.under(_indexed(index, None, of_objects))
    return data


def _indexed(index: Any, frequency: str | None, of_objects: bool) -> Indexed:
    import pandas

    if frequency and pandas.tseries.frequencies.to_offset(frequency) != index.freq:
        raise ValueError(frequency)
    return Indexed((spelled([frequency or 0, int(of_objects), *index.names]),))


def _as_index(values: Any) -> Any:
    import pandas

    return values if isinstance(values, pandas.Index) else pandas.Index(values, tupleize_cols=False)
