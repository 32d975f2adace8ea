"""How a mixture reads a table: which columns are labels, and the working scale of the others."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.data.symbols import MANY_LEVELS
from kcomplex.families.clusters.state import MixtureRows
from kcomplex.families.clusters.warps import UNWARPED, WARP_BITS, Warp, possible_warps
from kcomplex.families.table.layout import TableLayout
from kcomplex.model.atoms import marked_rows
from kcomplex.model.composed import Steps
from kcomplex.numerics.dirichlet import dirichlet_bits
from kcomplex.runtime.lazy import lazy

MOST_LEVELS = 256  # A column with more labels names its rows, and tells nothing of clusters.
_LEAST_BLUR = 1e-14
_LABEL_GAIN = 0.1  # Bits a row. Amounts that gain less as labels are not tried as labels.


@dataclass(frozen=True, eq=False)
class ColumnKinds:
    """A table's columns by what a mixture makes of them. Any others are the same in every part."""

    amounts: list[int]
    warps: list[list[Warp]]  # The possible ones, for each of the amounts.
    labels: list[int]
    levels: list[Steps]  # For each column of labels, the steps that occur,
    shares: list[Floats]  # and how often.
    bits: float  # The length of what all mixtures of this reading share.


class WorkingScale(NamedTuple):
    """A column's working value is `(warp(steps) - centre) / spread`."""

    warp: Warp
    centre: float
    spread: float


