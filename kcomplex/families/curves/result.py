"""`CurveSelection`: the curves through some points, and what they predict."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kcomplex.data.aliases import Floats
from kcomplex.data.column import Column
from kcomplex.data.recorded import Recorded
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.candidates import CurveCandidates
from kcomplex.families.curves.criteria import exact_fits
from kcomplex.families.curves.model import CurveModel, LinearCurve
from kcomplex.families.curves.prediction import AS_IT_IS, GOING_ON, LAWFUL, LEVELLING, TAME, Average
from kcomplex.model.predictive import check_level
from kcomplex.model.scales import read_sigma
from kcomplex.model.summary import TOSS_UP_BITS, listed, location_name, summary_text, terms_frame
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import check_choice
from kcomplex.runtime.text import printable
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

    from kcomplex.structure.result import StructureFunction

Name: TypeAlias = tuple[str, int]

_MOST_LAW_TERMS = 8  # An exact fit with more is likely an approximation, and is not extrapolated.
_OTHER_COURSES = {TAME: (GOING_ON, LEVELLING), LAWFUL: (GOING_ON,), AS_IT_IS: ()}
_HANDOVER = 0.1  # In ranges of x: this far out, the mixture gives way to a formula that wins.
_CLEAR_NOISES = 10.0  # Where y varies by far more, it goes on alone. Tuned on real curves.
_FITS = ("shrunk", "least-squares", "coded")
_LONG_FORMULA = 160
_SLIGHT_WEIGHT = 0.01  # A branch with less is left out of an interval.


@dataclass(frozen=True, eq=False, repr=False)
class CurveSelection(Selection[CurveCandidates]):
    """Curves through some points, ranked by one criterion. `select_curve` makes it."""

    x_column: Column
    y_column: Column
    recorded: Recorded

    def __repr__(self) -> str:
        far = int(self.recorded.far.sum())
        notes = f"; {far:,} far value{'s' * (far > 1)} set aside" * bool(far)
        notes += "; a toss-up" * (self.toss_up is not None)
        return f"{super().__repr__()[:-1]}{notes})"

    @property
    def precision(self) -> float:
        """The step of the grid on which y is coded."""
        return self.recorded.grid.precision

    @property
    def x(self) -> NDArray[Any]:
        """The x of each point, in your order. Dates with a zone are in UTC."""
        return self.x_column.values.copy()

    @property
    def y(self) -> NDArray[Any]:
        """The y of each point, in your order; NaN where it is missing."""
        values, missing = self.y_column.values, self.y_column.missing
        return np.where(missing, np.nan, values) if missing.any() else values.copy()

    @property
    def names(self) -> tuple[str, str]:
        """What x and y are called."""
        x, y = self.x_column.name, self.y_column.name
        return "x" if x is None else str(x), "y" if y is None else str(y)

    @property
    def x_unit(self) -> Any:
        """What one unit of x is in `formula`, if x holds dates or durations."""
        return self.candidates.points.axis.frame.unit

    @property
    def fitted(self) -> Floats:
        """The predicted curve at each point, in your order."""
        return self.predict(self.x_column)  # type: ignore[call-overload, no-any-return]

    @property
    def formula(self) -> str:
        """The mean of y under `best`, as an expression in x, in your units."""
        return self._curve(self.best_index).formula

    @property
    def coefficients(self) -> dict[str, float]:
        """The terms of the curve in `formula`, and their factors."""
        return self._curve(self.best_index).coefficients

    @property
    def terms(self) -> "pandas.DataFrame":
        """The same as a table of term, estimate and std_error, given the model that was chosen."""
        model = self._curve(self.best_index)
        return terms_frame(
            model.coefficients, [*model.coefficients.values()], model.standard_errors
        )

    @property
    def noise_std(self) -> float:
        """The standard deviation of y about the curve, outliers apart; its RMS, if it varies."""
        axis, variances = self.candidates.points.axis, []
        for average in self._averages:
            plain = average.branch.all_fits[0].sample.weights is None
            plain = plain and average.branch.noise.plain is not None
            variances.append(
                average.noise if plain else np.square(average.at(axis, TAME, False).std()).mean()
            )
        return (
            math.sqrt(np.average(variances, weights=[each.weight for each in self._averages]))
            * self.precision
        )

    @property
    def outliers(self) -> list[int]:
        """The indices of the points that the choice sets aside."""
        points, places = self.candidates.points, np.flatnonzero(self.recorded.observed)
        wild = points.axis.sorted(places)[self._curve(self.best_index).noise.outlier_places]
        found: list[int] = np.union1d(wild, np.flatnonzero(self.recorded.far)).tolist()
        return found

    @property
    def toss_up(self) -> Name | None:
        """The runner-up's family and order, if it loses by under 3 bits: odds of 8 to 1."""
        if not self.margin < TOSS_UP_BITS:
            return None
        scores = self.scores().copy()
        scores[self.best_index] = np.inf
        return self.candidates.names[int(np.nanargmin(scores))]  # type: ignore[return-value]

    @overload
    def predict(
        self,
        x: ArrayLike,
        return_std: Literal[False] = False,
        *,
        candidate: Name | None = None,
        fit: str | None = None,
        tame: bool = True,
    ) -> Floats: ...

    @overload
    def predict(
        self,
        x: ArrayLike,
        return_std: Literal[True],
        *,
        candidate: Name | None = None,
        fit: str | None = None,
        tame: bool = True,
    ) -> tuple[Floats, Floats]: ...

    def predict(
        self,
        x: ArrayLike,
        return_std: bool = False,
        *,
        candidate: Name | None = None,
        fit: str | None = None,
        tame: bool = True,
    ) -> Floats | tuple[Floats, Floats]:
        """The mean of y at new x, in y's units, whatever the transform and law.

        Under the mixture this is the average of all the candidates by their weights. Under another
        criterion it is that criterion's choice, with its coefficients refitted.

        Parameters
        ----------
        x : array or scalar
            Numbers, or dates if the curve was fitted to dates.
        return_std : bool
            Also return the standard deviation of a new measurement of y at each x: the error of
            the curve and the noise together. For a range, `interval` is better.
        candidate : (family, order), optional
            Predict with this one row of the table.
        fit : {"shrunk", "least-squares", "coded"}, optional
            For a single candidate: its coefficients under its likeliest prior, by plain least
            squares, or as quantised in its two-part code. The default is "shrunk" for the mixture
            and the two-part code, and for the other criteria the least squares that they judge.
        tame : bool
            Beyond the data, level off a curve that bends, and straighten exponential growth;
            lines, periodic curves, exact laws and a formula that wins go on. False evaluates the
            functions as they are.
        """
        axis, shape = self._new_axis(x)
        whole = candidate is None and fit is None
        averages = self._tempered if whole else self._single(candidate, fit)
        course = self._course if whole else TAME
        if not tame or (not whole and averages[0].curves[0][1].shape.direct):
            course = AS_IT_IS
        parts = [each.at(axis, course, return_std) for each in averages]
        weights, means = (
            [each.weight for each in averages],
            np.array([each.mean() for each in parts]),
        )
        mean = np.average(means, axis=0, weights=weights) if len(parts) > 1 else means[0]
        if course == LAWFUL and (beyond := (axis.places < 0) | (axis.places > 1)).any():
            mean[beyond] = self._law_means(Axis(axis.x[beyond], axis.places[beyond], axis.frame))
        if not return_std:
            return self._in_units(axis, mean, shape)
        variances = np.square([each.std() for each in parts]) + np.square(means - mean)
        std = np.sqrt(np.average(variances, axis=0, weights=weights)) * self.precision
        return self._in_units(axis, mean, shape), axis.unsorted(std).reshape(shape)

    def interval(
        self, x: ArrayLike, level: float = 0.95, *, sigma: ArrayLike | None = None
    ) -> tuple[Floats, Floats]:
        """The lower and upper ends of the range that holds a new y at each x with chance `level`.

        It follows the noise's law, so it need not be symmetric, and includes the doubt about the
        curve. Beyond the data it covers both going on and levelling off. Outliers fall outside it.

        Parameters
        ----------
        sigma : array or scalar, optional
            If errors were stated: those of the new points. By default, as at the nearest x.
        """
        level, (axis, shape) = check_level(level), self._new_axis(x)
        if sigma is not None and self.candidates.points.sigma is None:
            raise ValueError("sigma is for a curve that was fitted with sigma: leave it out")
        errors = (
            None
            if sigma is None
            else axis.sorted(read_sigma(sigma, axis.places.size)) / self.precision
        )

        def ends(course: int, part: Any = slice(None)) -> Floats:
            # A curve that fits worse has no claim to go on: it might do so without bound.
            averages = self._tempered if course == self._course else self._averages
            total = sum(each.weight for each in averages)
            averages = [each for each in averages if each.weight > _SLIGHT_WEIGHT * total]
            some, own = (
                Axis(axis.x[part], axis.places[part], axis.frame),
                None if errors is None else errors[part],
            )
            # Averaging the ends, and not the distributions, gave better scores on real curves.
            parts = np.array([each.interval(some, course, level, own) for each in averages])
            shares = [each.weight for each in averages]
            return np.asarray(parts[0] + np.average(parts - parts[0], 0, shares))

        low, high = ends(self._course)
        beyond = (axis.places < 0) | (axis.places > 1)
        for course in _OTHER_COURSES[self._course] if beyond.any() else ():
            lower, upper = ends(course, beyond)
            low[beyond], high[beyond] = np.fmin(low[beyond], lower), np.fmax(high[beyond], upper)
        return self._in_units(axis, low, shape), self._in_units(axis, high, shape)

    def summary(self) -> str:
        """The model in words, its terms with standard errors, the noise, and any outliers."""
        model, names, outliers = self._curve(self.best_index), self.names, self.outliers
        gaps = int(self.y_column.missing.sum())
        data = f"{len(self.y_column) - gaps:,} points" + f", and {gaps:,} without y" * bool(gaps)
        data += "".join(
            f"; {a} is {printable(b)}" for a, b in zip("xy", names, strict=True) if a != b
        )
        formula = model.formula if len(model.formula) <= _LONG_FORMULA else "long: see `formula`"
        name = location_name(model.noise, model.grid)
        heading = {"data": data, "curve": model.curve, "mean": formula}
        heading["terms of"] = name * (name != "y" and not model.shape.direct)
        choice = self._choice_lines
        if rival := self.toss_up:
            choice["choice"] += f" with {rival[0]} of order {rival[1]}"
        footing = {
            "noise": model.noise.describe(model.grid),
            "std. dev.": f"{self.noise_std:.3g}" + " on average" * (model.noise.plain is None),
            "outliers": f"row{'s' * (len(outliers) > 1)} {listed(outliers)}"
            if outliers
            else "none",
        }
        return summary_text(heading, self.terms, footing | choice)

    def structure_function(self) -> "StructureFunction":
        """The structure functions of y given x, over the candidates that use their whole order."""
        from kcomplex.structure.search import structure_over

        models = (model for at, model in enumerate(self.models) if not self._curve(at).padded)
        return structure_over(self.candidates.subject, tuple(models))

    def to_dict(self) -> dict[str, Any]:
        """The choice with its formula and outliers, and each candidate's score, ready for JSON."""
        result = super().to_dict()
        result["best"] |= {"formula": self.formula, "coefficients": self.coefficients}
        return result | {"precision": self.precision, "outliers": self.outliers}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the points, any outliers, the predicted mean and the 95% interval."""
        from kcomplex.plots.curves import plot_curve

        return plot_curve(self, ax)

    @lazy
    def _is_exact(self) -> bool:
        """Whether the choice fits exactly, with no knots in doubt. No prior should blur that."""
        fit = self.candidates.leader(self.best_index)
        return bool(exact_fits(fit.nested)[fit.candidate])

    @property
    def _course(self) -> int:
        """How the mean goes on beyond the data."""
        if self._is_exact and self._averages[0].curves[0][1].shape.size <= _MOST_LAW_TERMS:
            return AS_IT_IS
        return LAWFUL if self.candidates.leader(self.best_index).nested.shape.direct else TAME

    @lazy
    def _averages(self) -> list[Average]:
        if self._is_exact:
            _, branch, nested, at = self.candidates.leader(self.best_index)
            return [Average(branch, [(1.0, nested.least_squares(at) or nested.shrunk(at))])]
        if self.criterion == "mixture":
            return self.candidates.average(tempered=False)
        return self._single(None, None)

    @lazy
    def _tempered(self) -> list[Average]:
        mixed = self.criterion == "mixture" and not self._is_exact
        return self.candidates.average(tempered=True) if mixed else self._averages

    def _law_means(self, axis: Axis) -> Floats:
        """A winning formula beyond the data. In noisy data the tamed curves keep their share."""
        known, mixed = self.candidates.points, self._tempered
        ends = Axis(known.axis.x[[0, -1]], known.axis.places[[0, -1]], axis.frame)
        (law,), weights = self._single(None, None), [each.weight for each in mixed]
        tamed, edges = (
            np.average([each.at(some, TAME, False).mean() for each in mixed], 0, weights)
            for some in (axis, ends)
        )
        beyond = axis.places - np.clip(axis.places, 0, 1)
        gaps = (edges - law.at(ends, LAWFUL, False).mean())[(beyond > 0).astype(np.intp)]
        own = law.at(axis, LAWFUL, False).mean() + gaps * np.exp(-np.abs(beyond) / _HANDOVER)
        others = [name not in ("formula", "function") for name, _ in self.candidates.names]
        noise = _CLEAR_NOISES * self.noise_std / self.precision
        share = self.weights[others].sum() * (noise / np.hypot(noise, known.steps.std())) ** 2
        return np.asarray(own + share * (tamed - own))

    def _single(self, candidate: Name | None, fit: str | None) -> list[Average]:
        names = list(self.candidates.names)
        if candidate is None:
            index = self.best_index
        elif isinstance(candidate, tuple | list) and tuple(candidate) in names:
            index = names.index((candidate[0], candidate[1]))
        else:
            raise ValueError(
                f"candidate is {candidate!r}: give the family and order of a row of the table,"
                f" such as {names[-1]!r}"
            )
        fit = fit or ("shrunk" if self.candidates.composed else "least-squares")
        check_choice("fit", fit, _FITS)
        plain = self.candidates.plain(index) if fit == "least-squares" else None
        _, branch, nested, at = plain or self.candidates.leader(index)
        curve = nested.least_squares(at) if fit == "least-squares" else nested.shrunk(at)
        if curve is None:
            raise ValueError(
                f"the points do not determine a least-squares fit of {names[index]!r}:"
                " use fit='shrunk', or a lower order"
            )
        if fit == "coded":
            if not isinstance(model := self._curve(index), LinearCurve):
                raise ValueError("fit='coded' is not for formulas: use the model's `centre`")
            curve = curve._replace(mean=model.quantised.values)
        return [Average(branch, [(1.0, curve)])]

    def _new_axis(self, x: Any) -> tuple[Axis, tuple[int, ...]]:
        known, scalar = (
            self.candidates.points.axis,
            not hasattr(x, "__len__") or (np.ndim(x) == 0 and not isinstance(x, Column)),
        )
        if not scalar and not len(x):
            return Axis(known.x[:0], known.places[:0], known.frame), (0,)
        axis = Axis.of([x[()] if isinstance(x, np.ndarray) else x] if scalar else x, known.frame)
        return axis, () if scalar else axis.places.shape

    def _in_units(self, axis: Axis, steps: Floats, shape: tuple[int, ...]) -> Floats:
        return np.asarray(self.recorded.grid.in_units(axis.unsorted(steps))).reshape(shape)[()]

    def _curve(self, index: int) -> CurveModel:
        model = self.candidates.fitted(index).model
        assert isinstance(model, CurveModel)
        return model
