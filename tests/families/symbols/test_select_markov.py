import collections
import itertools
import json
import math

import numpy as np
import pandas
import pytest

import kcomplex as kc
from kcomplex.families.symbols import select_markov
from kcomplex.families.symbols.markov import order_bits
from kcomplex.plots.canvas import new_figure
from kcomplex.selection.criteria import CRITERIA
from planted.sources import markov_chain
from tests.laws import check_explanation


def test_the_true_order_is_chosen():
    right = []
    for order, symbols, seed in itertools.product(range(6), [2, 4], range(4)):
        found = kc.select_markov(markov_chain(10_000, order, symbols, seed).values).best.order
        assert type(found) is int
        right.append(found == order)
    assert np.mean(right) >= 0.95  # Two rows that are drawn nearly equal cannot be told apart.


def test_a_sparse_chain_over_many_symbols_is_not_taken_for_a_die():
    rng, values = np.random.default_rng(0), [0]
    successors = rng.integers(1000, size=(1000, 3))
    for pick in rng.integers(3, size=5000):
        values.append(successors[values[-1], pick])
    selection = kc.select_markov(values)
    assert selection.best.order == 1
    assert selection.predict_proba().max() > 0.1


@pytest.mark.parametrize(("symbols", "length"), [(6, 100), (26, 1000), (64, 1000), (256, 30_000)])
def test_a_fair_die_of_many_faces_has_no_memory(symbols, length):
    rolls = np.random.default_rng(0).integers(symbols, size=length)
    assert kc.select_markov(rolls).best.order == 0


@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_criterion_finds_a_clear_order(criterion):
    values = markov_chain(5000, 2, 3).values
    assert kc.select_markov(values, criterion=criterion).best.order == 2


def test_every_candidate_has_a_witness_and_every_cell_a_length():
    selection = kc.select_markov(markov_chain(500, 2, 3).values)
    assert set(selection.table.family) == {"markov", "tree"}
    assert not selection.table.isna().any().any()
    for model in selection.models:
        check_explanation(model)
    assert json.dumps(selection.to_dict()["best"])
    assert selection.structure_function().best.order == 2


@pytest.mark.parametrize(("criterion", "prior"), [("mixture", 0.5), ("prequential", 1)])
def test_lengths_are_those_of_predicting_each_symbol_in_turn(criterion, prior):
    text = "abracadabra" * 4
    scores = kc.select_markov(text, max_order=3, trees=False).scores(criterion)
    for order, score in enumerate(scores):
        bits = order * math.log2(5) + (criterion == "mixture") * (1 + order_bits(order))
        seen = collections.defaultdict(list)
        for at in range(order, len(text)):
            past = seen[text[at - order : at]]
            bits -= math.log2((past.count(text[at]) + prior) / (len(past) + 5 * prior))
            past.append(text[at])
        assert score == pytest.approx(bits)


def test_nml_at_order_zero_is_normalised_over_all_strings():
    def likelihood(string):
        return math.prod(string.count(symbol) / len(string) for symbol in string)

    whole = sum(map(likelihood, itertools.product("abc", repeat=6)))
    score = kc.select_markov("abacab", criterion="nml").model("markov", 0).score
    assert score - 1 - order_bits(0) == pytest.approx(math.log2(whole / likelihood("abacab")))


def test_a_tree_wins_where_few_contexts_matter():
    rng, text = np.random.default_rng(0), "b"
    for draw in rng.random(20_000):
        text += "a" if draw < (0.05 if text.endswith("a" * 9) else 0.8) else "b"
    selection = kc.select_markov(text)
    assert (selection.best.family, selection.best.order) == ("tree", 9)
    assert selection.predict_proba("b" + "a" * 9)[0] == pytest.approx(0.05, abs=0.02)
    assert kc.select_markov(text, max_order=4).table.order.max() == 4


@pytest.mark.parametrize(
    ("sequence", "order"),
    [
        ("a", 0),
        ("ab", 0),
        ([1, 2, 3], 0),
        ([7] * 50, 0),
        ("abc" * 50, 1),
        (b"aab" * 50, 2),
        ([True, False] * 20, 1),
    ],
)
def test_tiny_constant_and_exact_sequences(sequence, order):
    selection = kc.select_markov(sequence)
    assert selection.best.order == order
    check_explanation(selection.best, sequence)
    assert selection.transitions.sum(axis=1).to_numpy() == pytest.approx(1)
    assert selection.plot(new_figure(6, 4).subplots()).get_images()


def test_labels_stay_labels():
    selection = kc.select_markov(pandas.Series(["$sun$", "rain", "=1+1"] * 40))
    assert selection.transitions.loc[[("rain",)], "=1+1"].item() == 1
    assert selection.alphabet[selection.predict_proba().argmax()] == "$sun$"
    assert selection.alphabet[selection.predict_proba(["$sun$"]).argmax()] == "rain"
    labels = selection.plot(new_figure(6, 4).subplots()).get_xticklabels()
    assert r"\$sun\$" in [label.get_text() for label in labels]
    with pytest.raises(ValueError, match="lacks"):
        selection.predict_proba(["snow"])


def test_threads_change_nothing_and_progress_ends(monkeypatch):
    monkeypatch.setattr(select_markov, "_THREADED_LENGTH", 0)
    values, reports = markov_chain(2000, 3).values, []
    alone = kc.select_markov(values, n_jobs=1, progress=lambda *each: reports.append(each))
    assert np.array_equal(alone.scores(), kc.select_markov(values, n_jobs=2).scores())
    assert reports[-1] == pytest.approx((2, 2))


@pytest.mark.parametrize(
    ("sequence", "options", "message"),
    [
        ("", {}, "0 symbols"),
        (np.zeros((3, 3)), {}, "shape"),
        ([1.0, 2.0, np.nan], {}, r"sequence\[2\] is nan"),
        (np.linspace(0, 1, 100), {}, "select_arma"),
        ("abab", {"max_order": -1}, "max_order"),
        ("abab", {"criterion": "mdl"}, "choose from"),
        ("abab", {"trees": "no"}, "True or False"),
    ],
)
def test_bad_input_is_named(sequence, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kc.select_markov(sequence, **options)
