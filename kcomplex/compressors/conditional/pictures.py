"""The code for pictures of two values, with a given picture's pixels among the neighbours."""

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.compressors.bilevel import Bilevel
from kcomplex.compressors.compressor import Job, Setting
from kcomplex.compressors.conditional.alignment import Aligner
from kcomplex.compressors.conditional.covariates import (
    Alignment,
    Covariate,
    code_alignment,
    covariates_of,
    given_words,
)
from kcomplex.compressors.signals.shapes import Arrangement
from kcomplex.data.value import Data


class GivenBilevel(Bilevel):
    """The given picture is split at its median, if it has more than two values."""

    def write(self, coder: Coder, job: Job) -> str | None:
        size = job.data.values.size
        covariates = covariates_of(job.given_parts, Arrangement(), size)
        if job.symbols is None or not covariates:
            return None
        alignment, strength = Aligner(covariates, size).matches(job.symbols.indices, 1)[0]
        if strength < 1:
            return None
        words = self.write_beside(coder, job, _code_guide(coder, covariates, alignment, size))
        return words and f"{words}, {given_words([alignment], len(covariates))}"

    def read(self, coder: Coder, setting: Setting) -> Data:
        size = setting.form.size
        covariates = covariates_of(setting.given_parts, Arrangement(), size)
        return self.read_beside(coder, setting, _code_guide(coder, covariates, Alignment(), size))


def _code_guide(
    coder: Coder, covariates: list[Covariate], alignment: Alignment, size: int
) -> NDArray[np.uint8]:
    alignment = code_alignment(coder, covariates, alignment)
    covariate = alignment.among(covariates)
    return covariate.classes(2).astype(np.uint8)[covariate.grades_from(alignment.shift, size)]


GIVEN_BILEVEL = GivenBilevel()
