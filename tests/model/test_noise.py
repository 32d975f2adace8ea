import numpy as np
import pytest

from kcomplex.coding.coder import Coder
from kcomplex.coding.laws import Law, code_values
from kcomplex.model.noise import Noise, code_noise, fit_noise

DRAWS = {
    Law.GAUSSIAN: lambda rng, n: rng.normal(size=n),
    Law.LAPLACE: lambda rng, n: rng.laplace(size=n),
    Law.STUDENT4: lambda rng, n: rng.standard_t(4, n),
    Law.STUDENT2: lambda rng, n: rng.standard_t(2, n),
}


@pytest.mark.parametrize("scale", [0.03, 0.1, 0.4, 3, 31, 33, 1e4, 1e11])
@pytest.mark.parametrize("law", Law)
@pytest.mark.parametrize("source", [Law.GAUSSIAN, Law.STUDENT2])
def test_quick_length_is_the_codes_and_the_code_decodes(law, source, scale):
    rng = np.random.default_rng(0)
    means = rng.normal(size=3000) * 50
    values = np.rint(means + scale * DRAWS[source](rng, means.size)).astype(np.int64)
    coder = Coder()
    code_values(coder, law, means, scale, values)
    quick = Noise(law, scale).data_bits(values - means)
    assert quick == pytest.approx(coder.ideal_bits, abs=1 + quick / 2e4)
    assert np.array_equal(code_values(Coder(coder.finish().content), law, means, scale), values)


@pytest.mark.parametrize("law", Law)
def test_the_law_and_scale_of_the_source_are_found(law):
    residuals = np.rint(20 * DRAWS[law](np.random.default_rng(1), 20_000))
    noise, _ = fit_noise(residuals)
    assert noise.law is law
    assert noise.scale == pytest.approx(20, rel=0.03)
    coder = Coder()
    assert code_noise(coder, residuals.size, noise) == noise
    assert coder.ideal_bits == pytest.approx(noise.parameter_bits(residuals.size))


def test_an_exact_fit_leaves_no_bits():
    assert fit_noise(np.zeros(1000))[1] < 0.001
