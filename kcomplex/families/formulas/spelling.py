"""Expressions as Python, with no more factors, signs or brackets than they need."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from kcomplex.families.formulas import expressions as ex

_FUNCTIONS = {
    ex.ROOT: "sqrt", ex.ABS: "abs", ex.EXP: "exp", ex.LOG: "log", ex.SIN: "sin", ex.COS: "cos",
    ex.TANH: "tanh",
}  # fmt: skip


class _Product(NamedTuple):
    """Factors over factors. One that is a sum stands in brackets, and is noted if it is alone."""

    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()
    negative: bool = False
    is_sum: bool = False

    def __mul__(self, other: "_Product") -> "_Product":  # type: ignore[override]
        if other == _Product() or self == _Product():
            return self if other == _Product() else other
        return _Product(
            self.above + other.above, self.below + other.below, self.negative != other.negative
        )

    def __str__(self) -> str:
        if self.is_sum:
            return self.above[0][1:-1]
        below = "*".join(self.below)
        below = f"/({below})" if len(self.below) > 1 else f"/{below}" * bool(below)
        return "-" * self.negative + ("*".join(self.above) or "1") + below

    @property
    def inverse(self) -> "_Product":
        return _Product(self.below, self.above, self.negative)

    @property
    def base(self) -> str:
        """As it stands before an exponent."""
        alone = len(self.above) == 1 and not (self.below or self.negative)
        powered = not self.is_sum and "**" in "".join(self.above).rpartition(")")[2]
        return (
            self.above[0] if alone and not powered and ")**(" not in self.above[0] else f"({self})"
        )


def spelled_number(number: float) -> str:
    """The shortest decimal that reads back as the float, or its thirds."""
    third = Fraction(number).limit_denominator(3) if abs(number) < 100 else Fraction()
    if third.denominator == 3 and float(third) == number:
        return f"({third})"
    text = repr(float(number)).removesuffix(".0")
    short = f"{number:.{max(len(text.strip('-0')) - 1, 0)}e}".replace("e+0", "e").replace("e+", "e")
    return short if text.endswith("00000") else text


def spelled_sum(
    formula: bytes, amplitudes: Sequence[str], inner: Sequence[str], letter: str
) -> str:
    """A formula's terms, each times its amplitude."""
    operations, constants = iter(formula), iter(inner)
    terms = [(each, _spelled(operations, constants, letter)) for each in amplitudes]
    kept = (_number(each) * term for each, term in terms if each not in ("0", "-0"))
    return str(_sum(*map(_unsigned, kept)))


def _unsigned(term: _Product) -> _Product:
    """A negative term with a factor 1 - e, as a positive one with e - 1."""
    for factor in (*term.above, *term.below) if term.negative and not term.is_sum else ():
        if factor.startswith("(1 - exp(") and factor.endswith("))") and factor.count("(") == 2:
            sides = (
                [f"({each[5:-1]} - 1)" if each is factor else each for each in side]
                for side in term[:2]
            )
            return _Product(*map(tuple, sides))  # type: ignore[arg-type]
    return term


def _number(word: str) -> _Product:
    size = word.removeprefix("-")
    return _Product((size,) * (size != "1"), (), word != size)


def _sum(*parts: _Product) -> _Product:
    if len(parts) <= 1:
        return parts[0] if parts else _Product(("0",))
    if parts[0].negative and not parts[-1].negative:
        parts = parts[-1], *parts[:-1]
    text = str(parts[0])
    for part in parts[1:]:
        text += f" - {str(part)[1:]}" if str(part)[0] == "-" else f" + {part}"
    return _Product((f"({text})",), is_sum=True)


def _spelled(operations: Iterator[int], constants: Iterator[str], letter: str) -> _Product:
    operation = next(operations)
    word = next(constants) if ex.TIMES <= operation <= ex.POWER else "2"
    operands = [_spelled(operations, constants, letter) for _ in range(ex.arity(operation))]
    if not operands:
        return _Product((letter,), is_sum=letter[0] == "(") if operation == ex.X else _Product()
    first = operands[0]
    match operation:
        case ex.TIMES:
            return _number(word) * first
        case ex.OVER:
            return first * _number(word).inverse
        case ex.PLUS:
            return first if word in ("0", "-0") else _sum(first, _number(word))
        case ex.POWER | ex.SQUARE:
            if word in ("1", "0.5"):
                return first if word == "1" else _Product((f"sqrt({first})",))
            if word in ("-1", "-2"):
                return first.inverse if word == "-1" else _Product((), (f"{first.base}**2",))
            if word == "2" and first.below and not first.above:
                return _Product((), (f"{first.inverse.base}**2",))
            return _Product((f"{first.base}**{word}",))
        case ex.NEGATIVE:
            return _number("-1") * first
        case ex.ONE_PLUS | ex.ONE_MINUS:
            return _sum(_Product(), _number("1" if operation == ex.ONE_PLUS else "-1") * first)
        case ex.SINH | ex.COSH:
            sign = "-" if operation == ex.SINH else "+"
            return _Product((f"(exp({first}) {sign} exp({_number('-1') * first}))",), is_sum=True)
        case ex.INVERSE:
            return first.inverse
        case ex.MUL:
            return first * operands[1]
        case ex.ADD:
            return _sum(*operands)
    return _Product((f"{_FUNCTIONS[operation]}({first})",))
