"""The compressor for arrays of numbers as series."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.compressor import Compressor, Job, Setting
from kcomplex.compressors.signals.shapes import (
    Arrangement,
    as_numbers,
    likely_picture,
    may_be_series,
    series_arrangements,
)
from kcomplex.data.value import Data, Kind

_MIN_VALUES = 3


@dataclass(frozen=True)
class Numeric(Compressor):
    """What the compressors of series and of images share: all but how they see an array."""

    conditional: bool = False  # Whether given values help to predict.

    @abstractmethod
    def arrangements(self, values: NDArray[Any]) -> list[Arrangement]:
        """The ways worth trying to see an array of integers or floats."""

    def write(self, coder: Coder, job: Job) -> str | None:
        values = numbers_of(job)
        if values is None or not (arrangements := self.arrangements(values)):
            return None
        from kcomplex.compressors.signals.arrays import best_draft, given_draft, write_array

        flat, draft = values.reshape(-1), None
        if self.conditional:
            draft = given_draft(flat, arrangements, job.effort, job.given_parts)
        else:
            draft = best_draft(flat, arrangements, job.effort)
        return write_array(coder, draft) if draft and not draft.loses_to(job.bits_to_beat) else None

    def read(self, coder: Coder, setting: Setting) -> Data:
        from kcomplex.compressors.signals.arrays import read_array

        form = setting.form
        one = as_numbers(np.zeros(1, form.dtype))
        require(form.kind is Kind.ARRAY and one is not None, "it is for arrays of numbers")
        assert one is not None
        given = setting.given_parts if self.conditional else None
        return form.filled(
            read_array(coder, one.dtype, one.size * form.size, given).view(form.dtype)
        )


class Signal(Numeric):
    """Linear prediction of a series, or a histogram of its values or differences."""

    def suits(self, job: Job) -> bool:
        values = numbers_of(job)
        if values is None or is_two_valued(job):
            return False
        return values.size >= _MIN_VALUES and may_be_series(likely_picture(values), values.size)

    def arrangements(self, values: NDArray[Any]) -> list[Arrangement]:
        return series_arrangements(values)


def numbers_of(job: Job) -> NDArray[Any] | None:
    """The job's array as integers or floats, if it is an array of numbers."""
    return as_numbers(job.data.values) if job.data.kind is Kind.ARRAY else None


def is_two_valued(job: Job) -> bool:
    """Whether the values are only labels, on which arithmetic has nothing to say."""
    return job.symbols is not None and job.symbols.alphabet.size <= 2


SIGNAL, GIVEN_SIGNAL = Signal(), Signal(conditional=True)
