"""Solve for rules, check them by running them, and keep those that chance would not explain."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, integer_bits, natural_bits
from kcomplex.data.value import Data, Kind
from kcomplex.families.rules.automaton import Automaton
from kcomplex.families.rules.computed import ComputedFloats
from kcomplex.families.rules.digits import Digits
from kcomplex.families.rules.exceptions import MAX_EXCEPTIONS, find_exceptions
from kcomplex.families.rules.holonomic import HolonomicSequence
from kcomplex.families.rules.polynomial import PolynomialSequence
from kcomplex.families.rules.probes import LEAST_TERMS, MAX_PERIOD, may_repeat_or_mirror
from kcomplex.families.rules.program import Program, code_rule
from kcomplex.families.rules.readings import Sense, readings
from kcomplex.families.rules.recurrence import Recurrence
from kcomplex.families.rules.register import ShiftRegister
from kcomplex.families.rules.repeats import Halves, Repetition
from kcomplex.families.rules.representation import Representation
from kcomplex.families.rules.states import RegisterStates, Xorshift
from kcomplex.families.rules.substitution import Substitution
from kcomplex.families.rules.terms import Generator, Terms, generated
from kcomplex.io.headers import headed_layout
from kcomplex.model.model import Fit
from kcomplex.runtime.progress import advance

_SOLVERS: dict[type[Generator], Sense] = {
    PolynomialSequence: Sense.NUMBERS,
    Automaton: Sense.SYMBOLS,
    Digits: Sense.SYMBOLS,
    Substitution: Sense.SYMBOLS,
    ShiftRegister: Sense.SYMBOLS,
    Recurrence: Sense.NUMBERS,
    HolonomicSequence: Sense.NUMBERS,
    ComputedFloats: Sense.FLOATS,
    RegisterStates: Sense.NUMBERS,
    Xorshift: Sense.NUMBERS,
    Repetition: Sense.REPEATS,
    Halves: Sense.REPEATS,
}
_PROBED_VALUES = 1 << 13
_PROBED_ROWS = 8
_TRIALS = 24  # Rules of one kind that are run on the first terms,
_FULL_RUNS = 3  # and on all of them.
_FIRST_CHECKS = (1 << 9, 1 << 13)
_EARLY_EXCEPTIONS = 8
_TINY_BITS = 24  # Shorter data cannot rule chance out, and the contest of lengths alone decides.
_SURE_BITS = 24
_EXCEPTION_MARGIN_BITS = 5  # Exceptions give chance many more ways to look like a rule.
_COUNTED_SPAN = 256


def find_rules(data: Data) -> list[Fit]:
    """The rules that the data follows, shortest first."""
    if data.values.size > 2 * _PROBED_VALUES and not _shows_promise(data):
        return []
    fits: list[Fit] = []
    for representation, terms, kind in _attempts(data):
        best = min(fits, key=lambda fit: fit.bits, default=None)
        # Once a rule is known, a rival that is longer than all of it need not be run.
        rules = _plausible(kind, terms, best.bits if best else math.inf)
        for rule in itertools.islice(rules, _FULL_RUNS):
            if fit := _fit(representation, terms, rule):
                fits.append(fit)
                if not fit.data_bits:
                    break
    return sorted(fits, key=lambda fit: fit.bits)


def _shows_promise(data: Data) -> bool:
    """Whether the start of long data follows a rule, or its end repeats its start."""
    flat = data.values.reshape(-1)
    stretch = flat[flat.size // 4 :][: MAX_PERIOD + 1].tobytes()
    varied = stretch[flat.itemsize :] != stretch[: -flat.itemsize]  # Blank data passes any probe.
    if varied and (
        may_repeat_or_mirror(flat) or Halves.may_fit(flat) or Automaton.may_be_square(flat)
    ):
        return True
    attempts = _attempts(Data(data.kind, _opening(data)))
    return any(next(_plausible(kind, terms, math.inf), None) for _, terms, kind in attempts)


def _opening(data: Data) -> NDArray[Any]:
    """The first values, in whole rows, lines or numerals."""
    values = data.values
    if values.ndim == 2 and min(values.shape) >= _PROBED_ROWS:
        return values[: max(_PROBED_ROWS, _PROBED_VALUES // values.shape[1])]
    if data.kind is Kind.BYTES and (array := headed_layout(values)):
        row_bytes = (array.stop - array.start) // array.shape[0]
        rows = min(max(_PROBED_ROWS, _PROBED_VALUES // row_bytes), array.shape[0])
        if rows * row_bytes <= _PROBED_ROWS * _PROBED_VALUES:
            return values[: array.start + rows * row_bytes]
    start = values.reshape(-1)[:_PROBED_VALUES]
    if data.kind is not Kind.ARRAY and start.min() >= ord("\t"):
        for end in b"\n, ":
            if (ends := np.flatnonzero(start == end)).size and 2 * ends[-1] > start.size:
                return start[: ends[-1] + 1]
    return start


def _attempts(data: Data) -> Iterator[tuple[Representation, Terms, type[Generator]]]:
    for representation, sense, brief in readings(data):
        try:
            terms = Terms(representation.terms(data), representation.frame, brief)
        except ValueError:
            continue
        if terms.values.size >= LEAST_TERMS:
            for kind, needed in _SOLVERS.items():
                if needed in sense:
                    advance(0)
                    yield representation, terms, kind


def _plausible(kind: type[Generator], terms: Terms, most_bits: float) -> Iterator[Generator]:
    """Solved rules that get the first terms right, but for a few."""
    seen = []
    for rule in itertools.islice(kind.solve(terms), _TRIALS):
        if rule in seen:
            continue
        seen.append(rule)
        counts = {min(count, terms.values.size) for count in _FIRST_CHECKS}
        if all(_checked(rule, terms, count) is not None for count in sorted(counts)) and (
            most_bits == math.inf or _rule_bits(rule, terms) < most_bits
        ):
            yield rule


def _checked(rule: Generator, terms: Terms, count: int) -> NDArray[Any] | None:
    """The first terms of the rule, unless it is beyond a limit or has too many exceptions."""
    try:
        clean, values = generated(rule, terms.frame, count), terms.values[:count]
    except ValueError:
        return None
    misses = np.count_nonzero(clean != values)
    if misses > min(count // 8, MAX_EXCEPTIONS):
        return None
    # A constant with exceptions is a biased coin: a rule must explain most of the other terms.
    sample = np.sort(values[:: 1 + count // 256])
    unusual = np.count_nonzero(values != sample[sample.size // 2])
    excused = _EARLY_EXCEPTIONS if count < terms.values.size else 0
    return clean if (unusual or excused) and 3 * (misses - excused) <= unusual else None


def _rule_bits(rule: Generator, terms: Terms) -> float:
    coder = Coder()
    code_rule(coder, terms.frame, rule)
    return coder.ideal_bits


def _fit(representation: Representation, terms: Terms, rule: Generator) -> Fit | None:
    values = terms.values
    if (clean := _checked(rule, terms, values.size)) is None:
        return None
    exceptions = find_exceptions(clean, values)
    coder = Coder()
    representation.code(coder)
    representation_bits = coder.ideal_bits
    code_rule(coder, terms.frame, rule)
    exceptions.code(coder, values.size)
    parameter_bits = coder.ideal_bits
    exceptions.code_terms(coder, clean, values)
    margin_bits = _EXCEPTION_MARGIN_BITS if exceptions.changes else 0
    if not _is_significant(rule, terms, coder.ideal_bits - representation_bits + margin_bits):
        return None
    program = Program(representation.form, representation, rule, exceptions, clean)
    return Fit(program, parameter_bits, coder.ideal_bits - parameter_bits)


def _is_significant(rule: Generator, terms: Terms, rule_bits: float) -> bool:
    """Whether a rule is clearly shorter than the terms are as independent draws."""
    values = terms.values
    low = values.min()
    span = int(values.max()) - int(low) + 1
    chance_bits = values.size * math.log2(span)
    is_repeat = isinstance(rule, Repetition | Halves)
    if chance_bits <= _TINY_BITS and (
        is_repeat or (span > 4 and not isinstance(rule, Substitution))
    ):
        return True
    if span <= _COUNTED_SPAN:
        counts = np.bincount((values - low).astype(np.uint8))
        counts = counts[counts > 0]
        entropy_bits = float(counts @ np.log2(values.size / counts))
        chance_bits = min(chance_bits, entropy_bits + span / 2 * math.log2(values.size))
    if is_repeat and not terms.frame.radix:  # The draws' range would have to be stated too.
        rule_bits -= integer_bits(int(low)) + natural_bits(span - 1)
    return chance_bits - rule_bits >= min(chance_bits / 16, _SURE_BITS)
