"""`structure_function` on strings, pictures and channels, and `select_markov` on planted chains."""

import math
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from timing import report, run_parts, timed

import kcomplex as kc
from planted import scenes
from planted.sources import coin, flipped, markov_chain, rounded_noise, stitched_coins
from planted.strings import hidden_coins, noisy_template

LENGTH = 100_000
SEEDS = range(3)
TEMPERATURES = 1.0, 1.5, 1.8, 2.1, 2.27, 2.45, 2.8, 3.2, 4.0, 6.0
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
        found = [kc.structure_function(sample.values) for sample in samples]
        models = [s.best for s in found]
        right = sum(model.family in families for model in models)
        excess = max(m.bits - each.source_bits for m, each in zip(models, samples, strict=True))
        allowed = round(150 + parameters / 2 * math.log2(LENGTH), 1)
        report(f"{name}: seeds with the right kind of model", right, at_least=len(SEEDS))
        report(f"{name}: bits beyond the source's own", excess, at_most=allowed)
        report(f"{name}: deficiency", max(model.deficiency for model in models), at_most=64)
        report(
            f"{name}: unexplained ÷ tolerated bits",
            max(s.unexplained_bits / s.tolerance_bits for s in found),
            at_most=1,
        )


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


def photographs(data: Path) -> None:
    """best.bits ÷ K on scikit-image's photographs: the middle 256², and three of them whole"""
    import skimage.data

    grey = "camera", "coins", "moon", "brick", "grass", "gravel", "page", "text", "cell", "clock"
    colour = "astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry", "hubble_deep_field"
    kc.structure_function(skimage.data.camera()[:64, :64])
    for kind, names in ("grey", grey), ("colour", colour):
        pictures = [middle(getattr(skimage.data, name)()) for name in names]
        runs = [timed(partial(kc.structure_function, each), 1) for each in pictures]
        ratios = [s.best.bits / s.complexity for _, s in runs]
        report(f"{kind}: the median of {len(names)}", np.median(ratios), at_most=1.07)
        report(f"{kind}: the worst", max(ratios), at_most=1.2)
        report(f"{kind}: seconds, the slowest", max(seconds for seconds, _ in runs), at_most=3)
    for name in "camera", "coins", "chelsea":
        picture = getattr(skimage.data, name)()
        seconds, s = timed(partial(kc.structure_function, picture), 1)
        report(
            f"{name}, whole: {picture.shape}, {seconds:.1f} s",
            s.best.bits / s.complexity,
            at_most=1.2,
        )


def middle(picture: np.ndarray, side: int = 256) -> np.ndarray:
    """At most so many rows and columns."""
    top, left = (max(0, (each - side) // 2) for each in picture.shape[:2])
    return picture[top : top + side, left : left + side]


def neighbours(data: Path) -> None:
    """best.bits ÷ K, leaving out those within 150 bits; the worst of each kind"""
    import pywt.data

    rng = np.random.default_rng(0)
    lags = [rng.normal(size=(2, size, size)) * 0.4 / size**0.5 for size in (2, 3, 6, 12)]
    kinds = {
        "Ising pictures": [scenes.ising(128, each) for each in TEMPERATURES],
        "noisy automata": [
            scenes.noisy_automaton(rule, 128, rate)
            for rule in (30, 54, 90, 110, 184)
            for rate in (0.01, 0.1)
        ],
        "vector autoregressions": [scenes.autoregression(3000, each) for each in lags],
        "an ECG": [pywt.data.ecg()],
    }
    for name, arrays in kinds.items():
        found = [kc.structure_function(each) for each in arrays]
        ratios = [s.best.bits / s.complexity for s in found if s.unexplained_bits > 150]
        report(f"{name}, {len(found)}", max(ratios, default=1), at_most=1.03)
        report(f"{name}: most unexplained bits", max(s.unexplained_bits for s in found))


def ising(data: Path) -> None:
    """the temperature at which the sophistication of 128² spins peaks; the critical one is 2.27"""
    peaks = []
    for seed in range(8):
        found = [kc.structure_function(scenes.ising(128, each, seed)) for each in TEMPERATURES]
        print(*(f"{s.sophistication:4.0f}" for s in found))
        peaks.append(TEMPERATURES[np.argmax([s.sophistication for s in found])])
    report("the lowest peak of 8 seeds", min(peaks), at_least=2)
    report("the highest", max(peaks), at_most=2.6)


def transposing(data: Path) -> None:
    """pictures and their transposes"""
    import skimage.data

    pictures = [
        middle(getattr(skimage.data, name)(), 128) for name in ("camera", "text", "chelsea")
    ]
    pictures += [
        scenes.ising(128, 2.3),
        scenes.noisy_automaton(30, 128, 0.01),
        skimage.data.horse(),
    ]
    pictures += [
        flipped(scenes.shapes(128), 0.1).values,
        rounded_noise(60 * scenes.shapes(128), 20).values,
    ]
    pairs = [
        [kc.structure_function(x).best for x in (each, each.swapaxes(0, 1))] for each in pictures
    ]
    report(
        f"of {len(pairs)}, with another family",
        sum(a.family != b.family for a, b in pairs),
        at_most=0,
    )
    changes = [abs(a.model_bits / b.model_bits - 1) for a, b in pairs]
    report("the greatest change in sophistication", max(changes), at_most=0.25)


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
    run_parts(
        __doc__,
        noise,
        planted,
        templates,
        wrong_family,
        english,
        photographs,
        neighbours,
        ising,
        transposing,
        times,
        markov,
    )
