"""Fixed linear predictors."""

import numpy as np
import pytest
from scipy.ndimage import zoom
from sklearn.datasets import load_digits, load_sample_image

import kcomplex as kc
from kcomplex.data.recorded import record
from kcomplex.data.value import as_data
from kcomplex.families.predictor.family import PREDICTOR
from planted import scenes
from tests.laws import check_damaged, check_explanation, check_family

RNG = np.random.default_rng(0)
PHOTOGRAPH = load_sample_image("china.jpg")[150:246, 100:196]
WALK = RNG.integers(-9, 10, 600).cumsum()
KINDS = {
    "colour": PHOTOGRAPH[:40, :30],
    "planar": PHOTOGRAPH[:24, :30].transpose(2, 0, 1),
    "stretched": (PHOTOGRAPH[..., 0] // 8).astype(np.int64) ** 2,
    "clipped": np.clip(WALK, *np.quantile(WALK, [0.2, 0.8]).astype(int)),
    "rows are channels": RNG.integers(-9, 10, (3, 200)).cumsum(axis=1),
    "volume": RNG.integers(-9, 10, (9, 10, 11)).cumsum(axis=0),
    "five axes": RNG.integers(99, size=(2, 3, 7, 8, 2)),
    "a constant channel": np.column_stack([WALK, 0 * WALK, WALK]),
    "exact": np.arange(300) * 3,
    "wild": np.where(np.arange(600) == 300, 10**12, WALK),
    "wide": RNG.integers(-(2**58), 2**58, 100),
    "shortest": np.arange(16) ** 2,
}


@pytest.mark.parametrize("kind", KINDS)
def test_models_decode_and_are_as_long_as_stated(kind):
    check_damaged(check_family(PREDICTOR, KINDS[kind], most=4)[-1].witness.code, rounds=10)


def test_twelve_digits_are_modelled_as_two_are():
    noisy = RNG.normal(scenes.cross(40), 0.2)
    fits = PREDICTOR.fits(record(as_data(noisy)).data)
    assert min(fits, key=lambda fit: fit.bits).model.order >= 2
    check_explanation(kc.structure_function(noisy, families="predictor", precision=1e-9).best)


def test_two_channels_are_two_autoregressions_with_their_own_weights():
    lags = np.array([np.diag([1.2, 0.5]), np.diag([-0.6, 0.3])])
    s = kc.structure_function(scenes.autoregression(2000, lags))
    assert s.best.description == "2 separate autoregressions of order 2, with Gaussian noise"
    assert (s.sufficient, s.typical) == (True, True)
    for channel, (leaf,) in enumerate(s.best.parameters):
        weights = {(channel, -1 - back): lags[back, channel, channel] for back in (0, 1)}
        assert leaf["weights"] == pytest.approx(weights, abs=0.08)
        assert leaf["scale"] == pytest.approx(1, abs=0.1)


def test_one_autoregression_stays_with_the_smaller_family():
    series = scenes.autoregression(2000, np.array([[[0.8]]]))[:, 0]
    assert kc.structure_function(series).best.family == "arma"


def test_a_photograph_is_a_model_of_neighbourhoods_whichever_way_it_lies():
    grey = PHOTOGRAPH[..., 1]
    s, turned = kc.structure_function(grey), kc.structure_function(grey.T)
    assert (s.best.family, s.families) == ("predictor", ("ball", "predictor"))
    assert s.best.bits < 1.07 * s.complexity
    assert turned.sophistication == pytest.approx(s.sophistication, abs=4)
    assert len([each for each in s.family_models if each.family == "predictor"]) >= 5
    sample = s.best.sample(0).astype(float)
    for axis in 0, 1:  # It has no streaks.
        assert np.diff(sample, axis=axis).std() < sample.std()


@pytest.mark.parametrize("digit", [0, 3, 7])
def test_a_handwritten_digit_is_a_model_of_neighbourhoods(digit):
    enlarged = np.pad(zoom(24 * load_digits().images[digit] - 60, 2.5), 4)
    best = kc.structure_function(np.clip(enlarged, 0, 255).astype(np.uint8)).best
    assert (best.family, best.order > 2) == ("predictor", True)


def test_the_bits_are_charged_to_the_values_in_the_arrays_own_order():
    channels = RNG.integers(-9, 10, (2, 300)).cumsum(axis=1)
    channels[1, 100] += 5000
    fit = min(PREDICTOR.fits(data := as_data(channels)), key=lambda fit: fit.bits)
    costs = fit.model.costs(data, fit.parameter_bits, fit.data_bits)
    assert costs.argmax() in (400, 401)
    assert costs.sum() == pytest.approx(fit.bits, abs=1)


def test_given_data_is_more_context():
    red, green = (np.ascontiguousarray(PHOTOGRAPH[..., at]) for at in (0, 1))
    alone, beside = (kc.structure_function(red, given=each).best for each in (None, green))
    assert "given" in beside.description
    assert beside.bits < 0.75 * alone.bits
    check_explanation(beside, red, given=green)
