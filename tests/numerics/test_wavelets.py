import numpy as np
import pytest

from kcomplex.numerics.wavelets import Wavelet, analyse, bands, synthesise

SHAPES = [(1,), (2,), (3,), (37,), (64,), (5, 1), (13, 22), (3, 9, 4)]


@pytest.mark.parametrize("wavelet", Wavelet)
@pytest.mark.parametrize("shape", SHAPES)
def test_synthesis_undoes_analysis(wavelet, shape):
    values = np.random.default_rng(0).normal(size=shape)
    for axes in (None, [-1]):
        found = synthesise(analyse(values, wavelet, axes), wavelet, axes)
        np.testing.assert_allclose(found, values, atol=1e-12)


@pytest.mark.parametrize("wavelet", Wavelet)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_constant_has_no_details(wavelet, shape):
    assert np.abs(analyse(np.ones(shape), wavelet).ravel()[1:]).max(initial=0) < 1e-12


@pytest.mark.parametrize("shape", SHAPES)
def test_bands_tile_the_coefficients(shape):
    for axes in (None, [-1]):
        covered = np.zeros(shape, int)
        for band in bands(shape, axes):
            covered[band.where] += 1
        assert (covered == 1).all()


@pytest.mark.parametrize("wavelet", Wavelet)
def test_energy_is_nearly_kept(wavelet):
    noise = np.random.default_rng(0).normal(size=(90, 75))
    assert analyse(noise, wavelet).var() == pytest.approx(noise.var(), rel=0.06)


def test_the_smooth_wavelet_ignores_cubics_away_from_the_ends():
    finest = analyse(np.linspace(-1, 2, 100) ** 3)[50:]
    assert np.abs(finest[2:-2]).max() < 1e-12
