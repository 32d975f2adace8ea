import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import multivariate_normal, multivariate_t
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import kcomplex as kc
from kcomplex.families.clusters.bands import lower_of
from tests.families.clusters.test_model import mixed_frame

IRIS = load_iris()


def planted(count, width, rows=400, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(count, size=rows)
    centres = 8.0 * np.column_stack([np.arange(count) % 4, np.arange(count) // 4])
    points = rng.normal(size=(rows, width))
    points[:, :2] += centres[labels, :width]
    return points, labels


@pytest.mark.parametrize(
    ("count", "width", "rows"), [(2, 1, 80), (3, 8, 300), (12, 2, 700), (4, 3, 6000)]
)
def test_planted_clusters_are_found(count, width, rows):
    X, labels = planted(count, width, rows)
    found = kc.select_clusters(X)
    assert found.best.order == count
    assert adjusted_rand_score(labels, found.labels) > 0.97
    assert (np.diff(found.sizes) <= 0).all()


def test_flat_clusters_side_by_side_are_found_with_tied_covariances():
    X, labels = planted(2, 3)
    found = kc.select_clusters(X @ [[1, -1, 0], [30, 30, 30], [0, 5, -5]])
    assert (found.covariance, adjusted_rand_score(labels, found.labels)) == ("tied", 1)


@pytest.mark.parametrize(
    "law", ["normal", "lognormal", "exponential", "laplace", "uniform", "poisson", "gumbel"]
)
def test_one_blob_is_one_cluster_whatever_its_law(law):
    X = getattr(np.random.default_rng(0), law)(size=(400, 3))
    assert kc.select_clusters(X).best.order == 1


def test_outliers_and_marks_of_gaps_are_no_clusters_and_still_decode():
    X, labels = planted(2, 3)
    X = X.round(2)
    X[:8, 2], X[20, 1], X[21, 2] = -999, 400, np.inf
    found = kc.select_clusters(X)
    assert found.best.order == 2
    assert adjusted_rand_score(labels, found.labels) > 0.97
    np.testing.assert_array_equal(found.best.witness.decode(), X)
    np.testing.assert_array_equal(found.predict(X), found.labels)


def test_labels_alone_make_clusters():
    rng = np.random.default_rng(0)
    party = rng.integers(2, size=300)
    votes = np.where(party[:, None] ^ (rng.random((300, 8)) < 0.1), "yes", "no")
    found = kc.select_clusters(pd.DataFrame(votes))
    assert found.best.order == 2
    assert adjusted_rand_score(party, found.labels) > 0.95


def test_units_and_the_order_of_rows_and_columns_do_not_matter():
    found, rng = kc.select_clusters(IRIS.data), np.random.default_rng(0)
    assert adjusted_rand_score(IRIS.target, found.labels) > 0.9
    rows = rng.permutation(150)
    other = kc.select_clusters((IRIS.data * [10, -2.54, 1e-6, 1.8] + [0, 0, 0, 32])[rows, ::-1])
    np.testing.assert_array_equal(other.labels, found.labels[rows])
    assert other.best.score == pytest.approx(found.best.score, abs=1)


@pytest.mark.parametrize("tails", [0, 1])
def test_with_gaps_the_likelihood_is_that_of_the_marginal_laws(tails):
    rng = np.random.default_rng(0)
    X = planted(2, 4)[0] @ rng.normal(size=(4, 4))
    X[rng.random(X.shape) < 0.2] = np.nan
    X = X[~np.isnan(X).all(axis=1)]
    for fit in kc.select_clusters(X, max_clusters=2).candidates.mixtures:
        fit.tails, seen, nats = 6 * tails, fit.table.seen, 0.0
        seen = seen._replace(
            values=seen.values[:25], blurs=0 * seen.blurs[:25], labels=seen.labels[:25]
        )
        factors = lower_of(fit.parts.factors)
        for row in seen.values:
            known, density = ~np.isnan(row), 0.0
            for weight, mean, factor in zip(
                fit.parts.weights, fit.parts.means, factors, strict=True
            ):
                moments = mean[known], factor[known] @ factor[known].T
                law = multivariate_t(*moments, df=6) if tails else multivariate_normal(*moments)
                density += weight * law.pdf(row[known])
            nats += np.log(density)
        assert fit.applied(seen)[1] == pytest.approx(nats, abs=1e-4)


def test_new_rows_are_matched_by_name_and_may_have_gaps_and_new_labels():
    frame = mixed_frame()
    found = kc.select_clusters(frame)
    np.testing.assert_allclose(
        found.predict_proba(frame.iloc[:, ::-1]), found.probabilities, atol=1e-6
    )
    odd = frame[:3].assign(colour="mauve", price=[-5, 1e9, None], length=np.nan)
    np.testing.assert_allclose(found.predict_proba(odd).sum(axis=1), 1)
    with pytest.raises(ValueError, match="lacks the column 'length'"):
        found.predict(frame.iloc[:, 1:])


def test_bic_counts_rows_and_has_the_users_units():
    X = np.random.default_rng(0).normal(size=(300, 2)) @ [[5, 4], [0, 3]]
    table = kc.select_clusters(X).frame(["bic"]).set_index(["family", "order"])
    nats = multivariate_normal(X.mean(axis=0), np.cov(X.T, ddof=0)).logpdf(X).sum()
    assert table.bic["tied", 1] == pytest.approx((5 * np.log(300) / 2 - nats) / np.log(2), abs=0.1)


ODD_TABLES = {
    "constant": np.ones((20, 3)),
    "two rows": [[1.5, 2.0], [3.0, 4.0]],
    "wide": np.random.default_rng(0).normal(size=(6, 40)),
    "empty column": pd.DataFrame({"a": np.arange(30) % 7, "b": np.nan, "c": None}),
    "names": pd.DataFrame({"name": [f"n{k}" for k in range(300)], "x": np.sqrt(np.arange(300.0))}),
    "one label": pd.DataFrame({"a": list("xyz") * 9}),
    "copies": np.random.default_rng(0).integers(1000, size=(80, 1)) * [1, 1, -3],
    "huge": np.random.default_rng(0).normal(size=(50, 2)) * [1e300, 1e-300],
    "wide integers": np.random.default_rng(0).integers(-(2**63), 2**63 - 1, (50, 2)),
}


@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_tables_have_one_cluster_a_witness_and_a_plot(name):
    X = ODD_TABLES[name]
    found = kc.select_clusters(X)
    assert found.best.order == len(found.centres) == 1
    pd.testing.assert_frame_equal(pd.DataFrame(found.best.witness.decode()), pd.DataFrame(X))
    assert not found.predict(X).any()
    assert len(found.plot(Figure().subplots()).lines) == 1


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="at least 2 rows"):
        kc.select_clusters([[1.0, 2.0]])
    with pytest.raises(ValueError, match="max_clusters"):
        kc.select_clusters(IRIS.data, max_clusters=0)
    with pytest.raises(ValueError, match="undefined"):
        kc.select_clusters(IRIS.data, criterion="nml")
