"""Tables as they come: labels, gaps and fillers in X, and any kind of y."""

import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import kcomplex as kc
from kcomplex.families.linear.wholes import GroupSearch
from tests.laws import check_damaged, check_explanation


def selected(X, y, **options):
    """A selection whose witnesses decode, and which can be summarised and drawn."""
    result = kc.select_features(X, y, **options)
    for model in (result.best, result.models[0], result.models[-1]):
        check_explanation(model, given=X)
    check_damaged(result.best.witness.code, 20, given=X)
    assert all(str(each) in result.summary() for each in result.features)
    assert result.plot(Figure().subplots()).get_ylabel() == result.name
    return result


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("seed", range(6))
def test_the_search_of_groups_agrees_with_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    groups = np.split(np.arange(20), [1, 2, 5, 6, 8, 12, 13, 14, 17])
    X = rng.normal(size=(60, 20)) + rng.normal(size=(60, 1))
    y = X @ (rng.normal(size=20) * (rng.random(20) < 0.3)) + rng.normal(size=60)

    def cost(size, regressors, squares):
        return 30 * np.log(squares) + 2 * regressors + size

    def length(members):
        own = np.concatenate([groups[at] for at in members])
        return cost(len(members), own.size, np.linalg.lstsq(X[:, own], y)[1][0])

    table = np.column_stack([X, y])
    path = GroupSearch(table.T @ table, groups, 10, 58, cost).run()
    subsets = (each for size in range(1, 11) for each in itertools.combinations(range(10), size))
    assert min(subsets, key=length) in [each.members for each in path.subsets]


def test_labels_and_gaps_are_chosen_as_wholes(rng):
    X = pd.DataFrame(
        {
            "town": rng.choice(["Ayr", "Bath", "Bath", "Cork", None], 300),
            "idle": rng.choice(list("abcdef"), 300),
            "income": np.where(rng.random(300) < 0.2, np.nan, rng.normal(size=300)),
            "name": [f"customer {row}" for row in range(300)],
        }
    )
    truth = 2.0 * (X.town == "Ayr") - 3 * X.town.isna() + X.income.fillna(4)
    y = (truth + rng.normal(0, 0.3, 300)).round(2).mask(X.index < 5).rename("spend")
    result = selected(X, y)
    assert result.features == ["town", "income"]
    terms = result.terms.set_index("term")
    assert terms.estimate[["town is Ayr", "town is missing", "income"]].tolist() == pytest.approx(
        [2, -3, 1], abs=0.15
    )
    assert terms.std_error["income"] == pytest.approx(0.3 / 240**0.5, rel=0.2)
    assert np.abs(result.fitted - truth).max() < 0.2
    assert result.predict(pd.DataFrame({"income": [1], "town": ["Derby"]})) == pytest.approx(1, 0.1)
    assert result.table["cv"].idxmin() >= 2


def test_columns_that_lack_the_same_rows_are_both_chosen(rng):
    X = rng.normal(size=(200, 3))
    y = (X[:, 0] - X[:, 1] + rng.normal(0, 0.1, 200)).round(2)
    X[:9], y[:9] = np.nan, y[:9] / 20 + 5
    result = selected(X, y)
    assert (result.features, result.outliers) == ([0, 1], [])
    assert result.fitted[:9] == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("cell", [1e11, 9.97e36])
def test_a_filler_hides_no_column(rng, cell):
    X = rng.normal(size=(100, 5))
    y = (3 * X[:, 2] + rng.normal(0, 0.5, 100)).round(2)
    X[7, 2] = cell
    result = selected(X, y)
    assert (result.features, result.coefficients[0]) == ([2], pytest.approx(3, abs=0.15))


def test_a_product_of_powers_is_found_and_goes_on(rng):
    X = pd.DataFrame(rng.uniform(1, 9, (100, 5)), columns=list("abcde"))
    y = (3 * X.a**2 * X.c / X.d**0.5 * rng.lognormal(0, 0.02, 100)).round(3)
    result = selected(X, y)
    assert (result.target, result.terms.term.tolist()[1:]) == (
        "log(y)",
        ["log(a)", "log(c)", "log(d)"],
    )
    assert result.coefficients == pytest.approx([2, 1, -0.5], abs=0.02)
    assert result.predict(X * 10) == pytest.approx(10**2.5 * result.fitted, rel=0.05)


