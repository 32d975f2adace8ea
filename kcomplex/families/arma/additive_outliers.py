"""Additive outliers: gross errors in single values, which the later values do not follow.

They hide its lags. A shock that the series does follow hides none, and stays. The two are told
apart as by Chang, Tiao and Chen: by which takes more off an autoregression's sum of squares.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.arma.likelihood import standardised
from kcomplex.families.arma.process import Floats
from kcomplex.families.arma.search import autoregressions, long_order
from kcomplex.model.outliers import (
    Outliers,
    gross,
    may_set_aside,
    reach_of,
    robust_scale,
    stray_bits,
)

Mended = tuple[NDArray[np.int64], Outliers]  # A series in grid steps, and where it was changed.

_MOST_ROUNDS = 12
_MOST_ITERATIONS = 30
_SLACK = 0.98  # In white noise an outlier is also an innovation: rounding must not choose.
_CONVERGED = 0.01  # The share of the outliers that may still change.


class _Pilot:
    """The autoregression that BIC chooses for a series, as a judge of its single values."""

    def __init__(self, steps: NDArray[np.int64]) -> None:
        series, count = standardised(steps), steps.size
        fits = autoregressions(series, long_order(count))
        best = min(fits, key=lambda each: each.bic_nats(count))
        self.lags, self._taps = best.p, np.append(1.0, -best.process.ar)
        # By value, the diagonal of the inverse covariance, times the noise's variance.
        inward = np.minimum(np.arange(count), np.arange(count)[::-1])
        self.precisions = np.cumsum(self._taps**2)[np.minimum(inward, self.lags)]

    def errors(self, values: Floats) -> Floats:
        """Each value less its prediction. The first ones are predicted from those after them."""
        errors = self._filtered(values)
        errors[: self.lags] = self._filtered(values[: 2 * self.lags + 1][::-1])[::-1][: self.lags]
        return errors

    def pulls(self, values: Floats) -> Floats:
        """The inverse covariance times the values, which reads the same in reverse."""
        pulls = self.echoes(self._filtered(values))
        head = self.echoes(self._filtered(values[: 2 * self.lags + 1][::-1]))
        pulls[: self.lags] = head[::-1][: self.lags]
        return pulls

    def echoes(self, errors: Floats) -> Floats:
        """For each value, the sum of the errors that it has a part in, weighted by that part."""
        return self._filtered(errors[::-1])[::-1]

    def corrections(self, pulls: Floats, places: NDArray[np.intp]) -> Floats:
        """What to take off the values at `places` together, so that their pulls vanish."""
        from scipy.sparse.linalg import LinearOperator, cg

        def pulled(changes: Floats) -> Floats:
            spread = np.zeros(pulls.size)
            spread[places] = changes
            return self.pulls(spread)[places]

        operator = LinearOperator((places.size, places.size), pulled, dtype=np.float64)
        return np.asarray(cg(operator, pulls[places], rtol=1e-10, maxiter=_MOST_ITERATIONS)[0])

    def _filtered(self, values: Floats) -> Floats:
        return np.convolve(values, self._taps)[: values.size]


def without_outliers(steps: NDArray[np.int64]) -> Iterator[Mended]:
    """Up to two guesses. A run of outliers passes for an innovation, unless far from all values."""
    far = gross((steps - steps[0]).astype(np.float64))
    # A run that lasts to the end may be a new level, which forecasts must not ignore.
    lasting = far == steps.size - far.size + np.arange(far.size)
    far = far[~lasting] if lasting.sum() > 1 else far
    starts = [far[:0]]
    if may_set_aside(far, steps) and (np.diff(far) == 1).any():
        starts.append(far)
    return filter(None, (_mended(steps, places) for places in starts))


def _mended(steps: NDArray[np.int64], places: NDArray[np.intp]) -> Mended | None:
    """The series with each outlier replaced by a draw from its law given the other values.

    The law's mean would be smoother than the series is, and would so suggest lags of its own.
    """
    from scipy.ndimage import maximum_filter1d

    mended = steps.copy()
    mended[places] = np.quantile(steps, 0.5, method="lower")
    draws = np.random.default_rng(0).normal(size=steps.size)
    calm_rounds = 0
    for _ in range(_MOST_ROUNDS):
        pilot, values = _Pilot(mended), (mended - mended[0]).astype(np.float64)
        values -= np.median(values)
        errors, pulls = pilot.errors(values), pilot.pulls(values)
        scale, reach, gains = robust_scale(errors), reach_of(errors), pulls**2 / pilot.precisions
        # An outlier of either kind disturbs its neighbours, but less than its own place.
        largest = maximum_filter1d(np.maximum(gains, _SLACK * errors**2), 2 * pilot.lags + 1)
        suspects = np.union1d(places, np.flatnonzero((gains > reach**2) & (gains >= largest)))
        if not may_set_aside(suspects, steps):
            return None
        noise = scale * draws
        noise[-1 - pilot.lags :] = 0  # Forecasts start from these.
        corrections = pilot.corrections(pulls - pilot.echoes(noise), suspects)
        mended[suspects] -= np.rint(corrections).astype(np.int64)
        misses = (steps - mended)[suspects] * np.sqrt(pilot.precisions[suspects])
        # A lower bar to stay than to enter, so that the draws do not toss a value in and out.
        cleared = suspects[np.abs(misses) < 2 / 3 * reach]
        mended[cleared] = steps[cleared]
        before, places = places, np.setdiff1d(suspects, cleared)
        calm = np.setxor1d(before, places).size <= _CONVERGED * places.size
        calm_rounds = calm_rounds + 1 if calm else 0
        if calm_rounds == 2:
            break
    if not places.size:
        return None
    # The draws are coded with the series, and are no part of the data: their bits come back.
    drawn_bits = np.log2(1 + 2 * math.pi * math.e * scale**2 / pilot.precisions[places]).sum() / 2
    bits = stray_bits(steps.size, (steps - mended)[places].astype(np.float64)) - float(drawn_bits)
    return mended, Outliers(places, bits)
