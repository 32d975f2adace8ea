"""Generating rules, short strings and DNA against their targets."""

import functools
import lzma
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from timing import report, run_parts, timed

import kcomplex as kc
from kcomplex.coding.values import code_alphabet
from kcomplex.compressors.compressor import Job
from kcomplex.data.value import as_data
from kcomplex.families.rules.family import RULE
from kcomplex.witness.header import begin_block
from kcomplex.witness.proof import whole_block
from planted import rules as made

TERMS, DIGITS, SIDE = 10_000, 100_000, 256
LENGTHS = (32, 48, 64, 100, 200)
STRINGS = 200
LEAST_SAVING_BITS = 12


def proven(data: Any) -> kc.Estimate:
    """The default estimate, once its witness has decoded."""
    estimate = kc.complexity(data)
    if not np.array_equal(estimate.witness.decode(), data):
        raise RuntimeError(f"{estimate} does not decode")
    return estimate


def sequences() -> dict[str, np.ndarray]:
    """The sequences of the targets."""
    n = np.arange(TERMS)
    lcg = functools.partial(made.recurrence, TERMS)
    states = np.array(made.galois_states(TERMS))
    return {
        "a cubic": 7 * n**3 - 41 * n**2 + 13 * n - 2024,
        "a congruential generator modulo 2^32": np.array(lcg([1664525], 1013904223, [42], 2**32)),
        "the same modulo 2^31 - 1": np.array(lcg([48271], 0, [20240101], 2**31 - 1)),
        "the same modulo 2^64": np.array(
            lcg([6364136223846793005], 1442695040888963407, [2**63 + 12345], 2**64), np.uint64
        ),
        "a 32-bit shift register's bits": states & 1,
        "a 32-bit shift register's states": states,
        "Thue-Morse": np.bitwise_count(n) & 1,
        "digits of pi": np.array(list(map(int, made.constant_digits(DIGITS, "pi")))),
        "digits of the root of 2": np.array(list(map(int, made.root_digits(DIGITS, 2)))),
    }


def as_text(values: np.ndarray) -> str:
    """Digits side by side, and other numbers a line each."""
    return ("" if 0 <= values.min() <= values.max() <= 9 else "\n").join(map(str, values)) + "\n"


def rules(_data: Path) -> None:
    """sequences that follow a rule, as arrays and as text, then with five values changed"""
    rng = np.random.default_rng(0)
    for name, values in sequences().items():
        report(f"{name}: xz", 8 * len(lzma.compress(as_text(values).encode())))
        for form, spell in ("array", np.asarray), ("text", as_text):
            bits, extras = proven(spell(values)).bits, []
            report(f"{name}: {form}", bits, at_most=400)
            for places in np.arange(5), rng.choice(values.size, 5, replace=False):
                changed = values.copy()
                changed[places] = [rng.choice(values[values != values[k]]) for k in places]
                extras.append(proven(spell(changed)).bits - bits)
            report(f"{name}: {form}, extra for five changes", max(extras), at_most=400)


def automata(_data: Path) -> None:
    """all 256 elementary automata from a random first row"""
    rng, bits, extras = np.random.default_rng(0), [], []
    for number in range(256):
        picture = made.automaton(number, rng.integers(2, size=SIDE, dtype=np.uint8), SIDE)
        bits.append(proven(picture).bits)
        picture[[0, 0, 1, *rng.integers(SIDE, size=2)], rng.choice(SIDE, 5, replace=False)] ^= 1
        extras.append(proven(picture).bits - bits[-1])
    report("the dearest picture", max(bits), at_most=SIDE + 150)
    report("the most extra for five changes, two in the first row", max(extras), at_most=400)


def million(_data: Path) -> None:
    """a million digits of pi"""
    from kcomplex.families.rules.constants import expansion

    digits = (expansion("pi", 10, -1, 1_000_000) + ord("0")).tobytes()
    seconds, estimate = timed(lambda: kc.complexity(digits), repeats=1)
    report("bits", estimate.bits, at_most=400)
    report("seconds", seconds)


