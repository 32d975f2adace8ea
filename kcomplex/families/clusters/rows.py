"""The code of rows under a mixture: each value given the earlier ones, so no label is paid for.

Student's law is written as a mixture of Gaussians of many sizes. Each pair of a component and a
size keeps a weight, which every value of the row updates by Bayes's rule.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, code_uniform, code_weighted
from kcomplex.coding.coder import Coder
from kcomplex.coding.elementary import LN2, exact_exp, exact_log
from kcomplex.coding.laws import Law, share_of, upper_tail
from kcomplex.data.aliases import Floats
from kcomplex.families.clusters.warps import warped
from kcomplex.model.composed import Steps
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

_GAUSSIAN = int(Law.GAUSSIAN)
_VALUE_STEPS = 64
_NEGLIGIBLE_NATS = 18.0
# A bracket is taken as flat once it has this little mass, and came of a split this nearly even.
_FLAT_MASS, _EVEN = 2.0**-6, 0.01
_WIDEST_OCTAVES = 40


class CodedMixture(NamedTuple):
    """A mixture as its code has it: the same floats on every machine."""

    weights: Floats
    means: Floats
    factors: Floats  # Cholesky's, as bands.
    bounds: Steps  # For each amount: its least and greatest steps, and its warp.
    scales: Floats  # For each amount: its centre and spread.
    chances: Floats  # Of each level of the columns of labels, in each component.
    starts: Steps  # Where each of those columns' levels start, and the last one's end.


def code_rows(
    coder: Coder, mixture: CodedMixture, tails: int, values: Steps, observed: NDArray[np.bool_]
) -> None:
    """Code, in place, the columns of labels as places among their levels, and then the amounts."""
    nodes, (count, size, width) = _nodes(tails, len(mixture.scales)), mixture.factors.shape
    room = np.zeros((count * len(nodes) + count, 4)), np.zeros((count + 1, size, width + 1))
    cumulative = np.zeros(np.diff(mixture.starts).max(initial=0) + 1, np.int64)
    for part in chunks(len(values), 1 + (1 << 13) // (values.shape[1] + 1)):
        tape = coder.tape(_VALUE_STEPS * values[part].size)
        _code_rows(tape, mixture, nodes, values[part], observed[part], *room, cumulative)


def _nodes(tails: int, size: int) -> Floats:
    """The precision and the log weight of each Gaussian. More columns tell finer sizes apart."""
    if not tails:
        return np.array([[1.0, 0.0]])
    per_octave = max(round(math.sqrt(size + tails) / 2.5), 1)
    logs = np.arange(-_WIDEST_OCTAVES * per_octave, 4 * per_octave) * (LN2 / per_octave)
    precisions = np.array([exact_exp(each) for each in logs])
    return np.column_stack([precisions, tails / 2 * (logs - precisions)])


@lean_kernel
def _code_rows(
    tape: Tape,
    mixture: CodedMixture,
    nodes: Floats,
    values: Steps,
    observed: NDArray[np.bool_],
    live: Floats,
    room: Floats,
    cumulative: Steps,
) -> None:
    (count, size, width), first = mixture.factors.shape, mixture.starts.size - 1
    # For each component: its log weight but for the squares, those, and its mean and scale.
    state, factors = live[:count], room[:count]
    for row in range(len(values)):
        for k in range(count):
            state[k, 0], state[k, 1] = mixture.weights[k], 0.0
        for at in range(first):
            if observed[row, at]:
                levels = mixture.starts[at], mixture.starts[at + 1]
                label = _code_label(
                    tape, mixture.chances, levels, state, cumulative, values[row, at]
                )
                values[row, at] = label
        for k in range(count):
            state[k, 0] = exact_log(state[k, 0] + 1e-300)
            for i in range(size):
                factors[k, i, width] = mixture.means[k, i]
                for lag in range(width):
                    factors[k, i, lag] = mixture.factors[k, i, lag]
        seen = 0
        for i in range(size):
            if not observed[row, first + i]:
                for k in range(count):
                    _marginalise(factors[k], i, room[count, :, 0])
                continue
            for k in range(count):
                state[k, 2], state[k, 3] = factors[k, i, width], factors[k, i, 0]
            alive = count + _gather(state, nodes, seen, live[count:])
            bounds, centre, spread = mixture.bounds[i], mixture.scales[i, 0], mixture.scales[i, 1]
            value = _code_amount(
                tape, live[count:alive], bounds, centre, spread, values[row, first + i]
            )
            values[row, first + i], seen = value, seen + 1
            working, slope = warped(bounds[2], bounds[3], bounds[4], bounds[5], float(value))
            for k in range(count):
                error = ((working - centre) / spread - state[k, 2]) / state[k, 3]
                cell = slope / spread / state[k, 3]
                state[k, 0] -= exact_log(state[k, 3]) + exact_log(1 + cell * cell / 12) / 2
                state[k, 1] += error * error / (1 + cell * cell / 12)
                for lag in range(1, min(width, size - i)):
                    factors[k, i + lag, width] += factors[k, i, lag] * error


@lean_kernel
def _code_label(
    tape: Tape,
    chances: Floats,
    levels: tuple[int, int],
    state: Floats,
    cumulative: Steps,
    label: int,
) -> int:
    (start, stop), total = levels, 0.0
    for k in range(len(state)):
        total += state[k, 0]
    for level in range(start, stop):
        chance = 0.0
        for k in range(len(state)):
            chance += state[k, 0] * chances[k, level]
        cumulative[level - start + 1] = cumulative[level - start] + int(chance / total * 2**32) + 1
    label = code_weighted(tape, label, cumulative[: stop - start + 1])
    for k in range(len(state)):
        state[k, 0] *= (chances[k, start + label] + 1e-9) / total
    return label


@lean_kernel
def _marginalise(factor: Floats, gap: int, spare: Floats) -> None:
    """Fold a missing value's column into the later ones, by Givens rotations."""
    size, width = factor.shape[0], factor.shape[1] - 1
    stop = min(gap + width, size)
    for i in range(gap + 1, stop):
        spare[i] = factor[gap, i - gap]
    for i in range(gap + 1, stop):
        length = math.sqrt(factor[i, 0] * factor[i, 0] + spare[i] * spare[i])
        cosine, sine = factor[i, 0] / length, spare[i] / length
        for j in range(i, stop):
            own = factor[i, j - i]
            factor[i, j - i] = cosine * own + sine * spare[j]
            spare[j] = cosine * spare[j] - sine * own


