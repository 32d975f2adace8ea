import json
from pathlib import Path

from PIL import Image


def test_the_users_function_is_studied(kcomplex):
    Path("mine.py").write_text("def line(x):\n    return 3 * x\n")
    options = "study", "--source", "mine.py:line", "--n", 50, "--trials", 3, "--max-degree", 9
    status, out, _ = kcomplex(*options, "--json", "--plot", "out.png")
    assert (status, json.loads(out)["methods"]["two-part"]["degree"]) == (0, 1)
    assert Image.open("out.png").width > 500
    assert kcomplex(*options).out.startswith("line: 3 trials of 50 points")
    assert "has no function 'curve'" in kcomplex("study", "--source", "mine.py:curve").err


def test_redundancy_is_measured_for_both_sources(kcomplex):
    status, out, _ = kcomplex(
        "study", "--experiment", "redundancy", "--n", 300, "--trials", 2, "--plot", "out.png"
    )
    assert status == 0
    assert [line.split()[:2] for line in out.splitlines()[1:]] == [
        [source, n] for source in ("markov", "histogram") for n in ("100", "300")
    ]
