"""`Selection`: the result of every choice among models."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Explanation
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import check_choice
from kcomplex.runtime.text import printable
from kcomplex.selection.criteria import CRITERIA, Candidates, weights_of

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

    from kcomplex.structure.result import StructureFunction

Ranked = TypeVar("Ranked", bound=Candidates)


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Generic[Ranked]):
    """Candidate models, ranked by one criterion. The others are computed when asked for."""

    candidates: Ranked
    criterion: str

    def __post_init__(self) -> None:
        if np.isnan(self.scores()).all():
            raise ValueError(
                f"the criterion {self.criterion!r} is undefined for these candidates:"
                " choose another, such as 'two-part'"
            )

    def __repr__(self) -> str:
        best = self.best
        return (
            f"Selection({best.description}; {best.bits:,.0f} bits;"
            f" best of {len(self.candidates.names):,} by {self.criterion})"
        )

    def _repr_html_(self) -> str:
        import html

        leaders = self.frame(self.quick_criteria).nsmallest(8, "margin")
        table: str = leaders.to_html(index=False, float_format="{:,.2f}".format)
        return f"<p>{html.escape(repr(self))}</p>{table}"

    def scores(self, criterion: str | None = None) -> NDArray[np.float64]:
        """One column of the table, in bits; by default that of the selection's criterion."""
        criterion = self.criterion if criterion is None else criterion
        check_choice("criterion", criterion, CRITERIA)
        return self.candidates.scores(criterion)

    @lazy
    def best_index(self) -> int:
        """The row of `best` in the table."""
        scores = self.scores()
        return int(np.flatnonzero(scores == np.nanmin(scores))[0])

    @lazy
    def best(self) -> Explanation:
        """The criterion's single choice."""
        return self._explain(self.best_index)

    @property
    def margin(self) -> float:
        """The bits by which the runner-up loses; infinite if there is none."""
        return float(np.nanmin(np.delete(self._margins, self.best_index), initial=math.inf))

    @property
    def weights(self) -> NDArray[np.float64]:
        """Each candidate's share of the sum of 2^-score."""
        return weights_of(self.scores())

    def model(self, family: str, order: Hashable) -> Explanation:
        """Any candidate, by the family and order in its row of the table."""
        names = list(self.candidates.names)
        if (family, order) not in names:
            check_choice("family", family, dict.fromkeys(name for name, _ in names))
            orders = [str(each) for name, each in names if name == family]
            shown = orders if len(orders) < 12 else [*orders[:8], "...", orders[-1]]
            raise ValueError(f"{family} has no order {order!r}: choose from {', '.join(shown)}")
        return self._explain(names.index((family, order)))

    @lazy
    def models(self) -> tuple[Explanation, ...]:
        """All the candidates, in the table's order."""
        return tuple(map(self._explain, range(len(self.candidates.names))))

    @property
    def quick_criteria(self) -> list[str]:
        """The criteria that take little time, and the selection's own."""
        slow = set(self.candidates.slow) - {self.criterion}
        return [criterion for criterion in CRITERIA if criterion not in slow]

    @property
    def table(self) -> "pandas.DataFrame":
        """A row for each candidate and a column for each criterion, in bits.

        `margin` is the score less the best, and `weight` the share of the sum of 2^-score. The
        first use computes the slow criteria; `frame` and `scores` give only those asked for.
        """
        return self.frame(CRITERIA)

    def frame(self, criteria: Iterable[str]) -> "pandas.DataFrame":
        """The table, with only these criteria."""
        import pandas

        families, orders = zip(*self.candidates.names, strict=True)
        columns = {criterion: self.scores(criterion) for criterion in criteria}
        named = {"family": list(families), "order": list(orders)}
        return pandas.DataFrame(named | columns | {"margin": self._margins, "weight": self.weights})

    def structure_function(self) -> "StructureFunction":
        """The structure functions of the data, over these candidates."""
        from kcomplex.structure.search import structure_over

        return structure_over(self.candidates.subject, self.models)

    def summary(self) -> str:
        """The chosen model in words, how clear the choice is, and the length of its code."""
        lines = {"model": printable(self.best.description)} | self._choice_lines
        return "\n".join(f"{label:8}{text}" for label, text in lines.items())

    def to_dict(self) -> dict[str, Any]:
        """The choice, and each candidate's score, ready for JSON."""
        rows = zip(
            self.candidates.names, self.scores().tolist(), self.weights.tolist(), strict=True
        )
        return {
            "criterion": self.criterion,
            "best": self.best.to_dict(),
            "margin": self.margin,
            "candidates": [
                {"family": family, "order": order, "score": score, "weight": weight}
                for (family, order), score, weight in rows
            ],
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the data with the chosen model."""
        return self.plot_lengths(ax)

    def plot_lengths(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the model's and the residuals' bits, stacked, by order in the chosen family."""
        from kcomplex.plots.lengths import plot_lengths

        return plot_lengths(self, ax)

    @property
    def _choice_lines(self) -> dict[str, str]:
        from kcomplex.model.summary import TOSS_UP_BITS

        best, choice = self.best, f"best of {len(self.candidates.names):,} by {self.criterion}"
        if self.margin < math.inf:
            choice += f", by {self.margin:,.1f} bits" + ": a toss-up" * (self.margin < TOSS_UP_BITS)
        code = f"{best.model_bits:,.0f} bits of model and {best.data_bits:,.0f} of data"
        return {"choice": choice, "code": code}

    @property
    def _margins(self) -> NDArray[np.float64]:
        scores = self.scores()
        least = scores[self.best_index]
        margins = np.zeros(scores.size)
        np.subtract(scores, least, out=margins, where=scores != least)
        return margins

    def _explain(self, index: int) -> Explanation:
        fit, score = self.candidates.fitted(index), float(self.scores()[index])
        return self.candidates.subject.explain(fit, score=score)
