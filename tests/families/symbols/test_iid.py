import math

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.data.value import as_data
from kcomplex.families.symbols.iid import IID, TypeClass
from planted.sources import coin, markov_chain
from tests.laws import check_family


def test_values_that_never_recur_get_the_set_of_all_data():
    (only,) = check_family(IID, np.random.default_rng(0).normal(size=(50, 100)))
    assert (only.data_bits, only.model_bits < 64) == (64 * 5000, True)


def test_a_type_class_is_the_set_of_rearrangements():
    data = as_data("mississippi")
    (fit,) = (fit for fit in IID.fits(data) if isinstance(fit.model, TypeClass))
    assert fit.data_bits == pytest.approx(math.log2(34_650))
    sample = fit.model.sample(np.random.default_rng(0)).restore()
    assert sorted(sample) == sorted("mississippi")


@pytest.mark.parametrize("spelt", [np.asarray, lambda bits: "".join(map(str, bits)), np.packbits])
def test_random_bits_start_at_their_number_however_they_are_held(spelt):
    fits = IID.fits(as_data(spelt(coin(10_000, 0.5).values)))
    first = min(fits, key=lambda fit: fit.parameter_bits)
    assert (first.data_bits, first.parameter_bits < 24) == (10_000, True)


def test_a_coin_costs_little_more_than_under_its_source():
    sample = coin(20_000, 0.03)
    best = min(IID.fits(as_data(sample.values)), key=lambda fit: fit.bits)
    assert best.bits < sample.source_bits + 12 + math.log2(20_000) / 2


def test_a_chain_is_seen_to_be_atypical_of_a_coin():
    sample = markov_chain(20_000, 3)
    best = kc.structure_function(sample.values, families=["iid"]).best
    assert best.deficiency > 0.9 * (best.data_bits - sample.source_bits)
