"""`--model arma`."""

import numpy as np
import pandas

import kcomplex
from kcomplex.cli.selectors.reading import read_series
from kcomplex.cli.selectors.request import Chosen, Request
from kcomplex.io.tables.table import Table

_LEAST_STEPS = 3  # Unless a horizon is given, a season is forecast, or so many steps.
_STEPS_SHOWN = 8
_LEVEL = 0.95


def choose(table: Table, request: Request) -> Chosen:
    """Choose a series' model, and forecast it."""
    names = {"max_order": "max_p", "precision": "precision", "period": "period", "robust": "robust"}
    options = request.keywords("horizon", "level", **names)
    rows, level = read_series(table, request), _LEVEL if request.level is None else request.level
    found = kcomplex.select_arma(rows.y if rows.timed else rows.y.reset_index(drop=True), **options)
    steps = max(_LEAST_STEPS, found.period) if request.horizon is None else request.horizon
    ahead = found.forecast(steps, level=level)
    mean, lower, upper = map(np.asarray, ahead)
    if found.index is None:
        across, times = "step", pandas.RangeIndex(1, steps + 1)
    else:
        across, times = found.index.name or "time", ahead.mean.index
    labels = list(times.astype(str))
    lines = [
        f"{when}: {middle:.5g} ({low:.5g} to {high:.5g})"
        for when, middle, low, high in zip(labels[:_STEPS_SHOWN], mean, lower, upper, strict=False)
    ]
    lines += [f"and {steps - _STEPS_SHOWN:,} more: see --csv"] * (steps > _STEPS_SHOWN)
    facts = rows.facts | {"best": found.best.description} | rows.outlier_facts(found.outliers)
    facts["forecast"] = f"by {across}, with {100 * level:g}% intervals"
    facts |= {" " * count: line for count, line in enumerate(lines)}
    forecast = {"mean": mean, "lower": lower, "upper": upper}

    def output() -> pandas.DataFrame:
        frame = pandas.DataFrame({"forecast": mean, "lower": lower, "upper": upper})
        frame.insert(0, across, times, allow_duplicates=True)
        return frame

    source = rows.source | {"forecast": forecast | {"times": labels, "level": level}}
    return Chosen(found, source, facts, (None, rows.y.name), output)
