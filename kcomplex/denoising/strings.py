"""Denoising a string, as a repeated template or a Markov chain with symbols changed at random.

Any string can be read that way. It is believed only where that explains the string about as well
as codes that know nothing of noise, and better than the same source without it.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.estimate import complexity
from kcomplex.bounds.explanation import Subject
from kcomplex.data.aliases import Floats
from kcomplex.data.symbols import Symbols
from kcomplex.data.value import Data, Kind
from kcomplex.denoising.tiles import Workers, by_tiles
from kcomplex.families.balls.strings import is_sticky
from kcomplex.families.symbols.baum_welch import HMMFit, excerpts, improving, normalised
from kcomplex.families.symbols.forward_backward import HMM, expected_counts, posteriors
from kcomplex.families.symbols.markov import transition_counts
from kcomplex.families.symbols.periodic import PERIODIC
from kcomplex.families.symbols.template import Template
from kcomplex.numerics.counts import entropy_bits
from kcomplex.runtime.progress import Tracker

_MAX_STATES, _MAX_STICKY_SYMBOLS, _MAX_SYMBOLS = 16, 32, 8
_CLEAN_CELLS = 1 << 16  # Of the largest chain without noise that is tried.
_SAMPLE, _LARGE_SAMPLE = 1 << 14, 1 << 18
_TRIAL_CYCLES, _CYCLES, _SETTLED_BITS = 1, 12, 0.5
_WORK = 2.5e7  # The most of length × states² × cycles in one run of Baum-Welch.
_FIRST_NOISE, _FIRST_STAY = 0.15, 0.98
_MARGIN_BITS = 6  # By which noise must win: chance does that once in 64 times, at most.
_EXPLAINED = 0.95  # The share that a noisy chain must match of what any clean one saves.
_TEMPLATE_SLACK = 0.02
_LONGEST_BURST = 16  # On average.
_SAMPLE_ERRORS, _RANDOM_SHARE = 1 << 16, 0.7
_TILE, _TILE_MARGIN = 1 << 18, 1 << 13


class _NoisyChain(NamedTuple):
    """A fitted chain with noise. A state is the last `order` clean symbols, the newest last."""

    bits: float  # Parameters included.
    hmm: HMM
    order: int


def denoise_string(symbols: Symbols, seed: int, n_jobs: int | None) -> NDArray[np.int32]:
    """The likeliest clean symbol at each position, given the whole string."""
    indices = symbols.indices
    with Tracker(False, 3 * indices.size, "") as tracker:
        with tracker.portion(indices.size):
            clean = repeated_template(symbols, seed)
        with tracker.portion(indices.size):
            hmm = _noisy_chain(symbols) if clean is None else None
        if hmm is not None:
            likeliest, workers = functools.partial(_likeliest, hmm), Workers(n_jobs, tracker)
            clean = by_tiles(likeliest, indices[None], _TILE, _TILE_MARGIN, workers).ravel()
    return clean if clean is not None and is_random(clean != indices) else indices


def is_random(errors: NDArray[np.bool_]) -> bool:
    """Whether errors have no pattern beyond short bursts. Any other is part of the source."""
    if errors.sum() > _LONGEST_BURST * (np.count_nonzero(errors[1:] > errors[:-1]) + errors[0]):
        return False
    errors = errors[:_SAMPLE_ERRORS]
    bursts_bits = entropy_bits(transition_counts(errors.astype(np.int32), 2, 1)[1])
    return complexity(errors).bits >= _RANDOM_SHARE * bursts_bits


def repeated_template(symbols: Symbols, seed: int) -> NDArray[np.int32] | None:
    """The template, repeated, if the string is one with errors in all its places alike."""
    dtype = np.min_scalar_type(symbols.alphabet.size - 1)
    subject = Subject(Data(Kind.ARRAY, symbols.indices.astype(dtype)))
    string = subject.data.values
    fits = [fit for fit in PERIODIC.fits(subject.data, "default", seed) if _is_whole(fit.model)]
    if not fits:
        return None
    best = subject.explain(min(fits, key=lambda fit: fit.bits))
    centre, period = best.centre, best.parameters["period"]
    if centre.min() == centre.max() or not is_even(centre != string, period):
        return None
    if np.count_nonzero(centre != string) > string.size / 2 or 3 * period > string.size:
        return None
    # Errors may come in bursts, which the adaptive code of the residuals allows for.
    bits = best.model_bits + min(best.data_bits, best.model.refined_bits(subject.data))
    independent = entropy_bits(transition_counts(symbols.indices, symbols.alphabet.size, 0)[0])
    if best.bits - subject.header_bits(best.method) > independent - _MARGIN_BITS:
        return None
    adaptive_bits = complexity(subject.data).bits
    slack = _TEMPLATE_SLACK * max(independent - adaptive_bits, 0) + 2 * _MARGIN_BITS
    return centre.astype(np.int32) if bits <= adaptive_bits + slack else None


def _is_whole(model: object) -> bool:
    return isinstance(model, Template) and model.template.size == model.period


def is_even(errors: NDArray[np.bool_], period: int) -> bool:
    """Whether errors spread over the period as noise does, and not as the fields of records do."""
    table = errors[: errors.size // period * period].reshape(-1, period)
    share = float(table.mean())
    by_chance = len(table) * share * (1 - share)
    return bool(table.sum(axis=0).var() <= by_chance * (1.2 + 5 * math.sqrt(2 / period)))


def _noisy_chain(symbols: Symbols) -> HMM | None:
    """The chain with noise that explains the string, if there is one."""
    size, indices = symbols.alphabet.size, symbols.indices
    if size > (_MAX_STICKY_SYMBOLS if is_sticky(indices, size) else _MAX_SYMBOLS):
        return None
    sample, whole = excerpts(indices, _SAMPLE), excerpts(indices, _LARGE_SAMPLE)
    chains = list(_chains(sample, size))
    orders = {min(chains, key=lambda chain: chain.bits).order, 1}
    trained = [_train(each, whole, _CYCLES) for each in chains if each.order in orders]
    best = min(trained, key=lambda chain: chain.bits)
    if best.order == 1:  # Then there is evidence enough to tell each symbol's errors apart.
        best = min(best, _train(best, whole, _CYCLES, alike=False), key=lambda chain: chain.bits)
    clean = _clean_bits(whole, size, best.order)
    saved = clean[0] - best.bits
    if best.bits > min(clean[: best.order + 1]) - _MARGIN_BITS:
        return None
    if saved + _MARGIN_BITS < _EXPLAINED * (clean[0] - min(clean)):
        return None
    return best.hmm if _is_faithful(best.hmm) else None


def _is_faithful(hmm: HMM) -> bool:
    """Whether each state gives its own symbol more often than any other."""
    states, size = hmm.emissions.shape
    return bool((hmm.emissions.argmax(axis=1) == np.arange(states) % size).all())


def _likeliest(hmm: HMM, tile: NDArray[np.int32]) -> NDArray[np.int32]:
    votes = posteriors(hmm, tile).reshape(tile.size, -1, hmm.emissions.shape[1])
    return np.asarray(votes.sum(axis=1).argmax(axis=1)[None], np.int32)


def _chains(string: NDArray[np.int32], size: int) -> Iterator[_NoisyChain]:
    """For each order, the better of a chain of long runs and the string's own, exaggerated."""
    top = max(1, int(math.log(_MAX_STATES + 0.5, size)))
    for order, counts in list(enumerate(transition_counts(string, size, top)))[1:]:
        states = np.arange(size**order)
        own = np.eye(size)[states % size]
        emissions = own * (1 - _FIRST_NOISE) + (1 - own) * _FIRST_NOISE / (size - 1)
        trials = []
        for rows in (counts.shares() ** 2 + 1e-3, own + (1 - _FIRST_STAY) / size):
            transitions = np.zeros((states.size, states.size))
            following = (states[:, None] * size + np.arange(size)) % states.size
            transitions[states[:, None], following] = rows
            start = _NoisyChain(math.inf, normalised(HMM(transitions, emissions)), order)
            trials.append(_train(start, string, _TRIAL_CYCLES))
        yield _train(min(trials, key=lambda chain: chain.bits), string, _CYCLES // 2)


def _train(
    chain: _NoisyChain, string: NDArray[np.int32], cycles: int, *, alike: bool = True
) -> _NoisyChain:
    """Baum-Welch, with the counts held to a chain's moves. With `alike`, errors share one rate."""
    states, size = chain.hmm.emissions.shape
    own = np.eye(size)[np.arange(states) % size]
    allowed = np.arange(states)[:, None] % (states // size) == np.arange(states) // size

    def step(hmm: HMM) -> HMMFit:
        bits, (transitions, emissions) = expected_counts(hmm, string)
        if alike:
            kept = float((emissions * own).sum())
            emissions = own * kept + (1 - own) * max(string.size - kept, 0) / (size - 1)
        return HMMFit(bits, HMM(transitions * allowed, emissions))

    cycles = max(1, min(cycles, int(_WORK / (string.size * states * states))))
    *_, (bits, counts) = itertools.islice(improving(chain.hmm, step, _SETTLED_BITS), cycles + 1)
    kept = counts.emissions[0, 0]
    errors = np.array([[kept, max(string.size - kept, 0)]]) if alike else counts.emissions
    bits += _parameter_bits(errors) + _parameter_bits(counts.transitions)
    return _NoisyChain(bits, normalised(counts), chain.order)


def _parameter_bits(counts: Floats) -> float:
    """About half a logarithm for each count, less one for each row, whose sum is known."""
    return (
        float(np.log2(1 + counts).sum() - np.log2(1 + counts.max(axis=1)).sum() + counts.size) / 2
    )


def _clean_bits(string: NDArray[np.int32], size: int, order: int) -> list[float]:
    """By order, from 0 to at least `order`: the length under a chain without noise."""
    top = max(order, int(math.log(min(_CLEAN_CELLS, string.size), size)) - 1)
    return [
        entropy_bits(counts)
        + _parameter_bits(
            counts.shares()[counts.totals > 0] * counts.totals[counts.totals > 0, None]
        )
        + lags * math.log2(size)
        for lags, counts in enumerate(transition_counts(string, size, top))
    ]
