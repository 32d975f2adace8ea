import io

import numpy as np
import pandas
import pytest

from kcomplex.cli.selectors.reading import read_rows
from kcomplex.io.tables.roles import curve_columns, feature_columns, series_columns
from kcomplex.io.tables.table import Dialect, read_table

X = [0.5, 1.25, 2.0, 3.5, 4.0, 5.75]
Y = [1234.5, -2.25, 3.0, 0.125, 7.5, 6.0]
ROWS = [("time", "accel"), *zip(X, Y, strict=True)]


def text(rows=ROWS, separator=",", cell="{}", end="\n"):
    return "".join(separator.join(map(cell.format, row)) + end for row in rows)


def numbered(name, first=1):
    return [(label, *row) for label, row in zip([name, *range(first, 9)], ROWS, strict=False)]


def workbook(**sheets):
    stream = io.BytesIO()
    with pandas.ExcelWriter(stream) as writer:
        for name, rows in sheets.items():
            pandas.DataFrame(rows).to_excel(writer, sheet_name=name, header=False, index=False)
    return stream.getvalue()


def split(columns):
    return [each for each in columns[:1] if each], columns[1]


def curve(content, x=None, y=None, **dialect):
    table = read_table(
        content.encode() if isinstance(content, str) else content, Dialect(**dialect)
    )
    rows = read_rows(table, *split(curve_columns(table, x, y)))
    return [each.tolist() for _, each in rows.frame.items()], rows.source["rows_left_out"]


NAMED = {
    "clean": text(),
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "aligned": text(separator=" ", cell="{:>9}"),
    "comma and space": text(separator=", "),
    "decimal commas": text(separator=";").replace(".", ","),
    "decimal commas and spaces": text(separator=" ").replace(".", ","),
    "quoted decimal commas": text(separator=";", cell='"{}"').replace(".", ",").replace(";", ","),
    "thousands": text().replace("1234.5", '"1,234.5"'),
    "continental thousands": text(separator=";").replace(".", ",").replace("1234", "1.234"),
    "true minus": text().replace("-", "−"),
    "BOM and CRLF": "\ufeff" + text(end="\r\n"),
    "CR": text(end="\r"),
    "UTF-16": text(separator="\t").encode("utf-16"),
    "Latin-1 title": ("Accélération\n" + text()).encode("latin-1"),
    "blank rows": "\n" + text(end="\n\n,\n"),
    "title": "Crash test, second run\nExported 2024-05-01\n\n" + text(),
    "padded title": "Crash test,\n,\n" + text(),
    "metadata": "Run,3\nDate,2024-01-01\n" + text(),
    "comments": "# made by us\n#2 of 3\n" + text().replace("\n2.0", "\n# a pause\n2.0"),
    "commented header": "# " + text(separator=" "),
    "close comment": "#made by us\n" + text(separator=" "),
    "units": text([ROWS[0], ("s", "g"), *ROWS[1:]]),
    "separator hint": "sep=;\n" + text(separator=";"),
    "trailing separator": text(end=",\n"),
    "trailing separator on data": "time,accel\n" + text(ROWS[1:], end=",\n"),
    "quoted": text(cell='"{}"'),
    "pandas index": text(numbered("", 0)),
    "R rownames": text(numbered("rownames")),
    "R table": "time accel\n" + text(numbered("")[1:], " "),
    "hash column": text(numbered("#")),
    "a note aside": text([(*ROWS[0], ""), *ROWS[1:5], (*ROWS[5], "odd"), ROWS[6]]).replace(
        "accel,", "accel,note"
    ),
    "labels": text([(*row, "New York 2") for row in ROWS]),
    "xlsx": workbook(data=[("A title", None), (None, None), *ROWS], empty=[]),
}


@pytest.mark.parametrize("content", NAMED.values(), ids=NAMED)
def test_a_table_as_people_save_it_gives_the_clean_result(content):
    assert curve(content) == ([X, Y], [])
    assert curve(content, "TIME", "Accel") == ([X, Y], [])


