"""Files that are read whole, within a limit."""

import json
from pathlib import Path
from typing import BinaryIO

MAX_CONTENT_BYTES = 1 << 29
MAX_CELLS = 50_000_000


def read_whole(origin: Path | BinaryIO) -> bytes:
    """All of a file or stream, unless it is too large to hold."""
    if isinstance(origin, Path):
        check_content_size(origin.stat().st_size)
        with origin.open("rb") as file:
            return read_whole(file)
    raw = origin.read(MAX_CONTENT_BYTES + 1)
    check_content_size(len(raw))
    return raw


def decode_text(raw: bytes, errors: str = "strict") -> str:
    """UTF-8, -16 or -32 as text, without a byte-order mark."""
    return raw.decode(json.detect_encoding(raw), errors)


def check_content_size(size_bytes: int) -> None:
    """Refuse what is too large to hold in memory whole."""
    if size_bytes > MAX_CONTENT_BYTES:
        raise ValueError(f"its content is over {MAX_CONTENT_BYTES >> 20} MiB: take a part of it")


def check_cells(count: int) -> None:
    """Refuse a table that is too large to hold as text."""
    if count > MAX_CELLS:
        raise ValueError(f"it has over {MAX_CELLS:,} cells: keep only the columns that you need")
