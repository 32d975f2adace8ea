"""From a fitted process to a model: the noise that suits it, and its two lengths."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kcomplex.coding.cells import code_cells
from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.data.value import Form
from kcomplex.families.arma.lattice import on_lattice
from kcomplex.families.arma.model import ArmaModel, Estimator, code_outlying, predicted
from kcomplex.families.arma.scoring import Solution
from kcomplex.families.arma.specification import Specification
from kcomplex.families.arma.timeline import Timeline
from kcomplex.families.arma.working import ObservedSteps, WorkingSeries
from kcomplex.model.composed import NoiseModel
from kcomplex.model.laws import Continuous
from kcomplex.model.model import Fit, parameter_bits
from kcomplex.model.named_outliers import NamedOutliers
from kcomplex.model.noise import Noise, fit_noise, rounded_scale
from kcomplex.model.scales import Rows

_SEARCHED = 1 << 13  # On more values the Fisher information alone chooses the lattice.
_SAMPLE = 1 << 11  # Errors that choose the noise's law,
_SCALE_SAMPLE = 1 << 13  # and its scale where the grid is coarse, since that takes a search.
_COARSE_SCALE = 2.5
_SETTLED = 1 + 1e-7  # A variance under this is the noise's own, as far as any length can tell.


@dataclass(frozen=True, eq=False)
class GridSeries:
    """A series on its grid, of which models can be made."""

    form: Form
    grid: Grid
    timeline: Timeline
    observed: ObservedSteps

    def two_part(
        self,
        series: WorkingSeries,
        specification: Specification,
        solution: Solution,
        estimator: Estimator | None = None,
    ) -> Fit:
        """The model nearest to a solution of `series`, which is this one or a part of it."""
        observed, transform = self.observed, specification.transform
        patience = 2 if observed.steps.size <= _SEARCHED else 0
        lattice = on_lattice(series, specification, solution, patience)
        steps, wild, used_up = observed.steps, observed.outliers, specification.used_up
        kept = np.delete(np.arange(steps.size), wild) if wild.size else slice(None)
        rough = series.spread * math.sqrt(solution.variance)
        means, variances = predicted(observed, specification, lattice, rough)
        noise = NoiseModel(Rows(steps.size), transform=transform)
        errors = noise.errors(means, steps) / np.sqrt(variances)
        tails, scale = noise_of(errors[kept][min(used_up, observed.kept.size - 1) :])
        noise = replace(noise, law=Continuous(tails, scale := rounded_scale(scale, steps.size)))
        if used_up and observed.kept.size < observed.length:  # The gains depend on the scale.
            means, variances = predicted(observed, specification, lattice, scale)
        else:
            variances[:used_up] *= (rough / scale) ** 2

        coder, early = Coder(), variances[kept] > _SETTLED
        early[:used_up] = True
        locations, widths = means[kept], scale * np.sqrt(variances[kept][early])
        laws = np.column_stack([locations[early], widths, np.zeros(widths.size)])
        code_cells(coder, noise.cells, laws, observed.kept[early])
        later = replace(noise, rows=Rows(early.size - widths.size))
        later_bits = (
            later.data_bits(locations[~early], observed.kept[~early]) if later.rows.size else 0
        )
        if wild.size:
            named = NamedOutliers.fitted(
                wild, steps[wild], noise.centres(means[wild]), noise.miss_unit
            )
            noise = replace(noise, outliers=named)
            code_outlying(coder, noise, means[wild], steps[wild])
        model = ArmaModel(self.form, self.grid, self.timeline, lattice, noise, estimator)
        return Fit(model, parameter_bits(model), coder.ideal_bits + later_bits)


def noise_of(errors: Floats) -> Noise:
    """The law and scale that suit these errors."""
    noise, _ = fit_noise(thinned(errors, _SAMPLE))
    if errors.size <= 2 * _SAMPLE:
        return noise
    coarse = noise.scale < _COARSE_SCALE
    enough = max(_SCALE_SAMPLE, errors.size // 16)
    return fit_noise(thinned(errors, enough) if coarse else errors, [noise.law])[0]


def thinned(errors: Floats, size: int) -> Floats:
    """About so many of them. Steps of the golden ratio fall in with no period of the series."""
    if errors.size <= 2 * size:
        return errors
    places = np.arange(size) * (math.sqrt(5) - 1) / 2 % 1 * errors.size
    return np.asarray(errors[places.astype(np.int64)])
