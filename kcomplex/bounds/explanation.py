"""`Explanation`: a model of some data as users see it, with its lengths and its witness."""

import functools
import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kcomplex.bounds.estimate import complexity, layer_code
from kcomplex.bounds.result import Estimate
from kcomplex.data.given import Given
from kcomplex.data.typed import Data, DataLayer
from kcomplex.model.model import Fit, Model
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import Effort
from kcomplex.witness.header import begin_block
from kcomplex.witness.proof import Witness, two_part_witness, whole_block

END_BITS = 2  # The most that ending an arithmetic code adds to its unrounded length.


@dataclass(frozen=True, eq=False)
class Subject:
    """Data to be explained, with what all its models share.

    Models code only the data's regular values. Its layers, such as its gaps, far values and last
    digits, are coded here, once, and count in every explanation's bits.
    """

    data: Data
    conditional: bool = False  # Whether a decoder needs x.
    effort: Effort = "default"
    given: Given | None = None  # What every bound and model may draw on.

    @lazy
    def estimate(self) -> Estimate:
        """The bound on K that owes nothing to any model."""
        return complexity(self.data, given=self.given, effort=self.effort)

    def header_bits(self, method: str) -> float:
        """What every model of this method spends besides its parameters."""
        if method not in self._header_bits:
            header = begin_block(whole_block(self.data), method)
            self._header_bits[method] = header.ideal_bits + END_BITS + self.layer_bits
        return self._header_bits[method]

    @lazy
    def layer_bits(self) -> int:
        """The length of the data's type, gaps and far values, which is part of `model_bits`."""
        return sum(8 * len(code.code) for code in self._layer_codes) - self.remainder_bits

    @lazy
    def remainder_bits(self) -> int:
        """The length of what lies below the grid, which is part of `data_bits`."""
        pairs = zip(self.data.layers, self._layer_codes, strict=True)
        return sum(_noise_bits(layer, 8 * len(code.code)) for layer, code in pairs)

    def whole(self, witness: Witness) -> Witness:
        """The code for the user's data, from one for its regular values."""
        return functools.reduce(Witness.after, reversed(self._layer_codes), witness)

    @lazy
    def _layer_codes(self) -> list[Witness]:
        return [layer_code(layer) for layer in self.data.layers]

    @lazy
    def _header_bits(self) -> dict[str, float]:
        return {}

    def explain(
        self, fit: Fit, *, score: float | None = None, method: str | None = None
    ) -> "Explanation":
        """Report a fit. `method` overrides the model's own, for a user's family."""
        method = method or fit.model.method
        model_bits = self.header_bits(method) + fit.parameter_bits
        data_bits = fit.data_bits + self.remainder_bits
        return Explanation(fit.model, self, method, model_bits, data_bits, score)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A model, and the two-part code that it gives the data.

    Attributes
    ----------
    model_bits : float
        The length of the model: the kind and size of the data, the family, and every parameter.
    data_bits : float
        -log2 p(data | model).
    score : float or None
        In a selection, the criterion's value in bits. Only `bits` is a bound.
    """

    model: Model
    subject: Subject
    method: str
    model_bits: float
    data_bits: float
    score: float | None = None
    bound_bits: float = math.inf  # A bound on K from other models, if any were searched.

    def __repr__(self) -> str:
        lengths = f"{self.model_bits:,.0f} + {self.data_bits:,.0f} bits"
        return f"Explanation({self.family}: {self.description}; {lengths})"

    @property
    def family(self) -> str:
        """The name of the model's family."""
        return self.model.family

    @property
    def description(self) -> str:
        """The model in a few plain words."""
        return self.model.description

    @property
    def order(self) -> Hashable:
        """A degree, or a number of lags, bins or segments."""
        return self.model.order

    @property
    def parameters(self) -> Any:
        """The parameters as coded, in your units."""
        return self.model.parameters

    @property
    def estimates(self) -> Any:
        """The unquantised maximum-likelihood parameters, in your units."""
        return self.model.estimates

    @property
    def centre(self) -> Any:
        """The data without its noise; None unless the model is something plus noise."""
        centre = self.model.centre
        return None if centre is None else self._restored(centre)

    @property
    def bits(self) -> float:
        """The two-part length, an upper bound on K: the witness's, but for a few bits' rounding."""
        return self.model_bits + self.data_bits

    @lazy
    def witness(self) -> Witness:
        """The code that states the model, and then the data."""
        subject = self.subject
        data = subject.data.bare
        conditional = subject.conditional or subject.given is not None
        return subject.whole(two_part_witness(self.model, data, self.method, conditional))

    @lazy
    def deficiency(self) -> float:
        """Bits by which the data is seen to be atypical of the model.

        It is `data_bits` less the shortest code found for the data given the model. A weak
        compressor misses regularities, so a small value does not prove typicality.
        """
        subject, data = self.subject, self.subject.data.bare
        if (data_bits := self.data_bits - subject.remainder_bits) < 1:
            return 0.0
        shared_bits = _form_bits(data) + subject.layer_bits + subject.remainder_bits
        plain_bits = min(subject.estimate.bits, self.bound_bits) - shared_bits
        lengths = [plain_bits, self.model.refined_bits(data) + END_BITS]
        if (residuals := self.model.residuals(data)) is not None:
            residuals = _narrowed(residuals)
            lengths.append(complexity(residuals, given=subject.given).bits - _form_bits(residuals))
        return max(0.0, data_bits - min(lengths) - math.log2(len(lengths)))

    def sample(self, seed: int | np.random.Generator | None = None) -> Any:
        """Other data, of the same type and shape, that the model finds just as typical."""
        return self._restored(self.model.sample(np.random.default_rng(seed)))

    def to_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON. The deficiency is left out: measuring it takes time."""
        names = "family", "order", "description", "model_bits", "data_bits", "bits"
        score = {} if self.score is None else {"score": self.score}
        return {name: getattr(self, name) for name in names} | score

    def _restored(self, data: Data) -> Any:
        return self.subject.data.with_values(data.values).restore()


def _noise_bits(layer: DataLayer, bits: int) -> int:
    """How many of a layer's bits are last digits: all, or those of a table's own columns."""
    if layer.is_noise:
        return bits
    inner = (each for part in layer.parts for each in part.layers if each.is_noise)
    return min(bits, sum(8 * len(layer_code(each).code) for each in inner))


def _narrowed(data: Data) -> Data:
    """Signed integers in the least type that holds them."""
    if data.values.dtype.kind != "i":
        return data
    least = min(int(data.values.min()), ~int(data.values.max()))
    return Data(data.kind, data.values.astype(np.min_scalar_type(least)))


def _form_bits(data: Data) -> float:
    """What a code spends on the data's kind and size, which a model already states."""
    return begin_block(whole_block(data), None).ideal_bits
