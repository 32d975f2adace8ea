"""`structure_function`: the search over families, and the measurement of deficiency."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from kcomplex.bounds.explanation import END_BITS, Explanation, Subject
from kcomplex.data.given import as_given
from kcomplex.data.grid import exact_grid
from kcomplex.data.recorded import record
from kcomplex.data.symbols import as_symbols, may_be_amounts
from kcomplex.data.tables import is_frame_data, record_columns
from kcomplex.data.value import Data, as_data
from kcomplex.model.model import Family, Fit
from kcomplex.runtime.options import EFFORTS, Effort, check_choice, check_count
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker, advance
from kcomplex.structure.frontier import (
    pareto,
    remeasured,
    singleton,
    smallest_near_shortest,
    with_splits,
)
from kcomplex.structure.policy import Plan, first_plan, later_plan
from kcomplex.structure.result import StructureFunction
from kcomplex.witness.methods import FAMILIES, OWN_FAMILY, method_named
from kcomplex.witness.symmetric import symmetric_fit, triangle_of

MAX_VALUES = 1 << 24
_FEW_FLOATS = 16  # Floats with no more distinct values are symbols, and are left as they are.
_HUGE_INTEGER = 1 << 44  # Larger integers leave too few digits for a fit in floats.
_DEFICIENCY_VALUES = 1 << 20  # The work of measuring β: values times models.
_MOST_MEASURED = 64
_FAR = 5  # Times its own size, by which a model's total exceeds K.


def structure_function(
    data: object,
    *,
    given: object = None,
    families: Iterable[str | Family] | None = None,
    effort: Effort = "default",
    seed: int = 0,
    precision: float | None = None,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> StructureFunction:
    """Find how many of the data's bits are structure, and how many are noise.

    Parameters
    ----------
    data : bytes, str, Path, array, list, Series or DataFrame
        Up to 2**24 symbols or values: a string, a series, channels, a picture, a volume or a table.
    given : optional
        Data that the decoder has for free, as in `complexity`. Arrays of the data's own shape give
        the "context" and "predictor" families more neighbours. Witnesses then need it to decode.
    families : list, optional
        Names of families, or `Family` objects of your own. By default all that can win.
        The set of all data of this type and size is always a model.
    effort : {"fast", "default", "best"}
        How hard the families search.
    seed : int
        For the searches that use chance.
    precision : float, optional
        The step to which numbers are measured. By default it is the grid that floats were recorded
        on, or about 12 significant digits where there is none. Witnesses decode to that precision.
    progress : bool or callable
        True draws a bar on long work; a function is called with (done, total).
    n_jobs : int, optional
        Workers for the families. The result does not depend on it.

    Examples
    --------
    >>> import numpy as np
    >>> import kcomplex as kc
    >>> flips = np.random.default_rng(0).random(5000) < 0.1
    >>> s = kc.structure_function(flips, families=["iid", "markov"])
    >>> s.best.family, s.sophistication < 64, s.typical
    ('iid', True, True)
    """
    check_choice("effort", effort, EFFORTS)
    chosen = _chosen(families)
    values, step = _at_precision(as_data(data), precision)
    known = None if given is None else as_given(given)
    subject = Subject(values, effort="best" if effort == "best" else "default", given=known)
    with Tracker(progress, len(chosen or FAMILIES) + 4, "Searching") as tracker:
        search = _FamilySearch(subject, check_count("seed", seed), n_jobs, tracker)
        found = search.run(dict.fromkeys(chosen, effort)) if chosen else search.run_default(effort)
        models = [
            model for family, fits in found.items() for model in _explained(subject, family, fits)
        ]
        if not found.get("iid"):
            widest = next(
                iter(method_named("iid").propose(values, effort, np.random.default_rng(0)))
            )
            models.append(subject.explain(widest))
        tracker.add(len(chosen or FAMILIES) + 1 - search.done)
        with tracker.portion(3):
            result = structure_over(subject, models)
    names = tuple(
        getattr(each, "name", str(each)) for each in chosen or FAMILIES if found.get(each)
    )
    return dataclasses.replace(result, families=names, precision=step)


@dataclasses.dataclass
class _FamilySearch:
    """The families' proposals for one subject."""

    subject: Subject
    seed: int
    n_jobs: int | None
    tracker: Tracker
    done: int = 0

    def run(self, plan: Plan) -> dict[str | Family, list[Fit]]:
        given = self.subject.given
        work = functools.partial(_propose, self.subject.data, given and given.joined, self.seed)
        found = parallel_map(work, list(plan.items()), n_jobs=self.n_jobs, tracker=self.tracker)
        self.done += len(plan)
        return dict(zip(plan, found, strict=True))

    def run_default(self, effort: Effort) -> dict[str | Family, list[Fit]]:
        subject = self.subject
        found = self.run(first_plan(subject.data, effort))
        shared_bits = subject.header_bits("predictor") + subject.remainder_bits
        return found | self.run(
            later_plan(subject.data, effort, found, subject.estimate.bits - shared_bits)
        )


