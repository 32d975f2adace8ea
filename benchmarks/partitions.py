"""Histograms and change points against khisto, astropy's Bayesian blocks and ruptures."""

import functools
import math
import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from timing import report, run_parts, timed

import kcomplex as kc
from kcomplex.data.value import as_data
from kcomplex.families.histogram.family import HISTOGRAM
from kcomplex.families.segments.family import PIECEWISE
from planted.partitions import broken_series, densities, f1_score
from planted.sources import stitched_coins

SAMPLES = {1000: 16, 10_000: 3, 100_000: 2, 1_000_000: 1}  # Of each density, by size.
MOST_FOR_BLOCKS = 10_000  # Its time is quadratic.
N = 10_000
MARGIN = 10  # A break is found if one is reported this near.
PROBLEMS = [(3, 0.5), (10, 0.5), (10, 1), (10, 3), (30, 1), (100, 1), (100, 3)]  # Breaks, size.
PENALTIES = (2, 3)  # Times σ² ln n. ruptures is credited with the better in each row.


def histograms(folder: Path) -> None:
    """Squared Hellinger distance to the truth, over that of the better peer on each density."""
    import khisto
    from astropy.stats import bayesian_blocks

    for n, samples in SAMPLES.items():
        if n > MOST_FOR_BLOCKS:
            print(f"bayesian_blocks is left out at n = {n:,}: its time is quadratic")
        for group, members in densities().items():
            ratios = {}
            for name, truth in members.items():
                errors = []
                for seed in range(samples):
                    values = truth.sample(n, seed)
                    ours = kc.select_histogram(values)
                    fits = [(ours.density, ours.edges), khisto.histogram(values)]
                    if n <= MOST_FOR_BLOCKS:
                        fits.append(np.histogram(values, bayesian_blocks(values), density=True))
                    errors.append([truth.squared_hellinger(*fit[::-1]) for fit in fits])
                own, *peers = np.mean(errors, axis=0)
                ratios[name] = own / min(peers)
            each = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
            mean = statistics.geometric_mean(ratios.values())
            report(f"n = {n:,}, {group} ({each})", mean, at_most=1)
    faithful = pd.read_csv(folder / "regression" / "faithful.csv")
    for column in ("eruptions", "waiting"):
        rises = np.sign(np.diff([0, *kc.select_histogram(faithful[column]).density, 0]))
        modes = np.sum(np.diff(rises[rises != 0]) < 0)
        report(f"Old Faithful, {column}: modes more or fewer than two", abs(modes - 2), at_most=0)


def histogram_speed(_folder: Path) -> None:
    """khisto's time over ours, on the density where that is least."""
    import khisto

    truths = [next(iter(members.values())) for members in densities().values()]
    for n in SAMPLES:
        times = [
            (
                timed(lambda values=values: khisto.histogram(values))[0],
                timed(lambda values=values: kc.select_histogram(values).density)[0],
            )
            for values in (truth.sample(n) for truth in truths)
        ]
        theirs, ours = min(times, key=lambda pair: pair[0] / pair[1])
        report(f"n = {n:,} (ours {1000 * ours:.1f} ms)", theirs / ours, at_least=2)


def kernel_breaks(values: np.ndarray, penalty: float = 2) -> list[int]:
    """ruptures' exact search in C, told that the noise's variance is 1."""
    import ruptures

    search = ruptures.KernelCPD(kernel="linear").fit(values)
    return search.predict(pen=penalty * math.log(values.size))[:-1]


def our_breaks(values: np.ndarray) -> list[int]:
    """Ours, told nothing."""
    return kc.select_segments(values).breaks


def mean_f1(search: Callable[[np.ndarray], list[int]], problems: list, margin: int) -> float:
    """The mean F1 score over series with known breaks."""
    return np.mean([f1_score(np.array(search(each)), truth, margin) for each, truth in problems])


