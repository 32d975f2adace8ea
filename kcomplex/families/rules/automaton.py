"""Pictures of elementary cellular automata."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.data.symbols import sort_keys
from kcomplex.families.rules.repeats import code_ranks
from kcomplex.families.rules.terms import Generator, TermForm, Terms
from kcomplex.runtime.progress import advance

MAX_SIDE = 1 << 16
_LEAST_SIDE = 4
_VOTING_CELLS = 1 << 14
_REPAIRS = 12
_REACH = 4  # A repair may change the cells this near to a fault.
_JUDGING_ROWS = 6


class Edge(IntEnum):
    """What happens at the two ends of a row."""

    WRAPPED = 0
    ZEROS = 1  # Beyond the ends lie zeros,
    ONES = 2  # or ones,
    COPIES = 3  # or copies of the end cells.
    HELD = 4  # The end cells never change,
    CLEARED = 5  # or are zero after the first row.


@dataclass(frozen=True)
class Automaton(Generator):
    """Each cell follows from the three above it. Flat terms are taken for a square picture."""

    number: int = 0  # Wolfram's.
    edge: Edge = Edge.WRAPPED
    sideways: bool = False  # Whether time runs along the rows.
    first_row: bytes = b""

    @staticmethod
    def may_be_square(values: NDArray[Any]) -> bool:
        """Whether flat values could be a square picture in two colours."""
        square = math.isqrt(values.size) ** 2 == values.size
        return square and len(set(sort_keys(values[:64]).tolist())) <= 2

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["Automaton"]:
        shape = _picture_shape(terms.frame)
        if not shape or terms.radix not in (1, 2):
            return
        picture = terms.values.reshape(shape)
        for sideways, cells in enumerate((picture, picture.T)):
            rows = (cells[: max(_JUDGING_ROWS, _VOTING_CELLS // cells.shape[1])] == 1).view("u1")
            votes = np.bincount((2 * _neighbourhoods(rows[:-1]) + rows[1:, 1:-1]).ravel(), None, 16)
            zeros, ones = votes[::2], votes[1::2]
            # Each exception spoils four votes, which counts in a picture that soon dies out.
            seeds = int(np.bincount(rows[0], minlength=2).min())
            allowed = min(zeros.sum(), ones.sum()) // 8 + min(4 * _REPAIRS, seeds // 2)
            if not seeds or np.minimum(zeros, ones).sum() > allowed:
                continue
            number = int(np.packbits(ones > zeros, bitorder="little")[0])
            ends = (cells[:, [0, 1, -2, -1]] == 1).view("u1")
            rules = (cls(number, edge, bool(sideways)) for edge in Edge)
            rule = min(rules, key=lambda each: (each._step(ends[:-1]) != ends[1:])[:, ::3].sum())
            yield replace(rule, first_row=rule._repaired(rows[:_JUDGING_ROWS]).tobytes())

    def code(self, coder: Coder, frame: TermForm) -> "Automaton":
        shape = _picture_shape(frame)
        require(shape, "an automaton needs a picture")
        number, edge = coder.uniform(self.number, 256), coder.choice(self.edge, (6, 6, 1, 1, 1, 1))
        sideways = coder.flag(self.sideways, odds_against=7)
        row = None if coder.decoding else np.frombuffer(self.first_row, np.uint8)
        row = code_ranks(coder, 2, shape[not sideways], row).astype(np.uint8)
        return Automaton(number, Edge(edge), sideways, row.tobytes())

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        width = len(self.first_row)
        height = frame.size // width if self.sideways else -(-count // width)
        cells = np.empty((height, width), np.uint8)
        cells[0] = np.frombuffer(self.first_row, np.uint8)
        for row in range(1, height):
            cells[row] = self._step(cells[row - 1])
            advance(0)
        return (cells.T if self.sideways else cells).reshape(-1)[:count]

    def _step(self, rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The row that follows each of these."""
        left, right = rows[..., :1], rows[..., -1:]
        if self.edge is Edge.WRAPPED:
            left, right = right, left
        elif self.edge in (Edge.ZEROS, Edge.ONES):
            left = right = np.full_like(left, self.edge is Edge.ONES)
        following = self.number >> _neighbourhoods(np.concatenate([left, rows, right], -1)) & 1
        if self.edge in (Edge.HELD, Edge.CLEARED):
            following[..., [0, -1]] = rows[..., [0, -1]] if self.edge is Edge.HELD else 0
        return np.asarray(following, np.uint8)

    def _repaired(self, rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The first row without its exceptions, which would spread through the whole picture."""
        row, width = rows[0], rows.shape[1]
        reach = min(_REACH, (width - 1) // 2)
        flips = (np.arange(2 << 2 * reach)[:, None] >> np.arange(2 * reach + 1) & 1).astype("u1")
        tried = np.zeros(width, np.bool_)
        for _ in range(_REPAIRS):
            faults = np.flatnonzero((self._step(row) != rows[1]) & ~tried)
            if not faults.size:
                break
            tried[faults[0]] = True
            variants = np.tile(row, (len(flips), 1))
            variants[:, (faults[0] + np.arange(1 - reach, reach + 2)) % width] ^= flips
            states, misses = variants, np.count_nonzero(variants != rows[0], axis=1)
            for later in rows[1:]:
                states = self._step(states)
                misses += np.count_nonzero(states != later, axis=1)
            row = variants[misses.argmin()]
        return np.asarray(row)

    @property
    def description(self) -> str:
        return f"elementary cellular automaton {self.number}"


def _picture_shape(frame: TermForm) -> tuple[int, ...]:
    shape = tuple(side for side in frame.form.shape if side > 1)
    if len(shape) == 1 and (side := math.isqrt(frame.size)) ** 2 == frame.size:
        shape = side, side
    return shape if len(shape) == 2 and _LEAST_SIDE <= min(shape) <= max(shape) <= MAX_SIDE else ()


def _neighbourhoods(rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(4 * rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:], np.uint8)
