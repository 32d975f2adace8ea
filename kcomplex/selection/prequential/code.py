"""`prequential`: the online code length of labels under any scikit-learn estimator."""

import contextlib
import math
import numbers
import warnings
from typing import Any

import numpy as np

from kcomplex.runtime.options import check_count
from kcomplex.runtime.parallel import check_jobs, parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.holdout import growing_blocks
from kcomplex.selection.prequential.distributions import DistributionTrainer
from kcomplex.selection.prequential.experts import Mixture
from kcomplex.selection.prequential.inputs import name_of
from kcomplex.selection.prequential.result import OnlineCode
from kcomplex.selection.prequential.targets import task_of
from kcomplex.selection.prequential.training import Trainer

_MOST_GROWTH = 16
_DOUBT = 1e-4  # The share of a stated distribution that goes to the code without it.
_WARM_UP = 1 / 8  # Of the rows. After them a stated distribution stands alone, however poor.
_MOST_FAILED_SHARE = 0.05  # Of the last block's rows: more would distort a comparison unannounced.


def prequential(
    estimator: Any,
    X: object,
    y: object = None,
    *,
    classes: bool | None = None,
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
    estimator : scikit-learn estimator, or function
        A classifier or regressor, which may be a pipeline or a search, and is not changed. Or
        ``f(X, y, X_new)``, which fits and returns the frozen SciPy distribution of y at `X_new`.
        Without y, X itself is sent: give a density estimator, or ``f(X)`` that returns its law.
    X : whatever the estimator takes
        An array, DataFrame, sparse matrix or list, with a row for each label.
    y : array, list or Series
        Up to 2**24 labels: classes or numbers. The classes' names are taken as known.
    classes : bool, optional
        True if a function's y holds classes. Text reaches it as places among the sorted names.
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
    task = task_of(estimator, X, y, precision, bool(classes), shuffle, seed)
    trainer, rows = task.trainer, task.trainer.rows
    # The first two labels are blocks of their own, whatever the growth.
    blocks = [*growing_blocks(0, min(2, rows.size), 1), *growing_blocks(2, rows.size, growth)]

    costs, baseline_costs = np.zeros((2, task.size))
    baselines = [(each, Mixture()) for each in task.experts]
    mixture, failures, failed = Mixture(), {}, np.ones(rows.size, np.bool_)
    with Tracker(progress, sum(each.stop for each in blocks), "Training") as tracker, _processes():
        found = parallel_map(
            trainer, blocks, n_jobs=n_jobs, tracker=tracker, units=_work, default_jobs=1
        )
        for block, (outputs, error) in zip(blocks, found, strict=True):
            alone = np.sum([own.costs(each.blind_costs(block)) for each, own in baselines], axis=0)
            baseline_costs[rows[block]], informed = alone, task.informed_costs(block, outputs)
            if isinstance(trainer, DistributionTrainer):  # It may rule out a value that occurs.
                informed = np.where(np.isnan(informed), alone, informed)
                informed = -np.logaddexp2(
                    math.log2(1 - _DOUBT) - informed, math.log2(_DOUBT) - alone
                )
            costs[rows[block]] = (
                informed[0]
                if isinstance(trainer, DistributionTrainer) and block.start > _WARM_UP * rows.size
                else mixture.costs(np.vstack([informed, alone]))
            )
            failed[block] = np.isnan(outputs).reshape(len(outputs), -1)[:, 0]
            if block.start and failed[block].any():
                failures[block.start] = error or "its outputs are not finite"
    share = failed[blocks[-1]].mean()
    one_class = (
        isinstance(trainer, Trainer) and trainer.classes is not None and trainer.classes.size < 2
    )
    if share > _MOST_FAILED_SHARE and not one_class:
        trainer.check()
        if cause := failures.get(blocks[-1].start):
            warnings.warn(
                f"the estimator failed on {share:.0%} of the last block, which is coded without it"
                f" ({cause})",
                stacklevel=2,
            )
    return OnlineCode(
        name=name_of(estimator),
        bits=task.stated_bits + math.fsum(costs),
        baseline_bits=task.stated_bits + math.fsum(baseline_costs),
        costs=costs,
        baseline_costs=baseline_costs,
        order=rows,
        train_sizes=np.array([block.start for block in blocks]),
        failures=failures,
        precision=task.precision,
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
