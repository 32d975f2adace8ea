"""`--model clusters`."""

import functools

import pandas
import typer

import kcomplex
from kcomplex.cli.selectors.reading import read_new_rows
from kcomplex.cli.selectors.request import Chosen, Request, some
from kcomplex.io.tables.table import Table, listed


def choose(table: Table, request: Request) -> Chosen:
    """Cluster the rows by the columns of --x, or by all but any row numbers."""
    options = request.keywords("new_rows", max_order="max_clusters", precision="precision")
    if request.ys:
        raise typer.BadParameter("clusters explain no one column: name those to use with --x")
    usual = [each for each in table.columns if not table.counts_rows(each)] or table.columns
    columns = [table.column(name) for name in request.x] or usual
    frame = table.frame(columns, labels=True)
    found, new = kcomplex.select_clusters(frame, **options), read_new_rows(request, columns)
    facts = {
        "data": f"{len(frame):,} rows of {listed(columns)}",
        "best": found.best.description,
        "sizes": some(found.sizes),
    }
    source = {"x": [each.name for each in columns], "rows": len(frame)}
    return Chosen(found, source, facts, output=functools.partial(_labels, found, frame, new))


def _labels(
    found: "kcomplex.ClusterSelection", fitted: pandas.DataFrame, new: pandas.DataFrame | None
) -> pandas.DataFrame:
    """Each row with its likeliest cluster, and the chance of that one."""
    chances = found.probabilities if new is None else found.predict_proba(new)
    added = pandas.DataFrame({"cluster": chances.argmax(axis=1), "chance": chances.max(axis=1)})
    return pandas.concat([(fitted if new is None else new).reset_index(drop=True), added], axis=1)
