"""The search of `select_curve`: every family, with and without outliers."""

import functools
from collections.abc import Sequence

import numpy as np

from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.ladder import Ladder
from kcomplex.families.curves.outliers import discounted, held_out_residuals, local_residuals
from kcomplex.families.curves.sample import Sample
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker

_FEW_POINTS = 20_000  # With fewer, starting threads costs more than they save.
_ROBUST_PASSES = 2
_REFITS = 3  # Of one curve, between passes, while its outliers change.
_SETTLED = 0.05  # The share of the outliers that may change without a new pass.


def search(
    sample: Sample, families: Sequence[CurveFamily], progress: Progress, n_jobs: int | None
) -> list[Ladder]:
    """The ladders of all the candidates, each with its lengths under the mixture."""
    n_jobs = 1 if sample.count < _FEW_POINTS else n_jobs
    with Tracker(progress, (1 + _ROBUST_PASSES) * len(families), "Fitting curves") as tracker:
        ladders = functools.partial(_ladders, families, n_jobs, tracker)
        plain = ladders(sample)
        robust, passes = list[Ladder](), 0
        weighted = discounted(sample, local_residuals(sample)) or _reweighted(plain)
        while weighted and passes < _ROBUST_PASSES and sample.most_columns > 1:
            found, passes = ladders(weighted), passes + 1
            robust = min(robust or found, found, key=_least_bits)
            # A pass may have shown that the suspects are a real feature.
            before, weighted = weighted, _reweighted(min(found, plain, key=_least_bits))
            if weighted and _same_outliers(before, weighted):
                break
        tracker.add((_ROBUST_PASSES - passes) * len(families))
    return plain + robust


def _ladders(
    families: Sequence[CurveFamily], n_jobs: int | None, tracker: Tracker, sample: Sample
) -> list[Ladder]:
    ladders = [Ladder(families[0].constant(sample.axis), sample, [0])]
    work = functools.partial(_scored, sample)
    for found in parallel_map(work, families, n_jobs=n_jobs, tracker=tracker):
        ladders += found
    return ladders


def _scored(sample: Sample, family: CurveFamily) -> list[Ladder]:
    ladders = family.ladders(sample) if sample.most_columns > 1 else []
    return [ladder for ladder in ladders if ladder.bits.size]


def _least_bits(ladders: Sequence[Ladder]) -> float:
    return min(float(ladder.bits.min()) for ladder in ladders)


def _reweighted(ladders: Sequence[Ladder]) -> Sample | None:
    """The outliers of the best curve, once it has been refitted without them."""
    ladder = min(ladders, key=lambda each: each.bits.min())
    for _ in range(_REFITS):
        before = ladder.sample
        weighted = discounted(before, held_out_residuals(ladder, int(ladder.bits.argmin())))
        if weighted is None or _same_outliers(before, weighted):
            break
        ladder = ladder.on(weighted)
    return weighted


def _same_outliers(one: Sample, other: Sample) -> bool:
    changed = np.count_nonzero((one.masses < 1) != (other.masses < 1))
    ratio = one.masses.min() / other.masses.min()
    return bool(changed <= _SETTLED * np.count_nonzero(other.masses < 1) and 0.2 < ratio < 5)
