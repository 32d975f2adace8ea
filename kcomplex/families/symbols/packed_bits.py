"""Bytes that hold eight bits each of one string, under the models that suit that string."""

import math
from collections.abc import Iterator

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.compressor import Setting
from kcomplex.data.value import Data, Form, Kind
from kcomplex.families.segments.family import PIECEWISE
from kcomplex.families.symbols.hidden import HIDDEN
from kcomplex.families.symbols.iid import IID
from kcomplex.families.symbols.markov import MARKOV, transition_counts
from kcomplex.families.symbols.periodic import PERIODIC
from kcomplex.families.symbols.tree import TREE
from kcomplex.model.model import Family, Fit, Model
from kcomplex.model.wrapped import WrappedModel
from kcomplex.numerics.counts import entropy_bits
from kcomplex.runtime.options import Effort

_INNER: tuple[Family, ...] = (IID, MARKOV, TREE, HIDDEN, PIECEWISE, PERIODIC)
_LEAST_BYTES, _MOST_BYTES, _MOST_PERIODIC_BYTES = 64, 1 << 17, 1 << 15
_PROBED_BYTES = 1 << 15
_BIT_ORDER = 8
_WORTH_BITS = 32


def unpacked(data: Data) -> Data:
    """The bits of some bytes, the highest of each first."""
    return Data(Kind.ARRAY, np.unpackbits(data.values).view(np.bool_))


def packed(bits: Data) -> Data:
    """The reverse of `unpacked`."""
    return Data(Kind.BYTES, np.packbits(bits.values))


def holds_chain_of_bits(data: Data) -> bool:
    """Whether bytes compress, and better by a chain of their bits than by one of the bytes."""
    if data.kind is not Kind.BYTES or data.values.size < _LEAST_BYTES:
        return False
    start = Data(data.kind, data.values[:_PROBED_BYTES])
    if not _all_places_vary(start):
        return False
    return _chain_bits(unpacked(start), 2, _BIT_ORDER) < _bits_to_beat(start)


def _bits_to_beat(data: Data) -> float:
    return min(_chain_bits(data, 256, 1), 8 * data.values.size) - _WORTH_BITS


def _all_places_vary(data: Data) -> bool:
    """Whether each place in the byte takes both values, as it does not in ASCII."""
    return bool(np.bitwise_or.reduce(data.values ^ data.values[0]) == 0xFF)


def _chain_bits(data: Data, size: int, top: int) -> float:
    """About the shortest two-part length under a chain. Each cell is named, and has a count."""
    cell_bits = math.log2(data.values.size * size) / 2
    orders = transition_counts(data.values.astype(np.int32), size, top)
    return min(entropy_bits(counts) + cell_bits * counts.counts.size for counts in orders)


class PackedBitsModel(WrappedModel):
    """A model of the bits of some bytes. It goes by its inner model's family."""

    def __init__(self, form: Form, inner: Model) -> None:
        self.form, self.inner, self.family = form, inner, inner.family

    @property
    def method(self) -> str:
        return PackedBits.name

    @property
    def description(self) -> str:
        return f"read as bits: {self.inner.description}"

    def write(self, coder: Coder) -> None:
        coder.uniform([each.name for each in _INNER].index(self.inner.method), len(_INNER))
        self.inner.write(coder)

    def to_inner(self, data: Data) -> Data:
        return unpacked(data)

    def from_inner(self, data: Data) -> Data:
        return packed(data)

    def sample(self, rng: np.random.Generator) -> Data:
        return packed(self.inner.sample(rng))


class PackedBits(Family):
    """The models of bytes' bits, where those are seen to be one string."""

    name = "packed"

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterator[Fit]:
        size = data.values.size
        if data.kind is not Kind.BYTES or not _LEAST_BYTES <= size <= _MOST_BYTES:
            return
        seed, fits = int(rng.integers(1 << 31)), list[Fit]()
        if holds_chain_of_bits(data):
            fits = [fit for each in _INNER for fit in each.fits(unpacked(data), effort, seed)]
        elif size <= _MOST_PERIODIC_BYTES and _all_places_vary(data):
            fits = PERIODIC.fits(unpacked(data), effort, seed)
            best = min(fits, key=lambda fit: fit.bits, default=None)
            # An exact repeat is told better in bytes.
            if not best or best.data_bits < _WORTH_BITS or best.bits > _bits_to_beat(data):
                return
        for model, parameter_bits, data_bits in fits:
            if model.order or model.family == IID.name:  # A chain of order 0 is a coin in disguise.
                bits = math.log2(len(_INNER)) + parameter_bits
                yield Fit(PackedBitsModel(data.form, model), bits, data_bits)

    def read_model(self, coder: Coder, setting: Setting) -> PackedBitsModel:
        form = setting.form
        require(
            form.kind is Kind.BYTES and 0 < form.size <= _MOST_BYTES, "these are no packed bits"
        )
        bits = Form(Kind.ARRAY, np.dtype(np.bool_), (8 * form.size,))
        inner = _INNER[coder.uniform(0, len(_INNER))]
        return PackedBitsModel(form, inner.read_model(coder, Setting(bits)))


PACKED = PackedBits()
