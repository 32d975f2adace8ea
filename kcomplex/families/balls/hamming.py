"""Hamming balls: all data that differs from a centre in a stated number of places.

Nearly all of a ball lies on its surface, and stating the radius makes the rest useless, so the set
is that surface: C(n, r) (|A| - 1)^r strings, all equally likely.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_uniform, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import check_possible
from kcomplex.coding.subsets import code_membership, subset_bits
from kcomplex.coding.values import code_alphabet
from kcomplex.compressors.bilevel import code_picture, picture_shape
from kcomplex.compressors.compressor import MAX_SYMBOLS, Job, Setting
from kcomplex.compressors.counting import COUNTING
from kcomplex.data.symbols import Symbols, as_symbols
from kcomplex.data.value import Data, Form, Kind
from kcomplex.model.model import Fit, Model, parameter_bits
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks


@dataclass(frozen=True, eq=False)
class HammingBall(Model):
    """The data over `alphabet` at distance `radius` from `alphabet[indices]`."""

    form: Form
    alphabet: NDArray[Any]
    indices: NDArray[Any]
    radius: int
    family = "ball"

    @property
    def description(self) -> str:
        is_picture = _as_picture(self.form, self.alphabet.size) is not None
        centre, unit = ("picture", "pixels") if is_picture else ("string", "symbols")
        if self.indices.min() == self.indices.max():
            centre = f"constant {centre}"
        if not self.radius:
            return f"one {centre}, with no noise"
        share = 100 * self.radius / self.form.size
        return f"a {centre} with {self.radius:,} of its {unit} changed ({share:.3g}%)"

    @property
    def order(self) -> int:
        return self.radius

    @property
    def parameters(self) -> dict[str, int]:
        return {"radius": self.radius}

    @property
    def centre(self) -> Data:
        return self.form.filled(self.alphabet[self.indices])

    def write(self, coder: Coder) -> None:
        if self.form.is_numeric:
            coder.flag(False)  # Tells it from a Euclidean ball.
        _code_ball(coder, self.form, self)

    def encode(self, coder: Coder, data: Data) -> None:
        shifts = self._shifts(data)
        check_possible(np.count_nonzero(shifts) == self.radius)
        self._code_shifts(coder, shifts)

    def decode(self, coder: Coder) -> Data:
        shifts = np.zeros(self.form.size, np.int32)
        self._code_shifts(coder, shifts)
        return self.form.filled(self.alphabet[(self.indices + shifts) % self.alphabet.size])

    def residuals(self, data: Data) -> Data:
        shifts = self._shifts(data).astype(self.indices.dtype)
        return Data(Kind.ARRAY, shifts.reshape(self.form.shape))

    def undivided_bits(self, data: Data) -> float:
        return parameter_bits(HammingBall(self.form, self.alphabet, self._indices(data), 0))

    def _indices(self, data: Data) -> NDArray[Any]:
        joined = as_symbols(Data(Kind.ARRAY, np.append(self.alphabet, data.values)))
        assert joined is not None
        check_possible(joined.alphabet.size == self.alphabet.size)
        return joined.indices[self.alphabet.size :].astype(self.indices.dtype)

    def _shifts(self, data: Data) -> NDArray[np.int32]:
        """How far round the alphabet each symbol lies from the centre's."""
        return np.asarray(
            (self._indices(data).astype(np.int32) - self.indices) % self.alphabet.size
        )

    def _code_shifts(self, coder: Coder, shifts: NDArray[np.int32]) -> None:
        changes = self.radius
        for span in chunks(shifts.size):
            chunk, left = shifts[span], shifts.size - span.start
            tape = coder.tape(2 * chunk.size)
            changes = _code_chunk(tape, chunk, left, changes, self.alphabet.size - 1)


def hamming_fit(form: Form, symbols: Symbols, centre: NDArray[Any]) -> Fit:
    """The ball around `centre`, given as indices, that has the data on its surface."""
    size, others = form.size, symbols.alphabet.size - 1
    centre = centre.astype(np.min_scalar_type(others)).ravel()
    radius = int(np.count_nonzero(centre != symbols.indices))
    ball = HammingBall(form, symbols.alphabet, centre, radius)
    data_bits = subset_bits(size, radius) + radius * math.log2(others or 1)
    return Fit(ball, parameter_bits(ball), data_bits)


def as_ball(fit: Fit) -> HammingBall:
    """The model of a fit that `hamming_fit` made."""
    assert isinstance(fit.model, HammingBall)
    return fit.model


def read_hamming_ball(coder: Coder, form: Form) -> HammingBall:
    """Read what `HammingBall.write` wrote."""
    return _code_ball(coder, form, None)


def _as_picture(form: Form, alphabet_size: int) -> tuple[int, int] | None:
    return picture_shape(form) if alphabet_size == 2 else None


def _code_ball(coder: Coder, form: Form, ball: HammingBall | None) -> HammingBall:
    alphabet = code_alphabet(coder, form, ball.alphabet if ball else None)
    require(alphabet.size <= MAX_SYMBOLS, "an alphabet is too large")
    dtype = np.min_scalar_type(alphabet.size - 1)
    indices = ball.indices if ball else np.zeros(form.size, dtype)
    if alphabet.size == 1:
        return HammingBall(form, alphabet, indices, 0)
    radius = ball.radius if ball else 0
    radius = coder.uniform(radius - 1, form.size) + 1 if coder.flag(radius > 0) else 0
    string = Form(Kind.ARRAY, dtype, (form.size,))
    if coder.flag(indices.min() == indices.max()):
        indices = np.full(form.size, coder.uniform(int(indices[0]), alphabet.size), dtype)
    elif shape := _as_picture(form, alphabet.size):
        indices = code_picture(coder, shape, indices.reshape(shape)).ravel()
    elif ball:
        COUNTING.write(coder, Job(string.filled(indices)))
    else:
        indices = COUNTING.read(coder, Setting(string)).values
        require(indices.max() < alphabet.size, "a centre leaves its alphabet")
    return HammingBall(form, alphabet, indices, radius)


@lean_kernel
def _code_chunk(tape: Tape, shifts: NDArray[np.int32], left: int, changes: int, others: int) -> int:
    """Draw without replacement: `changes` of the `left` places are changed. Return the rest."""
    for at in range(shifts.size):
        if code_membership(tape, shifts[at] != 0, left - at, changes):
            shifts[at] = 1 + code_uniform(tape, shifts[at] - 1, others)
            changes -= 1
        tally(tape, 1)
    return changes
