"""Splines with free knots, some of which may be corners or jumps."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.family import CurveFamily, thinned
from kcomplex.families.curves.knot_mcmc import Knots, KnotSampler
from kcomplex.families.curves.nested_fits import NestedFits, Posterior
from kcomplex.families.curves.sample import Cells, Sample
from kcomplex.families.curves.shape import Shape
from kcomplex.families.curves.spline_basis import DEGREES, Spline, code_spline, flat_spline

_MOST_CELLS = 1024
_COOLING = (4.0, 2.0, 1.0)  # The temperatures of each chain's first rounds.
_ROUND_STEPS = 200
_STEPS_A_KNOT = 5  # Between draws; twice as many for a large sample, where the rest costs more.
_MOST_SERVED = 16  # More knots than this get no more steps.
_DRAWS = 24
_BEHIND_NATS = 8.0  # With a share of what the leader gains, the lag at which a chain is given up.
_BEHIND_SHARE = 0.1
_USUAL_FREEDOM_NATS = 1.0
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class _Drawn(NestedFits):
    draws: tuple[Spline, ...] = ()  # From the posterior over all knots of this degree.


class Splines(CurveFamily):
    """Step functions, broken lines and cubic splines. The order is the number of knots."""

    name = "spline"

    def constant(self, axis: Axis) -> Shape:
        return flat_spline(axis.distinct)

    def nested_fits(self, sample: Sample) -> list[NestedFits]:
        cells = sample.cells(_MOST_CELLS)
        chains = [
            KnotSampler(sample, cells, each) for each in DEGREES if each + 2 <= sample.most_columns
        ]
        draws = _explore(chains, sample, cells)
        met: dict[int, list[tuple[KnotSampler, Knots]]] = {}
        for chain in chains:
            for order, state in chain.best().items():
                met.setdefault(order, []).append((chain, state))
        hopes = {order: min(_hope(state) for _, state in met[order]) for order in met}
        best = min(hopes, key=hopes.__getitem__, default=0)
        # A cell stands for many places, all alike to a smooth knot, and one of them a jump's.
        finer = math.log((sample.axis.firsts.size - 1) / (cells.starts.size - 1))
        all_fits: list[NestedFits] = []
        for order in thinned(sorted(met), best):
            for chain, state in met[order]:
                close = _hope(state) < hopes[best] + _BEHIND_NATS + order
                if _hope(state) < hopes[order] + (_BEHIND_NATS + order if close else 1e-9):
                    # The mixture sums over the places that suit each knot; a code states one.
                    nats = chain.freedom_nats(state, 1 if close else max(1, order // 3))
                    nats += finer * np.count_nonzero(state.repeats <= chain.degree)
                    shape = _spline(sample, cells, chain, state)
                    bits = shape.knot_bits - float(nats) / LN2
                    all_fits.append(_Drawn(shape, sample, [order], bits, draws[chain]))
        return all_fits

    def posteriors(self, shares: dict[NestedFits, Floats]) -> list[tuple[float, Posterior]]:
        """Each degree's weight goes to its chain's draws, so a doubtful jump becomes a ramp."""
        weights: dict[tuple[Sample, Shape], float] = {}
        for nested, each in shares.items():
            # For counts and outcomes the chain saw only an approximation of the likelihood.
            drawn = nested.draws if isinstance(nested, _Drawn) and not nested.sample.known else ()
            shapes = drawn or [nested.shape]
            for shape in shapes:
                key = nested.sample, shape
                weights[key] = weights.get(key, 0.0) + float(each.sum()) / len(shapes)
        return [
            (weight, NestedFits(shape, sample, [shape.order]).shrunk(0))
            for (sample, shape), weight in weights.items()
        ]

    def read_shape(self, coder: Coder, axis: Axis, using: object) -> Shape:
        return code_spline(coder, flat_spline(axis.distinct))


def _explore(
    chains: list[KnotSampler], sample: Sample, cells: Cells
) -> dict[KnotSampler, tuple[Spline, ...]]:
    """Run the chains side by side, giving up those that fall behind; return each one's draws."""
    flat = (sample.count - 1) / 2 * math.log(sample.total_squares + sample.floor)
    effort = 1 if cells.starts.size <= _MOST_CELLS // 2 else 2
    states, draws = {}, {chain: list[Spline]() for chain in chains}
    for temperature in _COOLING:
        states = {chain: chain.run(_ROUND_STEPS * effort, temperature) for chain in chains}
    for turn in range(-_DRAWS // 2, _DRAWS):
        least = min((state.nats for state in states.values()), default=0.0)
        lag = _BEHIND_NATS + _BEHIND_SHARE * max(flat - least, 0) * 2 ** (-turn / 4 - _DRAWS / 8)
        for chain, state in list(states.items()):
            if state.nats > least + lag + state.cells.size:
                del states[chain]
                continue
            knots = min(4 + state.cells.size, _MOST_SERVED * effort**2)
            states[chain] = chain.run(_STEPS_A_KNOT * effort * knots)
            if turn >= 0:
                shape = _spline(sample, cells, chain, states[chain])
                draws[chain].append(replace(shape, lean=(0.5 + turn * _GOLDEN) % 1))
    return {chain: tuple(each) for chain, each in draws.items()}


def _hope(state: Knots) -> float:
    """A guess at a state's length under the mixture."""
    return state.nats - _USUAL_FREEDOM_NATS * state.cells.size


def _spline(sample: Sample, cells: Cells, chain: KnotSampler, state: Knots) -> Spline:
    indices = cells.starts[state.cells]
    return Spline(indices.size, chain.degree, indices, state.repeats, sample.axis.distinct)


SPLINE = Splines()
