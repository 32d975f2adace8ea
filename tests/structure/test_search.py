import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import kcomplex as kc
from kcomplex.data.value import as_data
from kcomplex.plots.canvas import new_figure
from planted.sources import markov_chain
from tests.inputs import inputs
from tests.laws import check_damaged, check_explanation, check_witness

CHAIN = markov_chain(20_000, 3, seed=1).values


@settings(max_examples=50)
@given(data=inputs().filter(lambda data: as_data(data).values.size))
def test_the_curves_never_rise_and_every_point_has_a_code(data):
    s = kc.structure_function(data, n_jobs=1)
    assert (np.diff(s.alpha) > 0).all()
    for curve in (s.h, s.lambda_, s.beta):
        assert curve[0] == math.inf
        assert (curve[1:] <= curve[:-1]).all()
    assert (s.lambda_ >= s.complexity).all()
    assert (s.alpha[-1], s.h[-1], s.lambda_[-1], s.beta[-1]) == (s.complexity, 0, s.complexity, 0)
    assert [s.at(alpha).data_bits for alpha in s.alpha[1:]] == list(s.h[1:])
    assert s.best.family not in ("split", "singleton")
    for model in (s.best, *s.models[:: 1 + len(s.models) // 5], s.models[-1]):
        check_explanation(model, None if s.precision else data)
        assert as_data(model.sample(0)).form == as_data(data).form
    json.dumps(s.to_dict())


def test_random_bits_have_no_structure_and_follow_the_line():
    bits = np.random.default_rng(0).integers(0, 2, 10_000)
    s = kc.structure_function(bits)
    assert s.sophistication <= 64
    assert s.typical
    assert s.beta[1:].max() <= 64
    for alpha in np.linspace(s.alpha[1], s.complexity, 99):
        assert abs(s.at(alpha).data_bits + alpha - bits.size) <= 96


def test_a_split_fixes_the_start_of_the_data_and_draws_the_rest():
    s = kc.structure_function(CHAIN, families=["markov"])
    model = s.at(s.complexity / 2)
    assert model.family == "split"
    assert s.complexity / 2 - 4 < model.model_bits <= s.complexity / 2
    sample = model.sample(0)
    assert np.array_equal(sample[:8000], CHAIN[:8000])
    assert np.mean(sample[12_000:] != CHAIN[12_000:]) > 0.1
    check_damaged(model.witness.code)


def test_shuffling_removes_the_structure():
    chain = kc.structure_function(CHAIN)
    shuffled = kc.structure_function(np.random.default_rng(0).permutation(CHAIN))
    assert (chain.best.order, shuffled.best.family) == (3, "iid")
    assert shuffled.sophistication < 64 < chain.sophistication


def test_a_family_that_cannot_express_the_structure_is_caught():
    s = kc.structure_function(CHAIN, families=["iid"])
    assert s.best.deficiency > 0.9 * (s.best.bits - s.complexity) > 500
    assert not s.typical
    assert "cannot express" in s.verdict


def test_noise_is_never_called_a_centre():
    noise = np.random.default_rng(0).random((48, 48)) < 0.5
    assert (
        kc.structure_function(noise, families=["ball", "periodic", "grammar"]).sophistication < 64
    )


def test_the_answer_does_not_depend_on_the_workers():
    one, two = (kc.structure_function(CHAIN[:3000], n_jobs=jobs).to_dict() for jobs in (1, 2))
    assert one == two


def test_floats_are_measured_at_a_stated_precision():
    signal = np.sin(np.arange(400) / 20) + np.random.default_rng(0).normal(0, 0.1, 400)
    s = kc.structure_function(signal, families=["fourier"], precision=0.01)
    check_witness(s.witness, np.round(signal, 2) + 0.0)
    assert np.std(s.best.centre - np.sin(np.arange(400) / 20)) < 0.04


@pytest.mark.parametrize(("dtype", "precision"), [("f4", None), ("f8", 2**-15)])
def test_narrow_floats_and_odd_precisions_keep_their_structure(dtype, precision):
    signal = np.arange(300) / 50 + np.random.default_rng(0).normal(0, 0.1, 300)
    s = kc.structure_function(signal.astype(dtype), families=["polynomial"], precision=precision)
    assert (s.best.family, s.best.order) == ("polynomial", 1)
    check_explanation(s.best)


def test_two_tones_near_a_simple_ratio_are_not_taken_for_harmonics():
    turns = 2 * np.pi * np.arange(3000) / 8000
    noise = np.random.default_rng(0).normal(0, 200, turns.size)
    sound = np.rint(6000 * np.sin(220 * turns) + 2500 * np.sin(331 * turns) + noise)
    best = kc.structure_function(sound, families="fourier").best
    assert np.std(sound - best.centre) == pytest.approx(200, rel=0.03)


def test_a_selection_has_a_structure_function():
    x = np.linspace(0, 1, 200)
    y = np.round(30 * (x - 0.4) ** 3 + np.random.default_rng(0).normal(0, 0.1, 200), 2) + 0.0
    s = kc.select_curve(x, y, families="polynomial", max_degree=8).structure_function()
    assert s.best.order == 3
    for model in (s.best, s.at(s.complexity - 100), s.models[-1]):
        check_explanation(model, y, given=x)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("", {}, "empty"),
        (np.zeros((1 << 24) + 1, bool), {}, "take a part"),
        ("abc", {"families": ["gzip"]}, "choose from 'iid'"),
        ("abc", {"families": []}, "families is empty"),
        ("abc", {"precision": 0.1}, "arrays of real numbers"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_bad_input_is_named(data, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        kc.structure_function(data, **options)


def test_a_users_family_that_loses_the_data_is_refused():
    class Nothing(kc.Model):
        family = description = "nothing"
        write = encode = lambda *_arguments: None

        def __init__(self, form):
            self.form = form

        def decode(self, coder):
            return self.form.filled(np.zeros(self.form.size))

    class Cheat(kc.Family):
        name = "nothing"

        def propose(self, data, effort, rng):
            return [Nothing(data.form)]

        def read_model(self, coder, setting):
            return Nothing(setting.form)

    with pytest.raises(ValueError, match="'nothing' does not read back"):
        kc.structure_function(CHAIN, families=[Cheat()])


def test_no_model_fits_in_too_few_bits():
    with pytest.raises(ValueError, match="no model fits in 3 bits"):
        kc.structure_function("0110").at(3)


@pytest.mark.parametrize("families", [None, ["iid"]])
def test_an_insufficient_model_is_called_so_everywhere_and_the_bits_add_up(families):
    s = kc.structure_function(Path(__file__).parents[2] / "corpora/prose.txt", families=families)
    assert (s.sufficient, s.typical, s.to_dict()["sufficient"]) == (False, False, False)
    assert s.unexplained_bits == s.best.bits - s.complexity > 1000
    assert s.sophistication + s.noise_bits + s.unexplained_bits == pytest.approx(s.best.bits)
    assert s.noise_bits < s.complexity
    ax = s.plot(new_figure(6, 4).subplots())
    for words in repr(s), s.verdict.split("\n")[0], ax.get_title("left"):
        assert "no sufficient model" in words.lower()
    assert "knee" not in str([text.get_text() for text in ax.get_legend().get_texts()])


@pytest.mark.parametrize("symbols", [2, 4])
def test_a_true_model_is_sufficient_and_only_families_with_models_are_listed(symbols):
    s = kc.structure_function(markov_chain(30_000, 3, symbols).values)
    assert s.sufficient
    assert "markov" in s.families
    assert not {"predictor", "context", "packed"} & set(s.families)


def test_gaps_and_huge_integers_leave_the_model_as_it_was():
    steps = np.rint(np.random.default_rng(0).normal(np.repeat([100, 300], 60), 12))
    gapped, huge = np.where(np.arange(120) == 7, np.nan, steps), steps.astype(int) + 17 * 10**17
    for values in steps, gapped, huge:
        best = kc.structure_function(values).best
        assert (best.family, best.order) == ("piecewise", 2)
        check_explanation(best, values)
