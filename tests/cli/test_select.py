import json
from pathlib import Path

import numpy as np
import pandas
import pytest
from PIL import Image

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(4, 200)).round(2)
X = np.linspace(0, 5, 200).round(3)
CHAIN = np.array(["sun", "rain"])[np.cumsum(RNG.random(200) < 0.1) % 2]
WAVE = np.zeros(200)
for at in range(1, 200):
    WAVE[at] = round(0.8 * WAVE[at - 1] + NOISE[0, at], 2)
TABLES = {
    "curve": ({"$t^$": X, "y": (2 * X**2 - 3 * X + NOISE[0]).round(2)}, 2),
    "features": (
        {"a": NOISE[1], "b": NOISE[2], "c": NOISE[3], "y": (3 * NOISE[2] + NOISE[0]).round(2)},
        1,
    ),
    "arma": ({"y": WAVE}, [1, 0]),
    "markov": ({"weather": CHAIN}, 1),
    "histogram": ({"y": np.arange(200) % 50}, 1),
    "segments": ({"year": 1800 + np.arange(200), "y": NOISE[0] + 5 * (np.arange(200) >= 70)}, 2),
}


@pytest.mark.parametrize("model", TABLES)
def test_each_model_reads_prints_and_draws(kcomplex, model):
    columns, order = TABLES[model]
    pandas.DataFrame(columns).to_csv("table.csv")
    status, out, err = kcomplex(
        "select", "table.csv", "--model", model, "--json", "--plot", "out.png"
    )
    best = json.loads(out)["best"]
    assert (status, err, best["order"]) == (0, "", order)
    assert Image.open("out.png").width > 500
    out = kcomplex("select", "table.csv", "--model", model).out
    assert best["description"] in out
    assert f"{best['bits']:,.0f} bits" in out


def test_chosen_features_come_with_their_coefficients(kcomplex):
    pandas.DataFrame({"a": NOISE[1], "b": NOISE[2], "out": 5 - 2 * NOISE[2]}).to_csv("t.csv")
    assert "formula   out = 5 - 2*b\n" in kcomplex("select", "t.csv", "--model", "features").out


def test_breaks_are_named_by_their_times_in_whatever_order_the_rows_come(kcomplex):
    pandas.DataFrame(TABLES["segments"][0])[::-1].to_csv("table.csv", index=False)
    _, out, err = kcomplex("select", "table.csv", "--model", "segments", "--x", "YEAR", "--y", "y")
    assert "before 1870\n" in out
    assert "put in the order of 'year'" in err


def test_breaks_without_times_are_named_by_their_row_in_the_file(kcomplex):
    Path("t.csv").write_text("y\n" + "NA\n" * 10 + "1\n2\n" * 10 + "21\n22\n" * 10)
    assert "before row 32\n" in kcomplex("select", "t.csv", "--model", "segments").out


def test_empty_cells_are_counted_aloud_and_bad_ones_named(kcomplex):
    Path("t.csv").write_text("x,y\n0,1\n1,\n2,5\n3,7\n,9\n5,11\n6,13\n")
    status, out, err = kcomplex("select", "t.csv", "--all")
    assert (status, err) == (0, "kcomplex: left out 2 rows with empty cells: row 3, 6\n")
    assert "y = 1 + 2*x" in out
    assert " cv" in out
    Path("t.csv").write_text("x,accel\n0,1\n1,n/a\n2,5\n")
    expected = "kcomplex: error: t.csv: column 'accel', row 3: 'n/a' is not a number\n"
    assert kcomplex("select", "t.csv") == (1, "", expected)


def test_an_option_that_does_not_apply_is_not_ignored(kcomplex):
    Path("t.txt").write_text("aab" * 50 + "\n")
    assert (
        json.loads(kcomplex("select", "t.txt", "--model", "markov", "--json").out)["best"]["order"]
        == 2
    )
    assert kcomplex("select", "t.txt", "--model", "markov", "--family", "spline").status == 2
