"""Expectation-maximisation for mixtures of Gaussian or Student-t laws, with labels and gaps."""

import math

from kcomplex.data.aliases import Floats
from kcomplex.families.clusters.bands import condition, factorise, invert
from kcomplex.families.clusters.state import Components, MixtureRows, Moments, Workspace
from kcomplex.runtime.jit import inlined, lean_kernel

EQUAL, SCALED, OWN = range(3)  # How the components' covariances differ.
BLOCK_ROWS = 128
_LEAST_SHARE = 1e-3  # A component learns nothing from a row of which it has less.
_SIZE_ROWS = 2.0  # A component's size is shrunk to the common one, as by this many values.


@inlined
def _odds(nats: float) -> float:
    return 0.0 if nats < -16 else math.exp(nats) if nats else 1.0


@lean_kernel
def _distances(values: Floats, parts: Components, shared: bool, block: Floats, out: Floats) -> None:
    """The squared Mahalanobis distances of a block of rows. Loops run along rows, for SIMD."""
    rows, size = values.shape
    for k in range(parts.weights.size):
        factor, own = parts.factors[k], out[k]
        if not (shared and k):
            for i in range(size):
                for row in range(rows):
                    block[i, row] = values[row, i]
        for i in range(size):
            block[i, rows] = parts.means[k, i]
        first, scale = (rows, parts.sizes[0] / parts.sizes[k]) if shared and k else (0, 1.0)
        factor = parts.factors[0] if shared else factor
        for row in range(rows):
            own[row] = 0.0
        for i in range(size):
            white, inverse = block[i, first : rows + 1], 1 / factor[i, 0]
            for row in range(white.size):
                white[row] *= inverse
            for lag in range(1, min(factor.shape[1], size - i)):
                later, weight = block[i + lag, first : rows + 1], factor[i, lag]
                for row in range(white.size):
                    later[row] -= weight * white[row]
            white, centre = block[i], block[i, rows]
            for row in range(rows):
                own[row] += scale * (white[row] - centre) * (white[row] - centre)


@lean_kernel
def expect(
    seen: MixtureRows,
    parts: Components,
    moments: Moments,
    room: Workspace,
    shared: bool,
    tails: float,
    members: Floats,
    given: bool,
) -> float:
    """Gather the moments, and return the log likelihood of the working values.

    Each row of `members` gets the components' shares and, last, the row's weight. If `given`, they
    are read instead. `tails` is Student's degrees of freedom, or 0 for the Gaussian law.
    """
    (rows, size), (count, _, width) = seen.values.shape, parts.factors.shape
    opening, pulls, total = room.by_component[0], room.by_component[1], 0.0
    deviations, gaps = room.deviations, room.gaps
    for k in range(count):
        opening[k] = math.log(parts.weights[k])
        for i in range(size):
            opening[k] -= math.log(parts.factors[k, i, 0])
    for row in range(rows):
        values, blurs, own, gap_count = seen.values[row], seen.blurs[row], members[row], 0
        if row % BLOCK_ROWS == 0 and not given:
            block = seen.values[row : row + BLOCK_ROWS]
            _distances(block, parts, shared, room.block, room.distances)
        for i in range(size):
            if values[i] != values[i]:
                gaps[gap_count], gap_count = i, gap_count + 1
        if not given:
            top, mass, power = -math.inf, 0.0, tails + size - gap_count
            for k in range(count):
                squares, half_log = room.distances[k, row % BLOCK_ROWS], 0.0
                if gap_count:
                    squares, half_log = condition(
                        parts.precisions[k], parts.means[k], values, gaps[:gap_count], room.bands
                    )
                for i in range(size):
                    squares += blurs[i] * parts.precisions[k, i, 0]
                pulls[k] = power / (tails + squares) if tails else 1.0
                nats = power * math.log(1 + squares / tails) if tails else squares
                nats = opening[k] - half_log - nats / 2
                for level in seen.labels[row]:
                    if level >= 0:
                        nats += parts.chances[k, level]
                own[k], top = nats, max(top, nats)
            for k in range(count):
                own[k] = _odds(own[k] - top)
                mass += own[k]
            total += top + room.by_freedom[size - gap_count] + math.log(mass)
            own[count] = 0.0
            for k in range(count):
                own[k] /= mass
                own[count] += own[k] * pulls[k]
        for k in range(count):
            share = own[k]
            if share < _LEAST_SHARE:
                continue
            weight = own[count] if given else pulls[k]
            pull, scatter = share * weight, moments.scatters[k]
            for i in range(size):
                deviations[i] = values[i] - parts.means[k, i]
            if gap_count:
                condition(parts.precisions[k], parts.means[k], values, gaps[:gap_count], room.bands)
                for a in range(gap_count):
                    deviations[gaps[a]] = room.bands[0, gaps[a], 0]
                    for b in range(a, min(a + width, gap_count)):
                        scatter[gaps[a], gaps[b] - gaps[a]] += share * room.bands[2, a, b - a]
            moments.counts[k] += share
            moments.pulls[k] += pull
            for i in range(size):
                weighted = pull * deviations[i]
                moments.sums[k, i] += weighted
                scatter[i, 0] += weighted * deviations[i] + pull * blurs[i]
            for i in range(size if width > 1 else 0):
                weighted, later, line = pull * deviations[i], deviations[i + 1 :], scatter[i, 1:]
                for lag in range(later.size):
                    line[lag] += weighted * later[lag]
            for level in seen.labels[row]:
                if level >= 0:
                    moments.tallies[k, level] += share
    return total


