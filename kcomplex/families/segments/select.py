"""`select_segments`: where a series changes, and how."""

import math

import numpy as np

from kcomplex.families.segments.candidates import PartitionCandidates, WhiteCandidates
from kcomplex.families.segments.chains import shorter_chains
from kcomplex.families.segments.composed_candidates import ComposedCandidates
from kcomplex.families.segments.composed_search import Limits, search
from kcomplex.families.segments.family import NUMBER_COSTS, USUAL_LEAST, problems
from kcomplex.families.segments.models import KINDS
from kcomplex.families.segments.probes import may_have_background
from kcomplex.families.segments.regression import Breaks, Track
from kcomplex.families.segments.result import SegmentSelection
from kcomplex.families.segments.search import PartitionPath, segmented
from kcomplex.families.segments.series import number_series, symbol_series
from kcomplex.families.segments.source import SeriesInput, read_series
from kcomplex.numerics.partitions.costs import Cost
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA

_WHITE_CRITERIA = ("nml", "prequential", "cv")  # Defined only for independent noise.


def select_segments(
    series: object,
    *,
    kind: str | None = None,
    min_length: int | None = None,
    max_segments: int | None = None,
    robust: bool = True,
    memory: bool = True,
    period: int | None = None,
    criterion: str = "mixture",
    precision: float | None = None,
    progress: Progress = False,
) -> SegmentSelection:
    """Find where a series changes, with no penalty to tune and no noise level to know.

    A break is reported only where the noise's memory, a season, a transform or the noise's law
    cannot explain the values more briefly.

    Parameters
    ----------
    series : array, list, Series, frame, str, bytes or Path
        Up to 2**26 numbers, or symbols of up to 1,024 kinds. A table's columns, up to 256, change
        together. Missing values are gaps.
    kind : {"mean", "variance", "trend", "symbols"}, optional
        What each segment has of its own: a mean; a mean and a variance; a line; or frequencies of
        symbols. By default the kind with the shortest mixture code.
    min_length : int, optional
        The fewest values in a segment. By default 2, but 3 for trends and 5 for variances.
    max_segments : int, optional
        The most segments to allow.
    robust : bool
        Whether outliers may be set aside, if that is shorter than giving them segments.
    memory : bool
        False takes the noise for independent, with no season.
    period : int, optional
        The steps in a season, or 1 for none. By default it is found from the values.
    criterion : str
        What ranks the partitions: a column of the result's `table`. "nml", "prequential" and "cv"
        take one column, and its noise for independent.
    precision : float, optional
        What numbers are rounded to first. By default it is found from their digits.
    progress : bool or callable
        A bar on standard error, or a function of (done, total).

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=300)
    >>> found = select_segments(noise + np.repeat([0, 5, 1], 100))
    >>> found.kind, found.breaks
    ('mean', [100, 200])
    """
    check_choice("criterion", criterion, CRITERIA)
    if kind is not None:
        check_choice("kind", kind, KINDS.values())
    source = read_series(series, None if kind is None else kind != "symbols", precision)
    size = len(source.observed)
    least = None if min_length is None else check_count("min_length", min_length, 1)
    if least is not None and least > size:
        raise ValueError(f"min_length is {least:,}, and series has only {size:,} values: give less")
    if period is not None and check_count("period", period, 1) > max(size // 2, 1):
        raise ValueError(
            f"period is {period:,}, and series has only {size:,} values: give two cycles"
        )
    costs = [cost for cost in NUMBER_COSTS if kind in (None, KINDS[cost])]
    limits = Limits(
        least={
            cost: max(least or USUAL_LEAST[cost], 1 + (cost is Cost.VARIANCE)) for cost in costs
        },
        most=None if max_segments is None else check_count("max_segments", max_segments, 1),
        robust=robust,
        memory=memory,
        period=period,
    )
    with Tracker(progress, 1, "Segmenting") as tracker:
        with tracker.portion(0.5):
            whites = [_white(source, column, limits, least) for column in range(len(source.names))]
        with tracker.portion(0.5):
            candidates, shortest = _contest(source, whites, limits, criterion in _WHITE_CRITERIA)
        if memory and criterion not in _WHITE_CRITERIA:
            chains = shorter_chains(candidates, least or USUAL_LEAST[Cost.SYMBOLS], limits.most)
            if chains:
                candidates, shortest = (
                    chains,
                    shortest | {Cost.SYMBOLS: float(chains.mixture().min())},
                )
    return SegmentSelection(
        candidates, criterion, {KINDS[cost]: bits for cost, bits in shortest.items()}
    )


_Found = tuple[PartitionPath, dict[Cost, float]]


def _white(source: SeriesInput, column: int, limits: Limits, least: int | None) -> _Found:
    """One column's partitions in independent noise, with its gaps closed."""
    found, symbols, observed = [], source.symbols, source.observed[:, column]
    if _is_numbers(source):
        series = number_series(source.steps[observed, column])
        found += problems(series, tuple(limits.least), least, limits.robust)
    if symbols:
        series = symbol_series(symbols.indices[observed], symbols.alphabet.size)
        found += problems(series, (Cost.SYMBOLS,), least, False)
    return segmented(found, most=limits.most)


def _is_numbers(source: SeriesInput) -> bool:
    """No noise fits two values as well as a coin."""
    return bool(source.grids) and not (source.symbols and source.symbols.alphabet.size == 2)


def _contest(
    source: SeriesInput, whites: list[_Found], limits: Limits, only_white: bool
) -> tuple[PartitionCandidates, dict[Cost, float]]:
    """The partitions in independent noise, unless some with a background are shorter."""
    (path, shortest), size = whites[0], len(source.observed)
    times = [np.flatnonzero(observed) for observed in source.observed.T]
    # Closing the gaps would bend a line.
    bent = path.problem.cost is Cost.TREND and times[0].size < size
    forced = len(whites) > 1 or (bent and not only_white)
    if not _is_numbers(source) or (only_white and not forced):
        return WhiteCandidates(source, path), shortest
    tracks = [Track(steps[at], at, size) for steps, at in zip(source.steps.T, times, strict=True)]
    if not forced and not ((limits.period or 1) > 1 or may_have_background(path, *tracks[0][:2])):
        return WhiteCandidates(source, path), shortest
    paths = [each for each, _ in whites]
    cuts = [
        at[each.bounds[each.bits.argmin()][1:-1]] for each, at in zip(paths, times, strict=True)
    ]
    cost = path.problem.cost if path.problem.cost in limits.least else next(iter(limits.least))
    found = search(tracks, Breaks(cost, np.unique(np.concatenate([[0, size], *cuts]))), limits)
    best = min(found, key=lambda each: each.bits)
    white_bits = path.bits.min() + times[0].size * math.log2(path.problem.series.unit)
    if not forced and (best.fits[0].is_white or white_bits <= best.bits):
        return WhiteCandidates(source, path), shortest
    ranked = sorted(found, key=lambda each: -each.bits)
    return ComposedCandidates(source, found), {each.breaks.cost: each.bits for each in ranked}
