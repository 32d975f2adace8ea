"""`complexity` beside zpaq, xz, zstd and bz2: sizes, speeds and start-up."""

import bz2
import functools
import lzma
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import zpaq
import zstandard
from timing import command, installed_files, report, run_parts, timed

import kcomplex as kc
from kcomplex.bounds.contest import ContestOptions
from kcomplex.bounds.files import Source, measure_all
from planted.sources import coin

CORPORA = Path(__file__).parents[1] / "corpora"
PEERS = {
    "zpaq": lambda raw: zpaq.compress(raw, level=5, threads=1, hints=True),
    "xz": lambda raw: lzma.compress(raw, preset=9 | lzma.PRESET_EXTREME),
    "zstd": zstandard.ZstdCompressor(19).compress,
    "bz2": bz2.compress,
}


def corpus(data: Path, name: str) -> dict[str, bytes]:
    """A set's files by name. Calgary is the usual 14."""
    files = sorted((data / name).iterdir())
    extra = {"paper3", "paper4", "paper5", "paper6"}
    return {file.name: file.read_bytes() for file in files if file.name not in extra}


def side_by_side(files: dict[str, bytes], effort: str) -> dict[str, np.ndarray]:
    """By compressor, each file's seconds and bytes, on one core."""

    def ours(raw: bytes) -> bytes:
        return kc.complexity(raw, effort=effort, n_jobs=1).witness.code

    found = {name: [] for name in ("kcomplex", *PEERS)}
    print(f"{'':14}" + "".join(f"{name:>10} {'MB/s':>6}" for name in found))
    for file, raw in files.items():
        for name, compress in ({"kcomplex": ours} | PEERS).items():
            seconds, code = timed(lambda: compress(raw), 2)  # noqa: B023
            found[name].append((seconds, len(code)))
        last = [rows[-1] for rows in found.values()]
        print(
            f"{file:14}"
            + "".join(f"{size:10,} {len(raw) / 1e6 / time:6.2f}" for time, size in last)
        )
    return {name: np.array(rows) for name, rows in found.items()}


def default(data: Path) -> None:
    """the default effort on three corpora"""
    for name in ("calgary", "canterbury", "mixed"):
        found = side_by_side(corpus(data, name), "default")
        (seconds, size), (peer_seconds, peer_size) = found["kcomplex"].sum(0), found["zpaq"].sum(0)
        rivals = np.min([found[peer][:, 1] for peer in ("xz", "zstd", "bz2")], axis=0)
        report(f"{name}: bytes", size)
        report(f"{name}: size against zpaq level 5", size / peer_size, at_most=0.96)
        report(f"{name}: speed against zpaq level 5", peer_seconds / seconds, at_least=3)
        worst = (found["kcomplex"][:, 1] / rivals).max()
        report(f"{name}: worst file against the best of xz, zstd and bz2", worst, at_most=1)


def best(data: Path) -> None:
    """the best effort on three corpora"""
    for name in ("calgary", "canterbury", "mixed"):
        found = side_by_side(corpus(data, name), "best")
        (seconds, size), (peer_seconds, peer_size) = found["kcomplex"].sum(0), found["zpaq"].sum(0)
        goal = {"at_least": 0.3} if name == "calgary" else {}
        report(f"{name}: bytes", size)
        report(f"{name}: size against zpaq level 5", size / peer_size, at_most=0.88)
        report(f"{name}: speed against zpaq level 5", peer_seconds / seconds, **goal)


def fast(_data: Path) -> None:
    """the fast effort on 50 MB, on one core"""
    for pattern in ("*.py", "*.so"):
        raw = installed_files(50_000_000, pattern)
        peer_seconds, code = timed(lambda: zstandard.ZstdCompressor(3).compress(raw), 7)  # noqa: B023
        seconds, found = timed(lambda: kc.complexity(raw, effort="fast", n_jobs=1), 7)  # noqa: B023
        report(f"{pattern}: size against zstd -3", found.bits / 8 / len(code), at_most=1)
        report(f"{pattern}: speed against zstd -3", peer_seconds / seconds, at_least=0.7)


def cores(data: Path) -> None:
    """three folders, on two cores and on one"""
    folders = [data / name for name in ("calgary", "canterbury", "mixed")]
    sources = [Source(file) for folder in folders for file in folder.iterdir()]
    for name, run in {
        "warm": lambda jobs: measure_all(sources, None, ContestOptions(), n_jobs=jobs),
        "as a command": lambda jobs: command("estimate", *folders, "--jobs", jobs),
    }.items():
        rounds = [[timed(functools.partial(run, jobs), 1)[0] for jobs in (1, 2)] for _ in range(6)]
        one, two = np.min(rounds, axis=0)
        report(f"two cores against one, {name}", one / two, at_least=1.8)


def small(_data: Path) -> None:
    """overheads in bits, and the time of a small call"""
    rng = np.random.default_rng(0)
    noise = rng.bytes(1_000_000)
    worst = max(kc.complexity(noise, effort=effort).bits for effort in ("fast", "default", "best"))
    report("1 MB of random bytes: bits over raw", worst - 8_000_000, at_most=64)
    flips = coin(100_000, 0.1).values
    forms = "".join(map(str, flips)), flips, flips.astype(int), flips.astype(float)
    worst = max(kc.complexity(form).bits for form in forms) - flips.size * kc.entropy(flips)
    report("100,000 flips of a 0.1 coin: bits over n H", worst, at_most=100)
    report(
        "1 KB given itself: bits", kc.complexity(noise[:1024], given=noise[:1024]).bits, at_most=64
    )
    samples = {"prose": (CORPORA / "prose.txt").read_bytes(), "noise": noise}
    for name, raw in (samples | {"zeros": bytes(100), "flips": forms[0].encode()}).items():
        seconds, _ = timed(lambda: kc.complexity(raw[:100]), 500)  # noqa: B023
        report(f"one call on 100 bytes of {name}: ms", 1000 * seconds, at_most=0.3)


def startup(_data: Path) -> None:
    """new processes"""
    importing = [sys.executable, "-c", "import kcomplex"]
    report(
        "import kcomplex: s", timed(lambda: subprocess.run(importing, check=True))[0], at_most=0.3
    )
    report("--help: s", timed(lambda: command("--help"))[0], at_most=0.3)
    prose = CORPORA / "prose.txt"
    report("a small file: s", timed(lambda: command("estimate", prose), 5)[0], at_most=1.2)
    for path in (prose, CORPORA):
        with tempfile.TemporaryDirectory() as cache:
            cold = os.environ | {"NUMBA_CACHE_DIR": cache}
            seconds, _ = timed(lambda: command("estimate", path, env=cold), 1)  # noqa: B023
        report(f"the very first run, on {path.name}: s", seconds, at_most=12)


if __name__ == "__main__":
    run_parts(__doc__, default, best, fast, cores, small, startup)
