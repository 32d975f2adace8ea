"""The large mixer's second and third layers, which correct the first's prediction.

The second's inputs say how far each context disagrees with that prediction, weighted by its count.
The first cannot form them: it is linear in the counters, and takes a new one for even odds. Here
each weight set makes its own correction and learns from its own error; the third layer mixes them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.mixing.layer import (
    MixerLayer,
    Rates,
    chosen_set,
    due_error,
    new_layer,
    output,
    squash,
    step,
)
from kcomplex.compressors.mixing.network import COUNT_MASK, LANE_INPUTS, Network, lane_count
from kcomplex.numerics.logistic import logistic_lanes
from kcomplex.runtime.jit import inlined, unsigned
from kcomplex.runtime.lanes import WIDTH, load, store, to_floats, total
from kcomplex.runtime.powers import clamped

_INPUTS = 2  # For each lane.
_MAX_LOGIT, _MAX_CORRECTION = 16.0, 8.0  # Bounded inputs and errors keep the weights finite.
# Tuned on the samples of text behind `large_recipes`.
_RATES = Rates(rate=1.7e-4, warm_up_rate=1.8, warm_up=500.0, settled=0.08)
_FIRST_SHARE, _SHARE_RATE = 0.1, 0.003
_HALF_TRUST = 1.5  # The count at which a context's disagreement is taken at half its size.
_DRIFT_SCALE, _UNANIMITY_SCALE = 0.5, 0.35


class Refiner(NamedTuple):
    """The second layer, what each of its sets says, and the third layer's weights."""

    layer: MixerLayer
    corrections: NDArray[np.float32]
    errors: NDArray[np.float32]
    shares: NDArray[np.float32]


def new_refiner(lanes: int, selectors: int, decisions: int) -> Refiner:
    """One that corrects nothing yet. It shares the first layer's selectors."""
    return Refiner(
        layer=new_layer(_RATES, _INPUTS * lanes, selectors, decisions),
        corrections=np.zeros(WIDTH * decisions, np.float32),
        errors=np.zeros(WIDTH, np.float32),
        shares=np.full(WIDTH, _FIRST_SHARE, np.float32),
    )


@inlined
def refine(refiner: Refiner, network: Network, first: int, stop: int) -> None:
    """Correct the network's predictions of the decisions `first..stop`."""
    layer, lanes, inputs = refiner.layer, lane_count(network), network.layer.inputs
    for decision in range(first, stop):
        logit = _first_logit(network, decision)
        for lane in range(decision * lanes, (decision + 1) * lanes, WIDTH):
            count, at = to_floats(load(network.counters, lane) & COUNT_MASK), LANE_INPUTS * lane
            disagreement = (load(inputs, at) - logit) * (count / (count + _HALF_TRUST))
            drift, unanimous = load(inputs, at + WIDTH), load(inputs, at + 2 * WIDTH)
            habit = drift * _DRIFT_SCALE + unanimous * _UNANIMITY_SCALE
            store(layer.inputs, _INPUTS * lane, disagreement)
            store(layer.inputs, _INPUTS * lane + WIDTH, habit)
        for selector in range(len(layer.selectors)):
            chosen = chosen_set(network.sets, decision, selector)
            refiner.corrections[unsigned(WIDTH * decision + selector)] = output(
                layer, chosen, decision
            )
    for decision in range(first, stop):
        corrections = clamped(load(refiner.corrections, WIDTH * decision), _MAX_CORRECTION)
        terms = load(refiner.shares, 0) * corrections
        layer.logits[unsigned(decision)] = _first_logit(network, decision) + total(terms)
    squash(layer, first, stop)


@inlined
def learn_corrections(refiner: Refiner, network: Network, decision: int, bit: int) -> None:
    """Learn from a decision's outcome."""
    layer = refiner.layer
    error = np.float32(bit) - layer.chances[unsigned(decision)]
    due = due_error(layer, error)
    if due == 0:
        return
    corrections = load(refiner.corrections, WIDTH * decision)
    own = bit - logistic_lanes(corrections + _first_logit(network, decision))
    store(refiner.errors, 0, clamped(own * (due / error), 1.0))
    change = clamped(corrections, _MAX_CORRECTION) * (due * np.float32(_SHARE_RATE))
    store(refiner.shares, 0, load(refiner.shares, 0) + change)
    for selector in range(len(layer.selectors)):
        chosen = chosen_set(network.sets, decision, selector)
        step(layer, chosen, decision, refiner.errors[selector])


@inlined
def _first_logit(network: Network, decision: int) -> float:
    most = np.float32(_MAX_LOGIT)
    return min(max(network.layer.logits[unsigned(decision)], -most), most)  # type: ignore[return-value]
