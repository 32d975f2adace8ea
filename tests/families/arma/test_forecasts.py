"""Trends, seasons, gaps and dates."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from statsmodels.datasets import macrodata
from statsmodels.tsa.statespace.sarimax import SARIMAX

import kcomplex as kc
from kcomplex.data.linear_sources import arma_series
from tests.families.arma.series import SHAPE, months, passengers, walk
from tests.laws import check_explanation


@pytest.mark.parametrize("seed", range(4))
def test_a_walk_with_drift_goes_on_rising(seed):
    values = walk(seed=seed)
    found = kc.select_arma(values)
    assert found.differences == 1
    assert found.best.estimates["drift"] == pytest.approx(0.5, abs=0.2)
    assert found.forecast(20)[-1] - values[-1] == pytest.approx(10, abs=4)


def test_gdp_goes_on_rising():
    gdp = macrodata.load_pandas().data["realgdp"].to_numpy()
    for end in (120, 190, 203):
        assert (np.diff(kc.select_arma(gdp[:end]).forecast(20), prepend=gdp[end - 1]) > 0).all()


@pytest.mark.parametrize("period", [None, 12])
@pytest.mark.parametrize("gaps", [[], [3, 100, 101, 230], [0, 1, 238, 239], slice(2, 240, 5)])
def test_gaps_do_not_shift_the_season(gaps, period):
    truth = months(252)
    values = truth[:240].copy()
    values[gaps] = np.nan
    found = kc.select_arma(values, period=period)
    assert (found.period, found.outliers) == (12, [])
    assert np.abs(found.forecast(12) - truth[240:]).mean() < 2.5
    assert np.abs(found.fitted - truth[:240])[36:].max() < 6
    check_explanation(found.best, values)


@pytest.mark.parametrize(("period", "count"), [(5, 100), (7, 3000), (24, 20_000), (168, 1700)])
def test_the_period_is_read_from_the_values(period, count):
    shape = 3 * np.random.default_rng(1).normal(size=period)
    values = (arma_series(count, [0.6]) + np.resize(shape, count)).round(2)
    found = kc.select_arma(values)
    assert found.period == period
    assert np.abs(found.forecast(period) - np.roll(shape, -count)).mean() < 1


def test_a_period_is_not_forced_on_a_series_without_a_season():
    found = [kc.select_arma(walk(seed=seed), period=12).period for seed in range(10)]
    assert found.count(1) >= 9
    assert kc.select_arma(months(), period=1).period == 1


def test_a_growing_season_gets_a_logarithm():
    assert kc.select_arma(passengers()).transform == "log"
    assert kc.select_arma(passengers(), transform=False).transform is None


def test_the_limits_on_lags_and_differences_hold_in_every_form():
    found = kc.select_arma(months(), 3, 0, differences=0)
    assert [order for _, order in found.candidates.names] == [(p, 0) for p in range(4)]
    for each in found.candidates.search.found:
        assert each.orders.p <= 3
        assert each.orders.q == each.orders.seasonal_q == each.differences == 0
    assert len(kc.select_arma(months(), 3, 3).weights) == 16


def test_one_models_forecast_is_that_of_sarimax():
    values = months(120)
    values[[50, 117]] = np.nan
    found = kc.select_arma(values, 0, 1, differences=1, criterion="bic")
    estimates, (p, q) = found.best.estimates, found.best.order
    assert (found.seasonal_order, found.transform) == ((0, 1, 1), None)
    peer = SARIMAX(values, order=(p, 1, q), seasonal_order=(0, 1, 1, 12), use_exact_diffuse=True)
    parameters = [*estimates["ma"], *estimates["seasonal_ma"], estimates["scale"] ** 2]
    theirs, ours = peer.filter(parameters).get_forecast(24), found.forecast(24, level=0.95)
    assert ours.mean == pytest.approx(theirs.predicted_mean, abs=1e-4)
    widths = (ours.upper - ours.lower) / np.diff(theirs.conf_int()).ravel()
    assert 1 < widths.min() < widths.max() < 1.15


def test_averaging_widens_the_interval_of_a_short_series():
    values = walk(16, drift=0.4)
    mixed, single = (kc.select_arma(values, criterion=each) for each in ("mixture", "two-part"))
    assert mixed.averaged["weight"].sum() == pytest.approx(1)
    assert len(mixed.averaged) > 5 > len(single.averaged)
    covered = []
    for seed in range(100):
        values = walk(26, drift=0.4, seed=seed)
        _, lower, upper = kc.select_arma(values[:20]).forecast(6, level=0.9)
        covered.append((lower < values[20:]) & (values[20:] < upper))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.06)


def test_a_far_last_value_may_be_real():
    values = arma_series(300, [0.8]).round(2)
    clean = kc.select_arma(values[:-1]).forecast(2, level=0.95)
    values[-1] += 40
    mean, lower, upper = kc.select_arma(values).forecast(1, level=0.95)
    assert mean[0] == pytest.approx(clean.mean[1], abs=0.2)
    assert lower[0] < clean.mean[1] - 1
    assert upper[0] > 0.8 * values[-1] - 2


@pytest.mark.parametrize("places", [[2], [100], [239], [60, 61, 62], [5, 120, 236]])
@pytest.mark.parametrize("value", [-999, 0, 1e30])
def test_a_filler_bends_no_season(places, value):
    values = months()
    clean = kc.select_arma(values).forecast(12)
    values[places] = value
    found = kc.select_arma(values)
    assert (found.outliers, found.period) == (places, 12)
    assert found.forecast(12) == pytest.approx(clean, abs=1)


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_rare_sales_are_no_outliers_and_are_not_forecast_to_vanish(share):
    rng = np.random.default_rng(0)
    values = (rng.random(400) < share) * rng.integers(1, 6, 400)
    found = kc.select_arma(values)
    assert found.outliers == []
    assert found.forecast(5) == pytest.approx([values.mean()] * 5, rel=0.35)


def test_a_week_of_hours_is_found_behind_its_days():
    hours = np.arange(168 * 9)
    shape = np.resize(np.repeat(SHAPE, 2) + 20, hours.size) * np.where(hours % 168 < 120, 1, 0.7)
    assert kc.select_arma((shape + 0.5 * arma_series(hours.size, [0.7])).round(2)).period == 168


def test_a_yearly_peak_is_no_outlier():
    values = arma_series(120, [0.3]) + 50 * (np.arange(120) % 12 == 11)
    found = kc.select_arma(values.round(1))
    assert found.outliers == []
    assert found.forecast(12)[-1] == pytest.approx(50, abs=2)


@pytest.mark.parametrize(
    ("index", "period"),
    [
        (pd.date_range("2001-01-01", periods=100, freq="MS", name="month"), 12),
        (pd.date_range("2001-01-31", periods=100, freq="ME"), 12),
        (pd.date_range("2001-01-15", periods=100, freq=pd.DateOffset(months=1)), 12),
        (pd.date_range("2001-01-01", periods=100, freq="QS"), 4),
        (pd.period_range("2001Q1", periods=100, freq="Q"), 4),
        (pd.date_range("2021-01-01", periods=100, freq="D", tz="Europe/Paris"), 7),
        (pd.date_range("2021-03-25", periods=100, freq="h", tz="Europe/Paris"), 24),
        (pd.bdate_range("2021-01-04", periods=100), 5),
        (pd.Index(range(1900, 2000)), 6),
        (pd.Index(1949 + np.arange(100) / 4), 4),
    ],
    ids=lambda each: str(getattr(each, "freqstr", getattr(each, "dtype", ""))),
)
def test_dates_are_continued(index, period):
    truth = 50 + 3 * np.resize(np.resize(SHAPE, period) + np.arange(period), 100)
    series = pd.Series(truth + arma_series(100).round(2), index, name="sales")
    past = series[:95] if index.dtype.kind != "f" else series.iloc[:95]
    past = past.set_axis(pd.Index(list(past.index), name=index.name))  # It forgets its frequency.
    found = kc.select_arma(past)
    mean, lower, _ = found.forecast(5, level=0.9)
    assert found.period == period
    assert (mean.name, mean.index.name) == ("sales", index.name)
    assert list(mean.index) == list(lower.index) == list(index[95:])
    assert mean.to_numpy() == pytest.approx(truth[95:], abs=3)
    assert len(found.plot(Figure().subplots(), steps=5).lines[-1].get_xdata()) == 5


def test_an_absent_date_is_a_gap():
    series = pd.Series(months(), pd.date_range("2001-01-01", periods=240, freq="MS"))
    series.iloc[[30, 31, 200]], series.iloc[210] = np.nan, -999
    blank, absent = kc.select_arma(series), kc.select_arma(series.dropna())
    pd.testing.assert_series_equal(absent.forecast(12), blank.forecast(12), check_freq=False)
    assert (blank.outliers, absent.outliers, absent.fitted.size) == ([210], [207], 237)
    check_explanation(absent.best, series.dropna().to_numpy())
    with pytest.raises(ValueError, match="sort_index"):
        kc.select_arma(series[::-1])


def test_many_series_are_each_as_alone():
    index = pd.date_range("2001-01-01", periods=96, freq="MS")
    frame = pd.DataFrame({"north": months(96), "south": walk(96)}, index)
    found = kc.select_arma(frame, n_jobs=2)
    ahead = found.forecast(3, level=0.9)
    for name, series in frame.items():
        pd.testing.assert_series_equal(
            ahead.upper[name], kc.select_arma(series).forecast(3, level=0.9).upper
        )
    assert [each.period for each in kc.select_arma([months(96), walk(50)])] == [12, 1]


@pytest.mark.parametrize(
    "index", [np.arange(2020, 1990, -1), pd.date_range("2021", periods=30).astype(str)[::-1]]
)
def test_years_or_written_dates_newest_first_are_not_forecast_backwards(index):
    with pytest.raises(ValueError, match="sort_index"):
        kc.select_arma(pd.Series(np.arange(30.0), index))


@pytest.mark.parametrize("step", ["BME", "BMS", "BQE"])
def test_the_first_or_last_working_days_of_months_go_on(step):
    dates = pd.date_range("2021", periods=43, freq=step)
    series = pd.Series(np.random.default_rng(0).normal(size=40), dates[:40].to_numpy())
    assert kc.select_arma(series).forecast(3).index.tolist() == dates[40:].tolist()


def test_a_transform_cannot_be_named():
    with pytest.raises(TypeError, match="True"):
        kc.select_arma([1, 2, 3], transform="log")
