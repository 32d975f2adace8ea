"""`mutual_information`: the bits that two things share."""

import functools

from kcomplex.bounds.estimate import complexity
from kcomplex.data.value import Data, as_data
from kcomplex.runtime.options import Effort
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker


def mutual_information(
    x: object,
    y: object,
    *,
    effort: Effort = "default",
    progress: Progress = False,
    n_jobs: int | None = None,
) -> int:
    """The bits saved by coding `x` and `y` together instead of apart.

    It is K(x) + K(y) - K(x, y), where the pair is coded as one and then the other given it, in the
    shorter order. So it is symmetric and never negative. It is a difference of upper bounds, and
    therefore no bound itself: dependence that no code finds is missed, and a pattern that is found
    only with the other's help is counted. The bits are those of the whole: divide by the length
    for bits a pair.

    Parameters
    ----------
    x, y : bytes, str, Path, array, list or Series
        They need not have the same type or length.
    effort : {"fast", "default", "best"}
        As in `complexity`. The fast effort finds only copies, and dependence among few symbols.
    progress : bool or callable
        True draws a bar on long work; a function is called with (done, total).
    n_jobs : int, optional
        Workers for the four bounds. The result does not depend on it.

    Examples
    --------
    >>> import numpy as np
    >>> import kcomplex as kc
    >>> bits, others = np.random.default_rng(0).random((2, 1000)) < 0.5
    >>> kc.mutual_information(bits, ~bits) > 950, kc.mutual_information(bits, others)
    (True, 0)
    """
    first, second = as_data(x, "x"), as_data(y, "y")
    tasks = [(first, None), (first, second), (second, None), (second, first)]
    with Tracker(progress, len(tasks), "Measuring") as tracker:
        work = functools.partial(_bits, effort)
        x_bits, x_given, y_bits, y_given = parallel_map(work, tasks, n_jobs=n_jobs, tracker=tracker)
    return max(x_bits - x_given, y_bits - y_given, 0)


def _bits(effort: Effort, task: tuple[Data, Data | None]) -> int:
    return complexity(task[0], given=task[1], effort=effort, n_jobs=1).bits
