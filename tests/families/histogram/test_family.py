import itertools

import numpy as np
import pytest

from kcomplex.coding.coder import Coder
from kcomplex.data.grid import Grid
from kcomplex.data.value import as_data
from kcomplex.families.histogram.axis import address_bits, code_addresses, roundest, roundness
from kcomplex.families.histogram.family import HISTOGRAM, histogram_fit
from kcomplex.families.histogram.lengths import Binning, jeffreys_bits, mixture_bits
from kcomplex.families.histogram.search import bin_atoms
from kcomplex.families.histogram.tally import tally_steps
from kcomplex.numerics.partitions.costs import Cost, pooled
from kcomplex.numerics.partitions.pelt import exhaustive, optimal
from tests.laws import check_damaged, check_family, total_probability

RNG = np.random.default_rng(0)
SAMPLES = {
    "reals": RNG.standard_cauchy(3000).round(3) + 0.0,
    "wide": (RNG.normal(size=500) * 2**45).astype(np.int64),
    "strided": 7 * RNG.poisson(30, 2000).astype(np.int16) - 3,
    "image": (255 * RNG.beta(2, 5, (40, 50))).astype(np.uint8),
    "float32": RNG.normal(size=800).round(2).astype(np.float32) + 0,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_models_decode_and_survive_damage(name):
    models = check_family(HISTOGRAM, SAMPLES[name])
    best = min(models, key=lambda each: each.bits)
    assert models[0].order == 1 < best.order
    check_damaged(best.witness.code)
    sample = as_data(best.sample(1))
    assert min(fit.bits for fit in HISTOGRAM.fits(sample)) == pytest.approx(best.bits, rel=0.03)


@pytest.mark.parametrize("data", [b"some bytes here", "some text here", [0, 1] * 9, RNG.random(50)])
def test_unsuited_data_gets_no_model(data):
    assert not HISTOGRAM.fits(as_data(data))


def test_probabilities_sum_to_one():
    tally, form = tally_steps(np.array([0, 1, 4]), Grid(1, 0)), as_data([0, 1, 4]).form
    binning = Binning(np.array([0, 2, 5]), np.array([2, 1]), np.array([0, 4, 8]), 0.0)
    model = histogram_fit(form, tally.axis, binning).model
    assert total_probability(model, range(-1, 7)) == pytest.approx(1)


@pytest.mark.parametrize(("length", "prior"), [(jeffreys_bits, 1), (mixture_bits, 1 / 16)])
def test_mixtures_obey_krafts_inequality(length, prior):
    edges = np.array([0, 1, 3, 4, 6])
    counts = [np.histogram(cells, edges)[0] for cells in itertools.product(range(6), repeat=4)]
    bits = length([Binning(edges, each, edges, 0.0) for each in counts])
    assert 0.5 < np.exp2(-bits).sum() / prior < 1 + 1e-9


@pytest.mark.parametrize("depth", [1, 4, 20, 52])
def test_addresses_decode_and_cost_what_is_stated(depth):
    rng = np.random.default_rng(depth)
    shifts = rng.integers(0, depth, 12)
    inner = rng.integers(1, 1 << depth, 12) >> shifts << shifts
    addresses, writer = np.unique([0, *inner, 1 << depth]), Coder()
    code_addresses(writer, depth, addresses.size - 1, addresses)
    assert writer.ideal_bits == pytest.approx(address_bits(depth, [addresses])[0], abs=0.01)
    read = code_addresses(Coder(writer.finish().content), depth, addresses.size - 1)
    assert np.array_equal(read, addresses)


def test_roundest_address():
    for low, high in itertools.combinations_with_replacement(range(1, 20), 2):
        span = np.arange(low, high + 1)
        assert roundest(span[:1], span[-1:]) == span[roundness(span).argmax()]


@pytest.mark.parametrize("seed", range(5))
def test_pruned_search_finds_the_best_bins(seed):
    steps = np.random.default_rng(seed).lognormal(2, 0.7, 400).astype(np.int64).clip(0, 63)
    atoms = bin_atoms(tally_steps(np.append(steps, [0, 63]), Grid(1, 0)), np.arange(65))

    def total(bounds):
        return pooled(Cost.BINS, atoms, bounds)[1].sum() + 3 * bounds.size

    best = min(map(total, exhaustive(Cost.BINS, atoms, 0, range(1, 65))))
    assert total(optimal(Cost.BINS, atoms, 0, 3.0)) == pytest.approx(best)
