"""What a file holds: text, a picture, or a signal from sound, an array or a table."""

import io
import math
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.io.archives import unpacked
from kcomplex.io.images import read_image
from kcomplex.io.inputs import decode_text
from kcomplex.io.sound import SOUND, read_sound

if TYPE_CHECKING:
    import pandas

Content: TypeAlias = Literal["image", "signal", "text"]

NPY_MAGIC = b"\x93NUMPY"


def read_content(raw: bytes, content: Content) -> NDArray[Any] | str:
    """What a file holds, after unpacking it if it is gzip, bzip2, xz, zstd or a zip of one file."""
    raw = unpacked(raw)
    if content == "text":
        try:
            return decode_text(raw)
        except UnicodeDecodeError as error:
            raise ValueError(f"byte {error.start} is not UTF-8: save the text as UTF-8") from None
    if raw.startswith(NPY_MAGIC):
        return read_array(raw)
    if content == "image":
        return read_image(raw).pixels
    if SOUND.match(raw):
        return read_sound(raw)
    frame = read_columns(raw)
    exact = frame.notna().all(axis=None) and frame.dtypes.nunique() == 1
    values: NDArray[Any] = frame.to_numpy() if exact else frame.to_numpy(float, na_value=np.nan)
    return values[:, 0] if values.shape[1] == 1 else values


def read_columns(raw: bytes) -> "pandas.DataFrame":
    """The columns of numbers in a table, without its row numbers."""
    from kcomplex.io.tables.table import Dialect, read_table

    try:
        table = read_table(raw, Dialect())
        columns = [each for each in table.columns if each.kind == "number"]
        columns = [each for each in columns if not table.counts_rows(each)] or columns
        frame = table.frame(columns or table.columns).reindex(table.steps)
    except ValueError as error:
        raise ValueError(f"it is no WAV or .npy file, and as a table of numbers: {error}") from None
    if frame.select_dtypes(["number", "object"]).shape != frame.shape:
        raise ValueError("it is no WAV or .npy file, and has no column of numbers")
    return frame


def read_array(raw: bytes) -> NDArray[Any]:
    """The array in a .npy file. Pickled objects are refused."""
    import tokenize

    stream = io.BytesIO(raw)
    try:
        old = np.lib.format.read_magic(stream) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(stream)
        if not dtype.hasobject and math.prod(shape) * dtype.itemsize > len(raw):
            raise ValueError("it is shorter than its header says")
        array: NDArray[Any] = np.load(io.BytesIO(raw), allow_pickle=False)
    except (ValueError, TypeError, SyntaxError, EOFError, tokenize.TokenError) as error:
        raise ValueError(f"the array cannot be read: {error}") from None
    return array
