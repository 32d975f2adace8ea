"""`select_curve`: the curve through (x, y) that describes y most briefly."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence

from numpy.typing import ArrayLike

from kcomplex.bounds.explanation import Subject
from kcomplex.data.reading import read_column
from kcomplex.data.recorded import record
from kcomplex.families.curves.axis import Axis, read_x
from kcomplex.families.curves.basis import Function, own_basis
from kcomplex.families.curves.candidates import CurveCandidates
from kcomplex.families.curves.criteria import exact_fits
from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.nested_fits import NestedFits
from kcomplex.families.curves.points import Points
from kcomplex.families.curves.polynomial import Polynomial, Polynomials
from kcomplex.families.curves.result import CurveSelection
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.search import MOST_PASSES, search
from kcomplex.families.curves.shape import MAX_ORDER
from kcomplex.families.formulas.function import own_function
from kcomplex.model.noise_fit import Parts
from kcomplex.model.scales import read_sigma
from kcomplex.runtime.options import EFFORTS, Effort, check_choice, check_count
from kcomplex.runtime.parallel import check_jobs, parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA
from kcomplex.witness.methods import method_named

__all__ = ["CurveSelection", "select_curve"]

MAX_POINTS = 1 << 24
FAMILIES = ("polynomial", "fourier", "spline", "wavelet", "formula")
_COMPOSING = ("mixture", "two-part")  # The others judge least squares, and so choose no noise.
_NEAR_MISS = 1e-15  # Of y's sum of squares: a formula that leaves more is not exact.
_MANY_POINTS, _SHORT_LAW = 5000, 4
_FEW_POINTS = 20_000  # With fewer, starting threads costs more than they save.


def select_curve(
    x: ArrayLike,
    y: ArrayLike,
    *,
    sigma: ArrayLike | None = None,
    families: str | Iterable[str] | None = None,
    max_degree: int | None = None,
    criterion: str = "mixture",
    precision: float | None = None,
    basis: Iterable[Function] | Mapping[str, Function] | None = None,
    function: Callable[..., ArrayLike] | None = None,
    effort: Effort = "default",
    robust: bool = True,
    transform: bool | None = None,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> CurveSelection:
    """Choose the curve, and the noise about it, that describe y most briefly given x.

    Parameters
    ----------
    x : array of numbers or dates
        In any order and spacing, with repeats. It is given: only y is coded.
    y : array of numbers
        At most 2**24 of them. Points whose y is missing are left out.
    sigma : array or scalar, optional
        The standard error of each y. As in SciPy's `curve_fit`, they weight the points, and their
        overall size is estimated.
    families : str or list of str, optional
        Any of "polynomial", "fourier", "spline", "wavelet" and "formula"; with `basis`, "basis";
        and with `function`, "function". By default, all.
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
    function : callable, optional
        Your own ``f(x, a, b, ...)``, as for SciPy's `curve_fit`. It needs no starting values, and
        competes as the family "function". Decode its witness with ``using=function``.
    effort : {"fast", "default", "best"}
        How far to search for formulas, and for the parameters of `function`. "best" takes seconds.
    robust : bool
        Whether outliers may be set aside, and far points given less weight, if that is shorter.
    transform : bool, optional
        Whether the curve may be one of the root or logarithm of x or y, or of the log mean of
        counts or the log odds of outcomes. By default it may, unless you name the `families`.
    progress : bool or callable
        True shows a bar; a function is called with (done, total).
    n_jobs : int, optional
        Threads for large samples, and for ``effort="best"``. The result does not depend on it.

    Returns
    -------
    CurveSelection
        With `best`, `formula`, `summary`, `predict` and `interval`.

    Examples
    --------
    >>> import numpy as np, kcomplex as kc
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
    check_choice("effort", effort, EFFORTS)
    check_jobs(n_jobs)
    chosen = _families(families, max_degree, basis, function)
    across, up = read_x(x), read_column(y, "y").require("amount")
    if len(across) != len(up):
        raise ValueError(
            f"x has {len(across):,} values and y has {len(up):,}, so index"
            f" {min(len(across), len(up)):,} has no partner: give one y for each x"
        )
    if len(up) > MAX_POINTS:
        raise ValueError(f"there are {len(up):,} points: pass a sample of at most {MAX_POINTS:,}")
    recorded = record(up, precision, "y", drop=True)
    axis, grid, errors = Axis.of(across, kept=recorded.observed), recorded.grid, None
    if sigma is not None:
        errors = axis.sorted(read_sigma(sigma, len(up), recorded.observed)) / grid.precision
    points = Points(axis, recorded.data.form, grid, axis.sorted(recorded.steps), errors)

    composed = criterion in _COMPOSING
    bends = composed and (families is None if transform is None else transform)
    parts = Parts(bends, bends, composed, composed, composed, robust and composed)
    chosen = [family.prepared(points, effort, n_jobs) for family in chosen]
    n_jobs = 1 if len(up) < _FEW_POINTS else n_jobs
    with Tracker(progress, MOST_PASSES * len(chosen), "Fitting curves") as tracker:
        passes: list[Sample] = []
        fit_all = functools.partial(_fit_all, chosen, n_jobs, tracker, passes)
        first = chosen[0]
        simple = functools.partial(_pilot_fits, first) if isinstance(first, Polynomials) else None
        branches = search(points, fit_all, parts, simple)
        tracker.add((MOST_PASSES - len(passes)) * len(chosen))
    subject = Subject(recorded.data, conditional=True)
    candidates = CurveCandidates(subject, chosen, branches, composed)
    return CurveSelection(candidates, criterion, across, up, recorded)


