"""What to make of each amount: its root or its logarithm, and a stretch with a level of its own."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.linear.design import Totals
from kcomplex.families.linear.expansion import Expansion, Shaping, Shapings
from kcomplex.model.composed import Working

_MOST_ROWS = 1 << 14
_MOST_SWEEPS = 3
_GROSS = 4.0  # In upper quartiles of the errors' sizes.
_LEAST_ROWS = 3


def best_shapings(
    expansion: Expansion,
    chosen: Sequence[int],
    shapings: Shapings,
    working: Working,
    logged: bool,
    errors: Floats | None = None,
) -> Shapings:
    """The transforms under which the chosen columns fit best; `logged` says whether y is.

    Given that fit's `errors`, every other column gets the one that follows them best instead.
    """
    pool = chosen if errors is None else np.delete(np.arange(expansion.width), chosen).tolist()
    free = [at for at in pool if len(expansion.transforms(at)) > 1]
    if not free:
        return shapings
    rows = np.flatnonzero(working.weights)
    worth, rows = rows.size, rows[:: rows.size // _MOST_ROWS + 1]
    totals = Totals(
        (working.response if errors is None else errors)[rows], working.weights[rows], 0
    )
    options = [
        (at, shapings.get(at, Shaping())._replace(power=power))
        for at in (chosen if errors is None else free)
        for power in range(len(expansion.transforms(at)))
    ]
    parts = [expansion.design([at], {at: each})[rows] for at, each in options]
    ends = np.cumsum([each.shape[1] for each in parts])
    places = dict(zip(options, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
    prices = {each: expansion.shaping_bits(*each, logged) for each in options}
    table = totals.normalised(np.hstack(parts))[0]
    gram, pulls = table.T @ table if errors is None else None, totals.y @ table

    def bits(trial: dict[int, Shaping]) -> float:
        own = np.concatenate([places[each] for each in trial.items()])
        products = table[:, own].T @ table[:, own] if gram is None else gram[np.ix_(own, own)]
        explained = pulls[own] @ np.linalg.solve(products + 1e-12 * np.eye(own.size), pulls[own])
        left = max(totals.empty.squares - explained, totals.floor, 1e-11 * totals.empty.squares)
        return worth / 2 * math.log2(left) + sum(prices[each] for each in trial.items())

    def variants(trial: dict[int, Shaping], at: int) -> list[dict[int, Shaping]]:
        return [trial | {at: trial[at]._replace(power=power)} for power in range(3)]

    if errors is not None:
        alone = (min(variants({at: shapings.get(at, Shaping())}, at), key=bits) for at in free)
        best = {at: each for trial in alone for at, each in trial.items()}
    else:
        # A product of powers shows only when all are logarithms at once.
        plain = {at: shapings.get(at, Shaping())._replace(power=0) for at in chosen}
        best = min(plain, plain | {at: plain[at]._replace(power=2) for at in free}, key=bits)
        for _ in range(_MOST_SWEEPS):
            before = best
            for at in free:
                best = min(variants(best, at), key=bits)
            if best == before:
                break
    return {at: each for at, each in {**shapings, **best}.items() if each != Shaping()}


def window_around(
    expansion: Expansion, errors: Floats
) -> Iterator[tuple[int, tuple[float, float]]]:
    """A column and a stretch of it that holds most of the gross errors, if there is one."""
    sizes = np.abs(errors - np.median(errors))
    gross = sizes > _GROSS * np.quantile(sizes, 0.75)
    gross[expansion.remote_rows] = False  # Their cells are the errors.
    if (count := np.count_nonzero(gross)) < _LEAST_ROWS:
        return
    found = []
    for column in sorted({*range(expansion.width)} - {*expansion.levels}):
        values = expansion.amounts(column)
        known = ~np.isnan(values)
        inside = np.sort(values[gross & known])
        if inside.size < _LEAST_ROWS:
            continue
        low, high = inside[inside.size // 4], inside[-1 - inside.size // 4]
        if np.count_nonzero((low <= values) & (values <= high)) > 2 * count:
            continue
        distinct, places = np.unique(values[known], return_inverse=True)
        sums = np.append(0, np.cumsum(np.bincount(places, 2 * gross[known] - 1)))
        end = int((sums - np.minimum.accumulate(sums)).argmax())  # Kadane's best run.
        start, edges = int(sums[: end + 1].argmin()), np.r_[-np.inf, distinct[:-1], np.inf]
        found.append((sums[end] - sums[start], column, (float(edges[start]), float(edges[end]))))
    if found and max(found)[0] > count / 2:
        yield max(found)[1:]
