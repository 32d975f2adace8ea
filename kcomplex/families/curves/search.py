"""The search of `select_curve`: every family, with and without outliers."""

import functools
from collections.abc import Sequence

from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.nested_fits import NestedFits
from kcomplex.families.curves.outliers import confirmed, least_bits, same_outliers, suspected
from kcomplex.families.curves.sample import Sample
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker

_FEW_POINTS = 20_000  # With fewer, starting threads costs more than they save.
_ROBUST_PASSES = 2


def search(
    sample: Sample,
    families: Sequence[CurveFamily],
    robust: bool,
    progress: Progress,
    n_jobs: int | None,
) -> list[NestedFits]:
    """The ladders of all the candidates, each with its lengths under the mixture."""
    n_jobs = 1 if sample.count < _FEW_POINTS else n_jobs
    with Tracker(progress, (1 + _ROBUST_PASSES) * len(families), "Fitting curves") as tracker:
        ladders = functools.partial(_ladders, families, n_jobs, tracker)
        plain = ladders(sample)
        weighted = suspected(sample, _best(plain)) if robust else None
        resistant, passes = list[NestedFits](), 0
        while weighted and passes < _ROBUST_PASSES:
            found, passes = ladders(weighted), passes + 1
            resistant = min(resistant or found, found, key=lambda each: least_bits(_best(each)))
            # A pass may have shown that the suspects are a real feature.
            before, weighted = weighted, confirmed(_best(found + plain))
            if weighted and same_outliers(before, weighted):
                break
        tracker.add((_ROBUST_PASSES - passes) * len(families))
    return plain + resistant


def _ladders(
    families: Sequence[CurveFamily], n_jobs: int | None, tracker: Tracker, sample: Sample
) -> list[NestedFits]:
    ladders = [NestedFits(families[0].constant(sample.axis), sample, [0])]
    work = functools.partial(_scored, sample)
    for found in parallel_map(work, families, n_jobs=n_jobs, tracker=tracker):
        ladders += found
    return ladders


def _scored(sample: Sample, family: CurveFamily) -> list[NestedFits]:
    ladders = family.ladders(sample) if sample.most_columns > 1 else []
    return [ladder for ladder in ladders if ladder.bits.size]


def _best(ladders: Sequence[NestedFits]) -> NestedFits:
    return min(ladders, key=least_bits)
