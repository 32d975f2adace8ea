import numpy as np
import pytest

import kcomplex as kc
from tests.laws import check_witness

# Where each library's buffers, windows and blocks end.
EDGES = {
    "lz4": [1 << 16, 1 << 22],
    "zstd": [1 << 10, 1 << 17, 1 << 20, 1 << 22],
    "zlib": [1 << 14, 1 << 15, 1 << 16, 1 << 21],
    "bz2": [1 << 15, 3 << 15, 700_000, 899_981, 1_800_000],
    "lzma": [1 << 15, 1 << 16, 1 << 21],
    "stored": [16, 1 << 22],
    "counting": [1 << 10, 1 << 18, 1 << 21],
    "mixing": [1 << 16, 1 << 20],
}


def phrases(size, seed=0):
    rng = np.random.default_rng(seed)
    words = rng.integers(97, 123, (500, 8), np.uint8)
    return words[rng.integers(500, size=size // 8 + 1)].tobytes()[:size]


@pytest.mark.parametrize(
    ("name", "edge"), [(name, edge) for name, edges in EDGES.items() for edge in edges]
)
def test_round_trips_on_both_sides_of_each_buffer_and_block(name, edge):
    for size in (edge - 1, edge, edge + 1):
        data = phrases(size)
        assert kc.complexity(data, compressor=name, effort="fast").witness.decode() == data


@pytest.mark.parametrize("size", [699_999, 2_000_000])
def test_bz2_decodes_runs_that_its_first_stage_lengthens_or_shortens(size):
    for data in (bytes(size), np.repeat(np.arange(size // 4 + 1) % 251, 4).astype("u1")[:size]):
        check_witness(kc.complexity(data, compressor="bz2").witness, data)


@pytest.mark.parametrize("size", [300_000, 600_000, 3_000_000])
def test_the_fast_effort_sees_all_of_a_large_given_input(size):
    old = np.random.default_rng(0).bytes(size)
    new = old[: size // 3] + b"!!" + old[size // 3 : -999] + old[-900:]
    estimate = kc.complexity(new, given=old, effort="fast")
    assert estimate.bits < 20_000
    check_witness(estimate.witness, new, given=old)