@lean_kernel
def maximise(
    seen: MixtureRows, parts: Components, moments: Moments, room: Workspace, freedom: int
) -> None:
    """The parameters that the moments give. The scatters are left about the new means."""
    (count, size, width), counts, scatters = parts.factors.shape, moments.counts, moments.scatters
    rows = pulls = 0.0
    for k in range(count):
        rows, pulls = rows + counts[k], pulls + moments.pulls[k]
    for k in range(count):
        parts.weights[k], pull = (counts[k] + 1e-9) / rows, moments.pulls[k] + 1e-30
        # Dividing by the weights' sum has the same fixed point, and reaches it sooner.
        stretch = rows / pulls if freedom == EQUAL else counts[k] / pull
        for i in range(size):
            move = moments.sums[k, i] / pull
            parts.means[k, i] += move
            for lag in range(min(width, size - i)):
                scatters[k, i, lag] -= move * moments.sums[k, i + lag]
                scatters[k, i, lag] *= stretch
        for level in range(seen.shares.size):
            strength = parts.strengths[seen.owners[level]]
            tally = moments.tallies[k, level] + strength * seen.shares[level]
            parts.chances[k, level] = math.log(tally / (counts[k] + strength))
    pooled, inverse, strength = parts.pooled, room.bands[0], parts.strengths[-1]
    for i in range(size):
        for lag in range(width):
            pooled[i, lag] = 0.0 if lag else 1e-30
            for k in range(count):
                pooled[i, lag] += scatters[k, i, lag] / (parts.sizes[k] * rows)
            for k in range(count):
                parts.factors[k, i, lag] = pooled[i, lag]
    factorise(pooled)
    invert(pooled, inverse, size)
    for k in range(count):
        trace, factor, precision = 0.0, parts.factors[k], parts.precisions[k]
        for i in range(size):
            for lag in range(min(width, size - i)):
                trace += (2 if lag else 1) * inverse[i, lag] * scatters[k, i, lag]
        scale = (trace + _SIZE_ROWS) / (counts[k] * size + _SIZE_ROWS)
        parts.sizes[k] = scale = 1.0 if freedom == EQUAL else max(scale, 1e-12)
        for i in range(size):
            for lag in range(width):
                if freedom == OWN:
                    prior = strength * scale * factor[i, lag]
                    factor[i, lag] = (prior + scatters[k, i, lag]) / (strength + counts[k])
                else:
                    factor[i, lag] = pooled[i, lag] * math.sqrt(scale)
                    precision[i, lag] = inverse[i, lag] / scale
        if freedom == OWN:
            factorise(factor)
            invert(factor, precision, size)


@lean_kernel
def iterate(
    seen: MixtureRows,
    parts: Components,
    moments: Moments,
    zeroed: Floats,
    room: Workspace,
    freedom: int,
    tails: float,
    members: Floats,
    given: bool,
    rounds: int,
    tolerance: float,
) -> tuple[float, bool]:
    """Rounds of both steps: the last log likelihood, and whether it has settled.

    `zeroed` is the memory that all the moments lie in.
    """
    nats = last = -math.inf
    for turn in range(rounds):
        for at in range(zeroed.size):
            zeroed[at] = 0.0
        reading = given and turn == 0
        nats = expect(seen, parts, moments, room, freedom != OWN, tails, members, reading)
        maximise(seen, parts, moments, room, freedom)
        if not reading:
            if nats - last < tolerance:
                return nats, True
            last = nats
    return nats, False
