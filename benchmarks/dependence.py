"""Conditional complexity, mutual information, profiles and lz76, against their targets."""

import argparse
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import wavfile
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter
from sklearn import datasets

import kcomplex as kc

COUNT = 10_000
Pair = tuple[str, np.ndarray, np.ndarray]


def report(what: str, figures: str, met: bool) -> None:
    """One line for one case."""
    print(f"{'met   ' if met else 'MISSED'} {what:<44} {figures}", flush=True)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time of a few runs, after one to warm up."""
    times = []
    for _ in range(repeats + 1):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times[1:])


def flips(rng: np.random.Generator, _: Path | None) -> None:
    """At most 1.02 times the conditional entropy and 100 bits."""
    types = [("?", "?"), ("i8", "u1"), ("f8", "?"), ("u1", "f4"), ("U1", "i2")]
    for share in 0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.8, 1:
        bits, flipped = rng.integers(0, 2, COUNT), rng.permutation(COUNT) < share * COUNT
        entropy = -COUNT * sum(p * math.log2(p) for p in (share, 1 - share) if p)
        worst = max(
            kc.complexity(bits.astype(own), given=(bits ^ flipped).astype(other)).bits
            for own, other in types
        )
        limit = 1.02 * entropy + 100
        report(
            f"{share:.1%} flipped", f"{worst:,} bits at worst; limit {limit:,.0f}", worst <= limit
        )


def gaussians(rng: np.random.Generator, _: Path | None) -> None:
    """At least 95% of the sample's information, less 60 bits."""
    for count in 1000, 5000, 10_000, 50_000:
        for rho in 0.3, 0.6, 0.9, 0.99:
            y, noise = rng.normal(size=(2, count))
            x = rho * y + math.sqrt(1 - rho * rho) * noise
            true = -count / 2 * math.log2(1 - np.corrcoef(x, y)[0, 1] ** 2)
            found = [
                kc.complexity(own).bits - kc.complexity(own, given=np.roll(y, lag)).bits
                for own, lag in ((x, 0), (x.round(2), 0), (x.astype("f4"), 7), (x.round(1), -300))
            ]
            figures = f"{min(found):,} to {max(found):,} bits of {true:,.0f}"
            report(f"{count:,} Gaussians at {rho}", figures, min(found) >= 0.95 * true - 60)


def planted_pairs(rng: np.random.Generator) -> Iterator[Pair]:
    """Series and symbols that depend on each other in assorted ways."""
    a, b, c = rng.normal(size=(3, 6000))
    smooth = lfilter([1], [1, -1.6, 0.8], a)
    yield "filtered", smooth.round(2), (lfilter([0, 0.5, 0.3, -0.4], [1], smooth) + b / 5).round(2)
    yield "walks", np.rint(9 * a).cumsum(), np.rint(7 * a + 4 * b).cumsum()
    loop = np.zeros((2, a.size))
    for t in range(2, a.size):
        loop[:, t] = 0.8 * loop[1, t - 1] + a[t], b[t] / 3 - 0.7 * loop[0, t - 2]
    yield "feedback", *loop.round(1)
    tone = 50 * np.sin(np.arange(a.size) / 7)
    yield "tones", np.rint(tone + a), np.rint(np.roll(tone, 3) + a + b)
    spread = np.exp(lfilter([0.4], [1, -0.9], c))
    yield "shared volatility", np.rint(4 * spread * a), np.rint(4 * spread * b)
    yield "rescaled floats", a, 3 * a + 1
    yield "sparse edits", (wide := rng.integers(0, 10**6, a.size)), np.where(b > 1.6, 0, wide)
    yield "counts", rng.poisson(3 * spread), rng.poisson(2 * spread)
    letters = rng.integers(0, 40, a.size).astype("u1")
    yield "noisy copy", letters, np.where(b > 1.3, rng.permutation(letters), letters)
    yield "cipher", letters, rng.permutation(40).astype("u1")[letters]
    yield "signs", smooth > 0, smooth + 2 * b > 0
    yield "running parity", a > 0, np.cumsum(a > 0) % 2 > 0
    states = np.cumsum(a > 1.6) % 5
    yield "a chain and its noisy reading", states, (states + (b > 1)) % 5
    yield "mirror image", wide, wide[::-1]
    rows, columns = np.mgrid[:64, :64]
    field = np.sin(columns / 7 + rows / 11) * np.cos(rows / 5)
    yield "computed fields", field.astype("f4"), (field + columns / 50).astype("f4")


