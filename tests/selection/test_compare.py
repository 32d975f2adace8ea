import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kcomplex as kc

X = np.random.default_rng(0).normal(size=(600, 2)).round(2)


def poisson(X, y, new):
    return stats.poisson(PoissonRegressor(alpha=0).fit(X, y).predict(new))


def test_the_true_law_of_counts_wins_and_costs_its_own_likelihood():
    law = stats.poisson(means := np.exp(1 + X[:, 0]))
    y = np.random.default_rng(1).poisson(means)
    table = kc.compare({"line": LinearRegression(), "poisson": poisson, "twin": poisson}, X, y)
    assert table.index.tolist() == ["poisson", "twin", "line"]
    assert 0 < table.bits["poisson"] + law.logpmf(y).sum() / np.log(2) < 50
    assert table.margin["line"] > 5 * table.margin_error["line"] > 0
    assert table.margin["twin"] == table.margin_error["twin"] == 0
    assert table.bits["line"] == kc.prequential(LinearRegression(), X, y).bits


def test_the_standard_error_is_that_of_fresh_samples():
    rows = []
    for seed in range(30):
        y = np.random.default_rng(seed).normal(size=150).round(2)
        models = {"right": lambda X, y: stats.norm(), "wide": lambda X, y: stats.norm(0.5, 1.3)}
        rows.append(kc.compare(models, X[:150], y, growth=3).loc["wide"])
    margins, errors = (np.array([row[each] for row in rows]) for each in ("margin", "margin_error"))
    assert errors.mean() == pytest.approx(margins.std(), rel=0.4)


@pytest.mark.parametrize("digits", [0, 2, 11])
def test_a_function_and_a_regressor_of_one_model_score_alike(digits):
    def line(X, y):
        fit = LinearRegression().fit(X, y)
        return lambda new: stats.t(len(y), fit.predict(new), np.std(y - fit.predict(X)))

    y = (3 * X[:, 0] + np.random.default_rng(1).normal(0, 2, 600)).round(digits)
    assert kc.compare({1: line, 2: LinearRegression()}, X, y).margin.max() < 25


def test_a_function_is_told_the_classes_that_a_classifier_is():
    def logit(X, y, new):
        return stats.bernoulli(LogisticRegression().fit(X, y).predict_proba(new)[:, 1])

    y = np.where(np.random.default_rng(1).logistic(size=600) < 2 * X[:, 0], "yes", "no")
    table = kc.compare({"function": logit, "classifier": LogisticRegression()}, X, y)
    assert table.margin.max() < 10 < table.saved_bits.min()


def test_a_law_that_rules_values_out_costs_finitely_many_bits():
    table = kc.compare({"positive": lambda X, y: stats.expon()}, X, X[:, 0])
    assert -14 * 300 < table.saved_bits["positive"] < -10 * 250


def test_laws_of_one_variable_are_told_apart():
    laws = stats.norm, stats.laplace, stats.cauchy
    models = {law.name: lambda x, law=law: law(*law.fit(x)) for law in laws}
    table = kc.compare(models, X[:, 0], growth=2)
    assert table.index.tolist() == ["norm", "laplace", "cauchy"]
    assert table.margin["laplace"] > 2 * table.margin_error["laplace"]


def test_densities_count_clusters_and_gain_nothing_from_ties():
    points = (X + 5 * (np.arange(600) % 3)[:, None]).round()
    models = {count: GaussianMixture(count) for count in (1, 3, 12)}
    models["spikes"] = KernelDensity(bandwidth=1e-3)
    models["normal"] = lambda X: stats.multivariate_normal(X.mean(axis=0), np.cov(X.T))
    table = kc.compare(models, points, growth=2)
    assert table.index[[0, -1]].tolist() == [3, "spikes"]
    assert table.bits[3] / 600 == pytest.approx(np.log2(3 * 2 * np.pi * np.e * 7 / 6), rel=0.1)
    assert table.bits["normal"] == pytest.approx(table.bits[1], rel=0.02)


@pytest.mark.parametrize(
    ("models", "y", "words"),
    [
        ([LinearRegression()], X[:, 0], "dict"),
        ({"a": LinearRegression()}, None, "pass y"),
        ({"a": IsolationForest()}, None, "density"),
        ({"a": make_pipeline(StandardScaler(), KernelDensity())}, None, "pipeline"),
        ({"a": lambda X, y, new: y.mean()}, X[:, 0], "SciPy distribution"),
        ({"a": LogisticRegression(), "b": LinearRegression()}, X[:, 0] > 0, "regressor"),
    ],
)
def test_what_cannot_be_compared_is_refused(models, y, words):
    with pytest.raises(TypeError, match=words):
        kc.compare(models, X, y)
