import gzip
import io
import zlib

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

import kcomplex as kc
from kcomplex.compressors.packed.members import unpack
from tests.compressors.packed.writers import (
    FILES,
    OF_PROSE,
    OTHERS,
    PROSE,
    pdf,
    picture,
    png,
    saved,
    zipped,
)


def measured(raw, **options):
    estimate = kc.complexity(raw, **options)
    assert estimate.witness.decode(options.get("given")) == raw
    return estimate


def arrays(raw):
    members = [each for each in unpack(raw).walk(set()) if each.hint]
    return [each.hint.from_raw(each.rest).values for each in members]


@pytest.mark.parametrize("name", OF_PROSE)
def test_a_packed_file_costs_its_content_and_a_short_recipe(name):
    story, write = OF_PROSE[name]
    estimate = measured(write())
    assert estimate.method.startswith(f"{story}, by ")
    allowed_bytes = 300 if name == "mail" else 130
    assert estimate.bits <= kc.complexity(PROSE).bits + 8 * allowed_bytes


@pytest.mark.parametrize("name", OTHERS)
def test_other_files_unpack_and_decode(name):
    raw = OTHERS[name]()
    assert measured(raw, compressor="unpacking").bits < 8 * len(raw)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    ("colour", "channels", "depth"),
    [(0, 1, each) for each in (1, 2, 4, 8, 16)]
    + [(3, 1, each) for each in (1, 2, 4, 8)]
    + [(*kind, each) for kind in ((2, 3), (4, 2), (6, 4)) for each in (8, 16)],
)
def test_every_kind_of_png_gives_its_pixels(colour, channels, depth, interlaced):
    for shape in ((11, 13), (2, 3)):
        samples = np.random.default_rng(0).integers(1 << depth, size=(*shape, channels))
        raw = png(samples, colour, depth, interlaced)
        if depth == 8:
            assert np.array_equal(np.atleast_3d(Image.open(io.BytesIO(raw))), samples)
        assert np.array_equal(np.atleast_3d(arrays(raw)[-1]), samples)
        measured(raw, compressor="unpacking", effort="fast")


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"compress_level": 1}])
@pytest.mark.parametrize(("mode", "channels"), [("L", 1), ("RGB", 3), ("RGBA", 3), ("RGBA", 1)])
def test_a_png_costs_its_pixels_without_a_constant_alpha(mode, channels, options):
    pixels = picture(90, 120, channels).squeeze()
    raw = saved(Image.fromarray(pixels).convert(mode), "PNG", **options)
    assert measured(raw).bits <= 1.03 * kc.complexity(pixels).bits + 8 * 100


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"quality": 100, "subsampling": 0},
        {"quality": 5, "optimize": True},
        {"subsampling": 1, "restart_marker_blocks": 2},
    ],
    ids=str,
)
def test_every_kind_of_jpeg_is_rebuilt_from_its_coefficients(mode, progressive, options):
    for shape in ((70, 83), (1, 9)):
        image = Image.fromarray(picture(*shape)).convert(mode)
        raw = saved(image, "JPEG", progressive=progressive, **options)
        assert measured(raw, compressor="unpacking", effort="fast").method.startswith("JPEG")


def test_a_photograph_shrinks_by_a_sixth():
    raw = saved(
        Image.fromarray(load_sample_image("flower.jpg")).reduce(2),
        "JPEG",
        quality=90,
        optimize=True,
    )
    assert measured(raw).bits < 0.83 * 8 * len(raw)


def test_a_pdf_picture_is_pixels_with_or_without_filters():
    entries = b"/Width 50 /Height 40 /BitsPerComponent 8"
    filtered = np.insert(picture().reshape(40, -1), 0, 0, axis=1).tobytes()
    for raw in (OTHERS["PDF picture"](), pdf((entries + b" /Predictor 15", filtered))):
        assert np.array_equal(arrays(raw)[0], picture())
        measured(raw)


def test_base64_in_a_str_is_unpacked():
    text = "é " + OF_PROSE["JSON"][1]().decode()
    assert measured(text).method.startswith("base64")
    assert kc.surprisal(text).shape == (len(text),)


@pytest.mark.parametrize(
    "raw",
    [
        b"GATTACA" * 999,
        b"3141592653" * 999,
        bytes(np.random.default_rng(0).integers(97, 123, 5000, np.uint8)),
        np.random.default_rng(0).integers(-300, -200, 4000).astype("<i2").tobytes(),
        np.random.default_rng(0).bytes(1 << 20),
        b"x^2 is in the mainstream\nx is not\n" + PROSE,
    ],
    ids=range(6),
)
def test_plain_bytes_hold_no_stream(raw):
    assert unpack(raw).streams == []


def test_what_is_damaged_stays_packed_and_the_method_says_so():
    assert measured(gzip.compress(PROSE)[:-99]).method.endswith(", gzip left packed")
    assert measured(gzip.compress(PROSE), effort="fast").method == "stored, gzip left packed"
    archive = bytearray(zipped())
    archive[35] |= 6  # The first member's first block now has no kind.
    assert measured(bytes(archive)).method.startswith("zip of 4 files, 1 stream left packed, by")
    assert measured(zipped()[:-150]).method.startswith("zip of 4 files, by")


def test_a_wrong_checksum_costs_only_itself():
    raw = gzip.compress(PROSE)
    assert measured(raw[:-8] + bytes(8)).bits <= kc.complexity(raw).bits + 8 * 12


def test_a_copy_in_an_archive_costs_only_its_name():
    noise = np.random.default_rng(0).bytes(5000)
    once, twice = (zipped(FILES | dict.fromkeys(names, noise)) for names in ("x", "xy"))
    assert measured(twice).bits < kc.complexity(once).bits + 8 * 12


@pytest.mark.parametrize("given", [PROSE, zlib.compress(PROSE, 1)], ids=["plain", "packed"])
def test_given_data_helps_with_the_content(given):
    assert measured(gzip.compress(PROSE[:-9] + b"new"), given=given).bits < 8 * 100


def test_more_effort_never_gives_a_longer_code():
    raw = zipped()
    best, default, fast = (measured(raw, effort=each).bits for each in ("best", "default", "fast"))
    assert best <= default < fast


def test_the_packed_bytes_are_not_mixed_as_well():
    assert "mixing" not in kc.complexity(gzip.compress(PROSE)).candidates


def test_surprisal_lies_over_the_member_that_costs():
    noise = np.random.default_rng(0).bytes(2000)
    raw = zipped({"dull": b"ab" * 3000, "inner.zip": zipped({"noise": noise})}, method=0)
    bits, by_byte, by_name = (
        kc.complexity(raw).bits,
        kc.surprisal(raw),
        kc.surprisal(raw, by="member"),
    )
    assert by_byte.shape == (len(raw),)
    assert by_byte.sum() == pytest.approx(bits) == sum(by_name.values())
    assert by_byte[:6000].sum() < 0.1 * bits
    assert by_name["inner.zip/noise"] == pytest.approx(16_000, rel=0.02)
    assert by_name["dull"] < 200
