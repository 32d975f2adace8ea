"""Fitting hidden Markov models of ever more states, each grown from the one before.

Several starts are tried on a sample of the string, and only the best sees all of it.
Expectation-maximisation is sped up by Varadhan and Roland's squared extrapolation (SQUAREM).
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.symbols.forward_backward import HMM, expected_counts
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import advance

MAX_STATES = 12
# Work is counted in multiplications for each symbol, as if no string were shorter than this.
_WORK = {"fast": 400, "default": 3000, "best": 15_000}
_SHORT_LENGTH = 30_000
_PASS_SYMBOLS = 1500  # What starting a pass costs, in symbols.
_SAMPLE_PIECES, _SAMPLE_LENGTH = 8, 1 << 13
_TRIAL_CYCLES, _FINAL_CYCLES = 4, 20
_SETTLED_BITS = 0.05  # For each entry of the tables.
_STAYS = (0.97, 0.7, 0.15)  # How often a split state's halves are tried as keeping to themselves.
_SLOW_STAY = 0.998
_CONTRAST = 0.5  # Of the halves' log emissions.
_FLOOR = 1e-9


class HMMFit(NamedTuple):
    """Where a run of Baum-Welch ended."""

    bits: float
    counts: HMM


def normalised(counts: HMM) -> HMM:
    """The maximum-likelihood HMM for these counts, in which nothing is quite impossible."""
    return HMM(*((each + _FLOOR) / (each + _FLOOR).sum(1, keepdims=True) for each in counts))


class BaumWelch:
    """Fits one string, and keeps count of the work that is left."""

    def __init__(
        self, indices: NDArray[np.int32], size: int, effort: Effort, rng: np.random.Generator
    ) -> None:
        self.indices, self.size, self.rng = indices, size, rng
        self.budget = self.work_left = _WORK[effort] * max(indices.size, _SHORT_LENGTH)
        self.sample = excerpts(indices, _SAMPLE_LENGTH)

    def fits(self) -> Iterator[HMM]:
        """Expected counts for 2, 3, ... states, until two in a row gain nothing or work ends."""
        length = self.indices.size
        seen = np.bincount(self.indices).astype(np.float64)
        counts = HMM(np.full((1, 1), float(length)), seen[None])
        shortest, failures = expected_counts(normalised(counts), self.indices)[0], 0
        for states in range(2, max(2, min(MAX_STATES, length // (2 * self.size))) + 1):
            bits, counts = self._grown(counts)
            yield counts
            bits += (states * (states + self.size - 2) - self.size + 1) / 3 * math.log2(length)
            shortest, failures = min(shortest, bits), 0 if bits < shortest else failures + 1
            if failures == 2 or self.work_left < self.budget / 8:
                return

    def _grown(self, counts: HMM) -> HMMFit:
        hmm, usage = normalised(counts), counts.emissions.sum(axis=1)
        busiest = np.argsort(-usage, kind="stable").tolist()
        splits = [(busiest[0], stay) for stay in _STAYS] + [(each, 0.9) for each in busiest[1:3]]
        starts = [self._split(hmm, state, stay) for state, stay in splits]
        starts.append(self._random(len(usage) + 1))
        trials = [self._train(start, self.sample, _TRIAL_CYCLES) for start in starts]
        best = normalised(min(trials, key=lambda fit: fit.bits).counts)
        if self.sample is not self.indices:
            settled = self._train(best, self.sample, _FINAL_CYCLES // 2)
            # What the sample lacks must not be so unlikely that the whole cannot revive it.
            best = normalised(HMM(*(each + 0.1 for each in settled.counts)))
        if len(usage) == 1:  # Long, faint regimes do not show in short pieces.
            slow = self._split(hmm, 0, _SLOW_STAY, _CONTRAST / 4)
            trials = [self._train(start, self.indices, 2) for start in (best, slow)]
            best = normalised(min(trials, key=lambda fit: fit.bits).counts)
        return self._train(best, self.indices, _FINAL_CYCLES)

    def _split(self, hmm: HMM, state: int, stay: float, contrast: float = _CONTRAST) -> HMM:
        """The HMM with one state as two, which lean opposite ways in a random direction."""
        count = len(hmm.transitions)
        copies, halves = [*range(count), state], [state, count]
        transitions, emissions = hmm.transitions[copies][:, copies], hmm.emissions[copies]
        transitions[:, halves] /= 2
        transitions[np.ix_(halves, halves)] *= 2 * np.array([[stay, 1 - stay], [1 - stay, stay]])
        lean = self.rng.normal(size=self.size)
        lean -= lean @ emissions[state]
        lean = np.clip(lean / math.sqrt(lean**2 @ emissions[state] + _FLOOR), -3, 3)
        emissions[halves] *= np.exp(contrast * np.array([lean, -lean]))
        return normalised(HMM(transitions, emissions))

    def _random(self, states: int) -> HMM:
        shares = np.bincount(self.sample, minlength=self.size) + 0.1
        transitions = self.rng.exponential(size=(states, states)) ** 3
        emissions = shares * self.rng.exponential(size=(states, self.size)) ** 2
        return normalised(HMM(transitions, emissions))

    def _train(self, hmm: HMM, indices: NDArray[np.int32], cycles: int) -> HMMFit:
        settled_bits = _SETTLED_BITS * sum(each.size for each in hmm)
        fits = improving(hmm, lambda each: self._step(each, indices), settled_bits)
        fit = next(fits)
        for _ in range(cycles):
            fit = next(fits, fit) if self.work_left > 0 else fit
        return fit

    def _step(self, hmm: HMM, indices: NDArray[np.int32]) -> HMMFit:
        states = len(hmm.transitions)
        work = (indices.size + _PASS_SYMBOLS) * states * (states + 3)
        self.work_left -= work
        advance(work / self.budget)
        return HMMFit(*expected_counts(hmm, indices))


def improving(hmm: HMM, step: Callable[[HMM], HMMFit], settled_bits: float) -> Iterator[HMMFit]:
    """The start's fit, and then each cycle's, until one gains less than `settled_bits`.

    A cycle takes two steps, leaps along the curve that they trace, and steps again if that helped.
    `step` may tie or zero the expected counts: a leap keeps equal entries equal.
    """
    reach, last, gain = 4.0, step(hmm), math.inf
    yield last
    while gain >= settled_bits:
        once = normalised(last.counts)
        second = step(once)
        twice = normalised(second.counts)
        leap, length = _extrapolate(hmm, once, twice, reach)
        third = step(leap)
        helped = third.bits < second.bits
        reach = reach * 4 if helped and length == reach else reach if helped else length / 2
        hmm = normalised(third.counts) if helped else twice
        before, last = last, step(hmm)
        gain = before.bits - last.bits
        yield last


def excerpts(indices: NDArray[np.int32], length: int) -> NDArray[np.int32]:
    """Evenly spaced pieces that come to `length`, or the string if it is not twice that long."""
    if indices.size <= 2 * length:
        return indices
    piece = length // _SAMPLE_PIECES
    starts = np.linspace(0, indices.size - piece, _SAMPLE_PIECES).astype(int)
    return np.concatenate([indices[at : at + piece] for at in starts])


def _extrapolate(start: HMM, once: HMM, twice: HMM, reach: float) -> tuple[HMM, float]:
    """The leap, and its length in steps. In square roots, any point is an HMM."""
    roots: list[Floats] = [np.sqrt(np.hstack(each)) for each in (start, once, twice)]
    slope, bend = roots[1] - roots[0], roots[2] - 2 * roots[1] + roots[0]
    length = max(1.0, min(math.sqrt((slope**2).sum() / ((bend**2).sum() + 1e-30)), reach))
    leap = (roots[0] + 2 * length * slope + length**2 * bend) ** 2
    return normalised(HMM(leap[:, : len(leap)], leap[:, len(leap) :])), length
