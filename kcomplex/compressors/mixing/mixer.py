"""The mixer as a compressor: what it chooses, and how it tells the decoder."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.values import code_alphabet
from kcomplex.compressors.compressor import Compressor, Job, Setting, code_raw_size, decoded
from kcomplex.compressors.mixing.calls import PROCESSORS, likely_processor, relocated
from kcomplex.compressors.mixing.engine import code_bytes
from kcomplex.compressors.mixing.fields import MAX_PERIOD
from kcomplex.compressors.mixing.layouts import layout_of
from kcomplex.compressors.mixing.probes import MAX_STRIDE, View, likely_views, may_be_bitmap
from kcomplex.compressors.mixing.recipes import RECIPES
from kcomplex.compressors.mixing.state import new_engine
from kcomplex.compressors.mixing.tree import (
    NUMERIC_ORDER,
    TEXT_ORDER,
    Tree,
    code_tree,
    standard_tree,
)
from kcomplex.data.blocks import NOTHING
from kcomplex.data.value import Data, Form, Kind
from kcomplex.runtime.progress import Portion

_NAMES = list(RECIPES)
_PIECES, _PIECE_BYTES = 3, 1 << 13
SAMPLE_BYTES = _PIECES * _PIECE_BYTES
_TRIAL_BYTES = 1 << 17  # At the best effort, rival views are compared on this much.
_BYTES_PER_LEAF = 12  # A tree of the data's own pays from about this many bytes a symbol.


class MixingPlan(NamedTuple):
    """The choices that a decoder is told."""

    view: View = View("text")
    large: bool = False
    own_tree: bool = False


class Mixing(Compressor):
    """Context mixing over bytes. An array with few distinct values is first spelt in bytes."""

    def write(self, coder: Coder, job: Job) -> str:
        form, raw, counts = job.data.form, job.data.raw, job.counts
        alphabet = _alphabet(job)
        if form.kind is Kind.ARRAY and coder.flag(alphabet is not None) and job.symbols:
            code_alphabet(coder, form, alphabet)
            raw = job.symbols.indices.astype(np.uint8)
            form, counts = form._replace(dtype=raw.dtype), np.bincount(raw, minlength=256)
        else:
            code_raw_size(coder, form, raw.size)
        coder.flag(job.given.size > 0, odds_against=3)
        write_bytes(coder, raw, counts, job.given, stride=_stride(form), large=job.effort == "best")
        return "mixing"

    def read(self, coder: Coder, setting: Setting) -> Data:
        form = setting.form
        alphabet = code_alphabet(coder, form) if form.kind is Kind.ARRAY and coder.flag() else None
        size_bytes = code_raw_size(coder, form) if alphabet is None else form.size
        given = setting.given_bytes if coder.flag(odds_against=3) else NOTHING
        raw = read_bytes(coder, size_bytes, given)
        if alphabet is None:
            return decoded(form, raw)
        require(raw.max() < alphabet.size, "a symbol is not in the alphabet")
        return form.filled(alphabet[raw])


def write_bytes(
    coder: Coder,
    raw: NDArray[np.uint8],
    counts: NDArray[np.int64] | None = None,
    given: NDArray[np.uint8] = NOTHING,
    *,
    stride: int = 0,
    large: bool = False,
) -> None:
    """Mix some bytes, at least one, whose number the decoder knows. `counts` are their own."""
    counts = np.bincount(raw, minlength=256) if counts is None else counts
    views = likely_views(raw, counts, stride)
    view = views[0]
    if large and view.layout == "records" and not given.size and may_be_bitmap(counts):
        views.append(view._replace(bitmap=True))
    if large and len(views) > 1:
        middle = max(0, raw.size - _TRIAL_BYTES) // 2
        view = min(views, key=lambda each: _trial_bits(raw[middle : middle + _TRIAL_BYTES], each))
    leaves = np.count_nonzero(counts)
    own_tree = (
        raw.size >= leaves * (2 if leaves <= 4 else _BYTES_PER_LEAF) and given.size < raw.size / 4
    )
    _code(coder, MixingPlan(view, large, bool(own_tree)), raw, counts, given)


def read_bytes(
    coder: Coder, size_bytes: int, given: NDArray[np.uint8] = NOTHING
) -> NDArray[np.uint8]:
    """Decode what `write_bytes` wrote."""
    return _code(
        coder, MixingPlan(), np.zeros(size_bytes, np.uint8), np.zeros(256, np.int64), given
    )


def _code(
    coder: Coder,
    plan: MixingPlan,
    raw: NDArray[np.uint8],
    counts: NDArray[np.int64],
    given: NDArray[np.uint8],
) -> NDArray[np.uint8]:
    name = _NAMES[coder.choice(_NAMES.index(plan.view.layout), [4, 1, 2, 1, 2])]
    layout = layout_of(name, large=coder.flag(plan.large))
    step = 0
    if layout.fields or layout.records:
        least, most = (1, MAX_PERIOD) if layout.fields else (2, MAX_STRIDE)
        step = least + coder.natural(plan.view.step - least)
        require(step <= most, "a record is too long")
    if layout.large and name == "records" and coder.flag(plan.view.bitmap, odds_against=7):
        # Imported late, since its masks take some milliseconds to draw.
        from kcomplex.compressors.mixing.bitmaps import code_bitmap

        return code_bitmap(coder, raw, step)
    processor = "none"
    if layout.large and layout.records and not given.size:
        likely = "none" if coder.decoding else likely_processor(raw)
        processor = PROCESSORS[coder.choice(PROCESSORS.index(likely), [14, 1, 1])]
        raw = relocated(raw, processor, 1)
        counts = np.bincount(raw, minlength=256)
    order = NUMERIC_ORDER if layout.records else TEXT_ORDER
    tree = (
        code_tree(coder, counts, order) if coder.flag(plan.own_tree) else _free_tree(given, order)
    )
    history = np.concatenate([given, raw])
    code_bytes(coder, new_engine(layout, tree, history.size, step), history, given.size)
    return relocated(history[given.size :], processor, -1)


def _free_tree(given: NDArray[np.uint8], order: bytes) -> Tree:
    """A tree over all bytes that costs nothing, since the decoder can make it too."""
    if given.size < 256:
        return standard_tree(order)
    sample = given[:: 1 + given.size // (1 << 20)]
    return code_tree(Coder(), 16 * np.bincount(sample, minlength=256) + 1, order)


def sampled_bits(job: Job) -> tuple[NDArray[np.uint8], float] | None:
    """A few pieces of the data, and the mixer's bits on them; None if it would not mix these."""
    if _alphabet(job) is not None:
        return None
    raw = job.data.raw
    # Pieces start on whole words, so that the records of an array keep their phase.
    starts = np.linspace(0, raw.size - _PIECE_BYTES, _PIECES).astype(int) // 64 * 64
    sample = np.concatenate([raw[start : start + _PIECE_BYTES] for start in starts])
    view = likely_views(raw, job.counts, _stride(job.data.form))[0]
    return sample, _trial_bits(sample, view)


def _trial_bits(sample: NDArray[np.uint8], view: View) -> float:
    coder = Coder()
    with Portion(None, 0):  # A trial is no progress.
        _code(
            coder,
            MixingPlan(view, large=view.bitmap, own_tree=True),
            sample,
            np.bincount(sample, minlength=256),
            NOTHING,
        )
    return coder.ideal_bits


def _alphabet(job: Job) -> NDArray[np.generic] | None:
    """The values of an array that is better spelt with one byte for each."""
    values = job.data.values
    if job.data.kind is not Kind.ARRAY or values.itemsize == 1 or job.given.size or not job.symbols:
        return None
    alphabet = job.symbols.alphabet
    return alphabet if alphabet.size <= min(256, values.size // 2) else None


def _stride(form: Form) -> int:
    """The bytes from a value of an array to the one above it or, in a line, before it."""
    if form.kind is not Kind.ARRAY:
        return 0
    rows = form.shape[0] if form.shape else 1
    row_bytes = form.size // rows * form.dtype.itemsize
    stride = row_bytes if rows > 1 and row_bytes <= MAX_STRIDE else form.dtype.itemsize
    return stride if 2 <= stride <= MAX_STRIDE else 0


MIXING = Mixing()
