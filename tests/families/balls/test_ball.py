import itertools
from dataclasses import replace

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.coding.coder import Coder
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import as_data
from kcomplex.families.balls.annealing import Sampler
from kcomplex.families.balls.coefficients import code_coefficients, quantise
from kcomplex.families.balls.family import BALL
from kcomplex.families.balls.hamming import hamming_fit
from kcomplex.families.balls.planes import mix, plane_layout
from kcomplex.families.balls.strings import cheapest_path
from kcomplex.model.model import measured
from planted import scenes, sources
from tests.laws import check_damaged, check_family, total_probability

RNG = np.random.default_rng(0)
CROSS = sources.flipped(scenes.cross(48), 0.1)
BLOCKS = sources.rounded_noise(70 * scenes.donoho_johnstone(700)["blocks"], 10)
CLIPPED = np.clip(BLOCKS.values, 0, 150)
KINDS = {
    "picture": CROSS.values,
    "booleans": CROSS.values[:20, :31].astype(bool),
    "string": sources.flipped(scenes.runs(900, 0.02), 0.1, 1).values,
    "text": "".join("acgté"[k] for k in scenes.runs(400, 0.1, 5)),
    "constant": b"a" * 40,
    "one value": np.array([2.5]),
    "signal": BLOCKS.values,
    "decimals": np.round(RNG.normal(1e6, 1, 101), 2),
    "huge": np.array([float(f"{k * k}e20") for k in range(30)]),
    "wide integers": RNG.integers(-(2**59), 2**59, 40),
    "stereo": np.stack([BLOCKS.values, BLOCKS.values // 2], axis=1).astype(np.int16),
    "grey": sources.rounded_noise(100 + 80 * scenes.shapes(33)[:, :26], 9).values.astype("u1"),
    "clipped": CLIPPED,
    "colour": RNG.integers(256, size=(9, 11, 3), dtype=np.uint8),
    "stack": RNG.integers(99, size=(2, 2, 9, 10)),
}


def shortest(data):
    return min(BALL.fits(as_data(data)), key=lambda fit: fit.bits)


@pytest.mark.parametrize("kind", KINDS)
def test_models_decode_and_are_as_long_as_stated(kind):
    explanations = check_family(BALL, KINDS[kind], most=6)
    assert len(explanations) <= 60
    assert all(each.model.centre.form == each.model.form for each in explanations)


@pytest.mark.parametrize("kind", ["picture", "string", "text", "signal", "clipped", "colour"])
def test_damaged_codes(kind):
    explanations = check_family(BALL, KINDS[kind], most=1)
    check_damaged(explanations[len(explanations) // 2].witness.code, rounds=40)


@pytest.mark.parametrize("data", [bytes(range(200)), RNG.random(50), np.arange(99) * 1j])
def test_data_that_does_not_suit_gets_no_models(data):
    assert not BALL.fits(as_data(data))


@pytest.mark.parametrize("values", [[0, 1, 1, 0, 1, 0, 0], [0, 2, 1, 1, 0], [[0, 1, 1], [0, 0, 1]]])
def test_a_hamming_ball_has_probability_one(values):
    data = as_data(values)
    symbols = as_symbols(data)
    ball = hamming_fit(data.form, symbols, np.roll(symbols.indices, 1)).model
    assert total_probability(ball, symbols.alphabet) == pytest.approx(1)


@pytest.mark.parametrize("source", [CROSS, BLOCKS])
def test_samples_are_typical(source):
    best = shortest(source.values)
    sample = best.model.sample(np.random.default_rng(1))
    assert not np.array_equal(sample.values, source.values)
    assert measured(best.model, sample).data_bits == pytest.approx(best.data_bits, rel=0.03)


@pytest.mark.parametrize(("size", "order"), [(2, 1), (2, 3), (3, 1)])
def test_the_cheapest_path_agrees_with_brute_force(size, order):
    rng = np.random.default_rng(order)
    costs, target = 3 * rng.random((size**order, size)), rng.integers(size, size=7, dtype="u1")

    def cost(string):
        totals = []
        for state in range(len(costs)):
            total = 0.0
            for symbol in string:
                total, state = total + costs[state, symbol], (state * size + symbol) % len(costs)
            totals.append(total)
        return min(totals) + 0.9 * np.count_nonzero(target != string)

    least = min(map(cost, itertools.product(range(size), repeat=target.size)))
    assert cost(cheapest_path(target, costs, 0.9).tolist()) == pytest.approx(least)


def test_the_sampler_keeps_its_contexts_up_to_date():
    start = np.pad(CROSS.values, 4)
    sampler = Sampler(start, start, np.random.default_rng(0))
    centre = sampler.anneal(3.0, [0.7, 0])
    assert np.count_nonzero(centre != start) > 50
    np.testing.assert_allclose(sampler.costs(), Sampler(centre, centre, RNG).costs())


@pytest.mark.parametrize("source", [CROSS, BLOCKS])
def test_the_shortest_ball_parts_structure_from_noise(source):
    best, data = shortest(source.values), as_data(source.values)
    assert best.data_bits == pytest.approx(source.source_bits, rel=0.06)
    assert best.bits < best.model.undivided_bits(data) - 30
    np.testing.assert_array_equal(
        best.model.residuals(data).values != 0, best.model.centre.values != source.values
    )


def test_clipped_noise_is_shorter_and_stays_in_range():
    best = shortest(CLIPPED)
    assert "clipped" in best.model.description
    assert best.bits < measured(replace(best.model, ends=None), as_data(CLIPPED)).bits - 100
    sample = best.model.sample(np.random.default_rng(0)).values
    assert (sample.min(), sample.max()) == (0, 150)


def test_a_random_walk_is_not_a_centre_with_noise():
    walk = np.cumsum(RNG.integers(-20, 21, 5000))
    best = shortest(walk)
    assert best.bits > best.model.undivided_bits(as_data(walk))


@pytest.mark.parametrize("shape", [(4096,), (64, 64)])
def test_shuffled_data_loses_its_structure(shape):
    halves = np.random.default_rng(3).permutation(np.arange(4096) % 2).reshape(shape)
    assert shortest(halves).bits > halves.size


def test_coefficients_of_every_size_decode():
    wanted = RNG.normal(size=(2, 13, 9)) * 10.0 ** RNG.integers(-2, 11, (2, 13, 9))
    quantised, depth, bits = quantise(wanted)
    assert np.abs(quantised - wanted).max() <= 1.5
    code_coefficients(writer := Coder(), quantised, depth)
    assert writer.ideal_bits == bits
    code_coefficients(Coder(writer.finish().content), found := np.zeros_like(quantised), depth)
    np.testing.assert_array_equal(found, quantised)


@pytest.mark.parametrize(
    "shape", [(), (7,), (30, 2), (2, 30), (9, 1, 12), (9, 10, 3), (3, 2, 9, 9)]
)
def test_layouts_and_mixing_can_be_undone(shape):
    values, layout = RNG.normal(size=shape), plane_layout(shape)
    planes = layout.planes(values)
    np.testing.assert_array_equal(layout.flat(planes), values.ravel())
    np.testing.assert_allclose(mix(mix(planes), back=True), planes, atol=1e-12)
    assert np.linalg.norm(mix(planes)) == pytest.approx(np.linalg.norm(planes))


@pytest.mark.parametrize("precision", [1e-2, None])
def test_a_noisy_picture_is_a_ball_however_many_digits_it_has(precision):
    noisy = np.random.default_rng(0).normal(scenes.cross(48), 0.2)
    best = kc.structure_function(noisy, families=["ball"], precision=precision).best
    assert np.std(best.centre - scenes.cross(48)) < np.std(noisy - scenes.cross(48))
