"""`--model segments`."""

import kcomplex
from kcomplex.cli.selectors.reading import read_series
from kcomplex.cli.selectors.request import Chosen, Request, some
from kcomplex.io.tables.table import Table


def choose(table: Table, request: Request) -> Chosen:
    """Find where a series changes, or several columns together."""
    options = request.keywords(precision="precision", robust="robust", period="period")
    rows = read_series(table, request, several=True)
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
    axes = None if rows.timed else "row", None if several else rows.y.name
    return Chosen(found, rows.source, rows.facts | facts, axes, lambda: evidence)
