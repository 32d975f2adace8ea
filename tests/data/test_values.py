import math
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas
import polars
import polars.testing
import pyarrow
import pytest
from sklearn.datasets import load_iris

import kcomplex as kc
from tests.data.containers import (
    CENTS,
    COLUMNS,
    COUNTS,
    DAYS,
    NOISE,
    SIZE,
    WORDS,
    ZONED,
    gapped,
    items,
)


def decoded(data, **options):
    witness = kc.complexity(data, **options).witness
    return kc.Witness(witness.code + b"tail").decode(), pickle.loads(pickle.dumps(witness)).decode()


@pytest.mark.parametrize("name", COLUMNS)
def test_every_column_decodes_to_equal_values_and_has_a_cost_for_each(name):
    values = COLUMNS[name]
    for found in decoded(values):
        assert items(found) == items(values)
    costs = kc.surprisal(values)
    assert costs.shape == (SIZE,)
    assert costs.sum() == pytest.approx(kc.complexity(values).bits)


@pytest.mark.parametrize(
    "array",
    [
        np.array([[1, None], ["a", 2.5]], object),
        np.array([[2**70, -(10**5000)]], object),
        np.array([2**53 + 1, 0.5, None], object),
        np.array(["a\0", "\n", "\ud800"], object),
        np.array(["a", None], np.dtypes.StringDType(na_object=None)),
        np.zeros((0, 2), object),
        np.ma.array([[1.5, 2], [3, 4]], mask=[[1, 0], [1, 0]]),
        np.ma.array(["a", "b"], mask=[1, 1]),
    ],
    ids=lambda array: str(array.dtype),
)
def test_arrays_keep_their_type_and_shape(array):
    found = kc.complexity(array).witness.decode()
    assert (type(found), found.dtype, found.shape) == (type(array), array.dtype, array.shape)
    assert found.tolist() == array.tolist()


def _pandas_frames():
    own = {
        k: v
        for k, v in COLUMNS.items()
        if not k.startswith(("Polars", "Arrow")) and k != "big-endian"
    }
    everything = pandas.DataFrame(
        {k: getattr(v, "array", v) for k, v in own.items()} | {"noise": NOISE}
    )
    everything["zoned datetimes"] = everything["zoned datetimes"].dt.tz_convert("Asia/Tokyo")
    small = pandas.DataFrame({"n": COUNTS, "word": WORDS, "x": NOISE.astype("f4")})
    return {
        "everything": everything,
        "plain": pandas.DataFrame(np.outer(COUNTS, [1, 2, 3])),
        "dated": small.set_index(pandas.date_range("2020", periods=SIZE, tz="UTC", name="day")),
        "periods": small.set_index(pandas.period_range("2020-01", periods=SIZE, freq="M")),
        "filtered": small[COUNTS > 30],
        "levels": small.set_index(["word", "n"]),
        "pivoted": small.pivot_table("x", "n", "word", ["mean", "max"]),
        "repeated names": small.set_axis(["a", "a", 3], axis=1),
        "no rows": small[:0],
        "no columns": small[[]],
        "odd cells": pandas.DataFrame({"a": [[1], {"b": 2}], "b": None, "c": np.nan, "d": [1j, 2]}),
    }


@pytest.mark.parametrize("options", [{}, {"compressor": "zlib"}], ids=["any", "matrix"])
@pytest.mark.parametrize("name", _pandas_frames())
def test_a_dataframe_decodes_to_an_equal_one(name, options):
    frame = _pandas_frames()[name]
    for found in decoded(frame, **options):
        pandas.testing.assert_frame_equal(found, frame, check_exact=True)


@pytest.mark.parametrize("options", [{}, {"compressor": "zlib"}], ids=["any", "matrix"])
def test_polars_and_arrow_tables_decode_to_equal_ones(options):
    columns = {"n": gapped(COUNTS + 2**60), "x": NOISE, "word": gapped(WORDS), "day": gapped(DAYS)}
    columns |= {"flag": gapped(COUNTS > 40), "zoned": ZONED, "f": CENTS.astype("f4")}
    table = pyarrow.table(columns | {"kind": pyarrow.array(WORDS).dictionary_encode()})
    assert decoded(table, **options)[0].equals(table)
    frame = polars.from_arrow(table).with_columns(span=polars.col("zoned").diff())
    polars.testing.assert_frame_equal(decoded(frame, **options)[0], frame, check_exact=True)


def test_a_frame_costs_little_more_than_its_columns():
    frame = load_iris(as_frame=True).frame
    apart = sum(kc.complexity(frame[name]).bits for name in frame)
    estimate = kc.complexity(frame)
    assert estimate.bits < apart + kc.complexity("\n".join(frame)).bits + 200
    costs = kc.surprisal(frame)
    assert (costs.shape, costs.sum()) == (frame.shape, pytest.approx(estimate.bits))


def test_precision_rounds_a_frames_floats_and_keeps_its_gaps():
    frame = pandas.DataFrame({"x": gapped(NOISE), "n": COUNTS, "word": WORDS})
    pandas.testing.assert_frame_equal(decoded(frame, precision=0.1)[0], frame.round(1))


def test_big_integers_cost_no_more_than_their_digits():
    factorials = [math.factorial(n) for n in range(60)]
    assert kc.complexity(factorials).bits < sum(each.bit_length() for each in factorials) * 1.15


def test_one_long_label_takes_memory_in_proportion():
    labels = ["x" * 8000, *(f"label {each % 50}" for each in range(8000))]
    kc.complexity(labels[:99], effort="fast")
    tracemalloc.start()
    found = kc.complexity(labels, effort="fast").witness.decode()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.tolist(), peak < 20e6) == (labels, True)


def test_one_long_class_name_takes_memory_in_proportion():
    labels = ["x" * 8000, *(f"label {each % 50}" for each in range(8000))]
    fitted = kc.CompressionClassifier().fit(labels, labels)
    assert fitted.predict(labels[1:]).nbytes < 1e6


def test_a_damaged_code_with_layers_gives_data_or_a_value_error():
    code = kc.complexity(_pandas_frames()["dated"][:6]).witness.code
    refused = 0
    for place in range(0, 8 * len(code), 7):
        damaged = bytearray(code)
        damaged[place // 8] ^= 1 << place % 8
        try:
            kc.Witness(bytes(damaged)).decode(max_bytes=2000)
        except ValueError:
            refused += 1
    assert refused > len(code) // 2


def test_plain_data_imports_no_library_of_frames():
    script = (
        "import sys, kcomplex; kcomplex.complexity([1, None, 'a'], effort='fast').witness.decode();"
        "assert not {'pandas', 'narwhals', 'polars', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
