"""What every family in the table of methods must obey."""

import numpy as np
import pytest

from kcomplex.data.value import as_data
from kcomplex.witness.methods import FAMILIES, method_named
from planted.sources import markov_chain
from planted.strings import hidden_coins, noisy_template
from tests.laws import check_damaged, check_family

RNG, T = np.random.default_rng(0), np.arange(400)
DISC = np.hypot(*np.mgrid[-12:12, -12:12])
INPUTS = {
    "chain": markov_chain(1500, 2, 3).values,
    "template": noisy_template(20, 40, 0.05).values,
    "bits in bytes": np.packbits(hidden_coins(8000, [0.01, 0.02], [0.05, 0.9]).values).tobytes(),
    "words": "".join(RNG.choice(["the ", "cat ", "sat ", "naïve ", "☃ "], 400)),
    "tone": np.round(5 * np.sin(T / 9) + 4 * (T > 250) + RNG.normal(size=T.size), 2) + 0.0,
    "cubes": T**3,
    "roots": np.sqrt(T),
    "channels": RNG.integers(-9, 10, (150, 3)).cumsum(axis=0).astype(">i2"),
    "grey": np.rint(9 * DISC + 20 + 3 * RNG.normal(size=DISC.shape)).astype(np.uint8),
    "bilevel": (DISC < 8) ^ (RNG.random(DISC.shape) < 0.03),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_its_models_decode_are_as_long_as_stated_and_survive_damage(name):
    family = method_named(name)
    suited = [data for data in INPUTS.values() if family.fits(as_data(data))]
    assert suited, "give INPUTS some data that suits this family"
    for data in suited:
        shortest = min(check_family(family, data, most=2), key=lambda each: each.bits)
        check_damaged(shortest.witness.code, rounds=8)
