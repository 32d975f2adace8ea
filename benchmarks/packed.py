"""Packed files and folders: how near their content's own bound they come, and in what time."""

import bz2
import email
import gzip
import io
import lzma
import os
import random
import statistics
import sysconfig
import tarfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lepton_jpeg_python
import numpy as np
from PIL import Image
from timing import installed_files, report, run_parts

import kcomplex as kc
from kcomplex.compressors.packed.signatures import may_be_packed
from kcomplex.io.media import read_content

_PAQ8PX_BYTES, _PAQ8PX_RATE = 778_380, 3000  # Version 216 at level 8; bytes a second.
_PACKAGES = Path(sysconfig.get_path("purelib"))
_ROOTS = (_PACKAGES, Path(sysconfig.get_path("stdlib")), Path("/usr/share"), Path("/usr/lib"))
_KINDS = {"gzip": (".gz",), "PNG": (".png",), "zip": (".zip", ".whl", ".jar", ".npz", ".xlsx")}
_SAMPLE_FILES, _MOST_BYTES = 80, 150_000


def cpu_timed(work: Callable[[], Any], repeats: int = 2) -> tuple[float, Any]:
    """The least processor time of a few runs, and the result."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        result = work()
        times.append(time.process_time() - began)
    return min(times), result


def content(path: Path) -> tuple[object, int]:
    """What a user's own tools take out of a file, and the number of its members."""
    raw = path.read_bytes()
    if path.suffix == ".png":
        return read_content(raw, "image"), 1
    if path.suffix == ".eml":
        parts = email.message_from_bytes(raw).walk()
        return b"".join(part.get_payload(decode=True) or b"" for part in parts), 1
    if library := {".gz": gzip, ".bz2": bz2, ".xz": lzma}.get(path.suffix):
        return library.decompress(raw), 1
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.infolist())), len(archive.infolist())


def png_extras(raw: bytes) -> bytes:
    """The colour profile and the texts of a PNG, which its pixels leave out."""
    with Image.open(io.BytesIO(raw)) as image:
        texts = (f"{key}\0{value}".encode() for key, value in image.text.items())
        return (image.info.get("icc_profile") or b"") + b"".join(texts)


def corpus(data: Path) -> None:
    """Twelve files in ten formats, beside paq8px."""
    raw_bytes = total_bytes = seconds = 0
    for path in sorted((data / "packed").iterdir()):
        spent, estimate = cpu_timed(lambda path=path: kc.complexity(path))
        assert estimate.witness.decode() == path.read_bytes()
        beside = ""
        if path.suffix not in (".pdf", ".jpg"):
            inner = content(path)[0]
            beside = (
                f", {spent / cpu_timed(lambda inner=inner: kc.complexity(inner))[0]:.2f} x time"
            )
        report(f"{path.name}{beside}: {estimate.method}"[:74], estimate.bits / 8)
        raw_bytes, total_bytes = raw_bytes + estimate.raw_bits / 8, total_bytes + estimate.bits / 8
        seconds += spent
    report(f"bytes in all; paq8px has {_PAQ8PX_BYTES:,}", total_bytes, at_most=650_000)
    report("speed, in times that of paq8px", raw_bytes / seconds / _PAQ8PX_RATE, at_least=100)


def sample(suffixes: tuple[str, ...], count: int) -> list[Path]:
    """Installed files, taken from one folder after another so that no package prevails."""
    folders: dict[tuple[str, ...], list[Path]] = {}
    for root in _ROOTS:
        for folder, _, names in os.walk(root):
            for path in (Path(folder, name) for name in names if name.endswith(suffixes)):
                if path.is_file() and path.stat().st_size < _MOST_BYTES:
                    folders.setdefault(path.relative_to(root).parts[:3][:-1], []).append(path)
    rng, ranked = random.Random(0), []
    for _, paths in sorted(folders.items()):
        shuffled = rng.sample(sorted(paths), len(paths))
        ranked += [(turn, rng.random(), path) for turn, path in enumerate(shuffled)]
    return [path for *_, path in sorted(ranked)[:count]]


