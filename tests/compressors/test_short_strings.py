import itertools

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.coding.coder import Coder
from kcomplex.compressors.counting import code_indices


@pytest.mark.parametrize(("size", "length"), [(2, 9), (3, 5)])
def test_the_short_code_is_a_distribution(size, length):
    total = 0.0
    for indices in itertools.product(range(size), repeat=length):
        coder = Coder()
        code_indices(coder, size, length, np.array(indices, np.int32))
        total += 2**-coder.ideal_bits
        assert tuple(code_indices(Coder(coder.finish().content), size, length)) == indices
    assert total == pytest.approx(1)


@pytest.mark.parametrize(
    ("simple", "mixed"),
    [("0000", "0101"), ("01010101", "01101000"), ("0" * 11 + "1", "011010001011")],
)
def test_the_scale_starts_at_four_symbols(simple, mixed):
    assert kc.complexity(simple).ideal_bits < kc.complexity(mixed).ideal_bits


@pytest.mark.parametrize(("n", "p"), [(32, 0.15), (200, 0.355)])
@pytest.mark.parametrize("spell", [np.asarray, lambda bits: "".join("HT"[k] for k in bits)])
def test_simple_strings_rank_below_fair_coins(n, p, spell):
    rng = np.random.default_rng(0)
    coins = rng.integers(2, size=(40, n))
    kinds = {
        "periodic": [np.resize(coin[: rng.integers(2, n // 2 + 1)], n) for coin in coins],
        "mirrored": [np.append(coin[: n // 2], coin[n // 2 - 1 :: -1]) for coin in coins],
        "biased": (rng.random(coins.shape) < p).astype(int),
    }
    fair = [kc.complexity(spell(coin)).ideal_bits for coin in coins]
    for kind, strings in kinds.items():
        simple = [kc.complexity(spell(string)).ideal_bits for string in strings]
        assert np.greater.outer(fair, simple).mean() >= 0.95, kind
