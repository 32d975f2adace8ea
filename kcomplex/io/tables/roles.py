"""Which columns are x and y, where the user has not said. A choice in doubt is refused."""

from collections.abc import Sequence

import numpy as np

from kcomplex.io.tables.table import Column, Table, listed


def curve_columns(table: Table, x: str | None, y: str | None) -> tuple[Column | None, Column]:
    """x and y of a curve. With only one column there is no x: the rows are evenly spaced."""
    if not x and not y and {"x", "y"} <= {each.name.casefold() for each in table.columns}:
        x, y = "x", "y"
    across = table.column(x) if x else None
    others = _unclaimed(table, across)
    if y:
        down = table.column(y)
    elif len(others) > (1 if across else 2) or not others:
        raise _undecided(table, "--y" if across else "--x and --y")
    else:
        down = _response(table, others, across)
    others = [each for each in others if each is not down]
    if across is down:
        raise ValueError(f"x and y are both {down.name!r}: name two columns")
    if across is None and len(others) > 1:
        raise _undecided(table, "--x")
    for each in table.columns if across is None and not others else ():
        # Times that could not be read must not pass for even steps.
        if each.kind == "label" and each is not down and any(map(str.isdigit, each.cells[0])):
            raise ValueError(
                f"column {each.name!r}, row {table.rows[0]}: {each.cells[0]!r} is not a number or a"
                " date that can be x: pass --dates with its pattern, or delete the column"
            )
    counters = [each for each in table.columns if table.counts_rows(each) and each is not down]
    return across or next(iter(others + counters), None), down


def series_columns(
    table: Table, x: str | None, y: str | None, *, labels: bool = False
) -> tuple[Column | None, Column]:
    """The times of a series, if it has any, and its values. Times only name the rows."""
    times = table.column(x) if x else None
    others = _unclaimed(table, times, labels=labels)
    values = table.column(y) if y else None
    first = others[0] if others else None
    if times is None and first and len(others) > 1 and first is not values and _rises(table, first):
        times = others.pop(0)
    if values is None and len(others) != 1:
        raise _undecided(table, "--y")
    return times, values or (others[0] if labels else _response(table, others, times))


def feature_columns(table: Table, x: Sequence[str], y: str | None) -> tuple[list[Column], Column]:
    """The candidate features and the response: by default the numeric columns, and the last."""
    named = [table.column(name) for name in x]
    numeric = [each for each in _unclaimed(table, *named) if each.kind == "number"]
    if not y and not numeric:
        raise _undecided(table, "--y")
    response = table.column(y) if y else numeric[-1]
    features = named or [each for each in numeric if each is not response]
    if not features or any(each is response for each in features):
        raise ValueError(f"features need numeric columns besides {response.name!r}")
    return features, response


def _response(table: Table, candidates: list[Column], x: Column | None) -> Column:
    """The last column of numbers, unless it is the only one and looks like the x of another."""
    free = [each for each in table.columns if not table.counts_rows(each)]
    if x is None and len(free) == 2 and free[0] is candidates[-1]:
        return free[1]  # It is empty or unreadable, and reading it will say so.
    return max(reversed(candidates), key=lambda each: each.kind == "number")


def _unclaimed(table: Table, *claimed: Column | None, labels: bool = False) -> list[Column]:
    free = [each for each in table.columns if not any(each is other for other in claimed)]
    free = [each for each in free if not table.counts_rows(each)] or free
    valued = [each for each in free if each.kind != "label"]
    return free if labels or not valued else valued


def _rises(table: Table, column: Column) -> bool:
    if column.kind != "number":
        return column.kind == "date"
    return bool(np.all(np.diff(table.read([column])[0][0]) > 0))


def _undecided(table: Table, options: str) -> ValueError:
    return ValueError(f"say which column to use with {options}: there are {listed(table.columns)}")
