import io
import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def folder(tmp_path):
    rng, big = np.random.default_rng(0), np.arange(90) % 3 == 0
    table = pd.DataFrame(
        {"weight": rng.normal(10 + 20 * big).round(1), "length": rng.normal(size=90).round(2)}
    )
    table["coat"] = np.where(big, "brown", "grey")
    table.loc[4, "weight"] = None
    table.to_csv(tmp_path / "old.csv")
    (tmp_path / "new.csv").write_text("coat,length,weight\nbrown,0,29\npink,,10.5\n")
    return tmp_path


def test_every_row_is_labelled_and_row_numbers_are_left_out(kcomplex, folder):
    ran = kcomplex(
        "select", "old.csv", "--model", "clusters", "--csv", "out.csv", "--plot", "a.png"
    )
    assert "60, 30" in ran.out
    written = pd.read_csv(folder / "out.csv")
    assert list(written) == ["weight", "length", "coat", "cluster", "chance"]
    assert written.cluster.tolist() == [1, 0, 0] * 30
    assert (folder / "a.png").read_bytes().startswith(b"\x89PNG")


def test_new_rows_are_labelled(kcomplex, folder):
    out = kcomplex("select", "old.csv", "--model", "clusters", "--predict", "new.csv").out
    assert pd.read_csv(io.StringIO(out)).cluster.tolist() == [1, 0]


def test_structure_reads_a_csv_as_a_table_unless_told_otherwise(kcomplex, folder):
    found = json.loads(kcomplex("structure", "old.csv", "--json").out)
    assert found["read_as"] == "table"
    assert found["best"]["family"] in ("table", "clusters")
    as_text = kcomplex("structure", "old.csv", "--json", "--as", "text", "--family", "iid").out
    assert json.loads(as_text)["read_as"] == "symbols"
