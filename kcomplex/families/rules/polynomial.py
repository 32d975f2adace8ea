"""Polynomial sequences, by their differences at the first term."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.families.rules.terms import Generator, TermForm, Terms, centred, padded, wrapped

MAX_DEGREE = 12
_WINDOW = 192  # Five exceptions spoil under half of the highest differences.
_SURE_ZEROS = 8


@dataclass(frozen=True)
class PolynomialSequence(Generator):
    """Term n is the sum of `differences[k]` times C(n, k)."""

    differences: tuple[int, ...] = ()

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["PolynomialSequence"]:
        rows = [terms.values[:_WINDOW]]
        for degree in range(min(MAX_DEGREE, rows[0].size - 3) + 1):
            rows.append(rows[-1][1:] - rows[-1][:-1])  # Wraps around as the terms do.
            if 3 * np.count_nonzero(rows[-1]) > 2 * rows[-1].size:
                continue
            run = min(_SURE_ZEROS, (rows[-1].size + 1) // 2 + 1)
            start = (rows[-1] != 0).tobytes().find(bytes(run))
            if start < 0:
                continue
            if degree:
                later = [int(row[start]) for row in rows[:-1]]
                yield cls(_rewound(later, start, terms.values.dtype))
            return

    def code(self, coder: Coder, frame: TermForm) -> "PolynomialSequence":
        count = coder.natural(len(self.differences) - 2) + 2
        require(count <= MAX_DEGREE + 1, "a degree is too high")
        return PolynomialSequence(tuple(map(coder.integer, padded(self.differences, count))))

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        dtype = frame.form.dtype
        if dtype.kind == "O":
            sizes = (abs(d) * math.comb(count, k) for k, d in enumerate(self.differences))
            frame.require_room(count * sum(sizes).bit_length() // 2)
        differences = wrapped(self.differences, dtype)
        terms = np.repeat(differences[-1:], count)
        for first in differences[-2::-1]:
            terms[1:], terms[0] = terms[:-1].copy(), first
            np.cumsum(terms, dtype=dtype, out=terms)
        return terms

    @property
    def description(self) -> str:
        return f"polynomial sequence of degree {len(self.differences) - 1}"


def _rewound(differences: list[int], steps: int, dtype: np.dtype[Any]) -> tuple[int, ...]:
    for _ in range(steps):
        for k in reversed(range(len(differences) - 1)):
            differences[k] -= differences[k + 1]
    if dtype.kind == "O":
        return tuple(differences)
    return tuple(centred(each, 1 << 8 * dtype.itemsize) for each in differences)
