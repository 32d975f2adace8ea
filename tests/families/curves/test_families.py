import contextlib
import itertools
import math

import numpy as np
import pytest
from scipy.interpolate import BSpline

import kcomplex as kc
from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
from kcomplex.data.value import as_data
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.basis import OWN_BASIS
from kcomplex.families.curves.fourier import FOURIER
from kcomplex.families.curves.harmonics import Harmonics
from kcomplex.families.curves.knot_mcmc import KnotSampler
from kcomplex.families.curves.nested_fits import NestedFits
from kcomplex.families.curves.polynomial import POLYNOMIAL, Polynomial
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.spline import SPLINE
from kcomplex.families.curves.spline_basis import Spline
from kcomplex.families.curves.wavelet import WAVELET
from kcomplex.model.composed import Working
from tests.laws import check_damaged, check_family, total_probability

FAMILIES = [POLYNOMIAL, FOURIER, SPLINE, WAVELET]
T = np.arange(400)


def noisy(curve, seed=0):
    return np.rint(100 * (curve + np.random.default_rng(seed).normal(size=curve.size))).astype(int)


def sample_of(x, y):
    return Sample.of(Axis.of(x), Working(y.astype(float), np.ones(y.size), 1.0))


def shortest(family, y):
    return min(family.fits(as_data(y)), key=lambda fit: fit.bits)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_a_signals_models_decode_and_survive_damage(family):
    signal = noisy(9 * np.sin(T / 9) + 6 * np.sin(T / 2.3) + 8 * (T > 250))
    explanations = check_family(family, signal.astype(np.int16), most=5)
    assert 3 <= len(explanations) <= 60
    check_damaged(min(explanations, key=lambda each: each.bits).witness.code)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
@pytest.mark.parametrize(
    "data", [b"0123456789" * 9, "abcdefghijk", T % 5, T.reshape(20, 20), np.sin(T), T > 3]
)
def test_families_stay_out_of_other_data(family, data):
    assert not family.fits(as_data(data))


@pytest.mark.parametrize("family", [*FAMILIES, OWN_BASIS], ids=lambda family: family.name)
def test_random_bits_give_data_or_a_value_error(family):
    rng, decoded = np.random.default_rng(0), 0
    for x in [np.zeros(1), np.zeros(9), np.arange(300.0) // 3, 1 + T * 2.0**-52] * 60:
        setting = Setting(as_data(np.zeros(x.size)).form, x, [np.sin, np.cos, np.sqrt])
        with contextlib.suppress(ValueError):
            assert family.read(Coder(rng.bytes(9000)), setting).form == setting.form
            decoded += 1
    assert decoded > 10


def test_probabilities_sum_to_one():
    model = kc.select_curve(np.arange(4), np.array([0, 1, 3, 2])).model("polynomial", 1).model
    assert 0.97 < total_probability(model, range(-2, 7)) <= 1


@pytest.mark.parametrize("rate", [0.05, 0.7123, 2.9])
def test_a_sinusoid_of_any_frequency_is_found(rate):
    pure = shortest(FOURIER, np.rint(1e4 * np.sin(rate * T + 1)).astype(int))
    assert pure.model.order == 1
    assert pure.bits < 300
    found = shortest(FOURIER, noisy(2 * np.sin(rate * T + 1))).model.shape
    assert found.frequencies == pytest.approx([rate * T[-1] / 2 / np.pi], abs=0.1)


def test_unrelated_tones_and_a_weak_fundamental_are_found():
    rates = np.array([0.9, 1.437, 0.31])
    found = shortest(FOURIER, noisy(np.sin(np.outer(T, rates)) @ [6, 4, 2])).model.shape
    assert found.frequencies == pytest.approx(rates * T[-1] / 2 / np.pi, abs=0.1)
    found = shortest(FOURIER, noisy(2 * np.sin(0.5 * T) + 5 * np.sin(T))).model.shape
    assert (found.order, found.others) == (2, ())


def test_columns_are_the_textbook_functions():
    axis = Axis.of(np.linspace(0, 1, 101))
    legendre = np.polynomial.legendre.legvander(2 * axis.places - 1, 30).T
    assert np.allclose(Polynomial(30).columns(axis), legendre * np.sqrt(2 * T[:31, None] + 1))
    angles = 2 * np.pi * 3.7 * np.outer(np.arange(1, 21), axis.places)
    waves = Harmonics(20, 3.7).columns(axis) / math.sqrt(2)
    assert np.abs(waves[1::2] + 1j * waves[2::2] - np.exp(1j * angles)).max() < 1e-12

    spline = Spline(3, 3, np.array([20, 50, 71]), np.array([1, 3, 4]), axis.distinct)
    knots = np.repeat([0, 0.2, 0.5, 0.705, 1], [4, 1, 3, 4, 4])
    table = BSpline.design_matrix(axis.places, knots, 3).toarray().T
    assert np.allclose(spline.columns(axis), np.cumsum(table[::-1], axis=0)[::-1])
    sample = Sample.of(axis, Working(1.0 * noisy(axis.x), 1 + axis.places, 1.0))
    whole = spline.table(sample, slice(None), axis)
    assert np.allclose(spline.products(sample), whole @ whole.T)


def test_the_chain_finds_the_jumps_of_exhaustive_search():
    x = np.arange(24)
    sample = sample_of(x, noisy(np.repeat([0.0, 4, -1], [7, 9, 8])))
    chain = KnotSampler(sample, sample.cells(100), 0)
    chain.run(3000)

    def bits(jumps):
        shape = Spline(2, 0, np.array(jumps), np.ones(2, int), sample.axis.distinct)
        return NestedFits(shape, sample, [2]).bits[0]

    pairs = [(a, b) for a, b in itertools.combinations(range(2, 23), 2) if b - a > 1]
    assert tuple(chain.best()[2].cells) == min(pairs, key=bits)


def test_jumps_are_exact_where_points_are_grouped_into_cells():
    jumps = [1237, 1300, 8001]
    signal = noisy(np.repeat([0.0, 9, -4, 5], np.diff([0, *jumps, 9000])))
    assert shortest(SPLINE, signal).model.shape.indices.tolist() == jumps


def test_many_points_give_the_same_fit_as_orthogonal_steps():
    x = np.random.default_rng(0).uniform(size=5000)
    sample = sample_of(x, noisy(np.sin(9 * x)))
    fit = NestedFits(Polynomial(12), sample, [12]).least_squares(0)
    expected = np.linalg.lstsq(fit.shape.columns(sample.axis).T, sample.y)[0]
    assert np.allclose(fit.mean, expected, atol=1e-7)
