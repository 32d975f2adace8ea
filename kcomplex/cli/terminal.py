"""What the commands print: tables and JSON on standard output, notices on standard error."""

import contextlib
import json
import math
import os
import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from kcomplex.runtime.text import printable


def notice(message: str) -> None:
    """Tell the user one line that is no part of the result."""
    print(f"kcomplex: {printable(message)}", file=sys.stderr)


def describe_error(error: Exception, path: object = None) -> str:
    """An error in one line; for a file, its name and the cause."""
    if isinstance(error, MemoryError):
        return "out of memory: try smaller input, or --jobs 1"
    cause = " ".join(str(error).split())
    if isinstance(error, OSError) and error.strerror:
        cause, path = error.strerror, path or (error.filename and os.fsdecode(error.filename))
    return f"{path}: {cause}" if path else cause


@contextlib.contextmanager
def about(path: object) -> Iterator[None]:
    """Put a file's name before any complaint about input inside the block."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(describe_error(error, path)) from None


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], words: Container[int] = (0,)
) -> None:
    """Print aligned columns, never cut short. The columns in `words` align left, the rest right."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = (
            cell + gap if column in words else gap + cell
            for column, (cell, gap) in enumerate(zip(line, gaps, strict=True))
        )
        print("  ".join(cells).rstrip())


def print_json(value: object) -> None:
    """Print strict JSON, in which NaN and the infinities are null."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False, default=str))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
