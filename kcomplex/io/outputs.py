"""Output files, which are written whole or not at all, and never over an input."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path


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


@contextlib.contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A name with the same suffix to write to, which replaces `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".kcomplex-{secrets.token_hex(6)}{path.suffix}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
