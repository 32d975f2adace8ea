import numpy as np
import pandas as pd
import pytest

import kcomplex as kc
from kcomplex.bounds.explanation import Subject
from kcomplex.data.tables import record_columns
from kcomplex.families.table.family import TABLE
from tests.families.clusters.test_model import mixed_frame
from tests.families.clusters.test_select import ODD_TABLES
from tests.laws import check_damaged


def orders(rows=300):
    """A key with its attributes, a counter, runs, a walk, round prices, counts and gaps."""
    rng = np.random.default_rng(0)
    customer = rng.integers(60, size=rows)
    frame = pd.DataFrame(
        {
            "number": 5000 + np.arange(rows),
            "customer": [f"c{each}" for each in customer],
            "town": np.array(list("abcd"))[customer % 4],
            "limit": rng.normal(9000, 2000, 60).round()[customer],
            "batch": np.repeat(rng.normal(size=rows // 10).round(3), 10),
            "stock": rng.integers(-9, 10, rows).cumsum(),
            "price": rng.integers(5, 400, rows) + rng.choice([0.99, 0.5, 0], rows),
            "items": rng.poisson(1 + customer % 4),
        }
    )
    frame.loc[rng.random(rows) < 0.1, ["price", "town"]] = None
    return frame


def explanations(frame, effort="default"):
    subject = Subject(record_columns(frame, exact=True).data)
    return [subject.explain(fit) for fit in TABLE.fits(subject.data, effort)]


@pytest.mark.parametrize("frame", [orders(), mixed_frame()], ids=["orders", "mixed"])
def test_models_of_every_size_decode_are_as_long_as_stated_and_can_be_sampled(frame):
    models = explanations(frame)
    assert models[0].order == 0 < models[-1].order
    assert models[-1].bits == min(each.bits for each in models)
    for model in models:
        pd.testing.assert_frame_equal(model.witness.decode(), frame)
        assert model.witness.bits == pytest.approx(model.bits, abs=4)
        assert model.sample(0).dtypes.equals(frame.dtypes)


def test_a_damaged_code_gives_data_or_a_value_error():
    X = orders(100).select_dtypes("number").to_numpy(float)
    check_damaged(explanations(X, "fast")[0].witness.code, rounds=150)


@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_frames_have_a_structure_function_whose_best_model_decodes(name):
    frame = pd.DataFrame(ODD_TABLES[name])
    pd.testing.assert_frame_equal(kc.complexity(frame).witness.decode(), frame, check_exact=True)
    found = kc.structure_function(frame, n_jobs=1)
    pd.testing.assert_frame_equal(found.best.witness.decode(), frame)


def test_exact_relations_cost_next_to_nothing():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(500, 90, (2000, 3)).round(2), columns=list("abc"))
    frame["town"] = rng.choice(list("pqrstuvw"), 2000)
    more = frame.assign(
        total=(frame.a + frame.b - 2 * frame.c).round(2), north=frame.town < "s", copy=frame.a
    )
    whole = kc.complexity(more)
    assert whole.method == "table"
    assert whole.bits - kc.complexity(frame).bits < 700
    pd.testing.assert_frame_equal(whole.witness.decode(), more, check_exact=True)


def test_one_value_with_many_decimals_does_not_make_the_others_dear():
    frame = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (500, 2)).round(1))
    odd = frame.copy()
    odd.iloc[7, 0] = 49.899999
    assert explanations(odd, "fast")[0].bits < explanations(frame, "fast")[0].bits + 300


def test_a_frame_meets_only_the_families_for_tables_whatever_the_order_of_its_rows():
    frame = mixed_frame(400)
    shuffled = frame.sample(frac=1, random_state=0, ignore_index=True)
    found, other = (kc.structure_function(each, n_jobs=1) for each in (frame, shuffled))
    assert {"table", "clusters"} <= set(found.families) <= {"table", "clusters", "predictor"}
    assert found.best.family == other.best.family
    assert other.sophistication == pytest.approx(found.sophistication, rel=0.1)


def test_last_digits_are_noise_and_no_structure():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)))
    found = kc.structure_function(frame, n_jobs=1)
    assert found.sophistication < 1000
    assert found.best.bits < 1.01 * found.complexity
