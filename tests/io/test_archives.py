import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest
import zstandard

from kcomplex.io import inputs
from kcomplex.io.archives import unpacked

TEXT = b"".join(b"%d\n" % each for each in np.random.default_rng(0).integers(999, size=60_000))
FIRST, REST = TEXT[:999], TEXT[999:]
SKIPPABLE = b"\x50\x2a\x4d\x18\4\0\0\0note"


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return stream.getvalue()


FILES = {
    "gzip members": gzip.compress(FIRST) + gzip.compress(REST),
    "bzip2 at level 1": bz2.compress(TEXT, 1),
    "bzip2 streams": bz2.compress(b"") + bz2.compress(FIRST, 5) + bz2.compress(REST),
    "xz with padding": lzma.compress(FIRST) + bytes(8) + lzma.compress(REST),
    "zstd frames": SKIPPABLE + zstandard.compress(FIRST) + SKIPPABLE + zstandard.compress(REST),
    "zip from a Mac": zipped({"d/": b"", "d/t": TEXT, "__MACOSX/d/._t": b"x", "d/.DS_Store": b""}),
}


@pytest.mark.parametrize("raw", FILES.values(), ids=FILES)
def test_a_file_is_read_whole_or_refused(raw):
    assert unpacked(raw) == TEXT
    for size in (len(raw) - 1, len(raw) - 9, len(raw) // 2):
        with pytest.raises(ValueError, match=r"cut short|cannot be unpacked"):
            unpacked(raw[:size])


@pytest.mark.parametrize("pack", [zstandard.compress, bz2.compress, gzip.compress])
def test_too_many_rows_are_refused_before_all_are_unpacked(pack, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_CELLS", 1000)
    with pytest.raises(ValueError, match="over 1,000 cells"):
        unpacked(pack(b"1\n" * 9000) + pack(TEXT)[:-9] * (pack is not gzip.compress), table=True)
