import io
import json
import textwrap

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.bounds.explanation import Subject
from kcomplex.compressors.compressor import Job
from kcomplex.data.value import as_data
from kcomplex.families.rules.family import RULE
from planted import rules as made
from tests.laws import assert_same, check_damaged, check_family, check_witness

N = 3000
PI = made.constant_digits(N, "pi")
CUBIC = [3 * n**3 - 17 * n * n + 5 * n - 1000 for n in range(N)]
LCG = made.recurrence(N, [1664525], 1013904223, [12345], 2**32)
STATES = made.galois_states(N)
BITS = np.array(STATES, np.uint32).astype(np.uint8) & 1
THUE_MORSE = made.fixed_point(N, {"0": "01", "1": "10"})


def numbers(digits):
    return np.array([int(digit, 16) for digit in digits])


def spelt(bits, symbols):
    return "".join(symbols[bit] for bit in bits)


def generator(weights, constant, modulus, dtype=np.uint64):
    seeds = [(0x9E3779B97F4A7C15 * (k + 1)) % modulus for k in range(len(weights))]
    return np.array(made.recurrence(N, weights, constant, seeds, modulus), dtype)


def xorshift(state):
    state ^= state << 13 & 0xFFFFFFFF
    state ^= state >> 17
    return state ^ state << 5 & 0xFFFFFFFF


def fibonacci_register(state):
    return (state << 1 | (state & 0x80200003).bit_count() & 1) & 0xFFFFFFFF


def rule_of(data):
    """The estimate by a rule alone, which spares the tests the other compressors' time."""
    assert RULE.suits(Job(as_data(data)))
    estimate = kc.complexity(data, compressor="rule")
    check_witness(estimate.witness, data)
    return estimate


