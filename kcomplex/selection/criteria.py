"""The criteria, and what a kind of selection provides to compute them. All are in bits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Subject
from kcomplex.model.model import Fit
from kcomplex.runtime.lazy import lazy

CRITERIA = ("two-part", "mixture", "nml", "prequential", "rissanen", "aic", "aicc", "bic", "cv")
PENALISED = ("aic", "aicc", "bic", "rissanen")  # The criteria made of the greatest likelihood.


class Likelihoods(NamedTuple):
    """Each candidate's maximum-likelihood fit."""

    bits: NDArray[np.float64]  # -log2 p; for real values, of the density in the user's units.
    parameters: NDArray[np.float64]  # How many, a noise scale included.


class Candidates(ABC):
    """The candidates of one selection, the simplest first, since a tie goes to the earlier.

    Each criterion's method gives one length for each candidate, NaN where it is undefined. It is
    called only when asked for, and at most once.
    """

    subject: Subject
    names: Sequence[tuple[str, Hashable]]  # Family and order.
    slow: ClassVar[tuple[str, ...]] = ("prequential", "cv")  # The command leaves these out.

    @abstractmethod
    def fit(self, index: int) -> Fit:
        """A candidate's model, with quantised parameters."""

    @abstractmethod
    def likelihoods(self) -> Likelihoods:
        """What AIC, AICc and BIC are made from."""

    def mixture(self) -> NDArray[np.float64]:
        """The code of the family and order, plus -log2 of the marginal likelihood."""
        return self._undefined()

    def nml(self) -> NDArray[np.float64]:
        """The length under the normalised maximum likelihood."""
        return self._undefined()

    def prequential(self) -> NDArray[np.float64]:
        """The length when each value is predicted from those before it."""
        return self._undefined()

    def cv(self) -> NDArray[np.float64]:
        """The held-out log loss."""
        return self._undefined()

    def scores(self, criterion: str) -> NDArray[np.float64]:
        """Every candidate's bits by one of CRITERIA."""
        if criterion not in self._scores:
            scores = self._scores[criterion] = np.array(self._compute(criterion), np.float64)
            scores.flags.writeable = False
        return self._scores[criterion]

    def fitted(self, index: int) -> Fit:
        """`fit(index)`, made once."""
        if index not in self._fits:
            self._fits[index] = self.fit(index)
        return self._fits[index]

    @lazy
    def _fits(self) -> dict[int, Fit]:
        return {}

    @lazy
    def _scores(self) -> dict[str, NDArray[np.float64]]:
        return {}

    @lazy
    def _likelihoods(self) -> Likelihoods:
        return self.likelihoods()

    def _undefined(self) -> NDArray[np.float64]:
        return np.full(len(self.names), np.nan)

    def _compute(self, criterion: str) -> NDArray[np.float64]:
        if criterion == "two-part":
            fits = map(self.fitted, range(len(self.names)))
            return np.array([self.subject.explain(fit).bits for fit in fits])
        if criterion in ("mixture", "nml", "prequential", "cv"):
            lengths: NDArray[np.float64] = getattr(self, criterion)()
            return lengths
        return penalised(criterion, self._likelihoods, self.subject.data.values.size)


def penalised(criterion: str, likelihoods: Likelihoods, count: int) -> NDArray[np.float64]:
    """AIC, AICc or BIC for `count` observations: the usual value divided by 2 ln 2."""
    bits, k = likelihoods
    if criterion in ("bic", "rissanen"):
        return bits + k / 2 * math.log2(count)
    if criterion == "aic":
        return bits + k / math.log(2)
    spare = count - k - 1
    return np.where(spare > 0, bits + k * count / np.maximum(spare, 1e-9) / math.log(2), np.inf)


def weights_of(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """2^-bits, scaled to sum to 1. An undefined score has no weight."""
    least = np.nanmin(scores)
    weights = np.exp2(least - scores) if np.isfinite(least) else (scores == least) * 1.0
    weights = np.nan_to_num(weights)
    return np.asarray(weights / weights.sum())


def multinomial_regret(count: int, symbols: int) -> float:
    """log2 of NML's sum over all strings of `count` symbols: exact, in linear time.

    The sum for two symbols is a series, and Kontkanen and Myllymäki's recurrence gives the rest.

    Examples
    --------
    >>> round(2 ** multinomial_regret(2, 2), 9)
    2.5
    """
    if count == 0 or symbols == 1:
        return 0.0
    terms = min(count, 10 * math.isqrt(count) + 10)  # The rest are below rounding.
    ratio = 1 + float(np.cumprod(1 - np.arange(terms) / count).sum())
    bits = math.log2(ratio)
    for known in range(1, symbols - 1):
        ratio = 1 + count / known / ratio
        bits += math.log2(ratio)
    return bits
