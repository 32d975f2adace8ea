"""Every kind of input through every public call: one way of reading it, and no silent rounding."""

import numpy as np
import pandas
import polars
import pyarrow
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

import kcomplex as kc
from tests.data.containers import (
    AMOUNTS,
    COLUMNS,
    COUNTS,
    GAPPED_AMOUNTS,
    LABELS,
    NOISE,
    SIZE,
    TIMES,
    WORDS,
    items,
)

X = np.arange(SIZE)
NUMBERS = AMOUNTS | GAPPED_AMOUNTS
# Each call, and what its witness is given.
CALLS = {
    "curve": (lambda y: kc.select_curve(X, y, families=["polynomial"]), X),
    "features": (lambda y: kc.select_features(X, y), X),
    "arma": (lambda y: kc.select_arma(y, max_p=1, max_q=0), None),
    "segments": (kc.select_segments, None),
    "histogram": (kc.select_histogram, None),
    "markov": (lambda y: kc.select_markov(y, max_order=1), None),
    "structure": (
        lambda y: kc.structure_function(
            y, families=["iid", "piecewise", "histogram"], effort="fast"
        ),
        None,
    ),
}
TAKES = {
    "histogram": NUMBERS | TIMES,
    "markov": LABELS,
    "segments": NUMBERS | LABELS,
    "structure": COLUMNS,
}
CASES = [(call, name) for call in CALLS for name in TAKES.get(call, NUMBERS)]
FOR_NUMBERS = [call for call in CALLS if call != "markov"]


def best(call, values):
    return CALLS[call][0](values).best


def decoded(call, explanation):
    assert explanation.witness.bits == pytest.approx(explanation.bits, abs=5)
    return explanation.witness.decode(CALLS[call][1])


@pytest.mark.parametrize(("call", "name"), CASES)
def test_the_witness_gives_back_the_callers_own_values(call, name):
    assert items(decoded(call, best(call, COLUMNS[name]))) == items(COLUMNS[name])


@pytest.mark.parametrize("call", FOR_NUMBERS)
def test_small_floats_keep_their_own_digits(call):
    p_values = 10 ** np.random.default_rng(0).uniform(-40, 0, SIZE)
    assert decoded(call, best(call, p_values)) == pytest.approx(p_values, rel=6e-12, abs=0)


@pytest.mark.parametrize("call", CALLS)
def test_the_caller_may_reuse_its_buffer(call):
    buffer = COUNTS % 5 if call == "markov" else COUNTS.copy()
    original, explanation = buffer.copy(), best(call, buffer)
    buffer[:] = 0
    assert np.array_equal(decoded(call, explanation), original)


@pytest.mark.parametrize("call", FOR_NUMBERS)
def test_units_origin_dtype_and_container_do_not_change_the_model(call):
    tenths = np.rint(COUNTS + 12 * NOISE - 40)
    celsius = tenths / 10
    same = [celsius * 1.8 + 32, np.radians(celsius), celsius.astype("f4"), tenths.astype("i2")]
    same += [celsius.tolist(), pandas.Series(celsius, dtype="Float64"), polars.Series(celsius)]
    same += [tenths.astype(np.int64) + 1_700_000_000_000_000_000]
    found = [best(call, values) for values in [celsius, *same]]
    assert len({(each.family, each.order) for each in found}) == 1, found


@pytest.mark.parametrize("name", [name for name in TIMES if None not in items(TIMES[name])])
def test_times_of_every_kind_serve_as_x(name):
    x = TIMES[name]
    found = kc.select_curve(x, 3.0 * COUNTS + NOISE.round(1), families=["polynomial"])
    assert found.predict(x) == pytest.approx(3.0 * COUNTS, abs=2)


def test_dates_fitted_in_one_unit_are_predicted_in_any():
    days = np.datetime64("1700-01-01") + 940 * X
    y = (0.5 * X - 20 + NOISE).round(2)
    line = kc.select_curve(days.astype("M8[ns]"), y)
    assert (line.best.family, line.best.order) == ("polynomial", 1)
    assert line.formula.endswith("since 1700-01-01")
    for new in days, days.astype("M8[us]"), days.tolist(), polars.Series(days), pyarrow.array(days):
        assert line.predict(new) == pytest.approx(0.5 * X - 20, abs=1)


@pytest.mark.parametrize("name", COLUMNS)
def test_entropy_counts_the_callers_own_values(name):
    shares = pandas.Series(map(repr, items(COLUMNS[name]))).value_counts(normalize=True)
    assert kc.entropy(COLUMNS[name]) == pytest.approx(-shares @ np.log2(shares))


def test_labels_are_compared_and_not_their_codes():
    others = np.array(["alpha", "beta", "gamma", "delta"])[COUNTS % 4]
    for container in pandas.Categorical, polars.Series, lambda each: each.astype(object):
        assert kc.ncd(container(WORDS), container(others)) == kc.ncd(WORDS, others)
        assert kc.relative_entropy(container(WORDS), container(others)) == np.inf


def test_classifier_takes_texts_in_any_container():
    texts = [f"{word} {word} {count}" for word, count in zip(WORDS, COUNTS, strict=True)]
    expected = kc.CompressionClassifier().fit(texts, WORDS).predict_proba(texts)
    for container in pandas.Series, pandas.Categorical, polars.Series, pyarrow.array:
        fitted = kc.CompressionClassifier().fit(container(texts), container(WORDS))
        assert np.array_equal(fitted.predict_proba(container(texts)), expected)


@pytest.mark.parametrize("name", COLUMNS)
def test_denoise_keeps_the_kind_of_values_and_their_gaps(name):
    given, found = items(COLUMNS[name]), items(kc.denoise(COLUMNS[name]))
    assert list(map(type, found)) == list(map(type, given))
    if name in LABELS:
        assert set(found) <= set(given)
    elif "e12" not in name and "e36" not in name:
        given, found = ([each for each in values if each is not None] for values in (given, found))
        assert min(given) <= found[20] <= found[-20] <= max(given)


@pytest.mark.parametrize("name", NUMBERS | LABELS)
def test_prequential_takes_every_kind_of_target(name):
    y, given = COLUMNS[name], items(COLUMNS[name])
    if name in NUMBERS:
        code = kc.prequential(LinearRegression(), COUNTS[:, None], y)
        assert code.bits < code.baseline_bits - SIZE
    elif None in given or name == "mixed":
        with pytest.raises((TypeError, ValueError), match=r"is missing|mixes types"):
            kc.prequential(GaussianNB(), COUNTS[:, None], y)
    else:
        codes = [sorted(set(given)).index(each) for each in given]
        found, plain = (kc.prequential(GaussianNB(), COUNTS[:, None], each) for each in (y, codes))
        assert found.bits == pytest.approx(plain.bits)
