"""Pickles open again. Release 0.1.0 made those in format1/, and the predictions beside them."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import kcomplex as kc

FOLDER = Path(__file__).parent / "format1"
ROWS = pd.DataFrame(np.arange(12.0).reshape(6, 2), columns=["a", "b"])


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.[pj][io]*")), ids=lambda path: path.name)
def test_format_1_predicts_as_it_did(path):
    model = joblib.load(path) if path.suffix == ".joblib" else pickle.loads(path.read_bytes())
    case = json.loads(path.with_suffix(".json").read_text())
    for each in (model, pickle.loads(pickle.dumps(model))):
        predict = each.predict if case["noise"] else each.predict_proba
        tolerance = case["noise"] / 2 if case["noise"] else 1e-9
        assert predict(case["X"]) == pytest.approx(np.array(case["expected"]), abs=tolerance)


def test_format_1_opens_in_a_fresh_process():
    code = "import pickle, sys; pickle.load(sys.stdin.buffer)"
    stored = (FOLDER / "arrays.pickle").read_bytes()
    subprocess.run([sys.executable, "-c", code], input=stored, check=True)


def test_a_classifier_is_stored_plain_and_a_later_format_is_refused():
    model = kc.CompressionClassifier().fit(ROWS, [0, 1] * 3)
    assert pickle.dumps(model, 2).count(b"kcomplex") == 1
    with pytest.raises(ValueError, match="format 3"):
        model.__setstate__(model.__getstate__() | {"format": 3})


def test_reordered_columns_are_refused():
    model = pickle.loads(pickle.dumps(kc.CompressionClassifier().fit(ROWS, [0, 1] * 3)))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(ROWS[["b", "a"]])


@pytest.mark.parametrize("name", ["claims", "counts", "labels"])
def test_format_2_predicts_as_it_did_and_names_no_inner_class(name):
    path = FOLDER.with_name("format2") / name
    model = pickle.loads(path.with_suffix(".pickle").read_bytes())
    case = json.loads(path.with_suffix(".json").read_text())
    predicted = getattr(model, "predict_proba", model.predict)(case["X"])
    assert predicted == pytest.approx(np.array(case["expected"]))
    assert pickle.dumps(model, 2).count(b"kcomplex") == 1
    assert "constant plus terms" in model.summary()
