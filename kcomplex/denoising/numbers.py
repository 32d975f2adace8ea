"""Denoising signals, and grey and colour pictures."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.laws import Law, upper_tail
from kcomplex.data.grid import exact_grid
from kcomplex.data.value import Data, Kind
from kcomplex.denoising.nl_ridge import REACH, regrouped
from kcomplex.denoising.noise_level import noise_level
from kcomplex.denoising.patterns import by_phase, is_predictable
from kcomplex.denoising.shrinkage import spun_picture, spun_signal
from kcomplex.denoising.stabilising import stabiliser
from kcomplex.denoising.tiles import Workers, by_tiles
from kcomplex.families.balls.annealing import box_mean
from kcomplex.families.balls.planes import mix, plane_layout

_LEAST_STEPS = 0.6  # Of the values' grid: noise below this is their rounding.
_LEAST_SHARE = 1e-6  # Of the range: noise below this is not told from the arithmetic's own.
_GAP_SAMPLE = 1 << 18
_PICTURE_TILE, _SIGNAL_TILE, _SIGNAL_MARGIN = 384, 1 << 16, 1 << 12
_PILE_SHARE, _PILE_RATIO = 0.002, 2.5  # Clipping leaves more values at an end than next to it.
_SPECK_SHARE, _LEAST_SPECKS, _SPECK_HEIGHT = 0.001, 8, 5.0
_DETAIL_SHARE = 0.2  # Of the specks: so many may touch because they are true highlights.
_MIXED_RATIO = 1.5  # Channels are mixed if their levels of noise differ by less.


def denoise_numbers(values: NDArray[Any], workers: Workers) -> NDArray[Any]:
    """Finite numbers without their noise, in the same type. Clean channels stay bit for bit."""
    layout = plane_layout(values.shape)
    planes = layout.planes(values).copy()
    group = len(planes) if layout.mixable else 1
    for start in range(0, len(planes), group):
        _denoise_channels(planes[start : start + group], workers)
    return layout.flat(planes).reshape(values.shape)


class _NoisyChannel:
    """One channel, scaled to lie from 0 to 1, with what is known of its noise."""

    def __init__(self, plane: NDArray[Any]) -> None:
        self._low, self._dtype = plane.min(), plane.dtype
        if plane.dtype.kind == "f":  # Halves, since the range itself may overflow.
            rises = plane.astype(np.float64) / 2 - float(self._low) / 2
        else:
            rises = (plane - self._low).view(f"u{plane.itemsize}") / 2
        self._half_range = float(rises.max()) or 1.0
        self.values = np.asarray(rises / self._half_range, np.float64)
        self.is_changed = len(plane) > 1 and _remove_specks(self.values)
        self._piled = [end for end in (0, 1) if _is_piled(self.values, end)]
        self._stabiliser, clipped = None, np.isin(self.values, self._piled)
        self.level = noise_level(self.values, clipped)
        grid = exact_grid(Data(Kind.ARRAY, plane))
        step = grid.precision / 2 / self._half_range if grid else 0
        # A change of unit, such as / 255, leaves a grid that is not decimal.
        gaps = np.diff(np.unique(self.values.ravel()[:: 1 + plane.size // _GAP_SAMPLE]))
        step = max(step, float(gaps.min()) if gaps.size else 0)
        if self.level < max(_LEAST_STEPS * step, _LEAST_SHARE):
            self.level = 0.0
        elif not self._piled and (means := by_phase(self.values, self.level)) is not None:
            self.is_changed = bool(np.abs(means - self.values).max() > _LEAST_SHARE)
            self.values, self.level = means, 0.0
        elif is_predictable(self.values, self.level):
            self.level = 0.0
        elif found := stabiliser(
            self.values, clipped, -float(self._low) / 2 / self._half_range, step
        ):
            self._stabiliser, self.values = found, found.apply(self.values)
            self.level = noise_level(self.values, clipped) or self.level

    def restored(self, values: NDArray[np.float64]) -> NDArray[Any]:
        """An estimate in the channel's own units and type, within its range."""
        if self._stabiliser:
            values = self._stabiliser.invert(values, self.level)
        elif self.level:
            values = self._unclipped(values)
        halves = np.clip(values, 0, 1) * self._half_range
        if self._dtype.kind == "f":
            return np.asarray(2 * (halves + float(self._low) / 2), self._dtype)
        rises = np.rint(np.minimum(2 * halves, np.nextafter(2 * self._half_range, 0)))
        return np.asarray(rises.astype(f"u{self._dtype.itemsize}").view(self._dtype) + self._low)

    def _unclipped(self, means: NDArray[np.float64]) -> NDArray[np.float64]:
        """Clipped noise pushes the mean away from the end that clips it: undo that."""
        if not self._piled:
            return means
        clean = np.linspace(0, 1, 512)
        seen = clean.copy()
        for end in self._piled:
            z = np.abs(clean - end) / self.level
            tails = np.array([upper_tail(int(Law.GAUSSIAN), each) for each in z.tolist()])
            push = np.exp(-z * z / 2) / math.sqrt(2 * math.pi) - z * tails
            seen += (1 - 2 * end) * self.level * push
        return np.asarray(np.interp(means, seen, clean))


