"""One chain over many short sequences."""

import numpy as np
import pandas
import pytest

import kcomplex as kc
from kcomplex.plots.canvas import new_figure
from tests.laws import check_damaged

PAGES = ["cart", "help", "home", "item"]
MOVES = np.array([[1, 1, 6, 2], [0, 1, 8, 1], [1, 2, 0, 7], [5, 0, 2, 3]]) / 10


def visits(count, seed=0):
    rng, found = np.random.default_rng(seed), []
    for length in rng.integers(1, 7, count):
        pages = [2]
        while len(pages) < length:
            pages.append(rng.choice(4, p=MOVES[pages[-1]]))
        found.append([PAGES[each] for each in pages])
    return found


def test_the_chain_is_found_and_no_move_crosses_from_one_sequence_to_the_next():
    selection = kc.select_markov(sequences := visits(2000))
    assert (selection.best.order, selection.alphabet) == (1, PAGES)
    assert selection.best.estimates == pytest.approx(MOVES, abs=0.06)
    assert selection.best.estimates[2, 2] == 0
    assert selection.transitions.loc[[()], "home"].item() == 1
    assert selection.predict_proba([]) == pytest.approx([0, 0, 1, 0], abs=0.01)
    last = selection.predict_proba(sequences[-1])
    assert np.array_equal(selection.predict_proba(), last)
    assert last == pytest.approx(MOVES[PAGES.index(sequences[-1][-1])], abs=0.06)
    assert selection.table.notna().all(axis=None)
    assert selection.plot(new_figure(6, 4).subplots()).get_images()


@pytest.mark.parametrize(
    "sequences",
    [
        visits(50),
        [[1, 2, 3], [], [3, 1]],
        [[0, 1, 1], [1, 0, 1]],
        [["a", None, "b"], ["b", 7]],
        [np.array([1, 2, 2], "u1"), np.array([2, 1], "u1")],
        ["ACGTTGCAAC", "GGTACCATGA", "TTACGGAC"],
        pandas.Series(visits(9)),
    ],
    ids=range(7),
)
def test_the_witness_gives_all_the_sequences_back(sequences):
    for model in kc.select_markov(sequences, max_order=2).models:
        assert list(map(list, model.witness.decode())) == list(map(list, sequences))
        assert model.witness.bits == pytest.approx(model.bits, abs=4)
        assert list(map(len, model.sample(0))) == list(map(len, sequences))
    check_damaged(model.witness.code, rounds=20)


def test_words_and_a_column_are_still_one_sequence():
    words = ["to", "be", "or", "not", "to", "be"]
    assert kc.select_markov(words).alphabet == ["be", "not", "or", "to"]
    assert kc.select_markov([[0], [1]] * 30).best.description.endswith("over 2 symbols")
