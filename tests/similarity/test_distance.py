import collections
import gzip
import math
import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import kcomplex as kc
from kcomplex.compressors.libraries import ZSTD
from kcomplex.similarity import classical, dictionary, distance, items
from tests.similarity.sets import CYRILLIC, mutated, neighbours_right, signal, speech, spelt

LIBRARIES = ["lz4", "zstd", "zlib", "bz2", "lzma"]
THINGS = st.one_of(
    st.text(max_size=60),
    st.text("ACGT", max_size=60),
    st.binary(max_size=60),
    st.sampled_from(["f8", ">f4", "i8", "u8", "?", "c16", "U3", "S2", "M8[s]"]).flatmap(
        lambda dtype: arrays(dtype, st.integers(0, 20))
    ),
)


def noise(size, seed=0):
    return np.random.default_rng(seed).bytes(size)


@given(st.lists(THINGS, min_size=1, max_size=4), st.sampled_from([None, None, "zlib", "zstd"]))
def test_an_entry_is_symmetric_bounded_and_depends_on_its_pair_alone(things, compressor):
    matrix = kc.distance_matrix(things, compressor=compressor, n_jobs=1)
    assert np.array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()
    assert 0 <= matrix.min() <= matrix.max() <= 1
    across = kc.distance_matrix(things[:2], things, compressor=compressor, n_jobs=1)
    assert np.array_equal(across, matrix[:2])
    assert kc.ncd(things[-1], things[0], compressor=compressor) == matrix[0, -1]


@pytest.mark.parametrize("size", [100, 100_000, 3_000_000])
def test_identical_files_are_at_zero(tmp_path, size):
    (tmp_path / "a").write_bytes(noise(size))
    assert kc.ncd(tmp_path / "a", noise(size)) == 0


@pytest.mark.parametrize("raw", [noise(1_200_000), speech(0, 100_000, 0).encode()], ids=len)
def test_edits_and_shifts_leave_a_large_file_near(raw):
    edited = raw[:5000] + b"\xff new" + raw[5000:70_000] + raw[70_100:]
    swapped = raw[len(raw) // 3 :] + raw[: len(raw) // 3]
    assert kc.distance_matrix([raw], [edited, raw[77:], swapped]).max() < 0.03


def test_sampling_estimates_the_share_that_is_common():
    a, b = noise(200_000), noise(200_000, 1)
    half, tenth = kc.distance_matrix([a], [a[:100_000] + b[:100_000], a[:20_000]])[0]
    assert half == pytest.approx(1 - 1 / 3, abs=0.03)  # Of three halves, one is shared.
    cosine = 0.1**0.5
    odds = cosine / (1 - cosine) * (0.55 / cosine) ** 0.5  # With the allowance for unequal sizes.
    assert tenth == pytest.approx(2 / (2 + odds), abs=0.04)


def test_the_table_keeps_exact_counts_of_the_sampled_phrases():
    symbols = np.random.default_rng(0).integers(0, 6, 5000).astype(np.uint32)
    tallies = [
        dictionary._new_table(dictionary.PhraseLengths((4,), 4, most), 5000) for most in (100, 9999)
    ]
    for tally in tallies:
        dictionary._count(tally, dictionary.Tokeniser.LETTERS, symbols)
    sample, whole = (
        dict(zip(each.names[each.counts > 0], each.counts[each.counts > 0], strict=True))
        for each in tallies
    )
    counted = collections.Counter(tuple(symbols[at : at + 4]) for at in range(4997))
    assert sorted(whole.values()) == sorted(counted.values())
    assert sample.items() <= whole.items()
    assert len(sample) == pytest.approx(len(whole) >> tallies[0].halvings[0], rel=0.25)


@pytest.mark.parametrize("size", [200, 20_000])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.bytes(size),
        lambda rng, size: "".join(rng.choice(list("01"), size)),
        lambda rng, size: spelt(rng.integers(0, 4, size)),
        lambda rng, size: rng.integers(0, 2, size),
        lambda rng, size: 1e9 + rng.normal(size=size),
    ],
)
def test_unrelated_noise_is_near_one(draw, size):
    rng = np.random.default_rng(size)
    assert kc.ncd(draw(rng, size), draw(rng, size)) > 0.93


