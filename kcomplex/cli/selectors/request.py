"""What `kcomplex select` asks of a model, and what it gets back."""

import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas
import typer

from kcomplex.io.tables.table import Table
from kcomplex.selection.result import Selection

_MOST_LISTED = 12
_MOST_LETTERS = 270
# The options that only some models take. One that a model does not take is refused.
_FLAGS = {
    "families": "--family",
    "max_order": "--max-order",
    "precision": "--precision",
    "robust": "--no-robust",
    "effort": "--effort",
    "period": "--period",
    "horizon": "--horizon",
    "level": "--level",
    "sigma": "--sigma",
    "new_rows": "--predict",
}


class Request(NamedTuple):
    """The command's options that bear on the selection; None where one was not given."""

    model: str
    x: list[str]
    ys: list[str]
    criterion: str | None
    families: list[str] | None
    max_order: int | None
    precision: float | None
    robust: bool | None
    effort: str | None
    period: int | None
    horizon: int | None
    level: float | None
    sigma: str | None  # The name of a column.
    new_rows: Table | None

    @property
    def one_x(self) -> str | None:
        """The column of x or of times, if one is named."""
        return self._one("--x", self.x)

    @property
    def y(self) -> str | None:
        """The column to explain, if one is named."""
        return self._one("--y", self.ys)

    def keywords(self, *handled: str, **names: str) -> dict[str, Any]:
        """The options that were given, under the `names` that the model's function has for them.

        The caller sees to those in `handled` itself. Any other is bad usage.
        """
        names |= {"criterion": "criterion"}
        for option, flag in _FLAGS.items():
            if getattr(self, option) is not None and option not in (*names, *handled):
                raise typer.BadParameter(f"{flag} does not apply to --model {self.model}")
        given = {name: getattr(self, option) for option, name in names.items()}
        given = {name: value for name, value in given.items() if value is not None}
        return given | {"progress": True}

    def _one(self, flag: str, names: list[str]) -> str | None:
        if len(names) > 1:
            raise typer.BadParameter(f"--model {self.model} takes one {flag}")
        return names[0] if names else None


class Chosen(NamedTuple):
    """A selection, with what people and programs are told of it."""

    selection: Selection[Any]
    source: dict[str, Any]  # For JSON: the columns and rows that were used.
    facts: dict[str, str]
    axes: tuple[str | None, str | None] = None, None
    output: Callable[[], pandas.DataFrame] | None = None  # The rows for --csv, without an index.


def some(items: Any) -> str:
    """The first few items, for a line of the report."""
    return ", ".join(map(str, items[:_MOST_LISTED])) + ", ..." * (len(items) > _MOST_LISTED)


def shortened(formula: str) -> str:
    """A formula, cut to a few lines."""
    return textwrap.shorten(formula, _MOST_LETTERS, placeholder=" ... (see --json)")
