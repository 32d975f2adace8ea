import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import kcomplex as kc
from kcomplex.bounds.explanation import Subject
from kcomplex.coding.values import code_grid
from kcomplex.data.recorded import record
from kcomplex.data.steps import Grid, times_power_of_ten
from kcomplex.data.tables import record_columns
from kcomplex.model.model import measured
from kcomplex.witness.methods import OWN_FAMILY, method_named

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=400)
CENTS = (20 + 5 * NOISE).round(2)
TENTHS = (3 + 8 * NOISE).round(1)
COUNTS = RNG.poisson(30, 400)


def changed(values, place, value):
    values = values.copy()
    values[place] = value
    return values


EXACT = {
    "cents": (CENTS, 0.01),
    "cents and 1e12": (changed(CENTS, 7, 1e12), 0.01),
    "mostly a filler": (changed(CENTS, slice(250), 9.97e36), 0.01),
    "the largest floats": (changed(CENTS, [1, 2], [np.finfo(float).max, -np.inf]), 0.01),
    "gaps": (changed(CENTS, [0, 5, 6], np.nan), 0.01),
    "an imputed mean": (changed(CENTS, slice(0, None, 9), 1 / 3), 0.01),
    "negative zeros": (NOISE.round(1), 0.1),
    "float32": (CENTS.astype("f4"), 0.01),
    "big-endian": (CENTS.astype(">f8"), 0.01),
    "tiny decimals": (np.array([float(f"{each}e-40") for each in COUNTS]), 1e-40),
    "microseconds": ((1.7e15 + COUNTS) / 1e6, 1e-6),
    "nanoseconds": (1_700_000_000_000_000_007 + 1000 * np.arange(400) + COUNTS, 1),
    "nanoseconds and -1": (changed(1_700_000_000_000_000_007 + COUNTS, 3, -1), 1),
    "the top of uint64": (np.uint64(2**64 - 1) - COUNTS.astype("u8"), 1),
    "odd numbers": (2 * COUNTS + 1, 2),
    "booleans": (NOISE > 0, 1),
    "dates": (np.datetime64("2020-01-01", "ns") + COUNTS.astype("m8[s]"), 1e9),
    "pixels": ((COUNTS / 255).astype("f4"), 1 / 255),
    "continuous float32": (NOISE.astype("f4"), None),
    "hashes": (RNG.integers(-(2**63), 2**63, 400), None),
    "three digits": (np.array([float(f"{each:.3g}") for each in 10 ** (5 * NOISE)]), None),
}


@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize("name", EXACT)
def test_recorded_values_restore_bit_for_bit_from_the_grid_of_the_bulk(name, drop):
    values, precision = EXACT[name]
    found = record(values, drop=drop)
    restored = found.data.restore()
    assert (restored.dtype, restored.tobytes()) == (values.dtype, values.tobytes())
    assert precision is None or found.grid.precision == pytest.approx(precision, rel=1e-12)
    assert np.array_equal(found.grid.steps(found.data.values), found.steps)
    assert np.array_equal(found.grid.data(found.data.form, found.steps).raw, found.data.raw)


@pytest.mark.parametrize(
    "values", [NOISE, 10 ** RNG.uniform(-40, 0, 500), changed(NOISE, 0, 1e15), 1e11 + NOISE]
)
def test_other_floats_keep_twelve_digits_of_their_own(values):
    assert record(values).data.restore() == pytest.approx(values, rel=6e-12, abs=0)


@pytest.mark.parametrize(
    "convert",
    [
        lambda c: c * 1.8 + 32,
        lambda c: (c - 32) * 5 / 9,
        lambda c: c + 273.15,
        lambda c: (c + 273.15) - 273.15,
        lambda c: (c - c.mean()) / c.std(),
        lambda c: c * 1e-30,
        np.radians,
    ],
)
def test_other_units_give_the_same_steps(convert):
    found = record(convert(TENTHS))
    assert np.ptp(found.steps - record(TENTHS).steps) == 0
    assert found.data.restore() == pytest.approx(convert(TENTHS), rel=6e-12, abs=0)


