"""The shortest continuous law for some errors, and how its scale varies."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.elementary import LN2
from kcomplex.coding.laws import Law
from kcomplex.data.aliases import Floats
from kcomplex.model.laws import SKEWS, Continuous
from kcomplex.model.scales import (
    DECAYS,
    KNOT_COUNTS,
    LOCATION,
    SCALE_INFORMATION,
    SHOCKS,
    Profile,
    Recent,
    Rows,
    Scale,
    Varying,
    fit_heights,
    hats,
    level_step,
    quantiles,
    scale_bits_of,
)

# A part is fitted only if a score test hints at it. These are χ² beyond the degrees of freedom.
_HINT = 3.0
_SKEW_HINT = 5.0
_MOST_DRIVERS = 2
_ROWS_A_KNOT = 5
_LEAST_ROWS = 8  # With fewer, the noise is Gaussian and of one size.


class RowErrors(NamedTuple):
    """Some rows' errors on the working scale."""

    places: NDArray[np.intp]
    values: Floats
    blur: Floats  # The variance by which rounding and the fit leave each in doubt.
    shares: Floats  # How much each counts.

    def over(self, factors: Floats) -> "RowErrors":
        """The errors in units that differ by row."""
        return self._replace(values=self.values / factors, blur=self.blur / np.square(factors))


def fit_scale(law: Continuous, errors: RowErrors) -> tuple[Continuous, float]:
    """The law at its likeliest scale, and the bits of naming it and of the errors' density."""
    _, values, blur, shares = errors
    count, squares = float(shares.sum()), values * values + blur
    if law.tails is Law.GAUSSIAN:
        scale = math.sqrt(shares @ squares / count)
    elif law.tails is Law.LAPLACE:
        scale = float(shares @ np.sqrt(squares)) / count
    else:
        scale = 1.7 * math.exp(shares @ np.log(squares) / count / 2)
    scale /= (law.skew + 1 / law.skew - 1) ** 0.8
    for _ in range(12 if law.skew != 1 or law.tails > Law.LAPLACE else 0):
        score = float(shares @ law.scale_scores(values / scale, blur / scale**2)) / count
        move = math.copysign(math.log1p(abs(score)), score) / law.information
        scale *= math.exp(move)
        if count * law.information * move * move < 0.2:
            break
    nats = float(shares @ law.nats(values / scale, blur / scale**2)) + count * math.log(scale)
    return law._replace(scale=scale), nats / LN2 + law.choice_bits


def fit_law(errors: RowErrors) -> tuple[Continuous, float]:
    """The shortest law of one scale, and its bits as in `fit_scale`."""
    best = fit_scale(Continuous(), errors)
    if (count := errors.values.size) < _LEAST_ROWS:
        return best
    z = errors.values / best[0].scale
    squares = z * z
    kurtosis = float(squares @ squares) / count
    heavy = kurtosis > 3 and count * (kurtosis - 3) ** 2 / 24 > _HINT / 3
    all_tails = list(Law) if heavy else [Law.GAUSSIAN]
    best = min([best, *(fit_scale(Continuous(each), errors) for each in all_tails[1:])], key=_bits)
    # Bounded, so that no outlier is a hint of skew, and blind to a shift of the location.
    z = np.clip((z - z.mean()) * (0.8 / (np.abs(z - z.mean()).mean() + 1e-300)), -3, 3)
    z -= z.mean()
    lean = float((z * z) @ z) / count
    if count * lean * lean / 6 < _SKEW_HINT:
        return best
    middle = SKEWS.index(1.0)
    for tails in all_tails:
        last = math.inf
        for skew in SKEWS[middle + 1 :] if lean > 0 else SKEWS[middle - 1 :: -1]:
            found = fit_scale(Continuous(tails, 1.0, skew), errors)
            if found[1] > last:
                break
            best, last = min(best, found, key=_bits), found[1]
    return best


def fit_variation(
    errors: RowErrors, rows: Rows, location: Floats, by_location: bool
) -> tuple[Continuous, Scale]:
    """The shortest law and scale together."""
    law, bits = fit_law(errors)
    best: tuple[float, Continuous, Scale] = bits + scale_bits_of(None, rows), law, None
    if errors.values.size < _LEAST_ROWS:
        return law, None
    some, at = rows.taken(errors.places), location[errors.places]
    sizes = np.sqrt(np.sqrt(errors.values**2 + errors.blur))
    sizes = np.minimum(sizes, 3 * sizes.mean())
    for driver in drivers_of(sizes, some, at, by_location):
        found, factors = _fit_profile(law, errors, rows, some.driver(driver, at), driver)
        again = fit_law(errors.over(factors))[0]
        if (again.tails, again.skew) != (law.tails, law.skew):
            start = again._replace(scale=law.scale)
            found, factors = _fit_profile(start, errors, rows, some.driver(driver, at), driver)
        best = min(best, _scored(errors, rows, found, factors), key=lambda each: each[0])
    centred = sizes - sizes.mean()
    if rows.ordered and _recent_hint(centred):
        best = min(best, _fit_recent(law, errors, rows), key=lambda each: each[0])
    return best[1:]


