"""What every compressor provides, and what it is told."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, DamagedCodeError, require
from kcomplex.data.blocks import NOTHING
from kcomplex.data.given import Given, as_given
from kcomplex.data.symbols import Symbols, as_symbols
from kcomplex.data.value import Data, Form, Kind
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import Effort

MAX_SYMBOLS = 1024


@dataclass(eq=False)
class Job:
    """One block to code, which is never empty."""

    data: Data
    given: NDArray[np.uint8] = field(default_factory=lambda: NOTHING)
    effort: Effort = "default"
    bits_to_beat: float = math.inf  # A compressor may give up on a code that is far longer.
    given_parts: tuple[Data, ...] = ()  # The values of which `given` is the bytes.
    # Where the bits went, as a traced method that unpacks leaves it.
    member_bits: dict[str, float] = field(default_factory=dict)

    @lazy
    def counts(self) -> NDArray[np.int64]:
        """How often each byte occurs in the raw data."""
        raw, piece = self.data.raw, 1 << 20  # bincount widens its input to eight bytes.
        counts = np.bincount(raw[:piece], minlength=256)
        for start in range(piece, raw.size, piece):
            counts += np.bincount(raw[start : start + piece], minlength=256)
        return counts

    @lazy
    def byte_entropy_bits(self) -> float:
        """The length of the raw data under its own byte frequencies."""
        counts = self.counts[self.counts > 0]
        return float(counts @ np.log2(self.data.raw.size / counts))

    @lazy
    def symbols(self) -> Symbols | None:
        """The data over its own alphabet, if that has at most MAX_SYMBOLS."""
        return as_symbols(self.data, MAX_SYMBOLS)


@dataclass(frozen=True)
class Setting:
    """What a decoder knows before it reads a block's code."""

    form: Form
    given: object = None  # As the user passed it.
    using: object = None  # The user's own compressor, family or basis.
    start_bytes: int = 0
    observed: NDArray[np.bool_] | None = None  # `Recorded.observed`, flat, if any value is not.
    lengths: NDArray[np.int64] | None = None  # Of the sequences, if the data was joined from some.

    @property
    def given_bytes(self) -> NDArray[np.uint8]:
        """What the encoder saw as `Job.given`, for a code that relies on it."""
        return self._window().raw

    @property
    def given_parts(self) -> tuple[Data, ...]:
        """What the encoder saw as `Job.given_parts`, for a code that relies on them."""
        return self._window().parts

    def _window(self) -> Given:
        require(self.given is not None, "it refers to given data, and none was passed")
        return as_given(self.given).window(self.form, self.start_bytes)


class Compressor(ABC):
    """An adaptive code. It bounds K, but is never the data code of a model."""

    def suits(self, job: Job) -> bool:
        """Whether a cheap probe takes the data for this compressor's kind."""
        return True

    @abstractmethod
    def write(self, coder: Coder, job: Job) -> str | None:
        """Code the data and return the method in words, or None if it has no code for such data."""

    @abstractmethod
    def read(self, coder: Coder, setting: Setting) -> Data:
        """Decode what `write` wrote. Any other bits give some data or a ValueError."""


def code_raw_size(coder: Coder, form: Form, size_bytes: int = 0) -> int:
    """Code the length of `Data.raw`. The form states it, except for text beyond ASCII."""
    if form.kind is not Kind.TEXT:
        return form.size * form.dtype.itemsize
    extra = coder.natural(size_bytes - form.size)
    require(extra <= 3 * form.size, "text has too many bytes")
    return form.size + extra


def decoded(form: Form, raw: bytes | memoryview | NDArray[np.uint8]) -> Data:
    """The data whose raw bytes a decoder has read."""
    try:
        return form.from_raw(np.frombuffer(raw, np.uint8))
    except ValueError:
        raise DamagedCodeError("the code is damaged: its bytes do not fit its header") from None
