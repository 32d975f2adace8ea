"""Side information for the predictors of series and pictures: each channel's covariates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.conditional.alignment import Aligner
from kcomplex.compressors.conditional.covariates import (
    Alignment,
    Covariate,
    code_alignment,
    given_words,
)
from kcomplex.compressors.signals.regression import fit_lines
from kcomplex.data.aliases import Floats

_MOST = 16  # For each channel.
_SAMPLE = 1 << 12


class Side(NamedTuple):
    """By channel, the alignments that its code uses, the strongest first."""

    covariates: Sequence[Covariate]
    alignments: tuple[tuple[Alignment, ...], ...] = ()

    @property
    def words(self) -> str:
        """What is used, for people."""
        return given_words([each for own in self.alignments for each in own], len(self.covariates))

    def at(self, steps: NDArray[np.int64]) -> list[Floats]:
        """For each channel, a row of values for each alignment."""
        return [_aligned(self.covariates, own, steps) for own in self.alignments]


def find_side(
    covariates: Sequence[Covariate], values: NDArray[Any], pictorial: bool
) -> Side | None:
    """The alignments for values by step and channel; None if nothing given bears on them."""
    if not covariates:
        return None
    aligner, found = Aligner(covariates, len(values)), []
    steps = np.arange(0, len(values), 1 + len(values) // _SAMPLE | 1)
    for channel in values.T:
        matches = aligner.matches(channel, 1 if pictorial else 2)[:_MOST]
        alignments, kept = [each.alignment for each in matches], [m.strength > 1 for m in matches]
        if not all(kept):  # A slow drift or a fast wave shows in no correlation, but in a fit.
            with np.errstate(invalid="ignore"):
                numbers = channel[steps].astype(np.float64)
            lines = fit_lines(numbers, _aligned(covariates, alignments, steps))
            for place, rises in enumerate(lines.rises):
                kept[place] |= bool(rises)
        found.append(tuple(each for each, keep in zip(alignments, kept, strict=True) if keep))
    return Side(covariates, tuple(found)) if any(found) else None


def code_side(coder: Coder, side: Side, channels: int) -> Side:
    """Code the alignments; a decoder has none."""
    coded = []
    for own in side.alignments or [()] * channels:
        count = coder.natural(len(own) - (channels == 1)) + (channels == 1)
        require(count <= _MOST, "a channel has too many covariates")
        known = own or [Alignment()] * count
        coded.append(tuple(code_alignment(coder, side.covariates, each) for each in known))
    return Side(side.covariates, tuple(coded))


def _aligned(
    covariates: Sequence[Covariate], alignments: Sequence[Alignment], steps: NDArray[np.int64]
) -> Floats:
    rows = [each.among(covariates).at(steps + each.shift) for each in alignments]
    return np.array(rows).reshape(-1, steps.size)
