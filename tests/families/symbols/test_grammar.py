import functools
import math
import pydoc_data.topics
import zlib

import numpy as np
import pytest

from kcomplex.data.value import as_data
from kcomplex.families.symbols.grammar import GRAMMAR
from kcomplex.families.symbols.lexicon import MAX_PHRASE, Lexicon
from kcomplex.families.symbols.repair import merge_rounds
from kcomplex.families.symbols.tree import TREE
from tests.laws import check_family


def spelt(lexicon):
    rows = zip(lexicon.phrases().tolist(), lexicon.lengths, strict=True)
    return [row[:length] for row, length in rows]


@pytest.mark.parametrize("seed", range(5))
def test_the_parse_is_the_cheapest_of_all(seed):
    lexicon = Lexicon(2, [np.array([[0, 0], [0, 1], [1, 0]]), np.array([[0, 4], [3, 0], [3, 3]])])
    rng, phrases = np.random.default_rng(seed), spelt(lexicon)
    string, costs = rng.integers(2, size=30, dtype=np.int32), rng.uniform(1, 5, len(phrases))

    @functools.cache
    def least(at):
        rest = string[at:].tolist()
        ways = zip(phrases, costs, strict=True)
        fitting = [(p, c) for p, c in ways if rest and rest[: len(p)] == p[: len(rest)]]
        return min((c + least(at + len(p)) for p, c in fitting), default=0)

    tokens = lexicon.parse(string, costs)
    assert [symbol for token in tokens for symbol in phrases[token]][:30] == string.tolist()
    assert costs[tokens].sum() == pytest.approx(least(0))


def test_merging_runs_loses_no_symbol():
    rng = np.random.default_rng(0)
    indices = np.repeat(np.arange(200, dtype=np.int32) % 3, rng.integers(1, 300, 200))
    rounds = list(merge_rounds(indices, 3))
    assert len(rounds) > 3
    for lexicon, counts in rounds:
        assert counts @ lexicon.lengths == indices.size
        assert lexicon.lengths.max() <= MAX_PHRASE


def test_planted_words_are_the_lexicon():
    words = ["alpha", "BETA", "0123456", "?!"]
    text = "".join(np.random.default_rng(0).choice(words, 2000))
    best = min(check_family(GRAMMAR, text), key=lambda each: each.bits)
    assert best.parameters == pytest.approx(dict.fromkeys(words, 0.25), abs=0.05)
    assert best.data_bits == pytest.approx(2000 * math.log2(len(words)), rel=0.01)


@pytest.mark.parametrize("family", [GRAMMAR, TREE])
def test_english_is_shorter_than_by_zlib_and_mostly_noise(family):
    # Python's own manual, with its words shuffled: in order, it repeats whole paragraphs.
    words = " ".join(pydoc_data.topics.topics.values()).split()[:10_000]
    text = " ".join(np.random.default_rng(0).permutation(words)).encode()
    best = min(family.fits(as_data(text)), key=lambda fit: fit.bits)
    assert best.bits / 2 < best.data_bits < best.bits < 8 * len(zlib.compress(text, 9))
