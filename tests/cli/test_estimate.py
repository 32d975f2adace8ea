import gzip
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kcomplex as kc

CORPORA = Path(__file__).parents[2] / "corpora"
PROSE = CORPORA / "prose.txt"
COMMAND = [sys.executable, "-m", "kcomplex"]


def test_the_corpora_are_measured_verified_and_drawn(kcomplex):
    status, out, err = kcomplex("estimate", CORPORA, "--json", "--verify", "--plot", "out.png")
    assert (status, "verified" in err) == (0, True)
    rows = {Path(row["path"]).name: row for row in json.loads(out)}
    assert set(rows) == {path.name for path in CORPORA.iterdir()}
    assert rows["prose.txt"]["bits"] == kc.complexity(PROSE).bits
    assert rows["prose.txt"]["raw_bits"] == 8 * PROSE.stat().st_size
    assert Image.open("out.png").width > 500


def test_a_missing_file_gets_one_line_and_the_others_are_measured(kcomplex):
    status, out, err = kcomplex("estimate", "missing", PROSE, "--given", PROSE)
    assert (status, err) == (1, "kcomplex: error: missing: No such file or directory\n")
    assert out.splitlines()[1].endswith("copy")


def test_a_folder_with_loops_sockets_pipes_and_odd_names(kcomplex):
    os.mkdir("f")
    os.symlink(".", "f/loop")
    os.symlink("self", "f/self")
    os.symlink("nowhere", "f/dangling")
    os.mkfifo("f/pipe")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("f/socket")
    for name in (b"f/caf\xe9", b"f/[red]x\n\x1b[2J", b"f/$x^$"):
        Path(os.fsdecode(name)).write_bytes(b"abc")
    status, out, err = kcomplex("estimate", "f", "--plot", "out.svg")
    names = [line.split()[0] for line in out.splitlines()]
    assert names == ["file", "f/$x^$", r"f/[red]x\n\x1b[2J", r"f/caf\xe9", "total"]
    assert (status, len(err.splitlines())) == (1, 2)


def test_a_file_named_like_standard_input_is_a_file(kcomplex):
    Path("-").write_bytes(b"abc")
    assert json.loads(kcomplex("estimate", ".", "--json").out)[0]["raw_bits"] == 24


def test_redirected_input_is_never_written_over(tmp_path):
    path = tmp_path / "in.txt"
    path.write_text("0110")
    with path.open() as file:
        done = subprocess.run(
            [*COMMAND, "structure", "-", "--denoise", path], stdin=file, capture_output=True
        )
    assert b"is also an input" in done.stderr


def test_a_folder_has_its_joint_figure_beside_the_sum(kcomplex):
    os.mkdir("f")
    for name in "abc":
        Path("f", name).write_bytes(PROSE.read_bytes())
    bits = kc.complexity(Path("f")).bits
    status, out, _ = kcomplex("estimate", "f", "--verify", "--plot", "out.png")
    total, joint = out.splitlines()[-2:]
    assert (status, total.split()[0]) == (0, "total")
    assert joint.startswith("f/ as one")
    assert f" {bits:,} " in joint
    rows = json.loads(kcomplex("estimate", "f", "--json").out)
    assert [row["folder"]["bits"] for row in rows] == [bits] * 3


def test_only_a_file_left_packed_gets_a_notice_and_its_content_comes_on_request(kcomplex):
    Path("prose.gz").write_bytes(gzip.compress(PROSE.read_bytes()))
    assert kcomplex("estimate", "prose.gz").err == ""
    assert "left packed: prose.gz." in kcomplex("estimate", "prose.gz", "--effort", "fast").err
    status, out, err = kcomplex("estimate", "prose.gz", "--as", "text", "--json")
    assert (status, err) == (0, "")
    assert json.loads(out)[0]["bits"] == kc.complexity(PROSE.read_text("utf-8")).bits


def test_an_input_is_never_written_over(kcomplex):
    Path("in.png").write_bytes(b"precious")
    os.link("in.png", "alias.png")
    status, _, err = kcomplex("estimate", "in.png", "--plot", "alias.png")
    assert (status, "is also an input" in err) == (1, True)
    assert Path("in.png").read_bytes() == b"precious"


@pytest.mark.parametrize(
    "arguments", [[], ["estimate"], ["estimate", "x", "--effort", "max"], ["pack"]]
)
def test_bad_usage_is_status_2(kcomplex, arguments):
    assert kcomplex(*arguments).status == 2


def test_help_imports_no_heavy_library():
    script = (
        "import sys; from kcomplex.cli.app import run; run(['--help']);"
        "print({'numpy', 'numba', 'pandas', 'rich', 'joblib'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "estimate" in printed
    assert printed.endswith("set()\n")


def test_a_pipe_gives_the_files_bits_and_a_closed_one_is_quiet():
    arguments = [*COMMAND, "estimate", "-", "--json"]
    done = subprocess.run(arguments, input=PROSE.read_bytes(), capture_output=True)
    assert json.loads(done.stdout)[0]["bits"] == kc.complexity(PROSE).bits
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(arguments, input=b"", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_ctrl_c_ends_the_command_without_a_traceback():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "estimate", "-"], **pipes) as process:
        process.stdin.write(np.random.default_rng(0).bytes(1 << 21))  # Returns once it is reading.
        process.send_signal(signal.SIGINT)
        assert process.wait(60) in (130, -signal.SIGINT)
        assert process.stdout.read() + process.stderr.read().strip() == b""
