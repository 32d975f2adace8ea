"""`FloatRecipe`: an expression that gives an array's floats, step by step as NumPy would."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.families.formulas import double_double
from kcomplex.families.formulas import expressions as ex
from kcomplex.families.formulas.constants import code_decimal
from kcomplex.families.formulas.spelling import spelled_number, spelled_sum

_MOST_OPERATIONS = 16
_WEIGHTS = {
    **dict.fromkeys(ex.OPERATIONS.values(), 1), ex.X: 8, ex.TIMES: 8, ex.PLUS: 3, ex.OVER: 2,
    ex.ONE: 0, ex.SINH: 0, ex.COSH: 0,
}  # fmt: skip
_ALGEBRAIC: dict[int, Callable[..., Any]] = {
    ex.TIMES: operator.mul,
    ex.OVER: operator.truediv,
    ex.PLUS: operator.add,
    ex.NEGATIVE: operator.neg,
    ex.ONE_PLUS: lambda x: 1 + x,
    ex.ONE_MINUS: lambda x: 1 - x,
    ex.INVERSE: lambda x: 1 / x,
    ex.SQUARE: lambda x: x * x,
    ex.ROOT: np.sqrt,
    ex.ABS: abs,
    ex.MUL: operator.mul,
    ex.ADD: operator.add,
}
_TRANSCENDENTAL = {
    ex.POWER: "power", ex.EXP: "exp", ex.LOG: "log", ex.SIN: "sin", ex.COS: "cos", ex.TANH: "tanh"
}  # fmt: skip


class WrittenNumber(NamedTuple):
    """A decimal, perhaps times π, perhaps over the number of values or of steps between them."""

    decimal: float = 0.0
    pi: bool = False
    parts: int = 0  # 1 for the steps, as in `np.linspace`; 2 for the values.

    def value(self, size: int) -> float:
        """The float, in an array of this size."""
        return (
            self.decimal * (math.pi if self.pi else 1.0) / (1, max(size - 1, 1), size)[self.parts]
        )

    def code(self, coder: Coder) -> "WrittenNumber":
        """Code the number, and return the one in the code."""
        decimal, pi = code_decimal(coder, 0, self.decimal), coder.flag(self.pi, odds_against=3)
        return WrittenNumber(decimal, pi, coder.choice(self.parts, (5, 2, 1)))

    def spelled(self, size: int) -> str:
        """The number in Python."""
        text = spelled_number(abs(self.decimal))
        text = f"{text}*pi".removeprefix("1*") if self.pi else text
        text += f"/{size - 2 + self.parts}" * bool(self.parts)
        return "-" * (self.decimal < 0) + (f"({text})" if self.pi or self.parts else text)


class FloatRecipe(NamedTuple):
    """Each value from its index or, if there is a `first`, from the value before it."""

    expression: bytes = b""
    numbers: tuple[WrittenNumber, ...] = ()
    first: WrittenNumber | None = None

    def code(self, coder: Coder) -> "FloatRecipe":
        """Code the recipe, and return the one in the code."""
        first = (
            (self.first or WrittenNumber()).code(coder) if coder.flag(bool(self.first)) else None
        )
        known, operations, wanted = list(_WEIGHTS), bytearray(), 1
        weights = [0 if first and each in _TRANSCENDENTAL else _WEIGHTS[each] for each in known]
        while wanted:
            require(len(operations) < _MOST_OPERATIONS, "an expression is too long")
            own = 0 if coder.decoding else known.index(self.expression[len(operations)])
            operations.append(known[coder.choice(own, weights)])
            wanted += ex.arity(operations[-1]) - 1
        blanks = [WrittenNumber()] * len(ex.constant_places(bytes(operations)))
        numbers = tuple(each.code(coder) for each in self.numbers or blanks)
        return FloatRecipe(bytes(operations), numbers, first)

    def function(self, size: int, library: Any = double_double) -> Callable[[Any], Any]:
        """The expression for NumPy's floats. Its `library` may be NumPy itself, for searching."""
        numbers = (np.float64(each.value(size)) for each in self.numbers)
        return _compiled(iter(self.expression), numbers, library)

    def spelled(self, size: int) -> str:
        """The recipe in words."""
        numbers = [each.spelled(size) for each in self.numbers]
        text = spelled_sum(self.expression, ["1"], numbers, "x" if self.first else "i")
        if self.first:
            return f"orbit of x -> {text} from {self.first.spelled(size)}"
        return f"{text} of the index i"


def _compiled(
    operations: Iterator[int], numbers: Iterator[Any], library: Any
) -> Callable[[Any], Any]:
    operation = next(operations)
    if operation == ex.X:
        return lambda x: x
    function = _ALGEBRAIC.get(operation) or getattr(library, _TRANSCENDENTAL[operation])
    given = [next(numbers)] if ex.TIMES <= operation <= ex.POWER else []
    first = _compiled(operations, numbers, library)
    if ex.arity(operation) == 1:
        return lambda x: function(first(x), *given)
    second = _compiled(operations, numbers, library)
    return lambda x: function(first(x), second(x))
