"""`--model segments`."""

import kcomplex
from kcomplex.cli.selectors.reading import read_series
from kcomplex.cli.selectors.request import Chosen, Request, some
from kcomplex.io.tables.table import Table


def choose(table: Table, request: Request) -> Chosen:
    """Find where a series changes."""
    options = request.keywords(precision="precision")
    rows = read_series(table, request)
    rows = rows._replace(frame=rows.frame.dropna())
    found = kcomplex.select_segments(rows.y, **options)
    breaks = rows.names(found.breaks)
    source = rows.source | ({"break_times": breaks} if rows.timed else {})
    facts = {
        "best": found.best.description,
        "breaks": f"before {some(breaks)}" if breaks else "none",
    }
    return Chosen(found, source, rows.facts | facts, (None, rows.y.name))
