"""`kcomplex estimate`."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kcomplex.cli.language_model import LanguageModelOption, load_language_model
from kcomplex.cli.options import (
    STANDARD_INPUT,
    ContentOption,
    EffortOption,
    JobsOption,
    JsonOption,
    PlotOption,
    SchedulerOption,
    input_files,
    origin,
    workers,
)
from kcomplex.cli.terminal import about, describe_error, notice, print_json, print_table
from kcomplex.cli.windows import (
    CsvOption,
    LevelsOption,
    MeasureOption,
    StepOption,
    WindowOption,
    WindowOptions,
    check_window,
    report_windows,
)
from kcomplex.io.outputs import check_outputs

if TYPE_CHECKING:
    from kcomplex.bounds.files import Measured

_LEFT_PACKED = re.compile(r", \w+ left packed")  # The whole file, and not only some streams.


def estimate(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", readable=False, help="Files, folders, or - for standard input."
        ),
    ],
    effort: EffortOption = "default",
    given: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", readable=False, help="Measure what is left once FILE is known."
        ),
    ] = None,
    language_model: LanguageModelOption = None,
    content: ContentOption = None,
    verify: Annotated[bool, typer.Option("--verify", help="Decode each code and compare.")] = False,
    window: WindowOption = None,
    step: StepOption = None,
    levels: LevelsOption = None,
    measure: MeasureOption = None,
    csv: CsvOption = None,
    as_json: JsonOption = False,
    plot: PlotOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Bound the complexity of files, in bits."""
    from kcomplex.bounds.contest import ContestOptions
    from kcomplex.bounds.files import Source, measure_all
    from kcomplex.data.given import as_given

    files, failures = input_files(paths)
    if given == STANDARD_INPUT and given in files:
        raise typer.BadParameter("standard input cannot be both measured and given")
    if not files and not failures:
        raise ValueError(f"there are no files in {', '.join(map(str, paths))}")
    check_outputs([plot, csv], [*files, given])
    windowed = {"--step": step, "--levels": levels, "--measure": measure, "--csv": csv}
    check_window(window, paths, windowed, {"--given": given, "--verify": verify})
    if window:
        chosen = None if effort == "default" else effort, load_language_model(language_model, jobs)
        options = WindowOptions(window, step, levels, measure or "bits", *chosen, jobs)
        with workers(scheduler):
            return report_windows(paths[0], content, options, as_json=as_json, csv=csv, plot=plot)
    with about(given):
        known = None if given is None else as_given(Source(origin(given), content).load())
    folders = (
        [] if content else [path for path in dict.fromkeys(paths) if _has_several(path, files)]
    )
    sources = [Source(origin(path), content) for path in files + folders]
    model = load_language_model(language_model, jobs)
    rules = ContestOptions(effort, model, verify=verify, trace=plot is not None)
    with workers(scheduler):
        results = measure_all(sources, known, rules, progress=True, n_jobs=jobs)

    measured = []
    for file, result in zip(files, results[: len(files)], strict=True):
        if isinstance(result, Exception):
            failures.append(describe_error(result, file))
        else:
            measured.append((str(file), result))
    joint = {}
    for folder, result in zip(folders, results[len(files) :], strict=True):
        if not isinstance(result, Exception):
            joint[folder] = result
        elif not failures:  # Or else the file at fault has been named.
            failures.append(describe_error(result, folder))
    if plot and measured:
        from kcomplex.plots.canvas import save
        from kcomplex.plots.estimates import files_figure

        save(files_figure([(str(path), each) for path, each in joint.items()] + measured), plot)
    _report(measured, joint, as_json=as_json, verified=verify)
    for failure in failures:
        notice(f"error: {failure}")
    raise typer.Exit(1 if failures else 0)


def _has_several(path: Path, files: list[Path]) -> bool:
    return os.path.isdir(path) and sum(path in file.parents for file in files) > 1


def _report(
    measured: list[tuple[str, "Measured"]],
    joint: dict[Path, "Measured"],
    *,
    as_json: bool,
    verified: bool,
) -> None:
    if as_json:
        extra = {"verified": True} if verified else {}
        print_json(
            [
                {"path": name, **each.lengths.to_dict(), **extra, **_folder_of(name, joint)}
                for name, each in measured
            ]
        )
    elif measured:
        rows = [_row(name, each) for name, each in measured]
        if len(rows) > 1:
            rows.append(("total", sum(row[1] for row in rows), sum(row[2] for row in rows), ""))
        rows += [_row(f"{path}{os.sep} as one", each) for path, each in joint.items()]
        header = "file", "bytes", "bits", "bits/byte", "of raw", "method"
        print_table(header, [_cells(*row) for row in rows], words=(0, 5))
    if verified and measured:
        notice("verified: every code decodes back to its data")
    packed = [name for name, each in measured if _LEFT_PACKED.search(each.lengths.method)]
    if packed:
        named = ", ".join(packed[:3]) + (f" and {len(packed) - 3} more" if len(packed) > 3 else "")
        notice(
            f"left packed: {named}. The bits of such a file say little about its content;"
            " to measure that, pass --as image, --as signal or --as text"
        )


def _folder_of(name: str, joint: dict[Path, "Measured"]) -> dict[str, object]:
    """A file's row carries its folder's figures, so that the rows still add up to the total."""
    folder = next((path for path in Path(name).parents if path in joint), None)
    return {"folder": {"path": str(folder), **joint[folder].lengths.to_dict()}} if folder else {}


def _row(name: str, measured: "Measured") -> tuple[str, int, int, str]:
    return name, measured.lengths.bits, measured.lengths.raw_bits, measured.lengths.method


def _cells(name: str, bits: int, raw_bits: int, method: str) -> tuple[str, ...]:
    ratios = (f"{8 * bits / raw_bits:.3f}", f"{bits / raw_bits:.1%}") if raw_bits else ("-", "-")
    return name, f"{raw_bits // 8:,}", f"{bits:,}", *ratios, method
