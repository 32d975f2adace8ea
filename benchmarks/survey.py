"""Every public function and command, on tiny, usual and ten-times inputs, cold and warm.

`growth` is the time at ten times the usual size over that at the usual size. Peers are timed at the
usual size. The other benchmarks set quality beside speed.
"""

import functools
import gzip
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import khisto
import numpy as np
import pandas
import ruptures
import scipy.signal
import scipy.stats
import zpaq
from pcodec import ChunkConfig, standalone
from PIL import Image
from skimage.restoration import denoise_wavelet
from sklearn.datasets import load_sample_image
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from statsmodels.datasets import co2, randhie
from statsmodels.tsa.ar_model import ar_select_order
from timing import COMMAND, installed_files, run_parts, timed

import kcomplex as kc

Make = Callable[[int], Any]


def draws(*shape: int) -> np.ndarray:
    """Standard normal values."""
    return np.random.default_rng(shape).normal(size=shape)


def text(n: int) -> bytes:
    """Python source."""
    return _sources()[5_000_000 : 5_000_000 + n]


@functools.cache
def _sources() -> bytes:
    return installed_files(12_000_000, "*.py")


def texts(n: int) -> list[bytes]:
    """Pieces of 500 bytes."""
    return [_sources()[at * 2000 : at * 2000 + 500] for at in range(n)]


def series(n: int) -> np.ndarray:
    """An autoregression whose level jumps once, to three decimals."""
    return (scipy.signal.lfilter([1], [1, -0.5, 0.3], draws(n)) + 2 * (np.arange(n) > n / 3)).round(
        3
    )


def symbols(n: int) -> np.ndarray:
    """Five symbols, with memory."""
    return np.digitize(scipy.signal.lfilter([1], [1, -0.7], draws(n)), [-2, -1, 0, 1.5])


def picture(n: int) -> np.ndarray:
    """Noisy rings, of about `n` pixels."""
    rows, columns = np.indices((round(n**0.5),) * 2) / n**0.5
    rings = 128 + 60 * np.sign(np.sin(20 * np.hypot(rows - 0.3, columns))) + 12 * draws(*rows.shape)
    return rings.clip(0, 255).astype(np.uint8)


def points(n: int) -> tuple[np.ndarray, np.ndarray]:
    """A damped wave."""
    x = np.random.default_rng(n).uniform(0, 5, n)
    return x, (np.exp(-x / 2) * np.cos(4 * x) + 0.1 * draws(n)).round(4)


def rows(n: int, width: int = 30) -> tuple[np.ndarray, np.ndarray]:
    """A few columns that matter, among many."""
    features = draws(n, width).round(3)
    return features, (features[:, :3] @ [2, -1, 0.5] + np.sin(2 * features[:, 3]) + draws(n)).round(
        3
    )


def recorded(n: int) -> np.ndarray:
    """Real: weekly carbon dioxide at Mauna Loa, repeated with fresh noise if more is needed."""
    weeks = co2.load_pandas().data.co2.interpolate().to_numpy()
    return (np.resize(np.diff(weeks), n).cumsum() + 316 + 0.1 * draws(n)).round(2)


def visits(n: int) -> pandas.DataFrame:
    """Real: rows of the RAND Health Insurance Experiment."""
    return randhie.load_pandas().data.sample(n, random_state=0).reset_index(drop=True)


def photograph(n: int) -> np.ndarray:
    """Real: a grey crop of about `n` pixels."""
    return np.ascontiguousarray(
        load_sample_image("china.jpg")[: round(n**0.5), -round(n**0.5) :, 1]
    )


def fitted(estimator: type, response: Make) -> Make:
    """Fit an estimator to the first column of a frame, from the others."""
    return lambda frame: estimator().fit(frame.iloc[:, 1:], response(frame.iloc[:, 0]))


def spline_search(sample: tuple[np.ndarray, np.ndarray]) -> object:
    """Cross-validation over the number of knots."""
    model = make_pipeline(SplineTransformer(), LinearRegression())
    search = GridSearchCV(model, {"splinetransformer__n_knots": range(2, 30, 3)})
    return search.fit(sample[0][:, None], sample[1])


def gzip_matrix(items: list[bytes]) -> object:
    """The lengths that the classical NCD needs."""
    return [len(gzip.compress(a + b)) for at, a in enumerate(items) for b in items[: at + 1]]


