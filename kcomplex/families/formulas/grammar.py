"""The grammar of formulas. It is both their prefix code and the order in which they are tried.

x enters a function only as c*x or c*(x + m), so every formula keeps its form when the unit of x
changes. No production repeats a factor that an amplitude or a constant would absorb.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from kcomplex.coding.coder import Coder
from kcomplex.families.formulas.expressions import OPERATIONS, end_of, parsed

_SHORTHANDS = {"z": "TIMES X", "w": "TIMES PLUS X"}

# The laws that scientists meet most, with their weights and names. The weights are a judgement of
# how often each is met, and were not fitted to any data.
LAWS = {
    "X": (10, "proportion"),
    "POWER X": (24, "power law"),
    "SQUARE X": (6, "power law"),
    "INVERSE X": (8, "power law"),
    "ROOT X": (5, "power law"),
    "INVERSE SQUARE X": (3, "power law"),
    "EXP z": (28, "exponential"),
    "LOG z": (4, "logarithm"),
    "LOG ONE_PLUS z": (2, "logarithm"),
    "MUL X INVERSE PLUS X": (10, "Michaelis-Menten saturation"),
    "INVERSE PLUS X": (6, "hyperbola"),
    "POWER PLUS X": (3, "shifted power law"),
    "POWER ONE_PLUS z": (2, "shifted power law"),
    "ROOT ONE_PLUS z": (1, "shifted power law"),
    "ROOT ONE_PLUS SQUARE z": (1, "hyperbola"),
    "INVERSE ROOT ONE_PLUS SQUARE z": (2, "roll-off"),
    "INVERSE ROOT ONE_MINUS SQUARE z": (1, "Lorentz factor"),
    "COSH z": (1, "catenary"),
    "POWER ONE_MINUS EXP z": (1, "Chapman-Richards curve"),
    "TANH z": (2, "tanh saturation"),
    "INVERSE ONE_PLUS EXP w": (12, "logistic curve"),
    "INVERSE ONE_PLUS POWER z": (10, "Hill's dose-response curve"),
    "EXP NEGATIVE EXP w": (4, "Gompertz curve"),
    "POWER ONE_PLUS EXP w": (1, "Richards curve"),
    "EXP NEGATIVE POWER z": (4, "stretched exponential"),
    "EXP INVERSE z": (5, "Arrhenius law"),
    "EXP INVERSE w": (2, "Antoine's law"),
    "EXP NEGATIVE SQUARE w": (10, "Gaussian peak"),
    "EXP NEGATIVE SQUARE z": (2, "Gaussian peak"),
    "INVERSE ONE_PLUS SQUARE w": (4, "Lorentzian peak"),
    "INVERSE ONE_PLUS SQUARE z": (2, "Lorentzian peak"),
    "EXP TIMES SQUARE LOG z": (2, "log-normal peak"),
    "MUL X EXP z": (3, "rise and decay"),
    "MUL POWER X EXP z": (3, "power law with a cutoff"),
    "MUL POWER X INVERSE ONE_MINUS EXP z": (1, "Planck's law"),
    "MUL EXP z INVERSE PLUS X": (1, "screened hyperbola"),
    "MUL X INVERSE ONE_PLUS SQUARE w": (1, "rational function"),
    "MUL PLUS X INVERSE ONE_PLUS SQUARE w": (1, "rational function"),
    "MUL X INVERSE ONE_PLUS ADD z SQUARE z": (1, "rational function"),
    "SQUARE ONE_MINUS EXP w": (1, "Morse potential"),
    "INVERSE ROOT ADD SQUARE ONE_MINUS SQUARE z SQUARE z": (1, "resonance"),
    "SIN w": (5, "sinusoid"),
    "SIN z": (2, "sinusoid"),
    "COS z": (2, "sinusoid"),
    "MUL EXP z SIN w": (4, "damped oscillation"),
    "MUL EXP z SIN z": (1, "damped oscillation"),
    "MUL EXP z COS z": (1, "damped oscillation"),
}
# Each symbol's productions, with their weights. "formula" is the start; none is recursive.
_PRODUCTIONS = {
    "formula": {
        "term": 20, "term ONE": 16, "LOG X ONE": 2, "ONE_MINUS decay": 3, "term term": 8,
        "term term ONE": 6, "term term term": 2, "term term term ONE": 1,
    },
    "term": {
        **{law: weight for law, (weight, _) in LAWS.items()},
        "factor": 48, "MUL power factor": 32, "MUL factor factor": 6,
    },
    "power": {
        "X": 6, "INVERSE X": 4, "SQUARE X": 3, "POWER X": 3, "ROOT X": 1, "INVERSE ROOT X": 1,
    },
    "decay": {
        "EXP z": 10, "EXP NEGATIVE POWER z": 3, "EXP NEGATIVE SQUARE z": 1, "POWER ONE_PLUS z": 2,
        "INVERSE SQUARE ONE_PLUS z": 1, "INVERSE ROOT ONE_PLUS z": 1, "COS z": 1,
        "MUL EXP z COS z": 1,
    },
    "factor": {
        "EXP z": 3, "EXP exponent": 6, "base": 8, "INVERSE base": 8, "SQUARE base": 3,
        "ROOT base": 3, "INVERSE ROOT base": 3, "INVERSE SQUARE base": 2, "POWER base": 3,
        "ABS base": 1, "EXP NEGATIVE ABS w": 1,
    },
    "base": {
        "PLUS X": 6, "LOG z": 3, "LOG w": 1, "ONE_PLUS bend": 8, "ONE_MINUS bend": 5,
        "LOG ONE_PLUS bend": 1, "SIN angle": 4, "COS z": 1, "COS SQUARE z": 1, "TANH angle": 2,
        "ONE_PLUS TIMES wave": 1, "ONE_PLUS ADD z bend": 1, "COSH z": 1, "COSH w": 1, "SINH z": 1,
        "ONE_PLUS z": 2,
    },
    "bend": {
        "SQUARE z": 6, "POWER z": 4, "ROOT z": 2, "SQUARE w": 3, "EXP z": 5, "EXP w": 4,
        "SQUARE SQUARE z": 1, "EXP INVERSE z": 1, "EXP NEGATIVE POWER z": 1, "INVERSE z": 1,
    },
    "exponent": {
        "INVERSE z": 3, "INVERSE w": 1, "NEGATIVE bent": 8, "bent": 3, "TIMES wave": 1,
        "TIMES SQUARE LOG z": 1, "ADD z INVERSE z": 1, "MUL X TIMES LOG z": 1,
    },
    "bent": {"SQUARE z": 4, "SQUARE w": 3, "ROOT z": 2, "POWER z": 3, "EXP w": 2, "EXP z": 1},
    "angle": {"z": 6, "w": 5, "SQUARE z": 1, "ROOT z": 1, "INVERSE z": 1, "POWER z": 1},
    "wave": {"SIN z": 1, "COS z": 1, "SIN w": 1},
}  # fmt: skip


class Production(NamedTuple):
    """Operations and symbols, and the length of choosing them."""

    parts: tuple[bytes | str, ...]
    weight: int
    bits: float


def _parts(words: str) -> Iterator[bytes | str]:
    spelt = " ".join(_SHORTHANDS.get(word, word) for word in words.split()).split()
    for literal, run in itertools.groupby(spelt, OPERATIONS.__contains__):
        names = list(run)
        yield from [parsed(" ".join(names))] if literal else names


_GRAMMAR = {
    symbol: [
        Production(tuple(_parts(words)), weight, math.log2(sum(weights.values()) / weight))
        for words, weight in weights.items()
    ]
    for symbol, weights in _PRODUCTIONS.items()
}
LAW_NAMES = {bytes(*_parts(law)): name for law, (_, name) in LAWS.items()}


def formula_bits(formula: bytes) -> float:
    """The length of `code_formula`; infinite if the grammar has no such formula."""
    return _derivation("formula", formula)[0]


def code_formula(coder: Coder, formula: bytes = b"", symbol: str = "formula") -> bytes:
    """Code a formula by its shortest derivation. Any bits decode to some formula."""
    _, index, operands = _derivation(symbol, formula) if formula else (0.0, 0, ())
    productions, rest = _GRAMMAR[symbol], iter(operands)
    chosen = productions[coder.choice(index, [each.weight for each in productions])]
    return b"".join(
        part if isinstance(part, bytes) else code_formula(coder, next(rest, b""), part)
        for part in chosen.parts
    )


@functools.lru_cache(1 << 14)
def _derivation(symbol: str, expression: bytes) -> tuple[float, int, tuple[bytes, ...]]:
    """The least bits, the first production on that way, and what its symbols stand for."""
    best: tuple[float, int, tuple[bytes, ...]] = (math.inf, 0, ())
    for index, (parts, _, bits) in enumerate(_GRAMMAR[symbol]):
        at, operands = 0, []
        for part in parts:
            if isinstance(part, bytes) and expression.startswith(part, at):
                at += len(part)
            elif isinstance(part, str) and at < len(expression):
                operands.append(expression[at : (at := end_of(expression, at))])
                bits += _derivation(part, operands[-1])[0]
            else:
                break
        else:
            if at == len(expression):
                best = min(best, (bits, index, tuple(operands)))
    return best


@functools.cache
def enumerated(symbol: str, most_bits: float) -> dict[bytes, float]:
    """All that a symbol derives within so many bits, with their lengths, the shortest first.

    Of the orders of a sum's terms, or of a product's like factors, only one is given.
    """
    found: dict[bytes, float] = {}
    for parts, _, own_bits in _GRAMMAR[symbol]:
        # Each start is an expression so far, its bits, and the rank of its last operand.
        starts = [(b"", own_bits, 0)] * (own_bits <= most_bits)
        for before, part in zip((None, *parts), parts, strict=False):
            if isinstance(part, bytes):
                starts = [(head + part, bits, 0) for head, bits, _ in starts]
                continue
            operands, longer = list(enumerated(part, most_bits).items()), []
            for head, bits, last in starts:
                for rank in range(last if part == before else 0, len(operands)):
                    if bits + operands[rank][1] > most_bits:
                        break
                    longer.append((head + operands[rank][0], bits + operands[rank][1], rank))
            starts = longer
        for expression, bits, _ in starts:
            found[expression] = min(bits, found.get(expression, math.inf))
    return dict(sorted(found.items(), key=lambda each: each[1]))
