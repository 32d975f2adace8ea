"""`select_curve`: the curve through (x, y) that describes y most briefly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kcomplex.data.grid import rounded
from kcomplex.data.value import as_data
from kcomplex.data.variable import as_column
from kcomplex.families.curves.axis import Axis, Floats
from kcomplex.families.curves.basis import Function, own_basis
from kcomplex.families.curves.candidates import CurveCandidates
from kcomplex.families.curves.criteria import fits_exactly
from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.model import CurveModel
from kcomplex.families.curves.nested_fits import Posterior
from kcomplex.families.curves.polynomial import Polynomials
from kcomplex.families.curves.prediction import averaged
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.search import search
from kcomplex.families.curves.shape import MAX_ORDER
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.parallel import check_jobs
from kcomplex.runtime.progress import Progress
from kcomplex.selection.criteria import CRITERIA
from kcomplex.selection.result import Selection
from kcomplex.witness.methods import method_named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from kcomplex.structure.result import StructureFunction

Name: TypeAlias = tuple[str, int]

MAX_POINTS = 1 << 24
FAMILIES = ("polynomial", "fourier", "spline", "wavelet")
_SHRINKING = ("mixture", "two-part")  # The criteria that judge shrunk coefficients.
_MOST_LAW_TERMS = 8  # An exact fit with more is likely an approximation, and is not extrapolated.
_FITS = ("shrunk", "least-squares", "coded")


@dataclass(frozen=True, eq=False, repr=False)
class CurveSelection(Selection[CurveCandidates]):
    """Curves through some points, ranked by one criterion. `select_curve` makes it."""

    @property
    def precision(self) -> float:
        """The step of the grid on which y is coded."""
        return self.candidates.sample.grid.precision

    @property
    def x(self) -> NDArray[Any]:
        """The x of each point, in your order."""
        axis = self.candidates.sample.axis
        return axis.x[axis.unsorted(np.arange(axis.x.size, dtype=np.float64)).astype(np.intp)]

    @property
    def x_unit(self) -> Any:
        """What one unit of x is in `formula`, if x holds dates or durations."""
        return self.candidates.sample.axis.frame.unit

    @property
    def y(self) -> NDArray[Any]:
        """The y of each point, in your order."""
        return self.candidates.sample.data.values.copy()

    @property
    def fitted(self) -> Floats:
        """The predicted curve at each point, in your order."""
        return self.predict(self.x)

    @property
    def formula(self) -> str:
        """`best` as an expression, in your units."""
        return self._curve(self.best_index).formula

    @property
    def coefficients(self) -> dict[str, float]:
        """The terms of `formula`, and their factors."""
        return self._curve(self.best_index).coefficients

    @property
    def noise_std(self) -> float:
        """The standard deviation of y about the predicted curve, outliers apart."""
        weights, curves = zip(*self._parts, strict=True)
        variance = np.average([curve.noise for curve in curves], weights=weights)
        return float(np.sqrt(variance)) * self.precision

    @property
    def outliers(self) -> list[int]:
        """The indices of the points that the choice gives little weight; none for least squares."""
        if self.criterion not in _SHRINKING or self._is_law:
            return []
        sample = self.candidates.leader(self.best_index).nested.sample
        places: list[int] = np.flatnonzero(sample.axis.unsorted(sample.masses) < 1).tolist()
        return places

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
        """The curve at new x.

        Under the mixture this is the average of all the candidates by their weights. Under another
        criterion it is that criterion's choice, with its coefficients refitted.

        Parameters
        ----------
        x : array or scalar
            Numbers, or dates if the curve was fitted to dates.
        return_std : bool
            Also return the standard deviation of a new measurement of y at each x: the error of
            the curve and `noise_std` together, as a Gaussian process with white noise gives it.
            That of the curve alone is ``sqrt(std**2 - noise_std**2)``.
        candidate : (family, order), optional
            Predict with this one row of the table.
        fit : {"shrunk", "least-squares", "coded"}, optional
            For a single candidate: its coefficients under its likeliest prior, by plain least
            squares, or as quantised in its two-part code. The default is "shrunk" for the mixture
            and the two-part code, and for the other criteria the least squares that they judge.
        tame : bool
            Beyond the data, level off a curve that bends; lines, periodic curves and exact
            laws go on. False
            evaluates the functions as they are, however they grow.
        """
        sample = self.candidates.sample
        scalar = np.ndim(x) == 0
        column = as_column(np.reshape(x, 1) if scalar else x, "x", times=True)
        fitted = sample.axis.x.dtype
        kinds = {"f" if kind in "iu" else kind for kind in (column.dtype.kind, fitted.kind)}
        if column.size and len(kinds) > 1:
            raise TypeError(
                f"x has the dtype {column.dtype}: give the kind that was fitted, {fitted}"
            )
        axis = Axis.of(column if column.size else sample.axis.x[:0], sample.axis.frame)
        if candidate is None and fit is None:
            parts = self._parts
            tame = tame and not (self._is_law and parts[0][1].shape.size <= _MOST_LAW_TERMS)
        else:
            parts = self._single(candidate, fit)
        mean, variance = averaged(parts, axis, return_std, tame)
        shape = () if scalar else column.shape
        mean = (axis.unsorted(mean) + sample.level.steps).reshape(shape) * self.precision
        if not return_std:
            return mean
        variance += np.average([curve.noise for _, curve in parts], weights=[w for w, _ in parts])
        return mean, np.sqrt(axis.unsorted(variance)).reshape(shape) * self.precision

    def structure_function(self) -> "StructureFunction":
        """The structure functions of y given x, over the candidates that use their whole order."""
        from kcomplex.structure.search import structure_over

        models = (model for at, model in enumerate(self.models) if not self._curve(at).padded)
        return structure_over(self.candidates.subject, tuple(models))

    def to_dict(self) -> dict[str, Any]:
        """The choice with its formula, and each candidate's score, ready for JSON."""
        result = super().to_dict()
        result["best"] |= {"formula": self.formula, "coefficients": self.coefficients}
        return result | {"precision": self.precision}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the points, the predicted curve and its bands."""
        from kcomplex.plots.curves import plot_curve

        return plot_curve(self, ax)

    @lazy
    def _is_law(self) -> bool:
        """Whether the choice fits exactly, with no knots in doubt. No prior should blur that."""
        _, nested, at = self.candidates.leader(self.best_index)
        return not nested.shape.searched and fits_exactly(nested.plain, at)

    @lazy
    def _parts(self) -> list[tuple[float, Posterior]]:
        if self._is_law:
            return self._single(None, "least-squares")
        return (
            self.candidates.average() if self.criterion == "mixture" else self._single(None, None)
        )

    def _single(self, candidate: Name | None, fit: str | None) -> list[tuple[float, Posterior]]:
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
        fit = fit or ("shrunk" if self.criterion in _SHRINKING else "least-squares")
        check_choice("fit", fit, _FITS)
        _, nested, at = self.candidates.leader(index)
        curve = nested.plain.least_squares(at) if fit == "least-squares" else nested.shrunk(at)
        if curve is None:
            raise ValueError(
                f"the points do not determine a least-squares fit of {names[index]!r}:"
                " use fit='shrunk', or a lower order"
            )
        if fit == "coded":
            curve = curve._replace(mean=self._curve(index).quantised.values)
        return [(1.0, curve)]

    def _curve(self, index: int) -> CurveModel:
        model = self.candidates.fitted(index).model
        assert isinstance(model, CurveModel)
        return model


def select_curve(
    x: ArrayLike,
    y: ArrayLike,
    *,
    families: str | Iterable[str] | None = None,
    max_degree: int | None = None,
    criterion: str = "mixture",
    precision: float | None = None,
    basis: Iterable[Function] | Mapping[str, Function] | None = None,
    robust: bool = True,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> CurveSelection:
    """Choose a family of curves, an order and a model for y as a function of x.

    Parameters
    ----------
    x : array of numbers or dates
        In any order and spacing, with repeats. It is given: only y is coded.
    y : array of numbers
        At most 2**24 of them.
    families : str or list of str, optional
        Any of "polynomial", "fourier", "spline", "wavelet" and, with `basis`, "basis".
        By default, all.
    max_degree : int, optional
        The highest degree of the polynomials, up to 200. The default is 60.
    criterion : str
        "mixture", "two-part", "nml", "prequential", "rissanen", "aic", "aicc", "bic" or "cv".
    precision : float, optional
        The step at which y is coded. The default is the power of ten that y was recorded to, or
        about 12 significant digits if there is none.
    basis : list or dict of functions, optional
        Your own functions of an array of x, each acting value by value; a dict names them. Order k
        is a constant plus k of them. Decode such a model's witness with ``using=basis``.
    robust : bool
        Whether stray points may be given little weight, if that is shorter. False follows the mean
        of y even where the noise is skewed.
    progress : bool or callable
        True shows a bar; a function is called with (done, total).
    n_jobs : int, optional
        Threads for large samples. The result does not depend on it.

    Returns
    -------
    CurveSelection
        With `best`, `formula`, `table` and `predict`.

    Examples
    --------
    >>> import kcomplex as kc
    >>> x = np.arange(10)
    >>> line = kc.select_curve(x, 2 * x + 1)
    >>> line.formula
    'y = 1 + 2*x'
    >>> line.predict([20]).round()
    array([41.])
    >>> line.best.witness.decode(given=x)
    array([ 1,  3,  5,  7,  9, 11, 13, 15, 17, 19])
    """
    check_choice("criterion", criterion, CRITERIA)
    check_jobs(n_jobs)
    chosen = _families(families, max_degree, basis)
    x, y = as_column(x, "x", times=True), as_column(y, "y")
    if x.size != y.size:
        raise ValueError(
            f"x has {x.size:,} values and y has {y.size:,}, so index {min(x.size, y.size):,} has"
            " no partner: give one y for each x"
        )
    if not x.size:
        raise ValueError("x and y are empty: give at least one point")
    if x.size > MAX_POINTS:
        raise ValueError(f"there are {x.size:,} points: pass a sample of at most {MAX_POINTS:,}")
    sample = Sample.of(Axis.of(x), *rounded(as_data(y, "y"), precision, "y"))
    all_fits = search(sample, chosen, robust, progress, n_jobs)
    return CurveSelection(CurveCandidates(sample, chosen, all_fits), criterion)


def _families(
    names: str | Iterable[str] | None, max_degree: int | None, basis: object
) -> list[CurveFamily]:
    known: dict[str, CurveFamily] = {name: method_named(name) for name in FAMILIES}
    if max_degree is not None:
        known["polynomial"] = Polynomials(check_count("max_degree", max_degree, most=MAX_ORDER))
    if basis is not None:
        known["basis"] = own_basis(basis)
    wanted = list(known) if names is None else [names] if isinstance(names, str) else list(names)
    if not wanted:
        raise ValueError(f"families is empty: choose from {', '.join(map(repr, known))}")
    for name in wanted:
        check_choice("a family", name, known)
    return [family for name, family in known.items() if name in wanted]
