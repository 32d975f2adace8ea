"""Every combination of parts is a code, and the search finds the one that made the data."""

import contextlib
import itertools

import numpy as np
import pytest
from scipy import stats

from kcomplex.coding.cells import LOG, ROOT
from kcomplex.coding.coder import Coder
from kcomplex.coding.laws import Law
from kcomplex.data.grid import Grid
from kcomplex.model.atoms import PointMass
from kcomplex.model.categorical import Categorical
from kcomplex.model.composed import NoiseModel, read_noise_model
from kcomplex.model.laws import LINK_STEPS, Bernoulli, Continuous, Counts
from kcomplex.model.named_outliers import NamedOutliers
from kcomplex.model.noise_fit import Parts, rescaled
from kcomplex.model.noise_search import Located, choose_noise
from kcomplex.model.predictive import Predictive, interval, shocks_of
from kcomplex.model.scales import LOCATION, Profile, Recent, Rows, Stated, Varying, level_step
from kcomplex.model.transforms import Transform

SIZE = 60
X = np.linspace(0, 1, SIZE)
ROWS = Rows(SIZE, X[:, None], ["x"], 1 + X, ordered=True)
STEP = level_step(SIZE, 3, 2.0)
SCALES = [
    None,
    Varying(Profile(0, (0, 2, 1), STEP)),
    Varying(Profile(LOCATION, (0, -1, 2), STEP)),
    Recent(1 / 4, 3 / 4),
    Stated(),
]
ATOMS = [
    None,
    PointMass(0, Profile(LOCATION, (-1,), level_step(SIZE, 1, 1 / 4))),
    PointMass(7, Profile(0, (-2, 1), level_step(SIZE, 2, 1 / 4))),
]
OUTLIERS = [None, NamedOutliers(np.array([3, 40]), 2), NamedOutliers(np.array([5, 9]), 0, -9)]


def combinations(pivot):
    """Each with a location that suits it."""
    transforms = [Transform(), Transform(ROOT, 0.0, pivot), Transform(LOG, pivot / 4, pivot)]
    for atom, outliers in itertools.product(ATOMS, OUTLIERS):
        for law in (Counts(), Counts(0.5), Bernoulli()):
            yield NoiseModel(ROWS, law, atom=atom, outliers=outliers), LINK_STEPS * (3 * X - 1)
        for tails, skew, transform, scale in itertools.product(Law, (1.0, 2.0), transforms, SCALES):
            law = Continuous(tails, pivot / 4, skew)
            noise = NoiseModel(ROWS, law, transform, scale, atom, outliers)
            yield noise, transform.apply(pivot * (1 + X))


def drawn(noise, location, seed=0):
    return noise.decode(Coder(np.random.default_rng(seed).bytes(40 * location.size)), location)


@pytest.mark.parametrize("pivot", [4.0, 4.0**10])
def test_every_combination_decodes_and_is_as_long_as_it_says(pivot):
    for noise, location in combinations(pivot):
        steps = np.clip(drawn(noise, location), -(1 << 50), 1 << 50)
        steps[10] = -999 if noise.outliers else steps[10]
        noise.write(writer := Coder())
        noise.encode(writer, location, steps)
        stated = noise.parameter_bits() + noise.data_bits(location, steps)
        assert writer.ideal_bits == pytest.approx(stated, abs=0.3), noise
        reader = Coder(writer.finish().content + b"\xa5" * 9)
        assert np.array_equal(read_noise_model(reader, ROWS).decode(reader, location), steps)


def test_a_row_has_mass_one_and_the_predictive_mean_and_quantiles():
    values = np.arange(-300, 3000)
    for noise, location in combinations(16.0):
        tails = getattr(noise.law, "tails", Law.GAUSSIAN)
        if noise.scale or noise.outliers or tails is not Law.GAUSSIAN:
            continue
        at, rows = np.full(values.size, location[-1]), ROWS.taken(np.full(values.size, SIZE - 1))
        noise = noise.bound(location)
        same = NoiseModel(rows, noise.law, noise.transform, None, noise.atom)
        masses = np.exp2(-same.row_bits(at, values))
        new = Predictive.of(noise, at[:1], rows.taken(np.arange(1)))
        assert masses.sum() == pytest.approx(1, abs=1e-3), noise
        if not noise.transform.power or noise.law.skew == 1:  # Otherwise it is by smearing.
            assert new.mean()[0] == pytest.approx(masses @ values, rel=0.01), noise
        for level in (0.1, 0.9):
            expected = values[np.searchsorted(masses.cumsum(), level)]
            assert new.quantile(level)[0] == pytest.approx(expected, abs=0.51), noise
            assert new.cdf(expected + np.array([0.5]))[0] >= level - 1e-3


