import os
import shutil
import subprocess
import sys
from pathlib import Path

import kcomplex as kc

SCRIPT = """
import logging
logging.basicConfig(level="INFO")
import kcomplex as kc
print(kc.complexity(b"abc", compressor="stored").witness.decode())
"""


def test_an_install_with_no_writable_cache_works_and_says_why_it_is_slow(tmp_path):
    package = tmp_path / "kcomplex"
    shutil.copytree(Path(kc.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place cannot be written into, even by root.
    for folder in [each.parent for each in package.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    nowhere = str(package / "py.typed" / "cache")
    settings = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "b'abc'\n"
    assert "set NUMBA_CACHE_DIR" in done.stderr
