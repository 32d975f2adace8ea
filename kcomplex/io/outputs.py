"""Output files, which are written whole or not at all, and never over an input."""

import contextlib
import csv
import io
import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from kcomplex.runtime.text import printable

_FORMULA_SIGNS = ("=", "+", "-", "@")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or that is also something else."""
    wanted = [path for path in outputs if path is not None]
    if len({os.path.realpath(path) for path in wanted}) < len(wanted):
        raise ValueError("two outputs have the same name: give each its own")
    sources = [found for path in inputs if path and wanted and (found := _status(path))]
    for path in wanted:
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise ValueError(f"{path}: its folder does not exist, or cannot be written to")
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is not a regular file: give the name of a file to write")
        if path.exists() and any(os.path.samestat(path.stat(), each) for each in sources):
            raise ValueError(f"{path} is also an input: give another name to write to")


def _status(source: Path) -> os.stat_result | None:
    """The file behind an input's name, where - is standard input."""
    with contextlib.suppress(OSError):
        return os.stat(0 if str(source) == "-" else source)
    return None


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` only once all of `content` is on the disk.

    Writers make their bytes in memory, since some of them overlook a short write.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".kcomplex-{secrets.token_hex(6)}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        draft.unlink(missing_ok=True)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows as CSV. Text is quoted, and no spreadsheet takes it for a formula."""
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in rows)
    return stream.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    # After an apostrophe, a spreadsheet takes what follows for text.
    return "'" * value.lstrip().startswith(_FORMULA_SIGNS) + printable(value)
