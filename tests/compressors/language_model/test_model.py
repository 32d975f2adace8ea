import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kcomplex as kc
from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Job
from kcomplex.compressors.language_model.vocabulary import TokenVocabulary
from kcomplex.data.value import as_data
from tests.compressors.language_model.tiny import WORDS, sentence, write_model

TEXT = sentence(300)
PARTS = st.binary(max_size=40) | st.text().map(str.encode)
MIXTURES = st.lists(PARTS | st.sampled_from([b" the", b" Cat", b"<s>", b"\r\n"])).map(b"".join)


def stream_bits(lm, raw, given=b""):
    coder = Coder()
    with lm.stream(len(raw), given) as stream:
        stream.encode(coder, raw)
    return coder.ideal_bits


@pytest.fixture(scope="module", params=[True, False], ids=["byte level", "metaspace"])
def vocabulary(request, tmp_path_factory):
    config, _ = write_model(path := tmp_path_factory.mktemp("tokens"), byte_level=request.param)
    return TokenVocabulary(path / "tokenizer.json", config["vocab_size"])


@given(raw=MIXTURES)
def test_tokens_spell_any_bytes(vocabulary, raw):
    assert b"".join(vocabulary.pieces[token] for token in vocabulary.spell(raw)) == raw


def test_words_stay_whole_around_bytes_that_the_tokenizer_lacks(vocabulary):
    raw = b"on the" + b"\xff\x00" * 50 + b" cat" + "é日本".encode() * 20 + b" dog ran"
    pieces = [vocabulary.pieces[token] for token in vocabulary.spell(raw)]
    assert [piece for piece in pieces if len(piece) > 1] == [b" the", b" cat", b" dog", b" ran"]


@given(raw=MIXTURES, known=MIXTURES)
def test_any_bytes_decode_whatever_follows_the_code(lm, raw, known):
    coder = Coder()
    with lm.stream(len(raw), known) as stream:
        stream.encode(coder, raw)
    with lm.stream(len(raw), known) as stream:
        assert stream.decode(Coder(coder.finish().content + known), len(raw)) == raw


@given(code=st.binary(max_size=60))
def test_damaged_codes_give_data_or_a_value_error(lm, code):
    opening = kc.complexity(TEXT, compressor=lm).witness.code[:5]
    try:
        found = kc.Witness(opening + code).decode(using=lm)
    except ValueError:
        return
    assert len(found) == len(TEXT)


@pytest.mark.parametrize("data", [TEXT, TEXT.encode() + b"\xfe", TEXT + " naïve 日本"])
def test_the_model_wins_on_its_own_kind_of_text_and_says_so(lm, data):
    estimate = kc.complexity(data, compressor=lm)
    assert estimate.bits < kc.complexity(data).bits
    assert estimate.witness.decode(using=lm) == data
    for words in (repr(estimate), estimate.to_dict()["method"]):
        assert f"{lm.name} ({lm.parameters:,} weights), conditional on it" in words


@pytest.mark.parametrize(
    "data", [b"", bytes(100_000), np.random.default_rng(0).bytes(500), np.arange(300.0)],
    ids=["empty", "zeros", "noise", "array"],
)  # fmt: skip
def test_where_the_model_loses_the_result_is_the_usual_one(lm, data):
    assert kc.complexity(data, compressor=lm).witness == kc.complexity(data).witness


def test_long_binary_data_is_not_put_to_the_model(lm, monkeypatch):
    monkeypatch.setattr(kc.LanguageModel, "stream", None)
    noise = np.random.default_rng(0).bytes(5000)
    assert kc.complexity(noise, compressor=lm).method == "stored"
    assert lm.suits(Job(as_data(("déjà " + sentence(8)).encode("latin-1") * 200)))


def test_a_witness_refuses_other_weights(lm, folder, tmp_path):
    witness = kc.complexity(TEXT, compressor=lm).witness
    write_model(tmp_path, seed=1)
    with pytest.raises(ValueError, match="other weights"):
        witness.decode(using=kc.LanguageModel(tmp_path))
    with pytest.raises(ValueError, match=r"needs the language model .*tiny"):
        witness.decode()
    write_model(tmp_path, seed=0)
    assert witness.decode(using=kc.LanguageModel(tmp_path)) == TEXT


def test_repeats_beyond_the_window_are_nearly_free(lm):
    raw = sentence(1000).encode()
    assert stream_bits(lm, raw + b" " + raw) < 1.05 * stream_bits(lm, raw)
    assert stream_bits(lm, raw, given=raw) < 0.05 * stream_bits(lm, raw)


def test_a_far_repeat_is_taken_up_again_after_an_edit(lm):
    words = sentence(1000).split()
    edited = " ".join(word for at, word in enumerate(words) if at % 50 != 49).encode()
    assert stream_bits(lm, edited, given=" ".join(words).encode()) < 0.2 * stream_bits(lm, edited)


def test_a_skewed_choice_of_words_is_learnt(lm):
    words = np.random.default_rng(0).choice(WORDS[:2], 2000)
    assert stream_bits(lm, " ".join(words).encode()) < 1.3 * words.size


def test_given_text_is_context_and_never_lengthens_the_code(lm):
    longer = TEXT + " " + sentence(150, seed=5)
    alone, after = (kc.complexity(longer, given=each, compressor=lm) for each in (None, TEXT))
    assert after.method == lm.method
    assert after.bits < 0.5 * alone.bits
    assert after.witness.decode(TEXT, using=lm) == longer
    assert kc.complexity(longer, given="dog " * 500, compressor=lm).bits <= alone.bits


def test_surprisal_sums_to_the_bound_and_finds_the_odd_word(lm):
    text = TEXT + " é " + sentence(20, seed=2)
    bits = kc.surprisal(text, compressor=lm)
    assert bits.sum() == pytest.approx(kc.complexity(text, compressor=lm).bits)
    assert bits.size == len(text)
    assert text[1 + bits[1:].argmax()] == "é"


def test_distances(lm):
    texts = [TEXT, TEXT[:600] + "dog" + TEXT[603:], sentence(250, seed=3), ""]
    matrix = kc.distance_matrix(texts, compressor=lm)
    assert np.array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()
    assert matrix[0, 1] < 0.2 < 0.9 < matrix[0, 2] <= matrix[0, 3] == 1
    assert [kc.ncd(each, TEXT, compressor=lm) for each in texts] == matrix[0].tolist()


def test_progress_follows_the_model_and_can_stop_it(lm):
    shares = []

    def watch(done, total):
        shares.append(done / total)
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kc.complexity(sentence(1000), compressor=lm, progress=watch)
    assert len(set(shares)) > 5
    assert shares[-1] < 0.6


def test_threads_and_pickling_change_nothing(lm):
    witness = kc.complexity(TEXT, compressor=lm, n_jobs=1).witness
    assert kc.complexity(TEXT, compressor=lm, n_jobs=3).witness == witness
    assert kc.complexity(TEXT, compressor=pickle.loads(pickle.dumps(lm))).witness == witness


def test_a_witness_decodes_on_a_generic_processor(lm):
    # The given text goes through the model in a batch, and the rest token by token.
    text = TEXT + " " + sentence(150, seed=5)
    witness = kc.complexity(text, given=TEXT, compressor=lm).witness
    assert witness.seal.language_model
    script = (
        "import pickle, sys; witness, given, lm = pickle.load(sys.stdin.buffer);"
        " print(witness.decode(given, using=lm))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps((witness, TEXT, lm)),
        env=os.environ | {"NUMBA_CPU_NAME": "generic"},
        capture_output=True,
        check=True,
    )
    assert done.stdout.decode().strip() == text
