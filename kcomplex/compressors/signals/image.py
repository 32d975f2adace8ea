"""The compressor for arrays of numbers as grey or colour images."""

from typing import Any

from numpy.typing import NDArray

from kcomplex.compressors.compressor import Job
from kcomplex.compressors.signals.shapes import Arrangement, likely_picture, picture_arrangement
from kcomplex.compressors.signals.signal import Numeric, is_two_valued, numbers_of


class Image(Numeric):
    """Linear prediction of each pixel from those beside and above it."""

    def suits(self, job: Job) -> bool:
        values = numbers_of(job)
        if values is None or values.ndim < 2:
            return False
        return likely_picture(values) is not None and not is_two_valued(job)

    def arrangements(self, values: NDArray[Any]) -> list[Arrangement]:
        arrangement = picture_arrangement(values.shape)
        return [arrangement] if arrangement else []


IMAGE, GIVEN_IMAGE = Image(), Image(conditional=True)
