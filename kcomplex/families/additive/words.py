"""A fitted sum's terms in plain words, and what each column adds at any value."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.data.variables import Variable
from kcomplex.families.additive.basis import Effect, Factor, Marginal
from kcomplex.families.additive.sums import Contribution, TermSum

_CURVES = {Effect.SMOOTH, Effect.ROUGH, Effect.POWERS}


def shape_of(
    part: TermSum, marginals: Sequence[Marginal], variables: Sequence[Variable], unit: float
) -> str:
    """The terms of one column or pair. The working scale counts `unit`s."""
    if len(part.terms[0]) > 1:
        return "interaction"
    factors = {term[0].effect: term[0] for term in part.terms}
    column = part.terms[0][0].column
    marginal, variable = marginals[column], variables[column]
    words = []
    if marginal.categorical and factors.keys() - {Effect.MISSING}:
        words.append(f"{marginal.knots.size:,} levels")
    elif factors.keys() & _CURVES or {Effect.LINE, Effect.LOG} <= factors.keys():
        words.append("curve")
    elif Effect.LOG in factors:
        words.append("line in its logarithm")
    elif Effect.LINE in factors:
        slope = part.coefficients[part.terms.index((factors[Effect.LINE],))] * unit
        slope /= marginal.moments[1] * np.ptp(marginal.knots)
        words.append(f"line of slope {slope:.3g}{' a day' * (variable.kind == 'time')}")
    steps = sorted(term[0].place for term in part.terms if term[0].effect is Effect.ABOVE)
    if steps:
        places = ", ".join(_spelt(variable.values(each)) for each in steps[:3])
        words.append(f"step{'s' * (len(steps) > 1)} after {places}{', ...' * (len(steps) > 3)}")
    if wave := factors.get(Effect.WAVE):
        words.append(_period(wave, marginal, variable))
    return ", ".join(words + ["gaps"] * (Effect.MISSING in factors))


def places_along(marginal: Marginal, count: int) -> Floats:
    """Values at which to show a column: its levels, or values spaced evenly and by rank."""
    knots = marginal.knots
    if marginal.categorical or marginal.distinct == knots.size or not marginal.varies:
        return knots
    ranked = np.interp(np.linspace(0, knots.size - 1, count // 2), np.arange(knots.size), knots)
    return np.union1d(ranked, np.linspace(knots[0], knots[-1], count // 2))


def effect_at(
    total: TermSum, marginals: Sequence[Marginal], contribution: Contribution, *values: Floats
) -> Floats:
    """What the terms of a column or a pair add, about their mean, at these values of it."""
    table = np.zeros((len(marginals), values[0].size))
    table[list(contribution.columns)] = values
    return total.part(contribution.columns).values(marginals, table)


def _period(wave: Factor, marginal: Marginal, variable: Variable) -> str:
    period = np.ptp(marginal.knots) / wave.place
    return f"wave of period {period:.4g}{' days' * (variable.kind == 'time')}"


def _spelt(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
