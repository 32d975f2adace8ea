"""A layer of logistic mixers, in base 2. For each decision, each selector picks a weight set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.numerics.logistic import learning_rate, logistic_lanes
from kcomplex.runtime.jit import inlined, signed, unsigned
from kcomplex.runtime.lanes import WIDTH, aligned_zeros, load, store, total

SETS_PER_SELECTOR = 256
MAX_SELECTORS = WIDTH


class Rates(NamedTuple):
    """How fast a layer learns."""

    rate: float  # A weight set's learning rate in the long run,
    warm_up_rate: float  # to which warm_up_rate / (uses of the set + warm_up) is added.
    warm_up: float
    settled: float  # Errors below this are not each worth an update of the weights.


class MixerLayer(NamedTuple):
    """The weights, and scratch space for each decision about one symbol."""

    # The length of a tuple is known when a kernel compiles, so loops over these unroll.
    vectors: tuple[int, ...]  # One entry for each WIDTH inputs,
    selectors: tuple[int, ...]  # and one for each selector.
    rates: Rates
    weights: NDArray[np.float32]
    uses: NDArray[np.float32]  # Of each set; the last entry is the sum of the errors passed over.
    inputs: NDArray[np.float32]  # The caller fills these for each decision.
    logits: NDArray[np.float32]
    chances: NDArray[np.float32]


def new_layer(rates: Rates, inputs: int, selectors: int, decisions: int) -> MixerLayer:
    """A layer of zero weights, for symbols that take up to `decisions`."""
    sets = selectors * SETS_PER_SELECTOR
    floats = aligned_zeros(inputs * (sets + decisions), np.float32)
    return MixerLayer(
        vectors=(0,) * (inputs // WIDTH),
        selectors=(0,) * selectors,
        rates=rates,
        weights=floats[: inputs * sets],
        uses=np.zeros(sets + 1, np.float32),
        inputs=floats[inputs * sets :],
        logits=np.zeros(decisions + WIDTH, np.float32),
        chances=np.zeros(decisions + WIDTH, np.float32),
    )


@inlined
def chosen_set(sets: NDArray[np.uint32], decision: int, selector: int) -> int:
    """The weight set that a selector has picked."""
    return int(signed(sets[unsigned(decision * MAX_SELECTORS + selector)]))


@inlined
def output(layer: MixerLayer, chosen: int, decision: int) -> float:
    """A decision's inputs, weighted by one set."""
    width, weights = WIDTH * len(layer.vectors), layer.weights
    terms = load(weights, chosen * width) * load(layer.inputs, decision * width)
    for lane in range(WIDTH, width, WIDTH):
        inputs = load(layer.inputs, decision * width + lane)
        terms = terms + load(weights, chosen * width + lane) * inputs
    return total(terms)  # type: ignore[no-any-return]


@inlined
def squash(layer: MixerLayer, first: int, stop: int) -> None:
    """Turn the logits of the decisions `first..stop` into chances."""
    for at in range(first, stop, WIDTH):
        store(layer.chances, at, logistic_lanes(load(layer.logits, at)))


@inlined
def due_error(layer: MixerLayer, error: float) -> float:
    """The error to train on, or 0.

    Small errors add up until they are worth a step, which the last of them takes for all. To drop
    them would leave the layer too timid, since they are the cases in which it was right.
    """
    settled, owed = np.float32(layer.rates.settled), unsigned(layer.uses.size - 1)
    if abs(error) >= settled:
        return error
    layer.uses[owed] += abs(error)
    if layer.uses[owed] < settled:
        return np.float32(0)  # type: ignore[return-value]
    layer.uses[owed] -= settled
    return settled if error > 0 else -settled  # type: ignore[return-value]


@inlined
def step(layer: MixerLayer, chosen: int, decision: int, error: float) -> None:
    """One step of gradient descent, for one set."""
    width, weights, rates = WIDTH * len(layer.vectors), layer.weights, layer.rates
    size = error * learning_rate(layer.uses, chosen, rates.rate, rates.warm_up_rate, rates.warm_up)
    for lane in range(0, width, WIDTH):
        at, inputs = chosen * width + lane, load(layer.inputs, decision * width + lane)
        store(weights, at, load(weights, at) + inputs * size)
