"""A file read as what it holds, so that a changed copy can be written in the same form."""

import codecs
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.io.archives import unpacked
from kcomplex.io.images import IMAGE, SUFFIXES, Picture, image_bytes, read_image
from kcomplex.io.media import NPY_MAGIC, Content, read_array, read_content
from kcomplex.io.outputs import write_whole
from kcomplex.io.sound import SOUND, read_sound, sound_bytes

if TYPE_CHECKING:
    import pandas

TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
# Spaces at the end are symbols only in a line that has others.
_ONE_LINE = re.compile(rb"(%s)?([!-~]++(?=\s*+\Z)|[\t -~]++)\s*+" % codecs.BOM_UTF8)


class Document(NamedTuple):
    """What a file holds, and what else is needed to write one like it."""

    values: NDArray[Any] | bytes | str
    kind: Literal["image", "sound", "array", "symbols"]
    original: Picture | bytes | None = None  # How a picture was stored, or the WAV file.
    margins: tuple[bytes, bytes] = (b"", b"")  # The byte-order mark and line end around one line.


def read_document(raw: bytes, content: Content | None = None) -> Document:
    """A picture as its pixels, WAV and .npy as an array, and anything else as symbols.

    One line of plain text is read without the byte-order mark and line end that editors add.
    """
    raw = unpacked(raw) if content else raw
    if content != "text" and raw.startswith(NPY_MAGIC):
        return Document(read_array(raw), "array")
    if content in (None, "signal") and SOUND.match(raw):
        return Document(read_sound(raw), "sound", raw)
    if content == "image" or (content is None and IMAGE.match(raw)):
        picture = read_image(raw)
        return Document(picture.pixels, "image", picture)
    if content:
        return Document(read_content(raw, content), "array" if content == "signal" else "symbols")
    if line := _ONE_LINE.fullmatch(raw):
        return Document(line[2], "symbols", margins=(raw[: line.start(2)], raw[line.end(2) :]))
    return Document(raw, "symbols")


def read_whole_table(raw: bytes) -> "pandas.DataFrame":
    """Every column of a CSV, TSV or xlsx file, as numbers, dates or text.

    A column of numbers or dates that has other cells too is read as text, so nothing is lost.
    """
    import pandas

    from kcomplex.io.tables.table import Dialect, read_table

    table, columns = read_table(raw, Dialect()), []
    for column in table.columns:
        try:
            columns.append(table.frame([column], labels=True))
        except ValueError:
            columns.append(table.frame([column._replace(kind="label")], labels=True))
    return pandas.concat(columns, axis=1).reset_index(drop=True)


def check_writable(document: Document, path: Path) -> None:
    """Refuse a name whose suffix promises a format that cannot hold this document."""
    allowed = {"image": (*SUFFIXES, ".npy"), "sound": (".wav", ".npy"), "array": (".npy",)}
    suffix = path.suffix.lower()
    if document.kind == "symbols":
        if suffix in (*SUFFIXES, ".wav", ".npy"):
            raise ValueError(f"{path}: the input was read as symbols, so it cannot be {suffix}")
    elif suffix not in allowed[document.kind]:
        raise ValueError(f"{path}: give a name that ends in {', '.join(allowed[document.kind])}")
    elif suffix in SUFFIXES:
        _bytes(document._replace(values=np.asarray(document.values)[:8, :8]), suffix)


def write_document(document: Document, path: Path) -> None:
    """Write a document in the format of a suffix that `check_writable` allows."""
    write_whole(path, _bytes(document, path.suffix.lower()))


def _bytes(document: Document, suffix: str) -> bytes:
    values, original = document.values, document.original
    if not isinstance(values, np.ndarray):
        opening, closing = document.margins
        return opening + (values.encode() if isinstance(values, str) else values) + closing
    if suffix == ".npy":
        np.save(stream := io.BytesIO(), values)
        return stream.getvalue()
    if isinstance(original, bytes):
        return sound_bytes(original, values)
    return image_bytes((original or Picture(values))._replace(pixels=values), suffix)
