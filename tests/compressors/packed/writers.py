"""Packed files as real writers make them."""

import base64
import bz2
import gzip
import io
import json
import lzma
import struct
import tarfile
import zipfile
import zlib
from email.message import EmailMessage
from pathlib import Path

import numpy as np
import openpyxl
import zstandard
from PIL import Image

PROSE = (Path(__file__).parents[3] / "corpora" / "prose.txt").read_bytes()
PROSE += b" ".join(np.random.default_rng(0).choice(PROSE.split(), 1100).tolist())
FILES = {"a.txt": PROSE[:3000], "deep/b.txt": PROSE[3000:6000], "empty": b"", "c": PROSE[6000:]}


def picture(rows=40, columns=50, channels=3):
    rng = np.random.default_rng(0)
    smooth = rng.normal(size=(rows, columns, 1)).cumsum(0).cumsum(1) + np.arange(channels) * 9
    return (smooth + rng.normal(size=smooth.shape) + 120).clip(0, 255).astype(np.uint8)


def saved(image, form, **options):
    image.save(stream := io.BytesIO(), form, **options)
    return stream.getvalue()


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError


def zipped(files=FILES, method=zipfile.ZIP_DEFLATED, stream=io.BytesIO, zip64=False):
    with zipfile.ZipFile(out := stream(), "w", method) as archive:
        for name, value in files.items():
            with archive.open(name, "w", force_zip64=zip64) as file:
                file.write(value)
    return out.getvalue()


def tarred(files=FILES, form=tarfile.GNU_FORMAT):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w", format=form) as archive:
        for name, value in files.items():
            info = tarfile.TarInfo(name)
            info.size, info.mtime, info.uname = len(value), 1_700_000_000, "someone"
            archive.addfile(info, io.BytesIO(value))
    return out.getvalue()


def mailed(value, policy_ending="\n"):
    message = EmailMessage()
    message.set_content("See the attachment.")
    message.add_attachment(value, maintype="application", subtype="octet-stream")
    message.set_boundary("boundary")
    return message.as_bytes(policy=message.policy.clone(linesep=policy_ending))


def workbook():
    book = openpyxl.Workbook()
    for row in range(200):
        book.active.append([row, row * row % 97, f"item {row % 7}"])
    book.save(out := io.BytesIO())
    return out.getvalue()


def pdf(*streams):
    """Objects, each with the entries of its dictionary and its plain data."""
    objects = [
        b"%d 0 obj\n<< %b /Filter /FlateDecode >>\nstream\r\n%b\nendstream\nendobj\n"
        % (number, entries, zlib.compress(value))
        for number, (entries, value) in enumerate(streams, 1)
    ]
    return b"%PDF-1.4\n" + b"".join(objects) + b"%%EOF\n"


