import json

import numpy as np
import pytest

import kcomplex as kc


def sticky(chances, states=2, seed=0):
    return np.cumsum(np.random.default_rng(seed).random(len(chances)) < chances) % states


@pytest.mark.parametrize(("chance", "states"), [(0.04, 2), (0.15, 2), (0.2, 3)])
@pytest.mark.parametrize("labels", [np.arange(3) * 2.5, np.array(["wet", "dry", "snow"])])
def test_symbols_that_tend_to_repeat_have_not_changed(chance, states, labels):
    values = labels[sticky(np.full(1500, chance), states)]
    found = kc.select_segments(values)
    assert (found.breaks, "Markov chain" in found.best.description) == ([], True)
    assert found.best.witness.decode().tolist() == values.tolist()
    assert len(kc.select_segments(values, memory=False).breaks) > 10


def test_a_change_in_how_long_they_stay_is_found():
    values = sticky(np.repeat([0.03, 0.3, 0.03], 800)).astype(float)
    values[[0, 50]] = np.nan
    found = kc.select_segments(values)
    assert found.breaks == pytest.approx([800, 1600], abs=40)
    assert found.best.estimates["transitions"][:, 0, 1] == pytest.approx(
        [0.03, 0.3, 0.03], abs=0.06
    )
    assert np.array_equal(found.best.witness.decode(), values, equal_nan=True)
    assert json.dumps(found.to_dict())
    assert len(kc.select_segments(values, max_segments=2).breaks) == 1


@pytest.mark.parametrize(
    ("series", "breaks"),
    [("ab" * 50 + "cd" * 50, [100]), (np.repeat([False, True, False], 60), [60, 120])],
)
def test_what_does_not_recur_is_a_change(series, breaks):
    assert kc.select_segments(series).breaks == breaks
