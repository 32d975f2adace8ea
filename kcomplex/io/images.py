"""Pictures in files, at their own depth: PNG, Netpbm, TIFF, JPEG, BMP, GIF and WebP."""

import io
import re
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.io.inputs import check_content_size

SUFFIXES = (".png", ".pgm", ".pbm", ".ppm", ".tif", ".tiff", ".bmp")
_NETPBM = re.compile(rb"P[1-6]\s+(#[^\n]*\n\s*)*\d+\s+(#[^\n]*\n\s*)*\d+\s")
_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
_OTHERS = rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0"
IMAGE = re.compile(b"|".join([_NETPBM.pattern, _TIFF.pattern, _OTHERS]), re.DOTALL)
_PILLOW_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP")
_ORIENTATION = 274  # The tag, in EXIF and TIFF.
_PNG_DEPTH = 24  # Its place in the file.


class Picture(NamedTuple):
    """Pixels by row and column, as stored: bool, grey levels, or a last axis of colours."""

    pixels: NDArray[Any]
    white: int | None = None  # Where the file states a level other than the type's highest.
    orientation: int = 1  # How a viewer is to turn it, as in EXIF.
    cmyk: bool = False


def read_image(raw: bytes) -> Picture:
    """The main picture in a file. One that is grey or opaque is so however it was saved."""
    if not IMAGE.match(raw):
        raise ValueError(f"it is not an image in one of TIFF, Netpbm, {', '.join(_PILLOW_FORMATS)}")
    read = _read_netpbm if _NETPBM.match(raw) else _read_tiff if _TIFF.match(raw) else _read_other
    try:
        picture = read(raw)
    except Exception as error:  # The libraries pass on whatever their parsers raise.
        raise ValueError(f"the image cannot be read: {error}") from None
    pixels = picture.pixels.astype(picture.pixels.dtype.newbyteorder("="), copy=False)
    if pixels.ndim == 3 and pixels.dtype.kind == "u" and not picture.cmyk:
        if pixels.shape[2] in (2, 4) and (pixels[..., -1] == np.iinfo(pixels.dtype).max).all():
            pixels = pixels[..., :-1]
        if pixels.shape[2] in (1, 3) and (pixels == pixels[..., :1]).all():
            pixels = pixels[..., 0]
    return picture._replace(pixels=pixels)


def _check_alone(frames: int) -> None:
    if frames > 1:
        raise ValueError("it has several frames: save the one you want by itself")


def _read_netpbm(raw: bytes) -> Picture:
    import netpbmfile

    file = netpbmfile.NetpbmFile(io.BytesIO(raw))
    check_content_size(file.width * file.height * file.depth * file.dtype.itemsize)
    _check_alone(file.frames)
    try:
        pixels = file.asarray().reshape(file.height, file.width, *[3] * (file.depth == 3))
    except ValueError:
        raise ValueError("it is cut short, or its header gives the wrong size") from None
    if pixels.dtype == bool:
        return Picture(~pixels)  # Its 1 is black, and every other format's is white.
    return Picture(pixels, None if file.maxval in (255, 65535) else file.maxval)


def _read_tiff(raw: bytes) -> Picture:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(raw)) as file:
        pages = [page.aspage() for page in file.pages]
        page = max(pages, key=lambda each: (not each.is_reduced, each.size))
        _check_alone(sum(each.shape == page.shape and not each.is_reduced for each in pages))
        check_content_size(page.nbytes)
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > len(raw):
            raise ValueError("it is cut short")
        pixels, kinds = page.asarray(), tifffile.PHOTOMETRIC
        if page.photometric == kinds.PALETTE and page.colormap is not None:
            colours = page.colormap.T
            narrow = not (colours % 257).any() or not (colours % 256).any()
            pixels = ((colours >> 8).astype(np.uint8) if narrow else colours)[pixels]
        elif "S" in page.axes:
            pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
        white = None
        if pixels.dtype.kind == "u" and page.photometric != kinds.PALETTE:
            white = (1 << page.bitspersample) - 1
        if page.photometric == kinds.MINISWHITE and pixels.dtype.kind in "bu":
            pixels = white - pixels if white else ~pixels
        white = white if white and white < np.iinfo(pixels.dtype).max else None
        orientation = int(page.tags.valueof(_ORIENTATION, 1))
        return Picture(pixels, white, orientation, page.photometric == kinds.SEPARATED)


