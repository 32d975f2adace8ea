import csv
import gzip
import json
import os
import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform

import kcomplex as kc
from kcomplex.plots.distances import distances_figure
from kcomplex.similarity.tree import cluster, newick
from tests.similarity.sets import speech

NAMES = ["$x$", "=1+1", "[red]x", "a b(1).txt", "it's_here"]


def write_texts(names):
    os.mkdir("f")
    texts = [speech(index // 2, 900, index) for index in range(len(names))]
    for name, text in zip(names, texts, strict=True):
        Path("f", name).write_text(text)
    return texts


def test_names_stay_text_in_every_output(kcomplex):
    expected = kc.distance_matrix(write_texts(NAMES))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        status, out, err = kcomplex(
            "distance", "f", "--tree", "t.nwk", "--csv", "m.csv", "--plot", "p.svg"
        )
    assert (status, err) == (0, "")
    pairs = [re.split(r"\s{2,}", line)[:2] for line in out.splitlines()[1:4]]
    assert sorted(pairs[:2]) == [NAMES[:2], NAMES[2:4]]
    assert pairs[2][0] == NAMES[4]
    header, *rows = csv.reader(Path("m.csv").read_text().splitlines())
    assert header[1:] == [row[0] for row in rows] == ["$x$", "'=1+1", *NAMES[2:]]
    assert np.array_equal(np.array([row[1:] for row in rows], float), expected)
    leaves = re.findall(r"'((?:[^']|'')+)':", Path("t.nwk").read_text())
    assert sorted(leaf.replace("''", "'") for leaf in leaves) == NAMES
    assert all(f">{name}<" in Path("p.svg").read_text() for name in NAMES)


def test_json_with_a_compressor_and_a_missing_file(kcomplex):
    texts = write_texts("abc")
    status, out, err = kcomplex("distance", "f", "missing", "--json", "--compressor", "zlib")
    assert (status, err) == (1, "kcomplex: error: missing: No such file or directory\n")
    found = json.loads(out)
    assert found["matrix"] == kc.distance_matrix(texts, compressor="zlib").tolist()
    assert found["pairs"][0] == {"name": "a", "nearest": "b", "distance": found["matrix"][0][1]}


def test_compressed_files_are_pointed_out_and_can_be_opened(kcomplex):
    Path("a.gz").write_bytes(gzip.compress(write_texts("a")[0].encode()))
    assert "already compressed: a.gz" in kcomplex("distance", "f", "a.gz")[2]
    assert "0.0000" in kcomplex("distance", "f", "a.gz", "--as", "text")[1]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["f/a"], 1, "two or more files"),
        (["f", "--csv", "f/a"], 1, "is also an input"),
        (["f", "--compressor", "rar"], 2, "rar"),
    ],
)
def test_refusals(kcomplex, arguments, status, message):
    write_texts("ab")
    found, out, err = kcomplex("distance", *arguments)
    assert (found, out, message in err) == (status, "", True)


def test_paths_in_the_tree_are_as_long_as_the_distances():
    links = cluster(squareform([0.2, 0.6, 0.8]))
    assert cophenet(links) == pytest.approx([0.2, 0.7, 0.7])
    branches = re.findall(r"([abc)]):([\d.]+)", newick(links, "abc"))
    assert {node: float(length) for node, length in branches} == {
        "a": 0.1, "b": 0.1, ")": 0.25, "c": 0.35
    }  # fmt: skip


@pytest.mark.parametrize(
    "matrix",
    [np.zeros((2, 2)), 1 - np.eye(3), np.maximum.outer(*[np.arange(1500) / 1500] * 2)],
    ids=["copies", "strangers", "deep"],
)
def test_flat_and_deep_trees_are_drawn_and_written(matrix):
    matrix = matrix * (1 - np.eye(len(matrix)))
    names, links = list(map(str, range(len(matrix)))), cluster(matrix)
    tree = distances_figure(matrix, links, names).axes[0]
    assert len(tree.collections[0].get_segments()) == len(names) - 1
    assert newick(links, names).count(",") == len(names) - 1
