"""The laws that may suit one column's values: contingency tables, and regressions."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import IDENTITY, LOG
from kcomplex.coding.coder import natural_bits
from kcomplex.coding.coefficients import quantise
from kcomplex.data.grid import Grid
from kcomplex.families.linear.design import Design, Totals
from kcomplex.families.linear.regression import Regression
from kcomplex.families.linear.search import LocalSearch
from kcomplex.families.table.columns import (
    MOST_GROUPINGS,
    MOST_REGRESSORS,
    Contingency,
    LinearLaw,
    location_of,
)
from kcomplex.families.table.earlier import EarlierColumns, Grouping, Regressor
from kcomplex.families.table.frequencies import Frequencies
from kcomplex.model.composed import NoiseModel, Steps, Working
from kcomplex.model.noise_fit import Parts, rescaled
from kcomplex.model.noise_search import Located, choose_noise
from kcomplex.model.scales import Rows
from kcomplex.model.transforms import UNTRANSFORMED, transforms_of_y

_SEARCHED_ROWS = 1 << 12
_MANY_LEVELS = 64  # With fewer, the slow parts of a noise model gain next to nothing.
_NAMING_BITS = 3.0
_REACH = 8.0  # In ranges of the middle 80%. The choice of regressors sees no value further out.


class ColumnTask(NamedTuple):
    """Values to explain, at some rows of a table."""

    earlier: EarlierColumns
    before: list[int]
    rows: NDArray[np.intp]
    values: Steps
    total: int  # The number of values in the whole column.
    differenced: bool = False


class Screened(NamedTuple):
    """The regressors that least squares would take, and about the length that they give."""

    bits: float
    path: list[tuple[Regressor, ...]]  # From none up to those.


def contingencies(task: ColumnTask, possible: list[Grouping]) -> Iterator[Contingency]:
    """Tables with one more grouping at a time, while that pays."""
    chosen: tuple[Grouping, ...] = ()
    levels, places = np.unique(task.values, return_inverse=True)

    def table(groupings: tuple[Grouping, ...]) -> tuple[float, Frequencies]:
        count = math.prod(each.size for each in groupings)
        found = Frequencies.of(
            levels, places, task.total + 1, task.earlier.groups(groupings, task.rows), count
        )
        naming_bits = sum(
            natural_bits(each.levels) + math.log2(len(task.before)) for each in groupings
        )
        return naming_bits + found.table.parameter_bits + found.table.data_bits, found

    bits, found = table(chosen)
    while True:
        yield Contingency(chosen, found)
        room = (task.total + 1) // math.prod(each.size for each in chosen)
        tried = {
            each: table((*chosen, each))
            for each in possible
            if each.size <= room and levels.size > 1
        }
        possible = sorted(
            (each for each in tried if tried[each][0] < bits), key=lambda each: tried[each][0]
        )
        if not possible:
            return
        chosen, (bits, found) = (*chosen, possible[0]), tried[possible[0]]
        possible = possible[1:9] if len(chosen) < MOST_GROUPINGS else []


def screened(task: ColumnTask, pool: list[Regressor]) -> Screened:
    """Search subsets for the values and for their logarithms, on a sample of the rows."""
    count = task.rows.size
    sample = np.sort(np.random.default_rng(0).permutation(count)[:_SEARCHED_ROWS])
    if task.differenced:
        columns = task.earlier.design(pool, task.rows, True)[sample]
    else:
        columns = task.earlier.design(pool, task.rows[sample], False)
    steps, found = task.values[sample], []
    for transform in [
        UNTRANSFORMED,
        *(each for each in transforms_of_y(steps) if each.power == LOG),
    ]:
        response, widths = transform.held(steps), transform.slopes(steps)
        if transform.power == IDENTITY:
            low, high = np.quantile(response, [0.1, 0.9])
            if high > low:
                response = response.clip(low - _REACH * (high - low), high + _REACH * (high - low))
        design = Design(columns, Totals(response, np.ones(steps.size), len(pool)))
        blur, fixed = np.square(widths).mean() / 24, -np.log2(widths).mean()

        def cost(size: int, squares: float, design: Design = design, blur: float = blur) -> float:
            spread = math.log2(design.empty.squares / max(squares, design.floor)) / 2
            each = _NAMING_BITS + math.log2(count) / 2 + max(spread - 1, 0) / 2
            variance = squares / max(design.count - size / 2, 1) + blur
            return design.count / 2 * math.log2(2 * math.pi * math.e * variance) + size * each

        most = min(design.width, steps.size // 3, MOST_REGRESSORS)
        searchable = most and design.empty.squares > design.floor
        path = LocalSearch(design, most, cost).run() if searchable else [design.empty]
        costs = [cost(len(each.members), each.squares) for each in path]
        subsets = [
            tuple(pool[at] for at in sorted(design.kept[list(each.members)]))
            for each in path[: int(np.argmin(costs)) + 1]
        ]
        found.append(Screened(count * (min(costs) / steps.size + fixed), subsets))
    return min(found)


def linear_law(
    task: ColumnTask, regressors: tuple[Regressor, ...], plain: bool
) -> tuple[LinearLaw, float]:
    """A regression, with Gaussian noise if `plain`; and the length of the values under it."""
    design, count = task.earlier.design(regressors, task.rows, task.differenced), task.rows.size

    def fit(working: Working, _: NoiseModel | None = None) -> Located:
        found = Regression.of(design, working.response, working.weights)
        bits = (len(regressors) + 1) * math.log2(count) / 2
        return Located(found.weights.sums(design), bits, 0.0, (found, working.used))

    noise = NoiseModel(Rows(count))
    located = fit(Working(task.values.astype(np.float64), np.ones(count), 1.0))
    if not plain:
        many = np.unique(task.values).size > _MANY_LEVELS
        warps = many or bool(task.values.min() > 0)
        parts = Parts(scales=many, by_location=many, robust=many, transforms=warps)
        noise, located, *_ = choose_noise(
            task.values, Grid(1, 0), noise.rows, fit, parts, first=located
        )
    weights = quantise(located.fitted[0].weights.triangle, max(located.fitted[1], 1))
    noise, bits = rescaled(noise, task.values, location_of(design, weights))
    return LinearLaw(regressors, noise, weights), bits
