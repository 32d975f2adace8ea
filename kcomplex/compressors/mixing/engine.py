"""The loop of the mixer: from features to contexts, and from contexts to coded bytes."""

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, decoding, tally
from kcomplex.coding.coder import Coder
from kcomplex.compressors.mixing.buckets import (
    OPEN_WORDS,
    close_buckets,
    fetch_buckets,
    open_buckets,
)
from kcomplex.compressors.mixing.extras import note_extras
from kcomplex.compressors.mixing.features import (
    F,
    note_byte,
    note_line,
    note_record,
    note_words,
)
from kcomplex.compressors.mixing.fields import note_fields
from kcomplex.compressors.mixing.layer import MAX_SELECTORS, SETS_PER_SELECTOR
from kcomplex.compressors.mixing.layouts import PARTS
from kcomplex.compressors.mixing.matches import (
    LENGTH,
    POINTERS,
    TRUST_LEVELS,
    note_matches,
)
from kcomplex.compressors.mixing.network import (
    consult,
    lane_count,
    learn,
    predict,
)
from kcomplex.compressors.mixing.refiner import Refiner, learn_corrections, refine
from kcomplex.compressors.mixing.state import (
    BIT,
    OWN_SELECTORS,
    PREDICTIONS,
    ROW,
    SELECTIONS,
    SURE,
    VOTES,
    Engine,
)
from kcomplex.compressors.mixing.tree import CHILD, FIRST, LAST, PLACE, SPLIT
from kcomplex.runtime.jit import inlined, lean_kernel, signed, unsigned
from kcomplex.runtime.lanes import WIDTH, gather, load, store, with_lane
from kcomplex.runtime.progress import chunks

_CHUNK_BYTES = 1 << 16  # A kernel ignores Ctrl-C, so it is called on pieces.
_SURE_LENGTH = 512  # In a repeat this long, one flag a byte replaces the whole network.

_SALTS = np.arange(128, dtype=np.uint32) * np.uint32(0x9E3779B1)  # One for each lane's hash.
# A match's trust, in eight classes that can pick a weight set.
_TRUST_CLASSES = np.repeat(np.arange(8, dtype=np.uint8), [1, 5, 3, 3, 4, 6, 10, 32])


def code_bytes(coder: Coder, engine: Engine, history: NDArray[np.uint8], known_bytes: int) -> None:
    """Learn from `history[:known_bytes]`, then code the rest; a decoder fills it in."""
    steps_per_byte = engine.tree.depth + 1
    for part in chunks(history.size, _CHUNK_BYTES, share=1):
        start, stop = part.start, part.stop
        _run(coder.tape((stop - start) * steps_per_byte), engine, history, known_bytes, start, stop)


@lean_kernel
def _run(
    tape: Tape, engine: Engine, history: NDArray[np.uint8], known_bytes: int, start: int, stop: int
) -> None:
    # An encoder works out the contexts one byte early, while their buckets travel to the cache.
    lead = 0 if decoding(tape) else 1
    for position in range(start, stop):
        if 0 < position + lead < history.size:
            _look(engine, engine.refiner, history, position + lead)
        coded = position >= known_bytes
        byte = _code_byte(tape, engine, engine.refiner, history, position, coded)
        if coded:  # A known byte that the tree lacks is learnt as another, but stays what it is.
            history[position] = byte
            tally(tape, 1)


@inlined
def _look(
    engine: Engine, refiner: Refiner | None, history: NDArray[np.uint8], position: int
) -> None:
    """Work out all that depends on `history[:position]` alone."""
    # `refiner` is an argument here and below, since only then is the code for it not even compiled
    # where it is None.
    memory, f, byte = engine.memory, engine.memory.features, signed(history[position - 1])
    note_byte(memory, byte)
    if engine.words:
        note_words(memory, byte)
        note_line(memory, history, position)
    if refiner is not None:
        note_extras(memory, byte)
    if engine.period:
        note_fields(engine.fields, f, history, position, engine.period)
    if engine.stride:
        note_record(memory, history, position, engine.stride)
    note_matches(engine.matches, f, history, position, engine.sparse)

    outlook = engine.outlooks[position & 1]
    outlook[SURE] = engine.matches.pointers[0, LENGTH] >= _SURE_LENGTH
    for index in range(2 * POINTERS):
        outlook[PREDICTIONS + index] = f[F.LONG_BYTE.value + index]
    for index in range(len(engine.network.layer.selectors) - OWN_SELECTORS):
        outlook[SELECTIONS + index] = f[engine.selectors[index]] & (SETS_PER_SELECTOR - 1)
    lanes = lane_count(engine.network)
    for lane in range(0, lanes, WIDTH):
        context = load(_SALTS, lane)
        for part in range(PARTS):
            context = (context + gather(f, load(engine.parts, part * lanes + lane), 0)) * 0x2C9277B5
            context = context ^ context >> 15
        store(engine.contexts, (position & 1) * lanes + lane, context)


