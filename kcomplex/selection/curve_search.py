"""The search of `select_curve`: every family, with and without outliers."""

import functools
from collections.abc import Sequence

from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.ladder import Ladder
from kcomplex.families.curves.sample import Sample
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker

_FEW_POINTS = 20_000  # With fewer, starting threads costs more than they save.


def search(
    sample: Sample, families: Sequence[CurveFamily], progress: Progress, n_jobs: int | None
) -> list[Ladder]:
    """The ladders of all the candidates, each with its lengths under the mixture."""
    n_jobs = 1 if sample.count < _FEW_POINTS else n_jobs
    with Tracker(progress, len(families), "Fitting curves") as tracker:
        return _ladders(sample, families, n_jobs, tracker)


def _ladders(
    sample: Sample, families: Sequence[CurveFamily], n_jobs: int | None, tracker: Tracker
) -> list[Ladder]:
    ladders = [Ladder(families[0].constant(sample.axis), sample, [0])]
    if sample.most_columns > 1:
        work = functools.partial(_scored, sample)
        for found in parallel_map(work, families, n_jobs=n_jobs, tracker=tracker):
            ladders += found
    return ladders


def _scored(sample: Sample, family: CurveFamily) -> list[Ladder]:
    return [ladder for ladder in family.ladders(sample) if ladder.bits.size]
