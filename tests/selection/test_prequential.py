import itertools
import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.sparse import coo_matrix
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import kcomplex as kc
from kcomplex.selection.prequential.experts import ClassExperts, Mixture, NumberExperts

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(400, 3)), RNG.normal(size=400)
CLASSES = np.array(["low", "middle", "high"])[np.digitize(X[:, 0] + 0.2 * NOISE, [-0.5, 0.5])]
NUMBERS = (X @ [3, -2, 0] + NOISE).round(2)


class Threshold(ClassifierMixin, BaseEstimator):
    """It has verdicts, but neither probabilities nor scores nor `classes_`."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.where(X[:, 0] < -0.5, "low", np.where(X[:, 0] < 0.5, "middle", "unheard of"))


def test_the_probabilities_of_all_sequences_of_classes_sum_to_one():
    scores = np.array([[0, -np.inf, -np.inf], [np.nan] * 3, [0, 2, -np.inf], [0, 9, 1], [0, 5, 1]])
    total = 0
    for labels in itertools.product(range(3), repeat=5):
        experts, mixture = ClassExperts(np.array(labels), 3), Mixture()
        blocks = [slice(0, 1), slice(1, 5)]
        total += 2 ** -sum(mixture.costs(experts.costs(at, scores[at])).sum() for at in blocks)
    assert total == pytest.approx(1)


@pytest.mark.parametrize("place", [2, 3, 5])
def test_the_probabilities_of_a_number_sum_to_one(place):
    steps, predictions = np.array([4, 5, 3, 4, 6, 4]), np.array([np.nan, 4, 4.2, np.nan, 5, 4.5])
    total = 0
    for steps[place] in range(-60, 70):
        experts, mixture = NumberExperts(steps), Mixture()
        blocks = [slice(0, 1), slice(1, 2), slice(2, 6)]
        costs = np.concatenate([mixture.costs(experts.costs(at, predictions[at])) for at in blocks])
        total += 2 ** -costs[place]
    assert 0.995 < total <= 1


@pytest.mark.parametrize(
    ("estimator", "y"), [(DecisionTreeClassifier(), CLASSES), (KNeighborsRegressor(1), NUMBERS)]
)
def test_no_label_is_coded_with_knowledge_of_later_ones(estimator, y):
    changed = np.append(y[:150], y[:149:-1])
    first, second = (kc.prequential(estimator, X, each, shuffle=False) for each in (y, changed))
    assert first.costs[:150] == pytest.approx(second.costs[:150], abs=1e-9)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        DecisionTreeClassifier(),
        KNeighborsClassifier(15),
        RidgeClassifier(),
        SVC(decision_function_shape="ovo"),
        Threshold(),
    ],
    ids=lambda each: type(each).__name__,
)
def test_any_classifier_saves_bits_on_structure_and_none_on_noise(estimator):
    code = kc.prequential(estimator, X, CLASSES, growth=1.6)
    assert code.baseline_bits == pytest.approx(400 * np.log2(3), abs=15)
    assert code.bits < 0.7 * code.baseline_bits
    assert -15 < kc.prequential(estimator, X[::-1], CLASSES, growth=1.6).saved_bits < 3
    assert not hasattr(estimator, "classes_")


def test_a_right_regressor_comes_near_the_entropy_at_the_recorded_precision():
    code = kc.prequential(LinearRegression(), X, NUMBERS)
    entropy = 400 * np.log2(100 * NOISE.std() * np.sqrt(2 * np.pi * np.e))
    assert code.precision == 0.01
    assert entropy < code.bits < entropy + 90
    coarse = kc.prequential(LinearRegression(), X, NUMBERS, precision=0.1)
    assert code.bits - coarse.bits == pytest.approx(400 * np.log2(10), abs=15)
    assert kc.prequential(LinearRegression(), X, NUMBERS / 1000).bits == pytest.approx(
        code.bits, abs=5
    )


def test_exact_fits_cost_little_and_an_outlier_only_its_own_bits():
    whole = np.rint(X * 100)
    y = whole @ [2, 1, -1]
    assert 0 < kc.prequential(LinearRegression(), whole, y).bits < 150
    y[-1] = 1e12
    assert kc.prequential(LinearRegression(), whole, y, shuffle=False).bits < 350


def test_a_class_that_no_model_has_seen_has_a_finite_cost():
    y = np.append(CLASSES[:-1], "new")
    assert 5 < kc.prequential(DecisionTreeClassifier(), X, y, shuffle=False).costs[-1] < 30


def test_only_the_rows_that_a_pipeline_refuses_go_without_it():
    frame = pd.DataFrame({"kind": [*CLASSES[:-1], "new"]}, index=range(400, 0, -1))
    pipeline = make_pipeline(OneHotEncoder(), DecisionTreeClassifier())
    code = kc.prequential(pipeline, frame, pd.Series(CLASSES, dtype="category"), shuffle=False)
    assert "unknown categories" in code.failures[code.train_sizes[-1]]
    assert code.curve[-1] < 0.1


def test_texts_sparse_rows_and_kernels_are_taken():
    texts = make_pipeline(CountVectorizer(), MultinomialNB())
    assert kc.prequential(texts, CLASSES.tolist(), CLASSES.tolist(), growth=2).bits < 60
    bits = [
        kc.prequential(SVC(kernel=kernel), rows, CLASSES, growth=2).bits
        for kernel, rows in [("linear", X), ("linear", coo_matrix(X)), ("precomputed", X @ X.T)]
    ]
    assert bits == pytest.approx([bits[0]] * 3, abs=0.5)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_tiny_data_has_a_code(rows):
    assert 0 < kc.prequential(LinearRegression(), X[:rows], NUMBERS[:rows]).bits < 70
    assert kc.prequential(LogisticRegression(), X[:rows], [True] * rows).bits == pytest.approx(1)


def test_an_estimator_that_never_works_is_not_passed_off_as_a_poor_one():
    with pytest.raises(ValueError, match="'C' parameter"):
        kc.prequential(LogisticRegression(C=-1), X, CLASSES)
    with pytest.warns(UserWarning, match="failed on 100% of the last block.*n_neighbors"):
        kc.prequential(KNeighborsClassifier(20), X[:20], CLASSES[:20])


def test_the_seed_decides_the_result_and_n_jobs_does_not():
    import joblib

    with joblib.parallel_config("threading"):
        bits = [
            kc.prequential(ExtraTreeClassifier(), X, CLASSES, seed=seed, n_jobs=n_jobs).bits
            for seed, n_jobs in [(0, 1), (0, 2), (1, 1)]
        ]
    assert bits[0] == bits[1] != bits[2]


def test_the_curve_adds_up_and_is_drawn():
    reports = []
    code = kc.prequential(DummyClassifier(), X, CLASSES, progress=lambda *at: reports.append(at))
    assert code.table["labels"] @ code.curve == pytest.approx(code.bits - 4)
    assert json.loads(json.dumps(code.to_dict()))["bits"] == code.bits
    assert len(code.plot(code.plot(Figure().subplots())).lines) == 3
    assert reports[-1][0] == reports[-1][1]


@pytest.mark.parametrize(
    ("estimator", "y", "error", "words"),
    [
        (KMeans(), CLASSES, TypeError, "classifier or regressor"),
        (SVC, CLASSES, TypeError, "instance"),
        (SVC(), NUMBERS, ValueError, "not a class"),
        (SVC(), CLASSES[:9], ValueError, "400 rows and y has 9"),
        (SVC(), [*CLASSES[:-1], np.nan], ValueError, r"y\[399\] is missing"),
        (LinearRegression(), CLASSES, TypeError, "numbers"),
    ],
)
def test_bad_input_is_named(estimator, y, error, words):
    with pytest.raises(error, match=words):
        kc.prequential(estimator, X, y)


def test_one_wild_label_costs_the_baseline_little():
    y = NOISE.round(2)
    plain, wild = (kc.prequential(LinearRegression(), X, each) for each in (y, np.r_[1e5, y[1:]]))
    assert wild.baseline_bits < 1.05 * plain.baseline_bits
