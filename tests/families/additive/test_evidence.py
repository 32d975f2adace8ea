import numpy as np
import pytest
from scipy import stats

from kcomplex.families.additive.evidence import GroupEvidence

GROUPS = np.arange(3), np.arange(3, 8), np.arange(2, 6)


@pytest.mark.parametrize("seed", range(5))
def test_updates_follow_the_marginal_likelihood_and_find_its_best_variance(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 8)) + rng.normal(size=(40, 1))
    y = X[:, :5] @ rng.normal(size=5) + rng.normal(size=40)
    table = np.column_stack([X, y])

    def nats(variances):
        law = stats.multivariate_normal(cov=np.eye(40) + X * variances @ X.T)
        return -law.logpdf(y) - 20 * np.log(2 * np.pi)

    evidence = GroupEvidence(table.T @ table, np.zeros(8), 40, 40, 1.0)
    for group in GROUPS:
        before, member = evidence.variances.copy(), np.isin(np.arange(8), group)
        variance, gain = evidence.best_variance(group, 0.0, 0.0)
        evidence.change(group, variance)
        assert evidence.nats == pytest.approx(nats(evidence.variances))
        assert gain == pytest.approx(nats(before) - evidence.nats, abs=1e-6)
        assert (
            evidence.nats < min(nats(before + each * member) for each in np.logspace(-3, 3)) + 0.3
        )
