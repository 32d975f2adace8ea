"""Where EM starts from: a component cut in two, one left out, or centres drawn afresh."""

from collections.abc import Iterator

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.clusters.fitting import MixtureFit
from kcomplex.families.clusters.reading import WorkingTable

_MOST_INDICATORS = 128
_MOST_AXES = 48
_MOST_ROWS = 512  # Of a component, that choose its cut.
_REACH = 6.0  # In ranges between quartiles. Rows further out would take every centre.
_LLOYD_ROUNDS = 4


def embedded(table: WorkingTable) -> Floats:
    """The rows as points: their amounts, and an indicator of each common label."""
    seen, points = table.seen, np.nan_to_num(table.seen.values).clip(-_REACH, _REACH)
    points = points / (points.std(axis=0) + 1e-9)
    common = np.argsort(-seen.shares * (1 - seen.shares), kind="stable")[:_MOST_INDICATORS]
    return np.column_stack([points, 1.4 * (seen.labels[:, seen.owners[common]] == common)])


def splits(fit: MixtureFit, points: Floats, most: int) -> Iterator[Floats]:
    """`members` with one more component, by the cuts that promise most."""
    labels, found = fit.members[:, :-1].argmax(axis=1), []
    for k in range(fit.count):
        if (rows := np.flatnonzero(labels == k)).size >= 6:
            cuts = _cuts(points[rows[:: 1 + rows.size // _MOST_ROWS]], fit.parts.means.shape[1])
            found += [(-gain * rows.size, k, axis, place) for gain, axis, place in cuts]
    for _, k, axis, place in sorted(found, key=lambda each: each[0])[:most]:
        moved = fit.members[:, k] * (points @ axis > place)
        members = np.column_stack([fit.members[:, :-1], moved, fit.members[:, -1]])
        members[:, k] -= moved
        yield members


def lined_up(points: Floats, amounts: int) -> Floats:
    """The points on the one axis along which they are best cut in two."""
    cuts = _cuts(points[:: 1 + len(points) // _MOST_ROWS], amounts) if len(points) >= 6 else []
    return (points @ cuts[0][1])[:, None] if cuts else points


def without(fit: MixtureFit, k: int) -> Floats:
    """`members` with one component less. Its rows have no say in the first round."""
    return np.delete(fit.members, k, axis=1)


def drawn(points: Floats, count: int, weights: Floats, rng: np.random.Generator) -> Floats:
    """`members` from greedy k-means++ and a few of Lloyd's rounds."""
    norms, nearest, centres = np.square(points).sum(axis=1), np.full(len(points), 1e9), []
    for _ in range(count):
        running = nearest.cumsum()
        tried = running.searchsorted(rng.random(3) * running[-1])
        squares = norms[tried, None] + norms - 2 * points[tried] @ points.T
        squares = np.minimum(np.maximum(squares, 1e-12), nearest)
        nearest = squares[best := squares.sum(axis=1).argmin()]
        centres.append(tried[best])
    means = points[centres]
    for _ in range(_LLOYD_ROUNDS):
        shares = np.eye(count)[(points @ means.T - np.square(means).sum(axis=1) / 2).argmax(axis=1)]
        means = shares.T @ points / (shares.sum(axis=0)[:, None] + 1e-9)
    return np.column_stack([shares, weights])


def _cuts(points: Floats, amounts: int) -> list[tuple[float, Floats, float]]:
    """The gain a row, the axis and the place of two cuts: the best, and one across the widest axis.

    Axes are the amounts' own, the principal ones, and those of the fourth moments, which find flat
    clusters that lie side by side whatever the columns' correlation.
    """
    rows, centred = len(points), points - points.mean(axis=0)
    if rows < points.shape[1]:
        _, roots, turned = np.linalg.svd(centred, full_matrices=False)
        variances, axes = np.square(roots[::-1]) / rows, turned[::-1].T
    else:
        variances, axes = np.linalg.eigh(centred.T @ centred / rows)
    kept = np.flatnonzero(variances > 1e-9)[-min(_MOST_AXES, rows // 4) :]
    if not kept.size:
        return []
    axes = axes[:, kept] / np.sqrt(variances[kept])
    white = centred @ axes
    fourth = np.linalg.eigh(white.T @ (white * np.square(white).sum(axis=1, keepdims=True)))[1]
    own = np.eye(points.shape[1], amounts) / (centred[:, :amounts].std(axis=0) + 1e-9)
    axes = np.column_stack([axes[:, ::-1], axes @ fourth, own]).T
    ranked = np.sort(axes @ centred.T, axis=1)
    shares = np.arange(3, rows - 2) / rows
    between = np.square(ranked.cumsum(axis=1)[:, 2:-3] / rows) / (shares * (1 - shares))
    gains = shares * np.log(shares) + (1 - shares) * np.log1p(-shares)
    gains = gains - np.log(np.maximum(1 - between, 1e-3)) / 2
    # A Gaussian loses least by a cut at its very end, which would leave nothing to grow from.
    gains += 0.19 * 4 * shares * (1 - shares)
    found, places, middle = [], gains.argmax(axis=1), points.mean(axis=0)
    for axis in dict.fromkeys([int(gains.max(axis=1).argmax()), 0]):
        place = ranked[axis, places[axis] + 2 : places[axis] + 4].mean() + middle @ axes[axis]
        found.append((float(gains[axis, places[axis]]), axes[axis], float(place)))
    return found
