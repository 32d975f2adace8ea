"""Forecasts that average fitted models, with intervals from the mixture of their laws."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.arma.additive_outliers import Fitted
from kcomplex.families.arma.kalman import FilterSetup, predictions
from kcomplex.families.arma.likelihood import nudge, run_at
from kcomplex.model.composed import NoiseModel
from kcomplex.model.predictive import Predictive, interval
from kcomplex.model.scales import Rows
from kcomplex.model.transforms import Transform

Weighted = Sequence[tuple[float, Fitted]]

_MOST_AVERAGED = 32
_LEFT_OUT = 0.01  # Of the weight.
_RECENT = 1 << 12  # Values that the forecasts' variances are taken from,
_RECENT_SEASONS = 24  # or seasons, if those are more.


def leaders(weights: Floats, fits: Sequence[Fitted]) -> list[tuple[float, Fitted]]:
    """The fits that hold nearly all the weight, the heaviest first, with their shares of theirs."""
    order = np.argsort(-weights, kind="stable")[:_MOST_AVERAGED]
    order = order[np.cumsum(weights[order]) - weights[order] < 1 - _LEFT_OUT]
    return [(float(weights[at] / weights[order].sum()), fits[at]) for at in order]


def forecast_means(models: Weighted, steps: int) -> Floats:
    """The weighted mean of the models' forecasts, in steps of the grid."""
    return mean_of(models, [_centres(fitted, steps) for _, fitted in models])


def forecast_interval(models: Weighted, steps: int, level: float) -> tuple[Floats, Floats, Floats]:
    """The same, and the ends of the central interval of the mixture.

    If the last value is an outlier, nothing has yet shown that the series does not follow it. By
    Laplace's rule its chance of being real is 1 / (2 + the number of earlier outliers).
    """
    centres = [_centres(fitted, steps) for _, fitted in models]
    variances = [_variances(fitted, steps) for _, fitted in models]
    laws, observed = list(_pooled(models, centres, variances)), models[0][1].observed
    if observed.outliers.size and observed.outliers[-1] == observed.steps.size - 1:
        odds = 1 / observed.outliers.size
        followed = [_centres(fitted, steps, last_is_real=True) for _, fitted in models]
        laws += [(odds * weight, law) for weight, law in _pooled(models, followed, variances)]
    means = mean_of(models, centres)
    if not all(np.isfinite(each).all() for each in variances):
        return means, np.full(steps, -np.inf), np.full(steps, np.inf)
    lower, upper = (_possible(models, each) for each in interval(laws, level))
    return means, np.minimum(lower, means), np.maximum(upper, means)


def mean_of(models: Weighted, centres: list[Floats]) -> Floats:
    """The weighted mean of the models' centres, in steps of the grid.

    Undoing a transform gives a median. That of a series with zeros, such as sales of a rare item,
    says little, so there it is the mean over one step's noise.
    """
    total = np.zeros(centres[0].size)
    for transform, members in _by_transform(models).items():
        weights, fits = zip(*(models[at] for at in members), strict=True)
        own = np.concatenate([centres[at] for at in members])
        scales = np.repeat([fit.scale for fit in fits], total.size)
        means = _law(transform, own, scales).mean() if transform.shift else transform.invert(own)
        total += np.array(weights) @ means.reshape(len(members), total.size)
    return _possible(models, total)


def _possible(models: Weighted, steps: Floats) -> Floats:
    """A series that is best seen through a root or logarithm is never negative."""
    return np.maximum(steps, 0) if models[0][1].specification.transform.power else steps


def _centres(fitted: Fitted, steps: int, last_is_real: bool = False) -> Floats:
    """The expected next values, on the transform's scale."""
    series = fitted.observed.working(fitted.specification)
    count = series.values.size
    values = np.concatenate([series.values, np.full(steps, np.nan)])
    if last_is_real:
        last = series.transform.held(fitted.observed.steps[-1:])[0]
        values[count - 1] = (last - series.origin) / series.spread
    means, _ = predictions(fitted.solution.process, series.setup._replace(end=count), values)
    return series.origin + series.spread * means[count:]


def _variances(fitted: Fitted, steps: int) -> Floats:
    """Those of their errors: from the noise to come, and from the fit's own."""
    series, solution = fitted.observed.working(fitted.specification), fitted.solution
    process, point, size = solution.process, solution.point, solution.point.size
    recent = series.values[-max(_RECENT, _RECENT_SEASONS * solution.orders.period) :]
    if recent.size < series.values.size and series.differenced:
        recent = recent - np.nan_to_num(recent[np.isnan(recent).argmin()])
    seen, (weights, start_variance, gaps, _) = recent.size, series.setup
    values = np.concatenate([recent, np.full(steps, np.nan)])
    (means, variances), orders = np.empty((2, values.size)), solution.orders
    setup = FilterSetup(weights, start_variance, gaps, seen)
    state = run_at(orders, point, setup, values, means, variances)
    # Every later innovation spreads as the first does, so following that one gives them all.
    _, followed = predictions(process, setup._replace(gaps=gaps + 1, end=seen + 1), values)
    noise = variances[seen:] + np.cumsum(np.maximum(followed - variances, 0)[seen:])
    shifts = nudge(orders, point, state, values, means, variances)[0][:size, seen:]
    doubt = np.square(np.linalg.solve(series.root_at(solution), shifts)).sum(axis=0)
    unbiased = series.counted / (series.counted - size) if series.counted > size else math.inf
    return np.asarray(unbiased * series.spread**2 * (solution.variance * noise + doubt))


def _pooled(
    models: Weighted, centres: list[Floats], variances: list[Floats]
) -> Iterator[tuple[float, Predictive]]:
    """For the models of each transform, one Student-t law that has their mean and variance."""
    for transform, members in _by_transform(models).items():
        weights = np.array([models[at][0] for at in members])
        shares, own = weights / weights.sum(), np.array([centres[at] for at in members])
        centre = shares @ own
        variance = shares @ (np.array([variances[at] for at in members]) + np.square(own - centre))
        first = models[members[0]][1]
        freedom = first.observed.working(first.specification).counted - first.solution.point.size
        yield float(weights.sum()), _law(transform, centre, np.sqrt(variance), freedom)


def _by_transform(models: Weighted) -> dict[Transform, list[int]]:
    groups: dict[Transform, list[int]] = defaultdict(list)
    for at, (_, fitted) in enumerate(models):
        groups[fitted.specification.transform].append(at)
    return groups


def _law(
    transform: Transform, centres: Floats, scales: Floats, freedom: float = math.inf
) -> Predictive:
    laws = np.column_stack([centres, scales, np.zeros(centres.size)])
    noise = NoiseModel(Rows(centres.size), transform=transform)
    return Predictive(noise, centres, laws, 0.0, freedom)