def _explained(subject: Subject, family: str | Family, fits: list[Fit]) -> list[Explanation]:
    method = None if isinstance(family, str) else OWN_FAMILY
    explained = [subject.explain(fit, method=method) for fit in fits]
    if method and explained:
        _check_own(min(explained, key=lambda each: each.bits), family)
    return explained


def structure_over(subject: Subject, models: Sequence[Explanation]) -> StructureFunction:
    """The structure functions that some models give."""
    models = remeasured(models)
    slack_bits = math.log2(subject.data.values.size + 1)
    end = singleton(subject, models[0])
    models = [dataclasses.replace(model, bound_bits=end.bits) for model in models]
    best, frontier = smallest_near_shortest(models, slack_bits), pareto(models)
    return StructureFunction(
        models=tuple(with_splits(frontier, end)),
        family_models=tuple(frontier),
        best=best,
        families=tuple(sorted({model.family for model in models})),
        slack_bits=slack_bits,
        deficiencies=_deficiencies([each for each in frontier if each.model_bits < end.bits], best),
    )


def _deficiencies(
    frontier: list[Explanation], best: Explanation
) -> tuple[tuple[float, float], ...]:
    """Measure `best`, and as many models along the frontier as the work allows and can lower β."""
    subject = best.subject
    count = _DEFICIENCY_VALUES // subject.data.values.size
    far = [each for each in frontier if each.bits - each.bound_bits > _FAR * each.model_bits]
    near = [each for each in frontier if each not in far]
    # Far from the sufficiency line, measuring tells little that λ does not.
    chosen = sorted(
        {best, *_spread(far, max(count // 4, 1)), *_spread(near, max(count, 3))}, key=_size
    )
    found, least = [], math.inf
    for model in chosen:
        if model is best or max(0.0, model.data_bits - model.bound_bits - END_BITS) < least:
            found.append((model.model_bits, model.deficiency))
            least = min(least, model.deficiency)
        advance(1 / len(chosen))
    return tuple(found)


def _spread(models: list[Explanation], count: int) -> list[Explanation]:
    places = np.linspace(0, len(models) - 1, min(count, len(models), _MOST_MEASURED)).round()
    return [models[int(place)] for place in places]


def _check_own(model: Explanation, family: object) -> None:
    """Refuse a user's family whose lengths are not those of a code for the data."""
    try:
        model.witness.decode(using=family)
    except ValueError as error:
        raise ValueError(
            f"the family {model.family!r} does not read back what its model writes: {error}"
        ) from error


def _size(model: Explanation) -> tuple[float, float]:
    return model.model_bits, model.data_bits


def _propose(
    data: Data, given: Data | None, seed: int, task: tuple[str | Family, Effort]
) -> list[Fit]:
    name, effort = task
    family: Family = method_named(name) if isinstance(name, str) else name
    fits = (family.conditioned(given) if given else family).fits(data, effort, seed)
    if isinstance(name, str) and (triangle := triangle_of(data)):
        fits += [
            symmetric_fit(triangle, fit) for fit in family.fits(triangle.folded(data), effort, seed)
        ]
    return fits


def _chosen(families: Iterable[str | Family] | None) -> list[str | Family]:
    if families is None:
        return []
    listed: Iterable[str | Family] = [families] if isinstance(families, str | Family) else families
    chosen = list(dict.fromkeys(listed))
    if not chosen:
        raise ValueError("families is empty: name at least one, or leave it out")
    for family in chosen:
        if not isinstance(family, Family):
            check_choice("a family", family, FAMILIES)
    return chosen


def _at_precision(data: Data, precision: float | None) -> tuple[Data, float | None]:
    """The data as the models will code it, with the step that floats were rounded to."""
    size = data.values.size
    if not size:
        raise ValueError("data is empty: it has no structure to find")
    if size > MAX_VALUES:
        raise ValueError(f"data has {size:,} values: take a part of at most {MAX_VALUES:,}")
    if is_frame_data(data) and data.form.shape[1] > 1:  # One column is a series, in its own units.
        return record_columns(data.restore(), precision, "data").data, precision
    if precision is None and data.values.dtype.kind != "f":
        huge = may_be_amounts(data) and abs(int(data.values.flat[0])) > _HUGE_INTEGER
        recorded = record(data) if huge else None  # Its grid has an origin.
        return recorded.data if recorded and not recorded.far.any() else data, None
    if precision is None and as_symbols(data, min(_FEW_FLOATS, max(size // 4, 1))):
        return data, (grid := exact_grid(data)) and grid.precision
    if not data.form.is_numeric:
        raise TypeError("precision applies to arrays of real numbers, and data is not one")
    recorded = record(data, precision, "data")
    return recorded.data, recorded.grid.precision
