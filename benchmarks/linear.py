"""`select_features`, `select_arma` and `prequential` beside scikit-learn and statsmodels."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LassoCV, LassoLarsIC, LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from statsmodels.tsa.ar_model import ar_select_order
from statsmodels.tsa.stattools import arma_order_select_ic
from timing import report, run_parts, timed

import kcomplex as kc
from kcomplex.data.linear_sources import arma_series
from kcomplex.families.arma.process import coefficients_of
from planted.linear import sparse_regression

PEER_ARMA_PROBLEMS = 20  # arma_order_select_ic takes seconds for each.


def regression_file(data: Path, name: str) -> pd.DataFrame:
    """One of the public tables, without its row numbers."""
    return pd.read_csv(data / "regression" / f"{name}.csv").drop(columns="rownames")


def features(data: Path) -> None:
    """n = 1,000, 200 correlated columns, 10 true; 30 problems for each design"""
    for correlation, noise in [(0.5, 1), (0.8, 2), (0.9, 3)]:
        errors, seconds = np.zeros(2), np.zeros(2)
        for seed in range(30):
            X, y, true = sparse_regression(1000, 200, 10, correlation, noise, seed)
            lasso = np.flatnonzero(LassoLarsIC("bic").fit(X, y).coef_).tolist()
            errors += [
                len({*each} ^ {*true}) for each in (kc.select_features(X, y).features, lasso)
            ]
            if seed < 5:
                calls = lambda: kc.select_features(X, y).best, partial(LassoCV().fit, X, y)  # noqa: B023
                seconds += [timed(call)[0] for call in calls]
        design = f"correlation {correlation}, noise {noise}"
        report(f"{design}: false + missed, LassoLarsIC", errors[1] / 30)
        report(f"{design}: false + missed", errors[0] / 30, at_most=errors[1] / 60)
        report(f"{design}: milliseconds", 1000 * seconds[0] / 5)
        report(f"{design}: times as fast as LassoCV", seconds[1] / seconds[0], at_least=2)
    wide = [sparse_regression(100, 1000, 10, seed=seed) for seed in range(20)]
    errors = [len({*kc.select_features(X, y).features} ^ {*true}) for X, y, true in wide]
    report("n = 100, 1,000 columns, 10 true: false + missed", np.mean(errors))
    for name, y, known in [
        ("prostate", "lpsa", ["lcavol", "lweight", "svi"]),
        ("cement", "y", ["x1", "x2"]),
    ]:
        table = regression_file(data, name)
        found = kc.select_features(table.drop(columns=y), table[y]).features
        report(f"{name} gives {', '.join(known)} (1 if so)", found == known, at_least=1)


def problems(
    count: int, n: int, most: tuple[int, int], inner: float, last: tuple[float, float]
) -> Iterator[tuple[np.ndarray, tuple[int, int]]]:
    """Series of random orders. Reflections lie within ±inner, and a last one's size in `last`."""
    for seed in range(count):
        rng, parts = np.random.default_rng([1, seed]), []
        for lags in most:
            reflections = rng.uniform(-inner, inner, rng.integers(lags + 1))
            reflections[-1:] = rng.choice([-1, 1]) * rng.uniform(*last)
            parts.append(coefficients_of(reflections))
        yield arma_series(n, parts[0], -parts[1], seed), (parts[0].size, parts[1].size)


def ar(data: Path) -> None:
    """orders up to 40, n = 10,000; 100 problems"""
    hits, seconds = np.zeros(2), np.zeros(2)
    for series, order in problems(100, 10_000, (36, 0), 0.4, (0.02, 0.15)):
        ours, found = timed(lambda: kc.select_arma(series, 40, 0).best.order, 2)  # noqa: B023
        theirs, peer = timed(partial(ar_select_order, series, 40, "bic"), 1)
        hits += [found == order, len(peer.ar_lags or []) == order[0]]
        seconds += [ours, theirs]
    report("true order, ar_select_order by BIC", hits[1])
    report("true order", hits[0], at_least=hits[1])
    report("milliseconds", 1000 * seconds[0] / 100)
    report("times as fast as ar_select_order", seconds[1] / seconds[0], at_least=10)
    for name, change in [("sunspot.year", np.asarray), ("lynx", np.log10), ("lh", np.asarray)]:
        series = change(regression_file(data, name)["value"])
        report(f"{name}: order", kc.select_arma(series, max_q=0).best.order[0])


def arma(data: Path) -> None:
    """orders up to (4, 4), n = 1,000; 300 problems, and the first 20 for statsmodels"""
    hits, seconds = [], np.zeros(2)
    for index, (series, order) in enumerate(problems(300, 1000, (4, 4), 0.8, (0.2, 0.8))):
        result = kc.select_arma(series, 4, 4)
        by_bic = result.candidates.orders[result.scores("bic").argmin()]
        hits.append([result.best.order == order, by_bic == order, False])
        if index < PEER_ARMA_PROBLEMS:
            theirs, peer = timed(partial(arma_order_select_ic, series, 4, 4, "bic"), 1)
            hits[-1][2] = tuple(peer.bic_min_order) == order
            seconds += [timed(lambda: kc.select_arma(series, 4, 4).best)[0], theirs]  # noqa: B023
    (ours, bic, _), (first, _, peer) = np.sum(hits, 0), np.sum(hits[:PEER_ARMA_PROBLEMS], 0)
    report("true order in 300, our exact likelihood's BIC", bic)
    report("true order in 300", ours, at_least=bic)
    report("true order in 20, arma_order_select_ic by BIC", peer)
    report("true order in 20", first, at_least=peer)
    report("milliseconds", 1000 * seconds[0] / PEER_ARMA_PROBLEMS)
    report("times as fast as arma_order_select_ic", seconds[1] / seconds[0], at_least=20)


def growth(data: Path) -> None:
    """ten times the rows"""
    for name, make in {
        "select_arma": lambda n: partial(kc.select_arma, arma_series(n, [1.2, -0.6], [0.5]), 3, 3),
        "select_features": lambda n: partial(kc.select_features, *sparse_regression(n, 50, 10)[:2]),
    }.items():
        small, large = (timed(make(n), 2)[0] for n in (100_000, 1_000_000))
        report(f"{name}: seconds for 1,000,000", large)
        report(f"{name}: over those for 100,000", large / small, at_most=12)


def online(data: Path) -> None:
    """prequential bits"""
    X, y = load_breast_cancer(return_X_y=True)
    line = make_pipeline(StandardScaler(), LogisticRegression())
    for estimator in (line, RandomForestClassifier(), DecisionTreeClassifier()):
        code = kc.prequential(estimator, X, y)
        report(f"breast cancer, {code.name}", code.bits)
    report("breast cancer, without X", code.baseline_bits)
    X, y, _ = sparse_regression(10_000, 10, 10)
    entropy_bits = y.size * np.log2(100 * np.sqrt(2 * np.pi * np.e))
    code = kc.prequential(LinearRegression(), X, y.round(2))
    report("a true line, n = 10,000: bits over the noise's entropy", code.bits - entropy_bits)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peers' searches often fail to converge, and say so.
    run_parts(__doc__, features, ar, arma, growth, online)
