"""Write the generated files of `corpora/`, and their manifest."""

import io
import json
import sys
import wave
from pathlib import Path

import numpy as np

from kcomplex.studies.curve_sources import CURVES
from planted import sources


def letters(values: np.ndarray, alphabet: bytes) -> bytes:
    """Symbols as text."""
    return np.frombuffer(alphabet, np.uint8)[values].tobytes()


def noisy_image() -> tuple[bytes, float]:
    """A PGM file, and the bits of its noise."""
    row, column = np.mgrid[:96, :96]
    clean = 60 + column + 60.0 * (np.hypot(row - 44, column - 52) < 28)
    noisy = sources.rounded_noise(clean, 6, seed=5)
    return b"P5\n96 96\n255\n" + noisy.values.astype(np.uint8).tobytes(), noisy.source_bits


def noisy_signal() -> tuple[bytes, float]:
    """A WAV file, and the bits of its noise."""
    turns = 2 * np.pi * np.arange(6000) / 8000
    noisy = sources.rounded_noise(
        6000 * np.sin(220 * turns) + 2500 * np.sin(331 * turns), 200, seed=6
    )
    stream = io.BytesIO()
    with wave.open(stream, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(noisy.values.astype("<i2").tobytes())
    return stream.getvalue(), noisy.source_bits


def lorenz_table() -> tuple[bytes, float]:
    """A CSV file, and the bits of its x and of its noise."""
    x = np.random.default_rng(7).integers(0, 10_000, 300) / 1000
    noisy = sources.rounded_noise(100 * CURVES["lorenz"](x), 100, seed=8)
    rows = "".join(f"{a:.3f},{b / 100:.2f}\n" for a, b in zip(x, noisy.values, strict=True))
    return f"x,y\n{rows}".encode(), noisy.source_bits + x.size * np.log2(10_000)


def generated() -> dict[str, tuple[bytes, float, str]]:
    """By name: the content, its bits under its own source, and how it is made."""
    coin = sources.coin(20_000, 0.1, seed=1)
    chain = sources.markov_chain(20_000, order=2, symbols=4, seed=2)
    pieces = sources.stitched_coins(20_000, [0.1, 0.5, 0.9, 0.3], seed=3)
    return {
        "constant.txt": (b"a" * 10_000, 0, "10,000 times 'a'"),
        "periodic.txt": (b"tick tock " * 1000, 0, "1,000 times 'tick tock '"),
        "coin.txt": (letters(coin.values, b"01"), coin.source_bits, "20,000 flips, 1 with p = 0.1"),
        "markov.txt": (
            letters(chain.values, b"acgt"),
            chain.source_bits,
            "20,000 letters of a random Markov chain of order 2",
        ),
        "piecewise.txt": (
            letters(pieces.values, b"01"),
            pieces.source_bits,
            "5,000 flips each with p = 0.1, 0.5, 0.9 and 0.3",
        ),
        "random.bin": (np.random.default_rng(4).bytes(4096), 8 * 4096, "4,096 uniform bytes"),
        "image.pgm": (*noisy_image(), "a disc on a ramp, 96 x 96, with Gaussian noise of sigma 6"),
        "signal.wav": (
            *noisy_signal(),
            "two sines, 6,000 samples, with Gaussian noise of sigma 200",
        ),
        "lorenz.csv": (
            *lorenz_table(),
            "300 uniform x, and the Lorenz curve with noise of sigma 1",
        ),
    }


def main(folder: Path) -> None:
    """Write all but the prose."""
    files = {
        "prose.txt": {"made": "a short story, written by a language model", "entropy_bits": None}
    }
    for name, (content, bits, made) in generated().items():
        (folder / name).write_bytes(content)
        files[name] = {"made": made, "entropy_bits": round(bits)}
    manifest = {
        "generator": "scripts/make_corpora.py, which holds the seeds",
        "entropy_bits": "-log2 of the file's probability under its source, which is not paid for",
        "files": files,
    }
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "corpora")
