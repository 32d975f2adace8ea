import numpy as np
import pytest

from kcomplex.coding.coder import Coder
from kcomplex.compressors.signals.bins import rough_bits
from kcomplex.compressors.signals.differences import code_differences, plan_histogram
from kcomplex.compressors.signals.keys import code_between

RNG = np.random.default_rng(0)
SPARSE = np.where(RNG.random(5000) < 0.01, 77, 0)
CASES = {
    "uniform": (RNG.integers(-300, 700, 5000), 0, 5000 * np.log2(1000)),
    "all 64 bits": (np.frombuffer(RNG.bytes(8000), np.int64), 0, 64_000),
    "two far steps": (RNG.choice([-(10**15), 3], 5000).cumsum(), 1, 5000),
    "sparse": (SPARSE, 0, -np.log2(np.where(SPARSE, 0.01, 0.99)).sum()),
    "a square": (np.arange(5000) ** 2, 2, 0),
}


@pytest.mark.parametrize("name", CASES)
def test_the_plan_is_kept_and_near_the_entropy(name):
    values, order, entropy = CASES[name]
    plan, coder = plan_histogram(values), Coder()
    code_differences(coder, values.size, values, plan)
    code = coder.finish()
    assert np.array_equal(code_differences(Coder(code.content), values.size), values)
    assert plan.order == order or name == "all 64 bits"
    assert code.bits < entropy + 200
    assert code.bits == pytest.approx(plan.bits, abs=60)


def test_rough_bits_are_near_the_entropy():
    assert rough_bits(RNG.integers(0, 1 << 40, 4000)) == pytest.approx(40, abs=0.05)
    assert rough_bits(RNG.choice([0, 10**9], 4000)) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("digits", [1, 35, 36, 47, 48, 55, 56, 62, 63])
def test_a_wide_range_costs_its_logarithm(digits):
    low, high = -(1 << digits), 4
    writer = Coder()
    for key in low, high, -1:
        code_between(writer.tape(2), key, low, high)
    assert writer.ideal_bits < 3 * np.log2(float(high - low + 1)) + 0.01
    reader = Coder(writer.finish().content)
    assert [code_between(reader.tape(2), 0, low, high) for _ in range(3)] == [low, high, -1]
