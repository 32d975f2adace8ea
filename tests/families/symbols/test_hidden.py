import itertools
import math

import numpy as np
import pytest

from kcomplex.data.value import as_data
from kcomplex.families.symbols import forward_backward
from kcomplex.families.symbols.forward_backward import HMM, posteriors, predictive_chances
from kcomplex.families.symbols.hidden import HIDDEN
from planted.strings import hidden_coins


@pytest.mark.parametrize("chunk", [100, 2])
def test_forward_backward_agrees_with_the_sum_over_all_paths(monkeypatch, chunk):
    monkeypatch.setattr(forward_backward, "_CHUNK", chunk)
    rng, string = np.random.default_rng(0), np.array([3, 0, 0, 2, 1], np.int32)
    machine = HMM(rng.dirichlet(np.ones(3), 3), rng.dirichlet(np.ones(4), 3))
    joint = np.zeros((5, 3))
    for path in itertools.product(range(3), repeat=5):
        moves = machine.transitions[path[:-1], path[1:]].prod() / 3
        joint[range(5), path] += moves * machine.emissions[path, string].prod()
    assert predictive_chances(machine, string).prod() == pytest.approx(joint[0].sum())
    assert posteriors(machine, string) == pytest.approx(joint / joint[0].sum())


def test_posteriors_refuse_a_symbol_that_the_machine_lacks():
    with pytest.raises(ValueError, match="emissions lack"):
        posteriors(HMM(np.eye(2), np.eye(2)), np.array([0, 2]))


@pytest.mark.parametrize(
    ("switches", "shares"),
    [((0.01, 0.01), (0.1, 0.9)), ((0.001, 0.001), (0.42, 0.58)), ((0.9, 0.8), (0.1, 0.8))],
)
def test_two_states_are_fitted_about_as_well_as_by_the_source(switches, shares):
    sample = hidden_coins(30_000, switches, shares)
    best = min(HIDDEN.fits(as_data(sample.values)), key=lambda fit: fit.bits)
    assert best.model.order == 2
    assert best.bits < sample.source_bits + 25 + 2 * math.log2(30_000)
    assert best.model.parameters.emissions[:, 1] == pytest.approx(shares, abs=0.05)


def test_the_centre_is_nearly_as_clean_as_the_true_parameters_make_it():
    sample = hidden_coins(30_000, (0.01, 0.01), (0.1, 0.9))
    best = min(HIDDEN.fits(as_data(sample.values)), key=lambda fit: fit.bits)
    truth = HMM(np.array([[0.99, 0.01], [0.01, 0.99]]), np.array([[0.9, 0.1], [0.1, 0.9]]))
    least = np.count_nonzero(posteriors(truth, sample.values).argmax(axis=1) != sample.clean)
    assert np.count_nonzero(best.model.centre.values != sample.clean) <= 1.05 * least
