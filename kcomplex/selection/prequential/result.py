"""`OnlineCode`: the result of `prequential`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class OnlineCode:
    """The length of the labels, given X, when each is predicted from the labels before it.

    Attributes
    ----------
    bits : float
        The whole length. There is no witness, since decoding would need the estimator to train
        to the same bits on every machine.
    baseline_bits : float
        The same code's length without X and the estimator.
    costs, baseline_costs : ndarray
        The bits of each row's label, in the order of X.
    order : ndarray
        The rows, in the order in which they were coded.
    train_sizes : ndarray
        For each block, the number of rows before it, on which its model was trained.
    failures : dict
        By training size, the error of an estimator that failed on some or all of a block.
    precision : float or None
        The step to which a regressor's labels are coded.
    """

    name: str
    bits: float
    baseline_bits: float
    costs: Floats
    baseline_costs: Floats
    order: NDArray[np.intp]
    train_sizes: NDArray[np.int64]
    failures: dict[int, str]
    precision: float | None

    def __repr__(self) -> str:
        return (
            f"OnlineCode({self.name}: {self.bits:,.0f} bits for {self.order.size:,} labels;"
            f" {self.baseline_bits:,.0f} without X)"
        )

    @property
    def saved_bits(self) -> float:
        """What the estimator learnt about the labels from X. It is never much below 0."""
        return self.baseline_bits - self.bits

    @property
    def curve(self) -> Floats:
        """The learning curve: bits per label after training on each of `train_sizes` rows."""
        return self._per_label(self.costs)

    @property
    def baseline_curve(self) -> Floats:
        """The same blocks' bits per label without X."""
        return self._per_label(self.baseline_costs)

    @property
    def table(self) -> "pandas.DataFrame":
        """The learning curve, with a row for each block."""
        import pandas

        return pandas.DataFrame(self._columns)

    def to_dict(self) -> dict[str, Any]:
        """The lengths and the learning curve, ready for JSON."""
        names = "name", "bits", "baseline_bits", "saved_bits", "precision"
        return {name: getattr(self, name) for name in names} | {
            "curve": {name: column.tolist() for name, column in self._columns.items()},
            "failures": [{"train_size": at, "error": text} for at, text in self.failures.items()],
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the learning curve. Pass the same `ax` to compare estimators."""
        from kcomplex.plots.prequential import plot_online

        return plot_online(self, ax)

    @property
    def _block_sizes(self) -> NDArray[np.int64]:
        return np.diff(self.train_sizes, append=self.order.size)

    @property
    def _columns(self) -> dict[str, NDArray[Any]]:
        return {
            "train_size": self.train_sizes,
            "labels": self._block_sizes,
            "bits_per_label": self.curve,
            "baseline_bits_per_label": self.baseline_curve,
        }

    def _per_label(self, costs: Floats) -> Floats:
        return np.asarray(np.add.reduceat(costs[self.order], self.train_sizes) / self._block_sizes)
