"""Change points on real series, and on series whose noise has memory."""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import report, run_parts, timed

import kcomplex as kc
from kcomplex.data.linear_sources import arma_series

MARGIN = 5
TRIALS = 40


def f1_score(found: list[int], marked: list[list[int]]) -> float:
    """Precision against all the annotators' breaks together, and recall averaged over them."""

    def hits(truth: set[int]) -> int:
        left = {0, *found}
        for place in sorted(truth):
            near = [each for each in left if abs(each - place) <= MARGIN]
            left -= {min(near, key=lambda each: abs(each - place), default=-1)}
        return len({0, *found}) - len(left)

    truths = [{0, *each} for each in marked]
    precision = hits(set().union(*truths)) / len({0, *found})
    recall = float(np.mean([hits(each) / len(each) for each in truths]))
    return 2 * precision * recall / (precision + recall)


def covering(found: list[int], marked: list[list[int]], size: int) -> float:
    """Each true segment's best Jaccard index, weighted by its length; averaged over annotators."""
    ours = np.array([[0, *found], [*found, size]])
    scores = []
    for breaks in marked:
        starts, stops = np.array([[0, *sorted(breaks)], [*sorted(breaks), size]])[..., None]
        shared = (np.minimum(stops, ours[1]) - np.maximum(starts, ours[0])).clip(0)
        jaccard = shared / (np.maximum(stops, ours[1]) - np.minimum(starts, ours[0]))
        scores.append((stops - starts).ravel() @ jaccard.max(axis=1) / size)
    return float(np.mean(scores))


def real(folder: Path) -> None:
    """The Turing Change Point Dataset of van den Burg and Williams, with their published scores."""
    import ruptures

    entries = json.loads((folder / "change-points" / "series.json").read_text())
    published = pd.read_csv(folder / "change-points" / "published.csv", index_col="name")
    rows = {}
    for name, entry in entries.items():
        columns, marked = (
            list(each.values()) if isinstance(each, dict) else each
            for each in (entry["columns"], entry["annotations"])
        )
        values = np.array(columns, float).T
        began = time.perf_counter()
        found = {"ours": kc.select_segments(values).breaks, "zero": []}
        seconds = time.perf_counter() - began
        plain = pd.DataFrame(values).ffill().apply(lambda each: (each - each.mean()) / each.std())
        search = ruptures.Pelt(model="l2", jump=1).fit(plain.to_numpy())
        found["ruptures"] = search.predict(pen=3 * np.log(len(values)))[:-1]
        rows[name] = {"seconds": seconds} | {
            f"{score}_{method}": value
            for method, breaks in found.items()
            for score, value in (
                ("f1", f1_score(breaks, marked)),
                ("cover", covering(breaks, marked, len(values))),
            )
        }
    scores = pd.DataFrame(rows).T
    print(scores.round(2).to_string())
    scores, zero = scores.loc[published.index], ["f1_zero", "cover_zero"]
    report(
        "the scorer's greatest error on no breaks",
        (scores - published)[zero].abs().max(axis=None),
        at_most=0.002,
    )
    for score, target in (("f1", 0.79), ("cover", 0.73)):
        report(
            f"{score} on the 15 with published scores",
            scores[f"{score}_ours"].mean(),
            at_least=target,
        )
        report("  ruptures' Pelt on standardised values", scores[f"{score}_ruptures"].mean())
        report("  binary segmentation, as published", published[f"{score}_binseg"].mean())


def unbroken(_folder: Path) -> None:
    """The share of series with no break, at 100 to 1,000 values."""
    sources = {
        **{
            f"AR(1) at {ar}": lambda rng, n, ar=ar: arma_series(n, [ar], seed=rng)
            for ar in (0.5, 0.7, 0.9)
        },
        "a random walk": lambda rng, n: rng.normal(size=n).cumsum(),
        "a sinusoid": lambda rng, n: (
            4 * np.sin(np.arange(n) / rng.uniform(1, 5)) + rng.normal(size=n)
        ),
        "a seasonal profile": lambda rng, n: (
            np.resize(rng.normal(0, 4, 12), n) + rng.normal(size=n)
        ),
        "70% zeros": lambda rng, n: rng.gamma(0.8, 9, n) * (rng.random(n) < 0.3),
    }
    for name, draw in sources.items():
        rng = np.random.default_rng(1)
        sizes = np.geomspace(100, 1000, TRIALS).astype(int)
        quiet = [not kc.select_segments(draw(rng, n).round(2)).breaks for n in sizes]
        report(name, float(np.mean(quiet)), at_least=0.95)


def growth(_folder: Path) -> None:
    """Twenty levels in AR(1) noise."""
    levels, times = np.random.default_rng(0).normal(0, 4, 20), []
    for n in (10_000, 100_000):
        values = (arma_series(n, [0.7]) + np.repeat(levels, n // 20)).round(2)
        times.append(timed(lambda values=values: kc.select_segments(values), 1)[0])
    report(f"time at 100,000 ({times[1]:.1f} s) over 10,000", times[1] / times[0], at_most=12)


if __name__ == "__main__":
    run_parts(__doc__, real, unbroken, growth)
