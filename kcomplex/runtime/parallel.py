"""Independent tasks, spread over threads or over whatever backend joblib is set to."""

import collections
import contextlib
import itertools
import numbers
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Generic, TypeVar

from kcomplex.runtime.progress import Portion, Tracker
from kcomplex.runtime.version import VERSION

Task = TypeVar("Task")
Result = TypeVar("Result")


class _Call(Generic[Task, Result]):
    """A task that is ready to run.

    Dask cannot look inside it, and joblib cannot refer to it weakly. So neither rebuilds its
    tuples, nor parks its arrays on one worker, to be lost if that worker is.
    """

    __slots__ = "function", "portion", "task", "version"

    def __init__(self, function: Callable[[Task], Result], portion: Portion, task: Task) -> None:
        self.function, self.portion, self.task, self.version = function, portion, task, VERSION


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

    def portioned() -> Iterator[_Call[Task, Result]]:
        for task in tasks:
            portions.append(Portion(tracker, units(task)))
            yield _Call(function, portions[-1], task)

    pending = portioned()
    first = collections.deque(itertools.islice(pending, 1 if n_jobs == 1 else 2))
    alone = len(first) < 2
    pending = itertools.chain((first.popleft() for _ in range(len(first))), pending)
    # Importing joblib takes longer than most single tasks.
    results = (_run(each) for each in pending) if alone else _spread(pending, n_jobs, default_jobs)
    with contextlib.closing(results):
        for result in results:
            portions.popleft().advance(1)
            yield result


def check_jobs(n_jobs: int | None) -> None:
    """Refuse what is not a number of workers."""
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs is {n_jobs!r}: give a number of workers, -1 for all, or None")


def configured_jobs(default_jobs: int) -> int:
    """The workers that an active `joblib.parallel_config` asks for, or else `default_jobs`."""
    joblib: Any = sys.modules.get("joblib")
    if joblib is None:
        return default_jobs
    backend, configured = joblib.parallel.get_active_backend()
    if configured is None:
        return -1 if _is_dask(backend) else default_jobs
    return int(configured)


def _is_dask(backend: object) -> bool:
    return type(backend).__name__ == "DaskDistributedBackend"  # Importing it would import Dask.


def _spread(
    calls: Iterator[_Call[Task, Result]], n_jobs: int | None, default_jobs: int
) -> Generator[Result, None, None]:
    import joblib

    active = joblib.parallel.get_active_backend()[0]
    n_jobs = configured_jobs(default_jobs) if n_jobs is None else n_jobs
    with contextlib.ExitStack() as stack:
        options: dict[str, Any] = {"prefer": "threads"}
        if _is_dask(active):
            from kcomplex.runtime.cluster import own_backend

            options = {"backend": stack.enter_context(own_backend(active))}
        elif not active.supports_return_generator:  # It would hold every result at once.
            n_jobs, options = active.effective_n_jobs(n_jobs), {"backend": "threading"}
        pool = joblib.Parallel(n_jobs, return_as="generator", batch_size=1, **options)
        yield from pool(joblib.delayed(_run)(each) for each in calls)


def _run(call: _Call[Task, Result]) -> Result:
    if call.version != VERSION:
        raise ValueError(
            f"a worker has kcomplex {VERSION}, and this is {call.version}: install the same version"
            " throughout the cluster"
        )
    with call.portion:
        return call.function(call.task)
