"""What a predictor states about one channel, and its code."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.clipping import Ends, code_ends
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised, code_coefficients
from kcomplex.coding.laws import Law
from kcomplex.coding.values import code_scale, round_scale
from kcomplex.families.predictor.kernel import FEATURES, SCALE_TERMS

LAWS = Law.GAUSSIAN, Law.STUDENT4, Law.LAPLACE, Law.STUDENT2
MAX_DEPTH = 7
_MAX_ORIGIN_BITS = 60
_THRESHOLD_BITS = 1  # After the leading one.


class Leaf(NamedTuple):
    """A linear prediction, with the law and the scale of its errors."""

    law: Law
    weights: Quantised  # The intercept, and then one for each input.
    scale_terms: NDArray[np.float64]


class Fork(NamedTuple):
    """One predictor where a feature of the neighbourhood is at most a threshold, and one above."""

    feature: int
    threshold: float
    below: "Node"
    above: "Node"


Node: TypeAlias = Leaf | Fork


class Units(NamedTuple):
    """How a channel's steps become numbers of about 1, so that channels can share a precision."""

    unit: int  # A power of two.
    origin: int  # A multiple of the unit, unless the ends imply it.
    ends: Ends | None

    @staticmethod
    def of(steps: NDArray[np.int64], ends: Ends | None) -> "Units":
        """By the ends if there are any, which saves stating more; else by the mean and spread."""
        if ends:
            unit = 1 << max(0, (ends.high - ends.low).bit_length() - 2)
            return Units(unit, ends.low + (ends.high - ends.low) // 4, ends)
        unit = 1 << max(0, int(steps.std()).bit_length() - 1)
        return Units(unit, round(float(steps.mean()) / unit) * unit, ends)


class ChannelModel(NamedTuple):
    """The predictors of one channel."""

    units: Units
    inputs: tuple[int, ...]  # Rising places among the channel's candidates.
    root: Node


def leaves(node: Node) -> Iterator[Leaf]:
    """From the lowest branch up."""
    if isinstance(node, Leaf):
        yield node
    else:
        yield from itertools.chain(leaves(node.below), leaves(node.above))


def rounded_threshold(threshold: float) -> float:
    """The nearest threshold that has a code."""
    size = round_scale(abs(threshold), _THRESHOLD_BITS) if abs(threshold) > 1e-12 else 0.0
    return -size if threshold < 0 else size


def rounded_terms(terms: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """The nearest scale terms that have a code, in a leaf for about `count` values."""
    digits = _term_digits(count, int(np.count_nonzero(terms)))
    return np.array([round_scale(term, digits) if term else 0.0 for term in terms])


def code_channel(
    coder: Coder, count: int, own: int, candidates: int, channel: ChannelModel | None
) -> ChannelModel:
    """Code a channel of `count` values. The first `own` of its candidates are its own past."""
    units, known = _code_units(coder, channel and channel.units), channel and channel.inputs
    inputs = _code_places(coder, 0, own, known) + _code_places(coder, own, candidates, known)
    root = code_node(coder, count, len(inputs), channel.root if channel else None)
    return ChannelModel(units, inputs, root)


def code_node(coder: Coder, count: int, inputs: int, node: Node | None, depth: int = 0) -> Node:
    """Code a tree of predictors. A node at a depth is taken to serve `count >> depth` values."""
    if depth < MAX_DEPTH and coder.flag(isinstance(node, Fork)):
        feature, threshold, *children = node if isinstance(node, Fork) else (1, 0.0, None, None)
        feature = 1 + coder.uniform(feature - 1, FEATURES - 1)
        sign = coder.uniform(int(np.sign(threshold)) + 1, 3) - 1
        threshold = sign and sign * code_scale(coder, _THRESHOLD_BITS, abs(threshold) or 1.0)
        below, above = (code_node(coder, count, inputs, each, depth + 1) for each in children)
        return Fork(feature, threshold, below, above)
    law, weights, terms = node if isinstance(node, Leaf) else (LAWS[0], None, np.ones(SCALE_TERMS))
    law, count = LAWS[coder.uniform(LAWS.index(law), len(LAWS))], max(1, count >> depth)
    weights = code_coefficients(coder, inputs + 1, 2.0 ** -(count.bit_length() // 2 - 1), weights)
    varying = coder.flag(bool(terms[1:].any()))
    used = [True, *(varying and coder.flag(bool(term)) for term in terms[1:])]
    digits, coded = _term_digits(count, sum(used)), np.zeros(SCALE_TERMS)
    for place in np.flatnonzero(used):
        coded[place] = code_scale(coder, digits, 4 * terms[place]) / 4
    return Leaf(law, weights, coded)


def _code_units(coder: Coder, units: Units | None) -> Units:
    unit, origin, ends = units or Units(1, 0, None)
    if ends := code_ends(coder, ends):
        return Units.of(np.zeros(0, np.int64), ends)
    digits = coder.natural(unit.bit_length() - 1)
    origin = coder.integer(origin // unit) << min(digits, _MAX_ORIGIN_BITS)
    require(max(digits, origin.bit_length()) <= _MAX_ORIGIN_BITS, "a channel's unit is too large")
    return Units(1 << digits, origin, None)


def _term_digits(count: int, terms: int) -> int:
    """Fisher information puts the best step of log σ near √(6 / count). A part needs less."""
    return max(0, (count.bit_length() - 3) // 2 - terms // 2)


def _code_places(
    coder: Coder, first: int, beyond: int, known: tuple[int, ...] | None
) -> tuple[int, ...]:
    """Code those of some rising places that lie in a range, by their gaps: the first are cheap."""
    wanted = [place for place in known or () if first <= place < beyond]
    count = coder.natural(len(wanted)) if first < beyond else 0
    require(count <= beyond - first, "a predictor has too many inputs")
    places = [first - 1]
    for place in wanted or [0] * count:
        places.append(places[-1] + 1 + coder.natural(place - places[-1] - 1))
    require(places[-1] < beyond, "a predictor's input is out of range")
    return tuple(places[1:])
