import gzip
import os

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.compressors.packed import limits
from kcomplex.data import blocks
from tests.compressors.packed.writers import FILES, PROSE, tarred


def written(folder, files):
    for name, value in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(value)
    return folder


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
def test_a_folder_decodes_to_its_files_in_no_more_than_its_tar(tmp_path, effort):
    files = dict(sorted((FILES | {"z.gz": gzip.compress(PROSE[:999]), "é\n": b"1"}).items()))
    estimate = kc.complexity(written(tmp_path, files), effort=effort)
    assert estimate.witness.decode() == kc.Witness(estimate.witness.code).decode() == files
    assert estimate.bits <= kc.complexity(tarred(files), effort=effort).bits
    assert -(-estimate.bits // 8) == len(estimate.witness.code)
    by_name = kc.surprisal(tmp_path, effort=effort)
    assert sum(by_name.values()) == pytest.approx(estimate.bits)
    assert by_name["a.txt"] > 2 * len(FILES["a.txt"])


def test_an_empty_folder_and_a_folder_with_a_broken_link(tmp_path):
    assert kc.complexity(tmp_path).witness.decode() == {}
    os.symlink("nowhere", tmp_path / "link")
    with pytest.raises(FileNotFoundError, match="link"):
        kc.complexity(tmp_path)


def test_far_copies_are_free_and_large_files_span_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4096)
    rng = np.random.default_rng(0)
    files = {"a": rng.bytes(10_000), "b": rng.bytes(10_000), "c": rng.bytes(4096)}
    before = kc.complexity(written(tmp_path, files)).bits
    files["z"] = files["a"]
    estimate = kc.complexity(written(tmp_path, files), n_jobs=2)
    assert estimate.witness.decode() == files
    assert estimate.bits <= before + 8 * 30
    assert estimate.bits == kc.complexity(tmp_path, n_jobs=1).bits
    assert estimate.raw_bits >= 8 * sum(map(len, files.values()))


def test_more_packed_files_than_one_block_may_unpack_all_unpack(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 50_000)
    files = {f"{each}.gz": gzip.compress(PROSE[each:]) for each in range(8)}
    estimate = kc.complexity(written(tmp_path, files))
    assert estimate.witness.decode() == files
    assert "left packed" not in estimate.method


def test_the_bytes_of_a_listing_are_still_bytes():
    raw = b"\0folder\na\x003000\n" + PROSE[:3000] + b"b\0=7\n"
    assert kc.complexity(raw, compressor="unpacking").witness.decode() == raw