@dataclass(frozen=True, eq=False)
class WorkingTable:
    """Some rows of a table, under one reading."""

    steps: Floats  # A gap is NaN, and so is a label that is not known.
    kinds: ColumnKinds
    scales: tuple[WorkingScale, ...]

    @classmethod
    def of(
        cls, steps: Floats, kinds: ColumnKinds, warps: list[Warp] | None = None
    ) -> "WorkingTable":
        """The rows, standardised by their quartiles where those differ."""
        scales = []
        for at, warp in zip(kinds.amounts, warps or [UNWARPED] * len(kinds.amounts), strict=True):
            values = np.sort(steps[:, at])
            values = values[: values.searchsorted(np.inf)]
            marks = (
                values[[0, values.size // 4, values.size // 2, ~(values.size // 4), -1]]
                if values.size
                else np.zeros(5) + warp.lower
            )
            low, first, middle, third, high = warp.apply(marks)[0].tolist()
            scales.append(WorkingScale(warp, middle, (third - first) or (high - low) / 4 or 1.0))
        return cls(steps, kinds, tuple(scales))

    def at(self, steps: Floats) -> "WorkingTable":
        """Other rows, read alike."""
        return replace(self, steps=steps)

    @property
    def seen(self) -> MixtureRows:
        """For the kernels."""
        return self._read[0]

    @property
    def cell_nats(self) -> float:
        """What turns a log density of the working values into a log probability of the steps."""
        return self._read[1]

    @property
    def warps(self) -> list[Warp]:
        """Those of the amounts."""
        return [scale.warp for scale in self.scales]

    @lazy
    def choice_bits(self) -> float:
        """The length of naming the warps, those of like columns being cheaper together."""
        size, used = len(self.scales), sum(warp != UNWARPED for warp in self.warps)
        return math.log2(math.comb(size, used) * (used + 1)) + used * (WARP_BITS - 3)

    @lazy
    def _read(self) -> tuple[MixtureRows, float]:
        kinds, rows = self.kinds, len(self.steps)
        values, widths = np.empty((2, rows, len(self.scales)))
        for place, (at, (warp, centre, spread)) in enumerate(zip(kinds.amounts, self.scales)):  # noqa: B905
            working, slopes = warp.apply(self.steps[:, at])
            values[:, place], widths[:, place] = (working - centre) / spread, slopes / spread
        gaps = np.isnan(self.steps[:, kinds.amounts])
        values[gaps] = np.nan
        blurs = np.where(gaps, 0.0, np.square(widths) / 12 + _LEAST_BLUR)
        labels, first = np.empty((rows, len(kinds.labels)), np.int64), 0
        for own, at, levels in zip(labels.T, kinds.labels, kinds.levels, strict=True):
            places = levels.searchsorted(self.steps[:, at]).clip(max=levels.size - 1)
            own[:] = np.where(levels[places] == self.steps[:, at], first + places, -1)
            first += levels.size
        owners = np.repeat(np.arange(len(kinds.levels)), [each.size for each in kinds.levels])
        seen = MixtureRows(values, blurs, labels, np.concatenate([[], *kinds.shares]), owners)
        return seen, float(np.log(widths[~gaps]).sum())


class WarpBank:
    """Every possible warp of every amount at some rows, to choose among quickly."""

    def __init__(self, steps: Floats, kinds: ColumnKinds) -> None:
        self.steps, self.kinds = steps, kinds
        self.columns = [
            _warped(steps[:, at], warps)
            for at, warps in zip(kinds.amounts, kinds.warps, strict=True)
        ]
        self._tables: dict[tuple[int, ...], WorkingTable] = {}

    def table(self, members: Floats | None = None, own: bool = False) -> WorkingTable:
        """The reading under which each column is most nearly Gaussian within these components.

        Without `members`, nothing is warped. If `own`, each component has its own variance.
        """
        chosen = tuple(
            0 if members is None else int(_column_bits(*each, members, own).argmin())
            for each in self.columns
        )
        if chosen not in self._tables:
            warps = [warps[at] for warps, at in zip(self.kinds.warps, chosen, strict=True)]
            self._tables[chosen] = WorkingTable.of(self.steps, self.kinds, warps)
        return self._tables[chosen]


def unmarked(layout: TableLayout, steps: Steps) -> TableLayout:
    """The layout with a gap wherever a value, such as -999, seems to mark one."""
    observed = layout.observed.copy()
    for at in range(steps.shape[1]):
        rows = np.flatnonzero(observed[:, at])
        own = steps[rows, at]
        if rows.size and not layout.holds_labels(at) and (marked := marked_rows(own)).size:
            # A rare -1 beside 0, 1 and 2 is a value like the others.
            others = np.delete(own, marked)
            observed[rows[marked], at] = np.abs(others - own[marked[0]]).min() <= np.ptp(others)
    return replace(layout, observed=observed)


def possible_kinds(layout: TableLayout, steps: Steps) -> list[ColumnKinds]:
    """The columns as they are typed; and with numbers of few values as labels, if that may pay."""
    rows, found, doubtful = len(steps), {}, set()
    labelled, warps = set(), {}
    for at in range(steps.shape[1]):
        own = steps[layout.observed[:, at], at]
        levels, counts = found[at] = np.unique(own, return_counts=True)
        if layout.holds_labels(at) or levels.size <= 2:
            labelled.add(at)
            continue
        warps[at] = possible_warps(own)
        if levels.size <= min(MANY_LEVELS, rows // 4):
            members = np.column_stack([counts, np.ones(levels.size)])
            as_amounts = _column_bits(
                *_warped(levels.astype(float), warps[at]), members, False
            ).min()
            if _label_bits(levels, counts) < as_amounts - _LABEL_GAIN * own.size:
                doubtful.add(at)

    def kinds(labelled: set[int]) -> ColumnKinds:
        labels = [at for at in found if at in labelled and 1 < found[at][0].size <= MOST_LEVELS]
        amounts = [at for at in found if at not in labelled]
        bits = sum(_label_bits(*found[at]) for at in labelled if found[at][0].size)
        bits -= sum(found[at][1] @ np.log2(found[at][1].sum() / found[at][1]) for at in labels)
        shares = [found[at][1] / found[at][1].sum() for at in labels]
        levels = [found[at][0] for at in labels]
        return ColumnKinds(amounts, [warps[at] for at in amounts], labels, levels, shares, bits)

    return [kinds(labelled)] + [kinds(labelled | doubtful)] * bool(doubtful)


def _label_bits(levels: Steps, counts: Steps) -> float:
    """With the choice of the levels among the steps that they span."""
    span = int(levels[-1] - levels[0])
    inner = max(levels.size - 2, 0)
    places_bits = inner * math.log2(math.e * span / inner) if 0 < inner < span - 1 else 0.0
    return float(dirichlet_bits(counts[None])[0]) + places_bits


def _warped(steps: Floats, warps: list[Warp]) -> tuple[NDArray[np.bool_], Floats]:
    """Which rows have a value; and by warp, those values, their squares and their log widths."""
    observed = ~np.isnan(steps)
    values, widths = np.array([warp.apply(steps[observed]) for warp in warps]).swapaxes(0, 1)
    values -= values[:, :1]
    return observed, np.concatenate([values, np.square(values) + widths**2 / 12, np.log(widths)])


def _column_bits(observed: NDArray[np.bool_], bank: Floats, members: Floats, own: bool) -> Floats:
    """One column's length under each warp, if it is Gaussian within each component."""
    shares, size = members[observed, :-1], len(bank) // 3
    pulls, counts = shares * members[observed, -1:], shares.sum(axis=0) + 1e-9
    sums, squares = (bank[: 2 * size] @ pulls).reshape(2, size, -1)
    scatters = np.maximum(squares - sums * sums / (pulls.sum(axis=0) + 1e-9), 1e-300)
    pooled = scatters.sum(axis=1, keepdims=True) / counts.sum()
    variances = (scatters + 2 * pooled) / (counts + 2) if own else pooled
    nats = (counts * np.log(2 * math.pi * math.e * variances)).sum(axis=1) / 2
    nats -= bank[2 * size :] @ shares.sum(axis=1)
    return np.asarray(nats / math.log(2) + WARP_BITS * (np.arange(size) > 0))
