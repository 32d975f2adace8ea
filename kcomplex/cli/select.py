"""`kcomplex select`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kcomplex.cli.options import JsonOption, PlotOption, PrecisionOption, read_input
from kcomplex.cli.terminal import about, print_json, print_table
from kcomplex.io.outputs import check_outputs
from kcomplex.runtime.text import printable

if TYPE_CHECKING:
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
        Literal["curve", "features", "arma", "markov", "histogram", "segments"],
        typer.Option(help="What to select."),
    ] = "curve",
    x: Annotated[
        list[str] | None,
        typer.Option(
            "--x", metavar="COLUMN", help="A name, or a number from 1. Repeat for features."
        ),
    ] = None,
    y: Annotated[str | None, typer.Option("--y", metavar="COLUMN", help="What to explain.")] = None,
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
        typer.Option(metavar="N", min=0, help="The highest degree, or number of lags."),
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
    from kcomplex.cli.selectors import SELECTORS, Request
    from kcomplex.io.tables.table import Dialect, read_table

    check_outputs([plot], [table])
    request = Request(model, x or [], y, criterion, families, max_order, precision)
    with about(table):
        read = read_table(read_input(table), Dialect(separator, decimal, dates, sheet, header))
        chosen = SELECTORS[model](read, request)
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
        print_json(result)
    else:
        _report(selection, chosen.facts, criteria, None if everything else _LEADERS)


def _report(
    selection: "Selection[Any]", facts: dict[str, str], criteria: list[str], most: int | None
) -> None:
    best, count = selection.best, len(selection.candidates.names)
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
