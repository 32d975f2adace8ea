"""What the logistic mixers share: base-2 logits, their inverse, and the size of a learning step."""

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined
from kcomplex.runtime.lanes import Lanes
from kcomplex.runtime.powers import clamped, log2, rough_exp2

_MAX_LANE_LOGIT = 22.0  # Beyond it float32 cannot tell a probability from 1.
_MAX_LOGIT = 24
_KNOTS_PER_BIT = 16


def _logistic_table() -> NDArray[np.float64]:
    root = np.sqrt(np.sqrt(np.sqrt(np.sqrt(2.0))))
    powers = np.cumprod(np.full(2 * _MAX_LOGIT * _KNOTS_PER_BIT + 2, root)) / root / 2**_MAX_LOGIT
    return np.asarray(powers / (1 + powers))


_CHANCES = _logistic_table()


@inlined
def logistic(logit: float) -> float:
    """1 / (1 + 2^-logit), with the logit brought within ±24. NaN counts as the least."""
    logit = min(logit, _MAX_LOGIT) if logit > -_MAX_LOGIT else -_MAX_LOGIT
    place = (logit + _MAX_LOGIT) * _KNOTS_PER_BIT
    knot = int(place)
    return float(_CHANCES[knot] + (place - knot) * (_CHANCES[knot + 1] - _CHANCES[knot]))


@inlined
def logistic_lanes(logit: Lanes) -> Lanes:
    """`logistic` of each lane, roughly."""
    return 1.0 / (1.0 + rough_exp2(clamped(logit, _MAX_LANE_LOGIT) * -1.0))


@inlined
def logit_lanes(chance: Lanes) -> Lanes:
    """log2(p / (1 - p)), to within 0.01."""
    return log2(chance / (1.0 - chance))


@inlined
def learning_rate(
    uses: NDArray[np.float32], chosen: int, rate: float, warm_up_rate: float, warm_up: float
) -> float:
    """Count a use of a set of weights; return its step, which falls toward `rate` as it is used."""
    age = uses[chosen] + np.float32(warm_up)
    uses[chosen] += np.float32(1)
    return np.float32(rate) + np.float32(warm_up_rate) / age  # type: ignore[no-any-return]
