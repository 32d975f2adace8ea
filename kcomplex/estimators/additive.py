"""What `MDLRegressor` and `MDLClassifier` share: reading tables, reports, and the witness."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from kcomplex.bounds.explanation import Explanation, Subject
from kcomplex.data.aliases import Floats
from kcomplex.data.column import Column
from kcomplex.data.frame import Frame
from kcomplex.data.reading import is_frame, read_column
from kcomplex.data.recorded import Recorded
from kcomplex.data.variables import Variable
from kcomplex.estimators.plain import from_plain, to_plain
from kcomplex.estimators.stored import StoredEstimator
from kcomplex.families.additive.basis import GivenTable, Marginal, marginal_of
from kcomplex.families.additive.model import two_part_fit
from kcomplex.families.additive.prediction import AmountPredictor, LabelPredictor
from kcomplex.families.additive.search import TermFit
from kcomplex.families.additive.words import effect_at, places_along, shape_of
from kcomplex.model.regression import Outcome, read_covariates
from kcomplex.model.summary import summary_text
from kcomplex.witness.proof import Witness

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

_PLACES, _PAIR_PLACES = 400, 40
_SLIGHT_SHARE = 0.01  # Of the largest term.
_UNUSED = marginal_of(np.zeros(1), False)


class Training(NamedTuple):
    """The rows of a fit, and what its witness is made from. No pickle or copy holds them."""

    given: GivenTable
    y: Recorded
    fits: Sequence[TermFit]
    noise: Outcome
    made: dict[str, Any]  # What has been computed from them on request.


class AdditiveEstimator(StoredEstimator):
    """A sum of terms for y's location, or for each class. Columns have their own types."""

    _predictor: AmountPredictor | LabelPredictor
    _variables: tuple[Variable | None, ...]  # None for a column that no term uses.
    _scale: tuple[str, float]  # What the sums predict, and the size of their unit in that.
    _training: Training

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.string = inputs.sparse = True
        return tags

    @property
    def terms_(self) -> "pandas.DataFrame":
        """A row for each column or pair in the model, the largest first.

        `size` is the standard deviation of what it adds, over the rows, and `std_error` the root
        mean square of its standard errors. Both are on the scale that `summary` names.
        """
        import pandas

        check_is_fitted(self)
        (marginals, sums, *_), unit = self._predictor, self._scale[1]
        variables: Any = self._variables
        rows = [
            (
                target,
                self._named(each.columns),
                shape_of(sums[at].part(each.columns), marginals, variables, unit),
                each.size * unit,
                each.error * unit,
            )
            for at, target in enumerate(self._targets)
            for each in sums[at].contributions
        ]
        table = pandas.DataFrame(rows, columns=["class", "term", "shape", "size", "std_error"])
        return table if len(self._targets) > 1 else table.drop(columns="class")

    def effect(self, term: Hashable, label: object = None) -> "pandas.DataFrame":
        """What a `term` of `terms_` adds to the sum, about its mean, along its columns' values.

        One column also gets a `std_error`. Among three or more classes, give the class's `label`.
        """
        import pandas

        check_is_fitted(self)
        if len(self._targets) > 1 and label not in self._targets:
            raise ValueError(f"label is {label!r}: give one of classes_")
        total = self._predictor.sums[self._targets.index(label) if len(self._targets) > 1 else 0]
        named = {self._named(each.columns): each for each in total.contributions}
        if term not in named:
            raise ValueError(f"the model has no term {term!r}: choose from {list(named)}")
        own, marginals, unit = named[term], self._predictor.marginals, self._scale[1]
        count = _PLACES if len(own.columns) == 1 else _PAIR_PLACES
        axes = np.meshgrid(*(places_along(marginals[at], count) for at in own.columns))
        places = [each.ravel() for each in axes]
        variables: Any = self._variables
        values = [variables[at].values(each) for at, each in zip(own.columns, places, strict=True)]
        index = pandas.MultiIndex.from_arrays(
            values, names=[self._named((j,)) for j in own.columns]
        )
        table = pandas.DataFrame(
            {"effect": effect_at(total, marginals, own, *places) * unit}, index
        )
        if len(places) > 1:
            return table
        errors = np.interp(places[0], marginals[own.columns[0]].knots, own.band) * unit
        return table.assign(std_error=errors).set_axis(index.get_level_values(0))

    def summary(self) -> str:
        """The model in words, with the size and standard error of each term."""
        terms = self.terms_
        slight = terms["size"] < _SLIGHT_SHARE * terms["size"].max()
        terms = terms[~slight].copy()
        names = [
            " & ".join(map(str, each)) if isinstance(each, tuple) else str(each)
            for each in terms["term"]
        ]
        terms["term"] = [
            f"{name}: {shape}" for name, shape in zip(names, terms["shape"], strict=True)
        ]
        if "class" in terms:
            terms["term"] = "[" + terms["class"].astype(str) + "] " + terms["term"]
        used = f"{self.support_.sum():,} of {self.support_.size:,} columns"
        heading = {"model": f"{self._scale[0]} is a constant plus terms in {used}"} | self._facts()
        note = "the standard deviation, over the rows, of what the term adds" * bool(names)
        footing = {
            "estimate": note,
            "not shown": f"{slight.sum():,} slight terms" * int(slight.any()),
        }
        return summary_text(heading, terms[["term", "size", "std_error"]], footing)

    def plot(self, terms: Sequence[Hashable] | None = None) -> "Figure":
        """Draw each of these `terms_`, by default the 12 largest, in a panel of its own."""
        from kcomplex.plots.terms import plot_terms

        return plot_terms(self, terms, self._scale[0])

    @property
    def explanation(self) -> Explanation:
        """The two-part code of the training y given X, with its `bits` and its `witness`.

        It is made when first asked for, from the training rows, which no pickle or copy holds.
        """
        check_is_fitted(self)
        if "_training" not in vars(self):
            raise AttributeError(
                "a stored or copied estimator holds no training rows, and so has no witness:"
                " fit it again"
            )
        *fitted, made = self._training
        if "explanation" not in made:
            subject = Subject(self._training.y.data, conditional=True)
            made["explanation"] = subject.explain(two_part_fit(*fitted))  # type: ignore[arg-type]
        return made["explanation"]  # type: ignore[no-any-return]

    @property
    def witness(self) -> Witness:
        """That of `explanation`: ``witness.decode(given=X)`` is the training y."""
        return self.explanation.witness

    @property
    def _targets(self) -> list[Any]:
        """What each sum in `terms_` is for."""
        return [None]

    def _facts(self) -> dict[str, str]:
        return {}

    def _named(self, columns: tuple[int, ...]) -> Hashable:
        variables: Any = self._variables
        names = [at if variables[at].name is None else variables[at].name for at in columns]
        return tuple(names) if len(names) > 1 else names[0]

    def _read(self, X: Any, reset: bool) -> Frame:
        if not (is_frame(X) and all(X.shape)):  # For scikit-learn's own errors.
            check_array(X, True, dtype=None, ensure_all_finite=False, input_name="X")
        validate_data(self, X, skip_check_array=True, reset=reset)
        return read_covariates(X)

    def _read_training(self, X: object, y: Any) -> tuple[Frame, Column]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        frame = self._read(X, reset=True)
        if not hasattr(y, "shape") or len(y.shape) != 1 or np.iscomplexobj(np.asarray(y)[:0]):
            column_or_1d(y, warn=True)
        column = read_column(y, "y")
        if len(column) != frame.shape[0]:
            raise ValueError(
                f"X has {frame.shape[0]:,} rows and y has {len(column):,} values: give one for each"
            )
        return frame, column

    def _table(self, X: object) -> Floats:
        check_is_fitted(self)
        frame = self._read(X, reset=False)
        table = np.zeros(frame.shape[::-1])
        for at, variable in enumerate(self._variables):
            if variable:
                table[at] = variable.numbers(frame.columns[at])
        return table

    def _keep(self, frame: Frame, predictor: AmountPredictor | LabelPredictor) -> None:
        """Hold what predictions need of the columns. A label that no term knows is forgotten."""
        used = {
            at for total in predictor.sums for each in total.contributions for at in each.columns
        }
        variables: list[Variable | None] = [None] * frame.shape[1]
        marginals: list[Marginal] = [_UNUSED] * frame.shape[1]
        for at in used:
            variable, marginal = Variable.of(frame.columns[at]), predictor.marginals[at]
            if variable.categories is not None and marginal.distinct > 2:
                known = variable.categories[marginal.knots.astype(np.intp)]
                variable = dataclasses.replace(variable, categories=known)
                marginal = marginal._replace(knots=np.arange(float(known.size)))
            variables[at], marginals[at] = variable, marginal
        self._variables = tuple(variables)
        self._predictor = predictor._replace(marginals=tuple(marginals))
        self.support_: NDArray[np.bool_] = np.array([each is not None for each in variables])

    def _to_plain(self, attributes: dict[str, Any]) -> dict[str, Any]:
        attributes.pop("_training", None)
        if "_predictor" in attributes:
            kept = {at: each for at, each in enumerate(self._variables) if each}
            marginals = tuple(self._predictor.marginals[at] for at in kept)
            attributes["_predictor"] = to_plain(self._predictor._replace(marginals=marginals))
            attributes["_variables"] = to_plain(tuple(kept.values()))
        return attributes

    def _from_plain(self, state: dict[str, Any]) -> dict[str, Any]:
        if "_predictor" in state:
            predictor, support = from_plain(state["_predictor"]), state["support_"]
            variables, marginals = iter(from_plain(state["_variables"])), iter(predictor.marginals)
            state["_variables"] = tuple(next(variables) if used else None for used in support)
            state["_predictor"] = predictor._replace(
                marginals=tuple(next(marginals) if used else _UNUSED for used in support)
            )
        return state
