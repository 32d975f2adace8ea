import contextlib
import itertools

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
from kcomplex.data.linear_sources import arma_series
from kcomplex.data.value import as_data
from kcomplex.families.arma.family import ARMA
from kcomplex.families.arma.process import Orders
from kcomplex.families.arma.specification import SEASON_WEIGHTS, Specification
from kcomplex.model.transforms import Transform
from tests.families.arma.series import months, passengers, walk
from tests.laws import check_damaged, check_explanation, check_family

SIGNAL = arma_series(600, [1.6, -0.8], [0.6])


@pytest.mark.parametrize(
    "values",
    [
        SIGNAL.round(2),
        SIGNAL.round(1).astype(">f4").reshape(-1, 1),
        (SIGNAL * 3 + 128).astype(np.uint8),
        (SIGNAL * 1e3).astype(np.int64) + 10**18,
        np.arange(8),
        np.arange(200) ** 2,
        np.diff(arma_series(300).round(3) * 1000).round(),
        np.rint(arma_series(9000, [0.99]) * 1.3),
        walk(),
        passengers(),
        months(5000),
    ],
)
def test_models_decode_and_are_as_long_as_they_say(values):
    check_family(ARMA, values + 0, most=4)


def test_the_shortest_model_is_the_sources():
    values = np.rint(50 * arma_series(5000, [1.6, -0.8], [0.6])).astype(np.int16)
    best = min(ARMA.fits(as_data(values)), key=lambda fit: fit.bits)
    assert best.model.order == (2, 1)
    assert best.data_bits / 5000 == pytest.approx(np.log2(50 * np.sqrt(2 * np.pi * np.e)), abs=0.03)
    assert best.model.residuals(as_data(values)).values[9:].std() == pytest.approx(50, rel=0.03)


@pytest.mark.parametrize(
    "data",
    [
        b"abcdefghijkl",
        "abcdefghijkl",
        np.arange(99) % 7,
        np.arange(64).reshape(8, 8),
        SIGNAL * np.nan,
    ],
)
def test_other_data_gets_no_proposal(data):
    assert ARMA.fits(as_data(data)) == []


@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
def test_random_bits_are_refused_or_give_data(dtype):
    rng, form, decoded = np.random.default_rng(0), as_data(np.zeros(90, dtype)).form, []
    for _ in range(400):
        with contextlib.suppress(ValueError):
            decoded.append(ARMA.read(Coder(rng.bytes(4000)), Setting(form)).form)
    assert set(decoded) == {form}


def test_every_specification_that_the_search_meets_decodes():
    values = passengers(72)
    values[[0, 7, 30, 31, 71]], values[50] = np.nan, 99_999
    candidates = kc.select_arma(values, 2, 2, period=12).candidates
    search = candidates.search
    forms = {each.form: each for each in search.found}
    assert {each.transform.power for each in forms} == {0, 1, 2}
    assert {each.integration for each in forms} == {0, 1, 2}
    for each in forms.values():
        fit = candidates.whole.two_part(search.observed.working(each), each, search.found[each])
        check_explanation(candidates.subject.explain(fit), values)


def test_a_damaged_seasonal_code_is_refused_or_gives_data():
    values = passengers(60)
    values[20] = np.nan
    check_damaged(kc.select_arma(values, period=12).best.witness.code, rounds=200)


def test_the_specifications_of_one_period_have_a_quarter_of_the_prior_or_less():
    def mass(seasons):
        choices = itertools.product(range(3), range(3), seasons, range(12), range(12), (0, 1))
        return sum(
            2
            ** -Specification(Transform(power), d, D, Orders(p, q, P, Q, constant, 12)).choice_bits
            for power, d, (D, P, Q), p, q, constant in choices
            if d + D == 1 or constant == (d + D == 0)
        )

    kept = (1 - 4 / 16) ** 2  # The share of p and q below 12, where those have no extra cost.
    assert kept / 4 < mass([(0, 0, 0)]) < 1 / 4
    assert kept / 4 < mass(SEASON_WEIGHTS) < 1 / 4


def test_the_structure_function_has_seasons():
    best = kc.structure_function(months()).best
    assert (best.family, best.model.specification.orders.period) == ("arma", 12)


def test_degrees_of_either_kind_have_the_same_family():
    celsius = (15 + 2 * arma_series(600, [0.8])).round(1)
    found = [kc.structure_function(each).best for each in (celsius, celsius * 1.8 + 32)]
    assert [(each.family, each.order) for each in found] == [("arma", (1, 0))] * 2
