"""The family of ARIMA models, for signals and series."""

import math
from collections.abc import Iterator

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
from kcomplex.data.exceptions import Apart
from kcomplex.data.grid import exact_grid
from kcomplex.data.shapes import is_series
from kcomplex.data.symbols import may_be_amounts
from kcomplex.data.value import Data
from kcomplex.families.arma.burg import autoregressions
from kcomplex.families.arma.mixture import ArmaMixture, Space
from kcomplex.families.arma.model import ArmaModel, read_arma
from kcomplex.families.arma.process import Orders
from kcomplex.families.arma.scoring import Solution
from kcomplex.families.arma.specification import Specification, prior_of
from kcomplex.families.arma.timeline import Timeline
from kcomplex.families.arma.two_part import GridSeries
from kcomplex.families.arma.working import ObservedSteps
from kcomplex.model.model import Family, Fit
from kcomplex.runtime.options import Effort

_ORDERS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
_MOST_LAGS = {"fast": 16, "default": 32, "best": 128}
_MOST_MIXED_LAGS = {"fast": 1, "default": 2, "best": 4}
_FITTED = 1 << 20  # Values that the autoregressions are fitted to,
_SEARCHED = 1 << 12  # and the other models.
_SHORT = 1 << 17  # Past this, a model must gain in proportion to be worth a pass over the data.
_LEAST_GAIN = 0.01  # Nats a value.


class ArmaFamily(Family):
    """Autoregressions of geometrically spaced orders, and the other models that beat them."""

    name = "arma"

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterator[Fit]:
        form = data.form
        if (
            not (is_series(form.shape) and may_be_amounts(data))
            or (grid := exact_grid(data)) is None
        ):
            return
        gaps = [layer.observed(form.size) for layer in data.layers if type(layer) is Apart]
        timeline = Timeline(form.size, gaps[-1] if gaps else None)
        steps = timeline.values_of(grid.steps(data.values).reshape(-1))
        observed = ObservedSteps(steps, timeline.times)
        whole, fitted = GridSeries(form, grid, timeline, observed), _first(observed, _FITTED)
        least_gain = _LEAST_GAIN * fitted.steps.size if steps.size > _SHORT else 0.0
        least_nats = math.inf
        for nats, specification, solution in _solutions(observed, fitted, effort, not grid.origin):
            if nats < least_nats - least_gain:
                least_nats, series = nats, fitted.working(specification)
                yield whole.two_part(series, specification, solution)

    def read_model(self, coder: Coder, setting: Setting) -> ArmaModel:
        return read_arma(coder, setting)


def _first(observed: ObservedSteps, count: int) -> ObservedSteps:
    if observed.steps.size <= count:
        return observed
    return ObservedSteps(
        observed.steps[:count], None if observed.times is None else observed.times[:count]
    )


def _solutions(
    observed: ObservedSteps, fitted: ObservedSteps, effort: Effort, transforms: bool
) -> list[tuple[float, Specification, Solution]]:
    """For each of some numbers of parameters, rising, the best fit and its length by BIC."""
    plain, count = fitted.working(Specification()), fitted.steps.size
    longest = min(_MOST_LAGS[effort], count // 3)
    burg = autoregressions(plain.imputed, longest, 1, prior_of(Orders(longest), False).shapes)
    kept = [burg[order] for order in _ORDERS if order <= longest]
    kept.append(min(burg, key=lambda each: each.bic_nats(count)))
    if plain.exact is not plain.imputed:
        kept = [plain.judged(each, plain.imputed.counted) for each in kept]
    found = {Specification(orders=each.orders): each for each in kept}

    most, part = min(_MOST_MIXED_LAGS[effort], count // 6), _first(fitted, _SEARCHED)
    orders = [(p, q) for p in range(most + 1) for q in range(most + 1)]
    search = ArmaMixture(part, Space(orders, transforms=transforms and observed.steps.min() >= 0))
    ranked = sorted(search.bits, key=search.bits.__getitem__, reverse=True)
    for each in {each.orders.lags + each.orders.constant: each for each in ranked}.values():
        solution, (before, series) = search.found[each], (part.working(each), fitted.working(each))
        if part is not fitted and search.allows(each, observed):
            point = solution.point.copy()
            if each.orders.constant:
                point[-1] = series.imputed.values.mean()
            found[each] = series.judged(solution._replace(point=point, root=None), before.counted)
        elif part is fitted:
            found[each] = solution
    scored = [
        (each.bic_nats(count) + fitted.working(key).nats + key.choice_bits * math.log(2), key, each)
        for key, each in found.items()
    ]
    scored.sort(key=lambda each: (each[2].point.size, each[0]))
    return scored


ARMA = ArmaFamily()
