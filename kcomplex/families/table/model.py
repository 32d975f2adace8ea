"""`TableModel`: a model for each column in turn, given the earlier ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.coding.ledger import close_ledger
from kcomplex.data.aliases import Floats
from kcomplex.data.typed import Data
from kcomplex.families.table.columns import ColumnModel, code_column
from kcomplex.families.table.earlier import EarlierColumns
from kcomplex.families.table.layout import TableLayout, code_layout
from kcomplex.model.composed import Steps
from kcomplex.model.model import Model

MOST_EARLIER = 48  # A column looks no further back, so that the work is linear in the columns.
_MOST_NAMED, _MOST_PARENTS = 2, 3


@dataclass(frozen=True, eq=False)
class TableModel(Model):
    """A Bayesian network whose nodes are the columns. Its order is the number of its edges."""

    layout: TableLayout
    columns: tuple[ColumnModel, ...]  # In the order in which they are coded.

    family = "table"

    def __post_init__(self) -> None:
        object.__setattr__(self, "form", self.layout.form)

    @property
    def order(self) -> int:
        return sum(len(each.parents) for each in self.columns)

    @property
    def description(self) -> str:
        count, linked = len(self.columns), [each for each in self.columns if each.parents]
        words = f"{count:,} {'independent ' * (count > 1 and not linked)}column{'s' * (count > 1)}"
        if following := sum(each.follows_rows for each in self.columns):
            words += f", {following:,} following the row before"
        if linked:
            named = "; ".join(map(self._link, linked[: -_MOST_NAMED - 1 : -1]))
            words += (
                f", {len(linked):,} from others: {named}{'; ...' * (len(linked) > _MOST_NAMED)}"
            )
        return words

    @property
    def parameters(self) -> dict[Any, Any]:
        """For each column, in the order of the code, the columns that it is predicted from."""
        name = self.layout.name
        return {name(each.column): list(map(name, each.parents)) for each in self.columns}

    def write(self, coder: Coder) -> None:
        code_model(coder, self.layout, self.columns)

    def encode(self, coder: Coder, data: Data) -> None:
        close_ledger(coder)
        self._code(coder, self.layout.steps(data))

    def decode(self, coder: Coder) -> Data:
        return self.layout.data(self._code(coder, np.zeros(self.form.shape, np.int64)))

    def costs(self, data: Data, model_bits: float, data_bits: float) -> Floats:
        earlier, coder = EarlierColumns(self.layout.steps(data), self.layout.observed), Coder()
        bits = np.zeros(len(self.columns))
        for each in self.columns:
            each.code(coder, earlier)
            bits[each.column] = coder.ideal_bits - bits.sum()
        bits += (model_bits + data_bits - bits.sum()) / bits.size
        return np.tile(bits / self.form.shape[0], self.form.shape[0])

    def _code(self, coder: Coder, steps: Steps) -> Steps:
        earlier = EarlierColumns(steps, self.layout.observed)
        for each in self.columns:
            each.code(coder, earlier)
        return steps

    def _link(self, model: ColumnModel) -> str:
        own, *parents = (
            str(name) if isinstance(name := self.layout.name(at), str) else f"column {name}"
            for at in (model.column, *model.parents)
        )
        many = len(parents) > _MOST_PARENTS
        return f"{own} from {f'{len(parents)} columns' if many else ', '.join(parents)}"


def code_model(coder: Coder, layout: TableLayout, known: tuple[ColumnModel, ...]) -> TableModel:
    """Code the layout, the order of the columns, and each one's model."""
    layout, listed = code_layout(coder, layout), iter(known)
    left, counts = list(range(layout.form.shape[1])), layout.observed.sum(axis=0).tolist()
    moved = coder.flag([each.column for each in known] != left)
    before: list[int] = []
    columns = []
    while left:
        model = next(listed, None)
        place = coder.uniform(left.index(model.column) if model else 0, len(left)) if moved else 0
        column = left.pop(place)
        columns.append(code_column(coder, column, before[-MOST_EARLIER:], counts[column], model))
        before.append(column)
    return TableModel(layout, tuple(columns))
