"""Distances and the classifier beside gzip, xz, zstd and n-grams: accuracy, speed and memory."""

import bz2
import csv
import gzip
import itertools
import lzma
import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import lz4.block
import numpy as np
import zstandard
from timing import report, run_parts, timed

import kcomplex as kc

# Each at the level that kcomplex uses, but for lzma, whose usual level is the quicker one.
LOOPS = {
    "zlib": gzip.compress,
    "zstd": zstandard.compress,
    "lz4": lambda raw: lz4.block.compress(raw, mode="high_compression"),
    "bz2": bz2.compress,
    "lzma": lzma.compress,
}


def loop(compress: Callable[[bytes], bytes], raws: list[bytes]) -> np.ndarray:
    """The plain loop: each item compressed once, and each pair once."""
    sizes, matrix = [len(compress(raw)) for raw in raws], np.zeros((len(raws), len(raws)))
    for a, b in itertools.combinations(range(len(raws)), 2):
        both = len(compress(raws[a] + raws[b]))
        matrix[a, b] = matrix[b, a] = (both - min(sizes[a], sizes[b])) / max(sizes[a], sizes[b])
    return matrix


def rows(path: Path) -> list[dict[str, str]]:
    """A CSV file's rows."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def grouped(folder: Path) -> tuple[list[bytes], np.ndarray]:
    """A set's files, and the group of each."""
    listed = rows(folder / "groups.csv")
    raws = [(folder / row["file"]).read_bytes() for row in listed]
    return raws, np.array([row["group"] for row in listed])


def texts(data: Path, count: int) -> list[bytes]:
    """Pieces of 1,000 bytes of English. Beyond about 1,700 they overlap."""
    whole = b"".join((data / "calgary" / name).read_bytes() for name in ("book1", "book2", "news"))
    return [whole[at : at + 1000] for at in np.linspace(0, len(whole) - 1000, count).astype(int)]


def neighbours(data: Path) -> None:
    """files whose nearest neighbour is of their own group"""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.metrics.pairwise import cosine_distances

    languages = grouped(data / "languages")[0]
    cuts = [(2000, 2150), (2300, 3100), (3200, None)]
    pieces = [raw.decode()[start:stop].encode() for raw in languages for start, stop in cuts]
    for name, (raws, groups), length, target in (
        ("mammals, of 26", grouped(data / "mammals"), 8, 25),
        ("languages, of 50", grouped(data / "languages"), 3, 44),
        ("pieces of unequal length, of 150", (pieces, np.arange(150) // 3), 3, None),
    ):
        grams = CountVectorizer(analyzer="char", ngram_range=(length, length)).fit_transform(raws)
        matrices = {"kcomplex": kc.distance_matrix(raws), "n-gram cosine": cosine_distances(grams)}
        matrices["gzip"], matrices["zstd"] = (loop(LOOPS[each], raws) for each in ("zlib", "zstd"))
        if target:
            matrices["xz"] = loop(lzma.compress, raws)
        for method, matrix in matrices.items():
            right = (groups[(matrix + 9 * np.eye(len(raws))).argmin(axis=1)] == groups).sum()
            report(f"{name}: {method}", right, at_least=target if method == "kcomplex" else None)


def gzip_neighbours(known: list[str], labels: np.ndarray, queries: list[str]) -> list[str]:
    """The vote of the five nearest by gzip's NCD."""
    raws = [text.encode() for text in known]
    sizes, votes = np.array([len(gzip.compress(raw)) for raw in raws]), []
    for query in map(str.encode, queries):
        both = np.array([len(gzip.compress(query + b" " + raw)) for raw in raws])
        own = len(gzip.compress(query))
        nearest = list(labels[np.argsort((both - np.minimum(sizes, own)) / np.maximum(sizes, own))])
        votes.append(max(nearest[:5], key=nearest[:5].count))
    return votes


def news(data: Path) -> None:
    """classifying news by topic"""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    train, test = (rows(data / "news" / f"{name}.csv") for name in ("train", "test"))
    queries, truth = [row["text"] for row in test], np.array([row["label"] for row in test])
    for each, target in ((500, 88), (50, 76)):
        by_class = ([row for row in train if row["label"] == label] for label in np.unique(truth))
        chosen = [row for own in by_class for row in own[:each]]
        known, labels = [row["text"] for row in chosen], np.array([row["label"] for row in chosen])
        models = {
            "kcomplex": kc.CompressionClassifier(),
            "TF-IDF, naive Bayes": make_pipeline(TfidfVectorizer(), MultinomialNB()),
            "TF-IDF, linear SVM": make_pipeline(TfidfVectorizer(), LinearSVC()),
        }
        found = {
            name: timed(lambda: model.fit(known, labels).predict(queries))  # noqa: B023
            for name, model in models.items()
        }
        found["gzip neighbours"] = timed(lambda: gzip_neighbours(known, labels, queries), 1)  # noqa: B023
        for name, (_, guesses) in found.items():
            least = target if name == "kcomplex" else None
            report(
                f"{each} a class, % right: {name}", 100 * (truth == guesses).mean(), at_least=least
            )
        sureness = models["kcomplex"].predict_proba(queries).max(axis=1).mean()
        report(f"{each} a class, % that kcomplex expects to get right", 100 * sureness)
        ratio = found["gzip neighbours"][0] / found["kcomplex"][0]
        least = 30 if each == 500 else None
        report(f"{each} a class, speed over gzip neighbours", ratio, at_least=least)


def default(data: Path) -> None:
    """the default matrix of 1 KB texts, on one core, against a gzip loop"""
    sample = texts(data, 200)
    pair_seconds = timed(lambda: loop(gzip.compress, sample))[0] / (200 * 199 / 2)
    for count, target, note in ((200, 2, ""), (2000, 10, ", from its time a pair at 200")):
        raws = texts(data, count)
        seconds = timed(lambda: kc.distance_matrix(raws, n_jobs=1), 2)[0]  # noqa: B023
        report(f"{count:,} texts, seconds", seconds)
        ratio = pair_seconds * count * (count - 1) / 2 / seconds
        report(f"{count:,} texts, speed over the loop{note}", ratio, at_least=target)


def named(data: Path) -> None:
    """a named compressor's matrix, on two cores, against the plain loop"""
    sets = {"1 KB texts": texts(data, 200), "languages": grouped(data / "languages")[0]}
    for (kind, whole), (name, compress) in itertools.product(sets.items(), LOOPS.items()):
        raws = whole[: len(whole) // 2] if name in ("bz2", "lzma") else whole
        ours = timed(lambda: kc.distance_matrix(raws, compressor=name, n_jobs=2), 2)[0]  # noqa: B023
        theirs = timed(lambda: loop(compress, raws), 1)[0]  # noqa: B023
        report(f"{len(raws)} {kind}, {name}: speed over the loop", theirs / ours, at_least=2)


def _large_matrix(data: Path) -> tuple[float, float, int]:
    raws, reports = texts(data, 10_000), []
    seconds, matrix = timed(
        lambda: kc.distance_matrix(raws, progress=lambda done, _total: reports.append(done)), 1
    )
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, (peak_bytes - matrix.nbytes) / 1e9, len(reports)


def memory(data: Path) -> None:
    """10,000 texts of 1 KB, in a process of their own"""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, gigabytes, reports = pool.submit(_large_matrix, data).result()
    report("seconds", seconds)
    report("peak memory beyond the result, GB", gigabytes, at_most=1.5)
    report("reports of progress", reports, at_least=100)


if __name__ == "__main__":
    run_parts(__doc__, neighbours, news, default, named, memory)