def png(samples, colour, depth, interlaced=False, seed=0):
    """A slow and plain writer, for the layouts that Pillow has not. Its filters are random."""
    rng, lines = np.random.default_rng(seed), bytearray()
    order = ["16462646", "7" * 8, "56" * 4, "7" * 8, "36463646", "7" * 8, "56" * 4, "7" * 8]
    step = max(1, samples.shape[2] * depth // 8)
    for number in "1234567" if interlaced else "0":
        above = None
        for y, row in enumerate(samples):
            kept = [p for x, p in enumerate(row) if number in ("0", order[y % 8][x % 8])]
            if not (bits := "".join(f"{each:0{depth}b}" for pixel in kept for each in pixel)):
                continue
            bits += "1" * (-len(bits) % 8)
            line = bytes(step) + int(bits, 2).to_bytes(len(bits) // 8)
            above = above or bytes(len(line))
            lines.append(kind := rng.integers(5))
            for at in range(step, len(line)):
                a, b, c = line[at - step], above[at], above[at - step]
                paeth = min((a, b, c), key=lambda each, guess=a + b - c: abs(guess - each))
                lines.append((line[at] - (0, a, b, (a + b) // 2, paeth)[kind]) % 256)
            above = line
    header = struct.pack(">IIBBBBB", *samples.shape[1::-1], depth, colour, 0, 0, interlaced)
    data = zlib.compress(lines)
    chunks = [b"IHDR" + header, *[b"PLTE" + rng.bytes(3 << min(depth, 8))] * (colour == 3)]
    chunks += [b"IDAT" + data[at : at + 100] for at in range(0, len(data), 100)] + [b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each))
        for each in chunks
    )


def named_gzip(value):
    with gzip.GzipFile("prose.txt", "wb", fileobj=(out := io.BytesIO()), mtime=1 << 30) as file:
        file.write(value)
    return out.getvalue()


# The story that each tells, and a function that packs PROSE or FILES, which hold the same text.
OF_PROSE = {
    "gzip": ("gzip", lambda: named_gzip(PROSE)),
    "two members": ("2 gzip streams", lambda: named_gzip(PROSE[:99]) + named_gzip(PROSE[99:])),
    "zlib": ("zlib", lambda: zlib.compress(PROSE, 1)),
    "zlib within": ("zlib", lambda: b"header" + zlib.compress(PROSE) + b"end"),
    "bzip2": ("bzip2", lambda: bz2.compress(PROSE, 3)),
    "xz": ("xz", lambda: lzma.compress(PROSE, preset=1)),
    "xz extreme": ("xz", lambda: lzma.compress(PROSE, check=1, preset=lzma.PRESET_EXTREME)),
    "zstd": ("zstd", lambda: zstandard.compress(PROSE, 9)),
    "zip": ("zip of 4 files", zipped),
    "stored zip": ("zip of 4 files", lambda: zipped(method=zipfile.ZIP_STORED)),
    "piped zip": ("zip of 4 files", lambda: zipped(stream=Pipe)),
    "piped zip64": ("zip of 4 files", lambda: zipped(stream=Pipe, zip64=True)),
    "zip64": ("zip of 4 files", lambda: zipped(zip64=True)),
    "zip of bzip2": ("zip of 4 files", lambda: zipped(method=zipfile.ZIP_BZIP2)),
    "tar": ("tar of 4 files", tarred),
    "long names": ("tar of 1 file", lambda: tarred({"long/" * 30 + "a": PROSE})),
    "pax": ("tar of 1 file", lambda: tarred({"é": PROSE}, tarfile.PAX_FORMAT)),
    "tar.gz": ("gzip of tar of 4 files", lambda: named_gzip(tarred())),
    "PDF": ("2 PDF streams", lambda: pdf((b"", PROSE[:5000]), (b"", PROSE[5000:]))),
    "base64": ("base64", lambda: base64.b64encode(PROSE[:-1]) + PROSE[-1:]),
    "for URLs": ("base64 of gzip", lambda: base64.urlsafe_b64encode(named_gzip(PROSE))),
    "mail": ("base64 of zip of 4 files", lambda: mailed(zipped(), "\r\n")),
    "JSON": ("base64", lambda: json.dumps({"a": base64.encodebytes(PROSE).decode()}).encode()),
    "hex": ("hex", lambda: PROSE.hex().encode()),
    "hex lines": ("hex", lambda: PROSE.hex("\n", -30).upper().encode()),
    "UTF-16": ("UTF-16", lambda: PROSE.decode().encode("utf-16")),
    "UTF-16-BE": ("UTF-16", lambda: PROSE.decode().encode("utf-16-be")),
}
OTHERS = {
    "xlsx": workbook,
    "PNG": lambda: saved(Image.fromarray(picture()), "PNG", icc_profile=PROSE[:500]),
    "interlaced": lambda: png(picture(9, 11, 1) // 64, 3, 2, interlaced=True),
    "JPEG": lambda: saved(Image.fromarray(picture(64, 64)), "JPEG", comment=PROSE[:200]),
    "progressive": lambda: saved(Image.fromarray(picture(64, 64)), "JPEG", progressive=True),
    "PDF picture": lambda: pdf((b"/Width 50 /Height 40 /BitsPerComponent 8", picture().tobytes())),
}
