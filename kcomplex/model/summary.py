"""The table of terms and the summary that every regression's result gives."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from kcomplex.coding.cells import LOG, ROOT
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.model.composed import NoiseModel
from kcomplex.model.laws import Bernoulli, Continuous, Counts
from kcomplex.runtime.text import printable

if TYPE_CHECKING:
    import pandas

TOSS_UP_BITS = 3.0  # Odds of 8 to 1. A rival that is closer may well be the better model.
_MOST_LISTED = 10
_MOST_TERMS = 40


def terms_frame(
    names: Iterable[object], estimates: ArrayLike, errors: ArrayLike
) -> "pandas.DataFrame":
    """A row for each term, with its estimate and standard error, given the chosen model."""
    import pandas

    return pandas.DataFrame({"term": list(names), "estimate": estimates, "std_error": errors})


def location_name(noise: NoiseModel, grid: Grid | None = None) -> str:
    """What the location predicts. Without a grid, any shift is left out."""
    if not isinstance(noise.law, Continuous):
        return "log(mean)" if isinstance(noise.law, Counts) else "log(odds)"
    return (
        noise.transform.spelled("y", grid.precision)
        if grid
        else noise.transform._replace(shift=0.0).spelled("y")
    )


def mean_expression(
    noise: NoiseModel, grid: Grid, location: str, means: tuple[Floats, Floats] | None
) -> str:
    """The mean of y as an expression, given that of the location in its units.

    `means` holds y's mean at some rows, and `centres` there. Where the scale or an atom's chance
    varies, the expression is right on average.
    """
    transform, unit = noise.transform, grid.precision
    lifted, own = means or (np.ones(1), np.ones(1))
    if means and np.ptp(lifted) <= 1e-9 * np.abs(lifted).max():
        return f"{grid.in_units(lifted[0]):.4g}"
    if isinstance(noise.law, Bernoulli):
        return f"1/(1 + exp(-({location})))"
    text = (
        f"exp({location})"
        if transform.power == LOG or isinstance(noise.law, Counts)
        else f"({location})"
    )
    text += "**2" * (transform.power == ROOT)
    factor, added = 1.0, -transform.shift * unit
    if transform.power == LOG or (noise.atom and not noise.atom.value and not grid.origin):
        factor = float((lifted + transform.shift).sum() / ((own + transform.shift).sum() or 1.0))
    elif noise.atom and not transform.power and isinstance(noise.law, Continuous):
        return location
    else:
        added += float((lifted - own).mean()) * unit
    text = text if f"{factor:.3g}" == "1" else f"{factor:.3g}*{text}"
    slight = abs(added) <= 1e-3 * unit * float(np.median(np.abs(own)))
    return text if slight else f"{text} {'-' if added < 0 else '+'} {abs(added):.4g}"


def listed(places: Sequence[object]) -> str:
    """The first few of some rows."""
    more = f" and {len(places) - _MOST_LISTED:,} more" if len(places) > _MOST_LISTED else ""
    return ", ".join(map(str, places[:_MOST_LISTED])) + more


def summary_text(
    heading: Mapping[str, str], terms: "pandas.DataFrame", footing: Mapping[str, str]
) -> str:
    """Labelled lines, the table of terms, and more lines. An empty line is left out.

    Examples
    --------
    >>> terms = terms_frame(["1", "x"], [2.0413, 0.49127], [0.31, 0.012])
    >>> print(summary_text({"model": "straight line"}, terms, {"outliers": ""}))
    model  straight line
    <BLANKLINE>
    term  estimate  std. error
    1         2.04        0.31
    x        0.491       0.012
    """
    width = max(len(label) for label, text in {**heading, **footing}.items() if text) + 2
    above, below = (
        [f"{label:{width}}{text}" for label, text in lines.items() if text]
        for lines in (heading, footing)
    )
    cells = [("term", "estimate", "std. error")]
    for name, estimate, error in terms.head(_MOST_TERMS).itertuples(index=False):
        known = 0 < error < math.inf
        digits = 2 + _decade(estimate) - _decade(error) if known and estimate else 6
        shown = f"{estimate:.{min(max(digits, 2), 15)}g}"
        cells.append((printable(name), shown, f"{error:.2g}" if math.isfinite(error) else ""))
    first, second, third = (max(map(len, column)) for column in zip(*cells, strict=True))
    table = [f"{a:{first}}  {b:>{second}}  {c:>{third}}".rstrip() for a, b, c in cells]
    table += [f"and {len(terms) - _MOST_TERMS:,} more"] * (len(terms) > _MOST_TERMS)
    return "\n\n".join("\n".join(block) for block in (above, table, below) if block)


def _decade(number: float) -> int:
    return math.floor(math.log10(abs(number))) if math.isfinite(number) else 0
