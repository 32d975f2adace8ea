"""The laws that every code must obey, as checks for all the tests to share."""

import contextlib
import itertools

import numpy as np
import pytest

from kcomplex.bounds.explanation import Subject
from kcomplex.data.value import Data, as_data
from kcomplex.model.model import measured
from kcomplex.witness.proof import Witness


def assert_same(found, expected):
    """Equal in type, dtype, shape and every bit."""
    if isinstance(expected, bytes | str):
        assert type(found) is type(expected)
        assert found == expected
    else:
        expected = np.asarray(expected)
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        assert found.tobytes() == expected.tobytes()


def check_witness(witness, data, **known):
    """It decodes, also from its bare bytes with other bits after its last."""
    assert len(witness.code) == -(-witness.bits // 8)
    assert_same(witness.decode(**known), data)
    padded = bytearray(witness.code)
    padded[-1] |= (1 << -witness.bits % 8) - 1
    assert_same(Witness(bytes(padded) + b"\xa5" * 9).decode(max_bytes=1 << 28, **known), data)


def check_explanation(explanation, data=None, **known):
    """Its witness decodes, and is as long as it says."""
    data = explanation.subject.data.restore() if data is None else data
    check_witness(explanation.witness, data, **known)
    assert explanation.witness.bits == pytest.approx(
        explanation.bits, abs=4 + explanation.bits / 1e4
    )


def check_family(family, data, effort="default", most=12):
    """Check up to `most` of the family's models, of all sizes; return them all."""
    subject = Subject(as_data(data))
    explanations = [subject.explain(fit) for fit in family.fits(subject.data, effort)]
    assert explanations
    shortest = min(explanations, key=lambda each: each.bits)
    for explanation in [shortest, *explanations[:: -(-len(explanations) // most)]]:
        check_explanation(explanation)
        assert as_data(explanation.sample(0)).form == subject.data.form
    return explanations


def total_probability(model, alphabet):
    """The sum of 2^-data_bits over all data of the model's form. Refused data has none."""
    total = 0.0
    for values in itertools.product(alphabet, repeat=model.form.size):
        data = model.form.filled(np.array(values))
        with contextlib.suppress(ValueError):
            total += 2 ** -measured(model, data).data_bits
    return total


def check_damaged(code, rounds=60, seed=0, **known):
    """Codes with bits flipped, cut short or ending in noise give data or a ValueError."""
    rng = np.random.default_rng(seed)
    for _ in range(rounds):
        damaged = bytearray(code)
        place = int(len(code) * rng.random() ** 3)  # Most damage falls on the parameters.
        damaged[place] ^= 1 << rng.integers(8)
        if rng.random() < 0.4:
            damaged[place + 1 :] = rng.bytes(rng.choice([0, 40, 4000]))
        with contextlib.suppress(ValueError):
            decoded = Witness(bytes(damaged)).decode(max_bytes=1 << 16, **known)
            assert isinstance(as_data(decoded), Data)