SEQUENCES = {
    "polynomial sequence of degree 3": np.array(CUBIC),
    "polynomial sequence of degree 7": np.arange(N) ** 7,
    "order 1 modulo 2^32": np.array(LCG),
    "order 1 modulo 2^31 - 1": generator([48271], 0, 2**31 - 1, np.int32),
    "order 1 modulo 2^64": generator([6364136223846793005], 1442695040888963407, 2**64),
    "order 1 modulo 2^64 - 59": generator([13891176665706064842], 0, 2**64 - 59),
    "order 1 modulo 1000000000000": generator([314159262221], 2718281829, 10**12),
    "order 1 modulo 134456": generator([8121], 28411, 134456),
    "order 2 modulo 2^32": generator([1103515246, 69069], 7, 2**32, np.uint32),
    "order 3 modulo 251": generator([17, 0, 101], 3, 251, np.uint8),
    "order 5 modulo 10": generator([3, 1, 0, 7, 1], 1, 10, np.int8),
    "order 32 modulo 2": BITS,
    "32-bit shift register": np.array(STATES),
    "states of a 32-bit shift": np.array(made.orbit(N, fibonacci_register, 1), np.uint32),
    "32-bit xorshift": np.array(made.orbit(N, xorshift, 2463534242)),
    "0 -> 01, 1 -> 10": numbers(THUE_MORSE),
    "0 -> 01, 1 -> 0": numbers(made.fixed_point(N, {"0": "01", "1": "0"})),
    "0 -> 01, 1 -> 02, 2 -> 0": numbers(made.fixed_point(N, {"0": "01", "1": "02", "2": "0"})),
    "0 -> 01, 1 -> 10,": numbers(THUE_MORSE[1:]),
    "written as 0011": np.array([(n & n >> 1).bit_count() & 1 for n in range(N)]),
    "digits of pi": numbers(PI),
    "digits of pi in base 2": numbers(made.constant_digits(N, "pi", 2)),
    "digits of e in base 16": numbers(made.constant_digits(N, "e", 16)),
    "digits of ln 2": numbers(made.constant_digits(N, "ln2")),
    "square root of 2": numbers(made.root_digits(N, 2)),
    "square root of 997": numbers(made.root_digits(N, 997)[2:]),
    "digits of 1234/99991": numbers(str(1234 * 10**N // 99991).zfill(N)),
    "period 37": np.resize(np.random.default_rng(0).integers(-50, 50, 37), N),
}


@pytest.mark.parametrize("words", SEQUENCES)
def test_a_sequence_is_found_and_named(words):
    estimate = rule_of(SEQUENCES[words])
    assert words in estimate.method + ","
    assert "exception" not in estimate.method
    assert estimate.bits <= 400


@pytest.mark.parametrize("words", SEQUENCES)
@pytest.mark.parametrize("places", [(0, 1, 2, 3, 4), (0, 9, 20, 45, 130), (1, 70, 999, 2000, -1)])
def test_five_exceptions_anywhere_are_paid_for(words, places):
    clean = SEQUENCES[words]
    data = clean.copy()
    for place in places:
        data[place] = clean[np.flatnonzero(clean != clean[place])[-1 - place % 7]]
    assert rule_of(data).bits <= kc.complexity(clean, compressor="rule").bits + 400


def wrapped(text, width, newline="\n"):
    return newline.join(textwrap.wrap(text, width)) + newline


def rows(items, width, space):
    lines = (space.join(map(str, items[k : k + width])) for k in range(0, len(items), width))
    return "\n".join(lines)


REPRESENTATIONS = {
    "digits": PI,
    "point": "3." + PI[1:] + "\n",
    "fraction": PI[1:].encode(),
    "wrapped": wrapped("3." + PI[1:], 70, "\r\n").encode(),
    "grouped": "3.\n" + rows(textwrap.wrap(PI[1:], 10), 5, " "),
    "digit list": str(numbers(PI).tolist()),
    "capitals": made.constant_digits(N, "pi", 16).upper(),
    "hexadecimal bytes": bytes.fromhex(made.constant_digits(N + 1, "pi", 16)[1:]),
    "flipped bits": made.constant_digits(N, "pi", 2).translate({48: "b", 49: "a"}),
    "large root": made.root_digits(N, 123456789),
    "22/7": str(22 * 10**200 // 7),
    "commas": ",".join(map(str, CUBIC)),
    "list": str(LCG),
    "lines": ("value\r\n" + "\r\n".join(map(str, LCG)) + "\r\n").encode(),
    "table": rows(LCG, 8, " "),
    "indented": json.dumps(LCG, indent=2),
    "padded": "".join(f"{number:010d}\n" for number in LCG),
    "aligned": "".join(f"{number:10d}\n" for number in LCG),
    "outgrown columns": rows([f"{number:8d}" for number in CUBIC], 5, " "),
    "hexadecimal": " ".join(f"{number:08x}" for number in LCG),
    "whole floats": "".join(f"{number}.0\n" for number in CUBIC),
    "savetxt": "".join(f"{number:.18e}\n" for number in CUBIC),
    "characters": np.array(list(PI)),
    "recurring": "0." + "142857" * 50,
    "wide numerals": " ".join(map(str, SEQUENCES["order 1 modulo 2^64"])),
    "Fibonacci": "\n".join(map(str, made.recurrence(3200, [1, 1], 0, [0, 1]))),
    "ninth powers": " ".join(str(n**9) for n in range(500)),
    "overflow": np.array(made.recurrence(N, [1, 1], 0, [0, 1], 2**64), np.uint64).view(np.int64),
    "signed": np.array(LCG, np.uint32).view(np.int32).tolist(),
    "floats": np.array(CUBIC, float),
    "decimals": np.array(CUBIC) / 100,
    "unit floats": np.array(LCG) / 2**32,
    "over the modulus": generator([9301], 49297, 233280) / 233280,
    "float32": np.arange(N, dtype=np.float32) ** 2,
    "big-endian": np.array(LCG, ">u4"),
    "matrix": np.array(LCG).reshape(30, -1),
    "dates": np.datetime64("2020-01-01") + 7 * np.arange(N),
    "words": np.array(LCG, "<u4").tobytes(),
    "cubic words": np.array(CUBIC).tobytes(),
    "booleans": BITS.astype(bool),
    "signs": 1.0 - 2 * BITS,
    "letters": spelt(BITS, "TH"),
    "blocks": spelt(BITS, "█ "),
    "names": np.array(["heads", "tails"])[BITS],
    "bit lines": wrapped(spelt(BITS, "01"), 64).encode(),
    "packed": np.packbits(BITS).tobytes(),
    "packed low": np.packbits(BITS, bitorder="little"),
    "packed word": np.packbits(numbers(made.fixed_point(N, {"0": "01", "1": "0"}))).tobytes(),
    "word": made.fixed_point(30_000, {"a": "ab", "b": "a"}) + "\n",
    "phrase": "tick, tock. " * 90,
}


@pytest.mark.parametrize("name", REPRESENTATIONS)
def test_a_rule_is_found_however_it_is_written(name):
    estimate = rule_of(REPRESENTATIONS[name])
    assert "exception" not in estimate.method
    assert estimate.bits <= 400


@pytest.mark.parametrize(
    ("data", "stray"),
    [(np.array(CUBIC, float), np.nan), (np.array(CUBIC, float), 0.1), (np.array(LCG), -(2**63))],
)
def test_an_exception_may_be_any_value(data, stray):
    changed = data.copy()
    changed[[0, 5, 77, 1000, -1]] = stray
    assert rule_of(changed).bits <= rule_of(data).bits + 400


def test_exceptions_in_text_may_be_any_character_or_number():
    assert "2 exceptions" in rule_of("x" + PI[1:50] + "☃" + PI[51:]).method
    root = made.root_digits(N, 749463)
    assert "2 exceptions" in rule_of(root[:12] + "x" + root[13:40] + "x" + root[41:]).method
    assert "1 exception" in rule_of("?" + spelt(BITS[1:], "az")).method
    assert "2 exceptions" in rule_of(str([-7, *LCG[1:-1], 10**30])).method


@pytest.mark.parametrize("number", [0, 1, 8, 30, 54, 90, 110, 150, 184, 204, 232, 255])
def test_an_automaton_costs_its_first_row(number):
    row = np.random.default_rng(number).integers(2, size=256, dtype=np.uint8)
    picture = made.automaton(number, row, 256)
    bits = rule_of(picture).bits
    assert bits <= 256 + 150
    picture[[0, 0, 0, 1, 200], [7, 8, 255, 100, 0]] ^= 1
    assert rule_of(picture).bits <= bits + 400


def test_an_automaton_in_other_guises():
    row = np.random.default_rng(0).integers(2, size=160, dtype=np.uint8)
    picture = made.automaton(30, row, 160)
    walled = picture.copy()
    for k in range(1, 160):
        walled[k] = made.automaton(30, np.pad(walled[k - 1], 1), 2)[1, 1:-1]
    text = "".join(spelt(cells, " #") + "\n" for cells in picture)
    guises = picture.T, 255 * picture, picture.tobytes(), np.packbits(picture, 1), walled
    for data in *guises, text, rows(picture.ravel(), 160, ","):
        estimate = rule_of(data)
        assert estimate.method == "elementary cellular automaton 30"
        assert estimate.bits <= 160 + 150


def test_an_automaton_in_a_file_costs_its_header_more():
    picture = made.automaton(30, np.random.default_rng(0).integers(2, size=160, dtype="u1"), 120)
    saved = io.BytesIO()
    np.save(saved, picture.astype(np.int64))
    pgm = b"P5\n160 120\n255\n" + (255 * picture).tobytes()
    pbm = b"P4\n160 120\n" + np.packbits(picture).tobytes()
    for file, head_bytes in (pgm, 15), (pbm, 11), (saved.getvalue(), 128):
        estimate = rule_of(file)
        assert estimate.method == "elementary cellular automaton 30"
        assert estimate.bits <= 160 + 150 + 10 * head_bytes
        check_damaged(estimate.witness.code, rounds=10)


@pytest.mark.parametrize("size", [20, 300, 20_000])
def test_mirrors_and_complements(size):
    half = np.random.default_rng(size).integers(4, size=size)
    seconds = {"mirror": half[::-1], "complement": 3 - half, "reverse complement": 3 - half[::-1]}
    for words, second in seconds.items():
        estimate = rule_of(spelt([*half, *second], "ACGT"))
        assert estimate.method.startswith(words)
        assert estimate.bits <= 2 * size + 90


def random_data(seed, size):
    rng = np.random.default_rng(seed)
    yield rng.bytes(size)
    yield rng.normal(size=size)
    yield rng.random(size) < 0.05
    yield rng.integers(2, size=(size // 8, 8))
    yield rng.integers(-1, 2, size).cumsum()
    yield spelt(rng.integers(10, size=size), "0123456789")
    yield str(rng.integers(1000, size=size).tolist())
    for top in 2, 3, 6, 100, 2**32, 2**63:
        yield rng.integers(top, size=size)


@pytest.mark.parametrize("size", [200, 1024, 20_000])
def test_random_data_has_no_rule(size):
    for seed in range(3):
        assert not any(RULE.fits(as_data(data)) for data in random_data(seed, size))


def test_long_arrays_of_wide_values_are_searched_safely():
    words = np.resize(np.array(["tick", "tock", "tack"]), 20_000)
    assert rule_of(words).method == "repetition with period 3"
    assert not RULE.fits(as_data(np.random.default_rng(0).normal(size=20_164) * 1j))


def test_any_small_input_gets_a_sound_code_or_none():
    rng = np.random.default_rng(0)
    for _ in range(300):
        letters = rng.choice(list("0011239-.,  \n\n[]a☃"), rng.integers(2, 6))
        text = "".join(np.resize(rng.choice(letters, rng.integers(1, 12)), rng.integers(1, 40)))
        dtype = rng.choice(["i1", "u1", "u8", "i8", "f2", "f8", "c16", "?", "U2", "m8[s]"])
        array = (np.frombuffer(text.encode(), np.uint8).astype(int) - 48).astype(dtype)
        for data in text, text.encode(), array:
            for fit in RULE.fits(as_data(data)):
                explanation = Subject(as_data(data)).explain(fit)
                check_witness(explanation.witness, data)
                assert as_data(explanation.sample(0)).form == fit.model.form


@pytest.mark.parametrize("words", list(SEQUENCES)[::2])
def test_damaged_rules_end(words):
    data = SEQUENCES[words][:700].copy()
    data[300] += 1
    check_damaged(rule_of(data).witness.code, rounds=30)


@pytest.mark.parametrize("name", ["grouped", "table", "ninth powers", "decimals", "words", "names"])
def test_damaged_representations_end(name):
    check_damaged(rule_of(REPRESENTATIONS[name]).witness.code, rounds=60)


def test_a_rule_is_the_structure_and_its_exceptions_the_noise():
    clean = np.array(LCG)
    data = clean.copy()
    data[::100] ^= 0xFFFF
    check_family(RULE, data)
    best = kc.structure_function(data, families=["rule"]).best
    assert best.description == "linear recurrence of order 1 modulo 2^32, with 30 exceptions"
    assert_same(best.centre, clean)
    assert np.count_nonzero(best.sample(0) != clean) == 30


def test_surprisal_falls_on_the_exceptions():
    bits = kc.surprisal(PI[:700] + "x" + PI[701:], effort="fast")
    assert np.flatnonzero(bits).tolist() == [0, 700]