def _fit_all(
    families: Sequence[CurveFamily],
    n_jobs: int | None,
    tracker: Tracker,
    passes: list[Sample],
    sample: Sample,
) -> list[NestedFits]:
    """The constant, and every family's fits with their lengths."""

    def scored(family: CurveFamily) -> list[NestedFits]:
        suited = sample.most_columns > 1 and (
            family.constant(sample.axis).transforms or not sample.transformed
        )
        return [
            nested for nested in (family.nested_fits(sample) if suited else []) if nested.bits.size
        ]

    passes.append(sample)
    by_family = list(parallel_map(scored, families[:1], n_jobs=1, tracker=tracker))
    # Among many points, nothing can rival a short exact law by enough to be worth its search.
    exact = (each.sizes[exact_fits(each)] for each in by_family[0] if sample.count > _MANY_POINTS)
    rest = () if any((sizes <= _SHORT_LAW).any() for sizes in exact) else families[1:]
    by_family += parallel_map(scored, rest, n_jobs=n_jobs, tracker=tracker)
    tracker.add(len(families) - len(by_family))
    found = _without_copies(_without_near_misses([each for some in by_family for each in some]))
    constant = NestedFits(families[0].constant(sample.axis), sample, [0])
    return [constant] * (not sample.axis.frame.transform.power) + found


def _without_near_misses(found: list[NestedFits]) -> list[NestedFits]:
    """Of so many formulas some pass within the rounding of y, but none rivals an exact fit so."""
    others = [each for each in found if each.shape.family != "formula"]
    if not (sizes := [size for each in others for size in each.sizes[exact_fits(each)]]):
        return found
    smaller = (each for each in found if each not in others and each.shape.size < min(sizes))
    least = _NEAR_MISS * found[0].sample.total_squares
    return others + [each for each in smaller if each.evidence.squares.min() < least]


def _without_copies(found: list[NestedFits]) -> list[NestedFits]:
    """A formula that is the user's function in other words is left out."""
    for own in [each for each in found if each.shape.family == "function"]:
        squares = own.evidence.squares.min()
        found = [
            each
            for each in found
            if (each.shape.family, each.shape.size) != ("formula", own.shape.size)
            or abs(each.evidence.squares.min() - squares) > 0.01 * squares / own.sample.count
        ]
    return found


def _pilot_fits(family: Polynomials, sample: Sample, most: int) -> list[NestedFits]:
    degree = min(most, family.max_degree, sample.most_columns - 1)
    orders = range(bool(sample.axis.frame.transform.power), degree + 1)
    return [NestedFits(Polynomial(degree), sample, orders)] if orders else []


def _families(
    names: str | Iterable[str] | None, max_degree: int | None, basis: object, function: object
) -> list[CurveFamily]:
    known: dict[str, CurveFamily] = {name: method_named(name) for name in FAMILIES}
    if max_degree is not None:
        known["polynomial"] = Polynomials(check_count("max_degree", max_degree, most=MAX_ORDER))
    if basis is not None:
        known["basis"] = own_basis(basis)
    if function is not None:
        known["function"] = own_function(function)
    wanted = list(known) if names is None else [names] if isinstance(names, str) else list(names)
    if not wanted:
        raise ValueError(f"families is empty: choose from {', '.join(map(repr, known))}")
    for name in wanted:
        check_choice("a family", name, known)
    return [family for name, family in known.items() if name in wanted]