def classify(items: list[bytes]) -> object:
    """Fit four classes, and predict them."""
    return (
        kc.CompressionClassifier()
        .fit(items, np.arange(len(items)) * 4 // len(items))
        .predict(items)
    )


class Case(NamedTuple):
    """A call, its input, the tiny and the usual size, and a peer."""

    name: str
    call: Make
    make: Make
    sizes: tuple[int, int]
    peer: tuple[str, Make] | None = None
    growth: int = 10  # In the job's own size: pairs, for a matrix.


def starred(function: Callable[..., Any]) -> Make:
    """The function, taking its arguments as one tuple."""
    return lambda arguments: function(*arguments)


ZPAQ = "zpaq", lambda raw: zpaq.compress(raw, level=5, threads=1, hints=True)
CASES = [
    Case("complexity, text", kc.complexity, text, (100, 200_000), ZPAQ),
    Case(
        "complexity, fast",
        functools.partial(kc.complexity, effort="fast"),
        text,
        (100, 700_000),
        ("gzip", gzip.compress),
    ),
    Case(
        "complexity, best",
        functools.partial(kc.complexity, effort="best"),
        text,
        (100, 50_000),
        ZPAQ,
    ),
    Case(
        "complexity, series",
        kc.complexity,
        series,
        (100, 50_000),
        ("pcodec", lambda y: standalone.simple_compress(y, ChunkConfig(12))),
    ),
    Case(
        "complexity, picture",
        kc.complexity,
        picture,
        (100, 100_000),
        ("zpaq", lambda pixels: ZPAQ[1](pixels.tobytes())),
    ),
    Case("complexity, gzip", kc.complexity, lambda n: gzip.compress(text(n)), (100, 200_000)),
    Case("complexity, frame", kc.complexity, visits, (20, 2000)),
    Case(
        "complexity, given", lambda y: kc.complexity(y[1:], given=y[:-1]), recorded, (100, 20_000)
    ),
    Case(
        "mutual_information", lambda y: kc.mutual_information(y[1:], y[:-1]), recorded, (100, 5000)
    ),
    Case("profile", lambda y: kc.profile(y, window=100, levels=4), recorded, (100, 100_000)),
    Case("lz76", kc.lz76, symbols, (100, 200_000)),
    Case("complexity, symbols", kc.complexity, symbols, (100, 100_000)),
    Case("surprisal", kc.surprisal, text, (100, 100_000)),
    Case("entropy", functools.partial(kc.entropy, order=2), text, (100, 500_000)),
    Case(
        "relative_entropy",
        lambda raw: kc.relative_entropy(raw, raw[::-1], order=2),
        text,
        (100, 300_000),
    ),
    Case("structure_function, text", kc.structure_function, text, (100, 50_000)),
    Case("structure_function, symbols", kc.structure_function, symbols, (100, 50_000)),
    Case("structure_function, series", kc.structure_function, series, (100, 20_000)),
    Case("structure_function, picture", kc.structure_function, photograph, (100, 16_000)),
    Case("structure_function, frame", kc.structure_function, visits, (20, 1000)),
    Case(
        "denoise, series",
        kc.denoise,
        lambda n: points(n)[1][points(n)[0].argsort()],
        (100, 20_000),
        ("denoise_wavelet", denoise_wavelet),
    ),
    Case(
        "denoise, picture", kc.denoise, picture, (100, 40_000), ("denoise_wavelet", denoise_wavelet)
    ),
    Case("denoise, symbols", kc.denoise, symbols, (100, 20_000)),
    Case(
        "select_curve",
        starred(kc.select_curve),
        points,
        (20, 3000),
        ("GridSearchCV", spline_search),
    ),
    Case(
        "MDLRegressor",
        starred(kc.MDLRegressor().fit),
        functools.partial(rows, width=5),
        (20, 500),
        ("boosting", starred(HistGradientBoostingRegressor().fit)),
    ),
    Case(
        "select_features",
        starred(kc.select_features),
        rows,
        (20, 5000),
        ("LassoCV", starred(LassoCV().fit)),
    ),
    Case(
        "select_arma",
        kc.select_arma,
        series,
        (30, 5000),
        ("AR alone", lambda y: ar_select_order(y, 20)),
    ),
    Case("select_arma, real", kc.select_arma, recorded, (30, 500)),
    Case("select_segments, real", kc.select_segments, recorded, (30, 500)),
    Case("select_clusters", kc.select_clusters, visits, (20, 1000)),
    Case(
        "MDLClassifier",
        fitted(kc.MDLClassifier, lambda y: y > 0),
        visits,
        (30, 2000),
        ("boosting", fitted(HistGradientBoostingClassifier, lambda y: y > 0)),
    ),
    Case(
        "compare",
        lambda sample: kc.compare({"line": LinearRegression()}, *sample),
        rows,
        (20, 2000),
    ),
    Case("select_markov", kc.select_markov, symbols, (30, 200_000)),
    Case(
        "select_histogram", kc.select_histogram, series, (30, 50_000), ("khisto", khisto.histogram)
    ),
    Case(
        "select_segments",
        kc.select_segments,
        series,
        (30, 10_000),
        ("KernelCPD", lambda y: ruptures.KernelCPD().fit_predict(y, pen=60)),
    ),
    Case(
        "prequential", lambda sample: kc.prequential(LinearRegression(), *sample), rows, (20, 2000)
    ),
    Case(
        "ncd",
        lambda raw: kc.ncd(raw[: len(raw) // 2], raw[len(raw) // 2 :]),
        text,
        (100, 200_000),
        ("gzip", lambda raw: [gzip.compress(raw) for _ in range(2)]),
    ),
    Case("distance_matrix", kc.distance_matrix, texts, (3, 200), ("gzip", gzip_matrix), 100),
    Case("CompressionClassifier", classify, texts, (8, 400)),
    Case("study", lambda n: kc.study(n=n, trials=2), int, (20, 200)),
    Case("study_redundancy", lambda n: kc.study_redundancy(sizes=[n], trials=4), int, (20, 5000)),
    Case("critical_points", kc.critical_points, lambda n: draws(n) ** 2, (10, 1000)),
    Case(
        "two_stage, resolvability",
        lambda bits: (kc.two_stage(bits, bits), kc.resolvability(bits, bits)),
        lambda n: 30 + draws(n),
        (10, 1000),
    ),
]


def functions(_data: Path) -> None:
    """milliseconds in Python: the first call in a process, and then warm"""
    warnings.simplefilter("ignore")  # The peers'.
    print(f"{'':28}{'usual n':>9}{'first':>8}{'tiny':>8}{'usual':>8}{'x 10':>8}{'growth':>8}  peer")
    for case in CASES:
        tiny, usual, large = (case.make(n) for n in (*case.sizes, 10 * case.sizes[1]))
        runs = (tiny, 1), (tiny, 3), (usual, 2), (large, 1)
        times = [1000 * timed(functools.partial(case.call, each), count)[0] for each, count in runs]
        growth = times[3] / times[2] * 10 / case.growth
        line = f"{case.name:28}{case.sizes[1]:9,}" + "".join(
            f"{each:8.1f}" for each in (*times, growth)
        )
        if case.peer:
            line += (
                f"  {case.peer[0]} {1000 * timed(functools.partial(case.peer[1], usual), 2)[0]:.1f}"
            )
        print(line + "  GROWS TOO FAST" * (growth > 13 and times[3] > 10), flush=True)


def _files(folder: Path, n: int) -> dict[str, list[object]]:
    """Each command's arguments, for inputs of about `n` values."""
    table, image, file, pieces = (folder / name for name in ("t.csv", "i.png", "f", f"d{n}"))
    x, y = points(n)
    columns = {"x": x.round(5), "y": y, "level": series(n), "state": symbols(n)}
    pandas.DataFrame(columns).to_csv(table, index=False)
    Image.fromarray(picture(4 * n)).save(image)
    file.write_bytes(text(10 * n))
    (packed := folder / "f.gz").write_bytes(gzip.compress(text(10 * n)))
    pieces.mkdir()
    for at, piece in enumerate(texts(3 + n // 200)):
        (pieces / str(at)).write_bytes(piece)
    series_of = {
        "arma": "level",
        "markov": "state",
        "histogram": "y",
        "segments": "level",
        "features": "y",
    }
    return {
        "estimate": ["estimate", file],
        "estimate, gzip": ["estimate", packed],
        "estimate --window": ["estimate", table, "--as", "signal", "--window", 20, "--levels", 4],
        "structure, table": ["structure", table],
        "select clusters": ["select", table, "--model", "clusters"],
        "structure, text": ["structure", file],
        "structure, image": ["structure", image, "--denoise", folder / "out.png"],
        "select curve": ["select", table],
        **{
            f"select {model}": ["select", table, "--model", model, "--y", y]
            for model, y in series_of.items()
        },
        "distance": ["distance", pieces],
        "study": ["study", "--n", 20 + n // 100, "--trials", 4],
    }


def _spent(arguments: list[object], environment: dict[str, str]) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)], env=environment, stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"kcomplex {arguments} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def _time_commands(sizes: tuple[int, ...], *, cold: bool) -> None:
    times: dict[str, list[float]] = {}
    peaks: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        for n in sizes:
            for name, arguments in _files(Path(folder), n).items():
                cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)} if cold else {}
                seconds, peaks[name] = _spent(arguments, os.environ | cache)
                times.setdefault(name, []).append(seconds)
    print(f"{'n':20}" + "".join(f"{n:9,}" for n in sizes) + "  peak MB")
    for name, row in times.items():
        print(f"{name:20}" + "".join(f"{each:9.2f}" for each in row) + f"{peaks[name]:9.0f}")


def commands(_data: Path) -> None:
    """seconds for each command, with compiled kernels on disk"""
    _time_commands((30, 2000, 20_000), cold=False)


def cold(_data: Path) -> None:
    """seconds for each command's very first run, which compiles what it needs"""
    _time_commands((2000,), cold=True)


if __name__ == "__main__":
    run_parts(__doc__, functions, commands, cold)
