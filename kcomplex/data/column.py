"""`Column`: the values of one variable, whatever held them. `read_column` makes one."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.layers import Labels, plain_data
from kcomplex.data.typed import Data, DataLayer
from kcomplex.runtime.lazy import lazy

ColumnKind = Literal["amount", "time", "category"]


@dataclass(frozen=True, eq=False)
class Column:
    """One variable's values, in a copy of their own.

    Attributes
    ----------
    values : ndarray
        Amounts in their own dtype, booleans included, and integers past 64 bits as objects. Times
        as datetime64, in UTC if they had a zone, or as timedelta64. Categories as places in
        `categories`. What stands at a missing place means nothing.
    masked : ndarray or None
        The places that are missing though their value is neither NaN nor NaT.
    categories : ndarray or None
        The labels: a Categorical's own, otherwise those that occur, sorted if they can be.
    zone : str or None
        The time zone of dates that had one.
    name, index
        A Series' own, or None.
    label : str
        What errors call it.
    """

    values: NDArray[Any]
    masked: NDArray[np.bool_] | None = None
    categories: NDArray[Any] | None = None
    zone: str | None = None
    layers: tuple[DataLayer, ...] = ()  # From `array` back to the user's type.
    name: Hashable = None
    index: Any = None
    label: str = "data"

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    def __len__(self) -> int:
        return len(self.values)

    @property
    def kind(self) -> ColumnKind:
        """Whether these are numbers or booleans; dates or durations; or labels."""
        if self.categories is not None:
            return "category"
        return "time" if self.values.dtype.kind in "Mm" else "amount"

    @lazy
    def missing(self) -> NDArray[np.bool_]:
        """Where there was a None, NaN, NaT, NA, null or mask."""
        unequal = np.asarray(self.values != self.values)
        return unequal if self.masked is None else unequal | self.masked

    @property
    def array(self) -> NDArray[Any]:
        """The values, masked if they must be. A category's gaps have codes of their own."""
        if self.masked is None or self.categories is not None:
            return self.values
        return np.ma.MaskedArray(self.values, self.masked)

    @lazy
    def data(self) -> Data:
        """Data that restores to what the user passed. A category's values are codes."""
        if not (self.layers and isinstance(labels := self.layers[-1], Labels)):
            return plain_data(self.array, self.label).under(*self.layers)
        # In the order of their first use, labels that seldom recur pay nothing for their codes.
        used, firsts, codes = np.unique(self.values, return_index=True, return_inverse=True)
        order = firsts.argsort()
        labels = Labels((plain_data(labels.parts[0].restore()[used[order]]),))
        codes = order.argsort().astype(self.values.dtype)[codes]
        return plain_data(codes).under(*self.layers[:-1], labels)

    def require(self, *kinds: ColumnKind) -> "Column":
        """This column, or a TypeError if it is of another kind."""
        if self.kind in kinds:
            return self
        held = "dates" if self.values.dtype.kind == "M" else "durations"
        if self.categories is not None:
            held = f"labels, such as {self.categories[:1].tolist()!r:.40}".replace("[", "", 1)
        words = {"amount": "real numbers", "time": "dates", "category": "labels"}
        raise TypeError(
            f"{self.label} holds {'numbers' if self.kind == 'amount' else held.removesuffix(']')}:"
            f" give {' or '.join(words[kind] for kind in kinds)}"
        )

    def complete(self) -> "Column":
        """This column, or a ValueError that names its first missing or infinite value."""
        bad = (
            self.missing | np.isinf(self.values) if self.values.dtype.kind == "f" else self.missing
        )
        if bad.any():
            row = int(bad.argmax())
            shown = "missing" if self.masked is not None and self.masked[row] else self.values[row]
            raise ValueError(f"{self.label}[{row}] is {shown}: remove it, or fill it in")
        return self
