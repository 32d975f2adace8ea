"""Every reader, on bits that no encoder wrote.

CI runs this again with Numba's bounds checks on. For a longer run, set KCOMPLEX_FUZZ_ROUNDS.
"""

import contextlib
import os

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.data.value import as_data
from kcomplex.witness.header import begin_block
from kcomplex.witness.methods import METHODS
from kcomplex.witness.proof import whole_block

ROUNDS = int(os.environ.get("KCOMPLEX_FUZZ_ROUNDS", 150))
MAX_BYTES = 1 << 16
# Noise is next to never a payload of these formats. Their damaged codes are in test_proof.py.
CHECKED = ("lz4", "zstd", "zlib", "bz2", "lzma", "brotli", "unpacking")
BLANKS = [b"a", bytes(300), "a" * 70, np.zeros(5, bool), np.zeros(400, np.int64), np.zeros(90)]
BLANKS += [np.zeros((24, 20), np.uint8), np.zeros((9, 9, 3), np.uint16), np.zeros((50, 2), "f4")]
BLANKS += [np.zeros((), "f2"), np.zeros(20, "U2"), np.zeros(20, "M8[s]"), np.zeros(33, "u8")]
BLANKS += [np.zeros((6, 6), np.int16)]


def decoded(code, given):
    with contextlib.suppress(ValueError):
        found = kc.Witness(code).decode(given, max_bytes=MAX_BYTES)
        return None if isinstance(found, dict) else as_data(found)  # A folder is a dict.


@pytest.mark.parametrize("method", [name for name in METHODS if name != "own"])
def test_noise_after_a_sound_header_gives_data_of_that_form_or_a_value_error(method):
    rng, successes = np.random.default_rng(0), 0
    for turn in range(ROUNDS if method in CHECKED else 30 * ROUNDS):
        if successes and turn >= ROUNDS:  # A reader of few forms takes longer to meet one.
            break
        blank = as_data(BLANKS[turn % len(BLANKS)])
        coder = begin_block(whole_block(blank), method)
        # Mostly ones are mostly small numbers, which get past a reader's first checks.
        for bit in rng.random(200) < rng.choice([0.1, 0.5, 0.8, 0.95]):
            coder.flag(bit)
        code = coder.finish().content + rng.bytes(rng.choice([0, 100, 5000]))
        conditional = turn % 3 == 0 or method.startswith("given")
        found = decoded(code, rng.random(blank.values.size) if conditional else None)
        assert found is None or found.form == blank.form
        successes += found is not None
    # A reader that refused every code would pass the check above.
    assert successes > 0 or method in CHECKED


def test_any_bytes_give_data_within_the_limit_or_a_value_error():
    rng = np.random.default_rng(0)
    found = [decoded(rng.bytes(rng.integers(200)), None) for _ in range(20 * ROUNDS)]
    sizes = [each.values.size for each in found if each]
    assert 0 < max(sizes) <= MAX_BYTES