def real_pairs(rng: np.random.Generator, folder: Path | None) -> Iterator[Pair]:
    """Pictures, tables and, with the folder of data, recordings."""
    for name in "china", "flower":
        photo = datasets.load_sample_image(f"{name}.jpg")[130:322, 200:456]
        red, green, _ = photo.transpose(2, 0, 1)
        noisy = (photo + rng.normal(0, 4, photo.shape)).clip(0, 255).astype("u1")
        yield f"{name}: green, red", green, red
        yield f"{name}: blurred", gaussian_filter(green, 1), green
        yield f"{name}: moved", np.roll(noisy[..., 1], (3, -5), (0, 1)), green
        yield f"{name}: colour, noisy", noisy, photo
        yield f"{name}: bilevel", green > np.median(green), noisy[..., 0] > np.median(red)
    table = datasets.load_breast_cancer().data
    yield "tumours: radius, area", table[:, 0], table[:, 3]
    yield "tumours: mean, worst", table[:, :10], table[:, 20:]
    if folder:
        voice = wavfile.read(folder / "mixed" / "voice.wav")[1][20_000:60_000].astype("i4")
        yield "voice: echo", voice, voice // 2 + np.roll(voice, 5) // 3
        weather = np.genfromtxt(folder / "mixed" / "weather.csv", delimiter=",")[1:]
        yield "weather: warmth, wind", weather[:, 2], weather[:, 3]
        yield "weather: pressure, warmth", weather[:, 1], weather[:, 2]


def chain(rng: np.random.Generator, folder: Path | None) -> None:
    """K(y) + K(x | y), either way round, within 2% and 100 bits of the better stacking."""
    for name, x, y in (*planted_pairs(rng), *real_pairs(rng, folder)):
        stacked = min(kc.complexity(np.stack([x, y], axis)).bits for axis in (0, -1))
        sums = [kc.complexity(b).bits + kc.complexity(a, given=b).bits for a, b in ((x, y), (y, x))]
        figures = f"{sums[0] / stacked:.3f} and {sums[1] / stacked:.3f} of {stacked:,}"
        report(name, figures, max(sums) <= 1.02 * stacked + 100)


def independent(rng: np.random.Generator, _: Path | None) -> None:
    """At most 30 bits."""
    laws: dict[str, Callable[[int], Any]] = {
        "bits": lambda n: rng.random(n) < 0.5,
        "rare bits": lambda n: rng.random(n) < 0.03,
        "dice": lambda n: rng.integers(1, 7, n),
        "bytes": lambda n: rng.integers(0, 256, n, np.uint8),
        "Poisson": lambda n: rng.poisson(4, n),
        "Gaussian": lambda n: rng.normal(size=n),
        "rounded Gaussian": lambda n: rng.normal(size=n).round(2),
        "log-normal": lambda n: rng.lognormal(size=n).round(3),
        "Zipf": lambda n: rng.zipf(1.7, n),
        "exponential": lambda n: rng.exponential(size=n),
        "uniform": lambda n: rng.random(n),
        "walk": lambda n: rng.normal(size=n).cumsum().round(2),
        "autoregression": lambda n: lfilter([1], [1, -0.9], rng.normal(size=n)),
    }
    for name, law in laws.items():
        found = [kc.mutual_information(law(n), law(n)) for n in (300, 2000, 5000, COUNT, COUNT)]
        report(f"independent: {name}", f"{found} bits", max(found) <= 30)


