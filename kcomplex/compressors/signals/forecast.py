"""From sixteen predictions of a value to one centre and one spread.

The centre weights the predictions by their recent regret. The spread's logarithm is a linear
function of sixteen features, fitted as the data goes by.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined
from kcomplex.runtime.lanes import WIDTH, Lanes, if_below, load, store, total
from kcomplex.runtime.powers import exp2, log2

# Values are in units of a typical change. These limits keep every float32 finite and normal.
TINY, HUGE = 1e-25, 1e25

_FREEDOM = 8.0  # Errors are judged by a Student's t law, so one outlier cannot undo much.
# A feature's weight starts as if so much information backed it, and forgets and steps so fast.
_LEARNING, _STEADY_LEARNING = (40.0, 1e-3, 1.2), (100.0, 1e-4, 0.5)


class PredictorBlend(NamedTuple):
    """What a predictor says of the next value, and how its features are weighed."""

    means: NDArray[np.float64]
    fit_variances: NDArray[np.float64]  # The variance that each mean owes to its fitted weights.
    marks: NDArray[np.float64]  # Values that may well recur exactly,
    trusts: NDArray[np.float32]  # and how far each is believed.
    features: NDArray[np.float32]
    feature_weights: NDArray[np.float32]  # For each channel: the weights, then their information.
    scratch: NDArray[np.float32]
    forgetting: float
    step: float


class Observation(NamedTuple):
    """A value, how far it lay from the centre, and the spread that was foreseen."""

    value: float
    error: float
    spread: float


def new_forecast(channels: int, first_weights: NDArray[np.float32], steady: bool) -> PredictorBlend:
    """A forecast whose features start with these weights, which if `steady` change slowly."""
    information, forgetting, step = _STEADY_LEARNING if steady else _LEARNING
    weights = np.concatenate([first_weights, np.full(WIDTH, information, np.float32)])
    means, fit_variances, marks = np.zeros((3, WIDTH))
    trusts, features, scratch = np.zeros((3, WIDTH), np.float32)
    weights = np.tile(weights, channels)
    return PredictorBlend(
        means, fit_variances, marks, trusts, features, weights, scratch, forgetting, step
    )


@inlined
def within(x: float, limit: float) -> float:
    """`x` brought within ±limit; NaN becomes -limit."""
    return (x if x < limit else limit) if x > -limit else -limit


@inlined
def blend(forecast: PredictorBlend, regrets: Lanes) -> tuple[float, float]:
    """The mean and the variance, with each lane weighted by 2^-regret."""
    store(forecast.scratch, 0, exp2(0.0 - if_below(regrets, -40.0, -40.0, regrets)))
    last = forecast.means[WIDTH - 1]
    mass = pull = fit_variance = 0.0
    for lane in range(WIDTH):
        share = np.float64(forecast.scratch[lane])
        mass += share
        pull += share * (forecast.means[lane] - last)
        fit_variance += share * forecast.fit_variances[lane]
    return within(last + pull / mass, HUGE), abs(within(fit_variance / mass, HUGE * HUGE))


@inlined
def standardised(
    forecast: PredictorBlend, values: NDArray[np.float64], mean: float, unit: float
) -> Lanes:
    """`(values - mean) / unit` in float32."""
    inverse = 1 / unit
    for lane in range(WIDTH):
        forecast.scratch[lane] = within((values[lane] - mean) * inverse, 1e9)
    return load(forecast.scratch, 0)


@inlined
def spread_factor(forecast: PredictorBlend, channel: int) -> float:
    """What the features say of the spread, against the predictor's own guess."""
    features = load(forecast.features, 0)
    power = total(features * load(forecast.feature_weights, 2 * WIDTH * channel))
    store(forecast.scratch, 0, exp2(features * 0.0 + power))
    return np.float64(forecast.scratch[0])


@inlined
def learn_spread(forecast: PredictorBlend, channel: int, miss: float) -> None:
    """A Newton step for each feature's weight, after a miss of so many spreads."""
    at, features = 2 * WIDTH * channel, load(forecast.features, 0)
    score = (_FREEDOM + 1) * miss * miss / (_FREEDOM + miss * miss) - 1
    information = load(forecast.feature_weights, at + WIDTH) * (1 - forecast.forgetting)
    information = information + (features * features + forecast.forgetting)
    step = features * (score * forecast.step) / information
    store(forecast.feature_weights, at, load(forecast.feature_weights, at) + step)
    store(forecast.feature_weights, at + WIDTH, information)


@inlined
def regrets_of(offsets: Lanes, miss: float) -> Lanes:
    """How much more than the centre each lane's mean would have cost."""
    misses = offsets - miss
    return log2((misses * misses + _FREEDOM) / (miss * miss + _FREEDOM))
