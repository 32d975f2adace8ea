"""Seeded collections whose groups are known."""

import numpy as np

LATIN, CYRILLIC = "abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшэя"


def speech(language, size, seed, alphabet=LATIN):
    """Text in a made-up language: its own words, drawn by Zipf's law."""
    rng = np.random.default_rng(language)
    words = ["".join(rng.choice(list(alphabet), rng.integers(2, 9))) for _ in range(400)]
    chances = 1 / np.arange(1, 401)
    chosen = np.random.default_rng([language, seed]).choice(words, size, p=chances / chances.sum())
    return " ".join(chosen[: size // 3 + 1])[:size]


def mutated(bases, share, rng):
    """With substitutions, and a tenth as many insertions and deletions."""
    bases = np.where(rng.random(bases.size) < share, rng.integers(0, 4, bases.size), bases)
    bases = bases[rng.random(bases.size) > share / 20]
    places = np.flatnonzero(rng.random(bases.size) < share / 20)
    return np.insert(bases, places, rng.integers(0, 4, places.size))


def spelt(bases):
    return "".join(np.array(list("ACGT"))[bases])


def signal(kind, size, rng):
    """One of five kinds of series."""
    noise, time = rng.normal(size=size), np.arange(size) + rng.uniform(0, 999)
    waves = [np.sin(time / period) + 0.1 * noise for period in (1.5, 5)]
    return [noise, 30 * noise, noise.cumsum(), *waves][kind]


def neighbours_right(matrix, groups):
    """How many items have a nearest other of their own group."""
    groups = np.asarray(groups)
    return int((groups[(matrix + 9 * np.eye(len(matrix))).argmin(axis=1)] == groups).sum())
