"""Splits: any model, with the first bits of the data's code moved into it.

They carry h down to the singleton along a line of slope -1, and find no structure.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from kcomplex.coding.coder import Coder, natural_bits, require
from kcomplex.compressors.compressor import Setting
from kcomplex.data.value import Data
from kcomplex.model.model import Fit, Model, ModelReader, random_code
from kcomplex.witness.methods import code_method, read_method


@dataclass(eq=False)
class Split(Model):
    """Those data whose code under `parent` begins with the same `moved_bits` bits as `data`'s.

    Those bits stay where they are in the witness, right after what `write` states.
    """

    parent: Model
    parent_method: str
    moved_bits: int
    data: Data

    family = "split"

    def __post_init__(self) -> None:
        self.form = self.parent.form

    @property
    def description(self) -> str:
        return f"{self.parent.description}, and the first {self.moved_bits:,} bits of its code"

    def write(self, coder: Coder) -> None:
        coder.natural(self.moved_bits)
        code_method(coder, self.parent_method)
        self.parent.write(coder)

    def encode(self, coder: Coder, data: Data) -> None:
        self.parent.encode(coder, data)

    def decode(self, coder: Coder) -> Data:
        return self.parent.decode(coder)

    def sample(self, rng: np.random.Generator) -> Data:
        coder = Coder()
        self.encode(coder, self.data)
        known = np.unpackbits(np.frombuffer(coder.finish().content, np.uint8))[: self.moved_bits]
        free = np.unpackbits(np.frombuffer(random_code(self.form, rng), np.uint8))
        return self.decode(Coder(np.packbits(np.concatenate([known, free]))))

    def residuals(self, data: Data) -> Data | None:
        return self.parent.residuals(data)

    def refined_bits(self, data: Data) -> float:
        return self.parent.refined_bits(data)


def split(fit: Fit, method: str, data: Data, parameter_bits: float) -> Fit | None:
    """The largest split of `fit` that is stated in at most `parameter_bits`, if there is one."""
    fixed_bits = _name_bits(method) + fit.parameter_bits
    room = max(0, math.floor(min(parameter_bits - fixed_bits, fit.data_bits)))
    moved_bits = room - natural_bits(room)
    if moved_bits < 2:
        return None
    model = Split(fit.model, method, moved_bits, data)
    return Fit(
        model, fixed_bits + natural_bits(moved_bits) + moved_bits, fit.data_bits - moved_bits
    )


@functools.cache
def _name_bits(method: str) -> float:
    coder = Coder()
    code_method(coder, method)
    return coder.ideal_bits


class Splits(ModelReader):
    """Reads a split as its parent: where the model ends makes no difference to the data."""

    name = "split"

    def read_model(self, coder: Coder, setting: Setting) -> Model:
        coder.natural()
        family = read_method(coder, setting.using)
        require(isinstance(family, ModelReader) and family is not self, "it splits no model")
        assert isinstance(family, ModelReader)
        return family.read_model(coder, setting)


SPLIT = Splits()
