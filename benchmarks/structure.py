"""`structure_function` on planted strings and on English, and `select_markov` on planted chains."""

import math
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from timing import report, run_parts, timed

import kcomplex as kc
from planted.sources import coin, markov_chain, stitched_coins
from planted.strings import hidden_coins, noisy_template

LENGTH = 100_000
SEEDS = range(3)
# By name: the source for a seed, its number of parameters, and the families that can express it.
SOURCES = {
    "biased coin": (partial(coin, LENGTH, 0.1), 1, {"iid"}),
    "order-3 chain": (partial(markov_chain, LENGTH, 3, 2), 8, {"markov", "tree"}),
    "order-3 chain of 4 symbols": (partial(markov_chain, LENGTH, 3, 4), 192, {"markov", "tree"}),
    "four stitched coins": (
        partial(stitched_coins, LENGTH, [0.1, 0.6, 0.3, 0.9]),
        7,
        {"piecewise"},
    ),
    "hidden chain": (partial(hidden_coins, LENGTH, [0.01, 0.02], [0.1, 0.8]), 4, {"hidden"}),
}


def noise(data: Path) -> None:
    """10,000 random bits, as an array, as text and packed in bytes; the worst of the three"""
    bits = coin(10_000, 0.5).values
    forms = bits, "".join(map(str, bits)), np.packbits(bits).tobytes()
    found = [kc.structure_function(each) for each in forms]
    report("sophistication", max(s.sophistication for s in found), at_most=64)
    gaps = [
        abs(s.h + s.alpha - bits.size)[np.isfinite(s.h) & (s.alpha <= s.complexity)] for s in found
    ]
    report("|h(α) + α - n| from the first model to K", max(map(max, gaps)), at_most=96)
    report("β", max(s.beta[np.isfinite(s.h)].max() for s in found), at_most=64)


def planted(data: Path) -> None:
    """100,000 symbols from known sources; the worst of three seeds"""
    for name, (source, parameters, families) in SOURCES.items():
        samples = [source(seed) for seed in SEEDS]
        models = [kc.structure_function(sample.values).best for sample in samples]
        right = sum(model.family in families for model in models)
        excess = max(m.bits - each.source_bits for m, each in zip(models, samples, strict=True))
        allowed = round(150 + parameters / 2 * math.log2(LENGTH), 1)
        report(f"{name}: seeds with the right kind of model", right, at_least=len(SEEDS))
        report(f"{name}: bits beyond the source's own", excess, at_most=allowed)
        report(f"{name}: deficiency", max(model.deficiency for model in models), at_most=64)


def templates(data: Path) -> None:
    """noisy repeats of a random template; the worst of three seeds"""
    samples = [noisy_template(256, 200, 0.05, seed=seed) for seed in SEEDS]
    found = [kc.structure_function(sample.values) for sample in samples]
    wrong = sum(
        not np.array_equal(s.best.centre, each.clean)
        for s, each in zip(found, samples, strict=True)
    )
    report("256 × 200: least sophistication", min(s.sophistication for s in found), at_least=256)
    report("256 × 200: most sophistication", max(s.sophistication for s in found), at_most=400)
    report("256 × 200: templates not recovered", wrong, at_most=0)
    below = max(s.at(s.sophistication - 128).data_bits for s in found)
    report("256 × 200: h(sophistication - 128)", below, at_most=35_000)
    samples = [noisy_template(4096, 8, 0.05, burst=4, seed=seed) for seed in SEEDS]
    models = [kc.structure_function(each.values, families=["periodic"]).best for each in samples]
    waste = min(m.data_bits - each.source_bits for m, each in zip(models, samples, strict=True))
    report("4,096 × 8 in bursts: true waste", waste)
    report("4,096 × 8 in bursts: deficiency", min(m.deficiency for m in models), at_least=3900)


def wrong_family(data: Path) -> None:
    """the order-3 chain with only iid models; the worst of three seeds"""
    shares = []
    for seed in SEEDS:
        sample = markov_chain(LENGTH, 3, seed=seed)
        best = kc.structure_function(sample.values, families=["iid"]).best
        shares.append(best.deficiency / (best.data_bits - sample.source_bits))
    report("deficiency over the bits that the model wastes", min(shares), at_least=0.9)


def english(data: Path) -> None:
    """the 152 KB of Alice's Adventures in Wonderland"""
    text = (data / "canterbury" / "alice29.txt").read_bytes()
    best = kc.structure_function(text).best
    print(best)
    report("best.bits, beside zlib -9", best.bits, at_most=8 * len(zlib.compress(text, 9)))
    report("the share of them in data_bits", best.data_bits / best.bits, at_least=0.5)
    report("remaining deficiency", best.deficiency)


def times(data: Path) -> None:
    """seconds for all families, warm"""
    books = b"".join((data / "calgary" / name).read_bytes() for name in ("book1", "book2"))
    for length, limit, repeats in ((LENGTH, 3, 2), (10 * LENGTH, 30, 1)):
        inputs = {
            "English": books[:length],
            "an order-3 chain": markov_chain(length, 3).values,
            "random bytes": np.random.default_rng(0).bytes(length),
        }
        for name, values in inputs.items():
            seconds, _ = timed(partial(kc.structure_function, values), repeats)
            report(f"{length:,} symbols of {name}", seconds, at_most=limit)


def markov(data: Path) -> None:
    """select_markov on chains of orders 0 to 5, whose rows are drawn uniformly"""
    for symbols, length, seeds in ((2, 10_000, 50), (4, 10_000, 25), (2, LENGTH, 10)):
        right = {"mixture": [], "bic": []}
        for order, seed in np.ndindex(6, seeds):
            values = markov_chain(length, order, symbols, seed).values
            right["mixture"].append(kc.select_markov(values).best.order == order)
            peer = kc.select_markov(values, trees=False, criterion="bic")
            right["bic"].append(peer.best.order == order)
        label = f"n = {length:,}, {symbols} symbols"
        report(f"{label}: share with the true order", np.mean(right["mixture"]), at_least=0.95)
        report(f"{label}: the same for BIC over chains", np.mean(right["bic"]))
    for symbols in (2, 4):
        values = markov_chain(10_000_000, 5, symbols).values
        seconds, best = timed(lambda: kc.select_markov(values).best)  # noqa: B023
        report(
            f"10 million of {symbols} symbols: seconds, for order {best.order}", seconds, at_most=1
        )


if __name__ == "__main__":
    run_parts(__doc__, noise, planted, templates, wrong_family, english, times, markov)
