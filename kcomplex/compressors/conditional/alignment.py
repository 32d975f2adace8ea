"""Which covariates bear on the data, and at what shifts: by cross-correlation.

Three cosines of each side's ranks are correlated, so that a bend, a change of spread or a renaming
of symbols shows as well as a line. Their spectra are first flattened, as in the smoothed coherence
transform, which makes a peak sharp even where both sides are smooth.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.conditional.covariates import Alignment, Covariate
from kcomplex.numerics.ranks import quantile_levels

_STEPS = 1 << 16  # Only so many are looked at, so shifts are found up to half of this.
_LEVELS = 1 << 10
_COSINES = np.cos(np.pi * np.outer([1, 2, 3], (np.arange(_LEVELS) + 0.5) / _LEVELS))
_BAND = 64  # Frequencies that are flattened together.
_SHIFTED = 6  # Of many covariates, only those that promise most are tried at every shift.
_NEAR = 3  # Predictors look at so near neighbours anyway.
_CLEAR = 2.0  # After a match of this strength, the covariate is not tried backwards.
_CHANCE = 12.0  # A squared z-score that one look in 2,000 reaches by chance.


class Match(NamedTuple):
    """An alignment, and how many times stronger than chance its correlation is."""

    alignment: Alignment
    strength: float


class Aligner:
    """Finds matches with some covariates, for each channel of `steps` values in turn."""

    def __init__(self, covariates: Sequence[Covariate], steps: int) -> None:
        self._covariates = covariates
        self._length = min(max(steps, *(each.steps for each in covariates)), _STEPS)
        self._start = max(steps - _STEPS, 0) // 2
        self._spectra = functools.cache(self._spectra_of)

    def matches(self, values: NDArray[Any], peaks: int = 2) -> list[Match]:
        """Up to `peaks` for each covariate and one backwards, or else no shift; strongest first."""
        own = _flat_spectra(values[self._start :][: self._length], self._length)
        count = len(self._covariates)
        unshifted = [
            float(np.square((own @ self._spectra(Alignment(each)).conj().T).real).max())
            * self._length
            for each in range(count)
        ]
        found = []
        for rank, index in enumerate(np.argsort(unshifted, kind="stable")[::-1].tolist()):
            shifted = self._peaks(own, Alignment(index), peaks) if rank < _SHIFTED else []
            if rank < _SHIFTED and all(each.strength < _CLEAR for each in shifted):
                shifted += self._peaks(own, Alignment(index, backwards=True), 1)
            forwards = [each.alignment for each in shifted if not each.alignment.backwards]
            if not any(abs(each.shift) <= _NEAR for each in forwards) and (
                unshifted[index] > _CHANCE or not forwards
            ):
                shifted.append(Match(Alignment(index), unshifted[index] / _CHANCE))
            found += shifted
        return sorted(found, key=lambda match: -match.strength)

    def _peaks(self, own: NDArray[np.complex64], source: Alignment, most: int) -> list[Match]:
        length, other = self._length, self._spectra(source)
        scores = np.zeros(length)
        for spectrum in own:
            lagged = np.fft.irfft(other * spectrum.conj(), length)
            scores = np.maximum(scores, np.square(lagged).max(axis=0))
        scores *= length**3 / 4
        # Neither side is quite white or Gaussian, so chance is judged by the other shifts too.
        scores /= (_CHANCE + 2 * math.log(length)) * max(1.0, float(scores.mean()) / 4)
        found: list[Match] = []
        while len(found) < most and scores[top := _nearest_best(scores)] > 1:
            shift = top - length * (2 * top > length)
            found.append(Match(source._replace(shift=shift), float(scores[top])))
            scores[np.arange(top - _NEAR, top + _NEAR + 1) % length] = 0
        return found

    def _spectra_of(self, source: Alignment) -> NDArray[np.complex64]:
        steps = self._start + np.arange(self._length)
        return _flat_spectra(source.among(self._covariates).at(steps), self._length)


def _nearest_best(scores: NDArray[np.float64]) -> int:
    """The best shift; of those that repetition makes about as good, the least."""
    best = np.flatnonzero(scores >= 0.99 * scores.max())
    return int(best[np.minimum(best, scores.size - best).argmin()])


def _flat_spectra(values: NDArray[Any], length: int) -> NDArray[np.complex64]:
    """The spectrum of each cosine of the ranks, with the same power in all bands, and 1 in all."""
    signals = _COSINES[:, quantile_levels(values, _LEVELS)]
    spectra = np.fft.rfft(signals - signals.mean(axis=1, keepdims=True), length)
    starts = np.arange(0, spectra.shape[1], _BAND)
    sizes = np.diff(starts, append=spectra.shape[1])
    powers = np.add.reduceat(spectra.real**2 + spectra.imag**2, starts, axis=1) / sizes
    spectra /= np.repeat(np.sqrt((powers + 1e-6) * spectra.shape[1]), sizes, axis=1)
    return np.asarray(spectra, np.complex64)
