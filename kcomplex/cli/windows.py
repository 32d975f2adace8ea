"""`kcomplex estimate --window`: complexity by channel, along a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import typer

from kcomplex.cli.options import read_input
from kcomplex.cli.terminal import about, notice, print_json, print_table
from kcomplex.io.outputs import csv_text, write_whole
from kcomplex.runtime.options import Effort

if TYPE_CHECKING:
    from kcomplex.io.media import Content

WindowOption = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, help="Measure each channel of one file in windows of N values."
    ),
]
StepOption = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="From window to window. [default: --window]")
]
LevelsOption = Annotated[
    int | None,
    typer.Option(metavar="N", min=2, help="First turn each window into N quantile symbols."),
]
MeasureOption = Annotated[
    Literal["bits", "lz76"] | None, typer.Option(help="Of each window. [default: bits]")
]
CsvOption = Annotated[
    Path | None, typer.Option(metavar="OUT.csv", help="Write each window's figures.")
]

_MOST_PRINTED = 40  # Windows.


class WindowOptions(NamedTuple):
    """The arguments of `profile`."""

    window: int
    step: int | None
    levels: int | None
    measure: Literal["bits", "lz76"]
    effort: Effort | None
    compressor: object
    n_jobs: int | None


def check_window(
    window: int | None,
    paths: list[Path],
    needing: Mapping[str, object],
    barred: Mapping[str, object],
) -> None:
    """Refuse the options that need --window without it, and those that it bars with it."""
    for name, value in (barred if window else needing).items():
        if value:
            raise typer.BadParameter(f"{name} {'does not go with' if window else 'needs'} --window")
    if window and (len(paths) > 1 or paths[0].is_dir()):
        raise typer.BadParameter("--window takes one file")


def report_windows(
    path: Path,
    content: "Content | None",
    options: WindowOptions,
    *,
    as_json: bool,
    csv: Path | None,
    plot: Path | None,
) -> None:
    """Measure a file's windows, and print or write the figures."""
    from kcomplex.bounds.profiles import profile

    with about(path):
        data, names, unit = _read(path, content, options.levels)
        if len(data) < options.window:
            raise ValueError(f"it has {len(data):,} {unit}s: give a shorter --window")
        figures = profile(data, axis=0, progress=True, **options._asdict()).reshape(-1, len(names))
    step = options.step or options.window
    starts, what = range(0, step * len(figures), step), options.measure.replace("lz76", "phrases")
    rows = [
        [start, start + options.window, *row]
        for start, row in zip(starts, figures.astype(int).tolist(), strict=True)
    ]
    if csv:
        write_whole(csv, csv_text([["start", "stop", *names], *rows]).encode())
    if plot:
        from kcomplex.plots.canvas import save
        from kcomplex.plots.profiles import profile_figure

        middles = [start + options.window / 2 for start in starts]
        labels = unit, f"{what} in {options.window:,} {unit}s"
        save(profile_figure(middles, figures, names, *labels), plot)
    if as_json:
        channels = [{"name": n, options.measure: f} for n, f in zip(names, figures.T, strict=True)]
        sizes = {"window": options.window, "step": step, "unit": unit, "starts": list(starts)}
        print_json({"path": str(path), **sizes, "channels": channels})
        return
    print(f"{what} in each window of {options.window:,} {unit}s\n")
    shown = ([f"{cell:,}" for cell in row] for row in rows[:_MOST_PRINTED])
    print_table(["start", "stop", *names], shown, words=())
    if len(rows) > _MOST_PRINTED:
        rest = f"they are in {csv}" if csv else "--csv or --json gives them all"
        notice(f"{len(rows) - _MOST_PRINTED:,} more windows are not shown: {rest}")


def _read(path: Path, content: "Content | None", levels: int | None) -> tuple[Any, list[str], str]:
    """The values by step and channel, the channels' names, and what one step is."""
    from kcomplex.data.shapes import time_axis
    from kcomplex.io.archives import unpacked
    from kcomplex.io.documents import TABLE_SUFFIXES, read_document
    from kcomplex.io.media import NPY_MAGIC, read_columns
    from kcomplex.io.sound import SOUND

    raw = unpacked(read_input(path))
    numbers = content == "signal" or (
        not content and (levels or path.suffix.lower() in TABLE_SUFFIXES)
    )
    if numbers and not (raw.startswith(NPY_MAGIC) or SOUND.match(raw)):
        frame = read_columns(raw)
        return frame, list(map(str, frame.columns)), "row"
    document = read_document(raw, content)
    if isinstance(values := document.values, bytes | str):
        return values, ["all"], "byte" if isinstance(values, bytes) else "character"
    if document.kind == "image" or values.ndim not in (1, 2):
        raise ValueError(
            "it is no series: --window takes sound, tables, text, or arrays of 1 or 2 axes"
        )
    values = values.T if time_axis(values.shape) == -1 else values
    count = values.shape[1] if values.ndim > 1 else 1
    return values, [f"channel {place + 1}" for place in range(count)], "sample"
