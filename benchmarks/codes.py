"""The length and checksum of each call's code on fixed inputs, to compare two versions by `diff`.

A refactoring must leave every line as it was. Only public names are used, so the script also runs
on an earlier release.
"""

import argparse
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kcomplex as kc

CORPORA = Path(__file__).parents[1] / "corpora"
MAX_STRUCTURE_VALUES = 20_000


def show(what: str, method: str, witness: kc.Witness) -> None:
    """One line for one code."""
    print(f"{what:<34} {witness.bits:>10,} {zlib.crc32(witness.code):08x} {method}", flush=True)


def arrays() -> Iterator[tuple[str, np.ndarray]]:
    """Seeded arrays of the kinds that the families and the signal codes are for."""
    rng, t = np.random.default_rng(0), np.arange(1200)
    yield "tones", np.round(9 * np.sin(t / 7) + 4 * np.sin(t / 3.1) + rng.normal(size=t.size), 2)
    yield "walk", np.cumsum(rng.integers(-9, 10, t.size))
    yield "steps", np.round(np.repeat([0, 3, 1, 5], 300) + rng.normal(size=t.size), 1)
    yield "skewed", np.round(rng.lognormal(size=t.size), 2)
    yield "cubes", t**3
    disc = np.hypot(*np.mgrid[-24:24, -24:24])
    yield "grey", np.rint(4 * disc + 20 + 3 * rng.normal(size=disc.shape)).astype(np.uint8)
    yield "bilevel", (disc < 15) ^ (rng.random(disc.shape) < 0.03)


def main() -> None:
    """Print the lines."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="more files to measure")
    files = [*sorted(CORPORA.iterdir()), *parser.parse_args().files]
    inputs = [(file.name, file.read_bytes()) for file in files]
    for name, data in [*inputs, *arrays()]:
        estimate = kc.complexity(data)
        show(f"complexity {name}", estimate.method, estimate.witness)
        if len(data) <= MAX_STRUCTURE_VALUES:
            best = kc.structure_function(data).best
            show(f"structure {name}", best.description, best.witness)
    for name, y in list(arrays())[:4]:
        X = np.random.default_rng(1).normal(size=(y.size, 8)) + np.outer(y, [1, 0] * 4) / y.std()
        selections = {
            "curve": kc.select_curve(np.arange(y.size), y),
            "features": kc.select_features(X, y),
            "arma": kc.select_arma(y),
            "segments": kc.select_segments(y),
            "histogram": kc.select_histogram(y),
            "markov": kc.select_markov(y > np.median(y)),
        }
        for call, selection in selections.items():
            show(f"{call} {name}", selection.best.description, selection.best.witness)


if __name__ == "__main__":
    main()
