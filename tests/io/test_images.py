"""Pictures that other writers made read back to their own samples, and are written likewise."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from kcomplex.io.documents import check_writable, read_document
from kcomplex.io.images import image_bytes, read_image
from tests.laws import assert_same

RNG = np.random.default_rng(0)


def pixels(dtype, channels=1, white=None):
    shape = (6, 9) if channels == 1 else (6, 9, channels)
    if np.dtype(dtype).kind == "f":
        return RNG.normal(size=shape).astype(dtype)
    limits = np.iinfo(dtype)
    return RNG.integers(limits.min, white or limits.max, shape, dtype, endpoint=True)


def png(values, depth, colour):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    bits = np.unpackbits(values.astype(">u2").reshape(6, -1, 1).view("u1"), axis=2)[..., -depth:]
    rows = b"".join(b"\0" + row.tobytes() for row in np.packbits(bits.reshape(6, -1), axis=1))
    header = b"IHDR" + struct.pack(">IIBBBBB", 9, 6, depth, colour, 0, 0, 0)
    chunks = map(chunk, (header, b"IDAT" + zlib.compress(rows), b"IEND"))
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def tiff(values, **options):
    tifffile.imwrite(stream := io.BytesIO(), values, **options)
    return stream.getvalue()


def saved(image, name, **options):
    image.save(stream := io.BytesIO(), name, **options)
    return stream.getvalue()


def check(raw, values, suffix):
    picture = read_image(raw)
    assert_same(picture.pixels, values)
    again = read_image(image_bytes(picture, suffix))
    assert_same(again.pixels, values)
    assert again[1:] == picture[1:]


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize(("colour", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_png(depth, colour, channels):
    values = pixels(f"u{depth // 8}", channels)
    check(png(values, depth, colour), values, ".png")


@pytest.mark.parametrize("depth", [2, 4])
def test_png_of_few_bits(depth):
    values = pixels("u1", white=2**depth - 1)
    check(png(values, depth, 0), values, ".pgm")


@pytest.mark.parametrize("white", [1, 15, 100, 255, 1023, 4095, 65535])
@pytest.mark.parametrize("channels", [1, 3])
def test_netpbm(white, channels):
    values = pixels("u1" if white < 256 else "u2", channels, white)
    header = b" 9 6\n# made by hand\n%d\n" % white
    binary = values.astype(values.dtype.newbyteorder(">")).tobytes()
    check(b"P%d" % (5 + channels // 3) + header + binary, values, ".ppm")
    plain = " ".join(map(str, values.flat)).encode()
    check(b"P%d" % (2 + channels // 3) + header + plain, values, ".ppm")


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("options", [{}, {"compression": "lzw", "byteorder": ">"}])
def test_tiff(dtype, options):
    grey, colour = pixels(dtype), pixels(dtype, 3)
    check(tiff(grey, **options), grey, ".tif")
    check(tiff(colour, photometric="rgb", **options), colour, ".tif")
    planes = np.moveaxis(colour, 2, 0)
    check(tiff(planes, photometric="rgb", planarconfig="separate", **options), colour, ".tif")


@pytest.mark.parametrize("mode", ["1", "P", "CMYK", "RGBA"])
def test_tiff_by_pillow(mode):
    image = Image.fromarray(pixels("u1", 4)).convert("RGB" if mode == "P" else "RGBA").convert(mode)
    values = np.asarray(image.convert("RGB") if mode == "P" else image)
    values = values.view("u1") > 0 if mode == "1" else values
    check(saved(image, "TIFF", compression="group4" if mode == "1" else None), values, ".tif")


def test_a_preview_is_not_the_picture_but_a_stack_is_refused():
    values, stream = pixels("u2"), io.BytesIO()
    with tifffile.TiffWriter(stream) as writer:
        writer.write(values[:3, :3], subfiletype=1)
        writer.write(values)
    assert_same(read_image(stream.getvalue()).pixels, values)
    image = Image.fromarray(pixels("u1", 3))
    both = saved(image, "MPO", save_all=True, append_images=[image.resize((3, 2))])
    assert_same(read_image(both).pixels, read_image(saved(image, "JPEG")).pixels)
    with pytest.raises(ValueError, match="several frames"):
        read_image(tiff(np.stack([values] * 5)))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm", ".bmp"])
def test_a_turned_photograph_is_shown_the_same_way_once_written(orientation, suffix):
    exif = Image.Exif()
    exif[274] = orientation
    raw = saved(Image.fromarray(pixels("u1", 3)), "JPEG", exif=exif)
    written = image_bytes(read_image(raw), suffix)
    shown = [ImageOps.exif_transpose(Image.open(io.BytesIO(each))) for each in (raw, written)]
    assert_same(np.asarray(shown[1]), shown[0])


@pytest.mark.parametrize(
    ("raw", "name"),
    [
        (tiff(pixels("i2")), "a.png"),
        (tiff(pixels("f4")), "a.pgm"),
        (tiff(pixels("u4")), "a.png"),
        (tiff(pixels("u2")), "a.bmp"),
        (png(pixels("u1", 4), 8, 6), "a.ppm"),
        (tiff(pixels("u1", 4), photometric="separated"), "a.png"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_format_that_cannot_hold_the_samples_is_refused_before_any_work(raw, name, tmp_path):
    with pytest.raises(ValueError, match="cannot hold"):
        check_writable(read_document(raw), tmp_path / name)


@pytest.mark.parametrize(
    "raw", [tiff(pixels("u2")), png(pixels("u2", 3), 16, 2), b"P5 9 6 255\n" + bytes(54)], ids=len
)
def test_a_cut_picture_is_refused(raw):
    with pytest.raises(ValueError, match="cannot be read"):
        read_image(raw[:-30])
