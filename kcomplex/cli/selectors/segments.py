"""`--model segments`."""

from typing import Any

import kcomplex
from kcomplex.cli.selectors.reading import read_series
from kcomplex.cli.selectors.request import Chosen, Request, some
from kcomplex.io.fasta import Fasta
from kcomplex.io.tables.table import Table


def choose(table: Table | Fasta, request: Request) -> Chosen:
    """Find where a series changes, or several columns together."""
    options = request.keywords(precision="precision", robust="robust", period="period")
    if isinstance(table, Fasta):
        return _in_letters(table, options)
    named = [table.column(name) for name in request.ys or ()]
    values = named or [each for each in table.columns if each.kind != "date"]
    labels = [each.kind for each in values] == ["label"]
    rows = read_series(table, request, labels=labels, several=not labels)
    several = rows.frame.shape[1] > 1
    found = kcomplex.select_segments(rows.frame if several else rows.y, **options)
    breaks, evidence = rows.names(found.breaks), found.break_table
    facts = {
        "best": found.best.description,
        "breaks": f"before {some(breaks)}" if breaks else "none",
    }
    if breaks:
        ranges = zip(rows.names(evidence.earliest), rows.names(evidence.latest), strict=True)
        facts["ranges"] = some([low if low == high else f"{low} to {high}" for low, high in ranges])
        facts["saving"] = some([f"{bits:,.0f}" for bits in evidence.bits]) + " bits"
    facts |= rows.outlier_facts(found.outliers)
    axes = None if rows.timed else "row", None if several or labels else rows.y.name
    return Chosen(found, rows.source, rows.facts | facts, axes, lambda: evidence)


def _in_letters(fasta: Fasta, options: dict[str, Any]) -> Chosen:
    """Where the make-up of one record changes."""
    if (count := len(fasta.lengths)) > 1:
        raise ValueError(f"it has {count:,} FASTA records: give a file with one")
    found = kcomplex.select_segments(fasta.letters.decode(), **options)
    facts = {
        "data": f"{len(fasta.letters):,} letters in 1 FASTA record",
        "best": found.best.description,
        "breaks": f"after letter {some(found.breaks)}" if found.breaks else "none",
    }
    return Chosen(found, {"rows": 1}, facts, output=lambda: found.break_table)
