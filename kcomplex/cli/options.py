"""Options that several commands take."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import typer

from kcomplex.cli.terminal import describe_error
from kcomplex.io.folders import find_files
from kcomplex.runtime.options import Effort

STANDARD_INPUT = Path("-")


def _check_jobs(jobs: int | None) -> int | None:
    if jobs == 0:
        raise typer.BadParameter("give 1 or more, or -1 for all cores")
    return jobs


def _check_picture(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise typer.BadParameter("give a name that ends in .png, .svg or .pdf")
    return path


JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
PlotOption = Annotated[
    Path | None,
    typer.Option(
        metavar="OUT.png", callback=_check_picture, help="Draw a picture: PNG, SVG or PDF."
    ),
]
EffortOption = Annotated[Effort, typer.Option(help="How hard to search.")]
ContentOption = Annotated[
    Literal["image", "signal", "text"] | None,
    typer.Option("--as", help="Measure what a file holds, instead of its bytes."),
]
PrecisionOption = Annotated[
    float | None,
    typer.Option(metavar="STEP", help="Measure numbers to this step. [default: as recorded]"),
]
SeedOption = Annotated[int, typer.Option(metavar="N", min=0, help="For what depends on chance.")]
JobsOption = Annotated[
    int | None,
    typer.Option(metavar="N", callback=_check_jobs, help="Workers. [default: all cores]"),
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]


def input_files(paths: list[Path]) -> tuple[list[Path], list[str]]:
    """The files that the paths name, and a line for each thing below them that cannot be listed."""
    failures: list[str] = []
    if paths.count(STANDARD_INPUT) > 1:
        raise typer.BadParameter("standard input can be read only once")
    files = []
    for path in paths:
        found = find_files([path], lambda error: failures.append(describe_error(error)))
        # A file named - that a folder holds is no standard input.
        files += [each.absolute() if each == STANDARD_INPUT != path else each for each in found]
    return files, failures


def read_input(path: Path) -> bytes:
    """All of a file, or of standard input for -."""
    from kcomplex.io.inputs import read_whole

    return read_whole(origin(path))


def origin(path: Path) -> Path | BinaryIO:
    """What to read for a path: standard input for -."""
    if path == STANDARD_INPUT and sys.stdin is None:
        raise ValueError("standard input is closed")
    return sys.stdin.buffer if path == STANDARD_INPUT else path


@contextlib.contextmanager
def workers(scheduler: str | None) -> Iterator[None]:
    """Send the parallel work inside the block to a Dask cluster, if one is named."""
    if scheduler is None:
        yield
        return
    from kcomplex.runtime.cluster import on_cluster

    with on_cluster(scheduler):
        yield
