"""`ClusterModel`: a mixture over a table's rows as a two-part code."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import quantise
from kcomplex.coding.values import code_scale, round_scale
from kcomplex.data.aliases import Floats
from kcomplex.data.typed import Data
from kcomplex.families.clusters.fitting import SHAPES, SHARED, TAILS, Covariance, MixtureFit
from kcomplex.families.clusters.reading import MOST_LEVELS, WorkingScale, unmarked
from kcomplex.families.clusters.rounding import Multiples, blank_multiples, code_multiples, rounded
from kcomplex.families.clusters.rows import CodedMixture, code_rows
from kcomplex.families.clusters.search import MOST_CLUSTERS, MOST_CORRELATED
from kcomplex.families.clusters.warps import UNWARPED, code_round, code_warp
from kcomplex.families.table.frequencies import Frequencies, code_frequencies
from kcomplex.families.table.layout import TableLayout, code_layout
from kcomplex.model.composed import Steps
from kcomplex.model.model import Model
from kcomplex.runtime.lazy import lazy

_AMOUNT, _LABELS, _APART = range(3)
_LEAST_TALLY = 0.05
_MOST_BITS = 1 << 62


class Amount(NamedTuple):
    """A column of amounts: round bounds on its steps, and its working scale."""

    low: int
    high: int
    scale: WorkingScale


class Marker(NamedTuple):
    """A value such as -999, and how often a column has it."""

    value: int
    flags: Frequencies


@dataclass(frozen=True, eq=False)
class ClusterModel(Model):
    """Rows are drawn independently, each from one of some components.

    Within a component the amounts are jointly Gaussian or Student-t on their working scales, and
    each column of labels has its own frequencies. A column `apart` is the same in every component.
    A value that marks a gap is coded first, and is then a gap to the mixture.
    """

    layout: TableLayout
    shape: Covariance
    tails: int
    amounts: dict[int, Amount]
    labels: dict[int, Frequencies]
    apart: dict[int, Frequencies]
    multiples: Multiples
    markers: dict[int, Marker]

    family = "clusters"

    def __post_init__(self) -> None:
        object.__setattr__(self, "form", self.layout.form)

    @classmethod
    def of(cls, fit: MixtureFit, layout: TableLayout, steps: Steps) -> "ClusterModel":
        """A fit to all the rows, with its parameters rounded."""
        kinds, rows, amounts, labels, apart = fit.table.kinds, len(steps), {}, {}, {}
        shifts, stretches = np.zeros((2, len(kinds.amounts)))
        observed, markers = unmarked(layout, steps).observed, {}
        for at in np.flatnonzero((marked := layout.observed & ~observed).any(axis=0)).tolist():
            flags = Frequencies.of(np.arange(2), marked[layout.observed[:, at], at] * 1, rows + 1)
            markers[at] = Marker(int(steps[marked[:, at], at][0]), flags)
        middles = fit.parts.weights @ fit.parts.means
        for i, (at, (warp, centre, spread)) in enumerate(zip(kinds.amounts, fit.table.scales)):  # noqa: B905
            own = steps[observed[:, at], at]
            zeros = max(int(np.ptp(own)).bit_length() - 2, 0)
            low, high = int(own.min()) >> zeros << zeros, -(-int(own.max()) >> zeros << zeros)
            unit = round_scale(spread, 0)
            middle = round((centre + middles[i] * spread) / unit * 2) * unit / 2
            amounts[at] = Amount(low, high, WorkingScale(warp, middle, unit))
            shifts[i], stretches[i] = (centre - middle) / unit, spread / unit
        for i, at in enumerate(kinds.labels):
            if fit.count > 1 and fit.parts.strengths[i] < SHARED:
                tallies = fit.moments.tallies[:, fit.table.seen.owners == i]
                tallies = np.where(
                    tallies < np.minimum(_LEAST_TALLY, tallies.max(axis=0)), 0, tallies
                )
                labels[at] = Frequencies(kinds.levels[i], quantise(tallies, rows + 1))
        for at in sorted(set(range(steps.shape[1])) - {*amounts, *labels}):
            levels, places = np.unique(steps[observed[:, at], at], return_inverse=True)
            apart[at] = Frequencies.of(levels, places, rows + 1)
        multiples = rounded(fit, shifts, stretches)
        return cls(layout, fit.shape, fit.tails, amounts, labels, apart, multiples, markers)

    @property
    def order(self) -> int:
        return len(self.multiples.means)

    @property
    def description(self) -> str:
        count, words = self.order, []
        law = f"Student-t({self.tails}) " if self.tails else "Gaussian "
        if len(self.amounts) > 1:
            alone = "correlated columns" if self.shape.correlated else "independent columns"
            words.append(f"{self.shape.name} covariances" if count > 1 else alone)
        elif self.amounts and count > 1:
            words.append("their own variances" if self.shape.freedom else "one variance")
        if warped := sum(each.scale.warp != UNWARPED for each in self.amounts.values()):
            words.append(f"{warped:,} column{'s' * (warped > 1)} transformed")
        if used := len(self.labels):
            words.append(f"their own frequencies in {used:,} column{'s' * (used > 1)}")
        head = f"{count} {law * bool(self.amounts)}cluster{'s' * (count > 1)}"
        return f"{head} with {', '.join(words)}" if words else head

    @property
    def parameters(self) -> dict[str, Any]:
        return {"weights": self.coded.weights, "covariance": self.shape.name, "tails": self.tails}

    @lazy
    def coded(self) -> CodedMixture:
        """For the kernel."""
        count, amounts = self.order, self.amounts.values()
        factors, weights = self.multiples.factors(self.shape), np.square(self.multiples.grades[:-1])
        chances: list[Floats] = [each.table.probabilities for each in self.labels.values()]
        return CodedMixture(
            weights / weights.sum(),
            self.multiples.centres(factors),
            factors,
            np.array([(*each[:2], *each.scale.warp) for each in amounts], np.int64).reshape(-1, 6),
            np.array([each.scale[1:] for each in amounts], np.float64).reshape(-1, 2),
            np.ascontiguousarray(np.hstack([np.zeros((count, 0)), *chances])),
            np.cumsum([0, *(each.levels.size for each in self.labels.values())]),
        )

    def write(self, coder: Coder) -> None:
        code_model(coder, self.layout, self)

    def encode(self, coder: Coder, data: Data) -> None:
        self._code(coder, self.layout.steps(data))

    def decode(self, coder: Coder) -> Data:
        return self.layout.data(self._code(coder, np.zeros(self.form.shape, np.int64)))

    def costs(self, data: Data, model_bits: float, data_bits: float) -> Floats:
        return np.full(self.form.size, (model_bits + data_bits) / self.form.size)

    def _code(self, coder: Coder, steps: Steps) -> Steps:
        observed, mixed = self.layout.observed.copy(), [*self.labels, *self.amounts]
        for at, (value, flags) in self.markers.items():
            rows = np.flatnonzero(observed[:, at])
            observed[rows, at] = flags.code(coder, (steps[rows, at] == value) * 1) == 0
        for at, own in self.apart.items():
            steps[observed[:, at], at] = own.code(coder, steps[observed[:, at], at])
        if not coder.decoding:
            for at, own in self.labels.items():
                steps[observed[:, at], at] = own.places(steps[observed[:, at], at])
            for at, (low, high, _) in self.amounts.items():
                if (observed[:, at] & ((steps[:, at] < low) | (steps[:, at] > high))).any():
                    raise ValueError("the data is outside the model's range")
        values = np.ascontiguousarray(steps[:, mixed])
        code_rows(coder, self.coded, self.tails, values, np.ascontiguousarray(observed[:, mixed]))
        steps[:, mixed] = values
        for at, own in self.labels.items():
            steps[:, at] = own.levels[np.where(observed[:, at], steps[:, at], 0)]
        for at, marker in self.markers.items():
            steps[~observed[:, at], at] = marker.value
        return steps


def code_model(coder: Coder, layout: TableLayout, model: ClusterModel | None) -> ClusterModel:
    """Code a model; a decoder passes only what it knows of the layout."""
    layout, (rows, width) = code_layout(coder, layout), layout.form.shape
    if model is None:
        model = ClusterModel(layout, SHAPES[0], 0, {}, {}, {}, blank_multiples(1, 0, SHAPES[0]), {})
    count = 1 + coder.natural(model.order - 1)
    require(count <= min(MOST_CLUSTERS, rows), "there are too many clusters")
    shape = SHAPES[coder.uniform(SHAPES.index(model.shape), len(SHAPES))]
    tails = TAILS[coder.uniform(TAILS.index(model.tails), len(TAILS))]
    amounts, labels, apart, uses = {}, {}, {}, [2, 1, 1]
    for at in range(width):
        role = _AMOUNT if at in model.amounts else _LABELS if at in model.labels else _APART
        uses[role := coder.choice(role, uses)] += 2
        if role == _AMOUNT:
            amounts[at] = _code_amount(coder, model.amounts.get(at))
        elif role == _LABELS:
            labels[at] = code_frequencies(coder, count, rows + 1, model.labels.get(at), MOST_LEVELS)
        else:
            apart[at] = code_frequencies(coder, 1, rows + 1, model.apart.get(at))
    markers = {}
    for at in range(width if coder.flag(bool(model.markers), odds_against=7) else 0):
        if coder.flag(at in model.markers):
            value, flags = model.markers.get(at, (0, None))
            markers[at] = Marker(
                code_round(coder, value), code_frequencies(coder, 1, rows + 1, flags, 2)
            )
    require(len(amounts) <= MOST_CORRELATED or not shape.correlated, "a covariance is too large")
    multiples = blank_multiples(count, len(amounts), shape) if coder.decoding else model.multiples
    code_multiples(coder, multiples, shape, rows)
    return ClusterModel(layout, shape, tails, amounts, labels, apart, multiples, markers)


def _code_amount(coder: Coder, amount: Amount | None) -> Amount:
    low, high, (warp, centre, spread) = amount or Amount(0, 0, WorkingScale(UNWARPED, 0.0, 1.0))
    span = code_round(coder, high - low)
    require(span >= 0, "a column's range is empty")
    zeros = max(span.bit_length() - 3, 0)
    low, warp = coder.integer(low >> zeros) << zeros, code_warp(coder, warp)
    require(abs(low) + span < _MOST_BITS // 2, "a column's range is too wide")
    # Unwarped, the centre and spread are told from the range.
    unit, origin = (1.0, 0.0) if warp.power else (math.ldexp(1.0, zeros), low + span // 2)
    spread = unit * code_scale(coder, 0, spread / unit)
    require(2.0**-64 < spread < _MOST_BITS, "a column's spread is out of range")
    middle = round(origin / spread * 2)
    middle += coder.integer(round(centre / spread * 2) - middle)
    require(abs(middle) < _MOST_BITS, "a column's centre is out of range")
    return Amount(low, low + span, WorkingScale(warp, middle * spread / 2, spread))
