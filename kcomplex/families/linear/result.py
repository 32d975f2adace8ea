"""`FeatureSelection`: the chosen columns, and what their regression predicts."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.data.column import Column
from kcomplex.families.linear.candidates import FeatureCandidates, Unrounded
from kcomplex.families.linear.model import FeatureModel
from kcomplex.model.categorical import Categorical
from kcomplex.model.composed import NoiseModel
from kcomplex.model.laws import LINK_STEPS, Continuous
from kcomplex.model.noise_fit import unrounded
from kcomplex.model.predictive import Predictive, check_level, interval
from kcomplex.model.regression import (
    balanced_shocks,
    location_of,
    read_covariates,
    straightened,
    with_chances,
)
from kcomplex.model.scales import Rows, read_sigma
from kcomplex.model.summary import listed, location_name, summary_text, terms_frame
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.text import printable
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class FeatureSelection(Selection[FeatureCandidates]):
    """The best subset of each size, ranked. A candidate's `order` is its number of columns.

    Attributes
    ----------
    classes : ndarray or None
        The values of a y that holds labels, or only two amounts.
    """

    y_column: Column
    classes: NDArray[Any] | None = None

    def __repr__(self) -> str:
        far = int(self.candidates.y.far.sum())
        notes = f"; {far:,} far value{'s' * (far > 1)} set aside" * bool(far)
        return f"{super().__repr__()[:-1]}{notes})"

    @property
    def features(self) -> list[Hashable]:
        """The chosen columns, in X's order: their indices, or names for a DataFrame."""
        return self._named(self.best_index)

    @property
    def support(self) -> NDArray[np.bool_]:
        """For each column of X, whether it was chosen."""
        return np.isin(np.arange(self.candidates.expansion.width), self._model.columns)

    @property
    def target(self) -> str:
        """What the regression is linear for: y, its root or logarithm, or a law's link."""
        if self.classes is None:
            return location_name(self._noise, self._model.grid)
        of = f" of {self.classes[-1]}" * (self.classes.size == 2)
        return printable(f"log odds{of} against {self.classes[0]}")

    @property
    def coefficients(self) -> Floats:
        """Those of `terms` after the intercept, in your units: one for each plain numeric feature.

        Among three or more classes there is a row for each but the first.
        """
        return np.array(self.best.estimates["coefficients"])

    @property
    def intercept(self) -> Any:
        """In the units of `target`."""
        return self.best.estimates["intercept"]

    @property
    def terms(self) -> "pandas.DataFrame":
        """The intercept and each regressor, with its estimate and std_error given the choice."""
        expansion, model = self.candidates.expansion, self._model
        names = [
            "1",
            *(name for at in model.columns for name in expansion.names(at, model.shapings)),
        ]
        if self.classes is not None and self.classes.size != 2:
            names = [f"[{label}] {name}" for label in self.classes[1:] for name in names]
        estimates = np.column_stack([np.ravel(self.intercept), np.atleast_2d(self.coefficients)])
        with np.errstate(over="ignore"):
            errors = [np.hypot.reduce(model.to_units[0] @ each.root, 1) for each in self._fit.sums]
        if self.classes is None and len(errors) > 1 and (atom := self._noise.atom):
            value, matrix = model.grid.in_units(atom.value), model.to_units[0]
            factor = 1 / (LINK_STEPS * matrix[0, 0])
            names += [f"[log odds of {value:.12g}] {name}" for name in names]
            estimates = np.append(estimates, matrix @ self._fit.sums[1].values * factor)
            errors[1] *= factor
        return terms_frame(names, estimates.ravel(), np.abs(np.ravel(errors)))

    @property
    def chosen_columns(self) -> Floats:
        """The values of `features`, by row: dates in days, and labels as codes."""
        return self.candidates.expansion.frame.numbers[:, self.support]

    @property
    def y(self) -> NDArray[Any]:
        """The y of each row; NaN or None where it is missing."""
        values, missing, labels = (
            self.y_column.values,
            self.y_column.missing,
            self.y_column.categories,
        )
        values = values.copy() if labels is None else labels.take(values, mode="clip")
        gap: Any = np.nan if labels is None else None
        return np.where(missing, gap, values) if missing.any() else values

    @property
    def name(self) -> str:
        """What y is called."""
        return "y" if self.y_column.name is None else str(self.y_column.name)

    @property
    def fitted(self) -> NDArray[Any]:
        """The prediction for each row, in your order."""
        return self.predict(self.candidates.expansion.frame)

    @property
    def outliers(self) -> list[int]:
        """The positions of the rows that the fit sets aside. Usually none."""
        y, noise = self.candidates.y, self._model.noise
        wild = noise.outlier_places if isinstance(noise, NoiseModel) else np.zeros(0, np.intp)
        found: list[int] = np.union1d(
            np.flatnonzero(y.observed)[wild], np.flatnonzero(y.far)
        ).tolist()
        return found

    @property
    def exact(self) -> bool:
        """Whether the search proved that no subset fits better than the candidate of its size."""
        return self.candidates.exact

    @property
    def precision(self) -> float:
        """The step to which y is coded."""
        return self.candidates.y.grid.precision

    @overload
    def predict(self, X: object, return_std: Literal[False] = False) -> NDArray[Any]: ...

    @overload
    def predict(self, X: object, return_std: Literal[True]) -> tuple[Floats, Floats]: ...

    def predict(self, X: object, return_std: bool = False) -> Any:
        """The mean of y at new rows, whatever the transform and law; of labels, the likeliest.

        Parameters
        ----------
        X : array or DataFrame
            Rows with all the columns that were selected from. If those had names, a DataFrame
            needs only the chosen ones, in any order.
        return_std : bool
            Also give the standard deviation of each new value: the noise's and the fit's together.
        """
        if self.classes is not None and self.y_column.kind == "category" and not return_std:
            return self.classes[self.predict_proba(X).argmax(axis=1)]
        new, (unit, offset) = self._predictive(X, None), self._units
        mean = new.mean() * unit + offset
        return (mean, new.std() * unit) if return_std else mean

    def predict_proba(self, X: object) -> Floats:
        """For each new row, the chance of each of `classes`."""
        if self.classes is None:
            raise ValueError("y holds amounts, not classes: use predict and interval")
        design, law = self._design(X), Categorical(self.classes.size)
        sums = [each.sums(design) for each in self._fit.sums]
        return law.probabilities(location_of(sums, law, len(design)))

    def interval(
        self, X: object, level: float = 0.95, *, sigma: object = None
    ) -> tuple[Floats, Floats]:
        """The lower and upper ends of the range that holds a new y at each row with chance `level`.

        It follows the noise's law, and includes the doubt about the coefficients. If errors were
        stated, `sigma` gives those of the new rows; by default they are the median one.
        """
        if sigma is not None and self._noise.rows.sigma is None:
            raise ValueError("sigma is for a regression that was fitted with sigma: leave it out")
        low, high = interval([(1.0, self._predictive(X, sigma))], check_level(level))
        unit, offset = self._units
        return low * unit + offset, high * unit + offset

    def summary(self) -> str:
        """The model in words, its terms with standard errors, the noise, and any outliers."""
        model, outliers = self._model, self.outliers
        gaps, width = int(self.y_column.missing.sum()), self.candidates.expansion.width
        data = f"{len(self.y_column) - gaps:,} rows" + f", and {gaps:,} without y" * bool(gaps)
        heading = {
            "data": data + f"; y is {printable(self.name)}" * (self.name != "y"),
            "model": f"{self.target} is linear in {model.order:,} of {width:,} columns",
        }
        footing = {
            "noise": self._noise.describe(model.grid) if self.classes is None else "",
            "outliers": f"row{'s' * (len(outliers) > 1)} {listed(outliers)}" * bool(outliers),
        }
        return summary_text(heading, self.terms, footing | self._choice_lines)

    def frame(self, criteria: Iterable[str]) -> "pandas.DataFrame":
        """The table, with only these criteria. Its last column has each candidate's features."""
        named = [self._named(index) for index in range(len(self.candidates.names))]
        return super().frame(criteria).assign(features=named)

    def to_dict(self) -> dict[str, Any]:
        """The choice with its coefficients, and each candidate's score, ready for JSON."""
        result = super().to_dict()
        for index, candidate in enumerate(result["candidates"]):
            named = self._named(index)
            candidate["features"] = [each if type(each) is int else str(each) for each in named]
        return result | {
            "features": result["candidates"][self.best_index]["features"],
            "target": self.target,
            "terms": self.terms.to_dict("records"),
            "coefficients": self.coefficients.tolist(),
            "intercept": np.asarray(self.intercept).tolist(),
            "precision": self.precision,
            "outliers": self.outliers,
            "exact": self.exact,
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw y against its predictions, or against the column if only one amount was chosen."""
        from kcomplex.plots.features import plot_features

        return plot_features(self, ax)

    @property
    def _model(self) -> FeatureModel:
        assert isinstance(self.best.model, FeatureModel)
        return self.best.model

    @property
    def _noise(self) -> NoiseModel:
        if (
            not isinstance(noise := self._model.noise, NoiseModel)
            or self.y_column.kind == "category"
        ):
            raise ValueError("y holds labels, which have no spread: use predict_proba")
        return noise

    @property
    def _units(self) -> tuple[float, float]:
        if self.classes is None:
            return self.precision, self._model.grid.offset
        return float(self.classes[1]) - float(self.classes[0]), float(self.classes[0])

    @lazy
    def _fit(self) -> Unrounded:
        return self.candidates.unrounded(self.best_index)

    @lazy
    def _known(self) -> tuple[Predictive, float]:
        """The distribution at the fitted rows, and the ceiling of any exponential growth."""
        noise, fit, model, steps = self._noise, self._fit, self._model, self.candidates.y.steps
        design = self.candidates.design(self.best_index)
        location, variances = fit.sums[0].sums(design), fit.sums[0].variances(design)
        noise = with_chances(noise, fit.sums[1].sums(design)) if fit.sums[1:] else noise
        if noise.plain and not noise.plain.law and fit.deviation:
            noise = replace(noise, law=Continuous(scale=fit.deviation))
        else:
            noise = unrounded(noise.bound(location), steps, location, variances)
        shocks = balanced_shocks(noise, location, steps)
        powers = all(each.power == 2 for each in model.shapings.values())  # A power law goes on.
        ceiling = np.inf if powers else np.delete(location, noise.outlier_places).max()
        return Predictive.of(noise, location, None, 0.0, fit.freedom, shocks), ceiling

    def _predictive(self, X: object, sigma: object) -> Predictive:
        (known, ceiling), design, weights = self._known, self._design(X), self._fit.sums[0]
        noise, count = known.noise, len(design)
        rows = Rows(
            count, sigma=None if sigma is None else read_sigma(sigma, count) / self.precision
        )
        if noise.rows.width:
            rows = rows._replace(covariates=self._fit.sums[1].sums(design)[:, None])
        location = straightened(noise, weights.sums(design), ceiling)
        variances = weights.variances(design) if known.freedom else np.inf
        return Predictive.of(noise, location, rows, variances, known.freedom, known.shocks)

    def _named(self, index: int) -> list[Hashable]:
        return self.candidates.expansion.frame.labels(self.candidates.columns[index])

    def _design(self, X: Any) -> Floats:
        expansion, model, frame = self.candidates.expansion, self._model, read_covariates(X)
        names, places = expansion.frame.names, list(model.columns)
        if names is not None and frame.names is not None and len(set(names)) == len(names):
            for name in self.features:
                if (count := frame.names.count(name)) != 1:
                    fault = "repeats the" if count else "has no"
                    raise ValueError(f"X {fault} column {name!r}, which the model needs once")
            places = [frame.names.index(name) for name in self.features]
        elif frame.shape[1] != expansion.width:
            raise ValueError(
                f"X has the shape {np.shape(X)}: give rows of all the {expansion.width:,} columns"
                " that were selected from"
            )
        new = np.empty((frame.shape[0], len(places)))
        for at, (column, place) in enumerate(zip(model.columns, places, strict=True)):
            new[:, at] = expansion.variable(column).numbers(frame.columns[place])
        return expansion.design(model.columns, model.shapings, new)
