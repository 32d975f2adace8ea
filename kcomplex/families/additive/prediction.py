"""What a fitted additive model says of new rows. It holds none of the old ones."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.families.additive.basis import GivenTable, Marginal
from kcomplex.families.additive.fitting import AmountFit
from kcomplex.families.additive.sums import TermSum
from kcomplex.model.categorical import Categorical
from kcomplex.model.composed import NoiseModel, Steps
from kcomplex.model.predictive import Predictive, Shocks
from kcomplex.model.regression import balanced_shocks, straightened
from kcomplex.model.scales import Rows


class AmountPredictor(NamedTuple):
    """The distribution of y at any rows. Tables have a row for each column of X."""

    marginals: tuple[Marginal, ...]
    sums: tuple[TermSum, ...]  # The location, and perhaps the log odds of a point mass.
    noise: NoiseModel
    grid: Grid
    shocks: Shocks
    freedom: float
    ceiling: float  # Above this location an exponential goes on as a line: no mean explodes.

    @classmethod
    def of(cls, fit: AmountFit, given: GivenTable, steps: Steps, grid: Grid) -> "AmountPredictor":
        """Keep what predictions need of a fit to these rows."""
        table, marginals = given
        sums = tuple(TermSum.of(each, marginals, table) for each in fit[:2] if each)
        noise, usual = fit.noise, fit.located[fit.noise.law_shares(fit.located, steps) > 0]
        ceiling = float(usual.max())
        bare = replace(noise, rows=noise.rows._replace(covariates=None), outliers=None)
        shocks, freedom = (
            balanced_shocks(noise, fit.located, steps),
            usual.size - fit.location.freedom,
        )
        return cls(marginals, sums, bare, grid, shocks, freedom, ceiling)

    def predictive(self, table: Floats, doubt: bool) -> Predictive:
        """In steps of the grid. Only a mean can do without the location's `doubt`."""
        variance = self.sums[0].variances(self.marginals, table) if doubt else 0.0
        return self.about([each.values(self.marginals, table) for each in self.sums], variance)

    def about(self, sums: list[Floats], variance: Floats | float) -> Predictive:
        """Where the sums have these values, and the location this variance."""
        location, *chance = sums
        location = straightened(self.noise, location, self.ceiling)
        rows = Rows(location.size, chance[0][:, None] if chance else None)
        return Predictive.of(self.noise, location, rows, variance, self.freedom, self.shocks)


class LabelPredictor(NamedTuple):
    """The chance of each class at any rows. Of two classes, the first has the score 0."""

    marginals: tuple[Marginal, ...]
    sums: tuple[TermSum, ...]

    def probabilities(self, table: Floats) -> Floats:
        """A column for each class."""
        scores = [np.zeros(table.shape[1])] * (len(self.sums) < 2)
        scores += [each.values(self.marginals, table) for each in self.sums]
        return Categorical(len(scores)).probabilities(np.column_stack(scores))
