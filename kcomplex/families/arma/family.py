"""The family of ARMA models, for signals."""

import math
from collections.abc import Iterator

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
from kcomplex.data.grid import exact_grid
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data
from kcomplex.families.arma.likelihood import Solution, StandardSeries, evaluate, standardised
from kcomplex.families.arma.model import ArmaModel, read_arma
from kcomplex.families.arma.rounding import on_lattice, with_noise
from kcomplex.families.arma.search import OrderSearch, autoregressions
from kcomplex.model.model import Family, Fit
from kcomplex.runtime.options import Effort

_FEWEST_DISTINCT = 8  # Fewer are symbols, which other families suit.
_ORDERS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
_MOST_LAGS = {"fast": 16, "default": 32, "best": 128}
_MOST_MIXED_LAGS = {"fast": 1, "default": 2, "best": 4}
_FITTED = 1 << 20  # Values that the autoregressions are fitted to,
_SEARCHED = 1 << 13  # and the mixed models.
_SHORT = 1 << 17  # Past this, a model must gain in proportion to be worth a pass over the data.
_LEAST_GAIN = 0.01  # Nats a value.


class ArmaFamily(Family):
    """Autoregressions of geometrically spaced orders, and the mixed models that beat them."""

    name = "arma"

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterator[Fit]:
        form = data.form
        if not form.is_numeric or form.size not in form.shape:
            return
        if as_symbols(data, _FEWEST_DISTINCT - 1) or (grid := exact_grid(data)) is None:
            return
        steps = grid.steps(data.values).reshape(-1)
        start = max(0, steps.size - _FITTED) // 2
        series = standardised(steps[start : start + _FITTED])
        least_gain = _LEAST_GAIN * series.counted if steps.size > _SHORT else 0.0
        least_nats = math.inf
        for solution in sorted(_solutions(series, effort), key=lambda each: each.point.size):
            nats = solution.bic_nats(series.counted)
            if nats < least_nats - least_gain:
                least_nats = nats
                lattice = on_lattice(series, solution, patience=2 if steps.size <= _SEARCHED else 0)
                yield with_noise(form, grid, steps, lattice)

    def read_model(self, coder: Coder, setting: Setting) -> ArmaModel:
        return read_arma(coder, setting.form)


def _solutions(series: StandardSeries, effort: Effort) -> list[Solution]:
    """For each of some numbers of lags, the fit that is the most likely."""
    count = series.counted
    burg = autoregressions(series, min(_MOST_LAGS[effort], count // 3))
    solutions = [burg[order] for order in _ORDERS if order < len(burg)]
    solutions.append(min(burg, key=lambda each: each.bic_nats(count)))
    start, most = max(0, count - _SEARCHED) // 2, min(_MOST_MIXED_LAGS[effort], count // 6)
    part = series._replace(values=series.values[start : start + _SEARCHED])
    orders = [(p, q) for p in range(most + 1) for q in range(most + 1)]
    for each in OrderSearch(part, orders, prior=True).run().values():
        point = each.point if count <= _SEARCHED else np.append(each.point[:-1], 0.0)
        solutions.append(evaluate(series, each.p, point).solution)
    solutions.sort(key=lambda each: -each.nats)
    return list({each.point.size: each for each in solutions}.values())


ARMA = ArmaFamily()
