"""The kernel cache. It rests on private parts of Numba, so these also fail if those move."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.compressors.mixing import engine, network
from kcomplex.runtime.fingerprint import fingerprint

COMPILING = "Compiling kernels"
SCRIPT = """
import logging
logging.basicConfig(level="INFO")
from kcomplex.runtime.toy import doubled
print(doubled(1))
"""
KERNEL = """
from kcomplex.runtime.jit import kernel
from kcomplex.runtime.toy_step import step

@kernel
def doubled(value):
    return 2 * step(value)
"""
STEP = """
from kcomplex.runtime.jit import inlined
STEP = {}

@inlined
def step(value):
    return value + STEP
"""


@pytest.fixture
def install(tmp_path):
    runtime = tmp_path / "kcomplex" / "runtime"
    source = Path(kc.__file__).parent / "runtime"
    shutil.copytree(source, runtime, ignore=shutil.ignore_patterns("__pycache__"))
    (runtime.parent / "__init__.py").touch()
    (runtime / "toy.py").write_text(KERNEL)
    (runtime / "toy_step.py").write_text(STEP.format(1))
    return runtime


def run(install, before="", **settings):
    usual = {"NUMBA_CACHE_DIR": str(install / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        [sys.executable, "-c", before + SCRIPT],
        cwd=install.parents[1],
        env=os.environ | usual | settings,
        capture_output=True,
        text=True,
    )


def test_a_kernel_is_compiled_once_and_again_if_its_file_is_damaged(install):
    assert COMPILING in run(install).stderr
    (file,) = (install / "cache").rglob("*.kernel")
    whole = file.read_bytes()
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for damaged in (b"", whole[: len(whole) // 2], flipped):
        file.write_bytes(damaged)
        done = run(install)
        assert (done.stdout, COMPILING in done.stderr) == ("4\n", True)
    done = run(install)
    assert (done.stdout, done.stderr) == ("4\n", "")


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on a file's size")
def test_an_edit_and_a_failed_write_never_leave_old_code_running(install):
    assert run(install).stdout == "4\n"
    (install / "toy_step.py").write_text(STEP.format(5))
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    assert run(install, full_disk).stdout == "12\n"
    assert len(list((install / "cache").rglob("*toy*"))) == 1
    assert run(install).stdout == "12\n"


def test_an_install_with_no_writable_cache_works_and_says_why_it_is_slow(install):
    (install / "__pycache__").touch()  # A file in a folder's place stops even root.
    nowhere = str(install / "toy.py" / "cache")
    done = run(install, **dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere))
    assert done.stdout == "4\n"
    assert "set NUMBA_CACHE_DIR" in done.stderr


def test_switching_the_compiler_off_is_a_clear_error(install):
    assert "unset NUMBA_DISABLE_JIT" in run(install, NUMBA_DISABLE_JIT="1").stderr


def test_a_fingerprint_follows_constants_in_other_modules_and_nothing_else(monkeypatch):
    kernels = [each for each in vars(engine).values() if hasattr(each, "py_func")]
    before = list(map(fingerprint, kernels))
    monkeypatch.setattr(network, "UNUSED", np.arange(3), raising=False)
    assert list(map(fingerprint, kernels)) == before
    monkeypatch.setattr(network, "_FULL_DRIFT", 21.0)
    assert list(map(fingerprint, kernels)) != before
