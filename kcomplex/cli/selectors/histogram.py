"""`--model histogram`."""

import pandas
import typer

import kcomplex
from kcomplex.cli.selectors.reading import read_rows
from kcomplex.cli.selectors.request import Chosen, Request, some
from kcomplex.data.variables import in_words
from kcomplex.io.tables.roles import value_column
from kcomplex.io.tables.table import Table


def choose(table: Table, request: Request) -> Chosen:
    """Choose the bins for one column."""
    options = request.keywords(max_order="max_bins", precision="precision")
    if request.one_x and request.y:
        raise typer.BadParameter("a histogram is of one column: give --x or --y")
    y = value_column(table, request.y or request.one_x)
    rows = read_rows(table, [], y)
    found = kcomplex.select_histogram(rows.y, **options)
    edges = (
        [f"{edge:.8g}" for edge in found.edges]
        if found.edges.dtype.kind == "f"
        else in_words(found.edges)
    )
    facts = {"best": found.best.description, "edges": some(edges), "counts": some(found.counts)}
    if found.outliers:
        facts["far out"] = (
            some([f"{each}" for each in found.column.values[found.outliers]]) + ", in no bin"
        )
    bins = {"from": found.edges[:-1], "to": found.edges[1:], "count": found.counts}
    return Chosen(
        found, rows.source, rows.facts | facts, (y.name, None), lambda: pandas.DataFrame(bins)
    )
