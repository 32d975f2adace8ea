"""`structure_function`: the search over families, and the measurement of deficiency."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from kcomplex.bounds.explanation import END_BITS, Explanation, Subject
from kcomplex.data.grid import rounded
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, as_data
from kcomplex.model.model import Family, Fit
from kcomplex.runtime.options import EFFORTS, Effort, check_choice, check_count
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker, advance
from kcomplex.structure.frontier import pareto, remeasured, singleton, sufficient, with_splits
from kcomplex.structure.result import StructureFunction
from kcomplex.witness.methods import FAMILIES, OWN_FAMILY, method_named

MAX_VALUES = 1 << 24
_FEW_FLOATS = 16  # Floats with no more distinct values are symbols, and are left as they are.
_DEFICIENCY_VALUES = 1 << 20  # The work of measuring β: values times models,
_LEAST_MEASURED, _MOST_MEASURED = 6, 64  # but for no fewer models than this, and no more.


def structure_function(
    data: object,
    *,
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
    data : bytes, str, Path, array, list or Series
        Up to 2**24 symbols or values. A two-dimensional array is an image.
    families : list, optional
        Names of families, or `Family` objects of your own. By default all that suit the data. The
        set of all data of this type and size is always a model.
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
    searched = _chosen(families)
    values, step = _at_precision(as_data(data), precision)
    subject = Subject(values, effort="best" if effort == "best" else "default")
    work = functools.partial(_propose, values, effort, check_count("seed", seed))
    tasks = searched if "iid" in searched else ["iid", *searched]
    models: list[Explanation] = []
    with Tracker(progress, len(tasks) + 3, "Searching") as tracker:
        found = parallel_map(work, tasks, n_jobs=n_jobs, tracker=tracker)
        for family, fits in zip(tasks, found, strict=True):
            if family not in searched:
                fits = [min(fits, key=lambda fit: fit.parameter_bits)]
            method = None if isinstance(family, str) else OWN_FAMILY
            explained = [subject.explain(fit, method=method) for fit in fits]
            if method and explained:
                _check_own(min(explained, key=lambda each: each.bits), family)
            models += explained
        with tracker.portion(3):
            result = structure_over(subject, models)
    names = tuple(family if isinstance(family, str) else family.name for family in searched)
    return dataclasses.replace(result, families=names, precision=step)


def structure_over(subject: Subject, models: Sequence[Explanation]) -> StructureFunction:
    """The structure functions that some models give."""
    models = remeasured(models)
    slack_bits = math.log2(subject.data.values.size + 1)
    end = singleton(subject, models[0])
    models = [dataclasses.replace(model, bound_bits=end.bits) for model in models]
    best, frontier = sufficient(models, slack_bits), pareto(models)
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
    most = min(max(_DEFICIENCY_VALUES // subject.data.values.size, _LEAST_MEASURED), _MOST_MEASURED)
    places = np.linspace(0, len(frontier) - 1, min(most, len(frontier))).round()
    chosen = sorted({best, *(frontier[int(place)] for place in places)}, key=_size)
    found, least = [], math.inf
    for model in chosen:
        if model is best or max(0.0, model.data_bits - model.bound_bits - END_BITS) < least:
            found.append((model.model_bits, model.deficiency))
            least = min(least, model.deficiency)
        advance(1 / len(chosen))
    return tuple(found)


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


def _propose(data: Data, effort: Effort, seed: int, family: str | Family) -> list[Fit]:
    proposer: Family = method_named(family) if isinstance(family, str) else family
    return proposer.fits(data, effort, seed)


def _chosen(families: Iterable[str | Family] | None) -> list[str | Family]:
    if families is None:
        return list(FAMILIES)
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
    if precision is None:
        real = data.values.dtype.kind == "f"
        if not real or (not np.isfinite(data.values).all() and as_symbols(data, _FEW_FLOATS)):
            return data, None
    near, grid = rounded(data, precision)
    changed = not np.array_equal(near.values, data.values)
    if precision is None and changed and as_symbols(data, min(_FEW_FLOATS, size // 4)):
        return data, None
    return near, grid.precision
