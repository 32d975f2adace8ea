"""`kcomplex study`."""

import math
import runpy
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kcomplex.cli.options import (
    JobsOption,
    JsonOption,
    PlotOption,
    SchedulerOption,
    SeedOption,
    workers,
)
from kcomplex.cli.terminal import print_json, print_table
from kcomplex.io.outputs import check_outputs

if TYPE_CHECKING:
    from kcomplex.studies.overfitting import Study

_COLUMNS = {
    "degree": "{:.0f}",
    "error": "{:.3g}",
    "excess": "{:.3g}",
    "catastrophes": "{:.0%}",
    "good_region": "{:.0%}",
    "distance": "{:.0f}",
    "correlation": "{:.2f}",
}
_LEGEND = """\
Medians and shares over the trials. Each criterion's degree is fitted by the same least squares; the
last four rows are better fits, and default is select_curve with all its families. excess: test
error above the noise, against the best of aic, aicc, bic and cv. catastrophes: fits worse than a
constant. distance: degrees left before overfitting. correlation: of the scores with test error."""


def study(
    experiment: Annotated[
        Literal["overfitting", "redundancy"],
        typer.Option(help="Criteria against test error, or the two-part code against its bound."),
    ] = "overfitting",
    source: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="lorenz (the default), quartic, sine, step, doppler, runge, or your"
            " FILE.py:FUNCTION of x in [0, 10]. For redundancy: markov or histogram.",
        ),
    ] = None,
    n: Annotated[
        int | None,
        typer.Option(
            "--n", metavar="N", help="Points in a sample; for redundancy, in the largest."
        ),
    ] = None,
    trials: Annotated[int, typer.Option(metavar="N", help="Samples to draw.")] = 20,
    sigma: Annotated[float, typer.Option(metavar="S", help="The noise on a curve.")] = 1.0,
    max_degree: Annotated[int, typer.Option(metavar="N", help="Of the polynomials.")] = 60,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
    plot: PlotOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Measure how well each criterion chooses, on known sources."""
    check_outputs([plot], [])
    options: dict[str, Any] = {"trials": trials, "seed": seed, "progress": True, "n_jobs": jobs}
    with workers(scheduler):
        if experiment == "redundancy":
            _redundancy(source, n, options, as_json, plot)
        else:
            options |= {"sigma": sigma, "max_degree": max_degree} | ({} if n is None else {"n": n})
            _overfitting(source or "lorenz", options, as_json, plot)


def _overfitting(source: str, options: dict[str, Any], as_json: bool, plot: Path | None) -> None:
    from kcomplex.studies import overfitting

    result = overfitting.study(_function(source) if ":" in source else source, **options)
    if plot:
        from kcomplex.plots.canvas import save
        from kcomplex.plots.studies import study_figure

        save(study_figure(result), plot)
    if as_json:
        print_json(result.to_dict())
    else:
        _report(result)


def _function(source: str) -> Any:
    file, _, name = source.rpartition(":")
    try:
        function = runpy.run_path(file).get(name)
    except (SyntaxError, ImportError, NameError) as error:
        raise ValueError(f"{file} does not run: {error}") from None
    if not callable(function):
        raise ValueError(f"{file} has no function {name!r}")
    return function


def _report(result: "Study") -> None:
    design = f"{len(result.trials):,} trials of {result.n:,} points, noise {result.sigma:g}"
    print(f"{result.source}: {design}\n")
    rows = [
        (
            method,
            *(
                "-" if math.isnan(row[name]) else form.format(row[name])
                for name, form in _COLUMNS.items()
            ),
        )
        for method, row in result.summary.items()
    ]
    print_table(("method", *(name.replace("_", " ") for name in _COLUMNS)), rows)
    print(f"\n{_LEGEND}")


def _redundancy(
    source: str | None, n: int | None, options: dict[str, Any], as_json: bool, plot: Path | None
) -> None:
    from kcomplex.studies.redundancy import study_redundancy

    if n is not None:
        options["sizes"] = [n, *(n // 3**power for power in range(1, 6) if n // 3**power >= 50)]
    sources = [source] if source else ["markov", "histogram"]
    results = [study_redundancy(each, **options) for each in sources]
    if plot:
        from kcomplex.plots.canvas import save
        from kcomplex.plots.studies import redundancy_figure

        save(redundancy_figure(results), plot)
    if as_json:
        print_json([each.to_dict() for each in results])
    else:
        rows = [
            (each.source, f"{point.n:,}", *(f"{bits:,.1f}" for bits in point[1:]))
            for each in results
            for point in each.points
        ]
        print_table(("source", "n", "redundancy, bits", "standard error", "bound, bits"), rows)
