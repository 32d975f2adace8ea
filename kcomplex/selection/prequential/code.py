"""`prequential`: the online code length of labels under any scikit-learn estimator."""

import contextlib
import math
import numbers
import warnings
from typing import Any

import numpy as np

from kcomplex.bounds.explanation import Subject
from kcomplex.coding.coder import Coder
from kcomplex.coding.values import code_grid
from kcomplex.data.reading import read_column
from kcomplex.data.recorded import record
from kcomplex.runtime.options import check_count
from kcomplex.runtime.parallel import check_jobs, parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.holdout import growing_blocks
from kcomplex.selection.prequential.experts import ClassExperts, Mixture, NumberExperts
from kcomplex.selection.prequential.inputs import as_classes, indexable, kind_of, name_of, row_order
from kcomplex.selection.prequential.result import OnlineCode
from kcomplex.selection.prequential.training import Trainer, seeded

_MOST_GROWTH = 16
_MOST_FAILED_SHARE = 0.05  # Of the last block's rows: more would distort a comparison unannounced.


def prequential(
    estimator: Any,
    X: object,
    y: object,
    *,
    precision: float | None = None,
    shuffle: bool = True,
    growth: float = 1.25,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> OnlineCode:
    """Measure how well an estimator learns, as the bits that it needs to send the labels.

    The rows are sent in growing blocks, each under a copy of the estimator that was trained on
    the rows before it. Its outputs are calibrated on the way, from earlier labels alone, so the
    length is finite even if it is sure and wrong, has no probabilities, or cannot be trained yet.

    Parameters
    ----------
    estimator : scikit-learn classifier or regressor
        It may be a pipeline or a search, and is not changed.
    X : whatever the estimator takes
        An array, DataFrame, sparse matrix or list, with a row for each label.
    y : array, list or Series
        Up to 2**24 labels: classes or numbers. The classes' names are taken as known.
    precision : float, optional
        For a regressor, the step that y was recorded at; by default it is found from y.
    shuffle : bool
        Whether to send the rows in a random order. Give False if their order is that of time.
    growth : float
        The ratio between training sizes. Nearer to 1, the code is shorter and takes longer.
    seed : int
        For the order, and for each `random_state` of the estimator that is None.
    n_jobs : int, optional
        Processes that train blocks. None obeys `joblib.parallel_config`, and otherwise means one.
    progress : bool or callable
        True for a bar on standard error, or a function of (done, total).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> code = prequential(GaussianNB(), *load_iris(return_X_y=True))
    >>> code.bits < code.baseline_bits / 2
    True
    """
    check_jobs(n_jobs)
    seed = check_count("seed", seed, most=2**32 - 1)
    if not (isinstance(growth, numbers.Real) and 1 <= growth <= _MOST_GROWTH):
        raise ValueError(f"growth is {growth!r}: give a number from 1 to {_MOST_GROWTH}")
    classifies, pairwise = kind_of(estimator)
    header, stated_bits, offset = Coder(), 0, 0.0
    experts: ClassExperts | NumberExperts
    if classifies:
        targets, classes, labels = as_classes(y, precision)
        rows = row_order(X, targets.size, shuffle, seed)
        experts, unit = ClassExperts(labels[rows], classes.size), 1.0
        header.natural(classes.size - 1)
    else:
        recorded = record(read_column(y, "y").require("amount"), precision)
        targets, classes, grid = recorded.data.values, None, recorded.grid
        rows = row_order(X, targets.size, shuffle, seed)
        rows = rows[recorded.observed[rows]]  # Gaps and far values are stated beforehand.
        experts, unit, offset = NumberExperts(recorded.steps[rows]), grid.precision, grid.offset
        if abs(grid.origin) > grid.digits:  # So far from zero, floats would lose the differences.
            targets, offset = recorded.steps * unit, 0.0
        code_grid(header, grid)
        subject = Subject(recorded.data)
        stated_bits = subject.layer_bits + subject.remainder_bits
    trainer = Trainer(seeded(estimator, seed), indexable(X), targets, classes, rows, pairwise)
    # The first two labels are blocks of their own, whatever the growth.
    blocks = [*growing_blocks(0, min(2, rows.size), 1), *growing_blocks(2, rows.size, growth)]

    costs, baseline_costs = np.zeros((2, targets.size))
    mixture, baseline, failures, failed = Mixture(), Mixture(), {}, np.ones(rows.size, np.bool_)
    with Tracker(progress, sum(each.stop for each in blocks), "Training") as tracker, _processes():
        found = parallel_map(
            trainer, blocks, n_jobs=n_jobs, tracker=tracker, units=_work, default_jobs=1
        )
        for block, (outputs, error) in zip(blocks, found, strict=True):
            blind = experts.blind_costs(block)
            with np.errstate(over="ignore"):
                informed = experts.costs(block, (outputs - offset) / unit)
            baseline_costs[rows[block]] = alone = baseline.costs(blind)
            costs[rows[block]] = mixture.costs(np.vstack([informed, alone]))
            failed[block] = np.isnan(outputs).reshape(len(outputs), -1)[:, 0]
            if block.start and failed[block].any():
                failures[block.start] = error or "its outputs are not finite"
    share = failed[blocks[-1]].mean()
    if share > _MOST_FAILED_SHARE and (classes is None or classes.size > 1):
        trainer.check()
        if cause := failures.get(blocks[-1].start):
            warnings.warn(
                f"the estimator failed on {share:.0%} of the last block, which is coded without it"
                f" ({cause})",
                stacklevel=2,
            )
    return OnlineCode(
        name=name_of(estimator),
        bits=header.ideal_bits + stated_bits + math.fsum(costs),
        baseline_bits=header.ideal_bits + stated_bits + math.fsum(baseline_costs),
        costs=costs,
        baseline_costs=baseline_costs,
        order=rows,
        train_sizes=np.array([block.start for block in blocks]),
        failures=failures,
        precision=None if classifies else unit,
    )


def _work(block: slice) -> float:
    return float(block.stop)


def _processes() -> contextlib.AbstractContextManager[object]:
    """Holds joblib to its active backend: in threads, libsvm and liblinear share a generator."""
    import joblib

    backend, n_jobs = joblib.parallel.get_active_backend()
    context: contextlib.AbstractContextManager[object]
    context = joblib.parallel_config(backend, n_jobs=n_jobs or 1)
    return context
