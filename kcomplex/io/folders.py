"""The files that a list of paths names."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path


def find_files(paths: Iterable[Path], on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Each path that is no folder, and the regular files below each folder, by name.

    Below a folder, links to folders are not followed, so loops do no harm; sockets, devices and
    pipes are passed over, since reading one may never end.
    """
    for path in paths:
        if not os.path.isdir(path):
            yield path
            continue
        for folder, folders, names in os.walk(path, onerror=on_error):
            folders.sort()
            for file in (Path(folder, name) for name in sorted(names)):
                try:
                    if stat.S_ISREG(file.stat().st_mode):
                        yield file
                except OSError as error:
                    on_error(error)
