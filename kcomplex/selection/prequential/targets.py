"""What an online code sends, and who predicts it: classes, amounts, or the rows of X itself."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kcomplex.bounds.explanation import Subject
from kcomplex.coding.coder import Coder, natural_bits
from kcomplex.coding.values import code_grid
from kcomplex.data.aliases import Floats
from kcomplex.data.column import Column
from kcomplex.data.frame import read_frame
from kcomplex.data.reading import read_column
from kcomplex.data.recorded import Recorded, record
from kcomplex.selection.prequential.distributions import DistributionTrainer, GridCells
from kcomplex.selection.prequential.experts import ClassExperts, NumberExperts
from kcomplex.selection.prequential.inputs import (
    as_classes,
    check_density,
    indexable,
    is_function,
    kind_of,
    row_order,
)
from kcomplex.selection.prequential.training import Trainer, seeded


class CodingTask(NamedTuple):
    """One model's code of some rows."""

    trainer: Trainer | DistributionTrainer
    experts: Sequence[ClassExperts | NumberExperts]  # One for each column that is sent.
    size: int  # The user's rows. Gaps and far values are stated, and not in `trainer.rows`.
    stated_bits: float
    precision: float | None = None
    offset: float = 0.0

    def informed_costs(self, block: slice, outputs: Floats) -> Floats:
        """A row of bits for each way to read the trainer's outputs; NaN where there is none."""
        if isinstance(self.trainer, DistributionTrainer):
            return outputs[None]
        with np.errstate(over="ignore"):
            return self.experts[0].costs(block, (outputs - self.offset) / (self.precision or 1))


def task_of(
    estimator: Any,
    X: Any,
    y: object,
    precision: float | None,
    classes: bool,
    shuffle: bool,
    seed: int,
) -> CodingTask:
    """Check a call of `prequential`."""
    if y is None:
        check_density(estimator)
        return _of_distributions(
            estimator, X, None, read_frame(X).columns, precision, shuffle, seed
        )
    classifies, pairwise = (classes, False) if is_function(estimator) else kind_of(estimator)
    if classes and not classifies:
        raise TypeError("classes are for classifiers and functions, and this is a regressor")
    if classifies:
        targets, names, labels = as_classes(y, precision)
        rows = row_order(X, targets.size, shuffle, seed)
        experts, bits = [ClassExperts(labels[rows], names.size)], natural_bits(names.size - 1)
        if not is_function(estimator):
            trainer = Trainer(seeded(estimator, seed), indexable(X), targets, names, rows, pairwise)
            return CodingTask(trainer, experts, rows.size, bits)
        targets = targets if targets.dtype.kind in "iuf" else labels
        cells = GridCells(targets[:, None].astype(np.float64), np.ones(1))
        function = DistributionTrainer(estimator, indexable(X), targets, cells, cells.values, rows)
        return CodingTask(function, experts, rows.size, bits)
    column = read_column(y, "y").require("amount")
    if is_function(estimator):
        return _of_distributions(estimator, X, column, [column], precision, shuffle, seed)
    recorded = record(column, precision)
    targets, grid, offset = recorded.data.values, recorded.grid, recorded.grid.offset
    rows = row_order(X, targets.size, shuffle, seed)
    rows = rows[recorded.observed[rows]]
    if abs(grid.origin) > grid.digits:  # So far from zero, floats would lose the differences.
        targets, offset = recorded.steps * grid.precision, 0.0
    trainer = Trainer(seeded(estimator, seed), indexable(X), targets, None, rows, pairwise)
    numbers = [NumberExperts(recorded.steps[rows])]
    return CodingTask(
        trainer, numbers, targets.size, _stated_bits(recorded), grid.precision, offset
    )


def _of_distributions(
    model: Any,
    X: Any,
    y: Column | None,
    columns: Sequence[Column],
    precision: float | None,
    shuffle: bool,
    seed: int,
) -> CodingTask:
    if y is None:
        columns = [each.require("amount").complete() for each in columns]
    found = [record(each, precision) for each in columns]
    observed = np.all([each.observed for each in found], axis=0)
    if len(found) > 1 and not observed.all():
        raise ValueError(f"X has a filler or a far value in row {observed.argmin()}: remove it")
    rows = row_order(X, observed.size, shuffle, seed)
    rows, widths = rows[observed[rows]], np.array([each.grid.precision for each in found])
    cells = GridCells(
        np.column_stack([each.data.values for each in found]).astype(np.float64), widths
    )
    model = model if is_function(model) else seeded(model, seed)
    targets = None if y is None else found[0].data.values
    trainer = DistributionTrainer(model, indexable(X), targets, cells, cells.dithered(seed), rows)
    experts, bits = (
        [NumberExperts(each.steps[rows]) for each in found],
        sum(map(_stated_bits, found)),
    )
    return CodingTask(
        trainer, experts, observed.size, bits, float(widths[0]) if len(found) == 1 else None
    )


def _stated_bits(recorded: Recorded) -> float:
    subject = Subject(recorded.data)
    code_grid(header := Coder(), recorded.grid)
    return header.ideal_bits + subject.layer_bits + subject.remainder_bits