def random_data(rng: np.random.Generator, size: int) -> Iterator[Any]:
    """Random data of many kinds."""
    yield from (rng.bytes(size), rng.normal(size=size), rng.random(size), rng.random(size) < 0.1)
    yield from (rng.integers(top, size=size) for top in (2, 4, 10, 256, 2**32))
    yield from (as_text(rng.integers(top, size=size)) for top in (2, 10, 1000))
    yield rng.integers(2, size=(size // 8, 8))
    yield rng.integers(-1, 2, size).cumsum()


def noise(data: Path) -> None:
    """random data, and what the search costs where there is no rule"""
    rng = np.random.default_rng(0)
    for size, rounds in (64, 40), (1000, 10), (100_000, 1):
        inputs = [each for _ in range(rounds) for each in random_data(rng, size)]
        found = sum(bool(RULE.fits(as_data(each))) for each in inputs)
        report(f"rules found in {len(inputs)} inputs of {size:,} values", found, at_most=0)
        report("  the longest search, ms", 1e3 * max(map(search_seconds, inputs)))
    extras = []
    for size in 32, 200, 1000:
        for _ in range(STRINGS):
            coin = as_text(rng.integers(2, size=size))[:-1]
            extras.append(kc.complexity(coin).bits - plain_bits(coin))
    report("the most that a coin costs beyond the uniform code", max(extras), at_most=8)
    book = (data / "calgary/book1").read_bytes()
    pieces = [book[start : start + 100] for start in range(0, 100_000, 500)]
    report("100 bytes of prose, us", 1e6 * np.median(list(map(search_seconds, pieces))), at_most=20)
    files = [path.read_bytes() for path in sorted((data / "mixed").iterdir())]
    seconds = sum(map(search_seconds, files))
    report("mixed files, ns a byte", 1e9 * seconds / sum(map(len, files)), at_most=6)


def plain_bits(text: str) -> float:
    """A header, the alphabet, and all its symbols taken as equally likely."""
    data = as_data(text)
    coder = begin_block(whole_block(data), "counting")
    alphabet = code_alphabet(coder, data.form, np.unique(data.values))
    return coder.ideal_bits + len(text) * math.log2(alphabet.size)


def search_seconds(data: Any) -> float:
    """The processor time that rules add to an estimate."""
    job, times = Job(as_data(data)), []
    for _ in range(3):
        began = time.process_time()
        if RULE.suits(job):
            RULE.fits(job.data)
        times.append(time.process_time() - began)
    return min(times)


def periodic(rng: np.random.Generator, n: int) -> np.ndarray:
    """A random pattern, at least twice."""
    return np.resize(rng.integers(2, size=rng.integers(2, n // 2 + 1)), n)


def mirrored(rng: np.random.Generator, n: int) -> np.ndarray:
    """A random half and its mirror image."""
    half = rng.integers(2, size=n // 2)
    return np.concatenate([half, half[::-1]])


def biased(rng: np.random.Generator, n: int) -> np.ndarray:
    """The fairest coin that still saves LEAST_SAVING_BITS."""
    p = np.linspace(0.01, 0.5, 2000)
    savings = n * (1 + p * np.log2(p) + (1 - p) * np.log2(1 - p))
    return (rng.random(n) < p[savings >= LEAST_SAVING_BITS][-1]).astype(int)


def area(simple: list[float], fair: list[float]) -> float:
    """The chance that a simple string scores below a fair one, with ties halved."""
    return float(np.mean(np.sign(np.subtract.outer(fair, simple))) + 1) / 2


def short(_data: Path) -> None:
    """short strings against fair coins: the least AUC over lengths from 32 to 200"""
    import pybdm

    block_decomposition = pybdm.BDM(ndim=1, warn_if_missing_ctm=False, raise_if_zero=False)

    def scores(source: Callable[..., np.ndarray], n: int) -> dict[str, list[float]]:
        strings = [source(rng, n) for _ in range(STRINGS)]
        found = {"pybdm": [block_decomposition.bdm(each) for each in strings]}
        for form, spell in ("array", np.asarray), ("text", lambda each: as_text(each)[:-1]):
            estimates = [kc.complexity(spell(each)) for each in strings]
            for figure in "ideal_bits", "bits":
                found[f"{form}, {figure}"] = [getattr(each, figure) for each in estimates]
        return found

    rng = np.random.default_rng(0)
    fair = {n: scores(lambda rng, n: rng.integers(2, size=n), n) for n in LENGTHS}
    for source in periodic, mirrored, biased:
        simple = {n: scores(source, n) for n in LENGTHS}
        for score in fair[LENGTHS[0]]:
            least = min(area(simple[n][score], fair[n][score]) for n in LENGTHS)
            target = None if score == "pybdm" else 0.95
            report(f"{source.__name__}: {score}", least, at_least=target)


def dna(data: Path) -> None:
    """the code for DNA against the byte mixer"""
    genome = (data / "mixed/dna.fasta").read_bytes()
    mammals = [path.read_bytes() for path in sorted((data / "mammals").glob("*.txt"))]
    samples = {"dna.fasta": [genome], "mammals apart": mammals, "joined": [b"".join(mammals)]}
    for name, texts in samples.items():
        figures = {}
        for compressor in "mixing", "dna":
            work = functools.partial(kc.complexity, compressor=compressor)
            figures[compressor] = timed(lambda: sum(work(t).bits for t in texts) / 8)  # noqa: B023
        report(f"{name}: bytes", figures["dna"][1], at_most=figures["mixing"][1])
        report(
            f"{name}: speed over the mixer's", figures["mixing"][0] / figures["dna"][0], at_least=1
        )
    for size in 100, 10_000, 1_000_000:
        bases = "".join(np.random.default_rng(0).choice(list("ACGT"), size))
        report(f"{size:,} random bases: bits beyond two each", proven(bases).bits - 2 * size)


if __name__ == "__main__":
    run_parts(__doc__, rules, automata, million, noise, short, dna)
