"""`--model curve`."""

import functools
from dataclasses import replace

import pandas
import typer

import kcomplex
from kcomplex.cli.selectors.reading import read_new_rows, read_rows
from kcomplex.cli.selectors.request import Chosen, Request, shortened
from kcomplex.io.tables.roles import curve_columns
from kcomplex.io.tables.table import Table


def choose(table: Table, request: Request) -> Chosen:
    """Fit a curve through two columns, or through one that is evenly spaced."""
    options = request.keywords(
        *("level", "sigma", "new_rows"),
        families="families",
        max_order="max_degree",
        precision="precision",
        robust="robust",
        effort="effort",
    )
    sigma = table.column(request.sigma) if request.sigma else None
    others = replace(table, columns=[each for each in table.columns if each is not sigma])
    x, y = curve_columns(others, request.one_x, request.y)
    if request.new_rows is not None and not x:
        raise typer.BadParameter("--predict needs a column of x: name it with --x")
    rows = read_rows(table, [x] if x else [], y)
    steps = pandas.Series(table.steps.searchsorted(rows.frame.index), name="row, from 0")
    places = rows.frame.iloc[:, 0] if x else steps
    errors = table.frame([sigma]).iloc[:, 0].loc[rows.frame.index] if sigma else None
    new = read_new_rows(request, [x] if x else [])
    found = kcomplex.select_curve(places, rows.y, sigma=errors, **options)
    facts = rows.facts | {"best": found.best.description, "formula": shortened(found.formula)}
    facts |= rows.outlier_facts(found.outliers)
    if found.toss_up:
        facts["toss-up"] = "with {} of order {}".format(*found.toss_up)
    at = places if new is None else new.iloc[:, 0]
    output = functools.partial(_predictions, found, at, request.level or 0.95)
    return Chosen(found, rows.source, facts, (str(places.name), y.name), output)


def _predictions(
    found: "kcomplex.CurveSelection", x: pandas.Series, level: float
) -> pandas.DataFrame:
    """The mean and the interval at each x. An empty x gets empty cells."""
    x = x.reset_index(drop=True)
    known = x.dropna()
    columns = zip(
        ("prediction", "lower", "upper"),
        (found.predict(known), *found.interval(known, level)),
        strict=True,
    )
    predictions = pandas.DataFrame(dict(columns), known.index)
    return pandas.concat([x, predictions], axis=1)
