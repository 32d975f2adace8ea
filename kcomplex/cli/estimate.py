"""`kcomplex estimate`."""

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
from kcomplex.io.outputs import check_outputs

if TYPE_CHECKING:
    from kcomplex.bounds.files import Measured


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
    as_json: JsonOption = False,
    plot: PlotOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Bound the complexity of files, in bits."""
    from kcomplex.bounds.contest import ContestOptions
    from kcomplex.bounds.files import Source, measure_all

    files, failures = input_files(paths)
    if given == STANDARD_INPUT and given in files:
        raise typer.BadParameter("standard input cannot be both measured and given")
    if not files and not failures:
        raise ValueError(f"there are no files in {', '.join(map(str, paths))}")
    check_outputs([plot], [*files, given])
    with about(given):
        known = None if given is None else Source(origin(given), content).load().raw
    sources = [Source(origin(file), content) for file in files]
    model = load_language_model(language_model, jobs)
    rules = ContestOptions(effort, model, verify=verify, trace=plot is not None)
    with workers(scheduler):
        results = measure_all(sources, known, rules, progress=True, n_jobs=jobs)

    measured = []
    for file, result in zip(files, results, strict=True):
        if isinstance(result, Exception):
            failures.append(describe_error(result, file))
        else:
            measured.append((str(file), result))
    if plot and measured:
        from kcomplex.plots.canvas import save
        from kcomplex.plots.estimates import files_figure

        save(files_figure(measured), plot)
    _report(measured, as_json=as_json, verified=verify)
    for failure in failures:
        notice(f"error: {failure}")
    raise typer.Exit(1 if failures else 0)


def _report(measured: list[tuple[str, "Measured"]], *, as_json: bool, verified: bool) -> None:
    if as_json:
        extra = {"verified": True} if verified else {}
        print_json([{"path": name, **each.lengths.to_dict(), **extra} for name, each in measured])
    elif measured:
        rows = [
            (name, each.lengths.bits, each.lengths.raw_bits, each.lengths.method)
            for name, each in measured
        ]
        if len(rows) > 1:
            rows.append(("total", sum(row[1] for row in rows), sum(row[2] for row in rows), ""))
        header = "file", "bytes", "bits", "bits/byte", "of raw", "method"
        print_table(header, [_cells(*row) for row in rows], words=(0, 5))
    if verified and measured:
        notice("verified: every code decodes back to its data")
    packed = [f"{name} ({each.packed})" for name, each in measured if each.packed]
    if packed:
        named = ", ".join(packed[:3]) + (f" and {len(packed) - 3} more" if len(packed) > 3 else "")
        notice(
            f"already compressed: {named}. The bits of such a file say little about its content;"
            " to measure that, pass --as image, --as signal or --as text"
        )


def _cells(name: str, bits: int, raw_bits: int, method: str) -> tuple[str, ...]:
    ratios = (f"{8 * bits / raw_bits:.3f}", f"{bits / raw_bits:.1%}") if raw_bits else ("-", "-")
    return name, f"{raw_bits // 8:,}", f"{bits:,}", *ratios, method
