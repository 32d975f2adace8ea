"""Signals and images: the mixed files beside paq8px and zpaq, arrays beside pcodec and entropy."""

import csv
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import zpaq
from pcodec import ChunkConfig, standalone
from scipy import signal, stats
from timing import report, run_parts, timed

import kcomplex as kc

LENGTHS = (100, 1000, 10_000, 100_000)
Source = Callable[[np.random.Generator, int], tuple[np.ndarray, float]]


def published_sizes(data: Path) -> dict[str, int]:
    """paq8px's bytes for each mixed file."""
    with (data / "peer-sizes.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["set"] == "mixed"]
    return {row["file"]: int(row["paq8px-8"]) for row in rows}


def mixed(data: Path) -> None:
    """the mixed files at the default and the best effort"""
    paq = published_sizes(data)
    rows = []
    print(f"{'':14}{'paq8px':>9}{'default':>9}{'best':>9}{'s':>7}{'zpaq s':>7}  method")
    for name, peer_size in paq.items():
        raw = (data / "mixed" / name).read_bytes()
        seconds, found = timed(lambda: kc.complexity(raw, n_jobs=1))  # noqa: B023
        peer_seconds, _ = timed(lambda: zpaq.compress(raw, level=5, threads=1, hints=True), 2)  # noqa: B023
        best = kc.complexity(raw, effort="best", n_jobs=1)
        if found.witness.decode() != raw or best.witness.decode() != raw:
            raise RuntimeError(f"{name} did not decode")
        sizes = peer_size, len(found.witness.code), len(best.witness.code)
        rows.append((*sizes, seconds, peer_seconds))
        cells = "".join(f"{size:9,}" for size in sizes)
        print(f"{name:14}{cells}{seconds:7.2f}{peer_seconds:7.2f}  {found.method}")
    peer_size, size, best_size, seconds, peer_seconds = np.sum(rows, axis=0)
    report("default: bytes", size, at_most=peer_size)
    report("default: speed against zpaq level 5", peer_seconds / seconds, at_least=3)
    report("best: size against paq8px", best_size / peer_size, at_most=0.93)
    report("best: worst file against paq8px", max(row[2] / row[0] for row in rows), at_most=1.1)


def noisy(rng: np.random.Generator, means: np.ndarray, sigma: float) -> tuple[np.ndarray, float]:
    """Whole numbers around the means, and their bits under the law that made them."""
    values = np.rint(rng.normal(means, sigma))
    return values.astype(np.int64), gaussian_bits(values - means, sigma)


def gaussian_bits(misses: np.ndarray, sigma: float) -> float:
    """The bits of whole numbers that missed their means by so much."""
    far = np.abs(misses)
    return -np.log2(stats.norm.sf((far - 0.5) / sigma) - stats.norm.sf((far + 0.5) / sigma)).sum()


def walk(sigma: float, dtype: str = "i8") -> Source:
    """Sums of rounded Gaussian steps."""

    def draw(rng: np.random.Generator, size: int) -> tuple[np.ndarray, float]:
        steps, bits = noisy(rng, np.zeros(size), sigma)
        return steps.cumsum().astype(dtype), bits

    return draw


def autoregression(weights: list[float], sigma: float, dtype: str = "i4") -> Source:
    """Each value is rounded before it helps to make the next."""

    def draw(rng: np.random.Generator, size: int) -> tuple[np.ndarray, float]:
        values, misses = [0] * len(weights), []
        for shock in rng.normal(0, sigma, size).tolist():
            mean = sum(weight * values[-1 - lag] for lag, weight in enumerate(weights))
            values.append(round(mean + shock))
            misses.append(values[-1] - mean)
        return np.array(values[len(weights) :], dtype), gaussian_bits(np.array(misses), sigma)

    return draw


def sines(periods: list[float], amplitude: float, sigma: float, dtype: str = "i4") -> Source:
    """Tones under Gaussian noise, rounded."""

    def draw(rng: np.random.Generator, size: int) -> tuple[np.ndarray, float]:
        phases = np.arange(size)[:, None] * 2 * np.pi / periods + rng.uniform(0, 6, len(periods))
        values, bits = noisy(rng, amplitude * np.sin(phases).sum(axis=1), sigma)
        return values.astype(dtype), bits

    return draw


def stored(source: Source, store: Callable[[np.ndarray], np.ndarray]) -> Source:
    """A source's whole numbers in another guise, which adds no entropy."""

    def draw(rng: np.random.Generator, size: int) -> tuple[np.ndarray, float]:
        values, bits = source(rng, size)
        return store(values), bits

    return draw


def floating(weights: list[float], dtype: str, period: float = math.inf) -> Source:
    """An autoregression, perhaps with a tone, to all the digits of its type."""

    def draw(rng: np.random.Generator, size: int) -> tuple[np.ndarray, float]:
        shocks = rng.normal(0, 1, size)
        values = signal.lfilter([1], [1, *(-weight for weight in weights)], shocks)
        values = (values + 30 * np.sin(np.arange(size) * 2 * np.pi / period)).astype(dtype)
        cells = np.spacing(np.abs(values)).astype(np.float64)
        return values, -np.log2(stats.norm.pdf(shocks) * cells).sum()

    return draw


def independent(law: stats.rv_discrete, summed: bool = False) -> Source:
    """Draws from a law of integers, or their sums."""

    def draw(rng: np.random.Generator, size: int) -> tuple[np.ndarray, float]:
        values = law.rvs(size=size, random_state=rng).astype(np.int64)
        return values.cumsum() if summed else values, -law.logpmf(values).sum() / math.log(2)

    return draw


def sparse(rng: np.random.Generator, size: int) -> tuple[np.ndarray, float]:
    """Zeros, with one random fraction in fifty."""
    present = rng.random(size) < 0.02
    bits = np.where(present, 53 - math.log2(0.02), -math.log2(0.98)).sum()
    return np.where(present, rng.random(size), 0), bits


def gappy(rng: np.random.Generator, size: int) -> tuple[np.ndarray, float]:
    """Readings to a tenth, of which one in twenty is NaN."""
    missing = rng.random(size) < 0.05
    values, bits = np.full(size, np.nan), -np.log2(np.where(missing, 0.05, 0.95)).sum()
    readings, more_bits = autoregression([0.9], 20)(rng, np.count_nonzero(~missing))
    values[~missing] = readings / 10
    return values, bits + more_bits


SOURCES: dict[str, Source] = {
    "walk of ±1": stored(independent(stats.bernoulli(0.5)), lambda bits: (2 * bits - 1).cumsum()),
    "walk, σ = 0.6": walk(0.6, "i2"),
    "walk, σ = 10": walk(10, "i4"),
    "walk, σ = 1e9": walk(1e9),
    "walk, Laplace steps": independent(stats.dlaplace(0.1), summed=True),
    "walk, float64": floating([1], "f8"),
    "walk, float32": floating([1], "f4"),
    "AR(1), σ = 1": autoregression([0.9], 1, "i2"),
    "AR(2), σ = 3": autoregression([1.5, -0.7], 3),
    "AR(5), σ = 1000": autoregression([0.5, -0.3, 0.2, 0.3, -0.4], 1000),
    "AR(2), float32": floating([1.5, -0.7], "f4"),
    "sine, σ = 1": sines([50.3], 100, 1, "i2"),
    "slow sine, σ = 2": sines([700], 10_000, 2),
    "sine, uniform noise": lambda rng, size: (
        np.rint(300 * np.sin(np.arange(size) / 11)) + rng.integers(-8, 9, size),
        size * math.log2(17),
    ),
    "faint sine, σ = 5": sines([13.7], 5, 5),
    "three sines, σ = 10": sines([7.1, 31, 240], 3000, 10),
    "sine, float32": floating([], "f4", 44.4),
    "decimals: walk / 100": stored(walk(30), lambda steps: (steps + 10_000) / 100),
    "decimals: AR * 0.1": stored(autoregression([0.95], 5), lambda steps: steps * 0.1),
    "decimals: sine, float32": stored(
        sines([24], 800, 9), lambda steps: (steps / 1000).astype("f4")
    ),
    "decimals: quarters + 1e9": stored(walk(4), lambda steps: steps / 4 + 1e9),
    "decimals with NaN": gappy,
    "steps of π": stored(walk(50), lambda steps: steps * math.pi),
    "uniform floats": lambda rng, size: (rng.random(size), 53.0 * size),
    "uniform integers": independent(stats.randint(0, 1000)),
    "timestamps": stored(
        independent(stats.geom(1e-3), summed=True), lambda times: (times + 17 * 10**11) * 10**6
    ),
    "Poisson counts": independent(stats.poisson(3)),
    "Zipf counts": independent(stats.zipf(1.7)),
    "sparse": sparse,
}


def measured_arrays() -> Iterator[tuple[str, int, int, int, float]]:
    """Each source at each length, with our bits, pcodec's and the source's own."""
    for seed, (name, source) in enumerate(SOURCES.items()):
        for size in LENGTHS:
            values, entropy = source(np.random.default_rng([seed, size]), size)
            found = kc.complexity(values, n_jobs=1)
            if found.witness.decode().tobytes() != values.tobytes():
                raise RuntimeError(f"{name} did not decode")
            peer_bytes = min(
                len(standalone.simple_compress(values, ChunkConfig(compression_level=level)))
                for level in (8, 12)
            )
            yield name, size, found.bits, 8 * peer_bytes, entropy


def arrays(_data: Path) -> None:
    """arrays from known sources, against the better of pcodec's default and highest level"""
    print(
        f"{'bits over the source; share of pcodec':38}" + "".join(f"{n:>16,}" for n in LENGTHS),
        end="",
    )
    shares, slack = [], []
    for name, size, bits, peer_bits, entropy in measured_arrays():
        shares.append(bits / peer_bits)
        slack.append((bits - entropy) / (0.03 * entropy + 300))
        print(
            f"\n{name:38}" * (size == LENGTHS[0]) + f"{bits - entropy:9,.0f} {shares[-1]:.4f}",
            end="",
        )
    print()
    report("worst size against pcodec", max(shares), at_most=1)
    report("worst excess over the source, as a share of 3% + 300 bits", max(slack), at_most=1)


if __name__ == "__main__":
    run_parts(__doc__, mixed, arrays)
