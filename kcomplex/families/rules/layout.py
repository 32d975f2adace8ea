"""Where a text puts its separators: after so many items a space, after so many a line end."""

import bisect
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from kcomplex.coding.coder import Coder, require

MAX_EDGE = 250  # Characters of a head or tail,
_MAX_GAP = 12  # and of a separator.
_SAMPLE = 1 << 13
_USUAL = {"": 24, "\n": 12, ",": 5, " ": 5, "\r": 2, ".": 3} | dict.fromkeys("0123456789[];\t", 1)
_LETTERS = list(_USUAL)
_WEIGHTS = [*_USUAL.values(), 3]  # The last is for any other character.


class TextLayout(NamedTuple):
    """Items in lines, and within a line in groups."""

    head: str = ""
    tail: str = ""
    width: int = 0  # Items in a line; 0 if nothing separates any.
    first: int = 0  # Items in the first line.
    newline: str = ""
    group: int = 0  # Items in a group; 0 if lines have no groups.
    space: str = ""

    def code(self, coder: Coder, size: int) -> "TextLayout":
        """Code the layout of a text of `size` characters."""
        head = _code_text(coder, self.head, MAX_EDGE)
        tail = _code_text(coder, self.tail, MAX_EDGE)
        if not (width := coder.natural(self.width)):
            return TextLayout(head, tail)
        odd = coder.flag(self.first != width, odds_against=3)
        first = coder.natural(self.first - 1) + 1 if odd else width
        newline = _code_text(coder, self.newline, _MAX_GAP)
        group = coder.natural(self.group)
        require(max(width, first, group) <= size, "a line is longer than its text")
        space = _code_text(coder, self.space, _MAX_GAP) if group else ""
        return TextLayout(head, tail, width, first, newline, group, space)

    def joined(self, items: Sequence[str]) -> str:
        """The text of these items. They are the characters of a str, or else in groups of one."""
        if self.width == self.first == 1:
            return self.head + self.newline.join(items) + self.tail
        starts = range(self.first, len(items), self.width) if self.width else range(0)
        edges = itertools.pairwise(itertools.chain([0], starts, [len(items)]))
        lines = (self._line(items[start:stop]) for start, stop in edges)
        return self.head + self.newline.join(lines) + self.tail

    def _line(self, items: Sequence[str]) -> str:
        if self.group == 1:
            return self.space.join(items)
        text = items if isinstance(items, str) else "".join(items)
        step = self.group or len(text) + 1
        return self.space.join(text[start : start + step] for start in range(0, len(text), step))

    def body(self, text: str) -> str:
        """The text between the head and the tail."""
        return text[len(self.head) : len(text) - len(self.tail)]

    def capacity(self, size: int) -> int:
        """How many single characters make a text of this size, or the least that is no shorter."""
        return 1 + bisect.bisect_left(range(1, size), size, key=self._size)

    def _size(self, count: int) -> int:
        first = min(self.first, count) if self.width else count
        full, rest = divmod(count - first, self.width or 1)
        spaces = self._spaces(first) + full * self._spaces(self.width) + self._spaces(rest)
        gaps = (full + (rest > 0)) * len(self.newline) + spaces * len(self.space)
        return len(self.head) + count + gaps + len(self.tail)

    def _spaces(self, count: int) -> int:
        return (count - 1) // self.group if count and self.group else 0

    def shape(self, count: int) -> tuple[int, ...]:
        """Rows and columns, if all the lines are full."""
        full = self.first == self.width > 1 and count % self.width == 0
        return (count // self.width, self.width) if full else (count,)


def find_layout(text: str, head: str, separators: str, *, words: bool) -> TextLayout | None:
    """The layout that the start of a text suggests. Its items are characters, or whole `words`."""
    body = text[len(head) :].rstrip(separators)
    tail = text[len(head) + len(body) :]
    if not body or max(len(head), len(tail)) > MAX_EDGE or max(head + " ") > "\xff":
        return None
    parts = re.split(f"([{re.escape(separators)}]+)", body[:_SAMPLE])
    gaps = parts[1::2] if parts[-1] else parts[1:-2:2]  # The sample may end inside a gap.
    kinds = list(dict.fromkeys(gaps))
    if not kinds:
        return TextLayout(head, tail)
    if len(kinds) > 2 or max(map(len, kinds)) > _MAX_GAP:
        return None
    sizes = (1 if words else len(token) for token in parts[::2])
    places = list(itertools.accumulate(sizes))
    ends = [place for place, gap in zip(places, gaps, strict=False) if gap == kinds[-1]]
    width = ends[1] - ends[0] if len(ends) > 1 else max(ends[0], places[-1] - ends[0])
    group, space = (places[0], kinds[0]) if len(kinds) == 2 else (0, "")
    return TextLayout(head, tail, width, ends[0], kinds[-1], group, space) if ends[0] else None


def _code_text(coder: Coder, text: str, most: int) -> str:
    coded = ""
    while True:
        letter = text[len(coded) : len(coded) + 1]
        index = coder.choice(_LETTERS.index(letter) if letter in _USUAL else len(_USUAL), _WEIGHTS)
        if index == 0:
            return coded
        other = index == len(_USUAL)
        coded += chr(coder.uniform(ord(letter or " "), 256)) if other else _LETTERS[index]
        require(len(coded) <= most, "a separator is too long")
