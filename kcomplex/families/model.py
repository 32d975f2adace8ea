"""What every model and every family provides."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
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
        """Read what `encode` wrote."""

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

    def parameter_bits(self) -> float:
        """The length of `write`. Override it only with a quicker way to the same figure."""
        coder = Coder()
        self.write(coder)
        return coder.ideal_bits

    def data_bits(self, data: Data) -> float:
        """-log2 p(data), the length of `encode`. Override it as for `parameter_bits`."""
        coder = Coder()
        self.encode(coder, data)
        return coder.ideal_bits

    def sample(self, rng: np.random.Generator) -> Data:
        """Data drawn from the model: random bits decode to exactly that."""
        size_bytes = 2 * self.form.size * max(8, self.form.dtype.itemsize) + 1024
        return self.decode(Coder(rng.bytes(size_bytes)))

    def residuals(self, data: Data) -> Data | None:
        """What the model leaves unexplained. With the model, it must determine the data."""
        return None

    def refined_bits(self, data: Data) -> float:
        """The length of an adaptive code for the data that is fed this model's predictions."""
        return np.inf


class Family(ABC):
    """Proposes models for some data, and reads them back."""

    name: ClassVar[str]

    @abstractmethod
    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterable[Model]:
        """Models of every size that the family can offer; none if it does not apply."""

    @abstractmethod
    def read_model(self, coder: Coder, setting: Setting) -> Model:
        """Read what `Model.write` wrote. Any other bits give some model or a ValueError."""

    def read(self, coder: Coder, setting: Setting) -> Data:
        """Read a two-part code."""
        return self.read_model(coder, setting).decode(coder)
