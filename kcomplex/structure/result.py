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
        The estimated minimal sufficient statistic: the smallest family model whose total is
        within `slack_bits` of the families' shortest. It is no split, nor the data in disguise.
    families : tuple of str
        The families that were searched. The knee is relative to them.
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
        return (
            f"StructureFunction({self.sophistication:,.0f} bits of structure and"
            f" {self.best.data_bits:,.0f} of noise: {self.best.description})"
        )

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
    def typical(self) -> bool:
        """Whether no compressor saw much structure that `best` leaves out. It is no proof."""
        return self.best.deficiency <= _TYPICAL_SLACKS * max(self.slack_bits, 16)

    @property
    def verdict(self) -> str:
        """The result in plain words."""
        best = self.best
        share = best.deficiency / max(best.data_bits, 1)
        typical = (
            "yes, as far as the compressors can see"
            if self.typical
            else f"no, {share:.1%} of the noise is structure that these families cannot express"
        )
        step = f", to a precision of {self.precision:g}" if self.precision else ""
        return "\n".join(
            [
                f"structure   {best.model_bits:,.0f} bits",
                f"noise       {best.data_bits:,.0f} bits{step}",
                f"model       {best.description} ({best.family})",
                f"typical     {typical} (deficiency {best.deficiency:,.0f} bits)",
                f"complexity  at most {self.complexity:,} bits, of {self._raw_bits:,} raw",
                f"searched    {', '.join(self.families)}",
            ]
        )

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
            "typical": self.typical,
            "best": self.best.to_dict() | {"deficiency": self.best.deficiency},
            "families": list(self.families),
            "slack_bits": self.slack_bits,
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
