"""`StructureFunction`: h, λ and β, with the models behind them."""

import math
import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Explanation
from kcomplex.runtime.lazy import lazy
from kcomplex.structure.frontier import best_split
from kcomplex.witness.proof import Witness

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TYPICAL_SLACKS = 4
# On planted coins, chains, templates and series, the source's own model is within these of K.
_SUFFICIENT_SLACKS, _ROUNDING_SHARE = 3, 0.125


@dataclass(frozen=True, eq=False, repr=False)
class StructureFunction:
    """What each bit of model buys. The arrays share one rising grid, and are steps between.

    Attributes
    ----------
    models : tuple of Explanation
        The frontier, smallest first: family models, splits, and last the singleton.
    family_models : tuple of Explanation
        The frontier of the families' own models, before splits displace any.
    best : Explanation
        The smallest family model whose total is within `slack_bits` of the families' shortest: no
        split, nor the data in disguise. If `sufficient`, it is the minimal sufficient statistic.
    families : tuple of str
        The families that had models for this data. The knee is relative to them.
    deficiencies : tuple of (float, float)
        The model bits and the deficiency of each model that was measured for β.
    precision : float or None
        The step that real values were measured to.
    """

    models: tuple[Explanation, ...]
    family_models: tuple[Explanation, ...]
    best: Explanation
    families: tuple[str, ...]
    slack_bits: float
    deficiencies: tuple[tuple[float, float], ...]
    precision: float | None = None

    def __repr__(self) -> str:
        structure, noise = (
            f"{self.sophistication:,.0f} bits of structure",
            f"{self.noise_bits:,.0f} of noise",
        )
        split = f"{structure} and {noise}"
        if not self.sufficient:
            rest = f"{self.unexplained_bits:,.0f} unexplained"
            split = f"no sufficient model found; {structure}, {noise} and {rest}"
        return f"StructureFunction({split}: {self.best.description})"

    def _repr_html_(self) -> str:
        import html

        return f"<pre>{html.escape(self.verdict)}</pre>"

    @lazy
    def alpha(self) -> NDArray[np.float64]:
        """Model sizes in bits: 0, and then each frontier model's."""
        return np.array([0.0, *(model.model_bits for model in self.models)])

    @lazy
    def h(self) -> NDArray[np.float64]:
        """The fewest data bits under a model of at most α bits: an upper bound."""
        return np.array([math.inf, *(model.data_bits for model in self.models)])

    @lazy
    def lambda_(self) -> NDArray[np.float64]:
        """The shortest two-part code with a model of at most α bits: an upper bound."""
        return self._least([(each.model_bits, each.bits) for each in self.family_models])

    @lazy
    def beta(self) -> NDArray[np.float64]:
        """The least deficiency measured among family models of at most α bits: no bound."""
        return self._least(list(self.deficiencies), end=0.0)

    @property
    def complexity(self) -> int:
        """The bound on K: the shortest code among the compressors and all the models."""
        return self.witness.bits

    @property
    def witness(self) -> Witness:
        """The code whose length is `complexity`."""
        return self.models[-1].witness

    @property
    def sophistication(self) -> float:
        """The bits of structure: the size of `best`."""
        return self.best.model_bits

    @property
    def unexplained_bits(self) -> float:
        """`best.bits - complexity`: regularity that a shorter code uses and `best` does not."""
        return self.best.bits - self.complexity

    @property
    def noise_bits(self) -> float:
        """`best.data_bits` less the unexplained ones: with the structure, it makes `complexity`."""
        return max(0.0, self.complexity - self.sophistication)

    @property
    def tolerance_bits(self) -> float:
        """How far above K a true model's total may lie: a few slacks, and its own rounding."""
        return _SUFFICIENT_SLACKS * self.slack_bits + _ROUNDING_SHARE * self.sophistication

    @property
    def sufficient(self) -> bool:
        """Whether `best` comes within `tolerance_bits` of K. If not, there is no knee."""
        return self.unexplained_bits <= self.tolerance_bits

    @property
    def typical(self) -> bool:
        """Whether no code saw much structure that `best` leaves out. It is no proof."""
        return self.sufficient and self.best.deficiency <= _TYPICAL_SLACKS * max(
            self.slack_bits, 16
        )

    @property
    def headline(self) -> str:
        """Whether the answer can be taken at its word."""
        if self.sufficient:
            return "A sufficient model was found: no known code is much shorter."
        share = self.unexplained_bits / self.complexity
        return f"No sufficient model was found: the best is {share:.1%} longer than the bound on K."

    @property
    def verdict(self) -> str:
        """The result in plain words."""
        best = self.best
        typical = "yes, as far as the compressors can see" if self.typical else "no"
        if self.typical or best.deficiency >= 1:
            typical += f" (deficiency {best.deficiency:,.0f} bits)"
        step = f", to a precision of {self.precision:g}" if self.precision else ""
        unexplained = "bits of regularity that these families cannot express"
        lines = [
            self.headline,
            f"structure    {self.sophistication:,.0f} bits",
            f"noise        {self.noise_bits:,.0f} bits{step}",
            *[f"unexplained  {self.unexplained_bits:,.0f} {unexplained}"] * (not self.sufficient),
            f"model        {best.description} ({best.family})",
            f"typical      {typical}",
            f"complexity   at most {self.complexity:,} bits, of {self._raw_bits:,} raw",
            f"searched     {', '.join(self.families) or 'no family that suits this data'}",
        ]
        return "\n".join(lines)

    def at(self, alpha: float) -> Explanation:
        """The model that gives h(alpha)."""
        if not isinstance(alpha, numbers.Real) or math.isnan(alpha):
            raise TypeError(f"alpha is {alpha!r}: give a number of bits")
        within = [model for model in self.models if model.model_bits <= alpha]
        if not within:
            least = math.ceil(self.models[0].model_bits)
            raise ValueError(f"no model fits in {alpha:g} bits: give {least} or more")
        found = best_split(self.family_models, alpha) if within[-1].data_bits else None
        return found if found and found.data_bits < within[-1].data_bits else within[-1]

    def to_dict(self) -> dict[str, Any]:
        """The verdict, the curves and the frontier, ready for JSON."""
        curves = {name: getattr(self, name).tolist() for name in ("alpha", "h", "lambda_", "beta")}
        return {
            "complexity": self.complexity,
            "raw_bits": self._raw_bits,
            "sophistication": self.sophistication,
            "noise_bits": self.noise_bits,
            "unexplained_bits": self.unexplained_bits,
            "sufficient": self.sufficient,
            "headline": self.headline,
            "typical": self.typical,
            "best": self.best.to_dict() | {"deficiency": self.best.deficiency},
            "families": list(self.families),
            "slack_bits": self.slack_bits,
            "tolerance_bits": self.tolerance_bits,
            "precision": self.precision,
            **curves,
            "models": [model.to_dict() for model in self.models],
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw h on `ax`; without one, a new figure of h, λ, β and the centres."""
        from kcomplex.plots.structures import plot_structure

        return plot_structure(self, ax)

    @property
    def _raw_bits(self) -> int:
        return 8 * self.best.subject.data.raw.size

    def _least(
        self, points: list[tuple[float, float]], end: float | None = None
    ) -> NDArray[np.float64]:
        """The least value up to each α, among (model bits, value) `points` and the singleton."""
        last = self.models[-1]
        sizes, values = np.array([*points, (last.model_bits, last.bits if end is None else end)]).T
        return np.asarray(np.where(sizes <= self.alpha[:, None], values, np.inf).min(axis=1))
