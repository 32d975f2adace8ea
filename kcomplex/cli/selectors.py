"""For each `--model` of `kcomplex select`: the columns that it reads, its call and its findings."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas
import typer
from numpy.typing import NDArray

import kcomplex
from kcomplex.cli.terminal import notice
from kcomplex.io.tables.roles import curve_columns, feature_columns, series_columns
from kcomplex.io.tables.table import Column, Table, listed
from kcomplex.selection.result import Selection

_FORECAST_STEPS = 3
_MOST_LISTED = 12
_MOST_LETTERS = 270


class Request(NamedTuple):
    """The command's options that bear on the selection."""

    model: str
    x: list[str]
    y: str | None
    criterion: str | None
    families: list[str] | None
    max_order: int | None
    precision: float | None

    @property
    def one_x(self) -> str | None:
        """The column of x or of times, if one is named."""
        if len(self.x) > 1:
            raise typer.BadParameter(f"--model {self.model} takes one --x")
        return self.x[0] if self.x else None

    def keywords(self, **names: str) -> dict[str, Any]:
        """The options that were given, under the names that the model's function has for them."""
        names |= {"criterion": "criterion"}
        flags = {"families": "--family", "max_order": "--max-order", "precision": "--precision"}
        for option, flag in flags.items():
            if getattr(self, option) is not None and option not in names:
                raise typer.BadParameter(f"{flag} does not apply to --model {self.model}")
        given = {name: getattr(self, option) for option, name in names.items()}
        return {name: value for name, value in given.items() if value is not None} | {
            "progress": True
        }


class Chosen(NamedTuple):
    """A selection, with what people and programs are told of it."""

    selection: Selection[Any]
    source: dict[str, Any]  # For JSON: the columns and rows that were used.
    facts: dict[str, str]
    axes: tuple[str | None, str | None] = None, None


def _read(
    table: Table, xs: Sequence[Column | None], y: Column, *, labels: bool = False
) -> tuple[list[NDArray[Any]], dict[str, Any], dict[str, str]]:
    """The values of the x columns and of y, with their description for JSON and for people."""
    columns = [each for each in xs if each]
    if y.kind == "date" and not labels:
        raise ValueError(f"column {y.name!r} holds dates: name a column of numbers with --y")
    values, kept = table.read([*columns, y], labels=labels)
    left_out = table.rows[~kept]
    if left_out.size:
        rows = (
            "1 row that has an empty cell"
            if left_out.size == 1
            else f"{left_out.size:,} rows with empty cells"
        )
        notice(f"left out {rows}: row {_some(left_out)}")
    source = {"x": [each.name for each in columns], "y": y.name, "rows": values[0].size}
    against = f" against {listed(columns)}" if columns else ""
    facts = {"data": f"{values[0].size:,} rows of {y.name!r}{against}"}
    return values, source | {"rows_left_out": left_out.tolist()}, facts


def _some(items: Any) -> str:
    return ", ".join(map(str, items[:_MOST_LISTED])) + ", ..." * (len(items) > _MOST_LISTED)


def _named(
    places: Sequence[int], table: Table, source: dict[str, Any], times: NDArray[Any] | None
) -> list[Any]:
    """Places among the values that were used, as their times or else their rows in the file."""
    if times is not None:
        return [_spelt(each) for each in times[list(places)]]
    return list(np.setdiff1d(table.rows, source["rows_left_out"])[list(places)])


def _outlier_facts(
    places: list[int], table: Table, source: dict[str, Any], times: NDArray[Any] | None = None
) -> dict[str, str]:
    where = f"{'row' if times is None else 'at'} {_some(_named(places, table, source, times))}"
    return {"outliers": f"{len(places):,} left out of the fit: {where}"} if places else {}


def _curve(table: Table, request: Request) -> Chosen:
    options = request.keywords(families="families", max_order="max_degree", precision="precision")
    x, y = curve_columns(table, request.one_x, request.y)
    values, source, facts = _read(table, [x], y)
    places = values[0] if x else np.arange(values[-1].size)
    found = kcomplex.select_curve(places, values[-1], **options)
    facts |= {"best": found.best.description, "formula": _shortened(found.formula)}
    return Chosen(found, source, facts, (x.name if x else "row, from 0", y.name))


