"""Independent tasks, spread over threads or over whatever backend joblib is set to."""

import collections
import itertools
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from kcomplex.runtime.progress import Portion, Tracker

Task = TypeVar("Task")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    n_jobs: int | None,
    tracker: Tracker,
    units: Callable[[Task], float] = lambda _task: 1,
    default_jobs: int = -1,
) -> Iterator[Result]:
    """Yield `function(task)` for each task, in order, taking only a few tasks ahead.

    `n_jobs=None` obeys an active `joblib.parallel_config`, and otherwise means `default_jobs`.
    For backends with other processes, the function, tasks and results must pickle.
    """
    check_jobs(n_jobs)
    portions: collections.deque[Portion] = collections.deque()

    def portioned() -> Iterator[tuple[Portion, Task]]:
        for task in tasks:
            portions.append(Portion(tracker, units(task)))
            yield portions[-1], task

    pending = portioned()
    first = collections.deque(itertools.islice(pending, 1 if n_jobs == 1 else 2))
    alone = len(first) < 2
    pending = itertools.chain((first.popleft() for _ in range(len(first))), pending)
    if alone:  # Importing joblib takes longer than most single tasks.
        results = (_run(function, *each) for each in pending)
    else:
        n_jobs = _configured_jobs(default_jobs) if n_jobs is None else n_jobs
        import joblib

        pool = joblib.Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)
        results = pool(joblib.delayed(_run)(function, *each) for each in pending)
    for result in results:
        portions.popleft().advance(1)
        yield result


def check_jobs(n_jobs: int | None) -> None:
    """Refuse what is not a number of workers."""
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs is {n_jobs!r}: give a number of workers, -1 for all, or None")


def _run(function: Callable[[Task], Result], portion: Portion, task: Task) -> Result:
    with portion:
        return function(task)


def _configured_jobs(default_jobs: int) -> int:
    joblib: Any = sys.modules.get("joblib")
    configured = joblib.parallel.get_active_backend()[1] if joblib else None
    return default_jobs if configured is None else int(configured)