@pytest.mark.parametrize("law", ["lognormal", "counts", "claims"])
def test_skewed_amounts_get_their_mean_and_an_honest_interval(rng, law):
    X = rng.normal(size=(6000, 5))
    means = np.exp(0.7 * X[:, 1])
    y = {
        "lognormal": 100 * means * rng.lognormal(0, 1, 6000),
        "counts": rng.poisson(20 * means),
        "claims": (rng.random(6000) < 0.08) * means * rng.gamma(2, 500, 6000),
    }[law].round(2)
    result = selected(X[:3000], y[:3000])
    assert (result.features, result.outliers) == ([1], [])
    assert result.fitted.mean() == pytest.approx(y[:3000].mean(), rel=0.1)
    low, high = result.interval(X[3000:])
    assert 0.93 < np.mean((low <= y[3000:]) & (y[3000:] <= high)) < 0.985


def test_a_column_that_decides_only_whether_there_is_a_claim_is_chosen(rng):
    X = rng.normal(size=(4000, 5))
    chances = 1 / (1 + np.exp(3 - X[:, 3]))
    y = ((rng.random(4000) < chances) * rng.gamma(2, 500, 4000)).round(2)
    result = selected(X, y)
    assert result.features == [3]
    assert result.fitted.mean() == pytest.approx(y.mean(), rel=0.1)
    assert np.corrcoef(result.fitted, chances)[0, 1] > 0.9


@pytest.mark.parametrize("inside", [lambda x: x > 1.5, lambda x: abs(x) < 0.05])
def test_rows_that_a_column_singles_out_are_no_outliers(rng, inside):
    X = rng.normal(size=(1000, 4))
    truth = X[:, 0] + 40 * inside(X[:, 1])
    result = selected(X, (truth + rng.normal(size=1000)).round(2))
    assert (result.features, result.outliers) == ([0, 1], [])
    assert np.abs(result.fitted - truth).max() < 0.5


def test_outliers_are_named_everywhere_unless_they_are_not_wanted(rng):
    X = rng.normal(size=(100, 4))
    y = (X[:, 0] + rng.normal(0, 0.1, 100)).round(2)
    y[[3, 50]] = -999
    result = selected(X, y)
    assert "2 outliers" in repr(result)
    assert "rows 3, 50" in result.summary()
    assert "outlier" in " ".join(result.plot(Figure().subplots()).get_legend_handles_labels()[1])
    assert selected(X, y, robust=False).outliers == []


def test_stated_errors_weight_the_rows(rng):
    X, sigma = rng.normal(size=(100, 4)), np.tile([0.01, 10], 50)
    result = selected(X, (0.1 * X[:, 2] + rng.normal(0, sigma)).round(4), sigma=sigma)
    assert (result.features, result.coefficients) == ([2], pytest.approx([0.1], abs=0.005))
    low, high = result.interval(X[:2], sigma=[0.01, 10])
    assert high - low == pytest.approx([0.04, 40], rel=0.2)


@pytest.mark.parametrize("names", [np.array([0, 1]), np.array([2.5, 7.0]), np.array(["no", "yes"])])
def test_rare_labels_are_level_with_logistic_regression(rng, names):
    X = rng.normal(size=(2000, 8))
    labels = 1 * (rng.random(2000) < 1 / (1 + np.exp(4.7 - 1.5 * X[:, 0] + X[:, 1])))
    result, peer = selected(X, names[labels]), LogisticRegression(C=1e4).fit(X[:, :2], labels)
    assert result.features == [0, 1]
    assert result.coefficients == pytest.approx(peer.coef_[0], rel=0.05)
    assert result.predict_proba(X) == pytest.approx(peer.predict_proba(X[:, :2]), abs=0.03)
    if names.dtype.kind != "U":
        assert result.fitted.mean() == pytest.approx(names[labels].mean(), rel=0.01)


def test_three_classes():
    iris = load_iris(as_frame=True)
    X, y = iris.data.assign(idle=np.arange(150) % 7), iris.target_names[iris.target]
    result = selected(X, y)
    assert "petal width (cm)" in result.features
    assert "idle" not in result.features
    assert np.mean(result.predict(X) == y) > 0.95
    assert result.coefficients.shape == (2, len(result.features))
    assert (result.table[["cv", "prequential", "bic", "two-part"]].diff().iloc[1] < 0).all()
    with pytest.raises(ValueError, match="predict_proba"):
        result.interval(X)
