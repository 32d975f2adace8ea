import dataclasses
import datetime

import numpy as np
import pandas
import polars
import pytest

from kcomplex.data.frame import read_frame
from kcomplex.data.reading import read_column
from kcomplex.data.shapes import PictureShape, picture_of, time_axis
from kcomplex.data.variables import UNSEEN, Variable
from tests.data.containers import COLUMNS, DAYS, LABELS, TIMES, ZONED, items


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_knows_its_kind_and_gaps(name):
    column = read_column(COLUMNS[name])
    labels = name in LABELS and not name.startswith("boolean")
    assert column.kind == ("time" if name in TIMES else "category" if labels else "amount")
    assert column.missing.tolist() == [each is None for each in items(COLUMNS[name])]
    assert np.array_equal(np.isnan(Variable.of(column).numbers(column)), column.missing)


def test_dates_give_the_same_numbers_in_any_unit_and_come_back():
    days = np.array(["1700-01-01", "2008-06-30"], "M8[D]")
    variable = Variable.of(read_column(days.astype("M8[ns]")))
    for same in days, days.astype("M8[ms]"), days.tolist(), polars.Series(days):
        assert variable.numbers(same).tolist() == days.astype(int).tolist()
    assert np.array_equal(variable.values(days.astype(int)), days)
    hours = dataclasses.replace(variable, origin=days[1], unit=np.timedelta64(1, "h"))
    assert hours.numbers(datetime.datetime(2008, 7, 1, 1, 30)).tolist() == [25.5]
    with pytest.raises(TypeError, match="must hold dates"):
        variable.numbers([1.5])


def test_a_clock_without_a_zone_is_read_in_that_of_the_fit():
    variable = Variable.of(read_column(ZONED))
    numbers = variable.numbers(ZONED.dt.tz_localize(None))
    assert np.array_equal(numbers, DAYS.astype(int))
    assert variable.values(numbers).tolist() == ZONED.tolist()


@pytest.mark.parametrize("dtype", ["i8", "M8[ns]"])
def test_close_values_far_from_zero_stay_apart(dtype):
    values = (1_700_000_000_000_000_000 + np.arange(5)).astype(dtype)
    numbers = Variable.of(read_column(values)).numbers(values)
    assert numbers / numbers[1] == pytest.approx(np.arange(5))


def test_new_rows_are_matched_by_name_and_label():
    fitted = read_frame(pandas.DataFrame({"size": [1, 2], "kind": pandas.Categorical(["b", "a"])}))
    new = read_frame(polars.DataFrame({"kind": ["b", "c", None], "size": [0.5, None, 3]}))
    expected = [[0.5, 1], [np.nan, UNSEEN], [3, np.nan]]
    np.testing.assert_array_equal(new.numbers_for(fitted.variables), expected)
    with pytest.raises(ValueError, match="lacks the column 'size'"):
        read_frame(pandas.DataFrame({"kind": ["a"]})).numbers_for(fitted.variables)


def test_readers_take_copies():
    buffer = np.ones((3, 2))
    column, frame = read_column(buffer[:, 0]), read_frame(pandas.DataFrame(buffer, copy=False))
    buffer[:] = 0
    assert (column.values.sum(), frame.numbers.sum()) == (3, 6)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[1, 2], [3]], "ragged"),
        (np.ones((2, 2)), "one column"),
        ([object()], "y holds an item of the type object"),
        (["a"], "y holds labels, such as 'a': give real numbers"),
        ([1.0, None], r"y\[1\] is missing"),
        ([1.0, np.inf], r"y\[1\] is inf"),
    ],
)
def test_errors_name_the_cause(values, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read_column(values, "y").require("amount").complete()


def test_shapes():
    assert [time_axis(shape) for shape in [(9,), (1, 9), (500, 2), (2, 500), (80, 80)]] == [
        0,
        0,
        0,
        -1,
        None,
    ]
    assert picture_of((3, 20, 30)) == PictureShape(20, 30, 3, planar=True)
    assert picture_of((500, 2)) is None
