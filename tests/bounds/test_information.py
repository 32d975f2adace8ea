import math

import numpy as np
import pytest

import kcomplex as kc

A, B = np.random.default_rng(0).normal(size=(2, 2000))


@pytest.mark.parametrize("rho", [0.5, 0.95])
def test_gaussians_share_what_theory_says_either_way_round(rho):
    x = (rho * A + math.sqrt(1 - rho * rho) * B).round(2)
    true = -A.size / 2 * math.log2(1 - np.corrcoef(x, A)[0, 1] ** 2)
    found = kc.mutual_information(x, A.round(2))
    assert found == kc.mutual_information(A.round(2), x, n_jobs=1)
    assert found == pytest.approx(true, abs=60)


@pytest.mark.parametrize(
    "shape",
    [np.asarray, np.sign, np.exp, lambda z: z.round(1), lambda z: z.cumsum().round(2)],
    ids=["floats", "signs", "skewed", "rounded", "walks"],
)
def test_independent_things_share_next_to_nothing(shape):
    assert 0 <= kc.mutual_information(shape(A), shape(B)) <= 30


def test_one_odd_law_is_no_dependence():
    x, y = np.random.default_rng(0).zipf(1.7, (2, 1000))
    assert kc.mutual_information(x, y) <= 30
    x, y = np.random.default_rng(1).exponential(size=(2, 1000))
    assert kc.mutual_information(x, y) == 0


def test_a_thing_shares_nearly_all_of_itself_with_itself():
    text = "".join(map(str, A[:50]))
    assert kc.mutual_information(text, text) > kc.complexity(text).bits - 64


def test_an_error_names_the_argument():
    with pytest.raises(TypeError, match="y is a NoneType"):
        kc.mutual_information(A, None)
