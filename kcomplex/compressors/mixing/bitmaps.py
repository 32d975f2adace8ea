"""Records that are rows of pixels, one or eight to a byte, as in a fax or a scan.

A pixel's neighbours are then at no fixed place in a byte. So here each pixel is one decision of the
network, and each lane's context is a differently shaped neighbourhood.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, tally
from kcomplex.coding.coder import Coder
from kcomplex.coding.ledger import Account
from kcomplex.compressors.mixing.layer import SETS_PER_SELECTOR
from kcomplex.compressors.mixing.network import (
    Network,
    Tuning,
    consult,
    learn,
    new_network,
    predict,
)
from kcomplex.compressors.mixing.refiner import Refiner, learn_corrections, new_refiner, refine
from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.lanes import WIDTH, gather, if_below, load, store
from kcomplex.runtime.progress import chunks

_ROWS, _AHEAD = 10, 8  # The window: this row and those above, which reach so far to the right.
_LANES, _SELECTORS = 48, 6
_CHUNK_BYTES = 1 << 14
_MAX_TABLE_BITS = 23
# Tuned on pages of type that were rendered, roughened and thresholded.
_TUNING = Tuning(rate=1e-4, warm_up_rate=0.125, first_weight=3.0, drift_scale=11.2, unanimity=2.4)


def _ellipse(across: float, up: float, right: float = 0, above: float = 0) -> list[int]:
    """By row, a mask of the window's pixels in an ellipse, and of the two nearest.

    Its radii are `across` and `up`, and its centre is `right` and `above` of the pixel to code.
    """
    masks = [1, 1 << _AHEAD] + [0] * (_ROWS - 2)
    for row in range(_ROWS):
        for bit in range(2 * _AHEAD + 8):
            x, y = ((_AHEAD - bit if row else -1 - bit) - right) / across, (row - above) / up
            masks[row] |= (x * x + y * y <= 1) << bit
    return masks


_DISCS = 1, 1.5, 2, 2.3, 2.9, 3.1, 3.3, 3.7, 4.2, 4.6, 5.2, 6.2, 8
_BARS = (4, 0.5), (15, 0.5), (3.5, 1.3), (5.5, 1.4), (9, 1.5), (4.5, 2.4), (7, 2.5), (6, 3.5)
_BESIDE = (
    (2, 2, 1.5, 1), (2.5, 2.5, 2, 2), (3.5, 2, 3.5, 1), (3, 3.5, 2, 3),
    (1.2, 3.5, 1, 3), (4, 4, 3, 1.5), (1.5, 1.5, 3, 2), (2, 2, 5, 1),
)  # fmt: skip
_ABOVE = (2.5, 1.2, 0, 2), (3, 1.5, 0, 3.5), (2.5, 2.5, 0, 6)
_MASKS = np.array(  # By row and lane.
    [_ellipse(radius, radius) for radius in _DISCS]
    + [_ellipse(*bar[::turn]) for bar in _BARS for turn in (1, -1)]
    + [_ellipse(x, y, side * right, above) for x, y, right, above in _BESIDE for side in (1, -1)]
    + [_ellipse(*shape) for shape in _ABOVE],
    np.uint32,
).T.ravel()
# A pixel whose near surroundings are of one colour, as most are, is only counted.
_NEAR, _WIDE = np.array([_ellipse(3.7, 3.7), _ellipse(8, 8)], np.uint32)
_SALTS = np.arange(1, _LANES + 1, dtype=np.uint32) * np.uint32(0x9E3779B1)


class _State(NamedTuple):
    network: Network
    refiner: Refiner
    table: NDArray[np.uint32]  # Pairs of a context's hash and its counter.
    keys: NDArray[np.uint32]
    window: NDArray[np.uint32]  # By row, with the rightmost pixel in bit 0,
    incoming: NDArray[np.uint32]  # and the byte that is being shifted into it.
    flat_counts: NDArray[np.float64]  # By colour, whether it reaches far, and the pixel.


def code_bitmap(coder: Coder, raw: NDArray[np.uint8], stride: int) -> NDArray[np.uint8]:
    """Code rows of `stride` >= 2 bytes. A decoder passes as many zeros."""
    low, high = int(raw.min()), int(raw.max())
    if not coder.flag(bool(np.all((raw == low) | (raw == high)))):
        return _code_packed(coder, raw, stride)
    # Bytes of two values are a pixel each. The last row may be short, and all get a margin.
    values = np.array([coder.uniform(low, 256), coder.uniform(high, 256)], np.uint8)
    pixels = np.pad(raw != low, (0, -raw.size % stride)).reshape(-1, stride)
    rows = np.pad(np.packbits(pixels, axis=1), ((0, 0), (0, 1)))
    account = Account(coder, (len(rows), 8 * rows.shape[1]))
    with account.charging():
        rows = _code_packed(coder, rows.ravel(), rows.shape[1]).reshape(rows.shape)
    account.close(lambda costs: costs[:, :stride].ravel()[: raw.size])
    return values[np.unpackbits(rows, axis=1, count=stride).ravel()[: raw.size]]


def _code_packed(coder: Coder, raw: NDArray[np.uint8], stride: int) -> NDArray[np.uint8]:
    state = _State(
        network=new_network(_TUNING, _LANES, _SELECTORS, 1),
        refiner=new_refiner(_LANES, _SELECTORS, 1),
        table=np.zeros(1 << min(_MAX_TABLE_BITS, (4 * _LANES * raw.size).bit_length()), np.uint32),
        keys=np.zeros(_LANES, np.uint32),
        window=np.zeros(WIDTH, np.uint32),
        incoming=np.zeros(WIDTH, np.uint32),
        flat_counts=np.full((2, 2, 2), 0.5),
    )
    raw = raw.copy()
    for part in chunks(raw.size, _CHUNK_BYTES, share=1):
        _run(coder.tape(8 * (part.stop - part.start)), state, raw, stride, part.start, part.stop)
    return raw


@lean_kernel
def _run(
    tape: Tape, state: _State, raw: NDArray[np.uint8], stride: int, start: int, stop: int
) -> None:
    window = state.window
    for position in range(start, stop):
        for row in range(1, _ROWS):
            at = position - row * stride + 1
            state.incoming[row] = raw[at] if at >= 0 else 0
        for place in range(7, -1, -1):
            left = signed(window[0])
            store(window, 0, load(window, 0) << 1 | load(state.incoming, 0) >> place & 1)
            window[0], pixel = left, signed(raw[position]) >> place & 1
            if _is_flat(window, _NEAR):
                counts = state.flat_counts[left & 1, int(_is_flat(window, _WIDE))]
                pixel = code_bit(tape, pixel, counts[1] / (counts[0] + counts[1]))
                counts[pixel] += 1
            else:
                pixel = _code_pixel(tape, state, pixel)
            window[0] = left << 1 | pixel
        raw[position] = window[0] & 255
        tally(tape, 1)


@inlined
def _is_flat(window: NDArray[np.uint32], masks: NDArray[np.uint32]) -> bool:
    colour, others = -(signed(window[0]) & 1), 0
    for row in range(_ROWS):
        others |= (signed(window[row]) ^ colour) & signed(masks[row])
    return others == 0


@inlined
def _code_pixel(tape: Tape, state: _State, pixel: int) -> int:
    network, table, window, last = state.network, state.table, state.window, state.table.size - 2
    for lane in range(0, _LANES, WIDTH):
        key = load(_SALTS, lane)
        for row in range(_ROWS):
            key = (key + (load(_MASKS, row * _LANES + lane) & window[row])) * 0x2C9277B5
            key = key ^ key >> 15
        store(state.keys, lane, key)
        differs = (gather(table, key & last, 0) ^ key) >> 1
        store(network.counters, lane, if_below(differs, 1, gather(table, key & last, 1), 0))
    left, above, higher = signed(window[0]), signed(window[1]), signed(window[2])
    above, higher = above >> _AHEAD - 3, higher >> _AHEAD - 3
    picks = (
        0,
        consult(network, 0),
        left & 3 | (above >> 2 & 7) << 2 | (higher >> 2 & 7) << 5,
        left & 1 | (above & 127) << 1,
        left & 63 | (above >> 2 & 3) << 6,
        left & 1 | above >> 2 & 2 | higher >> 1 & 4 | (signed(window[3]) >> _AHEAD - 1 & 7) << 3,
    )
    for selector in range(_SELECTORS):
        network.sets[selector] = selector * SETS_PER_SELECTOR + picks[selector]
    predict(network, 0, 1)
    refine(state.refiner, network, 0, 1)
    pixel = code_bit(tape, pixel, np.float64(state.refiner.layer.chances[0]))
    learn_corrections(state.refiner, network, 0, pixel)
    learn(network, 0, pixel)
    for lane in range(_LANES):
        slot = signed(state.keys[lane]) & last
        table[slot], table[slot + 1] = state.keys[lane], network.counters[lane]
    return pixel
