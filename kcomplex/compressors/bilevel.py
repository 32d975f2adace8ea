"""An adaptive code for pictures of two values, from the pixels above and to the left.

Counts in nested neighbourhoods each refine the estimate of the next smaller one, and a logistic
mixer weighs the estimates. Flat surroundings, which are most of most pictures, take a short cut.
A guide, a picture that the decoder has, adds its pixels on all sides to the neighbourhoods.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.elementary import LN2, exact_log
from kcomplex.coding.values import code_alphabet
from kcomplex.compressors.compressor import Compressor, Job, Setting
from kcomplex.data.shapes import sides_of
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, Form
from kcomplex.numerics.hash_table import scramble
from kcomplex.numerics.logistic import learning_rate, logistic
from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.progress import chunks

# The surroundings are one integer: _REACH pixels of this row, then _SPAN of each row above.
_REACH = 5
_SPAN = 2 * _REACH + 1
_PLACES = [(0, -1 - k) for k in range(_REACH)]
_PLACES += [(up, _REACH - k) for up in range(1, _REACH + 1) for k in range(_SPAN)]
_NEWEST = 1 + sum(1 << _REACH + _SPAN * row for row in range(_REACH))
_KEPT = (1 << len(_PLACES)) - 1 - _NEWEST


def _disc(squared_radius: int) -> int:
    return sum(1 << k for k, (y, x) in enumerate(_PLACES) if y * y + x * x <= squared_radius)


_MASKS = np.array([_disc(squared) for squared in (1, 2, 5, 10, 18, 50)])  # 2 to 60 pixels.
_ORDERS = len(_MASKS)
_FLAT = _disc(10)
# A guide's pixels as (rows down, columns right), and which of them each order looks at.
_GUIDED = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)]
_GUIDE_MASKS = np.array([(1 << count) - 1 for count in (1, 5, 9, 9, 9, 9)])
_GUIDE_SHIFT = 63 - len(_GUIDED)
_MAX_TABLE_BITS = 20
_MAX_COUNT = 60_000
_BACKOFF = 3.0  # How many pixels the smaller neighbourhood's estimate counts for.
_SURE = 1e-6  # No estimate comes closer to 0 or 1.
_RATE, _WARM_UP_RATE, _WARM_UP = 0.002, 20.0, 1000.0
_CHUNK = 1 << 18


class _Learned(NamedTuple):
    counts: NDArray[np.uint16]  # By order, hashed neighbourhood and pixel.
    flat_counts: NDArray[np.float64]  # By the surroundings' value, the guide's, and the pixel.
    weights: NDArray[np.float64]  # By the number of orders that know their neighbourhood.
    uses: NDArray[np.float32]  # Of each row of weights.
    slots: NDArray[np.int64]
    logits: NDArray[np.float64]


class Bilevel(Compressor):
    """Arrays of two values, of any type, that have two or more sides longer than 1."""

    def suits(self, job: Job) -> bool:
        return picture_shape(job.data.form) is not None and as_symbols(job.data, 2) is not None

    def write(self, coder: Coder, job: Job) -> str | None:
        return self.write_beside(coder, job, None)

    def read(self, coder: Coder, setting: Setting) -> Data:
        return self.read_beside(coder, setting, None)

    def write_beside(self, coder: Coder, job: Job, guide: NDArray[np.uint8] | None) -> str | None:
        """`write`, with a guide or without."""
        form = job.data.form
        shape, symbols = picture_shape(form), as_symbols(job.data, 2)
        if shape is None or symbols is None or symbols.alphabet.size < 2:
            return None
        code_alphabet(coder, form, symbols.alphabet)
        code_picture(coder, shape, symbols.indices.astype(np.uint8).reshape(shape), guide)
        return "bilevel"

    def read_beside(self, coder: Coder, setting: Setting, guide: NDArray[np.uint8] | None) -> Data:
        """`read`, with the same guide."""
        form = setting.form
        alphabet, shape = code_alphabet(coder, form), picture_shape(form)
        require(alphabet.size == 2 and shape, "it is not a picture of two values")
        return form.filled(alphabet[code_picture(coder, shape or (0, 0), None, guide)])


def picture_shape(form: Form) -> tuple[int, int] | None:
    """Rows and columns, with a stack's pictures one under another; None for a string."""
    sides = sides_of(form.shape)
    return (math.prod(sides[:-1]), sides[-1]) if len(sides) > 1 else None


