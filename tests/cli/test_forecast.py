import json
from pathlib import Path

import numpy as np
import pandas
import pytest

from tests.families.arma.series import months

TRUTH = months(252)
DATES = pandas.date_range("2001-01-01", periods=252, freq="MS")
BLANK = [3, 100, 101, 230]


@pytest.mark.parametrize("saved", ["blank cells", "absent rows", "newest first", "no dates"])
def test_a_forecast_keeps_its_season_across_gaps(kcomplex, saved):
    table = pandas.DataFrame({"month": DATES, "sales": TRUTH})[:240]
    table.loc[BLANK, "sales"] = np.nan
    variants = {
        "absent rows": table.dropna(),
        "newest first": table[::-1],
        "no dates": table[["sales"]],
    }
    variants.get(saved, table).to_csv("t.csv", index=False)
    status, out, err = kcomplex(
        "select", "t.csv", "--model", "arma", "--horizon", "12", "--csv", "next.csv"
    )
    assert (status, "4 gaps" in err, "[12]" in out) == (0, True, True)
    ahead = pandas.read_csv("next.csv")
    assert list(ahead)[1:] == ["forecast", "lower", "upper"]
    times = list(range(1, 13)) if saved == "no dates" else list(DATES[240:].astype(str))
    assert ahead.iloc[:, 0].tolist() == times
    assert np.abs(ahead["forecast"] - TRUTH[240:]).mean() < 2.5


def test_period_and_level_are_passed_on(kcomplex):
    Path("t.csv").write_text("\n".join(["y", *map(str, TRUTH[:96])]))

    def found(*options):
        return json.loads(kcomplex("select", "t.csv", "--model", "arma", "--json", *options).out)

    usual, narrow = found(), found("--level", "0.5")
    assert (usual["period"], found("--period", "1")["period"]) == (12, 1)
    assert len(usual["forecast"]["mean"]) == 12
    assert usual["forecast"]["lower"][0] < narrow["forecast"]["lower"][0]
