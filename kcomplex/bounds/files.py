"""Many files at once: their blocks share the workers, and each block's code is dropped."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.contest import ContestOptions, Outcome, check_options
from kcomplex.bounds.folder import Folder, is_folder
from kcomplex.bounds.result import Lengths
from kcomplex.bounds.tasks import Task, block_tasks, member_bits, run_task, total_lengths
from kcomplex.data.blocks import input_size
from kcomplex.data.given import Given
from kcomplex.data.value import Data, as_data
from kcomplex.io.inputs import read_whole
from kcomplex.io.media import Content, read_content
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker

_PROFILE_POINTS = 400  # For each block.


class Source(NamedTuple):
    """A file, a folder or a binary stream, and what to read it as if not as bytes."""

    origin: Path | BinaryIO
    content: Content | None = None

    def load(self) -> Data:
        """All of it at once."""
        raw = read_whole(self.origin)
        return as_data(read_content(raw, self.content) if self.content else raw)


class FileCosts(NamedTuple):
    """Where in an input the bits go."""

    sizes: NDArray[np.int64]  # Of consecutive stretches, in positions.
    bits: NDArray[np.float64]


class Measured(NamedTuple):
    """One input's figures."""

    lengths: Lengths
    profile: FileCosts | None  # If the options ask for a trace.
    member_bits: dict[str, float]  # Likewise.


def measure_all(
    sources: Sequence[Source],
    given: Given | None,
    options: ContestOptions,
    *,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> list[Measured | Exception]:
    """Measure each source. One that cannot be read gives its error instead."""
    work = functools.partial(_run, check_options(options._replace(keep_code=False)))
    sizes = [_size(source) for source in sources]
    errors: dict[int, Exception] = {}

    def tasks() -> Iterator[tuple[int, Task]]:
        # The largest go first, so that no worker is left alone with one at the end.
        for index in sorted(range(len(sources)), key=lambda index: -(sizes[index] or 0)):
            source = sources[index]
            try:
                origin = Folder(source.origin) if is_folder(source.origin) else source.origin
                for task in block_tasks(source.load() if source.content else origin, given):
                    yield index, task
            except (OSError, ValueError, TypeError) as error:
                errors[index] = error

    found: list[list[tuple[Outcome, FileCosts | None]]] = [[] for _ in sources]
    total = None if None in sizes else sum(size or 0 for size in sizes)
    with Tracker(progress, total, "Measuring") as tracker:
        for index, outcome, profile in parallel_map(
            work,
            tasks(),
            n_jobs=n_jobs,
            tracker=tracker,
            units=lambda each: each[1].block.data.values.size,
        ):
            found[index].append((outcome, profile))
    return [errors.get(index) or _joined(blocks) for index, blocks in enumerate(found)]


def _size(source: Source) -> int | None:
    with contextlib.suppress(OSError):  # Reading it will fail too, and say why.
        if is_folder(source.origin):
            return Folder(source.origin).size_bytes
        return None if source.content else input_size(source.origin)
    return 0


def _run(
    options: ContestOptions, numbered: tuple[int, Task]
) -> tuple[int, Outcome, FileCosts | None]:
    outcome, profile = run_task(options, numbered[1]), None
    if outcome.costs is not None and (size := outcome.costs.size):
        edges = np.linspace(0, size, min(-(-size // 16), _PROFILE_POINTS) + 1).astype(np.int64)
        profile = FileCosts(np.diff(edges), np.add.reduceat(outcome.costs, edges[:-1]))
    return numbered[0], outcome._replace(costs=None), profile


def _joined(blocks: list[tuple[Outcome, FileCosts | None]]) -> Measured:
    profiles = [profile for _, profile in blocks if profile]
    whole = FileCosts(*map(np.concatenate, zip(*profiles, strict=True))) if profiles else None
    outcomes = [outcome for outcome, _ in blocks]
    return Measured(total_lengths(outcomes), whole, member_bits(outcomes) if whole else {})
