"""Streaming: memory and cores on large input, and how soon Ctrl-C is obeyed."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from timing import COMMAND, installed_files, report, run_parts, timed

_PIECE_BYTES = 100_000_000


def write_file(path: Path, size_bytes: int) -> Path:
    """Source code and libraries, with the byte values rotated anew in each piece."""
    half = _PIECE_BYTES // 2
    piece = np.frombuffer(installed_files(half, "*.py") + installed_files(half, "*.so"), np.uint8)
    with path.open("wb") as file:
        for turn in range(size_bytes // piece.size):
            file.write(piece + np.uint8(128 * (turn % 2)))
    return path


def measured(*arguments: object, stdin: object = None) -> tuple[float, float, float]:
    """One run of the command: seconds, cores kept busy, and peak megabytes."""
    began = time.perf_counter()
    line = [*COMMAND, *map(str, arguments)]
    process = subprocess.Popen(line, stdin=stdin, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"{line} failed")
    return seconds, (usage.ru_utime + usage.ru_stime) / seconds, usage.ru_maxrss / 1000


def fast(_data: Path) -> None:
    """2 GB at the fast effort, beside zstd -3 on one core"""
    with tempfile.TemporaryDirectory() as folder:
        path = write_file(Path(folder, "large"), 2_000_000_000)

        def piped(run: Callable[[Any], Any]) -> Any:
            with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as pipe:
                return run(pipe.stdout)

        def peer(source: Any) -> float:
            with source, open(os.devnull, "wb") as sink:
                return timed(lambda: zstandard.ZstdCompressor(3).copy_stream(source, sink), 1)[0]

        def ours(name: object, stdin: Any = None) -> tuple[float, float, float]:
            return measured("estimate", name, "--effort", "fast", stdin=stdin)

        runs = {
            "file": [(peer(path.open("rb")), ours(path)) for _ in range(3)],
            "pipe": [(piped(peer), piped(lambda pipe: ours("-", pipe))) for _ in range(3)],
        }
    for name, pairs in runs.items():
        peer_seconds, (seconds, cores, megabytes) = map(min, zip(*pairs, strict=True))
        report(f"{name}: speed against zstd -3", peer_seconds / seconds, at_least=1.5)
        report(f"{name}: cores kept busy", cores)
        report(f"{name}: peak MB", megabytes, at_most=1000)


def default(_data: Path) -> None:
    """200 MB at the default effort"""
    with tempfile.TemporaryDirectory() as folder:
        seconds, cores, megabytes = measured(
            "estimate", write_file(Path(folder, "large"), 200_000_000)
        )
    report("MB/s", 200 / seconds)
    report("cores kept busy", cores)
    report("peak MB", megabytes, at_most=1000)


def interrupts(_data: Path) -> None:
    """seconds from Ctrl-C to the end of a command"""
    with tempfile.TemporaryDirectory() as folder:
        file, part = write_file(Path(folder, "large"), _PIECE_BYTES), Path(folder, "part")
        part.write_bytes(file.read_bytes()[:8_000_000])
        cold = {"NUMBA_CACHE_DIR": folder}
        for name, arguments, settings in (
            ("estimate", ["estimate", file, "--effort", "best"], {}),
            ("estimate, while compiling", ["estimate", part], cold),
            ("structure", ["structure", part], {}),
            ("study", ["study", "--trials", "5000"], {}),
        ):
            with subprocess.Popen([*COMMAND, *arguments], env=os.environ | settings) as process:
                time.sleep(4)
                process.send_signal(signal.SIGINT)
                report(name, timed(process.wait, 1)[0], at_most=1)


if __name__ == "__main__":
    run_parts(__doc__, fast, default, interrupts)
