import numpy as np
import pytest

import kcomplex as kc
from kcomplex.data.value import as_data
from kcomplex.families.symbols.periodic import PERIODIC, Phases
from planted.strings import noisy_template
from tests.laws import check_explanation, check_family


def shortest(data):
    return min(check_family(PERIODIC, data, most=4), key=lambda each: each.bits)


def test_the_template_is_the_structure_and_half_of_it_buys_half_the_gain():
    sample = noisy_template(256, 200, 0.05)
    s = kc.structure_function(sample.values, families=["periodic"])
    assert 256 <= s.sophistication <= 400
    assert np.array_equal(s.best.centre, sample.clean)
    assert s.at(s.sophistication - 128).data_bits <= 35_000
    check_explanation(s.at(s.sophistication - 128))


def test_errors_in_bursts_are_seen_to_be_atypical():
    sample = noisy_template(1024, 8, 0.05, burst=4)
    best = kc.structure_function(sample.values, families=["periodic"]).best
    assert best.order == 1024
    assert best.deficiency > 0.8 * (best.data_bits - sample.source_bits)


@pytest.mark.parametrize(
    ("period", "repeats", "share"), [(7, 2000, 0.42), (997, 2, 0), (60, 9, 0.1)]
)
def test_the_period_is_found_and_not_a_multiple(period, repeats, share):
    values = noisy_template(period, repeats, share or 1e-12).values
    assert shortest(values[: max(2 * period, values.size - 3)]).order == period


def test_a_final_line_end_does_not_hide_the_template():
    sample = noisy_template(256, 100, 0.05)
    best = shortest("".join(map(str, sample.values)) + "\n")
    assert best.bits < sample.source_bits + 256 + 200
    assert best.centre[:-1] == "".join(map(str, sample.clean))


def test_a_template_that_nearly_repeats_within_itself():
    best = shortest(text := ("ab" * 20 + "cb") * 50)
    assert (best.order, best.data_bits) == (42, 0)
    assert best.sample(0) == text


def test_a_template_of_text_is_mixed_and_then_compared_with_mixing_it_all():
    rng = np.random.default_rng(0)
    line = "".join(rng.choice(["one ", "two ", "three ", "four "], 100)).encode()
    values = np.frombuffer(line * 12, np.uint8).copy()
    values[rng.choice(values.size, 200)] = rng.integers(97, 123, 200)
    best = shortest(values.tobytes())
    assert best.centre == line * 12
    assert best.model_bits < 3 * len(line)
    assert best.bits < best.model.undivided_bits(as_data(values.tobytes())) < 8 * values.size


def test_each_phase_may_have_its_own_distribution():
    rng = np.random.default_rng(0)
    shares = [[0.4, 0.4, 0.1, 0.1], [0.1, 0.45, 0.05, 0.4], [0.25, 0.25, 0.25, 0.25]]
    best = shortest(np.column_stack([rng.choice(4, 2000, p=row) for row in shares]).ravel())
    assert isinstance(best.model, Phases)
    assert best.parameters == pytest.approx(np.array(shares), abs=0.05)
    assert best.centre is None
