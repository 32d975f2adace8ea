"""The two-part code of an additive model: its terms, their rounded coefficients, and y."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised, quantise
from kcomplex.coding.values import code_grid
from kcomplex.compressors.compressor import Setting
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.data.recorded import Recorded
from kcomplex.data.typed import Form
from kcomplex.families.additive.basis import (
    CHUNK_ROWS,
    Effect,
    Factor,
    GivenTable,
    Term,
    design_of,
    size_of,
    spans_of,
)
from kcomplex.families.additive.screening import WAVE_BITS
from kcomplex.families.additive.search import TermFit
from kcomplex.model.categorical import Categorical
from kcomplex.model.composed import NoiseModel
from kcomplex.model.model import Fit, ModelReader, parameter_bits
from kcomplex.model.noise_fit import rescaled
from kcomplex.model.regression import (
    Outcome,
    RegressionModel,
    Scaling,
    code_outcome,
    code_weights,
    given_frame,
    location_of,
    standardise,
    unit_of,
    weighted_sum,
    with_chances,
)
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.progress import chunks

_MOST_FUNCTIONS, _MOST_SIZE = 1 << 14, 64
_SCALING_ROWS = 1 << 12


class CodedSum(NamedTuple):
    """Terms, and the weights of an intercept and of their standardised functions."""

    terms: tuple[Term, ...]
    weights: Quantised

    def values(self, given: GivenTable) -> Floats:
        """The sum at each row: the same bits on every machine."""
        scaling, values = _scaling(given, self.terms), np.empty(given.table.shape[1])
        for rows in chunks(values.size, CHUNK_ROWS):
            design = design_of(self.terms, given.marginals, given.table[:, rows])
            values[rows] = weighted_sum(scaling.applied(design.T), self.weights.values)
        return values


@dataclass(frozen=True, eq=False)
class AdditiveModel(RegressionModel):
    """A sum for each class; or one for y's location, and perhaps one that a point mass follows."""

    form: Form
    given: GivenTable = field(repr=False)
    grid: Grid
    noise: Outcome
    sums: tuple[CodedSum, ...]

    family = "additive"

    @property
    def order(self) -> int:
        return sum(len(each.terms) for each in self.sums)

    @property
    def description(self) -> str:
        noise = self.noise
        law = noise.describe(self.grid) if isinstance(noise, NoiseModel) else "classes"
        return f"a sum of {self.order:,} term{'s' * (self.order != 1)}, with {law}"

    @lazy
    def location(self) -> Floats:
        sums = self.sums if isinstance(self.noise, Categorical) else self.sums[:1]
        return location_of([each.values(self.given) for each in sums], self.noise, self.form.size)

    def write(self, coder: Coder) -> None:
        _code_model(coder, self)


def two_part_fit(given: GivenTable, y: Recorded, fits: Sequence[TermFit], noise: Outcome) -> Fit:
    """Round the posterior means as finely as the rows are worth."""
    sums = tuple(_rounded(given, each, unit_of(noise)) for each in fits)
    model = _with_chances(AdditiveModel(y.data.form, given, y.grid, noise, sums))
    if isinstance(model.noise, NoiseModel):
        noise, data_bits = rescaled(model.noise, y.steps, model.location)
        model = replace(model, noise=noise)
    else:
        data_bits = model.noise.data_bits(model.location, y.steps)
    return Fit(model, parameter_bits(model), data_bits)


def _rounded(given: GivenTable, fitted: TermFit, unit: float) -> CodedSum:
    count, spans = given.table.shape[1], spans_of(fitted.terms)
    terms = sorted(fitted.terms, key=lambda term: (_template(term), term))
    twos, centres, spreads = _scaling(given, terms)
    order = np.array([at for term in terms for at in np.r_[spans[term]]], np.intp)
    varies = np.isfinite(spreads)
    order, sizes = order[varies], np.ldexp(spreads, twos)[varies]
    # The posterior as the R of a least-squares problem, whose noise has the variance unit².
    triangle = np.zeros((order.size + 2, order.size + 2))
    root = np.linalg.qr(fitted.root[:, order[::-1]] * sizes[::-1], "r")
    triangle[1:-1, 1:-1] = np.linalg.inv(root).T[::-1, ::-1]
    triangle[1:-1, -1] = triangle[1:-1, 1:-1] @ (fitted.coefficients[order] * sizes)
    offsets = (fitted.centres[order] - np.ldexp(centres, twos)[varies]) / sizes
    level = fitted.intercept + fitted.centres @ fitted.coefficients
    triangle[0], triangle[-1, -1] = math.sqrt(fitted.mass) * np.r_[1, offsets, level], count**0.5
    weights, multiples = quantise(triangle * unit, count), np.zeros(varies.size, np.int64)
    multiples[varies] = weights.multiples[1:]
    kept = {term: multiples[own] for term, own in spans_of(terms).items() if multiples[own].any()}
    multiples = np.concatenate([weights.multiples[:1], *kept.values()])
    return CodedSum(tuple(kept), weights._replace(multiples=multiples))