def drivers_of(signal: Floats, rows: Rows, location: Floats, by_location: bool) -> list[int]:
    """The few drivers that the signal may follow: by its trend, its bend, or its bins' means."""
    centred, count = signal - signal.mean(), signal.size
    if not (variance := float(centred @ centred) / count):
        return []
    ranks = (np.arange(count) + 0.5) / count - 0.5
    trends = np.array([ranks * 12**0.5, (ranks * ranks - 1 / 12) * 180**0.5])
    bins = min(max(count // 12, 2), 12)
    starts, hints = np.arange(bins) * count // bins, {}
    for index in range(LOCATION if by_location else 0, rows.width):
        driver = rows.driver(index, location)
        order = np.argsort(driver, kind="stable")
        if driver[order[0]] == driver[order[-1]]:
            continue
        linear, bent = np.square(trends @ centred[order]) / (count * variance)
        binned = np.square(np.add.reduceat(centred[order], starts)).sum() * bins / count / variance
        hints[index] = max(linear - 1, linear + bent - 3, binned - 1.5 * bins)
    ranked = sorted(hints, key=lambda index: (-round(hints[index], 6), -index))
    return [index for index in ranked[:_MOST_DRIVERS] if hints[index] > _HINT]


def fit_log_scales(law: Continuous, errors: RowErrors, basis: Floats) -> Floats:
    """The likeliest log scale at each knot of a profile."""
    _, values, blur, shares = errors

    def slopes(logs: Floats) -> tuple[Floats, Floats]:
        inverses = np.exp(-logs)
        scores = law.scale_scores(values * inverses, blur * inverses * inverses)
        return shares * scores, shares * law.information

    return fit_heights(basis, math.log(law.scale), slopes)


def _fit_profile(
    law: Continuous, errors: RowErrors, rows: Rows, driver: Floats, index: int
) -> tuple[Varying, Floats]:
    """The best profile under one law, and its factor at each row."""
    _, values, blur, shares = errors
    tried: list[tuple[float, Varying, Floats]] = []
    for size in KNOT_COUNTS:
        knots, step = quantiles(driver, size), level_step(rows.size, size, SCALE_INFORMATION)
        basis = hats(knots, driver)
        heights = fit_log_scales(law, errors, basis)
        levels = np.rint((heights - heights[0]) / step).astype(int)
        profile = Profile(index, tuple(levels.tolist()), step, knots)
        logs = basis @ ((levels - levels.mean()) * step)
        scales = np.exp(logs + heights.mean())
        nats = shares @ (law.nats(values / scales, blur / scales**2) + np.log(scales))
        tried.append((nats / LN2 + profile.choice_bits, Varying(profile), np.exp(logs)))
        worse = size > KNOT_COUNTS[1] and tried[-1][0] > tried[-2][0]
        if worse or (2 * size - 1) * _ROWS_A_KNOT > values.size:
            break
    return min(tried, key=lambda each: each[0])[1:]


def _scored(
    errors: RowErrors, rows: Rows, scale: Scale, factors: Floats
) -> tuple[float, Continuous, Scale]:
    law, bits = fit_law(errors.over(factors))
    return bits + float(errors.shares @ np.log2(factors)) + scale_bits_of(scale, rows), law, scale


def _recent_hint(centred: Floats) -> bool:
    """Whether the errors' sizes follow those of the few before them."""
    lags = range(1, min(6, centred.size // 2))
    sums = sum(float(centred[lag:] @ centred[:-lag]) for lag in lags)
    return sums > math.sqrt(_HINT * len(lags) / centred.size) * float(centred @ centred)


def _fit_recent(law: Continuous, errors: RowErrors, rows: Rows) -> tuple[float, Continuous, Scale]:
    """GARCH(1, 1) by coordinate descent on its two grids, and on the scale."""

    def length(recent: Recent, scale: float) -> float:
        scales = scale * recent.factors(errors.values / scale)
        nats = law.nats(errors.values / scales, errors.blur / scales**2) + np.log(scales)
        return float(errors.shares @ nats) / LN2 + law.choice_bits + scale_bits_of(recent, rows)

    recent, scale = Recent(SHOCKS[3], DECAYS[4]), law.scale
    for _ in range(2):
        law = fit_law(errors.over(recent.factors(errors.values / scale)))[0]
        scale = min(scale * 2 ** (np.arange(-6, 4) / 4), key=lambda each: length(recent, each))
        recent = min((Recent(recent.shock, d) for d in DECAYS), key=lambda r: length(r, scale))
        recent = min((Recent(s, recent.decay) for s in SHOCKS), key=lambda r: length(r, scale))
    return length(recent, scale), law._replace(scale=float(scale)), recent


def _bits(found: tuple[Continuous, float]) -> float:
    return found[1]
