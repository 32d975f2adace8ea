import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import kcomplex as kc
from kcomplex.similarity import bags, training
from tests.similarity.sets import mutated, signal, speech, spelt

WORDS = np.array(speech(0, 20_000, 0).split())


def topics(counts, seed):
    """Short texts that take most words from a common stock, so that classes overlap."""
    rng, stock = np.random.default_rng(seed), np.unique(WORDS)
    labels = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    texts = [
        " ".join([*rng.choice(WORDS, 12), *rng.choice(stock[label :: len(counts)], 3)])
        for label in labels
    ]
    return texts, np.array(list("cabd"))[labels]


def test_probabilities_are_calibrated():
    texts, labels = topics([200] * 3, 1)
    model = kc.CompressionClassifier().fit(*topics([100] * 3, 0))
    chances, right = model.predict_proba(texts), model.predict(texts) == labels
    assert np.allclose(chances.sum(axis=1), 1)
    assert 0.6 < right.mean() < 0.97
    assert chances.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.06)


def test_a_large_class_does_not_swallow_small_ones():
    texts, labels = [], []
    for language, count in enumerate((60, 3, 1)):
        texts += [speech(language, 300, seed) for seed in range(count)]
        labels += [language] * count
    model = kc.CompressionClassifier().fit(texts, labels)
    assert model.predict([speech(each, 200, 99) for each in range(3)]).tolist() == [0, 1, 2]


@pytest.mark.parametrize("piece", [1, 17])
def test_partial_fit_in_pieces_is_fit(monkeypatch, piece):
    monkeypatch.setattr(training, "_KEPT_BYTES", 3000)
    texts, labels = topics([20] * 3, 0)
    order = np.argsort(labels)[::-1]
    texts, labels = np.array(texts)[order], labels[order]
    model = kc.CompressionClassifier()
    for start in range(0, 60, piece):
        model.partial_fit(texts[start : start + piece], labels[start : start + piece])
    monkeypatch.setattr(training, "_BATCH_ITEMS", 7)
    whole = kc.CompressionClassifier(n_jobs=2).fit(texts, labels)
    assert np.array_equal(model.predict_proba(texts), whole.predict_proba(texts))
    assert len(model._learner.tables) < 20
    assert np.array_equal(model.predict_proba(texts[:1]), whole.predict_proba(texts)[:1])


def test_announced_classes_have_columns_and_fit_forgets():
    model = kc.CompressionClassifier().partial_fit(["one"], [5], classes=[2, 5, 9])
    assert model.predict_proba(["two"]).tolist() == [[0, 1, 0]]
    assert model.partial_fit(["two"], [2]).predict(["two", "one"]).tolist() == [2, 5]
    assert model.fit(["three"], ["x"]).classes_.tolist() == ["x"]


def test_the_same_text_in_two_classes_is_a_tie():
    model = kc.CompressionClassifier().fit(["the same text"] * 2, ["B", "A"])
    assert model.predict_proba(["the same text", ""]).tolist() == [[0.5, 0.5]] * 2
    assert model.predict(["the same text"]).tolist() == ["A"]


def test_empty_items_fall_back_on_the_classes_sizes():
    model = kc.CompressionClassifier().fit(["", b"", np.zeros(0), ""], [0, 0, 0, 1])
    assert model.predict_proba(["new"])[0] == pytest.approx([0.75, 0.25])
    assert model.predict([]).shape == (0,)


def test_it_works_in_scikit_learn_and_with_any_collection(tmp_path):
    texts, labels = topics([30] * 2, 0)
    frame = pd.DataFrame({"text": texts})
    model = kc.CompressionClassifier().fit(texts, labels)
    expected = model.predict_proba(texts)
    for each in (frame, frame["text"], [text.encode() for text in texts]):
        assert np.array_equal(
            clone(model).fit(each, pd.Series(labels)).predict_proba(each), expected
        )
    (tmp_path / "text").write_text(texts[0])
    restored = pickle.loads(pickle.dumps(model))
    assert np.array_equal(restored.predict_proba([tmp_path / "text"]), expected[:1])
    pipeline = make_pipeline(FunctionTransformer(lambda table: table["text"]), clone(model))
    assert cross_val_score(pipeline, frame, labels, cv=3, scoring="roc_auc").mean() > 0.6


def test_rows_series_and_reads():
    rng, model = np.random.default_rng(0), kc.CompressionClassifier()
    rows, species = load_iris(return_X_y=True)
    for offset in (0, 1e9):
        assert cross_val_score(model, rows + offset, species, cv=3).mean() > 0.88
    kinds = np.arange(40) % 5
    assert cross_val_score(model, [signal(each, 300, rng) for each in kinds], kinds).mean() > 0.9
    genomes = rng.integers(0, 4, (4, 3000))
    reads = [spelt(3 - mutated(genome[900:1000], 0.05, rng)[::-1]) for genome in genomes]
    assert model.fit(list(map(spelt, genomes)), range(4)).predict(reads).tolist() == [0, 1, 2, 3]


def test_a_long_item_is_read_in_excerpts(monkeypatch):
    monkeypatch.setattr(bags, "MOST_SYMBOLS", 4096)
    text = speech(0, 30_000, 0) + speech(1, 30_000, 0)
    model = kc.CompressionClassifier().fit([text, speech(2, 3000, 0)], ["both", "other"])
    assert model.predict([speech(1, 200, 1), speech(2, 200, 1)]).tolist() == ["both", "other"]


def test_bad_input_is_named(monkeypatch):
    model = kc.CompressionClassifier()
    with pytest.raises(NotFittedError):
        model.predict(["a"])
    monkeypatch.setattr(training, "MAX_LEARNT_BYTES", 999)
    for things, labels, message in [
        (["a", "b"], [0], "2 items and y has 1"),
        (["a", None], [0, 1], r"X\[1\] is None"),
        (["a", "b"], ["x", None], r"y\[1\] is None"),
        (["a", "b"], ["x", np.nan], r"y\[1\] is nan"),
        (["a", "b"], pd.Series(["x", None], dtype="string"), r"y\[1\] is <NA>"),
        (["a", "b"], np.array(["x", 1], object), "mixes types"),
        (["a", "b"], [0.5, 1.7], "continuous"),
        ([bytes(1000)], [0], "train on a sample"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(things, labels)
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.fit(np.eye(2), [0, 1]).predict(np.eye(3))
