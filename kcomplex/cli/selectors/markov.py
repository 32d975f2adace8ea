"""`--model markov`."""

import kcomplex
from kcomplex.cli.selectors.reading import read_series
from kcomplex.cli.selectors.request import Chosen, Request
from kcomplex.io.tables.table import Table


def choose(table: Table, request: Request) -> Chosen:
    """Choose the memory of a column of symbols, or of one line of them."""
    options = request.keywords(max_order="max_order")
    if table.rows.size == len(table.columns) == 1:
        sequence = str(table.columns[0].cells[0])
        source, facts = {"rows": 1}, {"data": f"one line of {len(sequence):,} symbols"}
    else:
        rows = read_series(table, request, labels=True)
        sequence, source, facts = rows.y.dropna(), rows.source, rows.facts
    found = kcomplex.select_markov(sequence, **options)
    return Chosen(found, source, facts | {"best": found.best.description})
