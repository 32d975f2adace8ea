"""`--model features`."""

import functools
from dataclasses import replace

import pandas

import kcomplex
from kcomplex.cli.selectors.reading import read_new_rows, read_rows
from kcomplex.cli.selectors.request import Chosen, Request, shortened
from kcomplex.io.tables.roles import feature_columns
from kcomplex.io.tables.table import Table


def choose(table: Table, request: Request) -> Chosen:
    """Choose the columns for a linear regression."""
    options = request.keywords("level", "sigma", "new_rows", precision="precision", robust="robust")
    sigma = table.column(request.sigma) if request.sigma else None
    others = replace(table, columns=[each for each in table.columns if each is not sigma])
    xs, y = feature_columns(others, request.x, request.y)
    rows = read_rows(table, xs, y, labels=True, gaps_in_x=True)
    errors = table.frame([sigma]).iloc[:, 0].loc[rows.frame.index] if sigma else None
    known = rows.frame.iloc[:, :-1]
    found = kcomplex.select_features(known, rows.y, sigma=errors, **options)
    new = read_new_rows(request, [each for each in xs if each.name in found.features] or xs)
    facts = rows.facts | {
        "features": ", ".join(map(str, found.features)) or "none",
        "best": found.best.description,
        "formula": shortened(_formula(found)),
    }
    at = known[found.features] if new is None else new
    output = functools.partial(_predictions, found, at, request.level or 0.95)
    return Chosen(found, rows.source, facts | rows.outlier_facts(found.outliers), output=output)


def _formula(found: "kcomplex.FeatureSelection") -> str:
    if found.classes is not None and found.classes.size != 2:
        return "one for each class but the first (see --json)"
    (_, intercept, _), *rest = found.terms[: 1 + found.coefficients.size].itertuples(index=False)
    terms = (
        f" {'-' if factor < 0 else '+'} {abs(factor):.6g}*{f'[{name}]' if ' ' in name else name}"
        for name, factor, _ in rest
    )
    target = found.target if found.classes is not None else found.target.replace("y", found.name)
    return f"{target} = {intercept:.6g}{''.join(terms)}"


def _predictions(
    found: "kcomplex.FeatureSelection", X: pandas.DataFrame, level: float
) -> pandas.DataFrame:
    """The mean and the interval at each row; or the likeliest class, and each one's chance."""
    columns = {"prediction": found.predict(X)}
    if found.classes is None:
        columns["lower"], columns["upper"] = found.interval(X, level)
    else:
        chances = zip(found.classes, found.predict_proba(X).T, strict=True)
        columns |= {f"chance of {name}": each for name, each in chances}
    return pandas.concat([X.reset_index(drop=True), pandas.DataFrame(columns)], axis=1)