def segments(folder: Path) -> None:
    """F1 at n = 10,000, less that of ruptures given the true noise level; 20 series a row."""
    gains = []
    for breaks, size in PROBLEMS:
        problems = [broken_series(N, breaks, size=size, seed=seed) for seed in range(20)]
        peers = (functools.partial(kernel_breaks, penalty=each) for each in PENALTIES)
        ours = mean_f1(our_breaks, problems, MARGIN)
        gains.append(ours - max(mean_f1(peer, problems, MARGIN) for peer in peers))
        report(f"{breaks} jumps of about {size}σ (ours {ours:.3f})", gains[-1])
    report("mean of those rows", np.mean(gains), at_least=0)
    for kind, size, margin in (("mean", 1, MARGIN), ("variance", 1, 30), ("trend", 10, 200)):
        problems = [broken_series(N, 10, kind, size, seed) for seed in range(20)]
        found = [kc.select_segments(values).kind for values, _ in problems]
        score = mean_f1(our_breaks, problems, margin)
        what = f"10 changes of {kind} (F1 {score:.2f} within {margin}): share with the right kind"
        report(what, found.count(kind) / len(found))
    nile = pd.read_csv(folder / "regression" / "Nile.csv")
    years = nile.time[[each - 1 for each in kc.select_segments(nile.value).breaks]].tolist()
    report(f"the Nile breaks once, after 1898 (found: {years})", years == [1898], at_least=1)
    rng = np.random.default_rng(0)
    for name, draw in (
        ("Gaussian", rng.normal),
        ("Student-t(3)", functools.partial(rng.standard_t, 3)),
    ):
        for n in (100, N):
            quiet = np.mean([not our_breaks(draw(size=n)) for _ in range(200)])
            report(f"{name} noise, n = {n:,}: share with no break", quiet, at_least=0.95)


def segment_speed(_folder: Path) -> None:
    """Peers' time over ours at n = 10,000, and our growth to 1,000,000."""
    import ruptures

    for breaks in (0, 10, 30, 100):
        series = [broken_series(N, breaks, size=2, seed=seed).values for seed in range(5)]
        ours, theirs = (
            sum(timed(functools.partial(search, values))[0] for values in series) / len(series)
            for search in (our_breaks, kernel_breaks)
        )
        report(f"KernelCPD, {breaks} breaks (ours {1000 * ours:.1f} ms)", theirs / ours, at_least=1)
        if breaks >= 30:
            pelt = ruptures.Pelt(model="l2").fit(series[0])
            slow, _ = timed(functools.partial(pelt.predict, pen=2 * math.log(N)), 1)
            report(f"Pelt, trying every fifth place, {breaks} breaks", slow / ours, at_least=20)
    print("Pelt is left out below 30 breaks, where it is slower still; both peers above n = 10,000")
    for kind, breaks in (("mean", 0), ("mean", 5), ("mean", 1000), ("variance", 5), ("trend", 5)):
        small, large = (
            timed(functools.partial(our_breaks, broken_series(n, breaks, kind, 3).values), 2)[0]
            for n in (100_000, 1_000_000)
        )
        what = f"{breaks:,} changes of {kind}: time at 1,000,000 ({large:.2f} s) over 100,000"
        report(what, large / small, at_most=12)


def families(folder: Path) -> None:
    """The piecewise and histogram families in the structure function."""
    values, source_bits, _ = stitched_coins(100_000, [0.1, 0.5, 0.9, 0.3])
    best = kc.structure_function(values).best
    allowed = 150 + 7 / 2 * math.log2(values.size)
    report(
        f"four stitched coins: bits over the source's ({best.family})",
        best.bits - source_bits,
        at_most=allowed,
    )
    report("  its deficiency", best.deficiency, at_most=64)
    files = b"".join((folder / "calgary" / name).read_bytes() for name in ("book1", "obj2"))
    for n, seconds in ((100_000, 0.35), (1_000_000, 4)):
        inputs = {
            "coins": stitched_coins(n, [0.1, 0.5, 0.9, 0.3]).values,
            "bytes of text and code": files[-n:],
            "numbers": np.rint(100 * broken_series(n, 20, "variance").values).astype(np.int16),
        }
        for name, data in inputs.items():
            each = [
                functools.partial(family.fits, as_data(data)) for family in (PIECEWISE, HISTOGRAM)
            ]
            report(
                f"seconds for {n:,} {name}", sum(timed(fit, 2)[0] for fit in each), at_most=seconds
            )


if __name__ == "__main__":
    run_parts(__doc__, histograms, histogram_speed, segments, segment_speed, families)
