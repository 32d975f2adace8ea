"""The content of image, sound and array files."""

import io
import math
import re
import warnings
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.io.archives import unpacked
from kcomplex.io.inputs import check_content_size, decode_text

Content: TypeAlias = Literal["image", "signal", "text"]

_IMAGE_FORMATS = ("PNG", "PPM", "JPEG", "GIF", "BMP", "TIFF", "WEBP")
NPY_MAGIC = b"\x93NUMPY"
SOUND = re.compile(rb"(RIF[FX]|RF64)....WAVE", re.DOTALL)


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
        return read_image(raw)
    return read_sound(raw)[0] if SOUND.match(raw) else _read_columns(raw)


def _read_columns(raw: bytes) -> NDArray[Any]:
    """The numbers of a table, by row and then column, without its row numbers."""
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
    exact = frame.notna().all(axis=None) and frame.dtypes.nunique() == 1
    values: NDArray[Any] = frame.to_numpy() if exact else frame.to_numpy(float, na_value=np.nan)
    return values[:, 0] if values.shape[1] == 1 else values


def read_image(raw: bytes) -> NDArray[Any]:
    """Pixels by row and column: bool, grey levels, or a last axis of colours."""
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(io.BytesIO(raw), formats=_IMAGE_FORMATS)
        check_content_size(4 * image.width * image.height)
        if getattr(image, "n_frames", 1) > 1:
            raise ValueError("it has several frames: save the one you want by itself")
        # A palette's indices mean nothing. Pillow holds 16-bit PGM in 32 bits.
        pixels = np.asarray(image.convert("RGBA") if image.mode in ("P", "PA") else image)
    except UnidentifiedImageError:
        raise ValueError(f"it is not an image in one of {', '.join(_IMAGE_FORMATS)}") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"the image cannot be read: {error}") from None
    if image.mode == "1":
        return pixels.view(np.uint8).astype(bool)  # Pillow's true is the byte 255.
    if image.mode == "I" and image.format == "PPM":
        return pixels.astype(np.uint16)
    if image.mode in ("P", "PA", "LA", "RGBA") and (pixels[..., -1] == 255).all():
        pixels = pixels[..., :-1]
    if pixels.ndim == 3 and pixels.shape[2] in (1, 3) and (pixels == pixels[..., :1]).all():
        pixels = pixels[..., 0]  # A grey picture that was saved in colour.
    return pixels


def read_sound(raw: bytes) -> tuple[NDArray[Any], int]:
    """A WAV file's samples, by time and then channel, and their rate."""
    import struct

    from scipy.io import wavfile

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", wavfile.WavFileWarning)  # About chunks of metadata.
            rate, samples = wavfile.read(io.BytesIO(raw))
    except (ValueError, TypeError, ArithmeticError, UnboundLocalError, struct.error) as error:
        raise ValueError(f"it is not a readable WAV file: {error}") from None
    return samples, rate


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
