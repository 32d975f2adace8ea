"""`--model curve`."""

import kcomplex
from kcomplex.cli.selectors.reading import read_rows
from kcomplex.cli.selectors.request import Chosen, Request, shortened
from kcomplex.io.tables.roles import curve_columns
from kcomplex.io.tables.table import Table


def choose(table: Table, request: Request) -> Chosen:
    """Fit a curve through two columns, or through one that is evenly spaced."""
    options = request.keywords(families="families", max_order="max_degree", precision="precision")
    x, y = curve_columns(table, request.one_x, request.y)
    rows = read_rows(table, [x] if x else [], y)
    places = rows.frame.iloc[:, 0] if x else table.steps.searchsorted(rows.frame.index)
    found = kcomplex.select_curve(places, rows.y, **options)
    facts = rows.facts | {"best": found.best.description, "formula": shortened(found.formula)}
    return Chosen(found, rows.source, facts, (x.name if x else "row, from 0", y.name))
