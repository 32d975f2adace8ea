import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kcomplex as kc
from kcomplex.bounds import frequencies

TEXTS = st.text("abc", min_size=4, max_size=60)


def conditionals(text, order):
    grams = Counter(text[at : at + order + 1] for at in range(len(text) - order))
    contexts = Counter(text[at : at + order] for at in range(len(text) - order))
    return {
        gram: (count / grams.total(), count / contexts[gram[:-1]]) for gram, count in grams.items()
    }


@given(text=TEXTS, order=st.integers(0, 3))
def test_entropy_is_its_definition(text, order):
    expected = -sum(share * math.log2(p) for share, p in conditionals(text, order).values())
    assert kc.entropy(text, order=order) == pytest.approx(expected)


@given(text=TEXTS, reference=TEXTS, order=st.integers(0, 2))
def test_relative_entropy_is_its_definition(text, reference, order):
    own, other = conditionals(text, order), conditionals(reference, order)
    expected = sum(
        share * math.log2(p / other[gram][1]) if gram in other else math.inf
        for gram, (share, p) in own.items()
    )
    assert kc.relative_entropy(text, reference, order=order) == pytest.approx(expected)
    assert kc.relative_entropy(text, reference, order=order, smoothing=0.5) < math.inf


@pytest.mark.parametrize("order", [0, 3, 9, 70, 150])
def test_long_strings_and_long_runs_are_counted_in_pieces(monkeypatch, order):
    monkeypatch.setattr(frequencies, "_CHUNK", 50)
    words = ["".join(each) for each in np.random.default_rng(0).choice(list("abc"), (3, 40))]
    text, reference = ("".join(np.random.default_rng(s).choice(words, 60)) for s in (1, 2))
    own, other = conditionals(text, order), conditionals(reference + text, order)
    expected = -sum(share * math.log2(p) for share, p in own.values())
    assert kc.entropy(text, order=order) == pytest.approx(expected)
    expected = sum(share * math.log2(p / other[gram][1]) for gram, (share, p) in own.items())
    assert kc.relative_entropy(text, reference + text, order=order) == pytest.approx(expected)
