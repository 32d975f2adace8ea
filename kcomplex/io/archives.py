"""What a gzip, bzip2, xz or zstd file, or a zip of one file, holds. It is read whole or refused."""

import io
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from kcomplex.io.inputs import check_cells, check_content_size

SIGNATURE_BYTES = 10
_SIGNATURES = {
    "gzip": rb"\x1f\x8b\x08",
    "zip": rb"PK\x03\x04",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "xz": rb"\xfd7zXZ\0",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # A frame, or one to skip.
}
_ANY_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), form) for name, form in _SIGNATURES.items())
)
_PIECE_BYTES = 1 << 24
_FEED_BYTES = 1 << 9  # zstd takes no limit on its output, and this much gives at most a piece.


def compressed_format(opening: bytes) -> str | None:
    """The name of the compressed format whose files begin like this, if any."""
    found = _ANY_SIGNATURE.match(opening)
    return found.lastgroup if found else None


def unpacked(raw: bytes, *, table: bool = False) -> bytes:
    """The content of a packed file, within the limits; any other file, xlsx too, as it is."""
    name = compressed_format(raw)
    if name in (None, "PNG", "JPEG"):
        return raw
    import lzma
    import zipfile
    import zlib

    import zstandard

    damage = OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile
    content, lines = io.BytesIO(), 0
    try:
        for piece in _pieces(name, raw):
            check_content_size(content.tell() + len(piece))
            check_cells(lines := lines + (piece.count(b"\n") if table else 0))
            content.write(piece)
    except EOFError:
        raise ValueError(f"the {name} file is cut short: copy or download it again") from None
    except (*damage, zstandard.ZstdError) as error:
        raise ValueError(f"the {name} file cannot be unpacked: {error}") from None
    return content.getvalue()


def _pieces(name: str | None, raw: bytes) -> Iterator[bytes]:
    import bz2
    import gzip
    import lzma

    import zstandard

    if name == "zstd":
        return _streams(raw, zstandard.ZstdDecompressor().decompressobj)
    if name in ("xz", "bzip2"):
        return _streams(raw, lzma.LZMADecompressor if name == "xz" else bz2.BZ2Decompressor)
    stream = gzip.open(io.BytesIO(raw)) if name == "gzip" else _only_member(raw)  # noqa: SIM115
    return iter(lambda: stream.read(_PIECE_BYTES), b"")


def _streams(raw: bytes, start: Callable[[], Any]) -> Iterator[bytes]:
    """Each stream in turn. The libraries' file readers stop silently at padding or at a cut."""
    at = 0
    while more := re.compile(rb"[^\0]").search(raw, at):
        at, unpacker = more.start(), start()
        limit = [_PIECE_BYTES] * hasattr(unpacker, "needs_input")
        while not unpacker.eof:
            hungry = getattr(unpacker, "needs_input", True)
            if hungry and at == len(raw):
                raise EOFError
            feed = raw[at : at + _FEED_BYTES * hungry]
            at += len(feed)
            yield unpacker.decompress(feed, *limit)
        at -= len(unpacker.unused_data)


def _only_member(raw: bytes) -> IO[bytes]:
    import zipfile

    archive = zipfile.ZipFile(io.BytesIO(raw))
    if "[Content_Types].xml" in archive.namelist():
        return io.BytesIO(raw)
    litter = re.compile(r"__MACOSX/|(.*/)?(\.DS_Store|Thumbs\.db)$|.*/$")
    members = [member for member in archive.infolist() if not litter.match(member.filename)]
    if len(members) != 1:
        raise ValueError(f"the zip archive holds {len(members)} files: unpack it first")
    return archive.open(members[0])
