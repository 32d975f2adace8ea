"""Patterns that look like white noise from nearby: rules, repeats, and text held as numbers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.estimate import complexity
from kcomplex.coding.distribution import sparse_counts
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data
from kcomplex.denoising.strings import is_even, is_random, repeated_template
from kcomplex.families.rules.family import RULE
from kcomplex.families.symbols.periodic import PERIODIC
from kcomplex.families.symbols.periods import likely_periods
from kcomplex.numerics.counts import entropy_bits

_MOST_CHANGED = 0.25
_SAMPLE, _LEAST_SAMPLE = 1 << 15, 64
_FAINT = 8.0  # Noise of less than the spread over this is too little to be a pattern in disguise.
_PREDICTABLE_SHARE = 0.9
_SHADES, _PERIODS = 4, 3
_CLEARLY_LESS, _CHANCE_ERRORS = 0.95, 4.0  # A share of the level, less so many standard errors.


def by_rule(data: Data) -> NDArray[Any] | None:
    """What a rule generates, if the data is that but for a few values changed at random."""
    fits = RULE.fits(data)
    centre = fits[0].model.centre if fits else None
    if centre is None or centre.values.shape != data.values.shape:
        return None
    clean = centre.values.ravel()
    errors = clean != data.values.ravel()
    if (clean == clean[-1]).mean() > 1 - _MOST_CHANGED or errors.mean() > _MOST_CHANGED:
        return None  # A constant with exceptions is any sparse data.
    memory = clean.tobytes()
    period = memory.find(memory[: len(memory) // 2], clean.itemsize) // clean.itemsize
    if period > 1 and not is_even(errors, period):
        return None
    return centre.values if not errors.any() or is_random(errors) else None


def by_template(data: Data, seed: int) -> NDArray[Any] | None:
    """The repeated template, if the numbers are one with some of them replaced at random."""
    symbols = as_symbols(data, min(PERIODIC.most_symbols, data.values.size // 3))
    if symbols is None or symbols.alphabet.size < 2:
        return None
    clean = repeated_template(symbols, seed)
    if clean is None or not is_random(clean != symbols.indices):
        return None
    return np.reshape(symbols.alphabet[clean], data.values.shape)


def by_phase(plane: NDArray[np.float64], level: float) -> NDArray[np.float64] | None:
    """The mean at each place of a period, if that leaves clearly less noise than `level`.

    A picture is read row by row, so that a repeated tile or row has a period too. The periods are
    the periodic family's, but not its templates: amounts need means, where symbols take a vote.
    """
    signal = plane.ravel()
    cuts = np.quantile(signal, np.arange(1, _SHADES) / _SHADES)
    shades = np.searchsorted(cuts, signal).astype(np.int32)
    best, shortest = None, math.inf
    for period in likely_periods(shades, _SHADES, _PERIODS):
        phases, freedom = np.resize(np.arange(period), signal.size), signal.size - period
        means = (np.bincount(phases, signal) / np.bincount(phases))[phases]
        left = math.sqrt(np.square(signal - means).sum() / freedom)
        # A multiple of the period leaves as little noise, and has more means to pay for.
        cost = left * signal.size ** (period / signal.size / 2)
        if left < level * (_CLEARLY_LESS - _CHANCE_ERRORS / math.sqrt(freedom)) and cost < shortest:
            best, shortest = means.reshape(plane.shape), cost
    return best


def is_predictable(plane: NDArray[np.float64], level: float) -> bool:
    """Whether the values have a far shorter code than they could have with noise of this level.

    Over independent values, a signal under such noise saves at most log2(spread / level) bits each.
    """
    values = plane.ravel()[:_SAMPLE]
    values = values[np.diff(values, prepend=np.inf) != 0]  # Silence and clipping save more.
    if values.size < _LEAST_SAMPLE or (spread := float(values.std())) > _FAINT * level:
        return False
    _, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    if counts.size > values.size / 2:
        return False
    saved_bits = values.size * math.log2(max(spread / level, 1))
    saved_bits -= float(counts @ np.log2(1 - counts / values.size))  # No value follows itself.
    least_bits = entropy_bits(sparse_counts(counts)) - saved_bits
    ranks = ranks.astype(np.min_scalar_type(counts.size - 1))
    return bool(complexity(ranks).bits < _PREDICTABLE_SHARE * least_bits)