@pytest.mark.parametrize(
    "content",
    [
        text(ROWS[1:]),
        "Title\n" + text(ROWS[1:]),
        text(numbered("")[1:]),
        pandas.DataFrame(ROWS[1:]).to_csv(),
    ],
)
def test_a_table_needs_no_header(content):
    assert curve(content) == ([X, Y], [])


@pytest.mark.parametrize("content", ["y\n1.5\n2\n3.25\n", "1.5\n2\n3.25", "y\n1,5\n2\n3,25\n"])
def test_one_column_has_no_x(content):
    assert curve(content) == ([[1.5, 2, 3.25]], [])


def test_columns_named_x_and_y_are_those():
    assert curve("Y,z,X\n5,0,1\n6,0,2\n") == ([[1, 2], [5, 6]], [])


def test_rows_with_empty_cells_are_left_out_by_number():
    assert curve("x,y\n1,\n2,5\n\nNA,6\n4,7\n") == ([[2, 4], [5, 7]], [2, 5])


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d",
        "%Y-%m-%d %H:%M:%S",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y %H:%M",
        "%d.%m.%Y",
        "%d %b %Y",
        "%Y.%m.%d",
        "%b %d %Y",
        "%m/%d/%Y %I:%M:%S %p",
        '"%B %d, %Y"',
    ],
)
def test_dates_are_read_in_the_one_way_that_fits(pattern):
    days = pandas.date_range("2024-05-02", periods=5, freq="9D")
    table = read_table(
        text([("day", "y"), *zip(days.strftime(pattern), Y, strict=False)]).encode(), Dialect()
    )
    assert np.array_equal(table.frame(curve_columns(table, None, None))["day"], days)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text().replace("3.0", "n/a"), "column 'accel', row 4: 'n/a' is not a number"),
        (text().replace("1234.5", "oops"), "column 'accel', row 2: 'oops' is not a number"),
        ("1,oops\n" + text(ROWS[1:]), "row 1: 'oops' is not a number"),
        (text().replace("3.0", "1e999"), "row 4: '1e999' is too large"),
        (text().replace("3.0", "3,1"), "row 4 has 3 cells"),
        (text(separator=" ").replace(" 3.0", ""), "row 4 has 1 cells"),
        (text(separator=";").replace("3.0", "3,1"), "row 4: '3,1' does not have the decimal mark"),
        (text().replace("3.0", '"3.0'), "row 4: a quote is never closed"),
        ('x,y\n1,"1,234"\n2,"2,345"\n', "row 2: '1,234' may be a fraction or in the thousands"),
        ("y\n1,5\n2,5\n3,25\n", "row 2: '1,5' may be two columns"),
        ("x,y\n01/02/2024,1\n01/03/2024,2\n", "row 2: '01/02/2024' may have the day or the month"),
        ("x,y\n2024-01-01,1\n2024-02-30,2\n2024-03-01,2", "row 3: '2024-02-30' is not a date"),
        (text() + "Total,1249\n", "row 8: 'Total'"),
        ("a,b,c\n1,2,3\n4,5,6\n", "--x and --y: there are 'a', 'b', 'c'"),
        ("x,y\n", "no rows of data"),
        ("x;y\n1;950\n2;1.200\n", "row 3: '1.200' may be a fraction"),
        ("y\n<0.1\n2.5\n3.5\n", "column 'y', row 2: '<0.1' is not a number"),
        ("0,1\n0.5,2.5\n1.5,3.5\n", "--header 0 or --header 1"),
        ("t,v\nJan-23,1\nFeb-23,2\n", "column 't', row 2: 'Jan-23'"),
        ("t,v\n23:58,1\n23:59,2\n00:00,3\n00:01,4\n", "row 4: '00:00' may be on the next day"),
        ("t,v\n25/12/60,1\n25/12/79,2\n", "either century"),
        ("t,v\n24-01-13,1\n24-01-14,2\n", "the day or the year first"),
        ("t,share\n1,5%\n2,6%\n", "column 'share', row 2"),
        ("t,v\n1,\n2,\n", "no row has a value in each"),
        ("\n \n", "no rows"),
        ("", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a text table"),
        (b"PK\x03\x04 broken", "zip file cannot be unpacked"),
        (workbook(one=ROWS, two=ROWS), "--sheet with one of 'one', 'two'"),
    ],
    ids=lambda each: ascii(each)[-24:],
)
def test_what_is_ambiguous_names_its_row_column_and_cause(content, message):
    with pytest.raises(ValueError, match=message):
        curve(content)


