import numpy as np
import pytest

import kcomplex as kc


@pytest.mark.parametrize(
    ("period", "repeats", "height", "width", "season"),
    [(52, 12, 20, 0.1, 0), (52, 5, -15, 0.1, 4), (30.4, 8, 25, 0.8, 2)],
)
def test_a_peak_that_recurs_a_few_times_is_forecast(period, repeats, height, width, season):
    def curve(x):
        away = (x - 17 + period / 2) % period - period / 2
        peak = height * np.exp(-np.square(away / width) / 2)
        return 50 + 0.01 * x + peak + season * np.sin(2 * np.pi * x / period)

    x = np.arange(int(period * repeats))
    y = np.round(curve(x) + np.random.default_rng(0).normal(size=x.size), 2)
    result, later = kc.select_curve(x, y), x.size + np.arange(int(period))
    assert result.outliers == []
    assert np.abs(result.predict(later) - curve(later)).max() < 2
    assert np.array_equal(result.best.witness.decode(given=x), y)
    spelled = eval(result.formula.removeprefix("y = "), vars(np) | {"x": x})
    assert np.abs(spelled - curve(x)).max() < 1.5


def test_spikes_at_uneven_times_stay_outliers():
    y, wild = np.random.default_rng(0).normal(size=400).round(2), [13, 90, 121, 260, 301, 388]
    y[wild] += 20
    assert kc.select_curve(np.arange(400), y).outliers == wild


def test_a_sawtooth_among_many_points_keeps_its_period():
    x = np.arange(60_000)
    y = np.round(x % 5000 / 500 + np.random.default_rng(0).normal(size=x.size), 2)
    later = 60_000 + np.arange(500, 4600, 500)
    forecast = kc.select_curve(x, y, families="fourier").predict(later)
    assert np.abs(forecast - later % 5000 / 500).max() < 0.3
