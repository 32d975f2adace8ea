"""Sequences that follow rules, made the slow and obvious way, to test the solvers against."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray


def recurrence(
    n: int, weights: Sequence[int], constant: int, seeds: Sequence[int], modulus: int = 0
) -> list[int]:
    """A linear recurrence with `weights` from the oldest term on; over the integers by default."""
    terms = list(seeds)
    while len(terms) < n:
        term = constant + sum(w * x for w, x in zip(weights, terms[-len(seeds) :], strict=True))
        terms.append(term % modulus if modulus else term)
    return terms[:n]


def orbit(n: int, step: Callable[[int], int], state: int) -> list[int]:
    """A state and those that follow it."""
    states = [state]
    while len(states) < n:
        states.append(step(states[-1]))
    return states


def galois_states(n: int, feed: int = 0x80200003, state: int = 0xACE1BEEF) -> list[int]:
    """The states of a Galois shift register. Their lowest bits are its output."""
    return orbit(n, lambda old: old >> 1 ^ feed * (old & 1), state)


def fixed_point(n: int, images: Mapping[str, str]) -> str:
    """The word that a substitution grows from its first letter."""
    word = next(iter(images))
    while len(word) < n:
        word = "".join(images[letter] for letter in word)
    return word[:n]


def automaton(number: int, first_row: NDArray[np.uint8], height: int) -> NDArray[np.uint8]:
    """The picture of an elementary cellular automaton on a ring."""
    rows: list[NDArray[np.integer]] = [first_row]
    while len(rows) < height:
        above = rows[-1]
        rows.append(number >> (4 * np.roll(above, 1) + 2 * above + np.roll(above, -1)) & 1)
    return np.array(rows, np.uint8)


def root_digits(n: int, number: int) -> str:
    """The first decimal digits of a square root, without the point."""
    return str(Decimal(math.isqrt(number * 100**n)))[:n]


def constant_digits(n: int, name: str, base: int = 10) -> str:
    """The first digits of one of mpmath's constants, in base 2, 10 or 16, without the point."""
    from mpmath import libmp

    bits = math.ceil(n * math.log2(base)) + 64
    scaled = int(libmp.to_fixed(getattr(libmp, f"mpf_{name}")(bits), bits)) * base**n >> bits
    return (str(Decimal(scaled)) if base == 10 else format(scaled, "b" if base == 2 else "x"))[:n]