@inlined
def _code_byte(
    tape: Tape,
    engine: Engine,
    refiner: Refiner | None,
    history: NDArray[np.uint8],
    position: int,
    coded: bool,
) -> int:
    network, nodes, path = engine.network, engine.tree.nodes, engine.path
    byte, parity = signed(history[position]), position & 1
    outlook = engine.outlooks[parity]
    if outlook[SURE]:
        repeats = 1 if byte == outlook[PREDICTIONS] else 0
        ended, went_on = engine.repeats[0], engine.repeats[1]
        if coded:
            repeats = code_bit(tape, repeats, 1 - (ended + 0.3) / (ended + went_on + _SURE_LENGTH))
        engine.repeats[repeats] += 1
        if repeats:
            return int(signed(outlook[PREDICTIONS]))

    # Nothing is learnt until the byte is complete. So when it is known, all its decisions can pass
    # through each stage together, which keeps the processor busy; a decoder takes one at a time.
    unknown = coded and decoding(tape)
    upcoming = engine.tree.ranks[history[min(position + 1, history.size - 1)]]
    ahead = -1 if decoding(tape) else _fetch_ahead(engine, parity ^ 1, engine.tree.root, upcoming)
    rank, node = engine.tree.ranks[byte], signed(engine.tree.root)
    decided = consulted = opened = 0
    while node >= 0:
        while node >= 0:
            if nodes[node, PLACE] == 1:
                for lane in range(0, lane_count(network), WIDTH):
                    contexts = load(engine.contexts, parity * lane_count(network) + lane)
                    open_buckets(engine.buckets, opened, contexts, node)
                    opened += 1
            _consult(engine, parity, consulted, node, opened - len(network.groups))
            bit = 1 if rank >= nodes[node, SPLIT] else 0
            path[consulted, BIT] = bit
            consulted += 1
            if unknown:
                break
            node = nodes[node, CHILD + bit]
        predict(network, decided, consulted)
        chances = network.layer.chances
        if refiner is not None:
            refine(refiner, network, decided, consulted)
            chances = refiner.layer.chances
        for decision in range(decided if coded else consulted, consulted):
            chance = np.float64(chances[unsigned(decision)])
            bit = code_bit(tape, signed(path[decision, BIT]), chance)
            path[decision, BIT] = bit
        if unknown:
            node = nodes[node, CHILD + bit]
        decided = consulted
    for decision in range(decided):
        if ahead >= 0:
            ahead = _fetch_ahead(engine, parity ^ 1, ahead, upcoming)
        if refiner is not None:
            learn_corrections(refiner, network, decision, signed(path[decision, BIT]))
        _learn(engine, decision)
    close_buckets(engine.buckets, opened)
    return int(~node)


@inlined
def _fetch_ahead(engine: Engine, parity: int, node: int, rank: int) -> int:
    """Prefetch the buckets at `node`; return the next node on the way to `rank` that has some."""
    nodes, lanes = engine.tree.nodes, lane_count(engine.network)
    for lane in range(0, lanes, WIDTH):
        fetch_buckets(engine.buckets, load(engine.contexts, parity * lanes + lane), node)
    while node >= 0:
        node = nodes[node, CHILD + (rank >= nodes[node, SPLIT])]
        if node >= 0 and nodes[node, PLACE] == 1:
            break
    return node


@inlined
def _consult(engine: Engine, parity: int, decision: int, node: int, group: int) -> None:
    """Hand the network one decision's counters, and pick its weight sets."""
    network, outlook, step = engine.network, engine.outlooks[parity], engine.path[decision]
    nodes = engine.tree.nodes
    first, split, last = nodes[node, FIRST], nodes[node, SPLIT], nodes[node, LAST]
    row = group * OPEN_WORDS + nodes[node, PLACE] * WIDTH
    step[ROW] = row
    counters = load(engine.buckets.rows, row)
    votes = trusted = 0
    for which in range(POINTERS):
        expected = engine.tree.ranks[outlook[PREDICTIONS + 2 * which]]
        alive = (first <= expected) & (expected <= last) & (outlook[SURE] == 0)
        trust = signed(outlook[PREDICTIONS + 2 * which + 1]) * alive
        vote = (trust > 0) * (1 + (expected >= split))
        step[VOTES + which] = 4 * (which * TRUST_LEVELS + trust) + vote
        counters = with_lane(counters, which, engine.vote_counters[step[VOTES + which]])
        votes, trusted = 3 * votes + vote, trusted if which else trust
    for lane in range(0, lane_count(network), WIDTH):
        if lane:
            counters = load(engine.buckets.rows, row + lane // WIDTH * OPEN_WORDS)
        store(network.counters, decision * lane_count(network) + lane, counters)
    experienced = consult(network, decision)
    selectors = len(network.layer.selectors)
    sets = network.sets[unsigned(decision * MAX_SELECTORS) :]
    sets[1] = SETS_PER_SELECTOR + node
    sets[2] = 2 * SETS_PER_SELECTOR + experienced
    sets[3] = 3 * SETS_PER_SELECTOR + 9 * _TRUST_CLASSES[trusted] + votes
    for selector in range(OWN_SELECTORS, selectors):
        sets[selector] = (
            selector * SETS_PER_SELECTOR + outlook[SELECTIONS - OWN_SELECTORS + selector]
        )


@inlined
def _learn(engine: Engine, decision: int) -> None:
    network, step = engine.network, engine.path[decision]
    learn(network, decision, signed(step[BIT]))
    at = decision * lane_count(network)
    for lane in range(0, lane_count(network), WIDTH):
        row = step[ROW] + lane // WIDTH * OPEN_WORDS
        store(engine.buckets.rows, row, load(network.counters, at + lane))
    for which in range(POINTERS):
        engine.vote_counters[step[VOTES + which]] = network.counters[unsigned(at + which)]