@pytest.mark.parametrize("compressor", [None, *LIBRARIES, gzip])
def test_short_and_empty_items(compressor):
    matrix = kc.distance_matrix(["cat", "dog", "", b""], compressor=compressor)
    assert matrix[0, 1] > 0.75
    assert (matrix[0, 2], matrix[2, 3]) == (1, 0)


def test_neighbours_follow_language_and_not_length():
    texts = [
        speech(language, size, size, *([CYRILLIC] if language % 2 else []))
        for language in range(6)
        for size in (300, 1500, 8000)
    ]
    matrix = kc.distance_matrix(texts)
    assert neighbours_right(matrix, np.arange(18) // 3) == 18
    assert np.array_equal(matrix, kc.distance_matrix([text.encode() for text in texts]))


def test_a_long_text_of_its_language_beats_a_short_one_that_is_partly_so():
    query, long = speech(0, 300, 1), speech(0, 30_000, 2)
    mixed = speech(0, 250, 3) + speech(1, 50, 3)
    assert kc.ncd(query, long) < kc.ncd(query, mixed)


def test_dna_follows_its_tree_in_any_layout_and_on_either_strand():
    rng = np.random.default_rng(0)
    root = rng.integers(0, 4, 3000)
    parents = [mutated(root, 0.1, rng) for _ in range(6)]
    leaves = [spelt(mutated(parent, 0.12, rng)) for parent in parents for _ in range(2)]
    assert neighbours_right(kc.distance_matrix(leaves), np.arange(12) // 2) == 12
    drift = [spelt(mutated(root, share, rng)) for share in (0.001, 0.01, 0.05, 0.1, 0.2, 0.4)]
    assert (np.diff(kc.distance_matrix([spelt(root)], drift)[0]) > 0).all()
    other_strand = spelt(3 - root[::-1]).lower()
    fasta = ">a name\n" + "\r\n".join(other_strand[at : at + 60] for at in range(0, 3000, 60))
    assert kc.ncd(spelt(root), fasta) == 0
    assert kc.ncd("a" * 99, "t" * 99) == 1  # These are no two strands.


def test_arrays_are_grouped_by_source_and_compared_by_value():
    rng = np.random.default_rng(0)
    series = [signal(kind, size, rng) for kind in range(5) for size in (500, 1000, 2000)]
    assert neighbours_right(kc.distance_matrix(series), np.arange(15) // 3) >= 14
    counts = rng.poisson(5, 500)
    assert kc.ncd(counts.astype(np.float32), pd.Series(counts)) == 0
    assert kc.ncd(series[0], series[0] + 0.01 * series[1][:500]) < 0.85 < kc.ncd(*series[:2])
    assert kc.ncd(["to", "be"] * 9, np.array(["to", "be"] * 9, "U20")) == 0


@pytest.mark.parametrize("compressor", [None, "zlib"])
def test_tiles_and_workers_change_nothing_and_progress_ends(monkeypatch, compressor):
    texts = [speech(index % 3, 100 + 9 * index, index) for index in range(23)]
    whole, seen = kc.distance_matrix(texts, compressor=compressor, n_jobs=1), []
    for name in ("_BATCH_ITEMS", "_BLOCK_ITEMS", "_PACKED_ITEMS"):
        monkeypatch.setattr(distance, name, 5)
    options = {"compressor": compressor, "n_jobs": 2}
    tiled = kc.distance_matrix(texts, progress=lambda *done: seen.append(done), **options)
    assert np.array_equal(tiled, whole)
    assert np.array_equal(kc.distance_matrix(texts[:7], texts[3:], **options), whole[:7, 3:])
    assert seen == sorted(seen)
    assert math.isclose(*seen[-1])


@pytest.mark.parametrize("size", [40, 1000, 9000, 30_000])
@pytest.mark.parametrize(
    ("name", "payload"),
    [
        ("zlib", lambda raw: len(zlib.compress(raw, 9, -15)) - 2),
        ("zstd", lambda raw: len(ZSTD.pack(raw, b"", "fast")) - 3),
    ],
    ids=["zlib", "zstd"],
)
def test_a_named_compressor_gives_the_classical_formula(name, payload, size):
    longer, shorter = speech(0, size, 0).encode(), speech(0, size - 9, 1).encode()
    least, most = sorted(map(payload, (longer, shorter)))
    expected = min(1, (payload(longer + shorter) - least) / most)
    assert kc.ncd(shorter, longer, compressor=name) == expected


@pytest.mark.parametrize("compressor", [*LIBRARIES, "mixing"])
def test_every_compressor_tells_a_copy_from_a_stranger(compressor):
    raw = speech(0, 5000, 0)
    near, far = kc.distance_matrix([raw], [raw[9:], speech(1, 5000, 0)], compressor=compressor)[0]
    assert near < 0.4
    assert far > 0.85


@pytest.mark.parametrize("name", ["lz4", "zlib"])
def test_a_copy_is_seen_right_up_to_the_window(name):
    raw = noise(classical.PACKERS[name].reach_bytes)
    assert kc.ncd(raw, raw[:-1], compressor=name) < 0.05


@pytest.mark.parametrize(
    ("compressor", "size"), [("zlib", 100_000), ("lz4", 100_000), ("bz2", 10**6), (gzip, 100_000)]
)
def test_a_window_that_is_too_small_is_refused(compressor, size):
    with pytest.raises(ValueError, match=r"window.*leave the compressor out"):
        kc.ncd(noise(size), noise(size), compressor=compressor)


def test_collections_of_every_kind():
    texts = ["one fish", "two fish", "red"]
    expected = kc.distance_matrix(texts)
    frame = pd.DataFrame({"text": texts}, index=[7, 3, 5])
    for each in (iter(texts), np.array(texts), frame, frame["text"], frame.to_numpy().tolist()):
        assert np.array_equal(kc.distance_matrix(each), expected)
    assert kc.distance_matrix(np.eye(4)).shape == (4, 4)
    assert kc.distance_matrix([], texts).shape == (0, 3)


@pytest.mark.parametrize(
    ("things", "options", "message"),
    [
        ("abc", {}, "items is one str: put it in a list"),
        ({"a": "b"}, {}, "items is a dict"),
        (["a", None], {}, r"items\[1\] is None"),
        (pd.DataFrame({"a": [None, "b"]}), {}, r"items\[0\] is (nan|None)"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), {}, "several columns"),
        (["a"], {"others": [{}]}, r"others\[0\] is a dict"),
        (["a"], {"compressor": "gzip"}, "choose from 'lz4'"),
        (["a"], {"compressor": 5}, "compress and decompress"),
        ([""] * 40_000, {}, "some rows at a time"),
        ([bytes(30_000)] * 20_000, {}, "GiB of memory"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input_is_named(things, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kc.distance_matrix(things, **options)


def test_an_item_beyond_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(items, "MAX_ITEM_BYTES", 9)
    with pytest.raises(ValueError, match="b is larger than"):
        kc.ncd("short", "much too long")


@pytest.mark.parametrize("name", ["zlib", "lz4"])
def test_a_shifted_copy_of_the_longest_item_is_near(name):
    raw = noise(classical.PACKERS[name].reach_bytes)
    for filler in (b"\0", b"\xff"):
        assert kc.ncd(raw, filler * 1000 + raw[:-1000], compressor=name) < 0.1
