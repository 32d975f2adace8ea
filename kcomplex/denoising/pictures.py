"""Denoising a picture of two values, or of a few labels, by a vote among good centres."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.symbols import Symbols
from kcomplex.data.value import Data, Kind
from kcomplex.denoising.edges import along_edges
from kcomplex.families.balls.annealing import Sampler, box_mean
from kcomplex.families.balls.family import hamming_fits
from kcomplex.families.balls.hamming import as_ball
from kcomplex.families.balls.strings import change_price

_BLANK_SHARE = 0.25  # Specks on a blank picture, up to this share; more are taken for coin flips.
_BLANK_PIXELS = 1024  # A smaller picture may have a pattern that no code has the time to learn.
_SLACK_BITS = 8
_WIDE_RADIUS = 3
_SHADES = np.array([0.13, 0.3, 0.5, 0.7, 0.87])  # Of the wider surroundings.
_PATTERN_PIXELS = 1500  # A smaller picture can only learn what the number of neighbours says.
_SURE_SHARE = 0.4
_MIRRORED = 6  # Rows added all round, so that a shape may leave the picture at no cost.
_BURN_IN, _SWEEPS, _RECOUNT = 10, 40, 5
_NEIGHBOURS = [(y, x) for y in range(3) for x in range(3) if (y, x) != (1, 1)]


class _Errors(NamedTuple):
    """How the surest guesses of one value fared."""

    errors: int
    size: int
    is_flat: bool  # Whether their wider surroundings hold nothing but that value and noise.


def denoise_labels(labels: NDArray[np.int32], seed: int) -> NDArray[np.int32]:
    """The likeliest label of each pixel, unless what that would change is detail."""
    clean = _likeliest_labels(labels, np.random.default_rng(seed))
    return labels if _is_detail(labels != clean, clean) else clean


def _is_detail(changed: NDArray[np.bool_], clean: NDArray[np.int32]) -> bool:
    """Whether the changes shun flat areas, as dots and serifs do. Noise falls there too."""
    edges = (np.diff(clean, axis=0, prepend=clean[:1]) != 0) | (
        np.diff(clean, prepend=clean[:, :1]) != 0
    )
    flat = box_mean(edges.astype(np.float32), _WIDE_RADIUS) == 0
    sizes, flats, changes = (
        np.bincount(clean.ravel(), each.ravel()) for each in (clean >= 0, flat, changed)
    )
    return bool(3 * np.count_nonzero(changed & flat) < changes @ (flats / np.maximum(sizes, 1)))


def _likeliest_labels(labels: NDArray[np.int32], rng: np.random.Generator) -> NDArray[np.int32]:
    """Beyond two labels, each is set against all the others."""
    present = np.flatnonzero(np.bincount(labels.ravel()))
    if present.size == 1:
        return labels
    if present.size == 2:
        chances = chances_of_one((labels == present[1]).astype(np.uint8), rng)
        return present[(chances > 0.5).astype(np.uint8)].astype(np.int32)
    best, highest = labels.copy(), np.zeros(labels.shape, np.float32)
    for label in present:
        chances = chances_of_one((labels == label).astype(np.uint8), rng)
        best[chances > highest], highest = label, np.maximum(highest, chances)
    return best


def chances_of_one(picture: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.float32]:
    """The probability that each pixel was 1 before the noise. Without noise, it is the picture."""
    rates = flip_rates(picture)
    flips = rates[0] * picture.size + (rates[1] - rates[0]) * int(picture.sum())
    if flips < 1:
        return picture.astype(np.float32)
    symbols = Symbols(np.arange(2, dtype=np.uint8), picture.ravel().astype(np.int32))
    fits = hamming_fits(Data(Kind.ARRAY, picture).form, symbols, rng)
    if fits[0].bits < min(fit.bits for fit in fits) + _SLACK_BITS:  # The pixels are independent.
        share = float(picture.mean())
        blank = picture.size >= _BLANK_PIXELS and min(share, 1 - share) <= _BLANK_SHARE
        return np.full(picture.shape, round(share), np.float32) if blank else picture.astype("f4")
    to_one, to_zero = (min(max(rate, 0.5 / picture.size), 0.49) for rate in rates)
    prices = math.log2((1 - to_one) / to_zero), math.log2((1 - to_zero) / to_one)
    price = change_price(round(flips), picture.size)
    balls = [(fit.parameter_bits, as_ball(fit)) for fit in fits]
    start = min(balls, key=lambda each: each[0] + price * each[1].radius)[1].centre.values
    return along_edges(picture, _vote(picture, start, prices, rng), prices)


def flip_rates(picture: NDArray[np.uint8]) -> tuple[float, float]:
    """How often a 0 became a 1, and a 1 a 0.

    No guess at a pixel from its surroundings can be wrong less often than the noise flips it. The
    surest surroundings are chosen on one half of the picture, and errors are counted on the other.
    """
    height, width = picture.shape
    nearby = (
        box_mean(picture.astype(np.float32), _WIDE_RADIUS) - picture / (2 * _WIDE_RADIUS + 1) ** 2
    )
    nearby, pixels = nearby[1:-1, 1:-1], picture[1:-1, 1:-1]
    around = np.searchsorted(_SHADES, nearby) << len(_NEIGHBOURS)
    by_pattern = picture.size >= _PATTERN_PIXELS
    for bit, (y, x) in enumerate(_NEIGHBOURS):
        around += picture[y : y + height - 2, x : x + width - 2] << (bit if by_pattern else 0)
    contexts = len(_SHADES) + 1 << len(_NEIGHBOURS)
    halves = (np.arange(height - 2)[:, None] // 3 + np.arange(width - 2) // 7) % 2
    cells = ((halves * contexts + around) * 2 + pixels).ravel()
    counts = np.bincount(cells, minlength=4 * contexts).reshape(2, contexts, 2)
    found = []
    for value in (0, 1):
        sure = np.array([_surest(half, value) for half in counts[::-1]])
        size, errors = int(counts[sure].sum()), int(counts[sure][:, 1 - value].sum())
        unlike = float(np.abs(nearby[sure[halves, around]] - value).sum())
        found.append(_Errors(errors, size, is_flat=unlike <= 1.2 * errors + 0.01 * size))
    return _reconciled(*found)


def _surest(counts: NDArray[np.int64], value: int) -> NDArray[np.bool_]:
    """The contexts that most surely hold `value`, enough to cover a fair share of those that do."""
    totals = counts.sum(axis=1)
    wrong = counts[:, 1 - value] + 1
    error_rates = (wrong + 1.5 * np.sqrt(wrong)) / (totals + 2)  # Rare contexts are not trusted.
    totals = totals * (error_rates < 0.5)
    order = np.argsort(error_rates, kind="stable")
    last = np.searchsorted(np.cumsum(totals[order]), _SURE_SHARE * totals.sum())
    return np.asarray((error_rates <= error_rates[order[last]]) & (totals > 0))


def _reconciled(zeros: _Errors, ones: _Errors) -> tuple[float, float]:
    """One rate for both values, unless flat areas of each show that they differ."""
    if not zeros.size + ones.size:
        return 0.0, 0.0
    pooled = (zeros.errors + ones.errors) / (zeros.size + ones.size)
    if not zeros.size or not ones.size:
        return pooled, pooled
    rates = zeros.errors / zeros.size, ones.errors / ones.size
    if not (zeros if rates[0] > rates[1] else ones).is_flat:  # Its errors may be detail.
        return min(rates), min(rates)
    chance = math.sqrt(pooled * (1 / zeros.size + 1 / ones.size))
    return rates if abs(rates[0] - rates[1]) > 3 * chance else (pooled, pooled)


def _vote(
    picture: NDArray[np.uint8],
    centre: NDArray[np.uint8],
    prices: tuple[float, float],
    rng: np.random.Generator,
) -> NDArray[np.float32]:
    """The mean of the sampler's centres. Its contexts look one way, so the picture is turned."""
    picture, centre = (np.pad(each, _MIRRORED, mode="symmetric") for each in (picture, centre))
    votes = np.zeros(picture.shape, np.uint16)
    for turns in range(4):
        sampler = Sampler(np.rot90(picture, turns).copy(), np.rot90(centre, turns).copy(), rng)
        for sweep in range(_BURN_IN + _SWEEPS):
            if sweep % _RECOUNT == 0:
                costs = sampler.costs()
            sampler.sweep(costs, prices, temperature=1)
            if sweep >= _BURN_IN:
                votes += np.rot90(sampler.centre, -turns)
    return np.asarray(votes[_MIRRORED:-_MIRRORED, _MIRRORED:-_MIRRORED] / (4 * _SWEEPS), np.float32)
