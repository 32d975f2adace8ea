"""Seeded pictures, signals and strings without noise, for tests of denoising."""

import numpy as np
from numpy.typing import NDArray

_KNOTS = np.array([0.1, 0.13, 0.15, 0.23, 0.25, 0.4, 0.44, 0.65, 0.76, 0.78, 0.81])
_STEPS = np.array([4, -5, 3, -4, 5, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2])
_PEAKS = np.array([4, 5, 3, 4, 5, 4.2, 2.1, 4.3, 3.1, 5.1, 4.2])
_WIDTHS = np.array([5, 5, 6, 10, 10, 30, 10, 10, 5, 8, 5]) / 1000


def cross(side: int = 64, degrees: float = 30) -> NDArray[np.uint8]:
    """A cross of ones, turned about the middle of a square."""
    y, x = (np.indices((side, side)) + 0.5) / side - 0.5
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    along, across = np.abs(x * cos + y * sin), np.abs(y * cos - x * sin)
    inside = (np.minimum(along, across) < 0.11) & (np.maximum(along, across) < 0.39)
    return np.asarray(inside, np.uint8)


def shapes(side: int = 256, count: int = 8, seed: int = 0) -> NDArray[np.uint8]:
    """Discs and polygons of ones, which may overlap."""
    rng = np.random.default_rng(seed)
    picture = np.zeros((side, side), np.bool_)
    for index in range(count):
        y, x = np.indices(picture.shape) / side - rng.uniform(0.1, 0.9, (2, 1, 1))
        radius = rng.uniform(0.05, 0.14)
        if index % 2:
            edges = rng.integers(3, 7)
            normals = 2 * np.pi * (np.arange(edges) + rng.random() + rng.random(edges) / 4) / edges
            picture |= np.all([x * np.cos(a) + y * np.sin(a) < 0.8 * radius for a in normals], 0)
        else:
            picture |= np.hypot(x, y) < radius
    return picture.astype(np.uint8)


def donoho_johnstone(n: int = 2048) -> dict[str, NDArray[np.float64]]:
    """Donoho and Johnstone's four test signals, each with standard deviation 1."""
    t = np.arange(1, n + 1) / n
    signals = {
        "blocks": (t[:, None] >= _KNOTS) @ _STEPS,
        "bumps": (1 + np.abs(t[:, None] - _KNOTS) / _WIDTHS) ** -4 @ _PEAKS,
        "heavisine": 4 * np.sin(4 * np.pi * t) - np.sign(t - 0.3) - np.sign(0.72 - t),
        "doppler": np.sqrt(t * (1 - t)) * np.sin(2.1 * np.pi / (t + 0.05)),
    }
    return {name: signal / signal.std() for name, signal in signals.items()}


def runs(n: int, switch: float, symbols: int = 2, seed: int = 0) -> NDArray[np.uint8]:
    """A chain that moves to another symbol with probability `switch`."""
    rng = np.random.default_rng(seed)
    moves = (rng.random(n) < switch) * rng.integers(1, symbols, n)
    return np.asarray(np.cumsum(moves) % symbols, np.uint8)


def ising(side: int, temperature: float, seed: int = 0, sweeps: int = 60) -> NDArray[np.uint8]:
    """The Ising model on a torus, after Swendsen and Wang's cluster updates from a cold start."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rng, sites = np.random.default_rng(seed), np.arange(side * side).reshape(side, side)
    first = np.tile(sites.ravel(), 2)
    second = np.concatenate([np.roll(sites, 1, axis).ravel() for axis in (0, 1)])
    spins = np.zeros(sites.size, np.uint8)
    for _ in range(sweeps):
        bonds = (spins[first] == spins[second]) & (
            rng.random(first.size) > np.exp(-2 / temperature)
        )
        graph = coo_array((bonds[bonds], (first[bonds], second[bonds])), shape=(sites.size,) * 2)
        count, clusters = connected_components(graph, directed=False)
        spins = rng.integers(2, size=count, dtype=np.uint8)[clusters]
    return spins.reshape(side, side)


def noisy_automaton(rule: int, side: int, rate: float, seed: int = 0) -> NDArray[np.uint8]:
    """An elementary automaton on a ring from a random row, with cells flipped at each step."""
    rng = np.random.default_rng(seed)
    rows = [rng.integers(2, size=side)]
    while len(rows) < side:
        patterns = 4 * np.roll(rows[-1], 1) + 2 * rows[-1] + np.roll(rows[-1], -1)
        rows.append((rule >> patterns & 1) ^ (rng.random(side) < rate))
    return np.array(rows, np.uint8)


def autoregression(n: int, lags: NDArray[np.float64], seed: int = 0) -> NDArray[np.float64]:
    """Channels, to two decimals. `lags[k]` is the matrix for the values k + 1 steps earlier."""
    order, channels, _ = np.shape(lags)
    values = np.random.default_rng(seed).normal(size=(n + 200, channels))
    for at in range(order, len(values)):
        values[at] += np.einsum("kij,kj->i", lags, values[at - order : at][::-1])
    return values[200:].round(2) + 0.0
