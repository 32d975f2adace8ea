import concurrent.futures
import json
import math
import multiprocessing
from pathlib import Path

import numpy as np
import pandas
import pytest
import zstandard
from hypothesis import given

import kcomplex as kc
from kcomplex.data import blocks
from planted.sources import coin
from tests.inputs import inputs
from tests.laws import assert_same, check_witness

CORPORA = Path(__file__).parents[2] / "corpora"
PROSE = (CORPORA / "prose.txt").read_bytes()
EFFORTS = ["fast", "default", "best"]
SPECIAL = np.array([np.nan, -0.0, np.inf, -np.inf, 5e-324, 1.5] * 4)


@pytest.mark.parametrize(
    "data", [b"", "", np.zeros(0), np.zeros((0, 3), bool), b"a", "a", [7]], ids=repr
)
def test_nothing_and_one_symbol_take_a_few_bits(data):
    estimate = kc.complexity(data)
    assert estimate.bits <= 32
    check_witness(estimate.witness, data)


def test_no_input_is_too_short_and_no_tail_is_dropped():
    assert kc.complexity("1" * 10).bits < kc.complexity("1001011100").bits
    assert kc.complexity("0" * 23).bits < kc.complexity("0" * 12 + "10110100110").bits


def test_ideal_bits_tell_short_strings_apart():
    rows = np.random.default_rng(0).integers(0, 2, (300, 64))
    assert len({kc.complexity("".join(map(str, row))).ideal_bits for row in rows}) >= 100


def test_uniform_floats_keep_their_53_bits():
    assert 52.9 < kc.complexity(np.random.default_rng(0).random(1000)).bits / 1000 < 53.6


@pytest.mark.parametrize(
    "data",
    [
        [1, 11, 111, 1111],
        [11, 1, 1111, 111],
        SPECIAL,
        SPECIAL.astype(">f4"),
        np.asfortranarray(np.arange(60).reshape(6, 10)),
        np.arange(100)[::-3],
        np.array([True, False] * 9),
        np.array([-(2**63), 2**63 - 1] * 20),
        np.array([0, 2**64 - 1] * 20, np.uint64),
        pandas.Series([1.5, 2.5]),
        ["ab", "c"],
        "naïve ☃",
        "\ud800 alone",
        "\ufeffone\r\ntwo\r\n",
    ],
    ids=lambda data: ascii(data)[:20],
)
@pytest.mark.parametrize("effort", EFFORTS)
def test_every_value_decodes_bit_for_bit(data, effort):
    check_witness(kc.complexity(data, effort=effort).witness, data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([[1, 2], [3]], "ragged"),
        ({"a": 1}, "is a dict"),
        (None, "NoneType"),
    ],
)
def test_what_cannot_be_measured_is_refused(data, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        kc.complexity(data)


@pytest.mark.parametrize(
    "option", [{"effort": "max"}, {"compressor": "gzip"}, {"n_jobs": 0}, {"precision": -1}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        kc.complexity(np.ones(3), **option)


def test_a_list_of_64_bit_words_is_unsigned():
    assert_same(kc.complexity([2**64 - 1, 7]).witness.decode(), np.uint64([2**64 - 1, 7]))


def test_a_str_is_text_and_a_path_is_a_file():
    path = CORPORA / "prose.txt"
    assert kc.complexity(str(path)).witness.decode() == str(path)
    assert kc.complexity(path).witness.decode() == PROSE


def test_precision_rounds_and_the_witness_says_to_what():
    values = np.random.default_rng(0).normal(size=2000)
    estimate = kc.complexity(values, precision=0.25)
    assert np.array_equal(estimate.witness.decode(), np.rint(values * 4) / 4)
    assert estimate.bits < 2000 * math.log2(4 * math.sqrt(2 * math.pi * math.e)) * 1.03 + 300


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_a_far_repeat_is_found(effort):
    block = np.random.default_rng(0).bytes(3_000_000)
    assert kc.complexity(block * 2, effort=effort).bits < 1.002 * 8 * len(block)


@pytest.mark.parametrize("effort", EFFORTS)
def test_random_bytes_cost_little_over_their_size(effort):
    assert (
        0
        < kc.complexity(np.random.default_rng(0).bytes(50_000), effort=effort).bits - 400_000
        <= 64
    )


@pytest.mark.parametrize("size", [100, 4000, 30_000, 100_000])
def test_our_header_is_no_longer_than_zstds_own(size):
    raw = np.random.default_rng(0).bytes(size) * 2
    assert kc.complexity(raw, compressor="zstd").bits <= 8 * len(zstandard.compress(raw, 19))


def test_a_coin_costs_its_entropy():
    flips = coin(100_000, 0.1).values
    for data in (flips, flips.astype(float), "".join(map(str, flips))):
        assert 0 < kc.complexity(data).bits - flips.size * kc.entropy(flips) <= 100


def test_given_data_is_free():
    noise = np.random.default_rng(0).bytes(1024)
    assert kc.complexity(noise, given=noise).bits <= 64
    edited = PROSE[:1500] + b"an insertion" + PROSE[1500:]
    assert kc.complexity(edited, given=PROSE).bits < 300


def test_the_corpora_cost_about_their_entropy():
    files = json.loads((CORPORA / "manifest.json").read_text())["files"]
    for name in ("constant", "periodic", "coin", "markov"):
        entropy_bits = files[f"{name}.txt"]["entropy_bits"]
        assert (
            entropy_bits < kc.complexity(CORPORA / f"{name}.txt").bits < 1.01 * entropy_bits + 150
        )


@given(data=inputs())
def test_surprisal_has_the_datas_shape_and_sums_to_the_bound(data):
    bits = kc.surprisal(data)
    assert bits.shape == (data.shape if isinstance(data, np.ndarray) else (len(data),))
    assert (bits >= 0).all()
    assert not bits.size or bits.sum() == pytest.approx(kc.complexity(data).bits)


@pytest.mark.parametrize(
    "data",
    [
        PROSE,
        PROSE.decode() + "é☃" * 300,
        np.arange(900).reshape(30, 30) % 11,
        np.arange(900.0).reshape(2, 450),
    ],
    ids=type,
)
def test_blocks_decode_and_do_not_depend_on_the_workers(data, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1000)
    one, two = (kc.complexity(data, given=PROSE, n_jobs=jobs) for jobs in (1, 2))
    assert len(one.witness.seal.checksums) > 2
    assert one.witness.code == two.witness.code
    check_witness(one.witness, data, given=PROSE)


@pytest.mark.parametrize("size", [2000, 2001])
def test_bytes_a_file_and_a_stream_give_the_same_code(size, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1000)
    path = tmp_path / "file"
    path.write_bytes(PROSE[:size])
    with path.open("rb") as stream:
        codes = {kc.complexity(each).witness.code for each in (PROSE[:size], path, stream)}
    assert len(codes) == 1
    assert_same(kc.Witness(codes.pop()).decode(), PROSE[:size])


def test_progress_rises_to_its_total():
    seen = []
    kc.complexity(PROSE * 50, progress=lambda done, total: seen.append(done / total))
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1)


def _bits(size):
    return kc.complexity(PROSE[:size]).bits


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_children_get_the_same_answers():
    sizes = range(1000, 3000, 100)
    expected = list(map(_bits, sizes))
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        assert list(threads.map(_bits, sizes)) == expected
    child = multiprocessing.get_context("fork").Process(
        target=lambda: exit(list(map(_bits, sizes)) != expected)
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0
