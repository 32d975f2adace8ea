"""Progress of long work: a bar, or the caller's own function.

A call opens a `Tracker` and splits its work into portions. Code deep inside a portion only says
what share of it is done, through `advance`, which is also where cancelled work stops.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeAlias

Progress: TypeAlias = bool | Callable[[float, float | None], object]
"""False for silence, True for a bar on standard error, or a function of (done, total)."""

_QUIET_SECONDS = 0.7  # Work that ends sooner shows no bar.


class CancelledError(Exception):
    """Ends work in other threads once its caller has given up, as after Ctrl-C."""


class Tracker:
    """Counts the units of work done out of `total`, which is None if unknown."""

    def __init__(self, progress: Progress, total: float | None, label: str) -> None:
        self.progress, self.total, self.label = progress, total, label
        self._done, self._closed = 0.0, False
        self._began, self._lock = time.monotonic(), threading.Lock()
        self._bar: Any = None
        self._outer = _PORTION.get()

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, *_exception: object) -> None:
        with self._lock:
            self._closed = True
            if self._bar is not None:
                self._bar.stop()

    def add(self, units: float) -> None:
        """Count finished work."""
        if self._outer:
            self._outer.advance(units / self.total if self.total else 0)
        with self._lock:
            if self._closed:
                raise CancelledError
            self._done += units
            if callable(self.progress):
                self.progress(self._done, self.total)
            elif self.progress and time.monotonic() > self._began + _QUIET_SECONDS:
                self._draw()

    @contextlib.contextmanager
    def portion(self, units: float) -> Iterator[None]:
        """Count `units` over the work inside the `with` block."""
        portion = Portion(self, units)
        with portion:
            yield
        portion.advance(1)

    def _draw(self) -> None:
        if self._bar is None:
            import rich.console
            import rich.progress

            console = rich.console.Console(stderr=True)
            self._bar = rich.progress.Progress(
                console=console,
                transient=True,
                redirect_stdout=False,
                disable=not console.is_terminal,
            )
            self._bar.add_task(self.label, total=self.total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=self._done)


class Portion:
    """Some of a tracker's units. While entered, it receives this thread's calls of `advance`."""

    def __init__(self, tracker: Tracker | None, units: float) -> None:
        self._tracker, self._units, self._left = tracker, units, units

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process cannot reach the tracker: its work is counted when the result returns.
        return Portion, (None, 0)

    def __enter__(self) -> None:
        self._token = _PORTION.set(self)

    def __exit__(self, *_exception: object) -> None:
        _PORTION.reset(self._token)

    def advance(self, share: float) -> None:
        """Count a further `share` of the portion, but never more than all of it."""
        units = min(self._left, share * self._units)
        self._left -= units
        if self._tracker:
            self._tracker.add(units)


_PORTION: ContextVar[Portion | None] = ContextVar("portion", default=None)


def advance(share: float) -> None:
    """Report a further `share` of the current portion. Call it between chunks of a kernel."""
    if portion := _PORTION.get():
        portion.advance(share)


def chunks(stop: int, size: int = 1 << 18, *, start: int = 0, share: float = 0) -> Iterator[slice]:
    """Cut a kernel's work into slices, between which it is reported and can be interrupted.

    All of them together count as `share` of the current portion. The usual size suits kernels that
    take up to some hundreds of nanoseconds an item.
    """
    for first in range(start, stop, size):
        last = min(first + size, stop)
        yield slice(first, last)
        advance(share * (last - first) / (stop - start))
