"""A whole rule as a model: program = representation, kind, parameters, exceptions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.data.symbols import sort_keys
from kcomplex.data.value import Data, Form, Kind
from kcomplex.families.rules.automaton import Automaton
from kcomplex.families.rules.computed import ComputedFloats
from kcomplex.families.rules.digits import Digits
from kcomplex.families.rules.exceptions import Exceptions
from kcomplex.families.rules.holonomic import HolonomicSequence
from kcomplex.families.rules.polynomial import PolynomialSequence
from kcomplex.families.rules.recurrence import Recurrence
from kcomplex.families.rules.register import ShiftRegister
from kcomplex.families.rules.repeats import Halves, Repetition
from kcomplex.families.rules.representation import Representation
from kcomplex.families.rules.states import RegisterStates, Xorshift
from kcomplex.families.rules.substitution import Substitution
from kcomplex.families.rules.terms import Generator, TermForm, generated
from kcomplex.model.model import Model

# The weight goes to the kinds that win on short data.
_WEIGHTS: dict[type[Generator], int] = {
    Repetition: 22,
    Halves: 16,
    PolynomialSequence: 6,
    Recurrence: 4,
    ShiftRegister: 3,
    RegisterStates: 1,
    Xorshift: 1,
    Substitution: 4,
    Automaton: 2,
    Digits: 5,
    HolonomicSequence: 1,
    ComputedFloats: 1,
}
_KINDS = list(_WEIGHTS)


@dataclass(eq=False)
class Program(Model):
    """The data that a rule writes, with so many exceptions anywhere."""

    form: Form
    representation: Representation
    rule: Generator
    exceptions: Exceptions
    clean: NDArray[Any]  # The rule's terms.

    family = "rule"

    @property
    def description(self) -> str:
        count = self.exceptions.changes
        exceptions = f", with {count:,} exception{'s' * (count > 1)}" if count else ""
        return self.rule.description + exceptions

    @property
    def order(self) -> int:
        return self.exceptions.changes

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(vars(self.rule))

    def write(self, coder: Coder) -> None:
        frame = self.representation.code(coder).frame
        code_rule(coder, frame, self.rule)
        self.exceptions.code(coder, frame.size)

    def encode(self, coder: Coder, data: Data) -> None:
        self.exceptions.code_terms(coder, self.clean, self.representation.terms(data))

    def decode(self, coder: Coder) -> Data:
        values = self.representation.written(self.exceptions.code_terms(coder, self.clean))
        # Other numerals make a text of another length, which is cut or continued to fit.
        fitting = values.size == self.form.size
        return self.form.filled(values if fitting else np.resize(values, self.form.size))

    @property
    def centre(self) -> Data:
        values = self.representation.written(self.clean)
        whole = values.size == self.form.size
        return self.form.filled(values) if whole else Data(self.form.kind, values)

    def costs(self, data: Data, model_bits: float, data_bits: float) -> NDArray[np.float64]:
        """Bits by value: the rule's go to the start, and the exceptions' to where they stand."""
        frame, costs = self.representation.frame, np.zeros(self.form.size)
        spelt = -(-self.rule.spelt_terms(frame) * costs.size // frame.size)
        costs[:spelt] = model_bits / spelt
        if (centre := self.centre).form == data.form:
            places = np.flatnonzero(sort_keys(centre.values) != sort_keys(data.values))
        else:  # Numerals of other lengths have moved what follows, so the places are approximate.
            places = (
                np.flatnonzero(self.representation.terms(data) != self.clean)
                * costs.size
                // frame.size
            )
        costs[places] += data_bits / max(places.size, 1)
        return costs

    def residuals(self, data: Data) -> Data | None:
        if self.clean.dtype.kind == "O":
            return None
        return Data(Kind.ARRAY, self.representation.terms(data) ^ self.clean)


def code_rule(coder: Coder, frame: TermForm, rule: Generator | None = None) -> Generator:
    """Code a rule's kind and parameters. A decoder passes no rule."""
    index = coder.choice(_KINDS.index(type(rule)) if rule else 0, list(_WEIGHTS.values()))
    return (rule or _KINDS[index]()).code(coder, frame)


def read_program(coder: Coder, form: Form) -> Program:
    """Read what `Program.write` wrote, and run the rule."""
    representation = Representation(form).code(coder)
    frame = representation.frame
    rule = code_rule(coder, frame)
    exceptions = Exceptions().code(coder, frame.size)
    return Program(form, representation, rule, exceptions, generated(rule, frame, frame.size))