def _denoise_channels(planes: NDArray[Any], workers: Workers) -> None:
    channels = [_NoisyChannel(plane) for plane in planes]
    noisy = [channel for channel in channels if channel.level]
    workers.tracker.add((len(channels) - len(noisy)) * planes[0].size)
    if noisy:
        scaled = np.array([channel.values / channel.level for channel in noisy])
        for channel, clean in zip(noisy, _denoise_scaled(scaled, workers), strict=True):
            channel.values = clean * channel.level
    for plane, channel in zip(planes, channels, strict=True):
        if channel.level or channel.is_changed:
            plane[:] = channel.restored(channel.values)


def _denoise_scaled(planes: NDArray[np.float64], workers: Workers) -> NDArray[np.float64]:
    """Denoise channels whose noise has variance 1. Mixing them gathers what they share."""
    means = planes.mean(axis=(1, 2), keepdims=True)
    planes -= means
    mixed = len(planes) > 1 and _is_shared(planes)
    planes, levels = mix(planes) if mixed else planes, np.ones_like(means)
    if mixed:  # The channels may share their noise too.
        found = [noise_level(plane, np.zeros(plane.shape, np.bool_)) for plane in planes]
        if max(found) > _MIXED_RATIO * min(found):
            levels[:, 0, 0] = np.maximum(found, _LEAST_SHARE**0.5)
    if planes.shape[1] == 1:
        planes = by_tiles(_signals, planes / levels, _SIGNAL_TILE, _SIGNAL_MARGIN, workers)
    else:
        planes = by_tiles(_pictures, planes / levels, _PICTURE_TILE, REACH, workers)
    return np.asarray((mix(planes * levels, back=True) if mixed else planes) + means)


def _is_shared(planes: NDArray[np.float64]) -> bool:
    """Whether mixing leaves the channels smaller, as a product of their variances."""
    steps = np.diff(planes[:, :: 1 + planes.shape[1] // 256, ::4])
    return bool(
        np.log1p(mix(steps).var(axis=(1, 2))).sum() < np.log1p(steps.var(axis=(1, 2))).sum()
    )


def _signals(planes: NDArray[np.float64]) -> NDArray[np.float64]:
    means = planes.mean(axis=2, keepdims=True)
    return np.asarray([[spun_signal(plane[0])] for plane in planes - means] + means)


def _pictures(planes: NDArray[np.float64]) -> NDArray[np.float64]:
    return regrouped(planes, np.array([spun_picture(plane) for plane in planes]))


def _is_piled(values: NDArray[np.float64], end: int) -> bool:
    distances = np.abs(values - end)
    count, others = np.count_nonzero(distances == 0), distances[distances > 0]
    beside = np.count_nonzero(others == others.min(initial=1))
    return bool(count > max(_PILE_SHARE * values.size, _PILE_RATIO * beside, _LEAST_SPECKS))


def _remove_specks(values: NDArray[np.float64]) -> bool:
    """Fill in salt and pepper: pixels that were set to an end of the range, all over at random."""
    least = max(_LEAST_SPECKS, _SPECK_SHARE * values.size)
    ends = [end for end in (0, 1) if np.count_nonzero(values == end) >= least]
    if not ends:
        return False
    import scipy.ndimage

    medians = scipy.ndimage.median_filter(values, 5, mode="mirror")
    spread = 1.5 * float(np.median(np.abs(values - medians)))
    specks = np.zeros(values.shape, np.bool_)
    height = min(max(_SPECK_HEIGHT * spread, 0.2), 0.45 + 2 * spread)
    # Where other shades stand out too, as in print, the ends are only its darkest and lightest.
    detail = (np.abs(values - medians) > height) & (values > 0) & (values < 1)
    calm = box_mean(detail.astype(np.float32), 2) == 0
    for end in ends:
        far = calm & (np.abs(medians - end) > height)
        if _is_scattered(far & (values == end), far):
            specks |= (values == end) & (medians != end)
    known = (~specks).astype(np.float32)
    near = box_mean(known, 1)
    means = box_mean(known * values.astype(np.float32), 1) / np.maximum(near, 0.1)
    values[specks] = np.where(near > 0.2, means, medians)[specks]
    return bool(specks.any())


def _is_scattered(marks: NDArray[np.bool_], area: NDArray[np.bool_]) -> bool:
    """Whether the marks are many, and touch each other no more than by chance, unlike lines."""
    count = int(marks.sum())
    share = count / max(int(area.sum()), 1)
    pairs = [(marks[1:], marks[:-1]), (marks[:, 1:], marks[:, :-1])]
    pairs += [(marks[1:, 1:], marks[:-1, :-1]), (marks[1:, :-1], marks[:-1, 1:])]
    touching, by_chance = sum(int((a & b).sum()) for a, b in pairs), 4 * count * share
    many = count >= _LEAST_SPECKS and share >= _SPECK_SHARE
    return many and touching <= 1.2 * by_chance + 3 * math.sqrt(by_chance) + _DETAIL_SHARE * count
