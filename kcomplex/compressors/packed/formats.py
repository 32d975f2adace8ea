"""The table of formats. To add one, write its `follow`, and give it a row and a signature."""

from collections.abc import Callable
from typing import NamedTuple

from kcomplex.compressors.packed import (
    base64,
    bzip2,
    folder,
    gzip,
    hex,
    pdf,
    png,
    tar,
    utf16,
    xz,
    zip,
    zlib,
    zstd,
)
from kcomplex.compressors.packed.jpeg import file as jpeg
from kcomplex.compressors.packed.recipe import Recipe


class PackedFormat(NamedTuple):
    """One way in which bytes hold other bytes."""

    follow: Callable[[Recipe], None]
    archive: bool = False  # Whether its contents are files.
    certain: bool = True  # Whether its signature is enough to say that a stream stayed packed.
    find_start: Callable[[bytes, int, int], int] | None = None  # From a place inside it.


FORMATS = {
    "gzip": PackedFormat(gzip.follow),
    "zip": PackedFormat(zip.follow, archive=True),
    "PNG": PackedFormat(png.follow),
    "tar": PackedFormat(tar.follow, archive=True, certain=False),
    "folder": PackedFormat(folder.follow, archive=True, certain=False),
    "PDF": PackedFormat(pdf.follow),
    "JPEG": PackedFormat(jpeg.follow),
    "base64": PackedFormat(base64.follow, certain=False, find_start=base64.find_start),
    "zlib": PackedFormat(zlib.follow, certain=False),
    "bzip2": PackedFormat(bzip2.follow),
    "xz": PackedFormat(xz.follow),
    "zstd": PackedFormat(zstd.follow),
    "hex": PackedFormat(hex.follow, certain=False, find_start=hex.find_start),
    "UTF-16": PackedFormat(utf16.follow, certain=False),
}
