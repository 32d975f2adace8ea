import itertools

import numpy as np
import pandas as pd
import pytest

import kcomplex as kc
from kcomplex.model.model import measured
from tests.laws import check_damaged, check_explanation


def mixed_frame(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=rows)
    base = rng.standard_t(5, rows)
    frame = pd.DataFrame(
        {
            "length": (base + 9 * kind).round(2),
            "width": (base * (1 + kind) + rng.normal(size=rows)).round(1),
            "price": rng.lognormal(kind, 1).round(2),
            "colour": np.array(["red", "green", "blue"])[(kind + (rng.random(rows) < 0.1)) % 3],
            "coin": rng.random(rows) < 0.5,
            "day": np.datetime64("2020-01-01") + rng.normal(50 * kind, 20).astype(int),
            "same": 7,
        }
    )
    for name in ("length", "width", "colour"):
        frame.loc[rng.random(rows) < 0.1, name] = None
    return frame


def test_every_candidate_decodes_to_the_frame_and_is_as_long_as_it_says():
    frame = mixed_frame()
    found = kc.select_clusters(frame)
    for model in found.models:
        pd.testing.assert_frame_equal(model.witness.decode(), frame)
        assert model.witness.bits == pytest.approx(model.bits, abs=4)


def test_an_array_decodes_and_its_damaged_code_is_refused_or_gives_data():
    X = mixed_frame(90)[["length", "width", "price", "coin"]].to_numpy(float)
    best = kc.select_clusters(X).best
    check_explanation(best, X)
    check_damaged(best.witness.code, rounds=200)


def test_the_rows_code_is_about_as_long_as_the_fit_promises():
    candidates = kc.select_clusters(mixed_frame(1000).drop(columns=["coin", "same"])).candidates
    for index, mixture in enumerate(candidates.mixtures):
        assert candidates.fit(index).data_bits == pytest.approx(mixture.fitted_bits, rel=0.01)


def test_the_probabilities_of_all_last_rows_sum_to_one():
    rng = np.random.default_rng(0)
    X = np.rint(rng.normal(size=(60, 2)) @ [[3, 2], [0, 2]]).astype(np.int64)
    best = kc.select_clusters(X).best
    model, data = best.model, best.subject.data
    ranges = [range(each.low, each.high + 1) for each in model.amounts.values()]

    def bits(rows):
        return measured(model, data.form.filled(np.array(rows))).data_bits

    alone = bits([data.values[0]] * 60) / 60
    others = [data.values[0]] * 59
    total = sum(2 ** (59 * alone - bits([*others, row])) for row in itertools.product(*ranges))
    assert total == pytest.approx(1, abs=1e-3)


def test_a_sample_has_the_same_clusters():
    frame = mixed_frame(600).dropna()
    sample = kc.select_clusters(frame).best.sample(0)
    assert sample.dtypes.equals(frame.dtypes)
    assert kc.select_clusters(sample).best.order == 3
