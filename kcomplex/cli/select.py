"""`kcomplex select`."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kcomplex.cli.options import JsonOption, PlotOption, PrecisionOption, read_input
from kcomplex.cli.terminal import about, notice, print_json, print_table
from kcomplex.io.outputs import check_outputs, csv_text, write_whole
from kcomplex.runtime.text import printable

if TYPE_CHECKING:
    import pandas

    from kcomplex.io.tables.table import Dialect
    from kcomplex.selection.result import Selection

_LEADERS = 8


def _separator(name: str | None) -> str | None:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(name or "", name)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise typer.BadParameter("give one character, tab or space")
    return separator


def select(
    table: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE",
            readable=False,
            help="CSV, TSV, whitespace columns or xlsx; - is standard input.",
        ),
    ],
    model: Annotated[
        Literal["curve", "features", "arma", "markov", "histogram", "segments", "clusters"],
        typer.Option(help="What to select."),
    ] = "curve",
    x: Annotated[
        list[str] | None,
        typer.Option(
            "--x", metavar="COLUMN", help="A name, or a number from 1. Repeat for several."
        ),
    ] = None,
    y: Annotated[
        list[str] | None,
        typer.Option("--y", metavar="COLUMN", help="What to explain. Repeat for several series."),
    ] = None,
    predict: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", readable=False, help="Predict at this table's rows."),
    ] = None,
    horizon: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Forecast this many steps.")
    ] = None,
    level: Annotated[
        float | None,
        typer.Option(metavar="SHARE", min=0, max=1, help="Of intervals. [default: 0.95]"),
    ] = None,
    csv: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT.csv", help="Write the predictions, forecasts, breaks, bins or labels."
        ),
    ] = None,
    sigma: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The known error of each y.")
    ] = None,
    period: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Steps in a season; 1 for none.")
    ] = None,
    no_robust: Annotated[bool, typer.Option("--no-robust", help="Set no outliers aside.")] = False,
    effort: Annotated[
        Literal["fast", "default", "best"] | None, typer.Option(help="How hard to search.")
    ] = None,
    criterion: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="two-part, mixture, nml, prequential, aic, aicc, bic or cv."
        ),
    ] = None,
    families: Annotated[
        list[str] | None,
        typer.Option(
            "--family", metavar="NAME", help="For a curve: only this family; repeat for more."
        ),
    ] = None,
    max_order: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="The highest degree, or the most lags or clusters."),
    ] = None,
    precision: PrecisionOption = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Print every candidate, and the slow criteria too.")
    ] = False,
    as_json: JsonOption = False,
    plot: PlotOption = None,
    separator: Annotated[
        str | None,
        typer.Option(metavar="CHAR", callback=_separator, help="Between cells, if in doubt."),
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark, if in doubt.")
    ] = None,
    dates: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Of dates, if in doubt: %d/%m/%Y.")
    ] = None,
    header: Annotated[
        int | None, typer.Option(metavar="ROW", min=0, help="The row of names; 0 for none.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Of a workbook.")] = None,
) -> None:
    """Choose a model for a table's columns by description length."""
    from kcomplex.cli.selectors.request import Request
    from kcomplex.io.tables.table import Dialect

    check_outputs([plot, csv], [table, predict])
    dialect = Dialect(separator, decimal, dates, sheet, header)
    request = Request(
        model=model,
        x=x or [],
        ys=y or [],
        criterion=criterion,
        families=families,
        max_order=max_order,
        precision=precision,
        robust=False if no_robust else None,
        effort=effort,
        period=period,
        horizon=horizon,
        level=level,
        sigma=sigma,
        new_rows=_read(predict, Dialect(decimal=decimal, dates=dates)) if predict else None,
    )
    read = _read(table, dialect, fasta=model in ("markov", "segments"))
    with about(table):
        chosen = importlib.import_module(f"kcomplex.cli.selectors.{model}").choose(read, request)
        output = _cells(chosen.output()) if chosen.output and (csv or predict) else None
    if csv:
        if output is None:
            raise typer.BadParameter(f"--csv does not apply to --model {model}")
        write_whole(csv, csv_text(output).encode())
    selection = chosen.selection
    if plot:
        from kcomplex.plots.canvas import save
        from kcomplex.plots.lengths import selection_figure

        save(selection_figure(selection, *chosen.axes), plot)
    criteria = selection.quick_criteria
    if everything:
        from kcomplex.selection.criteria import CRITERIA

        criteria = list(CRITERIA)
    if as_json:
        result = {"model": model, **chosen.source} | selection.to_dict()
        if everything:
            result["table"] = selection.table.to_dict("records")
        if predict and output:
            result["predictions"] = [dict(zip(output[0], row, strict=True)) for row in output[1:]]
        print_json(result)
    elif predict and output and not csv:
        print(csv_text(output), end="")
    else:
        _report(selection, chosen.facts, criteria, None if everything else _LEADERS)


def _read(path: Path, dialect: "Dialect", *, fasta: bool = False) -> Any:
    """A table or, if `fasta` allows and the file is one, a FASTA file."""
    from kcomplex.io.archives import unpacked
    from kcomplex.io.fasta import read_fasta
    from kcomplex.io.tables.table import read_table

    with about(path):
        raw = read_input(path)
        if fasta and (records := read_fasta(unpacked(raw))):
            return records
        table = read_table(raw, dialect)
    if table.comments:
        notice(f"skipped {table.comments:,} of the lines between rows, as comments")
    return table


def _cells(frame: "pandas.DataFrame") -> list[list[Any]]:
    """The header and the rows, with times as text and None for what is missing."""
    times = dict.fromkeys(frame.select_dtypes(["datetime", "datetimetz", "timedelta"]), str)
    cells = frame.astype(times).astype(object).where(frame.notna(), None)
    return [list(map(str, frame.columns)), *cells.to_numpy().tolist()]


def _report(
    selection: "Selection[Any]", facts: dict[str, str], criteria: list[str], most: int | None
) -> None:
    best, count = selection.best, len(selection.weights)
    lead = f", {selection.margin:,.1f} bits ahead of the next" if count > 1 else ""
    parts = (
        f"{best.model_bits:,.0f} of model and {round(best.bits) - round(best.model_bits):,} of data"
    )
    facts |= {
        "code": f"{best.bits:,.0f} bits: {parts}",
        "chosen": f"by {selection.criterion} among {count:,}{lead}",
    }
    for name, fact in facts.items():
        print(f"{name:<9} {printable(fact)}")
    # Rissanen's criterion is BIC by another name.
    criteria = [each for each in criteria if each != "rissanen" or each == selection.criterion]
    frame = selection.frame(criteria).dropna(axis="columns", how="all")
    criteria = [each for each in criteria if each in frame]
    # Criteria have different zeros, so each column is shown above its own least.
    frame[criteria] -= frame[criteria].min()
    frame = frame.sort_values("margin", kind="stable")[:most]
    rows = [
        (
            row["family"],
            row["order"],
            f"{row['weight']:.3f}",
            *(_bits(row[each]) for each in criteria),
        )
        for row in frame.to_dict("records")
    ]
    print("\nBits above each criterion's own best:")
    print_table(("family", "order", "weight", *criteria), rows)


def _bits(bits: float) -> str:
    return "-" if bits != bits else f"{bits:,.1f}"
