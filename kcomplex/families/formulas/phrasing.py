"""The ways in which a program may have computed a law. Each rounds differently."""

import itertools
import math
from collections.abc import Iterator

from kcomplex.families.formulas.expressions import parsed
from kcomplex.families.formulas.recipes import FloatRecipe, WrittenNumber
from kcomplex.families.formulas.recognition import IndexLaw, QuadraticMap

Phrase = tuple[str, tuple[WrittenNumber, ...]]  # Operations and their constants.

_MOST_DIGITS = 7
_CLOSE = 2e-10
_DURATIONS = (1, 2, 3, 4, 5, 6, 8, 10, 20, 30, 50, 60, 100)
_RATES = (10, 20, 50, 100, 200, 250, 256, 500, 1000, 2000, 8000, 16000, 22050, 44100, 48000)
_ULPS = (0, 1, -1, 2, -2, 3, -3)
# Each with its constants, by their letters in a x² + b x + c. K is -b/a.
_MAPS = {
    "MUL TIMES X ONE_MINUS X": "b",
    "TIMES MUL X ONE_MINUS X": "b",
    "MUL TIMES ONE_MINUS X X": "b",
    "TIMES ADD X NEGATIVE SQUARE X": "b",
    "ADD TIMES X NEGATIVE MUL TIMES X X": "bb",
    "ADD TIMES X NEGATIVE TIMES SQUARE X": "bb",
    "MUL TIMES X ONE_MINUS OVER X": "bK",
    "PLUS SQUARE X": "c",
    "PLUS TIMES SQUARE X": "ca",
    "PLUS MUL TIMES X X": "ca",
    "PLUS X": "c",
    "TIMES X": "b",
    "PLUS TIMES X": "cb",
}


def recipes(law: IndexLaw | QuadraticMap, size: int, opening: list[float]) -> Iterator[FloatRecipe]:
    """Recipes for `size` values that begin so, which are all the law in real arithmetic."""
    if isinstance(law, QuadraticMap):
        yield from _orbits(law, *opening[:2])
        return
    factor, offset = _short(law.factor), _short(law.offset, abs(law.factor))
    wave = law.operations in ("SIN", "COS")
    if not (factor and offset) or (wave and not _short(law.start, 1.0)):
        return
    outer = _joined(("PLUS", offset, 0.0), ("TIMES", factor, 1.0))
    head = f"{outer[0]} {law.operations}"
    numbers = (*outer[1], *map(WrittenNumber, law.constants))
    for operations, inner in _arguments(law.start, law.step, size):
        yield FloatRecipe(parsed(f"{head} {operations}"), (*numbers, *inner))
    if not law.operations:  # `np.arange` takes its step from its first two values.
        first, step = WrittenNumber(opening[0]), WrittenNumber(opening[1] - opening[0])
        yield FloatRecipe(parsed("PLUS TIMES X"), (first, step))


def _short(value: float, scale: float = 0.0, parts: int = 0) -> WrittenNumber | None:
    """The short decimal, or multiple of π, that a value is. Beside `scale` it may be 0."""
    if abs(value) <= _CLOSE * scale:
        return WrittenNumber()
    for digits in range(_MOST_DIGITS if 1e-200 < abs(value) < 1e200 else 0):
        for pi in False, True:
            plain = value / math.pi if pi else value
            near = float(f"{plain:.{digits}e}")
            if abs(near - plain) <= _CLOSE * abs(plain) and not (pi and digits > 4):
                return WrittenNumber(near, pi, parts)
    return None


def _joined(*steps: tuple[str, WrittenNumber, float]) -> Phrase:
    """Operations with their constants, less those whose constant makes them idle."""
    kept = [(name, number) for name, number, idle in steps if number != WrittenNumber(idle)]
    return " ".join(name for name, _ in kept), tuple(number for _, number in kept)


def _arguments(start: float, step: float, size: int) -> Iterator[Phrase]:
    """start + step * i: as a grid, or as a multiple of a grid of times."""
    yield from _grids(start, step, size)
    units = [duration / parts for duration in _DURATIONS for parts in (size - 1, size)]
    units += [turns * math.pi / (size - 1) for turns in (1, 2, 4)]
    for unit in [*units, *(1 / rate for rate in _RATES), 1.0]:
        for name, number in ("TIMES", _short(step / unit)), ("OVER", _short(unit / step)):
            if number and number != WrittenNumber(1.0):
                grids = _grids(start / step * unit, unit, size)
                yield from ((f"{name} {each}", (number, *inner)) for each, inner in grids)
                shift = _short(start, abs(step))
                for each, inner in _grids(0.0, unit, size) if shift and shift.decimal else ():
                    yield f"PLUS {name} {each}", (shift or WrittenNumber(), number, *inner)
                if name == "TIMES" and unit < 1:
                    for divisor in _short(1 / unit), WrittenNumber(float(round(1 / unit))):
                        yield from [("OVER TIMES X", (divisor, number))] if divisor else []
    if 1e-200 < abs(step) < 1e200:
        shift = _short(start, abs(step) * size) or WrittenNumber(start)
        for near in _neighbours(step):
            words, numbers = _joined(("PLUS", shift, 0.0), ("TIMES", WrittenNumber(near), 1.0))
            yield f"{words} X", numbers


def _grids(start: float, step: float, size: int) -> Iterator[Phrase]:
    """As `np.linspace` and `np.arange` give them, or as an index over a rate."""
    shift, count = _short(start, abs(step) * size), _short(start / step, size)
    scales = [("TIMES", _short(step)), ("OVER", _short(1 / step))]
    for parts in 1, 2:
        width = step * (size - 2 + parts)
        scales.append(("TIMES", _short(width, parts=parts)))
        if shift and shift.decimal and (stop := _short(start + width, abs(width))):
            scales.append(("TIMES", WrittenNumber(stop.value(1) - shift.value(1), False, parts)))
    for name, number in scales:
        if number and shift:
            words, numbers = _joined(("PLUS", shift, 0.0), (name, number, 1.0))
            yield f"{words} X", numbers
        if number and count and count.decimal:
            words, numbers = _joined((name, number, 1.0), ("PLUS", count, 0.0))
            yield f"{words} X", numbers


def _neighbours(value: float) -> list[float]:
    return [value + ulps * math.ulp(value) for ulps in _ULPS]


def _orbits(law: QuadraticMap, first: float, second: float) -> Iterator[FloatRecipe]:
    rough = {**law._asdict(), "K": -law.b / law.a if law.a else 0.0}
    known = {letter: _short(float(f"{value:.8g}")) for letter, value in rough.items()}
    # A rate with all its digits is read from the first step.
    rates = _neighbours(second / first / (1 - first)) if first not in (0, 1) else []
    start = WrittenNumber(first)
    for operations, letters in _MAPS.items():
        numbers = tuple(filter(None, map(known.get, letters)))
        if len(numbers) == len(letters):
            yield FloatRecipe(parsed(operations), numbers, start)
    for (operations, letters), rate in itertools.product(list(_MAPS.items())[:6], rates):
        if abs(rate - law.b) < 1e-6 * abs(rate):
            yield FloatRecipe(parsed(operations), (WrittenNumber(rate),) * len(letters), start)
