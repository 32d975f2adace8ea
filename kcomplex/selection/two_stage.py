"""Choosing among classes of models in two stages, and what theory promises for it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class TwoStage:
    """The class that is shortest together with its name, and the sandwich around that length.

    Attributes
    ----------
    choice : int
        The index of the class γ with the least L(γ) + L_γ(s).
    bits : float
        That length.
    mixture_bits : float
        -log2 Σ 2^-L(γ) q_γ(s): the mixture over the classes, which is never longer.
    upper_bits : float
        -log2 Σ 2^-2L(γ) q_γ(s), which is never shorter.
    """

    choice: int
    bits: float
    mixture_bits: float
    upper_bits: float

    def to_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        return asdict(self)


def two_stage(class_bits: ArrayLike, data_bits: ArrayLike) -> TwoStage:
    """Choose a class by the length of its name and of the data under it, beside their mixture.

    Parameters
    ----------
    class_bits : array
        L(γ), the lengths of a prefix code for the classes.
    data_bits : array
        L_γ(s) = -log2 q_γ(s), the data's length under each class's own universal code.

    Examples
    --------
    >>> import kcomplex as kc
    >>> found = kc.two_stage([1, 2, 2], [100, 90, 91])
    >>> found.choice, found.bits, round(found.mixture_bits, 2), round(found.upper_bits, 2)
    (1, 92.0, 91.41, 93.41)
    """
    names, lengths = _checked("class_bits", class_bits, "data_bits", data_bits)
    totals = names + lengths
    lower, upper = (-float(np.logaddexp2.reduce(-each)) for each in (totals, totals + names))
    return TwoStage(int(totals.argmin()), float(totals.min()), lower, upper)


def resolvability(model_bits: ArrayLike, divergence_bits: ArrayLike) -> float:
    """Barron and Cover's index of resolvability, min over q of L(q) + D_n(p‖q), in bits.

    Under the source p, a two-part code over these models wastes no more than this on average.

    Parameters
    ----------
    model_bits : array
        L(q), the lengths of a prefix code for the models.
    divergence_bits : array
        D_n(p‖q), for all n symbols together: n times the relative entropy, if they are independent.

    Examples
    --------
    >>> import kcomplex as kc
    >>> kc.resolvability([2, 10, 40], [300, 12, 0.5])
    22.0
    """
    return float(
        np.add(*_checked("model_bits", model_bits, "divergence_bits", divergence_bits)).min()
    )


def _checked(
    code_name: str, code: ArrayLike, other_name: str, other: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    first, second = np.asarray(code, np.float64), np.asarray(other, np.float64)
    if first.ndim != 1 or first.shape != second.shape or not first.size:
        raise ValueError(
            f"{code_name} has the shape {first.shape} and {other_name} {second.shape}:"
            " give two lists of one length"
        )
    for name, values in ((code_name, first), (other_name, second)):
        if (undefined := ~(values > -np.inf)).any():
            raise ValueError(
                f"{name}[{undefined.argmax()}] is {values[undefined][0]}: give bits, or inf"
            )
    if np.logaddexp2.reduce(-first) > 1e-9:
        raise ValueError(f"{code_name} break Kraft's inequality: no prefix code has these lengths")
    return first, second
