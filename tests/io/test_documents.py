import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest
import zstandard
from PIL import Image

from kcomplex.io import inputs
from kcomplex.io.documents import Document, check_writable, read_document, write_document
from kcomplex.io.media import read_content
from tests.laws import assert_same

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (5, 7), np.uint8)


def saved(image, name):
    stream = io.BytesIO()
    image.save(stream, name)
    return stream.getvalue()


def zipped(*members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for index, member in enumerate(members):
            archive.writestr(str(index), member)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("document", "name"),
    [
        (Document(GREY, "image"), "a.png"),
        (Document(GREY, "image"), "a.PGM"),
        (Document(GREY > 99, "image"), "a.png"),
        (Document(GREY > 99, "image"), "a.pbm"),
        (Document(GREY.astype(np.uint16) * 257, "image"), "a.png"),
        (Document(GREY.astype(np.uint16) * 257, "image"), "a.pgm"),
        (Document(RNG.integers(0, 256, (5, 7, 3), np.uint8), "image"), "a.ppm"),
        (Document(RNG.random((3, 2)), "array"), "a.NPY"),
        (Document(b"0110", "symbols", margins=(b"\xef\xbb\xbf", b"\r\n")), "a.txt"),
        (Document(b"0110", "symbols", margins=(b"", b"  \r \n")), "a.txt"),
        (Document(b"# ## ", "symbols", margins=(b"", b"\n")), "a.txt"),
        (Document(b"two\nlines\n", "symbols"), "a.txt"),
        (Document(b"P1 is a phrase\n\0", "symbols"), "a.txt"),
    ],
)
def test_what_is_written_reads_back(document, name, tmp_path):
    check_writable(document, tmp_path / name)
    write_document(document, tmp_path / name)
    found = read_document((tmp_path / name).read_bytes())
    assert_same(found.values, document.values)
    assert (found.kind, found.margins) == (document.kind, document.margins)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("mode", ["P", "LA", "RGB", "RGBA"])
def test_a_grey_picture_is_grey_however_it_was_saved(mode):
    assert_same(read_content(saved(Image.fromarray(GREY).convert(mode), "PNG"), "image"), GREY)


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zstandard.compress, zipped]
)
def test_packed_text_is_unpacked_within_the_limit(pack, monkeypatch):
    assert read_content(pack("\ufeffnaïve".encode()), "text") == "naïve"
    monkeypatch.setattr(inputs, "MAX_CONTENT_BYTES", 1000)
    with pytest.raises(ValueError, match="its content is over"):
        read_content(pack(bytes(100_000)), "text")


def test_a_table_of_numbers_is_a_signal():
    assert_same(read_content(b",v\n0,2.5\n1,-1\n", "signal"), [2.5, -1.0])
    assert_same(read_content(b"a,b\n5,2\n6,\n7,1\n", "signal"), [[5, 2], [6, np.nan], [7, 1]])


def test_pickles_and_lying_headers_are_refused():
    stream = io.BytesIO()
    np.save(stream, np.array([{}], object))
    with pytest.raises(ValueError, match="Object arrays"):
        read_document(stream.getvalue())
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)}
    )
    with pytest.raises(ValueError, match="shorter than its header"):
        read_document(stream.getvalue())
    with pytest.raises(ValueError, match=r"its content is over|cannot be read"):
        read_document(b"P5 90000 90000 255\n")
    with pytest.raises(ValueError, match="holds 2 files"):
        read_content(zipped(b"a", b"b"), "text")


@pytest.mark.parametrize("name", ["a.png", "a.pgm", "a.tif", "a.bmp", "a.npy"])
def test_damaged_files_give_values_or_a_value_error(name, tmp_path):
    document = Document(GREY, "array" if name == "a.npy" else "image")
    write_document(document, tmp_path / name)
    raw, refused = (tmp_path / name).read_bytes(), 0
    for place in range(len(raw)):
        for damaged in (raw[:place], raw[:place] + b"\xff" + raw[place + 1 :]):
            try:
                read_document(damaged)
            except ValueError:
                refused += 1
    assert refused
