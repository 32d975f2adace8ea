"""What `complexity` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from kcomplex.compressors.libraries import Own
from kcomplex.witness.proof import Witness

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Lengths:
    """The figures of an estimate, without the code that proves them.

    Attributes
    ----------
    bits : int
        The length of the shortest code found: an upper bound on K(data | given).
    ideal_bits : float
        -log2 of the sum of 2^-length over the methods tried, with lengths unrounded. It ranks short
        strings finely, and is not itself the length of a code.
    raw_bits : int
        The size of the bytes, of the text in UTF-8, or of the array in memory.
    method : str
        What gave the shortest code.
    candidates : dict
        The bits of each method that was tried on all the data, shortest first.
    """

    bits: int
    ideal_bits: float
    raw_bits: int
    method: str
    candidates: dict[str, int]

    def __repr__(self) -> str:
        conditional = ", conditional on it" if self.method.startswith(Own.name) else ""
        return (
            f"Estimate({self.bits:,} bits of {self.raw_bits:,} raw, by {self.method}{conditional})"
        )

    def to_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        names = "bits", "ideal_bits", "raw_bits", "method"
        return {name: getattr(self, name) for name in names} | {"candidates": dict(self.candidates)}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the methods side by side, against the raw size."""
        from kcomplex.plots.estimates import plot_methods

        return plot_methods(self, ax)


@dataclass(frozen=True, repr=False)
class Estimate(Lengths):
    """An upper bound on Kolmogorov complexity: its `Lengths`, and the `witness` that proves it."""

    witness: Witness = field(compare=False)
