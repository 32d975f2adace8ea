"""Series as people save them come in the order of time, with their gaps."""

import datetime
import gzip
import io

import numpy as np
import openpyxl
import pandas
import pytest

from kcomplex.io.media import read_content
from kcomplex.io.tables.roles import series_columns
from kcomplex.io.tables.series import read_in_order
from kcomplex.io.tables.table import Dialect, read_table
from tests.laws import assert_same

VALUES = [5, 3, 8, 1, 9, 4, 7, 2, 6, 0]


def series(content, *ys, labels=False):
    table = read_table(content.encode() if isinstance(content, str) else content, Dialect())
    frame = read_in_order(table, *series_columns(table, None, ys, labels=labels), labels=labels)[0]
    return [None if pandas.isna(each) else each for each in frame.iloc[:, 0]]


TIMES = {
    "year": range(1990, 2000),
    "when": range(1990, 2000),
    "zoned": [f"2024-01-01 {10 + k}:00:00+01" for k in range(10)],
    "logged": [f'"2024-01-01 10:00:00,{100 + k}"' for k in range(10)],
    "short years": [f"01-Jan-{70 + 3 * k}" for k in range(10)],
    "across 2000": [f"01-JAN-{(95 + k) % 100:02}" for k in range(10)],
    "quarters": [f"{2000 + k // 4}Q{k % 4 + 1}" for k in range(10)],
    "year,month": [f"{2000 + (k + 8) // 12},{(k + 8) % 12 + 1}" for k in range(10)],
}


@pytest.mark.parametrize("name", TIMES)
@pytest.mark.parametrize("step", [1, -1])
def test_times_give_the_order(name, step):
    rows = [f"{time},{value}\n" for time, value in zip(TIMES[name], VALUES, strict=True)][::step]
    assert series(f"{name},v\n{''.join(rows)}") == VALUES
    assert series(f"{name},v\n{''.join(rows)}", "v") == VALUES


def test_times_that_cannot_be_read_are_not_ignored():
    with pytest.raises(ValueError, match="--dates"):
        series("when,v\nFeb-23,1\nJan-23,2\n")
    assert series("who,v\nAnn,1\nBob,2\n") == [1, 2]


@pytest.mark.parametrize("gap", ["", '""', "NA"])
def test_an_empty_cell_is_a_gap(gap):
    assert series(f"v\n1\n2\n{gap}\n4\n# note\n5\n\n") == [1, 2, None, 4, 5]


def test_double_spacing_is_no_gap():
    assert series("v\n\n1\n\n2\n\n4\n\n") == [1, 2, 4]


@pytest.mark.parametrize("frequency", ["MS", "ME", "QS", "YS", "D", "15min"])
def test_an_absent_time_is_a_gap(frequency):
    frame = pandas.Series(VALUES, pandas.date_range("2001-01-01", periods=10, freq=frequency))
    text = frame.drop(frame.index[4]).rename("v").to_csv(index_label="t")
    assert series(text) == [*VALUES[:4], None, *VALUES[5:]]


def test_weekends_are_no_gaps():
    days = pandas.bdate_range("2001-01-01", periods=100)
    assert None not in series(pandas.Series(VALUES * 10, days, name="v").to_csv(index_label="t"))


@pytest.mark.parametrize("large", [2**53 + 1, 2**63 + 1, -(10**30) - 1])
def test_large_integers_are_exact_beside_gaps(large):
    assert series(f"v\n{large}\nNA\n3\n") == [large, None, 3]


def test_codes_with_leading_zeros_are_symbols():
    assert series("v\n01\n1\n001\n", labels=True) == ["01", "1", "001"]


def test_rows_that_begin_with_a_hash_are_data_if_they_look_it():
    rows = 'unit,x,v\n#1 unit,1,2\n# a pause\nb,2,3\n"c\n# in a cell",3,4\n# 4,5,6\nd,7,8\n'
    assert series(rows, "v") == [2, 3, 4, 6, 8]
    assert read_table(rows.encode(), Dialect()).comments == 1
    assert series("unit,v\n#1 unit,1\n#2 unit,2\n#3 unit,4\n", "v") == [1, 2, 4]
    assert series("t,v\n1,2\n# 2,9\n3,4\n5,6\n") == [2, 4, 6]


def test_workbooks_with_far_formats_and_long_durations_and_packed_tables():
    book = openpyxl.Workbook()
    book.active.append(["t", "v"])
    for k, value in enumerate(VALUES):
        book.active.append([datetime.timedelta(hours=7 * k, seconds=1), value])
    book.active["AX1048576"].number_format = "0.00"
    book.save(stream := io.BytesIO())
    assert series(stream.getvalue()) == VALUES
    assert_same(read_content(stream.getvalue(), "signal"), np.array(VALUES))
    assert series(gzip.compress(b"v\n1\n2\n")) == [1, 2]
