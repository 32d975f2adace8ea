"""What every model and every family provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Job, Setting
from kcomplex.data.value import Data, Form
from kcomplex.runtime.options import Effort


class Model(ABC):
    """A fixed set or distribution over all data of one form.

    `write` states the model; `encode` then codes the data under it, and learns nothing as it goes.
    A model that is conditional, as a curve is on x, holds what it is conditional on.
    """

    family: str  # The name that users see.
    form: Form

    @property
    def method(self) -> str:
        """The entry in the table of methods whose family reads this model."""
        return self.family

    @property
    @abstractmethod
    def description(self) -> str:
        """The model in a few plain words."""

    @abstractmethod
    def write(self, coder: Coder) -> None:
        """Code all that `Family.read_model` needs to make this model again."""

    @abstractmethod
    def encode(self, coder: Coder, data: Data) -> None:
        """Code data of the model's form."""

    @abstractmethod
    def decode(self, coder: Coder) -> Data:
        """Read what `encode` wrote. Any other bits give some data or a ValueError."""

    @property
    def order(self) -> Hashable:
        """What tells the family's candidates apart: a degree, a number of lags or bins."""
        return 0

    @property
    def parameters(self) -> Any:
        """The parameters as coded, in the user's units."""
        return None

    @property
    def estimates(self) -> Any:
        """The unquantised maximum-likelihood parameters, in the user's units."""
        return None

    @property
    def centre(self) -> Data | None:
        """The data without its noise, for a model that is something plus noise."""
        return None

    def sample(self, rng: np.random.Generator) -> Data:
        """Data drawn from the model: random bits decode to exactly that."""
        return self.decode(Coder(random_code(self.form, rng)))

    def residuals(self, data: Data) -> Data | None:
        """What the model leaves unexplained. With the model, it must determine the data."""
        return None

    def refined_bits(self, data: Data) -> float:
        """The length of an adaptive code for the data that is fed this model's predictions."""
        return math.inf

    def costs(self, data: Data, model_bits: float, data_bits: float) -> NDArray[np.float64] | None:
        """The bits of both parts by value, if `encode` does not go through the values in order."""
        return None

    def undivided_bits(self, data: Data) -> float | None:
        """If `write` codes a centre, template or lexicon adaptively: that code's length on `data`.

        A model that cannot beat this is the data itself in disguise.
        """
        return None


def random_code(form: Form, rng: np.random.Generator) -> bytes:
    """More random bytes than any typical data of this form takes to decode."""
    return rng.bytes(2 * form.size * max(8, form.dtype.itemsize) + 1024)


class Fit(NamedTuple):
    """A model with the lengths of its two parts for some data, unrounded and without a header."""

    model: Model
    parameter_bits: float
    data_bits: float

    @property
    def bits(self) -> float:
        """Both parts."""
        return self.parameter_bits + self.data_bits


def parameter_bits(model: Model) -> float:
    """The length of `model.write`."""
    coder = Coder()
    model.write(coder)
    return coder.ideal_bits


def measured(model: Model, data: Data) -> Fit:
    """The lengths of both parts, found by coding them."""
    coder = Coder()
    model.encode(coder, data)
    return Fit(model, parameter_bits(model), coder.ideal_bits)


class ModelReader(ABC):
    """Reads the models that some search makes."""

    name: ClassVar[str]

    @abstractmethod
    def read_model(self, coder: Coder, setting: Setting) -> Model:
        """Read what `Model.write` wrote. Any other bits give some model or a ValueError."""

    def read(self, coder: Coder, setting: Setting) -> Data:
        """Read a model, and then the data under it."""
        return self.read_model(coder, setting).decode(coder)


class Family(ModelReader):
    """Proposes models for some data, and reads them back."""

    def suits(self, job: Job) -> bool:
        """Whether a cheap probe takes the data for this family's kind."""
        return True

    def conditioned(self, given: Data) -> "Family":
        """The family whose models may also look at `given`, which their decoder then needs."""
        return self

    @abstractmethod
    def propose(
        self, data: Data, effort: Effort, rng: np.random.Generator
    ) -> Iterable[Model | Fit]:
        """Models of every size that the family can offer for data that is not empty.

        There are none if the family does not apply. A `Fit` saves coding a model whose lengths
        are known already, to within a bit and 0.005%.
        """

    def fits(self, data: Data, effort: Effort = "default", seed: int = 0) -> list[Fit]:
        """The proposals, each with its lengths."""
        proposals = self.propose(data, effort, np.random.default_rng(seed))
        return [each if isinstance(each, Fit) else measured(each, data) for each in proposals]
