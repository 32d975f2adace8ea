"""The default language model: its bits, speed and memory. It downloads the model, of 270 MB.

    python benchmarks/language_model.py DATA [PART ...] [--peer PYTHON] [--texts FILE ...]

DATA holds `canterbury/` and `calgary/`. PYTHON is an interpreter that has torch and transformers.
Times are the processor's, on one core, except where two cores are compared with one.
"""

import argparse
import json
import os
import pickle
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from timing import Result, report, timed

import kcomplex as kc
from kcomplex.compressors.language_model.model import DEFAULT_MODEL, PINNED_REVISIONS

ROOT = Path(__file__).parent.parent
TS_ZIP = {"canterbury/alice29.txt": 1.142, "calgary/book1": 1.431}  # From bellard.org/ts_zip.
DECODER = """
import pickle, sys, time
witness, lm, text = pickle.load(sys.stdin.buffer)
began = time.process_time()
assert witness.decode(using=lm) == text
print(time.process_time() - began)
"""


def processor_time(work: Callable[..., Result], *arguments, **options) -> tuple[float, Result]:
    """The processor's seconds for a call, and its result."""
    began = time.process_time()
    result = work(*arguments, **options)
    return time.process_time() - began, result


def own_texts() -> list[Path]:
    """Four pages and four modules of 1 to 10 KB, spread by size. The model has seen none."""
    chosen = []
    for pattern in ("docs/*.md", "kcomplex/**/*.py"):
        sized = sorted((file.stat().st_size, file) for file in ROOT.glob(pattern))
        files = [file for size, file in sized if 1000 <= size <= 10_000]
        chosen += [files[(len(files) - 1) * third // 3] for third in range(4)]
    return chosen


def new(lm: kc.LanguageModel, options: argparse.Namespace) -> None:
    """Text that is newer than the model, against the default and the float model."""
    files = options.texts or own_texts()
    texts = [file.read_text("utf-8") for file in files]
    kc.complexity(texts[0], compressor=lm)
    ours = [processor_time(kc.complexity, text, compressor=lm, n_jobs=1) for text in texts]
    for file, text, (_, estimate) in zip(files, texts, ours, strict=True):
        label = f"{file.name}, {len(text):,} characters, {estimate.bits:,} bits: of the default's"
        report(label, estimate.bits / kc.complexity(text).bits, at_most=0.5)
    seconds = sum(each for each, _ in ours)
    report("encoding, KB a second", sum(map(len, texts)) / seconds / 1000)
    if not options.peer:
        return
    peer = Path(__file__).with_name("language_model_peer.py")
    done = subprocess.run(
        [options.peer, peer, DEFAULT_MODEL, PINNED_REVISIONS[DEFAULT_MODEL]],
        input="\n".join(map(json.dumps, texts)),
        capture_output=True,
        text=True,
        check=True,
    )
    theirs = [tuple(map(float, line.split())) for line in done.stdout.splitlines()]
    for file, (_, estimate), (bits, _) in zip(files, ours, theirs, strict=True):
        report(f"{file.name}: of the float model's log-loss", estimate.bits / bits, at_most=1.02)
    report("encoding, times transformers' speed", sum(t for _, t in theirs) / seconds, at_least=3)


def decoding(lm: kc.LanguageModel, options: argparse.Namespace) -> None:
    """A witness in a new process, compiled for this processor and for none in particular."""
    text = (ROOT / "docs" / "meaning.md").read_bytes()
    job = pickle.dumps((kc.complexity(text, compressor=lm).witness, lm, text))
    for label, settings, target in (
        ("native", {}, 50),
        ("generic", {"NUMBA_CPU_NAME": "generic"}, None),
    ):
        line, environment = [sys.executable, "-c", DECODER], os.environ | settings
        done = subprocess.run(line, input=job, env=environment, capture_output=True, check=True)
        speed = lm.vocabulary.spell(text).size / float(done.stdout)
        report(f"decoding, {label}: tokens a second", speed, at_least=target)


def cores(lm: kc.LanguageModel, options: argparse.Namespace) -> None:
    """Two threads against one."""
    text = ROOT / "docs" / "architecture.md"
    one, two = (timed(lambda n=n: kc.complexity(text, compressor=lm, n_jobs=n))[0] for n in (1, 2))
    report("encoding, two cores against one", one / two)


def corpus(name: str) -> Callable[[kc.LanguageModel, argparse.Namespace], None]:
    """A part for a published file, which the model has probably been trained on."""

    def part(lm: kc.LanguageModel, options: argparse.Namespace) -> None:
        raw = (options.data / name).read_bytes()
        seconds, estimate = processor_time(kc.complexity, raw, compressor=lm)
        report(f"{name}: bits a byte", estimate.bits / len(raw), at_most=TS_ZIP[name])
        report(f"{name}: KB a second and core", len(raw) / seconds / 1000)

    return part


def main() -> None:
    """Run the parts that are asked for; by default all but book1, which takes minutes."""
    parts = {part.__name__: part for part in (new, decoding, cores)}
    parts |= {Path(name).stem: corpus(name) for name in TS_ZIP}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--peer")
    parser.add_argument("--texts", nargs="+", type=Path)
    options = parser.parse_args()
    chosen = [parts[name] for name in options.parts or list(parts)[:-1]]
    lm = kc.LanguageModel()
    for part in chosen:
        part(lm, options)
    report(
        "peak memory, MB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, at_most=1000
    )


if __name__ == "__main__":
    main()
