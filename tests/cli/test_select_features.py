import io

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": rng.choice(["Ayr", "Bath", "Cork"], 90), "idle": rng.random(90)})
    table["spend"] = (5 * (table.town == "Bath") + rng.normal(0, 0.3, 90)).round(2)
    table.loc[3, "idle"] = None
    table.to_csv(tmp_path / "old.csv", index=False)
    (tmp_path / "new.csv").write_text("town,spend\nBath,5\nAyr,0\n")
    return tmp_path


def test_text_is_a_feature_and_a_gap_loses_no_row(kcomplex, folder):
    report = kcomplex("select", folder / "old.csv", "--model", "features").out
    assert "90 rows" in report
    assert "linear in town" in report


@pytest.mark.parametrize("y", ["spend", "town"])
def test_new_rows_are_predicted(kcomplex, folder, y):
    options = "--model", "features", "--y", y, "--predict", folder / "new.csv"
    found = pd.read_csv(io.StringIO(kcomplex("select", folder / "old.csv", *options).out))
    if y == "spend":
        assert found.prediction.tolist() == pytest.approx([5, 0], abs=0.2)
        assert (found.upper - found.lower).tolist() == pytest.approx([1.2, 1.2], rel=0.25)
    else:
        assert found["chance of Bath"].round().tolist() == [1, 0]
