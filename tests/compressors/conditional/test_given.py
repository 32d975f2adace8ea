"""Given values shorten the code by about what theory says, and every such code decodes."""

import functools
import io
import math

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

import kcomplex as kc
from kcomplex.data import blocks, given
from tests.laws import check_damaged, check_witness

RNG = np.random.default_rng(0)
N = 3000
A, B, C = RNG.normal(size=(3, N))
BITS, OTHER_BITS = A > 0, B > 0
LETTERS = RNG.integers(0, 30, N)
ANGLE = RNG.uniform(0, 2 * np.pi, N)
ROWS, COLUMNS = np.mgrid[:48, :64]
SMOOTH = 128 + 60 * np.sin(ROWS / 5 + np.sin(COLUMNS / 4) * 2)
GREY = (SMOOTH + RNG.normal(0, 9, SMOOTH.shape)).astype("u1")
COLOUR = np.dstack([GREY, GREY // 2, RNG.integers(0, 40, GREY.shape, "u1") + GREY // 3])
SPECKLED = GREY > 128
GAPPY = np.where(C > 1.7, np.nan, A + B / 8).round(2)


def wav(samples):
    wavfile.write(stream := io.BytesIO(), 8000, (500 * samples).astype("i2"))
    return stream.getvalue()


# The data, what is given, the least bits that it saves for each value, and words of the method.
CASES = {
    "negation": (BITS, ~BITS, 0.98, "counting"),
    "other types": (BITS.astype("f4"), np.where(BITS, "no", "yes"), 0.98, "counting"),
    "text": ("".join("ab"[int(bit)] for bit in BITS), BITS, 0.98, "counting"),
    "cipher at a lag": (np.roll(LETTERS, 11), RNG.permutation(30)[LETTERS], 4.7, "lag 11"),
    "parity of two": (BITS ^ OTHER_BITS, (BITS, OTHER_BITS * 0.5), 0.98, "2 of 2"),
    "both neighbours": (np.roll(BITS, 1) ^ np.roll(BITS, -1), BITS, 0.97, "counting"),
    "own past too": (np.cumsum(BITS) % 2, BITS, 0.98, "counting"),
    "a label from an amount": (A + B / 3 > 0, A, 0.55, "counting"),
    "an amount from a label": ((B + RNG.permutation(30)[LETTERS]).round(1), LETTERS, 2.6, ""),
    "a value for each row": (np.repeat(LETTERS[:500], 6).reshape(-1, 6), -LETTERS[:500], 0.5, ""),
    "line": (A + B / 2, A.astype("f4"), 1.1, "linear prediction"),
    "lead": ((A + B / 2).round(2), np.roll(A, 40), 1.1, "lag -40"),
    "excerpt": ((A + B / 2)[700:1900].round(2), A, 1.05, "lag -700"),
    "wave": ((np.sin(3 * ANGLE) + B / 20).round(3), ANGLE, 2.9, "linear prediction"),
    "ring": (np.cos(ANGLE) + A / 20, np.sin(ANGLE) + B / 20, 1.1, "histogram"),
    "columns": ((A - 2 * B + C / 4).round(2), np.c_[np.sort(C), A, B], 3.0, "2 of 3"),
    "frame": (
        (A + BITS[::-1] * 3 + C / 4).round(2),
        pd.DataFrame({"a": A, "b": BITS[::-1]}),
        2.1,
        "",
    ),
    "gaps": (GAPPY, np.where(C < -2, np.inf, A), 2.3, "linear prediction"),
    "channels": (np.c_[A + C / 9, B - C / 9].round(2), np.c_[B, A], 3.0, "2 channels"),
    "times": ((A * 1e6).astype("m8[s]"), np.datetime64(0, "ns") + (A * 1e9).astype("i8"), 15, ""),
    "moved picture": (np.roll(255 - GREY, (2, -3), (0, 1)), GREY / 255, 4.5, ""),
    "colour from grey": (COLOUR, (GREY + RNG.normal(0, 2, GREY.shape)), 0.5, "neighbouring pixels"),
    "bilevel": (SMOOTH > 128, np.roll(SPECKLED, 2), 0.03, "bilevel"),
    "sound files": (wav(A + B / 9), wav(np.c_[C, A]), 1.4, "WAV"),
}


@functools.cache
def estimate(name):
    return kc.complexity(CASES[name][0], given=CASES[name][1])


@pytest.mark.parametrize("name", CASES)
def test_the_dependence_is_found_and_the_code_decodes(name):
    data, known, rate, words = CASES[name]
    size = np.size(data) if isinstance(data, np.ndarray) else len(data)
    assert kc.complexity(data).bits - estimate(name).bits > rate * size
    assert words in estimate(name).method
    assert "given" in estimate(name).method
    check_witness(estimate(name).witness, data, given=known)


@pytest.mark.parametrize("name", CASES)
def test_damaged_codes_give_data_or_a_value_error(name):
    check_damaged(estimate(name).witness.code, rounds=25, given=CASES[name][1])


@pytest.mark.parametrize("name", ["negation", "ring", "gaps", "colour from grey", "sound files"])
def test_efforts_are_ordered_and_surprisal_sums_to_the_bound(name):
    data, known, *_ = CASES[name]
    fast, best = (kc.complexity(data, given=known, effort=each) for each in ("fast", "best"))
    assert best.bits <= estimate(name).bits <= fast.bits
    check_witness(best.witness, data, given=known)
    assert kc.surprisal(data, given=known).sum() == pytest.approx(estimate(name).bits)


def test_surprisal_points_at_the_value_that_breaks_the_relation():
    data = (A + B / 50).round(2)
    data[1234] = -data[1234] + 1
    assert kc.surprisal(data, given=A)[10:].argmax() + 10 == 1234


@pytest.mark.parametrize("share", [0.01, 0.2])
def test_flipped_bits_cost_their_entropy(share):
    flipped = np.random.default_rng(1).permutation(N) < share * N
    entropy = -N * sum(p * math.log2(p) for p in (share, 1 - share))
    assert entropy < kc.complexity(BITS, given=BITS ^ flipped).bits < entropy + 80


ODD = [
    np.zeros(0), np.float64(3), np.full(40, np.nan), np.zeros(40), A[:1], A[:3], A[:40] * 1e300,
    A[:40] * 1e-310, A[:40].astype("f2"), A[:40] + 1j * B[:40], A[:40].astype(">f8"), b"abc" * 9,
    np.uint64(2**64 - 50) + LETTERS[:40].astype("u8"), A[:40].reshape(2, 4, 5), "é" * 39 + "x",
    np.where(BITS[:40], 1e308, -1e308), GREY[:8, :10], SPECKLED[:5, :8],
]  # fmt: skip


@pytest.mark.parametrize("data", ODD, ids=range(len(ODD)))
def test_any_pair_decodes_and_costs_no_more_than_the_data_alone(data):
    alone = kc.complexity(data).bits
    for known in ODD:
        found = kc.complexity(data, given=known)
        assert found.bits <= max(alone, 64)
        check_witness(
            found.witness,
            data if np.ndim(data) or len(str(data)) > 3 else np.array(data),
            given=known,
        )


def test_a_list_of_rows_is_still_one_array():
    for rows in GREY.tolist(), list(GREY):
        assert [part.values.shape for part in given.as_given(rows).parts] == [GREY.shape]


@pytest.mark.parametrize("known", [A, [C, A], np.c_[C, A]], ids=["one", "rows", "columns"])
def test_each_block_of_long_data_sees_its_own_part_of_the_given_values(monkeypatch, known):
    for module in blocks, given:
        monkeypatch.setattr(module, "BLOCK_BYTES", 8 * 1100)
    data = (A + B / 30).round(2)
    found = kc.complexity(data, given=known)
    assert found.bits < kc.complexity(data).bits - 4.5 * N
    check_witness(found.witness, data, given=known)


@pytest.mark.parametrize("most", [2, 40, 10**6])
def test_a_series_given_itself_backwards_is_nearly_free(most):
    values = np.random.default_rng(0).integers(0, most, 3000)
    found = kc.complexity(values, given=values[::-1])
    assert found.bits < kc.complexity(values, given=values + 1).bits + 50
    assert "backwards" in found.method
    assert np.array_equal(found.witness.decode(given=values[::-1]), values)