def curves(rng: np.random.Generator, _: Path | None) -> None:
    """At least 85% of the true information, which is found by integrating over the curve."""
    from sklearn.feature_selection import mutual_info_regression

    shapes: dict[str, Callable[[Any], tuple[Any, Any]]] = {
        "parabola": lambda u: (u, u * u),
        "sine": lambda u: (u, np.sin(4 * np.pi * u)),
        "ring": lambda u: (np.cos(np.pi * u), np.sin(np.pi * u)),
    }
    fine = np.linspace(-1, 1, 2001)[:-1] + 5e-4
    for name, shape in shapes.items():
        for noise in 0.02, 0.05, 0.1, 0.2, 0.3:
            x, y = shape(rng.uniform(-1, 1, COUNT))
            y = y + noise * rng.normal(size=COUNT)
            if name == "ring":
                x = x + noise * rng.normal(size=COUNT)
                near_x, near_y = (
                    np.exp(-(((v[:, None] - at) / noise) ** 2) / 2)
                    for v, at in zip((x, y), shape(fine), strict=True)
                )
                ratios = (near_x * near_y).mean(1) / near_x.mean(1) / near_y.mean(1)
            else:
                overall = np.exp(-(((y[:, None] - shape(fine)[1]) / noise) ** 2) / 2).mean(1)
                ratios = np.exp(-(((y - shape(x)[1]) / noise) ** 2) / 2) / overall
            true, ours = np.log2(ratios).sum(), kc.mutual_information(x, y)
            theirs = mutual_info_regression(x[:, None], y, random_state=0)[0] * COUNT / math.log(2)
            figures = f"{ours / true:.1%} of {true:,.0f} bits; scikit-learn {theirs / true:.1%}"
            report(f"{name} with noise {noise}", figures, ours >= 0.85 * true)


def speed(rng: np.random.Generator, _: Path | None) -> None:
    """Profiles, lz76 beside antropy, and how the entropies' time grows."""
    import antropy

    bits = rng.integers(0, 2, (8, 512 * 250))
    each = 1e3 * seconds(lambda: kc.profile(bits, 512, n_jobs=1)) / 2000
    report("profile, windows of 512 bits", f"{each:.3f} ms each", each <= 0.08)
    waves = rng.normal(size=bits.shape)
    for measure in "bits", "lz76":
        taken = seconds(lambda m=measure: kc.profile(waves, 512, levels=2, measure=m, n_jobs=1))
        report(f"the same from floats, {measure}", f"{taken / 2:.3f} ms each", taken / 2 <= 0.08)
    for kinds in 2, 4, 26:
        string = rng.integers(0, kinds, 100_000)
        same = kc.lz76(string) == antropy.lziv_complexity(string)
        ratio = seconds(lambda s=string: antropy.lziv_complexity(s), 1)
        ratio /= seconds(lambda s=string: kc.lz76(s))
        figures = f"{ratio:.0f} times as fast, and {'equal' if same else 'UNEQUAL'}"
        report(f"lz76 of {kinds} kinds against antropy", figures, same and ratio >= 10)
    for kinds, order in (2, 0), (256, 0), (4, 8), (256, 2), (26, 5):
        string = rng.integers(0, kinds, 10_000_000, np.uint8)
        for name, work in (
            ("entropy", lambda s, k=order: kc.entropy(s, order=k)),
            ("relative_entropy", lambda s, k=order: kc.relative_entropy(s, s, order=k)),
        ):
            short, long = (seconds(lambda s=s, w=work: w(s), 2) for s in (string[: 10**6], string))
            figures = f"{long / short:.1f}-fold, to {long:.3f} s for ten million"
            report(f"{name}, {kinds} kinds, order {order}", figures, long <= 12 * short)


def main() -> None:
    """Run the parts that are asked for."""
    parts = {part.__name__: part for part in (flips, gaussians, chain, independent, curves, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--data", type=Path, help="the folder that holds mixed/")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](np.random.default_rng(arguments.seed), arguments.data)


if __name__ == "__main__":
    main()
