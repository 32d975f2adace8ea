"""A file read as what it holds, so that a changed copy can be written in the same form."""

import codecs
import io
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.io.media import (
    NPY_MAGIC,
    SOUND,
    Content,
    read_array,
    read_content,
    read_image,
    read_sound,
)
from kcomplex.io.outputs import write_whole

_IMAGE = re.compile(rb"\x89PNG\r\n\x1a\n|P[1-6]\s+(#[^\n]*\n\s*)*\d+\s+(#[^\n]*\n\s*)*\d+\s")
# Spaces at the end are symbols only in a line that has others.
_ONE_LINE = re.compile(rb"(%s)?([!-~]++(?=\s*+\Z)|[\t -~]++)\s*+" % codecs.BOM_UTF8)
_IMAGE_SUFFIXES = (".png", ".pgm", ".pbm", ".ppm", ".tif", ".tiff", ".bmp")


class Document(NamedTuple):
    """What a file holds, and what else is needed to write one like it."""

    values: NDArray[Any] | bytes | str
    kind: Literal["image", "sound", "array", "symbols"]
    rate: int = 0  # Samples a second.
    margins: tuple[bytes, bytes] = (b"", b"")  # The byte-order mark and line end around one line.


def read_document(raw: bytes, content: Content | None = None) -> Document:
    """PNG and Netpbm as an image, WAV and .npy as an array, and anything else as symbols.

    One line of plain text is read without the byte-order mark and line end that editors add.
    """
    if content != "text" and raw.startswith(NPY_MAGIC):
        return Document(read_array(raw), "array")
    if content in (None, "signal") and SOUND.match(raw):
        samples, rate = read_sound(raw)
        return Document(samples, "sound", rate)
    if content:
        kinds: dict[str, Any] = {"image": "image", "signal": "array", "text": "symbols"}
        return Document(read_content(raw, content), kinds[content])
    if _IMAGE.match(raw):
        return Document(read_image(raw), "image")
    if line := _ONE_LINE.fullmatch(raw):
        return Document(line[2], "symbols", margins=(raw[: line.start(2)], raw[line.end(2) :]))
    return Document(raw, "symbols")


def check_writable(document: Document, path: Path) -> None:
    """Refuse a name whose suffix promises a format that cannot hold this document."""
    allowed = {"image": (*_IMAGE_SUFFIXES, ".npy"), "sound": (".wav", ".npy"), "array": (".npy",)}
    suffix = path.suffix.lower()
    if document.kind == "symbols":
        if suffix in (*_IMAGE_SUFFIXES, ".wav", ".npy"):
            raise ValueError(f"{path}: the input was read as symbols, so it cannot be {suffix}")
    elif suffix not in allowed[document.kind]:
        raise ValueError(f"{path}: give a name that ends in {', '.join(allowed[document.kind])}")


def write_document(document: Document, path: Path) -> None:
    """Write a document in the format of a suffix that `check_writable` allows."""
    values = document.values
    stream = io.BytesIO()
    if not isinstance(values, np.ndarray):
        opening, closing = document.margins
        stream.write(opening + (values.encode() if isinstance(values, str) else values) + closing)
    elif path.suffix.lower() == ".npy":
        np.save(stream, values)
    elif document.kind == "sound":
        from scipy.io import wavfile

        wavfile.write(stream, document.rate, values)
    else:
        from PIL import Image

        Image.fromarray(values).save(stream, Image.registered_extensions()[path.suffix.lower()])
    write_whole(path, stream.getvalue())
