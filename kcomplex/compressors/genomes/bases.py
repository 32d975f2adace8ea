"""The code for bases: counts, reading frames and copies, each a lane of one logistic mixer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, tally
from kcomplex.coding.coder import Coder
from kcomplex.compressors.genomes.copies import (
    ACTIVE,
    LOST,
    MISSES,
    POINTERS,
    STATE,
    STEP,
    Copies,
    expected,
    follow,
    misses,
    new_copies,
)
from kcomplex.compressors.genomes.frames import (
    Frames,
    belief_per_count,
    frame_row,
    learn_frames,
    new_frames,
)
from kcomplex.numerics.logistic import learning_rate, logistic, logit_lanes
from kcomplex.runtime.jit import inlined, lean_kernel, signed, unsigned
from kcomplex.runtime.lanes import WIDTH, aligned_zeros, load, prefetch, store, total
from kcomplex.runtime.progress import chunks

# (Order, the count at which a context's counts are halved, their prior).
_COUNTED = ((1, 48, 1), (2, 150, 1), (4, 2000, 1), (6, 4000, 2), (10, 4000, 1))
_ORDERS = len(_COUNTED)
_BOTH_STRANDS = 3  # From this one on, the orders also count what the other strand reads.
_FRAME_LANE, _COPY_LANE, _BIAS_LANE = _ORDERS, _ORDERS + 2, WIDTH - 1
_MISS_LEVELS, _PATTERNS = LOST + 1, 32  # A pointer's state is a count of misses, and their pattern.
_SETS = 3 * (POINTERS + 1)
_RATE, _WARM_UP_RATE, _WARM_UP = 0.0025, 6.0, 200.0
_FIRST_WEIGHTS = ([0.1] * _ORDERS + [0.35] * 2 + [0.35] * POINTERS + [0.0] * WIDTH)[:WIDTH]
_LEAST_TRUST = 2.0**-30  # The least belief in the model, and in fair dice.
_CHUNK = 1 << 17
_CONTEXT, _REVERSED = range(2)
_CONTEXT_BITS = 32
_MASK, _START, _LIMIT, _PRIOR, _SHIFT = range(5)


class BaseMixer(NamedTuple):
    """All that is learnt but frames and copies."""

    orders: NDArray[np.int64]  # A row for each of _COUNTED.
    counts: NDArray[np.uint16]
    registers: NDArray[np.int64]
    base_weights: NDArray[np.float32]  # Each lane's weight for each base.
    weights: NDArray[np.float32]
    uses: NDArray[np.float32]
    records: NDArray[np.float32]  # By a pointer's state: how far off its base was, how often.
    trust: NDArray[np.float64]  # The belief in the model, against fair dice.


def code_bases(
    coder: Coder, bases: NDArray[np.uint8], given: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """Code bases from 0 to 3, after learning from the given ones. A decoder passes zeros."""
    history = np.concatenate([given, bases])
    state = _new_mixer(history.size), new_frames(), new_copies(history.size)
    for first, last in (0, given.size), (given.size, history.size):
        for part in chunks(last, _CHUNK, start=first):
            start, stop = part.start, part.stop
            tape = (Coder() if start < given.size else coder).tape(2 * (stop - start))
            _code_chunk(tape, *state, history, start, stop)
    return history[given.size :]


def _new_mixer(count: int) -> BaseMixer:
    top = count.bit_length() // 2 + 1
    orders, start = [], 0
    for order, limit, prior in _COUNTED:
        contexts = 4 ** min(order, top)
        orders.append((contexts - 1, start, limit, prior, _CONTEXT_BITS - 2 - 2 * min(order, top)))
        start += 4 * contexts
    base_weights = aligned_zeros(4 * WIDTH, np.float32)
    base_weights[:] = 1
    base_weights[_BIAS_LANE::WIDTH] = 16, 20, 20, 25  # The same odds at every decision.
    weights = aligned_zeros(_SETS * WIDTH, np.float32)
    weights.reshape(-1, WIDTH)[:] = _FIRST_WEIGHTS
    # A transition (A for G, C for T) is the likeliest mutation.
    miss_shares = np.repeat(np.arange(1, _MISS_LEVELS + 1) / 24, _PATTERNS)
    records = np.column_stack([4 * (1 - miss_shares), miss_shares, 2 * miss_shares, miss_shares])
    return BaseMixer(
        np.array(orders, np.int64),
        np.zeros(start, np.uint16),
        np.zeros(2, np.int64),
        base_weights,
        weights,
        np.zeros(_SETS, np.float32),
        (4 * records).astype(np.float32),
        np.full(1, 0.5),
    )


@lean_kernel
def _code_chunk(
    tape: Tape,
    mixer: BaseMixer,
    frames: Frames,
    copies: Copies,
    bases: NDArray[np.uint8],
    start: int,
    stop: int,
) -> None:
    base_weights = mixer.base_weights
    for position in range(start, stop):
        context = mixer.registers[_CONTEXT]
        _consult(mixer, frames, copies, bases)
        zero = load(base_weights, 0) + load(base_weights, WIDTH)
        one = load(base_weights, 2 * WIDTH) + load(base_weights, 3 * WIDTH)
        node = 1
        while node < 4:
            chosen = 3 * copies.registers[ACTIVE] + node - 1
            inputs, weights = logit_lanes(one / (zero + one)), load(mixer.weights, chosen * WIDTH)
            chance = logistic(np.float64(total(inputs * weights)))
            # Fair dice are a rival to the whole model, which caps the cost at two bits a base.
            trust = mixer.trust[0]
            mixed = 0.5 + trust * (chance - 0.5)
            bit = code_bit(tape, signed(bases[position]) >> (1 if node == 1 else 0) & 1, mixed)
            trust *= (1 - bit + (2 * bit - 1) * chance) / (1 - bit + (2 * bit - 1) * mixed)
            mixer.trust[0] = min(max(trust, _LEAST_TRUST), 1 - _LEAST_TRUST)
            rate = learning_rate(mixer.uses, chosen, _RATE, _WARM_UP_RATE, _WARM_UP)
            store(mixer.weights, chosen * WIDTH, weights + inputs * ((bit - chance) * rate))
            zero, one = (
                load(base_weights, 2 * bit * WIDTH),
                load(base_weights, (2 * bit + 1) * WIDTH),
            )
            node = 2 * node + bit
        bases[position] = node - 4
        _count(mixer, copies, bases, node - 4)
        learn_frames(frames, context, node - 4)
        follow(copies, bases, position)
        tally(tape, 1)


@inlined
def _consult(mixer: BaseMixer, frames: Frames, copies: Copies, bases: NDArray[np.uint8]) -> None:
    base_weights, orders, context = mixer.base_weights, mixer.orders, mixer.registers[_CONTEXT]
    for lane in range(_ORDERS):
        row = orders[lane, _START] + 4 * (context & orders[lane, _MASK])
        for base in range(4):
            weight = mixer.counts[unsigned(row + base)] + orders[lane, _PRIOR]
            base_weights[unsigned(base * WIDTH + lane)] = weight
    for which in range(2):
        row = frame_row(which, context)
        share = belief_per_count(frames, row)
        for base in range(4):
            chance = total(share * load(frames.counts, row + base * WIDTH))
            base_weights[unsigned(base * WIDTH + _FRAME_LANE + which)] = chance
    for which in range(POINTERS):
        lane = _COPY_LANE + which
        if copies.pointers[which, STEP]:
            outcomes, guess = copies.pointers[which, MISSES], expected(copies, which, bases)
            # In genes, misses come three apart.
            thirds = (outcomes >> 5 & 1) + (outcomes >> 8 & 1) + (outcomes >> 11 & 1)
            state = _PATTERNS * misses(outcomes) + 8 * thirds + (outcomes & 7)
            copies.pointers[which, STATE] = state
            for base in range(4):
                record = mixer.records[unsigned(state), unsigned(base ^ guess)]
                base_weights[unsigned(base * WIDTH + lane)] = record
        else:
            for base in range(4):
                base_weights[unsigned(base * WIDTH + lane)] = 1


@inlined
def _count(mixer: BaseMixer, copies: Copies, bases: NDArray[np.uint8], base: int) -> None:
    orders, counts, context = mixer.orders, mixer.counts, mixer.registers[_CONTEXT]
    reverse = mixer.registers[_REVERSED]
    for lane in range(_ORDERS):
        mask, start = orders[lane, _MASK], orders[lane, _START]
        _add(counts, start + 4 * (context & mask) + base, orders[lane, _LIMIT])
        if lane >= _BOTH_STRANDS:
            _add(counts, start + (reverse >> orders[lane, _SHIFT]), orders[lane, _LIMIT])
    context = (context << 2 | base) & (1 << _CONTEXT_BITS) - 1
    reverse = reverse >> 2 | (3 - base) << _CONTEXT_BITS - 2
    mixer.registers[_CONTEXT], mixer.registers[_REVERSED] = context, reverse
    # What the highest order needs next is fetched a base early.
    top = _ORDERS - 1
    prefetch(counts, orders[top, _START] + 4 * (context << 2 & orders[top, _MASK]))
    prefetch(counts, orders[top, _START] + (reverse >> orders[top, _SHIFT]))
    for which in range(POINTERS if copies.registers[ACTIVE] else 0):
        if copies.pointers[which, STEP]:
            state = copies.pointers[which, STATE]
            mixer.records[state, base ^ expected(copies, which, bases)] += np.float32(1)


@inlined
def _add(counts: NDArray[np.uint16], cell: int, limit: int) -> None:
    counts[unsigned(cell)] += 1
    if counts[unsigned(cell)] > limit:
        for base in range(4):
            counts[unsigned(cell & -4 | base)] >>= 1
