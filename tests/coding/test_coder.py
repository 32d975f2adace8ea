import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kcomplex.coding.arithmetic import code_bit
from kcomplex.coding.coder import Coder, DamagedCodeError, integer_bits, natural_bits
from kcomplex.coding.elementary import exact_exp, exact_log
from kcomplex.coding.values import code_scale, round_scale, scale_bits
from kcomplex.runtime.jit import lean_kernel

COUNTS = st.one_of(st.integers(1, 300), st.integers(1, 2**200))
STEPS = st.one_of(
    st.tuples(st.just("natural"), st.tuples(st.integers(0, 2**90))),
    st.tuples(st.just("integer"), st.tuples(st.integers())),
    st.tuples(st.just("flag"), st.tuples(st.booleans(), st.integers(1, 1000))),
    st.tuples(st.just("choice"), st.tuples(st.sampled_from([0, 2]), st.just((1, 0, 10**6)))),
    COUNTS.flatmap(
        lambda n: st.tuples(st.just("uniform"), st.tuples(st.integers(0, n - 1), st.just(n)))
    ),
)


@given(steps=st.lists(STEPS, max_size=30), tail=st.binary(max_size=12))
def test_any_sequence_decodes_whatever_follows(steps, tail):
    writer = Coder()
    for name, arguments in steps:
        getattr(writer, name)(*arguments)
    code = writer.finish()
    assert code.ideal_bits - 1e-6 <= code.bits <= code.ideal_bits + 2
    reader = Coder(code.content + tail)
    for name, (value, *rest) in steps:
        assert getattr(reader, name)(0, *rest) == value
    assert reader.finish().bits == code.bits


@given(value=st.integers(-(2**70), 2**70))
def test_stated_lengths_are_the_codes(value):
    coder = Coder()
    coder.integer(value)
    assert coder.ideal_bits == pytest.approx(integer_bits(value), abs=1e-3)


@pytest.mark.parametrize("value", [0, 2**40 - 4])
def test_the_last_value_is_no_cheaper_than_the_first(value):
    coder = Coder()
    for _ in range(20):
        coder.uniform(value, 2**40 - 3)
    assert coder.ideal_bits == pytest.approx(800, abs=0.01)


def test_naturals_satisfy_krafts_inequality():
    assert 0.9 < sum(2.0 ** -natural_bits(value) for value in range(1 << 16)) < 1


@given(scale=st.floats(1e-200, 1e200), digits=st.integers(0, 20))
def test_scales_decode_as_rounded(scale, digits):
    coder = Coder()
    assert code_scale(coder, digits, scale) == round_scale(scale, digits)
    assert coder.ideal_bits == pytest.approx(scale_bits(scale, digits), abs=1e-3)
    assert code_scale(Coder(coder.finish().content), digits) == pytest.approx(scale, rel=2**-digits)


@lean_kernel
def _code_bits(tape, bit, chance, count):
    for _ in range(count):
        code_bit(tape, bit, chance)


@pytest.mark.parametrize("bit", [0, 1])
def test_a_megabyte_of_certain_bits_is_nearly_free_and_a_surprise_costs_32(bit):
    coder = Coder()
    _code_bits(coder.tape(1), bit, float(bit), 8_000_000)
    assert coder.ideal_bits < 0.01
    _code_bits(coder.tape(100), 1 - bit, float(bit), 100)
    assert coder.ideal_bits == pytest.approx(3200, abs=0.1)


def test_reading_past_the_end_makes_up_no_data():
    reader = Coder(b"\x42")
    with pytest.raises(DamagedCodeError, match="ends too early"):
        [reader.uniform(0, 256) for _ in range(4)]


def test_exact_functions_agree_with_the_c_library():
    for x in np.linspace(-600, 600, 501):
        assert exact_exp(x) == pytest.approx(math.exp(x), rel=1e-12)
        assert exact_log(math.exp(x)) == pytest.approx(x, abs=1e-11)
