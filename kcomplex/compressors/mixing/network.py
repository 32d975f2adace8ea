"""The network that turns many contexts' counters into the probability of one decision.

Each lane is one context, whose counter gives a few inputs, as base-2 logits. The prediction is
their weighted sum. Each weight is itself a sum over several weight sets, each picked by its own
selector, and all trained on the one error: a set that is seldom picked learns only how its case
differs from the rest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.mixing.layer import (
    MAX_SELECTORS,
    MixerLayer,
    Rates,
    chosen_set,
    due_error,
    new_layer,
    squash,
    step,
)
from kcomplex.numerics.logistic import logit_lanes
from kcomplex.runtime.jit import inlined, unsigned
from kcomplex.runtime.lanes import (
    WIDTH,
    Lanes,
    bits_of,
    from_bits,
    if_below,
    load,
    store,
    to_floats,
    to_words,
    total,
    with_lane,
)

LANE_INPUTS = 3  # Inputs that each lane gives.

# A counter is one word, and 0 when new. Its upper half is the probability of a one, less 1/2. Then
# come a signed byte for its drift, a bit for whether it has seen both outcomes, and its count.
_SIGN, _VARIED, COUNT_MASK = 1 << 31, 128, 127
_FULL_DRIFT = 127.0


class Tuning(NamedTuple):
    """How fast the network learns. Layouts adjust these to their kind of data."""

    rate: float = 0.0003  # The first four are the layer's `Rates`.
    warm_up_rate: float = 0.675
    warm_up: float = 338.0
    settled: float = 0.08
    first_weight: float = 5.07  # Shared among all the inputs.
    first_step: float = 1.79  # A counter's first outcome moves it 1 / first_step of the way,
    count_limit: float = 127.0  # and later ones no less than about 1 / count_limit.
    drift_rate: float = 0.167  # How fast a context's drift follows its outcomes and errors,
    drift_by_error: float = 0.9  # how far it is the errors that it follows,
    drift_scale: float = 7.0  # and the input that a full drift gives.
    unanimity: float = 1.5  # The input of a context that has never varied,
    unanimity_growth: float = 0.5  # to which this share of its logit is added.


class Network(NamedTuple):
    """What the network has learnt, and scratch space for each decision about one symbol."""

    groups: tuple[int, ...]  # One entry for each WIDTH lanes, so that loops over them unroll.
    tuning: Tuning
    layer: MixerLayer
    # The caller fills these two for each decision, and `learn` updates the counters in place.
    counters: NDArray[np.uint32]
    sets: NDArray[np.uint32]


def new_network(tuning: Tuning, lanes: int, selectors: int, decisions: int) -> Network:
    """An untrained network for symbols that take up to `decisions`.

    Weight set 0 holds the first weights, so it should be in every sum.
    """
    inputs = LANE_INPUTS * lanes
    layer = new_layer(Rates(*tuning[:4]), inputs, selectors, decisions)
    layer.weights[:inputs] = tuning.first_weight / inputs
    return Network(
        groups=(0,) * (lanes // WIDTH),
        tuning=tuning,
        layer=layer,
        counters=np.zeros(lanes * decisions, np.uint32),
        sets=np.zeros(MAX_SELECTORS * decisions, np.uint32),
    )


@inlined
def lane_count(network: Network) -> int:
    """How many contexts the network mixes: a constant to the compiler."""
    return WIDTH * len(network.groups)


@inlined
def consult(network: Network, decision: int) -> int:
    """Turn counters into inputs; return how many lanes in WIDTH have met this decision."""
    tuning, inputs, experienced = network.tuning, network.layer.inputs, np.float32(0)
    for lane in range(0, lane_count(network), WIDTH):
        counter = load(network.counters, decision * lane_count(network) + lane)
        seen = to_floats(if_below(counter & COUNT_MASK, 1, 0, 1))
        logit = logit_lanes(_probability(counter))
        side = from_bits(bits_of(seen * tuning.unanimity) | counter & _SIGN)
        unanimous = if_below(counter & _VARIED, 1, side + logit * tuning.unanimity_growth, 0.0)
        at = LANE_INPUTS * (decision * lane_count(network) + lane)
        store(inputs, at, logit)
        store(inputs, at + WIDTH, _drift(counter) * (tuning.drift_scale / _FULL_DRIFT))
        # One input is a constant, so that each weight set has a bias.
        store(inputs, at + 2 * WIDTH, unanimous if lane else with_lane(unanimous, 0, 1.0))
        experienced += total(seen)
    return int(experienced) // len(network.groups)


@inlined
def predict(network: Network, first: int, stop: int) -> None:
    """Mix the inputs on the decisions `first..stop`, which do not depend on each other."""
    layer, width = network.layer, LANE_INPUTS * lane_count(network)
    for decision in range(first, stop):
        terms = _weights(network, decision, 0) * load(layer.inputs, decision * width)
        for lane in range(WIDTH, width, WIDTH):
            inputs = load(layer.inputs, decision * width + lane)
            terms = terms + _weights(network, decision, lane) * inputs
        layer.logits[unsigned(decision)] = total(terms)
    squash(layer, first, stop)


@inlined
def _weights(network: Network, decision: int, lane: int) -> Lanes:
    layer, width = network.layer, LANE_INPUTS * lane_count(network)
    weights = load(layer.weights, chosen_set(network.sets, decision, 0) * width + lane)
    for selector in range(1, len(layer.selectors)):
        chosen = chosen_set(network.sets, decision, selector)
        weights = weights + load(layer.weights, chosen * width + lane)
    return weights


@inlined
def learn(network: Network, decision: int, bit: int) -> None:
    """Learn from a decision's outcome. Call it only when all of a symbol's are predicted."""
    tuning = network.tuning
    error = np.float32(bit) - network.layer.chances[unsigned(decision)]
    due = due_error(network.layer, error)
    if due != 0:
        for selector in range(len(network.layer.selectors)):
            step(network.layer, chosen_set(network.sets, decision, selector), decision, due)
    by_outcome = np.float32(2 * bit - 1) * np.float32(1 - tuning.drift_by_error)
    pull = (by_outcome + error * np.float32(2 * tuning.drift_by_error)) * np.float32(
        _FULL_DRIFT / 2
    )
    for lane in range(0, lane_count(network), WIDTH):
        at = decision * lane_count(network) + lane
        counter = load(network.counters, at)
        count, chance, drift = counter & COUNT_MASK, _probability(counter), _drift(counter)
        miss = bit - chance
        varied = if_below(miss * miss, 0.26, counter & _VARIED, _VARIED)
        chance = chance + miss / (to_floats(count) + tuning.first_step)
        drift = drift + (pull - drift) * tuning.drift_rate
        count = if_below(count, int(tuning.count_limit), count + 1, count)
        upper = to_words(chance * 65536.0) << 16 ^ _SIGN
        store(network.counters, at, upper | (to_words(drift) & 255) << 8 | varied | count)


@inlined
def _drift(counter: Lanes) -> Lanes:
    return to_floats((counter >> 8 & 255 ^ 128) - 128)


@inlined
def _probability(state: Lanes) -> Lanes:
    return (to_floats(state >> 16 ^ 0x8000) + 0.5) * (1 / 65536)
