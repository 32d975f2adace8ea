"""Every kind of column that users bring, made from one seeded series of counts."""

import datetime
import decimal
import zoneinfo

import numpy as np
import pandas
import polars
import pyarrow

SIZE = 120
COUNTS = np.random.default_rng(0).poisson(np.repeat([20, 60], SIZE // 2))
NOISE = np.random.default_rng(1).normal(size=SIZE)
CENTS = (COUNTS + NOISE).round(2)
GAPS = np.isin(np.arange(SIZE), [0, 17, 18, 90])
WORDS = np.array(["sun", "rain", "brume é", ""])[COUNTS % 4]
DAYS = np.datetime64("2021-03-01") + COUNTS
ZONED = pandas.Series(DAYS.astype("M8[us]")).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")


def gapped(values, marker=None):
    return [marker if gap else each for each, gap in zip(values.tolist(), GAPS, strict=True)]


def with_one(values, value):
    return np.where(np.arange(SIZE) == 40, value, values)


AMOUNTS = {
    "list": COUNTS.tolist(),
    "uint8": COUNTS.astype("u1"),
    "big-endian": COUNTS.astype(">i4"),
    "strided": np.repeat(CENTS, 2)[::2],
    "float32": CENTS.astype("f4"),
    "near 1.7e18": COUNTS + 1_700_000_000_000_000_001,
    "one 1e12": with_one(CENTS, 1e12),
    "one 9.97e36": with_one(CENTS, 9.97e36),
    "objects": COUNTS.astype(object),
    "decimals": [decimal.Decimal(f"{each:.2f}") for each in CENTS],
    "big integers": [10**30 * each + 1 for each in COUNTS.tolist()],
    "Series": pandas.Series(CENTS, np.arange(SIZE)[::-1], name="price"),
    "Int64": pandas.Series(COUNTS, dtype="Int64"),
    "Polars": polars.Series("n", COUNTS),
    "Arrow": pyarrow.array(CENTS),
}
GAPPED_AMOUNTS = {
    "NaN": np.where(GAPS, np.nan, CENTS),
    "None": gapped(CENTS),
    "NA": gapped(COUNTS, pandas.NA),
    "masked": np.ma.array(COUNTS, mask=GAPS),
    "Int64 with NA": pandas.Series(gapped(COUNTS + 2**60), dtype="Int64"),
    "pandas' Arrow": pandas.Series(gapped(CENTS), dtype="double[pyarrow]"),
    "Polars with nulls": polars.Series(gapped(COUNTS + 2**60)),
    "Arrow with nulls": pyarrow.chunked_array([gapped(CENTS)]),
}
TIMES = {
    "days": DAYS,
    "nanoseconds": DAYS.astype("M8[ns]") + (1e6 * np.abs(NOISE)).astype(int),
    "NaT": np.where(GAPS, np.datetime64("NaT", "D"), DAYS),
    "months": np.datetime64("1990-01") + COUNTS,
    "durations": COUNTS.astype("m8[m]"),
    "dates": gapped(DAYS),
    "timedeltas": [datetime.timedelta(seconds=each) for each in COUNTS.tolist()],
    "zoned": ZONED,
    "zoned datetimes": [
        datetime.datetime(2021, 3, 1, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo"))
        + datetime.timedelta(each)
        for each in COUNTS.tolist()
    ],
    "Periods": pandas.Series(DAYS.astype("M8[s]")).dt.to_period("D"),
    "Polars zoned": polars.from_pandas(ZONED),
    "Arrow dates": pyarrow.array(gapped(DAYS)),
}
LABELS = {
    "strings": WORDS.tolist(),
    "booleans": COUNTS % 3 == 0,
    "boolean with NA": pandas.Series(gapped(COUNTS % 3 == 0), dtype="boolean"),
    "strings with None": gapped(WORDS),
    "string objects": WORDS.astype(object),
    "StringDType": WORDS.astype(np.dtypes.StringDType()),
    "mixed": [word or 7 for word in WORDS.tolist()],
    "str Series": pandas.Series(gapped(WORDS), dtype="string"),
    "Arrow strings": pandas.Series(gapped(WORDS), dtype=pandas.ArrowDtype(pyarrow.string())),
    "Categorical": pandas.Categorical(gapped(WORDS), ["sun", "snow", "rain", "brume é", ""], True),
    "intervals": pandas.Series(pandas.cut(CENTS, 3)),
    "Polars strings": polars.Series(gapped(WORDS)),
    "Polars categories": polars.Series(WORDS, dtype=polars.Categorical),
    "Arrow dictionary": pyarrow.array(WORDS).dictionary_encode(),
}
COLUMNS = AMOUNTS | GAPPED_AMOUNTS | TIMES | LABELS


def items(values):
    """Python's own objects, with None for every gap, and instants for dates."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "Mm":
        values = pandas.Series(values)
    listed = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
    return [_item(each) for each in listed]


def _item(item):
    if item is np.ma.masked or pandas.isna(item):
        return None
    if isinstance(item, datetime.date):
        return pandas.Timestamp(item)
    return item.item() if isinstance(item, np.generic) else item