def code_picture(
    coder: Coder,
    shape: tuple[int, int],
    pixels: NDArray[np.uint8] | None = None,
    guide: NDArray[np.uint8] | None = None,
) -> NDArray[np.uint8]:
    """Code zeros and ones. A decoder passes no `pixels`."""
    height, width = shape
    pixels = np.zeros(shape, np.uint8) if pixels is None else pixels
    rim = np.concatenate([pixels[0], pixels[:, 0]])
    outside = int(coder.flag(2 * int(rim.sum()) > rim.size))
    # One margin serves as the right of a row and the left of the next.
    canvas = np.zeros((height + _REACH + 1, width + _REACH), np.uint8)
    inside = canvas[_REACH + 1 :, :width]
    inside[:] = pixels ^ outside
    beside = np.zeros((0, 0) if guide is None else canvas.shape, np.uint16)
    if guide is not None:
        padded = np.pad(guide.reshape(shape).astype(np.uint16), 1, "edge")
        for bit, (down, right) in enumerate(_GUIDED):
            beside[_REACH + 1 :, :width] |= padded[1 + down :, 1 + right :][:height, :width] << bit
    learned = _nothing_learned(pixels.size)
    for part in chunks(canvas.size, _CHUNK, start=(_REACH + 1) * canvas.shape[1]):
        start, stop = part.start, part.stop
        _code_chunk(
            coder.tape(stop - start), canvas.ravel(), beside.ravel(), width, start, stop, learned
        )
    return inside ^ np.uint8(outside)


def _nothing_learned(size: int) -> _Learned:
    slots = 1 << min(max(size.bit_length() + 1, 14), _MAX_TABLE_BITS)
    weights = np.zeros((_ORDERS + 1, _ORDERS))
    weights[:] = 0.1, 0.15, 0.2, 0.2, 0.2, 0.15
    return _Learned(
        counts=np.zeros((_ORDERS, slots, 2), np.uint16),
        flat_counts=np.full((2, 2, 2), 0.5),
        weights=weights,
        uses=np.zeros(_ORDERS + 1, np.float32),
        slots=np.zeros(_ORDERS, np.int64),
        logits=np.zeros(_ORDERS),
    )


@lean_kernel
def _code_chunk(
    tape: Tape,
    canvas: NDArray[np.uint8],
    beside: NDArray[np.uint16],
    width: int,
    start: int,
    stop: int,
    learned: _Learned,
) -> None:
    stride, around = width + _REACH, 0
    for at in range(start - _SPAN + 1, start):
        around = _moved(around, canvas, at, stride)
    column = start % stride
    for at in range(start, stop):
        around = _moved(around, canvas, at, stride)
        if column < width:
            guide = signed(beside[at]) if beside.size else 0
            if _is_flat(around, _FLAT) and _is_flat(guide, _GUIDE_MASKS[-1]):
                counts = learned.flat_counts[around & 1, guide & 1]
                pixel = code_bit(tape, signed(canvas[at]), counts[1] / (counts[0] + counts[1]))
                counts[pixel] += 1
            else:
                pixel = _code_mixed(tape, signed(canvas[at]), around, guide, learned)
            canvas[at] = pixel
            tally(tape, 1)
        column = column + 1 if column + 1 < stride else 0


@inlined
def _is_flat(pixels: int, mask: int) -> bool:
    return pixels & mask == 0 or pixels & mask == mask


@inlined
def _moved(around: int, canvas: NDArray[np.uint8], at: int, stride: int) -> int:
    """The surroundings of `at`, from those of the pixel before it."""
    around = around << 1 & _KEPT | signed(canvas[at - 1])
    for row in range(_REACH):
        place = max(at - (row + 1) * stride + _REACH, 0)
        around |= signed(canvas[place]) << _REACH + _SPAN * row
    return around


@inlined
def _code_mixed(tape: Tape, pixel: int, around: int, guide: int, learned: _Learned) -> int:
    counts, slots, logits = learned.counts, learned.slots, learned.logits
    chance, logit, known = 0.5, 0.0, 0
    for order in range(_ORDERS):
        key = around & _MASKS[order] ^ (guide & _GUIDE_MASKS[order]) << _GUIDE_SHIFT
        slot = slots[order] = scramble(key) >> 20 & counts.shape[1] - 1
        zeros, ones = signed(counts[order, slot, 0]), signed(counts[order, slot, 1])
        if known == order and zeros + ones:
            chance = min(
                max((ones + _BACKOFF * chance) / (zeros + ones + _BACKOFF), _SURE), 1 - _SURE
            )
            logit, known = exact_log(chance / (1 - chance)), known + 1
        logits[order] = logit
    weights, mixed = learned.weights[known], 0.0
    for order in range(_ORDERS):
        mixed += weights[order] * logits[order]
    chance = logistic(mixed / LN2)
    pixel = code_bit(tape, pixel, chance)
    step = (pixel - chance) * learning_rate(learned.uses, known, _RATE, _WARM_UP_RATE, _WARM_UP)
    for order in range(_ORDERS):
        weights[order] += step * logits[order]
        seen = counts[order, slots[order]]
        seen[pixel] += 1
        if seen[pixel] > _MAX_COUNT:
            seen[0], seen[1] = seen[0] >> 1, seen[1] >> 1
    return pixel


BILEVEL = Bilevel()
