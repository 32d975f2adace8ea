"""Lossy compression: the centre nearest the data, among models within a budget of bits."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from kcomplex.bounds.explanation import Explanation, Subject
from kcomplex.compressors.compressor import MAX_SYMBOLS
from kcomplex.data.grid import Grid
from kcomplex.data.recorded import record
from kcomplex.data.symbols import Symbols, as_symbols
from kcomplex.data.value import Data
from kcomplex.families.balls.euclidean import Spectrum, spectra
from kcomplex.families.balls.family import hamming_fits
from kcomplex.families.balls.hamming import as_ball, hamming_fit
from kcomplex.model.model import Fit
from kcomplex.runtime.progress import advance
from kcomplex.witness.methods import method_named

_HALVINGS = 12


def model_within(data: Data, bits: float, symbols: Symbols | None, seed: int = 0) -> Explanation:
    """The model of at most `bits`, header included, whose centre is nearest the data.

    Nearness is the number of changes if the data is given as `symbols`, and else squared error.
    """
    if symbols is None and data.form.is_numeric:
        recorded = record(data, label="data")
        data, grid = recorded.data.bare, recorded.grid
        subject = Subject(data)
        fits = list(_euclidean_fits(data, grid, bits - subject.header_bits("ball")))
    else:
        subject, symbols = Subject(data), symbols or as_symbols(data, MAX_SYMBOLS)
        if symbols is None:
            raise ValueError(
                f"data has over {MAX_SYMBOLS:,} different symbols, too many for bits=: give it as"
                " bytes, or as real numbers"
            )
        fits = _hamming_fits(data, symbols, bits - subject.header_bits("ball"), seed)
        fits += method_named("periodic").fits(data, "default", seed)
    models = [subject.explain(fit) for fit in fits if fit.model.centre is not None]
    if (least := min(model.model_bits for model in models)) > bits:
        raise ValueError(
            f"bits is {bits:g}, and the smallest model of this data takes {math.ceil(least)}:"
            " give at least that"
        )
    affordable = (model for model in models if model.model_bits <= bits)
    return min(affordable, key=lambda model: (_distance(model, symbols), model.model_bits))


def _distance(model: Explanation, symbols: Symbols | None) -> float:
    values, centre = model.subject.data.values, model.model.centre
    assert centre is not None
    if symbols is not None:
        return float(np.count_nonzero(centre.values != values))
    unit = float(np.abs(values.astype(np.float64)).max()) or 1.0
    return float(np.square(centre.values / np.float64(unit) - values / np.float64(unit)).sum())


def _euclidean_fits(data: Data, grid: Grid, budget: float) -> Iterator[Fit]:
    """A constant, and in each basis the finest centre that the budget allows."""
    choices = spectra(data, grid)
    yield (constant := choices[0].fit(choices[0].coarsest))
    for spectrum in choices if constant.parameter_bits <= budget else ():
        yield _finest_within(spectrum, budget, 1 / len(choices))


def _finest_within(spectrum: Spectrum, budget: float, share: float) -> Fit:
    ratio = spectrum.finest / spectrum.coarsest
    return _largest_within(lambda way: spectrum.fit(spectrum.coarsest * ratio**way), budget, share)


def _hamming_fits(data: Data, symbols: Symbols, budget: float, seed: int) -> list[Fit]:
    """The frontier, and a splice of the two centres on either side of the budget."""
    fits = hamming_fits(data.form, symbols, np.random.default_rng(seed))
    within = sum(fit.parameter_bits <= budget for fit in fits)
    if not 0 < within < len(fits):
        return fits
    coarse, fine = (as_ball(fit).indices for fit in fits[within - 1 : within + 1])

    def spliced(way: float) -> Fit:
        cut = round(way * fine.size)
        return hamming_fit(data.form, symbols, np.append(fine[:cut], coarse[cut:]))

    return [*fits, _largest_within(spliced, budget, 1.0)]


def _largest_within(fit_at: Callable[[float], Fit], budget: float, share: float) -> Fit:
    """Halve the way from 0 to 1, along which models grow. `share` is this search's of the work."""
    low, high, best = 0.0, 1.0, fit_at(0.0)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if (fit := fit_at(middle)).parameter_bits <= budget:
            low, best = middle, fit
        else:
            high = middle
        advance(share / _HALVINGS)
    return best
