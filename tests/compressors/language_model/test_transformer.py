from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

from kcomplex.compressors.language_model.checkpoint import Checkpoint
from kcomplex.compressors.language_model.transformer import AttentionWindow, Transformer
from tests.compressors.language_model.tiny import float_logits, write_model

SHAPES = [
    {},
    {"tie_word_embeddings": True, "dtype": ml_dtypes.bfloat16, "num_key_value_heads": 6},
    {"head_dim": 96, "num_attention_heads": 4, "num_key_value_heads": 1, "dtype": np.float16},
    {"hidden_size": 128, "intermediate_size": 192, "num_attention_heads": 2},
]


def load(folder, **changes):
    config, weights = write_model(folder, **changes)
    return config, weights, Transformer(Checkpoint("tiny", folder, None), config["vocab_size"])


def random_tokens(count):
    return np.r_[0, np.random.default_rng(1).integers(1, 100, count - 1)].astype(np.int32)


def logits(model, batches, *workers):
    window = AttentionWindow(model, sum(map(len, batches)))
    return np.concatenate([z.copy() for batch in batches for z in window.feed(batch, *workers)])


def relative_error(found, expected):
    return (np.std(found[:, : expected.shape[1]] - expected, axis=1) / expected.std(axis=1)).max()


@pytest.mark.parametrize("shape", SHAPES)
def test_logits_are_those_of_the_float_model(tmp_path, shape):
    config, weights, model = load(tmp_path, **shape)
    tokens = random_tokens(120)
    assert relative_error(logits(model, [tokens]), float_logits(config, weights, tokens)) < 0.035


@pytest.mark.parametrize("shape", SHAPES)
def test_logits_are_the_same_bits_in_any_batches_and_threads(tmp_path, shape):
    model, tokens = load(tmp_path, **shape)[2], random_tokens(330)
    whole = logits(model, [tokens])
    assert np.array_equal(whole, logits(model, np.split(tokens, tokens.size)))
    assert np.array_equal(whole, logits(model, np.split(tokens, [1, 8, 21, 127, 129, 250])))
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(whole, logits(model, [tokens], pool.map, 3))


def test_a_full_window_keeps_the_opening_token_and_the_latest(tmp_path):
    config, weights, model = load(tmp_path, num_hidden_layers=1, tie_word_embeddings=True)
    tokens = random_tokens(250)
    kept = np.r_[0, tokens[129:]]  # After two slides of 64.
    expected = float_logits(config, weights, kept)
    assert relative_error(logits(model, [tokens])[192:], expected[64:]) < 0.025
    assert relative_error(float_logits(config, weights, tokens)[192:], expected[64:]) > 0.05