@lean_kernel
def _gather(state: Floats, nodes: Floats, seen: int, live: Floats) -> int:
    """List the weight, mean and scale of the Gaussians that matter; return their number."""
    top, alive, lowest = -math.inf, 0, exact_log(nodes[0, 0])
    rise = (exact_log(nodes[-1, 0]) - lowest) / max(len(nodes) - 1, 1)
    for k in range(len(state)):
        for node in range(len(nodes)):
            nats = seen * (lowest + node * rise) - state[k, 1] * nodes[node, 0]
            nats = state[k, 0] + nodes[node, 1] + nats / 2
            live[k * len(nodes) + node, 3], top = nats, max(top, nats)
    for k in range(len(state)):
        for node in range(len(nodes)):
            nats = live[k * len(nodes) + node, 3] - top
            if nats > -_NEGLIGIBLE_NATS:
                live[alive, 0], live[alive, 1] = exact_exp(nats), state[k, 2]
                live[alive, 2] = math.sqrt(nodes[node, 0]) / state[k, 3]
                alive += 1
    return alive


@lean_kernel
def _code_amount(
    tape: Tape, live: Floats, bounds: Steps, centre: float, spread: float, value: int
) -> int:
    """Halve the column's range until the value is found. Its ends have the mass beyond them."""
    low, high, total = bounds[0], bounds[1] + 1, 0.0
    for at in range(len(live)):
        total += live[at, 0]
    low_tail, high_tail, share = total, 0.0, 0.0
    while high - low > 1:
        flat = low_tail - high_tail < _FLAT_MASS * total and abs(share - 0.5) < _EVEN
        if flat and high - low < 1 << 40:
            break
        half, tail = (low + high) >> 1, 0.0
        edge = (warped(bounds[2], bounds[3], bounds[4], bounds[5], half - 0.5)[0] - centre) / spread
        for at in range(len(live)):
            z = (edge - live[at, 1]) * live[at, 2]
            if z < -9:
                tail += live[at, 0]
            elif z < 9:
                tail += live[at, 0] * upper_tail(_GAUSSIAN, z)
        share = share_of(tail - high_tail, low_tail - high_tail)
        if code_bit(tape, 1 if value >= half else 0, share):
            low, low_tail = half, tail
        else:
            high, high_tail = half, tail
    return int(low + code_uniform(tape, value - low, high - low))
