"""`Given`: what a decoder gets for free, both as bytes to copy and as arrays to predict from."""

import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.blocks import BLOCK_BYTES, NOTHING, given_window
from kcomplex.data.frame import read_frame
from kcomplex.data.reading import is_frame
from kcomplex.data.value import Data, Form, Kind, as_data


class Given(NamedTuple):
    """One given thing or several."""

    raw: NDArray[np.uint8] = NOTHING  # All of their bytes, in order.
    parts: tuple[Data, ...] = ()
    is_window: bool = False

    @property
    def joined(self) -> Data:
        """One array: numbers of one shape along a new last axis; or else the first."""
        first, *others = self.parts
        alike = [
            part.values
            for part in self.parts
            if part.values.shape == first.values.shape and part.values.dtype.kind in "biuf"
        ]
        return Data(Kind.ARRAY, np.stack(alike, -1)) if others and len(alike) > 1 else first

    def window(self, form: Form, start_bytes: int) -> "Given":
        """What a block of this form sees: the bytes and the values around its own place."""
        if self.is_window:
            return self
        start = start_bytes // (form.dtype.itemsize if form.kind is Kind.ARRAY else 1)
        parts = self.parts
        if start or 2 * form.size * form.dtype.itemsize > BLOCK_BYTES:  # It may be one of several.
            rows = form.shape[0] if form.shape else 1
            first = start * rows // max(form.size, 1)
            parts = tuple(_rows(part, first, rows) for part in parts if part.values.ndim)
        return Given(given_window(self.raw, start_bytes), parts, True)


def as_given(given: object) -> Given:
    """Check and convert `given=`.

    A list of numbers, strings or rows is one array. A list or tuple of arrays, Series or paths,
    or a frame, is several things, which may differ in type and in length.
    """
    if given is None or isinstance(given, Given):
        return given or Given()
    if is_frame(given):
        given = [column.data for column in read_frame(given, "given").columns] or b""
    if not (isinstance(given, list | tuple) and any(map(_is_whole, given))):
        data = as_data(given, "given")
        return Given(data.raw, (data,))
    parts = tuple(as_data(each, f"given[{place}]") for place, each in enumerate(given))
    if len({part.form for part in parts}) == 1 and parts[0].kind is Kind.ARRAY:
        return as_given(np.stack([part.values for part in parts]))  # They may be a picture's rows.
    return Given(np.concatenate([part.raw for part in parts]), parts)


def _is_whole(item: object) -> bool:
    return isinstance(item, os.PathLike | Data) or bool(getattr(item, "shape", ()))


def _rows(part: Data, first: int, count: int) -> Data:
    """Some steps of a part. They lie along its last axis, if it is a few long rows."""
    values = part.values
    across = values.ndim == 2 and len(values) < count <= values.shape[1]
    return Data(part.kind, values[:, first:][:, :count] if across else values[first:][:count])
