"""A folder spelt as bytes, so that every method can code it.

    listing = (MARK entry*)+
    entry   = name "\\0" size "\\n" bytes  |  name "\\0=" index "\\n"

The second form is a copy of an earlier file. An entry with the last one's name continues that file.
"""

import itertools
import os
import re
from collections.abc import Iterator

from kcomplex.coding.coder import require
from kcomplex.data.typed import DataLayer

MARK = b"\0folder\n"
ENTRY = re.compile(rb"([^\0]+)\0(=?)(0|[1-9]\d{0,17})\n")


def entry_head(name: bytes, number: int, *, copy: bool = False) -> bytes:
    """What precedes `number` bytes of a file, or stands for a copy of the file of that index."""
    return b"%b\0%b%d\n" % (name, b"=" * copy, number)


def entries(listing: bytes) -> Iterator[tuple[str, slice, int | None]]:
    """Each entry's name, the place of its bytes, and the index of the file that it copies."""
    at = 0
    while at < len(listing):
        if listing.startswith(MARK, at):
            at += len(MARK)
            continue
        found = ENTRY.match(listing, at)
        require(found, "it lists no folder")
        assert found is not None
        at = found.end() + (0 if found[2] else int(found[3]))
        require(at <= len(listing), "a file overruns its folder")
        yield os.fsdecode(found[1]), slice(found.end(), at), int(found[3]) if found[2] else None


class Listed(DataLayer):
    """A folder, as a dict of its files' bytes by their relative names. Copies share one object."""

    def restore(self, inner: bytes) -> dict[str, bytes]:
        files: list[bytes] = []
        found = {}
        for name, group in itertools.groupby(entries(inner), lambda entry: entry[0]):
            _, places, originals = zip(*group, strict=True)
            original = originals[0]
            found[name] = (
                b"".join(inner[each] for each in places) if original is None else files[original]
            )
            files.append(found[name])
        return found
