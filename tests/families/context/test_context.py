"""Context trees over neighbours."""

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.data.value import as_data
from kcomplex.families.context.family import CONTEXT
from planted import scenes
from tests.laws import check_damaged, check_explanation, check_family, total_probability

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "data",
    [
        scenes.ising(24, 2.5),
        scenes.noisy_automaton(110, 24, 0.02).T[::-1].astype(bool),
        RNG.integers(3, size=(9, 1, 8, 7)).cumsum(axis=2) // 4,
        np.array(["sea", "land", "ice"])[scenes.shapes(20) + scenes.cross(20)],
        RNG.integers(2, size=(40, 2)),
    ],
    ids=["spins", "turned", "volume", "words", "slender"],
)
def test_models_decode_and_are_as_long_as_stated(data):
    check_damaged(check_family(CONTEXT, data)[-1].witness.code, rounds=20)


def test_a_model_is_a_distribution():
    for fit in CONTEXT.fits(as_data(np.array([[0, 0, 1], [0, 1, 1], [0, 1, 1]]))):
        assert total_probability(fit.model, [0, 1]) == pytest.approx(1)


@pytest.mark.parametrize("rule", [30, 90, 150, 184])
def test_a_noisy_automaton_is_its_rule_and_rate_whichever_way_it_lies(rule):
    cells = scenes.noisy_automaton(rule, 96, 0.01)
    for picture in cells, cells.T:
        s = kc.structure_function(picture)
        assert s.best.description.startswith(f"rule {rule} ")
        assert 0.7 < float(s.best.description.split("with ")[1].split("%")[0]) < 1.3
        assert s.sufficient
    sample = s.best.sample(0).T
    patterns = 4 * np.roll(sample, 1, axis=1) + 2 * sample + np.roll(sample, -1, axis=1)
    assert np.mean(rule >> patterns[:-1].astype(int) & 1 != sample[1:]) < 0.02


@pytest.mark.parametrize("seed", range(2))
def test_spins_are_most_sophisticated_at_the_critical_temperature(seed):
    pictures = (scenes.ising(128, each, seed, sweeps=30) for each in (1.7, 2.27, 3.0, 4.0))
    found = [kc.structure_function(each, families=["iid", "context"]) for each in pictures]
    assert np.argmax([s.sophistication for s in found]) == 1
    assert max(s.unexplained_bits for s in found) < 150


def test_neighbours_are_named_along_the_arrays_own_axes():
    cells = scenes.noisy_automaton(240, 64, 0.02)  # Each cell copies the one above and to its left.
    best = kc.structure_function(cells[:, ::-1].T, families="context").best
    assert best.parameters["neighbours"] in ([(1, -1)], [(-1, 1)])


@pytest.mark.parametrize("shape", [(40, 40), (1600,)])
def test_given_data_is_more_context(shape):
    other = RNG.integers(4, size=shape)
    data = (other >= 2) ^ (RNG.random(shape) < 0.02)
    best = kc.structure_function(data, given=other, families="context").best
    assert best.bits < 0.3 * data.size
    check_explanation(best, data, given=other)
