"""Bombs, damaged files and damaged codes. For a longer run, set KCOMPLEX_FUZZ_ROUNDS."""

import bz2
import contextlib
import gzip
import lzma
import os
import tracemalloc
import zlib

import numpy as np
import pytest
import zstandard

import kcomplex as kc
from kcomplex.bounds.packed_groups import Groups
from kcomplex.coding.coder import Coder
from kcomplex.compressors.packed import limits
from kcomplex.compressors.packed.members import describe, unpack
from kcomplex.compressors.packed.recipe_code import RecipeWriter, rebuild
from tests.compressors.packed.writers import OF_PROSE, OTHERS, PROSE, zipped

ROUNDS = int(os.environ.get("KCOMPLEX_FUZZ_ROUNDS", 150)) // 10
WRITERS = {name: write for name, (_, write) in OF_PROSE.items()} | OTHERS


def coded(raw):
    root, coder = unpack(raw), Coder()
    writer = RecipeWriter(coder, Groups(root).number)
    writer.write(root)
    return coder.finish().content, writer.groups


def damaged(raw, rng):
    """Headers and ends are hit as often as all the rest."""
    raw = bytearray(raw)
    for _ in range(rng.integers(1, 4)):
        at = int(rng.choice([rng.integers(60), -rng.integers(120), rng.integers(1 << 20)]))
        at %= max(len(raw), 1)
        size, put = [(1, rng.bytes(1)), (1, b"\xff"), (4, bytes(4)), (9, b""), (1 << 20, b"")][
            rng.choice(5, p=[0.5, 0.15, 0.15, 0.1, 0.1])
        ]
        raw[at : at + size] = put
    return bytes(raw)


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_still_rebuilt(name, capfd):
    rng, sound = np.random.default_rng(0), WRITERS[name]()
    for _ in range(ROUNDS):
        code, groups = coded(raw := damaged(sound, rng))
        assert rebuild(Coder(code), groups, len(raw)) == raw
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_recipe_or_content_gives_bytes_or_a_value_error(name):
    rng, raw = np.random.default_rng(0), WRITERS[name]()
    code, groups = coded(raw)
    for turn in range(ROUNDS):
        pair = (damaged(code, rng) + rng.bytes(99), groups)
        pair = pair if turn % 3 else (code, [bytearray(damaged(each, rng)) for each in groups])
        with contextlib.suppress(ValueError):
            assert len(rebuild(Coder(pair[0]), pair[1], len(raw))) <= 4097 * len(raw)


def test_a_damaged_witness_is_refused_or_gives_the_file():
    rng, raw = np.random.default_rng(0), zipped({"a": PROSE[:300], "b": bytes(range(200))})
    witness, refused = kc.complexity(raw).witness, 0
    for _ in range(4 * ROUNDS):
        try:
            assert kc.Witness(damaged(witness.code, rng), witness.seal).decode() == raw
        except ValueError:
            refused += 1
    assert refused > ROUNDS
    with pytest.raises(ValueError, match="max_bytes"):
        witness.decode(max_bytes=len(raw) - 1)


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lambda raw: lzma.compress(raw, preset=0), zstandard.compress],
)
def test_a_bomb_stays_packed_in_bounded_memory(pack, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1 << 20)
    raw = pack(bytes(1 << 24))
    unpack(pack(PROSE))
    tracemalloc.start()
    root = unpack(raw)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (root.streams, root.left_packed) == ([], 1)
    assert peak_bytes < 3 << 21


def test_beside_a_bomb_the_rest_unpacks(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1 << 20)
    raw = zipped({"bomb": bytes(1 << 21), "prose": PROSE})
    estimate = kc.complexity(raw)
    assert estimate.method.startswith("zip of 2 files, 1 stream left packed")
    assert estimate.witness.decode() == raw


def test_nesting_stops_at_its_limit():
    raw = PROSE
    for _ in range(limits.MAX_DEPTH + 3):
        raw = gzip.compress(raw)
    story = " of ".join(["gzip"] * limits.MAX_DEPTH)
    assert describe(unpack(raw)) == f"{story}, 1 stream left packed"
    assert kc.complexity(raw, compressor="unpacking").witness.decode() == raw


def test_a_code_may_not_unpack_to_more_than_a_file_of_its_size_may():
    raw = zlib.compress(bytes(1 << 20))
    code, groups = coded(raw)
    assert rebuild(Coder(code), groups, len(raw)) == raw
    with pytest.raises(ValueError, match=r"unpacks to more|does not fit"):
        rebuild(Coder(code), groups, 100)
