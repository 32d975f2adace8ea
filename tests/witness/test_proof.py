import bz2
import gzip
import itertools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kcomplex as kc
from kcomplex.bounds.policy import NAMED
from tests.inputs import inputs
from tests.laws import assert_same, check_damaged, check_witness

GENERAL = ["stored", "lz4", "zstd", "zlib", "bz2", "lzma", "mixing"]
PROSE = b"It was the best of times, it was the worst of times, it was the age of wisdom. " * 9


@pytest.mark.parametrize("compressor", NAMED)
@given(data=inputs())
def test_every_compressor_decodes_or_declines(compressor, data):
    try:
        estimate = kc.complexity(data, compressor=compressor)
    except ValueError as error:
        if compressor in GENERAL or "has no code for this data" not in str(error):
            raise
    else:
        assert estimate.bits == estimate.witness.bits
        check_witness(estimate.witness, data)


@pytest.mark.parametrize(("effort", "examples"), [("fast", 100), ("default", 300), ("best", 60)])
def test_every_effort_decodes_and_never_loses_to_the_raw_data(effort, examples):
    @settings(max_examples=examples)
    @given(data=inputs())
    def check(data):
        estimate = kc.complexity(data, effort=effort)
        check_witness(estimate.witness, data)
        assert estimate.bits == min(estimate.candidates.values()) <= estimate.raw_bits + 80
        assert estimate.ideal_bits <= estimate.bits

    check()


@pytest.mark.parametrize("compressor", [None, *GENERAL])
@given(data=inputs(), known=inputs(), same=st.booleans())
@example(data=b"\0\0\0\0\1", known=b"\2", same=False)  # A given byte that the data lacks.
def test_conditional_codes_decode(compressor, data, known, same):
    known = data if same else known
    estimate = kc.complexity(data, given=known, compressor=compressor)
    check_witness(estimate.witness, data, given=known)
    if compressor is None:
        assert estimate.bits <= max(kc.complexity(data).bits, 64)


@pytest.mark.parametrize("compressor", [None, "counting", *GENERAL])
def test_no_code_is_a_prefix_of_another_so_kraft_holds(compressor):
    strings = ["".join(each) for n in range(8) for each in itertools.product("01", repeat=n)]
    everything = [*strings, *(each.encode() for each in strings), *(bytes([k]) for k in range(48))]
    everything += [np.array(list(map(int, each)), np.uint8) for each in strings]
    estimates = [kc.complexity(data, compressor=compressor) for data in everything]
    codes = sorted(
        "".join(f"{byte:08b}" for byte in each.witness.code)[: each.bits] for each in estimates
    )
    assert not any(longer.startswith(code) for code, longer in itertools.pairwise(codes))
    assert (
        sum(2.0**-each.bits for each in estimates)
        <= sum(2**-each.ideal_bits for each in estimates)
        <= 1
    )


@pytest.mark.parametrize("compressor", ["counting", *GENERAL])
@pytest.mark.parametrize(
    "data", [PROSE, PROSE.decode() + "☃", np.arange(600).reshape(20, 30) % 7], ids=type
)
def test_damaged_codes_give_data_or_a_value_error(compressor, data):
    check_damaged(kc.complexity(data, compressor=compressor).witness.code)


def test_a_few_bits_cannot_ask_for_a_gigabyte():
    code = kc.complexity(bytes(20_000_000), effort="fast").witness.code
    with pytest.raises(ValueError, match="max_bytes=16,777,216"):
        kc.Witness(code).decode()


def test_a_sealed_witness_refuses_wrong_decodings():
    witness = pickle.loads(pickle.dumps(kc.complexity(PROSE, given=PROSE[:100]).witness))
    assert witness.decode(PROSE[:100]) == PROSE
    with pytest.raises(ValueError, match="is conditional"):
        witness.decode()
    with pytest.raises(ValueError, match="given differs"):
        witness.decode(PROSE[1:101])
    with pytest.raises(ValueError, match=r"kcomplex 0\.0\.1 made this witness"):
        kc.Witness(witness.code, witness.seal._replace(version="0.0.1")).decode(PROSE[:100])
    stored = kc.complexity(PROSE, compressor="stored").witness
    with pytest.raises(ValueError, match="does not decode to what was measured"):
        kc.Witness(stored.code[:-1] + b"!", stored.seal).decode()


def test_the_users_own_compressor_is_checked_and_named():
    estimate = kc.complexity(PROSE, compressor=gzip)
    assert "conditional" in repr(estimate)
    check_witness(estimate.witness, PROSE, using=gzip)
    with pytest.raises(ValueError, match="using="):
        estimate.witness.decode()
    with pytest.raises(ValueError, match="using= differs"):
        estimate.witness.decode(using=bz2)

    class Lossy:
        compress = decompress = staticmethod(lambda raw: raw[:-1])

    with pytest.raises(ValueError, match="does not give the data back"):
        kc.complexity(PROSE, compressor=Lossy)


def test_witnesses_decode_on_a_processor_with_no_vector_extensions(tmp_path):
    rng = np.random.default_rng(0)
    x = np.arange(300.0)
    y = np.round(np.sin(x / 30) + 0.1 * rng.standard_t(3, x.size), 3) + 0.0
    samples = [
        PROSE + rng.bytes(300),
        rng.random(2000) < 0.1,
        rng.normal(0, 99, 3000).cumsum().astype(int),
    ]
    cases = [(kc.complexity(data).witness, None) for data in samples]
    cases.append((kc.select_curve(x, y).best.witness, x))
    script = (
        "import pickle, sys; cases = pickle.load(sys.stdin.buffer);"
        "pickle.dump([witness.decode(given) for witness, given in cases], sys.stdout.buffer)"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(cases), env=generic, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    for found, data in zip(pickle.loads(done.stdout), [*samples, y], strict=True):
        assert_same(found, data)