def _features(table: Table, request: Request) -> Chosen:
    options = request.keywords(precision="precision")
    xs, y = feature_columns(table, request.x, request.y)
    if dates := [each for each in xs if each.kind == "date"]:
        raise ValueError(f"features must be numbers, and {listed(dates)} holds dates")
    others = [each for each in table.columns if each.kind != "number"]
    if others and not request.x:
        notice(f"left out the columns that are not numbers: {listed(others)}")
    values, source, facts = _read(table, xs, y)
    frame = pandas.DataFrame(np.transpose(values[:-1]), columns=[each.name for each in xs])
    found = kcomplex.select_features(frame, pandas.Series(values[-1], name=y.name), **options)
    facts |= {
        "features": ", ".join(map(str, found.features)) or "none",
        "best": found.best.description,
        "formula": _shortened(
            _linear_formula(y.name, found.best.estimates or found.best.parameters)
        ),
    }
    return Chosen(found, source, facts | _outlier_facts(found.outliers, table, source))


def _linear_formula(name: str, fit: dict[str, Any]) -> str:
    pairs = zip(fit["coefficients"].tolist(), fit["features"], strict=True)
    terms = (
        f" {'-' if factor < 0 else '+'} {abs(factor):.6g}*{column}" for factor, column in pairs
    )
    return f"{name} = {fit['intercept']:.6g}{''.join(terms)}"


def _shortened(formula: str) -> str:
    return textwrap.shorten(formula, _MOST_LETTERS, placeholder=" ... (see --json)")


def _series(
    table: Table, request: Request, *, labels: bool = False
) -> tuple[NDArray[Any] | None, NDArray[Any], dict[str, Any], dict[str, str]]:
    """A series in the order of its times, if it has any."""
    x, y = series_columns(table, request.one_x, request.y, labels=labels)
    values, source, facts = _read(table, [x], y, labels=labels)
    if not x:
        return None, values[0], source, facts
    order = np.argsort(values[0], kind="stable") if values[0].dtype.kind != "U" else slice(None)
    if not np.array_equal(values[0][order], values[0]):
        notice(f"the rows were put in the order of {x.name!r}")
    return values[0][order], values[1][order], source, facts


def _arma(table: Table, request: Request) -> Chosen:
    options = request.keywords(max_order="max_p", precision="precision")
    times, series, source, facts = _series(table, request)
    found = kcomplex.select_arma(series, **options)
    ahead = found.forecast(_FORECAST_STEPS, level=0.95)
    steps = (
        f"{mean:.5g} ({low:.5g} to {high:.5g})" for mean, low, high in zip(*ahead, strict=True)
    )
    facts |= {"best": found.best.description, "forecast": f"{', '.join(steps)}, at 95%"}
    facts |= _outlier_facts(found.outliers, table, source, times)
    return Chosen(found, source | {"forecast": ahead._asdict()}, facts, (None, source["y"]))


def _markov(table: Table, request: Request) -> Chosen:
    options = request.keywords(max_order="max_order")
    if table.rows.size == len(table.columns) == 1:  # One line of symbols.
        sequence: Any = str(table.columns[0].cells[0])
        source, facts = {"rows": 1}, {"data": f"one line of {len(sequence):,} symbols"}
    else:
        _, sequence, source, facts = _series(table, request, labels=True)
    found = kcomplex.select_markov(sequence, **options)
    return Chosen(found, source, facts | {"best": found.best.description})


def _histogram(table: Table, request: Request) -> Chosen:
    options = request.keywords(max_order="max_bins", precision="precision")
    if request.one_x and request.y:
        raise typer.BadParameter("a histogram is of one column: give --x or --y")
    _, y = series_columns(table, None, request.y or request.one_x)
    (values,), source, facts = _read(table, [], y)
    found = kcomplex.select_histogram(values, **options)
    facts |= {
        "best": found.best.description,
        "edges": _some([f"{edge:.8g}" for edge in found.edges]),
    }
    return Chosen(found, source, facts | {"counts": _some(found.counts)}, (y.name, None))


def _spelt(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, "auto"))
    return f"{time:.12g}" if isinstance(time, float) else str(pandas.array([time])[0])


def _segments(table: Table, request: Request) -> Chosen:
    options = request.keywords(precision="precision")
    times, series, source, facts = _series(table, request)
    found = kcomplex.select_segments(series, **options)
    breaks = _named(found.breaks, table, source, times)
    if times is None:
        breaks = [f"row {each}" for each in breaks]
    else:
        source["break_times"] = breaks
    facts |= {
        "best": found.best.description,
        "breaks": f"before {_some(breaks)}" if breaks else "none",
    }
    return Chosen(found, source, facts, (None, source["y"]))


SELECTORS: dict[str, Callable[[Table, Request], Chosen]] = {
    "curve": _curve,
    "features": _features,
    "arma": _arma,
    "markov": _markov,
    "histogram": _histogram,
    "segments": _segments,
}