def _read_other(raw: bytes) -> Picture:
    from PIL import Image

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        image = Image.open(io.BytesIO(raw), formats=_PILLOW_FORMATS)
    depth = raw[_PNG_DEPTH] if image.format == "PNG" else 8
    check_content_size(4 * image.width * image.height * (1 + (depth > 8)))
    if image.format != "MPO":  # A camera's JPEG, whose other frames are previews.
        _check_alone(getattr(image, "n_frames", 1))
    white = None
    if depth > 8:  # Pillow keeps only eight bits of each colour.
        import imagecodecs

        pixels = imagecodecs.png_decode(raw)
    elif image.mode == "1":
        pixels = np.asarray(image).view(np.uint8).astype(bool)  # Pillow's true is the byte 255.
    elif image.mode == "L" and depth < 8:
        white = (1 << depth) - 1
        pixels = np.asarray(image) // (255 // white)
    else:  # A palette's indices mean nothing.
        pixels = np.asarray(image.convert("RGBA") if image.mode in ("P", "PA") else image)
    return Picture(pixels, white, image.getexif().get(_ORIENTATION, 1), image.mode == "CMYK")


def image_bytes(picture: Picture, suffix: str) -> bytes:
    """The picture in the format of one of SUFFIXES; ValueError if that cannot hold its samples."""
    pixels, stream = picture.pixels, io.BytesIO()
    if picture.white:
        pixels = np.minimum(pixels, picture.white)
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if suffix in (".tif", ".tiff"):
        import tifffile

        photometric = "separated" if picture.cmyk else "rgb" if channels > 2 else "minisblack"
        tags = [(_ORIENTATION, "H", 1, picture.orientation, True)]
        planar = "contig" if channels > 1 else None
        tifffile.imwrite(
            stream, pixels, photometric=photometric, planarconfig=planar, extratags=tags
        )
        return stream.getvalue()
    most_bytes = 1 if suffix == ".bmp" else 2
    plain = pixels.dtype.kind in "bu" and pixels.itemsize <= most_bytes and not picture.cmyk
    if not plain or channels not in ((1, 2, 3, 4) if suffix == ".png" else (1, 3)):
        held = "CMYK" if picture.cmyk else f"{channels}-channel {pixels.dtype}"
        raise ValueError(f"{suffix} cannot hold {held} pixels: write .tif or .npy")
    if suffix == ".png" and pixels.itemsize > 1 and channels > 1:
        import imagecodecs

        return bytes(imagecodecs.png_encode(_upright(pixels, picture.orientation)))
    if suffix in (".png", ".bmp"):
        from PIL import Image

        if picture.white and not 255 % picture.white:  # Two or four bits, as viewers widen them.
            pixels = pixels * (255 // picture.white)
        exif = Image.Exif()
        if suffix == ".png" and picture.orientation != 1:
            exif[_ORIENTATION] = picture.orientation
        pixels = pixels if exif else _upright(pixels, picture.orientation)
        Image.fromarray(pixels).save(stream, suffix[1:], exif=exif or None)
        return stream.getvalue()
    import netpbmfile

    bilevel, pixels = pixels.dtype == bool, _upright(pixels, picture.orientation)
    netpbmfile.imwrite(
        stream,
        ~pixels if bilevel else pixels,
        magicnumber="P4" if bilevel else "P5" if channels == 1 else "P6",
        maxval=1 if bilevel else picture.white or int(np.iinfo(pixels.dtype).max),
    )
    return stream.getvalue()


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """The pixels as a viewer shows them, for a format that cannot say how to turn them."""
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    pixels = pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels
    return np.ascontiguousarray(pixels[::-1] if orientation in (3, 4, 7, 8) else pixels)
