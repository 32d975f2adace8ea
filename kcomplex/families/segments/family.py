"""The piecewise family: a series is cut into segments, each with a simple model of its own."""

from collections.abc import Iterator

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
from kcomplex.data.grid import exact_grid
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data
from kcomplex.families.segments.fitting import number_fit, symbol_fit
from kcomplex.families.segments.models import MAX_CELLS, read_pieces
from kcomplex.families.segments.outliers import without_outliers
from kcomplex.families.segments.refine import Problem
from kcomplex.families.segments.search import PartitionPath, segmented
from kcomplex.families.segments.series import SummedSeries, number_series, symbol_series
from kcomplex.families.symbols.alphabet import spell
from kcomplex.model.model import Family, Fit, Model
from kcomplex.numerics.partitions.costs import Cost
from kcomplex.runtime.options import Effort

MAX_SYMBOLS = 1024
NUMBER_COSTS = (Cost.MEAN, Cost.VARIANCE, Cost.TREND)
# Shorter pieces fit a few values exactly, and tell nothing of the noise.
USUAL_LEAST = {Cost.MEAN: 2, Cost.VARIANCE: 5, Cost.TREND: 3, Cost.SYMBOLS: 2}
_FEWEST_VALUES = 8
_MOST_PIECES = {"fast": 1 << 9, "default": 1 << 11, "best": 1 << 13}
_NUMBER_SYMBOLS = 256  # Numbers with more distinct values than this are not tried as symbols,
_FEWEST_NUMBERS = 3  # and those with fewer than this are tried as nothing else.
_WORK = 3_000_000
_SYMBOL_MODELS, _NUMBER_MODELS = 24, 8


def problems(
    series: SummedSeries, costs: tuple[Cost, ...], least: int | None, robust: bool
) -> list[Problem]:
    """Each kind of change, on the series and, if `robust` and it has outliers, without them."""
    cleaned = without_outliers(series) if robust and not series.symbols else None
    sparest = series.size * series.symbols // MAX_CELLS + 1
    return [
        Problem(each, cost, max(least or USUAL_LEAST[cost], sparest, 1 + (cost is Cost.VARIANCE)))
        for each in ([series] if cleaned is None else [cleaned, series])
        for cost in costs
    ]


class Piecewise(Family):
    """Segments of a string, or of one row or column of numbers."""

    name = "piecewise"

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterator[Fit]:
        form = data.form
        if form.size < _FEWEST_VALUES or form.size > max(form.shape):
            return
        least = form.size // _MOST_PIECES[effort]
        least = least if least > max(USUAL_LEAST.values()) else 0
        most = _NUMBER_SYMBOLS if form.is_numeric else MAX_SYMBOLS
        symbols = as_symbols(data, min(most, form.size // 2))
        if symbols and symbols.alphabet.size > 1:
            series = symbol_series(symbols.indices, symbols.alphabet.size)
            path, _ = segmented(problems(series, (Cost.SYMBOLS,), least, False), work=_WORK)
            spelling = spell(form, symbols)
            for index in _offered(path, _SYMBOL_MODELS):
                yield symbol_fit(path.summaries(index), path.bounds[index], spelling)
        if (not symbols or symbols.alphabet.size >= _FEWEST_NUMBERS) and (grid := exact_grid(data)):
            steps = grid.steps(data.values).ravel()
            found = problems(number_series(steps), NUMBER_COSTS, least, True)
            path, _ = segmented(found, work=_WORK)
            for index in _offered(path, _NUMBER_MODELS):
                yield number_fit(path, index, form, grid, steps, index != path.bits.argmin())

    def read_model(self, coder: Coder, setting: Setting) -> Model:
        return read_pieces(coder, setting.form)


def _offered(path: PartitionPath, most: int) -> list[int]:
    """The best partition, its neighbours, and smaller ones. One piece is for other families."""
    best = int(path.bits.argmin())
    spread = np.linspace(1, max(best, 1), most - 2).round().astype(int).tolist()
    return sorted({*spread, best - 1, best + 1} & set(range(1, len(path.bounds))))


PIECEWISE = Piecewise()
