import subprocess
import sys

import pytest

from kcomplex.io.outputs import csv_text

SCRIPT = """
import resource, sys
from pathlib import Path
import numpy as np
from kcomplex.io.documents import Document, write_document
document = Document(np.random.default_rng(0).integers(256, size=(99, 99), dtype="u1"), "image")
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
for path in Path().iterdir():
    try:
        write_document(document, path)
    except OSError as error:
        print(error.filename)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on a file's size")
def test_a_short_write_fails_and_leaves_the_old_file(tmp_path):
    names = ["a.bmp", "a.npy", "a.pgm", "a.png", "a.tif"]
    for name in names:
        (tmp_path / name).write_text("old")
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True)
    assert sorted(done.stdout.decode().split()) == names
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        names, "old"
    )


def test_text_in_a_csv_file_is_never_a_formula():
    assert csv_text([["=1+1", " @a", "b", -2.5, 3]]) == """"'=1+1","' @a","b",-2.5,3\n"""
