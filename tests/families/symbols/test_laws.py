"""What every family for symbols must obey."""

import contextlib
import functools
import itertools
import math
import pickle

import numpy as np
import pytest

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
from kcomplex.data.value import as_data
from kcomplex.model.model import measured
from kcomplex.witness.methods import method_named
from planted.sources import markov_chain
from planted.strings import hidden_coins, noisy_template
from tests.laws import check_family

NAMES = ["iid", "markov", "tree", "periodic", "hidden", "grammar"]
WORDS = ["the ", "cat ", "sat ", "on ", "a ", "mat. ", "naïve ", "☃ "]
PLANTED = {
    "iid": np.random.default_rng(0).geometric(0.3, 3000),
    "markov": markov_chain(3000, 2, 3).values,
    "tree": "".join(np.random.default_rng(0).choice(WORDS, 800)),
    "periodic": noisy_template(40, 75, 0.05).values,
    "hidden": hidden_coins(3000, [0.01, 0.02], [0.1, 0.9]).values,
    "grammar": "".join(np.random.default_rng(1).choice(WORDS, 800)).encode(),
}
PATTERN = np.tile([0, 1, 1, 2, 0, 2, 2], 24)
PATTERN[[5, 50, 99]] = 1
FORMS = [
    PATTERN.astype(bool),
    PATTERN.astype(">i2").reshape(12, -1),
    np.array([np.nan, -0.0, 1e300])[PATTERN],
    np.array(["sun", "rain", ""])[PATTERN],
    np.array([1j, 2, 0])[PATTERN],
    np.array(["2020-01-01", "NaT", "1999-12-31"], "M8[D]")[PATTERN],
]


@functools.cache
def fits_of(name):
    return method_named(name).fits(as_data(PLANTED[name]))


def best_of(name):
    return min(fits_of(name), key=lambda fit: fit.bits)


@pytest.mark.parametrize("name", NAMES)
def test_witnesses_decode_and_quick_lengths_are_those_of_the_codes(name):
    check_family(method_named(name), PLANTED[name])
    for fit in fits_of(name):
        coded = measured(fit.model, as_data(PLANTED[name]))
        assert coded.parameter_bits == pytest.approx(fit.parameter_bits, abs=0.01)
        assert coded.data_bits == pytest.approx(fit.data_bits, abs=0.01)


@pytest.mark.parametrize("name", NAMES)
def test_symbols_may_be_of_any_type(name):
    for data in FORMS:
        for explanation in check_family(method_named(name), data, "fast", most=2):
            assert explanation.description.isprintable()


@pytest.mark.parametrize("name", NAMES)
def test_tiny_and_constant_data_get_valid_models_or_none(name):
    for data in ["a", "ab", "aba", "abab", "aabb", "aaaab", "a" * 99, np.array(2.5)]:
        if name == "iid" or method_named(name).fits(as_data(data), "fast"):
            check_family(method_named(name), data, "fast", most=3)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_that_was_read_is_the_model_that_was_written(name):
    model, writer = pickle.loads(pickle.dumps(best_of(name).model)), Coder()
    model.write(writer)
    code, rewriter = writer.finish().content, Coder()
    read = method_named(name).read_model(Coder(code), Setting(model.form))
    read.write(rewriter)
    assert rewriter.finish().content == code
    assert read.order == model.order
    np.testing.assert_equal(read.parameters, model.parameters)


@pytest.mark.parametrize("name", NAMES)
def test_samples_are_typical(name):
    fit, rng = best_of(name), np.random.default_rng(0)
    samples = [fit.model.sample(rng) for _ in range(3)]
    assert not np.array_equal(samples[0].raw, samples[1].raw)
    for sample in samples:
        bits = measured(fit.model, sample).data_bits
        assert bits == pytest.approx(fit.data_bits, rel=0.2)
        assert fit.model.refined_bits(sample) > bits - 20


def short_models(name):
    """A few models of strings of 8 bits. So short a string repays no tree or rule: borrow them."""
    form = as_data(np.zeros(8, np.uint8)).form
    source = markov_chain(600, 2, seed=0).values
    if name in ("iid", "periodic"):
        source = np.array([0, 1, 1, 0, 1, 1, 0, 0], np.uint8)
    fits = method_named(name).fits(as_data(source), "fast")
    if name == "markov":
        fits = fits[:8]
    for fit in fits[:: -(-len(fits) // 4)] + fits[-1:]:
        fit.model.form = form
        yield fit.model


@pytest.mark.parametrize("name", NAMES)
def test_probabilities_sum_to_one_and_so_do_the_refined_codes(name):
    for model in short_models(name):
        total = refined = 0.0
        for bits in itertools.product([0, 1], repeat=8):
            data, coder = model.form.filled(np.array(bits)), Coder()
            with contextlib.suppress(ValueError):
                model.encode(coder, data)
                total += 2**-coder.ideal_bits
                refined += 2 ** -model.refined_bits(data)
        assert refined < 1 + 1e-9
        # A grammar wastes all parses but the best.
        assert (0.05 if name == "grammar" else 1 - 1e-6) < total < 1 + 1e-6


@pytest.mark.parametrize("name", NAMES)
def test_damaged_codes_give_data_or_an_error(name):
    # The header is left whole, so that all the damage reaches this family's reader.
    data, rng, read = as_data(PLANTED[name]), np.random.default_rng(0), 0
    for fit in [best_of(name), *fits_of(name)[:: -(-len(fits_of(name)) // 5)]]:
        writer = Coder()
        fit.model.write(writer)
        fit.model.encode(writer, data)
        code = writer.finish().content
        for place in rng.integers(int(fit.parameter_bits) // 8 + 1, size=20):
            tail = code[place + 1 :] if rng.random() < 0.5 else rng.bytes(9999)
            with contextlib.suppress(ValueError):
                damaged = Coder(code[:place] + rng.bytes(1) + tail)
                assert method_named(name).read(damaged, Setting(data.form)).form == data.form
                read += 1
    assert read


@pytest.mark.parametrize("name", NAMES[1:])
def test_shuffled_data_loses_its_structure(name):
    data = as_data(PLANTED[name])
    shuffled = data.form.filled(np.random.default_rng(0).permutation(data.values))
    unordered = min(fit.bits for fit in method_named("iid").fits(data))
    assert best_of(name).bits < 0.9 * unordered
    fits = method_named(name).fits(shuffled)
    assert min((fit.bits for fit in fits), default=math.inf) > unordered - 20


@pytest.mark.parametrize("name", NAMES[1:])
def test_a_symbol_from_outside_the_alphabet_is_refused(name):
    model = best_of(name).model
    with pytest.raises(ValueError, match="impossible"):
        measured(model, model.form.filled(np.full(model.form.size, 7)))
