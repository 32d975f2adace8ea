"""What the benchmarks share: the clock, and the way a figure is set against its target."""

import argparse
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

COMMAND = [sys.executable, "-m", "kcomplex"]


def timed(work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The least of a few wall-clock times, in seconds, and the work's result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def command(*arguments: object, **options: object) -> str:
    """Run `kcomplex` in a new process; return what it printed."""
    line = [*COMMAND, *map(str, arguments)]
    return subprocess.run(line, check=True, capture_output=True, text=True, **options).stdout


def installed_files(size_bytes: int, pattern: str) -> bytes:
    """Files of the Python environment, joined: large input that nobody tuned to."""
    joined = bytearray()
    for file in sorted(Path(sysconfig.get_path("purelib")).rglob(pattern)):
        joined += file.read_bytes() if file.is_file() else b""
        if len(joined) >= size_bytes:
            break
    return bytes(joined[:size_bytes])


def report(
    what: str, figure: float, *, at_most: float | None = None, at_least: float | None = None
) -> None:
    """Print a figure, and whether it meets its target if it has one."""
    verdict = ""
    if at_most is not None:
        verdict = f"target <= {at_most:,.7g}: {'met' if figure <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"target >= {at_least:,.7g}: {'met' if figure >= at_least else 'MISSED'}"
    shown = f"{figure:,.0f}" if abs(figure) >= 1000 else f"{figure:.4g}"
    print(f"{what:<74} {shown:>12}  {verdict}".rstrip(), flush=True)


def run_parts(description: str, *parts: Callable[[Path], None]) -> None:
    """A benchmark's command line: the folder of public data, then which parts to run."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of public corpora")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(named)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(named):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in arguments.parts or named:
        print(f"\n## {name}: {named[name].__doc__}")
        named[name](arguments.data)
