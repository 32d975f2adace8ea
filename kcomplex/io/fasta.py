"""FASTA files as their sequences, without the titles, the wrapping and the letters' case."""

import codecs
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_OPENING = re.compile(rb"(%s)?\s*(;[^\r\n]*\s+)*>" % codecs.BOM_UTF8)
_TITLE = re.compile(rb"[>;][^\r\n]*")
_LINES = re.compile(rb"(?:[ \t]*+[A-Za-z*.-]*+[ \t]*+(?:[\r\n]|\Z))*+")
_CASE = 32


class Fasta(NamedTuple):
    """A file, and which of its bytes are bases or residues."""

    raw: bytes
    places: NDArray[np.bool_]
    lengths: list[int]  # Of the records.

    @property
    def letters(self) -> bytes:
        """Of all the records, in upper case."""
        return np.frombuffer(self.raw, np.uint8)[self.places].tobytes().upper()

    def rewritten(self, letters: bytes) -> bytes:
        """The file with as many other letters, each in the case of the one that it replaces."""
        file, lower = np.frombuffer(self.raw, np.uint8).copy(), np.frombuffer(letters.lower(), "u1")
        was_lower = file[self.places] >= ord("A") + _CASE
        file[self.places] = np.where(was_lower, lower, np.frombuffer(letters, np.uint8))
        return file.tobytes()


def read_fasta(raw: bytes) -> Fasta | None:
    """None unless the file is titles that start with ">", and lines of nothing but letters."""
    if not (opening := _OPENING.match(raw)):
        return None
    places, lengths = np.frombuffer(raw, np.uint8) > ord(" "), list[int]()
    places[: (at := opening.end() - 1)] = False
    while at < len(raw):
        if not (title := _TITLE.match(raw, at)) or not (lines := _LINES.match(raw, title.end())):
            return None
        places[at : title.end()] = False
        lengths += [0] * title[0].startswith(b">")
        lengths[-1] += int(np.count_nonzero(places[title.end() : (at := lines.end())]))
    return Fasta(raw, places, lengths) if any(lengths) else None
