"""A symmetric matrix pays for one triangle."""

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.data.value import as_data
from kcomplex.witness.symmetric import triangle_of
from tests.laws import check_damaged, check_explanation, check_witness

RNG = np.random.default_rng(0)


def mirrored(square, diagonal=None):
    matrix = np.where(np.tri(len(square), dtype=bool), square, square.T)
    if diagonal is not None:
        np.fill_diagonal(matrix, diagonal)
    return matrix


@pytest.mark.parametrize("side", range(4, 9))
@pytest.mark.parametrize("diagonal", [None, -1])
def test_the_rectangle_holds_each_entry_once(side, diagonal):
    data = as_data(matrix := mirrored(np.arange(side * side).reshape(side, side), diagonal))
    folded = triangle_of(data).folded(data).values
    assert sorted(folded.flat) == sorted(set(matrix.flat) - {diagonal})


@pytest.mark.parametrize(
    ("square", "diagonal"),
    [
        (RNG.integers(256, size=(60, 60), dtype=np.uint8), None),
        (RNG.random((80, 80)) < 0.3, False),
        (RNG.normal(size=(41, 41)).round(2) + 0.0, 1.0),
    ],
    ids=["bytes", "graph", "correlations"],
)
def test_it_costs_half_as_much(square, diagonal):
    matrix, plain = mirrored(square, diagonal), kc.complexity(square).bits
    estimate, s = kc.complexity(matrix), kc.structure_function(matrix)
    assert max(estimate.bits, s.best.bits) < 0.53 * plain
    assert s.best.description.startswith("a symmetric matrix")
    sample = s.best.sample(0)
    assert np.array_equal(sample, sample.T)
    check_witness(estimate.witness, matrix)
    check_explanation(s.best, matrix)
    check_explanation(s.at(s.complexity / 2), matrix)
    check_damaged(s.best.witness.code, rounds=20)


def test_zeros_of_two_signs_are_not_each_others_mirror():
    matrix = mirrored(RNG.normal(size=(9, 9)))
    matrix[3, 5], matrix[5, 3] = 0.0, -0.0
    assert triangle_of(as_data(matrix)) is None


def test_a_model_keeps_the_estimates_of_its_triangles_model():
    matrix = mirrored(np.random.default_rng(0).random((40, 40)) < 0.2)
    best = kc.structure_function(matrix, families="iid").best
    assert best.description.startswith("a symmetric matrix")
    assert best.estimates is not None
    np.testing.assert_equal(best.estimates, best.model.inner.estimates)