def test_any_bits_read_as_a_model_or_are_refused():
    rng, read = np.random.default_rng(0), 0
    for _ in range(400):
        with contextlib.suppress(ValueError):
            coder = Coder(rng.bytes(3000))
            assert read_noise_model(coder, ROWS).decode(coder, 50 * X).shape == X.shape
            read += 1
    assert read > 100


def test_labels_decode_and_are_as_long_as_stated():
    rng, law = np.random.default_rng(0), Categorical(5)
    scores, labels = rng.normal(0, 3000, (200, 5)), rng.integers(0, 5, 200)
    law.encode(writer := Coder(), scores, labels)
    assert writer.ideal_bits == pytest.approx(law.data_bits(scores, labels))
    assert np.array_equal(law.decode(Coder(writer.finish().content), scores), labels)


def searched(make, count=600, seed=0, **options):
    """The search's choice for a line in x, and how many fits it took."""
    rng = np.random.default_rng(seed)
    x, calls = rng.uniform(0, 1, count), []
    steps, design = np.rint(make(x, rng)).astype(np.int64), np.column_stack([np.ones(count), x])

    def line(working, _noise):
        calls.append(roots := np.sqrt(working.weights))
        slopes = np.linalg.lstsq(design * roots[:, None], working.response * roots)[0]
        return Located(design @ slopes, 15.0)

    rows = Rows(count, x[:, None], ["x"], ordered=True)
    return choose_noise(steps, Grid(1, 0), rows, line, Parts(**options)), steps, len(calls)


def garch(x, rng):
    errors, variance = np.zeros(x.size), 1.0
    for at, shock in enumerate(rng.normal(size=x.size)):
        errors[at] = shock * variance**0.5
        variance = 0.05 + 0.25 * errors[at] ** 2 + 0.7 * variance
    return 100 * errors


def coded_gaps(x, rng):
    return np.where(np.arange(x.size) % 20, 3000 * np.exp(x + rng.normal(0, 0.5, x.size)), -999)


KINDS = {
    "Gaussian noise, coded": lambda x, rng: 500 * x + rng.normal(0, 50, x.size),
    "Student-t(2) noise": lambda x, rng: 500 * x + 50 * rng.standard_t(2, x.size),
    "right-skewed": lambda x, rng: 500 * x - 300 + rng.exponential(50, x.size),
    "Gaussian noise in log(y),": lambda x, rng: rng.lognormal(6 + 2 * x, 1),
    "Gaussian noise in sqrt(y),": lambda x, rng: rng.normal(20 + 100 * x, 4) ** 2,
    "Gaussian noise that grows": lambda x, rng: rng.normal(100 * x, 20 * np.exp(2 * x)),
    "follows the recent errors": garch,
    "Poisson counts": lambda x, rng: rng.poisson(np.exp(3 * x - 1)),
    "negative binomial": lambda x, rng: rng.poisson(np.exp(3 * x) * rng.gamma(1, 1, x.size)),
    "Bernoulli": lambda x, rng: rng.random(x.size) < 0.06 * x,
    "extra mass on 0": lambda x, rng: rng.lognormal(8, 1, x.size) * (rng.random(x.size) < 0.1),
    "on 0 that shrinks": lambda x, rng: rng.normal(9000, 900, x.size) * (rng.random(x.size) < x),
    "log(y), coded at scale 0.469, and 30 outliers": coded_gaps,
}


@pytest.mark.parametrize("words", KINDS)
def test_the_search_finds_the_parts_that_made_the_data(words):
    (noise, located, *_), steps, _ = searched(KINDS[words])
    assert words in noise.describe(Grid(1, 0))
    assert ("outliers" in words) == (noise.outliers is not None)
    usual = np.delete(np.arange(steps.size), noise.outlier_places)
    shocks = shocks_of(noise, located.location, steps)
    new = Predictive.of(noise, located.location, shocks=shocks)
    error = 2 * stats.sem(steps[usual] - new.mean()[usual])
    assert new.mean()[usual].mean() == pytest.approx(steps[usual].mean(), abs=error)
    low, high = interval([(1.0, new), (2.0, new._replace(variance=1e-3))], 0.9)
    assert np.mean(((low <= steps) & (steps <= high))[usual]) > 0.85
    coded, bits = rescaled(noise, steps, np.rint(located.location))
    coded.encode(writer := Coder(), np.rint(located.location), steps)
    assert writer.ideal_bits == pytest.approx(bits, abs=1)


def test_plain_data_costs_one_fit():
    fits = [searched(KINDS["Gaussian noise, coded"], seed=seed)[2] for seed in range(20)]
    assert np.mean(fits) < 1.2


def test_without_robust_nothing_is_set_aside():
    assert searched(coded_gaps, robust=False)[0].noise.outliers is None