def installed(data: Path) -> None:
    """Real files of installed packages, against the bound on their content."""
    near, bare, times = [], [], []
    for kind, suffixes in _KINDS.items():
        first = len(near)
        for path in sample(suffixes, _SAMPLE_FILES):
            try:
                inner, members = content(path)
            except (OSError, ValueError, EOFError, zipfile.BadZipFile):  # Some are test fixtures.
                continue
            raw = path.read_bytes()
            spent, estimate = cpu_timed(lambda raw=raw: kc.complexity(raw))
            inner_spent, own = cpu_timed(lambda inner=inner: kc.complexity(inner))
            assert estimate.witness.decode() == raw, path
            bare.append(estimate.bits <= 1.03 * own.bits + 800 * members)
            extras = png_extras(raw) if kind == "PNG" else b""
            own_bits = own.bits + kc.complexity(extras).bits * bool(extras)
            near.append(estimate.bits <= 1.03 * own_bits + 800 * members)
            times.append((spent, inner_spent))
            if not near[-1]:
                print(f"  {path.name}: {estimate.bits // 8:,} bytes against {own_bits // 8:,}")
        spent, inner_spent = np.transpose(times[first:])
        report(f"{kind}: share of {len(near) - first} within 3% + 100 bytes", np.mean(near[first:]))
        report(f"{kind}: time over the content's, in all", spent.sum() / inner_spent.sum())
        report(f"{kind}: time over the content's, median", np.median(spent / inner_spent))
    report(f"share of all {len(near)}, which all decode", np.mean(near), at_least=0.95)
    report("the same, if a PNG's content is its pixels alone", np.mean(bare))
    report("time over the content's, in all", np.divide(*np.sum(times, axis=0)), at_most=1.5)


def photographs(data: Path) -> None:
    """JPEGs that come with scikit-image, scikit-learn and Matplotlib, and Pillow's of two PNGs."""
    folders = "skimage/data", "sklearn/datasets/images", "matplotlib/mpl-data/sample_data"
    found = {
        path.name: path.read_bytes()
        for each in folders
        for path in (_PACKAGES / each).glob("*.jpg")
    }
    ratios = []
    for name, raw in found.items():
        estimate = kc.complexity(raw)
        assert estimate.witness.decode() == raw
        ratios.append(estimate.bits / estimate.raw_bits)
        lepton = len(lepton_jpeg_python.compress_bytes(raw, {"max_partitions": 1})) / len(raw)
        report(f"{name}; Lepton has {lepton:.4f}", ratios[-1])
    report("median share of raw", statistics.median(ratios), at_most=0.83)
    for name in ("camera.png", "chelsea.png"):
        Image.open(data / "packed" / name).save(stream := io.BytesIO(), "JPEG", quality=85)
        report(f"{name} at quality 85", kc.complexity(stream.getvalue()).bits / 8 / stream.tell())


def plain(data: Path) -> None:
    """What files with nothing packed pay: the scan for signatures."""
    inputs = {
        "source code, 1 MB": installed_files(1 << 20, "*.pyi"),
        "source code, 2 KB": installed_files(2000, "*.pyi"),
        "random bytes, 8 MB": np.random.default_rng(0).bytes(1 << 23),
        "digits, 1 MB": bytes(np.random.default_rng(0).integers(48, 58, 1 << 20, np.uint8)),
    }
    for name, raw in inputs.items():
        values = np.frombuffer(raw, np.uint8)
        scan, packed = cpu_timed(lambda values=values: may_be_packed(values), 5)
        assert not packed
        whole = cpu_timed(lambda raw=raw: kc.complexity(raw), 3)[0]
        report(f"{name}: the scan's share of the rest", scan / (whole - scan), at_most=0.02)


def folders(data: Path) -> None:
    """Folders of sources, against our bound on their tar, and tar with xz."""
    for folder in (_PACKAGES / "joblib", _PACKAGES / "typer", _ROOTS[1] / "email", data / "packed"):
        with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
            archive.add(folder, "")
        estimate, tar = kc.complexity(folder), stream.getvalue()
        assert all(
            (folder / name).read_bytes() == raw for name, raw in estimate.witness.decode().items()
        )
        report(
            f"{folder.name}: bytes; tar and xz take {len(lzma.compress(tar)):,}", estimate.bits / 8
        )
        report(f"{folder.name}: over its tar's", estimate.bits / kc.complexity(tar).bits, at_most=1)


if __name__ == "__main__":
    run_parts(__doc__, corpus, installed, photographs, plain, folders)
