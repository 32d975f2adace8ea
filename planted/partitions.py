"""Seeded series with known breaks, and densities that are known exactly."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats


class Broken(NamedTuple):
    """A series, and the first index of each of its segments after the first."""

    values: Floats
    breaks: NDArray[np.int64]


def broken_series(
    n: int, breaks: int, kind: str = "mean", size: float = 1.0, seed: int = 0
) -> Broken:
    """Gaussian noise of variance 1 whose "mean", "variance" or "trend" changes at random places.

    A change is between half and twice `size`: a jump of the level, of log2 of the noise's scale,
    or of the rise over a segment of average length.
    """
    rng = np.random.default_rng(seed)
    shares = np.cumsum(0.15 + rng.exponential(size=breaks + 1))
    bounds = np.append(0, np.rint(n * shares / shares[-1]).astype(np.int64))
    changes = size * 2 ** rng.uniform(-1, 1, breaks + 1) * rng.choice([-1, 1], breaks + 1)
    if kind != "mean":  # Alternating signs keep scales and slopes from wandering off.
        changes = np.abs(changes) * (-1) ** np.arange(breaks + 1) / 2
    states = np.repeat(changes.cumsum() if kind == "mean" else changes, np.diff(bounds))
    noise = rng.normal(size=n)
    signal = states.cumsum() * (breaks + 1) / n if kind == "trend" else states
    return Broken(noise * 2**states if kind == "variance" else signal + noise, bounds[1:-1])


def f1_score(found: NDArray[np.int64], truth: NDArray[np.int64], margin: int) -> float:
    """The F1 score of breaks. Each true one is matched by at most one, within `margin` of it."""
    hits, left = 0, found.tolist()[::-1]
    for place in truth.tolist():
        while left and left[-1] < place - margin:
            left.pop()
        if left and left[-1] <= place + margin:
            hits, left = hits + 1, left[:-1]
    return 2 * hits / (found.size + truth.size) if found.size + truth.size else 1.0


class Density(NamedTuple):
    """A mixture of SciPy's frozen distributions."""

    weights: tuple[float, ...]
    parts: tuple[Any, ...]

    def sample(self, n: int, seed: int = 0) -> Floats:
        """`n` independent values."""
        rng = np.random.default_rng(seed)
        sizes = rng.multinomial(n, self.weights)
        drawn = [part.rvs(size, rng) for part, size in zip(self.parts, sizes, strict=True)]
        return rng.permutation(np.concatenate(drawn))

    def squared_hellinger(self, edges: Floats, density: Floats) -> float:
        """1 - ∫ √(truth · histogram), on a mesh that is fine wherever either of them changes."""
        tails = np.geomspace(1e-9, 0.01, 400)
        shares = np.concatenate([[0, 1], tails, np.linspace(0.01, 0.99, 6000), 1 - tails])
        within = np.interp(np.arange(16 * density.size) / 16, np.arange(edges.size), edges)
        mesh = np.concatenate([edges, within, *(part.ppf(shares) for part in self.parts)])
        mesh = np.unique(mesh[(mesh >= edges[0]) & (mesh <= edges[-1])])
        weighted = zip(self.weights, self.parts, strict=True)
        masses = np.diff(sum(weight * part.cdf(mesh) for weight, part in weighted)).clip(0)
        heights = density[np.searchsorted(edges, mesh[:-1], "right") - 1]
        return float(1 - np.sqrt(masses * heights * np.diff(mesh)).sum())


def densities() -> dict[str, dict[str, Density]]:
    """Test densities by name, in the groups "smooth", "spiky" and "heavy-tailed"."""
    from scipy import stats

    def alone(part: Any) -> Density:
        return Density((1.0,), (part,))

    normal: Callable[..., Any] = stats.norm
    claws = [normal(place / 2 - 1, 0.1) for place in range(5)]
    needles = [normal(place, 0.005) for place in (1.3, 4.1, 7.7)]
    blocks = [stats.uniform(*each) for each in ((0, 10), (2.13, 0.07), (5.5, 1.3), (8.9, 0.01))]
    return {
        "smooth": {
            "normal": alone(normal()),
            "two modes": Density((0.35, 0.65), (normal(-2, 0.6), normal(1.5, 1))),
            "gamma": alone(stats.gamma(2)),
        },
        "spiky": {
            "claw": Density((0.5, *[0.1] * 5), (normal(), *claws)),
            "needles": Density((0.7, 0.1, 0.1, 0.1), (normal(5, 2), *needles)),
            "blocks": Density((0.55, 0.15, 0.2, 0.1), tuple(blocks)),
        },
        "heavy-tailed": {
            "Cauchy": alone(stats.cauchy()),
            "lognormal": alone(stats.lognorm(1.5)),
            "Pareto": alone(stats.pareto(1.2)),
        },
    }
