"""A piece of an array, by row, column and channel: the choice of its codes, and their order.

piece = scheme+ flag+ histogram-coded-keys* [predicted-keys] rest+
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.coding.ledger import Account
from kcomplex.compressors.signals.bins import Bins
from kcomplex.compressors.signals.channel import (
    Channel,
    code_rest,
    code_scheme,
    ranked,
    side_bits,
    split_channel,
)
from kcomplex.compressors.signals.differences import (
    IntegerHistogram,
    code_differences,
    plan_histogram,
)
from kcomplex.compressors.signals.engine import PredictorKind
from kcomplex.compressors.signals.prediction import (
    Method,
    best_manner,
    code_predicted,
    predictable,
    sinusoids_of,
    with_side,
)
from kcomplex.compressors.signals.tones import Sinusoids
from kcomplex.data.aliases import Floats
from kcomplex.runtime.options import Effort

_EMPTY = IntegerHistogram(0, Bins([0, 1], [1]), 0.0)
_MIN_PREDICTED = 12  # Steps.
_SCHEME_BITS = 12  # About what a channel's scheme takes.
_TONED_CHANNELS = 16  # More are not searched for tones.
_ORDERS = ("values", "differences", "second differences", "third differences", "fourth differences")


class PiecePlan(NamedTuple):
    """How a piece is to be coded, and in about how many bits."""

    channels: list[Channel]
    histograms: list[IntegerHistogram]
    method: Method
    bits: float
    single: bool = False  # Whether float64 values are all float32 ones, and coded as such.

    @property
    def words(self) -> str:
        """The method, for people."""
        method, first = self.method, self.channels[0]
        periodic = [sinusoids for sinusoids in method.periodic if sinusoids is not None]
        if not periodic:
            words = f"histogram of {_ORDERS[max(each.order for each in self.histograms)]}"
        elif method.design.pictorial:
            words = "linear prediction from neighbouring pixels"
        else:
            words = "adaptive linear prediction"
            if tones := sum(len(sinusoids.tones) for sinusoids in periodic):
                words += f" with {tones} tone{'s' * (tones > 1)}"
        if len(self.channels) > 1:
            return f"{words}, {len(self.channels)} channels"
        step = first.factor * (first.lattice.times / first.lattice.over if first.lattice else 1)
        return f"{words}, in steps of {step:.6g}" if step != 1 else words


def plan_piece(values: NDArray[Any], effort: Effort, side: Sequence[Floats] = ()) -> PiecePlan:
    """The best plan for integers or floats by row, column and channel. A series has one column.

    `side` has each channel's covariates, if there are any: a row each.
    """
    with np.errstate(all="ignore"):
        narrow = values.astype(np.float32) if values.dtype == np.float64 else values
        single = narrow is not values and narrow.astype(np.float64).tobytes() == values.tobytes()
    values = narrow if single else values
    channels = [
        split_channel(np.ascontiguousarray(each)) for each in values.reshape(-1, values.shape[2]).T
    ]
    shared_bits = sum(_SCHEME_BITS + side_bits(channel) for channel in channels)
    plan = _plan_keys(channels, values, effort, side, shared_bits)
    ranks = [ranked(channel) for channel in channels] if effort != "fast" else []
    if any(ranks):
        channels = [(rank or (plain, 0))[0] for rank, plain in zip(ranks, channels, strict=True)]
        other = _plan_keys(
            channels, values, effort, side, shared_bits + sum(rank[1] for rank in ranks if rank)
        )
        plan = other if other.bits < plan.bits else plan
    return plan._replace(single=single)


def _plan_keys(
    channels: list[Channel],
    values: NDArray[Any],
    effort: Effort,
    side: Sequence[Floats],
    bits: float,
) -> PiecePlan:
    rows, columns, count = values.shape
    histograms = [plan_histogram(each.keys) if each.keys.size else _EMPTY for each in channels]
    bits += sum(histogram.bits for histogram in histograms)
    plans = [PiecePlan(channels, histograms, Method(PredictorKind(columns), (None,) * count), bits)]
    if effort == "fast" or rows * columns < _MIN_PREDICTED:
        return plans[0]
    design = PredictorKind(columns, large=effort == "best")
    methods = list(_methods(channels, design, values.itemsize))
    for method in with_side(methods, channels, side) if side else methods:
        design, saved = best_manner(channels, histograms, method)
        periodic = tuple(
            sinusoids if method.design.pictorial or gain > 0 else None
            for sinusoids, gain in zip(method.periodic, saved, strict=True)
        )
        saved_bits = saved[[sinusoids is not None for sinusoids in periodic]].sum()
        plans.append(
            PiecePlan(
                channels,
                histograms,
                method._replace(design=design, periodic=periodic),
                bits - saved_bits,
            )
        )
    return min(plans, key=lambda plan: plan.bits)


def _methods(channels: list[Channel], design: PredictorKind, itemsize: int) -> Iterator[Method]:
    """The predictors worth a trial."""
    able = [predictable(channel) for channel in channels]
    if not any(able):
        return
    pictorial = design.columns > 1 and all(
        on or (each.keys == each.keys[:1]).all() for on, each in zip(able, channels, strict=True)
    )
    if pictorial:
        yield Method(design._replace(pictorial=True), (Sinusoids(),) * len(channels))
    if not pictorial or itemsize > 1:  # Only the series' filters reach a float64's precision.
        toned = design.columns == 1 and len(channels) <= _TONED_CHANNELS
        periodic = (
            (sinusoids_of(each) if toned else Sinusoids()) if on else None
            for on, each in zip(able, channels, strict=True)
        )
        yield Method(design, tuple(periodic))


def code_piece(
    coder: Coder,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    side: Sequence[Floats] = (),
    plan: PiecePlan | None = None,
) -> NDArray[Any]:
    """Code the values that `plan` was made for, tallying each. A decoder has no plan."""
    rows, columns, count = shape
    wide = dtype
    if dtype == np.float64 and coder.flag(plan is not None and plan.single):
        dtype = np.dtype(np.float32)
    account = Account(coder, (rows * columns, count))
    channels = plan.channels if plan else [Channel(np.zeros(rows * columns, np.bool_))] * count
    method = plan.method if plan else Method(PredictorKind(columns), (Sinusoids(),) * count)
    channels = [code_scheme(coder, each, dtype, account, k) for k, each in enumerate(channels)]
    periodic = tuple(
        sinusoids if coder.flag(sinusoids is not None) else None for sinusoids in method.periodic
    )
    for column, channel in enumerate(channels):
        if periodic[column] is None:
            known = (channel.keys, plan.histograms[column]) if plan else ()
            with account.charging((~channel.missing, column)):
                keys = code_differences(coder, int(np.count_nonzero(~channel.missing)), *known)
            channels[column] = channel._replace(keys=keys)
    if any(periodic):
        channels = code_predicted(
            coder, channels, method._replace(periodic=periodic, side=side), account
        )
    values = [code_rest(coder, each, dtype, account, k) for k, each in enumerate(channels)]
    account.close()
    with np.errstate(invalid="ignore"):
        return np.column_stack(values).astype(wide, copy=False).reshape(shape)