def _scaling(given: GivenTable, terms: Sequence[Term]) -> Scaling:
    """Of the terms' functions, on an even sample of the rows."""
    sample = given.table[:, :: given.table.shape[1] // _SCALING_ROWS + 1]
    return standardise(design_of(terms, given.marginals, sample).T)[1]


def _with_chances(model: AdditiveModel) -> AdditiveModel:
    if isinstance(model.noise, Categorical) or len(model.sums) == 1:
        return model
    return replace(model, noise=with_chances(model.noise, model.sums[1].values(model.given)))


def _template(term: Term) -> list[tuple[Effect, int]]:
    """A term but for its columns. Their levels and values may cut its sizes short."""
    return [(each.effect, 1 if each.effect is Effect.LEVELS else each.size) for each in term]


def _code_model(coder: Coder, model: AdditiveModel) -> AdditiveModel:
    count, given, known = model.form.size, model.given, iter(model.sums)
    grid, (noise, chances) = code_grid(coder, model.grid), code_outcome(coder, count, model.noise)
    sums = []
    for _ in range(1 + chances if isinstance(noise, NoiseModel) else _scored(noise.classes)):
        wanted = next(known, None)
        terms = _code_terms(coder, given, wanted.terms if wanted else ())
        size = sum(map(size_of, terms))
        weights = code_weights(coder, noise, count, size, wanted.weights if wanted else None)
        sums.append(CodedSum(terms, weights))
    return AdditiveModel(model.form, given, grid, noise, tuple(sums))


def _scored(classes: int) -> int:
    return classes if classes > 2 else classes - 1


def _code_terms(coder: Coder, given: GivenTable, terms: Sequence[Term]) -> tuple[Term, ...]:
    """In rising order of template, so that most terms need only their distance from the last."""
    blank: Term = (Factor(0, Effect.LINE),)
    coded: list[Term] = []
    template, functions, width = _template(blank), 0, len(given.marginals)
    for at in range(coder.natural(len(terms))):
        term, last = terms[at] if terms else blank, coded[-1][0].column if coded else 0
        term = (term * 2)[: 2 if coder.decoding else len(term)]
        if coder.flag(_template(term) == template):
            columns = [last + coder.natural(term[0].column - last)]
        else:
            template = [
                (Effect(coder.uniform(effect, len(Effect))), 1 + coder.natural(size - 1))
                for effect, size in _template(term)[: 1 + coder.flag(len(term) == 2)]
            ]
            columns = [coder.uniform(term[0].column, width)]
        columns += [coder.uniform(term[1].column, width)] if template[1:] else []
        parts = zip(columns, template, term, strict=False)
        coded.append(tuple(_code_factor(coder, given, j, *kind, f.place) for j, kind, f in parts))
        functions += size_of(coded[-1])
        require(0 < functions - at <= _MOST_FUNCTIONS - at, "an additive model is too large")
    return tuple(coded)


def _code_factor(
    coder: Coder, given: GivenTable, column: int, effect: Effect, size: int, place: float
) -> Factor:
    require(column < len(given.marginals) and size <= _MOST_SIZE, "a term is out of range")
    marginal = given.marginals[column]
    possible = marginal.distinct if effect is Effect.MISSING else marginal.varies
    require(possible and (marginal.shift or effect is not Effect.LOG), "a term does not suit X")
    if effect in (Effect.ABOVE, Effect.BELOW):
        values = np.unique(given.table[column])[: marginal.distinct - 1]
        place = values[coder.uniform(int(np.searchsorted(values, place)), values.size)]
        return Factor(column, effect, 1, float(place))
    if effect is Effect.WAVE:
        multiple = coder.natural(round(place * 2**WAVE_BITS))
        require(size % 2 == 0 and multiple < 1 << 40, "a wave is out of range")
        return Factor(column, effect, size, multiple / 2**WAVE_BITS)
    if effect is Effect.LEVELS:
        return Factor(column, effect, marginal.knots.size)
    return Factor(column, effect, size if effect >= Effect.SMOOTH else 1)


class AdditiveReader(ModelReader):
    """Reads what `MDLRegressor` and `MDLClassifier` wrote."""

    name = "additive"

    def read_model(self, coder: Coder, setting: Setting) -> AdditiveModel:
        given = GivenTable.of(given_frame(setting), setting.observed)
        blank = AdditiveModel(setting.form, given, Grid(1, 0), Categorical(1), ())
        return _with_chances(_code_model(coder, blank))


ADDITIVE = AdditiveReader()