def test_options_settle_what_is_ambiguous():
    assert curve('x,y\n1,"1,234"\n', decimal=",")[0] == [[1], [1.234]]
    assert curve('x,y\n1,"1,234"\n', decimal=".")[0] == [[1], [1234]]
    assert curve("y\n1,5\n2,5\n", separator=";")[0] == [[1.5, 2.5]]
    assert curve("y\n1,5\n2,5\n", separator=",")[0] == [[1, 2], [5, 5]]
    assert curve("year,2020\n1,5\n2,6\n", y="2020", header=1)[0] == [[1, 2], [5, 6]]
    assert curve(workbook(one=ROWS[:3], two=ROWS), sheet="Two")[0] == [X, Y]
    assert curve("x,y\n01/02/2024,1\n", dates="%d/%m/%Y")[0][0][0].month == 2


def test_names_stay_over_their_columns():
    rows = [
        ("t", "u", "v", None),
        *((k, 2 * k, k * k, "odd" if k == 5 else None) for k in range(1, 7)),
    ]
    assert curve(workbook(one=rows), "t", "u")[0] == [[1, 2, 3, 4, 5, 6], [2, 4, 6, 8, 10, 12]]
    assert curve("a,b\nNA,NA\n1,2\n3,4\n", "a", "b") == ([[1, 3], [2, 4]], [2])
    assert curve("country,2019,2020\nPeru,5,6\nChad,7,9\n", "2019", "2020")[0] == [[5, 7], [6, 9]]
    assert curve("0,1,2\n0.5,2.5,3.0\n", "0", "2")[0] == [[0.5], [3]]
    assert curve("time (s)  volt (V)\n1 5\n2 6\n3 8\n")[0] == [[1, 2, 3], [5, 6, 8]]


def test_times_and_stated_patterns_are_x():
    assert [each.seconds for each in curve("t,v\n0:01:00,1\n0:02:30,2\n")[0][0]] == [60, 150]
    days = curve("t,v\n20231231,1\n20240101,2\n", dates="%Y%m%d")[0][0]
    assert (days[1] - days[0]).days == 1
    with pytest.raises(ValueError, match="not a pattern"):
        curve(text(), dates="%d/%d/%Y")


def test_a_response_with_units_is_not_passed_over():
    table = read_table(b"a,b,price\n1,5,$3.5\n3,4,$4\n2,9,$6\n", Dialect())
    with pytest.raises(ValueError, match=r"'price', row 2: '\$3.5' is not a number"):
        read_rows(table, *feature_columns(table, [], None), labels=True)


def test_default_roles_leave_out_row_numbers_and_times():
    table = read_table(b"rownames,year,flow\n1,1871,9\n2,1872,4\n3,1873,7\n", Dialect())
    assert [each.name for (each,) in series_columns(table, None, [])] == ["year", "flow"]
    features, response = feature_columns(table, [], None)
    assert [each.name for each in (*features, response)] == ["year", "flow"]
    table = read_table(b"weather\nsun\nrain\nsun\n", Dialect())
    columns = series_columns(table, None, [], labels=True)[1]
    assert table.frame(columns, labels=True)["weather"].tolist() == ["sun", "rain", "sun"]