@given(arrays(st.sampled_from(["f2", "f4", "f8", "i1", "u2", "i8", "u8"]), st.integers(1, 12)))
def test_any_numbers_restore(values):
    values = np.append(values, values.dtype.type(1))
    found = record(values)
    np.testing.assert_allclose(found.data.restore(), values, rtol=6e-12 * (values.dtype == "f8"))
    assert values.dtype.kind == "f" or np.array_equal(found.data.restore(), values)
    assert np.abs(found.steps).max() < 2**61
    assert np.array_equal(found.grid.data(found.data.form, found.steps).raw, found.data.raw)
    again = found.grid.data(found.data.form, found.grid.steps(found.data.values))
    assert np.array_equal(again.raw, found.data.raw)


def test_a_stated_precision_rounds_all_but_far_values():
    restored = record(changed(NOISE, 3, 9.97e36), 0.5).data.restore()
    assert np.array_equal(restored, changed(np.rint(2 * NOISE) / 2, 3, 9.97e36))


@given(st.integers(-(10**15), 10**15), st.integers(-300, 290))
def test_decimals_are_rounded_as_parsing_rounds_them(digits, exponent):
    assert times_power_of_ten(np.array([float(digits)]), exponent) == float(f"{digits}e{exponent}")


@pytest.mark.parametrize("drop", [False, True])
def test_a_model_of_the_steps_gives_a_witness_of_the_users_values(drop):
    values = changed(CENTS * 1.8 + 32.001, [3, 9, 20], [np.nan, 1e12, 50 + 1 / 3])
    found = record(values, drop=drop)
    assert (np.flatnonzero(found.far).tolist(), found.observed.sum()) == ([9], 398)
    fit = method_named("histogram").fits(found.data)[0]
    explanation = Subject(found.data).explain(fit)
    assert explanation.witness.bits == pytest.approx(explanation.bits, abs=3)
    for witness in explanation.witness, kc.Witness(explanation.witness.code):
        np.testing.assert_allclose(witness.decode(), values, rtol=1e-15)


def test_each_column_of_a_matrix_has_its_own_grid_and_gaps():
    matrix = np.column_stack([changed(CENTS, 2, 1e15), changed(1e3 * COUNTS, 5, np.nan), NOISE])
    found = record_columns(matrix)
    assert [grid.precision for grid in found.grids] == [0.01, 1000, 1e-11]
    assert np.argwhere(~found.observed).tolist() == [[2, 0], [5, 1]]
    assert np.argwhere(found.far).tolist() == [[2, 0]]
    restored = kc.complexity(found.data).witness.decode()
    np.testing.assert_allclose(restored, matrix, rtol=6e-12)


@pytest.mark.parametrize(("value", "most"), [(-0.0, 24), (np.nan, 48), (1e12, 112)])
def test_one_exception_is_cheap(value, most):
    assert (
        kc.complexity(record(changed(CENTS, 300, value)).data).witness.decode()[300].tobytes()
        == np.float64(value).tobytes()
    )
    subject = Subject(record(changed(CENTS, 300, value)).data)
    assert 0 < subject.layer_bits + subject.remainder_bits <= most


class Skipping(kc.Family):
    """Its one model stores the steps that are observed, and decodes 0 at the others."""

    name = "skipping"

    def propose(self, data, effort, rng):
        return []

    def read_model(self, coder, setting):
        return Stored(setting.form, setting.observed, code_grid(coder))


class Stored(kc.Model):
    family = description = "skipping"

    def __init__(self, form, observed, grid):
        self.form, self.observed, self.grid = form, observed, grid

    def write(self, coder):
        code_grid(coder, self.grid)

    def encode(self, coder, data):
        for step in self.grid.steps(data.values).ravel()[self.observed]:
            coder.integer(step)

    def decode(self, coder):
        steps = [coder.integer() if each else 0 for each in self.observed]
        return self.grid.data(self.form, np.array(steps))


@pytest.mark.parametrize("columns", [False, True])
@pytest.mark.parametrize("values", [NOISE, NOISE.round(1)], ids=["continuous", "signed zeros"])
def test_a_model_may_skip_the_gaps(values, columns):
    values = changed(values, [0, 7, 8], np.nan)
    values = np.column_stack([values, np.nan * values, CENTS]) if columns else values
    found = record_columns(values) if columns else record(values)
    model = Stored(found.data.form, found.observed.ravel(), Grid(1, 0) if columns else found.grid)
    witness = Subject(found.data).explain(measured(model, found.data), method=OWN_FAMILY).witness
    np.testing.assert_allclose(witness.decode(using=Skipping()), values, rtol=6e-12)
