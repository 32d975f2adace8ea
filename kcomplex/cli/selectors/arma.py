"""`--model arma`."""

import kcomplex
from kcomplex.cli.selectors.reading import read_series
from kcomplex.cli.selectors.request import Chosen, Request
from kcomplex.io.tables.table import Table

_FORECAST_STEPS = 3


def choose(table: Table, request: Request) -> Chosen:
    """Choose a series' orders, and forecast it."""
    options = request.keywords(max_order="max_p", precision="precision")
    rows = read_series(table, request)
    found = kcomplex.select_arma(rows.y, **options)
    ahead = found.forecast(_FORECAST_STEPS, level=0.95)
    steps = (
        f"{mean:.5g} ({low:.5g} to {high:.5g})" for mean, low, high in zip(*ahead, strict=True)
    )
    facts = rows.facts | {"best": found.best.description, "forecast": f"{', '.join(steps)}, at 95%"}
    facts |= rows.outlier_facts(found.outliers)
    return Chosen(found, rows.source | {"forecast": ahead._asdict()}, facts, (None, rows.y.name))
