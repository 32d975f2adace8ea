"""`--model features`."""

from typing import Any

import kcomplex
from kcomplex.cli.selectors.reading import read_rows
from kcomplex.cli.selectors.request import Chosen, Request, shortened
from kcomplex.cli.terminal import notice
from kcomplex.io.tables.roles import feature_columns
from kcomplex.io.tables.table import Table, listed


def choose(table: Table, request: Request) -> Chosen:
    """Choose the columns for a linear regression."""
    options = request.keywords(precision="precision")
    xs, y = feature_columns(table, request.x, request.y)
    if others := [each for each in xs if each.kind != "number"]:
        notice(f"left out the columns that are not numbers: {listed(others)}")
    rows = read_rows(table, [each for each in xs if each.kind == "number"], y)
    found = kcomplex.select_features(rows.frame.iloc[:, :-1], rows.y, **options)
    facts = rows.facts | {
        "features": ", ".join(map(str, found.features)) or "none",
        "best": found.best.description,
        "formula": shortened(_formula(y.name, found.best.estimates or found.best.parameters)),
    }
    return Chosen(found, rows.source, facts | rows.outlier_facts(found.outliers))


def _formula(name: str, fit: dict[str, Any]) -> str:
    pairs = zip(fit["coefficients"].tolist(), fit["features"], strict=True)
    terms = (
        f" {'-' if factor < 0 else '+'} {abs(factor):.6g}*{column}" for factor, column in pairs
    )
    return f"{name} = {fit['intercept']:.6g}{''.join(terms)}"
