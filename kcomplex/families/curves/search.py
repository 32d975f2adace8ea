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
    """The nested fits of all the candidates, each with its lengths under the mixture."""
    n_jobs = 1 if sample.count < _FEW_POINTS else n_jobs
    with Tracker(progress, (1 + _ROBUST_PASSES) * len(families), "Fitting curves") as tracker:
        fit_all = functools.partial(_search_all, families, n_jobs, tracker)
        plain = fit_all(sample)
        weighted = suspected(sample, _best(plain)) if robust else None
        resistant, passes = list[NestedFits](), 0
        while weighted and passes < _ROBUST_PASSES:
            found, passes = fit_all(weighted), passes + 1
            resistant = min(resistant or found, found, key=lambda each: least_bits(_best(each)))
            # A pass may have shown that the suspects are a real feature.
            before, weighted = weighted, confirmed(_best(found + plain))
            if weighted and same_outliers(before, weighted):
                break
        tracker.add((_ROBUST_PASSES - passes) * len(families))
    return plain + resistant


def _search_all(
    families: Sequence[CurveFamily], n_jobs: int | None, tracker: Tracker, sample: Sample
) -> list[NestedFits]:
    all_fits = [NestedFits(families[0].constant(sample.axis), sample, [0])]
    work = functools.partial(_scored, sample)
    for found in parallel_map(work, families, n_jobs=n_jobs, tracker=tracker):
        all_fits += found
    return all_fits


def _scored(sample: Sample, family: CurveFamily) -> list[NestedFits]:
    all_fits = family.nested_fits(sample) if sample.most_columns > 1 else []
    return [nested for nested in all_fits if nested.bits.size]


def _best(all_fits: Sequence[NestedFits]) -> NestedFits:
    return min(all_fits, key=least_bits)
