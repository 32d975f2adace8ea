"""Floats that an expression computes, and recurrences with polynomial coefficients."""

import itertools
import math

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.families.formulas.recognition import recognised
from tests.laws import check_damaged

INDEX, TIMES = np.arange(1000), np.linspace(0, 10, 1000)


def orbit(step, first, count=1000):
    return np.array([*itertools.accumulate(range(count - 1), lambda x, _: step(x), initial=first)])


def derangements(count):
    return [*itertools.accumulate(range(1, count), lambda d, n: n * d + (-1) ** n, initial=1)]


def measured(values):
    estimate = kc.complexity(values, effort="fast")
    decoded = estimate.witness.decode()
    if isinstance(values, np.ndarray):
        assert decoded.tobytes() == values.tobytes()
    else:
        assert list(decoded) == list(values)
    check_damaged(estimate.witness.code, rounds=6)
    return estimate


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.sqrt(INDEX), "sqrt(i) of the index i"),
        (1 / (INDEX + 1), "1/(i + 1) of the index i"),
        (np.linspace(-1, 1, 20_000), "(2/19999)*i - 1 of the index i"),
        (orbit(lambda x: 3.9 * x * (1 - x), 0.2, 20_000), "x -> 3.9*x*(1 - x) from 0.2"),
        (orbit(lambda x: 3.9 * (x * (1 - x)), 0.2), "x -> 3.9*x*(1 - x) from 0.2"),
        (orbit(lambda x: 11 / 3 * (x - x * x), 0.7), "(x - x**2) from 0.7"),
        (orbit(lambda x: 1 - 1.8 * x * x, 0.1), "x -> 1 - 1.8*x*x from 0.1"),
    ],
)
def test_arithmetic_is_found_exactly(values, words):
    estimate = measured(values)
    assert words in estimate.method
    assert estimate.bits < 200


@pytest.mark.parametrize(
    "values",
    [
        np.sin(TIMES),
        np.cos(INDEX),
        0.5 * np.sin(2 * np.pi * 440 * (INDEX / 8000)),
        3 * np.exp(-TIMES / 2) + 1,
        np.log(INDEX + 1),
        TIMES**1.5,
        orbit(lambda x: 3.7 * x - 3.7 * x**2, 0.5),
    ],
)
def test_a_librarys_rounding_costs_little(values):
    assert measured(values).bits < 2 * values.size


def test_other_rounding_and_wild_values_are_coded():
    values = np.sqrt(INDEX)
    values.view(np.int64)[5:] += np.random.default_rng(0).integers(-1, 2, 995)
    values[[700, 900]] = np.nan, -1
    estimate = measured(values)
    assert "2 exceptions" in estimate.method
    assert estimate.bits < 2 * values.size + 300


def test_the_probe_passes_over_other_floats_and_survives_any():
    rng = np.random.default_rng(0)
    for values in rng.normal(size=99), rng.normal(size=99).cumsum(), np.sin(np.sqrt(TIMES)):
        assert not list(recognised(values))
    odd = [0.0, -0.0, 1.0, -1.0, 2.0, 1e308, 5e-324, 1e-200, np.inf, np.nan]
    for _ in range(300):
        values = rng.choice(rng.choice(odd, 3), 9)
        for each in values, np.sort(values), values[0] * np.exp(-np.arange(9.0)):
            decoded = kc.complexity(each, effort="fast").witness.decode()
            assert decoded.tobytes() == each.tobytes()


@pytest.mark.parametrize(
    "values",
    [
        [math.factorial(n) for n in range(100)],
        [math.comb(2 * n, n) // (n + 1) for n in range(100)],
        [math.comb(100, k) for k in range(101)],
        derangements(60),
        ", ".join(map(str, derangements(40))),
        np.cumprod(np.arange(1, 60)),  # It wraps around.
    ],
)
def test_polynomial_coefficients(values):
    estimate = measured(values)
    assert "polynomial coefficients" in estimate.method
    assert estimate.bits < 200
