"""`Spline`: polynomial pieces that meet smoothly, at a corner, or not at all."""

import math
from dataclasses import dataclass

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.subsets import subset_at_rank, subset_rank
from kcomplex.data.aliases import Floats, Integers
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.curves.bsplines import (
    WIDTH,
    SplinePieces,
    fill_band,
    fill_powers,
    new_pieces,
)
from kcomplex.families.curves.knot_mcmc import MOST_KNOTS, REPEAT_WEIGHTS, knot_places
from kcomplex.families.curves.polynomial import power_of
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.shape import Shape, Terms, code_order
from kcomplex.runtime.lazy import lazy

DEGREES = tuple(REPEAT_WEIGHTS)
_MOST_CANCELLED = 1e3
_NAMES = {0: "step function", 1: "broken line", 3: "cubic spline"}


@dataclass(frozen=True, eq=False)
class Spline(Shape):
    """The order is the number of knots.

    The functions are sums of all the B-splines from one on, so each rises from 0 to 1, and a
    coefficient is the difference between neighbouring B-splines': a jump's is its height.
    """

    family = "spline"
    stride = 0
    banded = True
    order: int
    degree: int
    indices: Integers  # The knots, among the distinct x.
    repeats: Integers
    distinct: Floats
    lean: float = 0.5  # Where jumps lie between their two points. The code leaves it at this.

    @lazy
    def size(self) -> int:
        return self.degree + 1 + int(self.repeats.sum())

    @property
    def searched(self) -> int:
        return self.order

    @property
    def knot_bits(self) -> float:
        """The length of stating the degree, and the knots given their number."""
        weights = np.array(REPEAT_WEIGHTS[self.degree])
        kinds = np.log2(weights.sum() / weights[self.repeats]).sum()
        return float(kinds) + math.log2(
            len(DEGREES) * math.comb(self.distinct.size - 1, self.order)
        )

    @lazy
    def _pieces(self) -> SplinePieces:
        pieces, jumps = new_pieces(self.order), self.repeats > self.degree
        pieces.breaks[1:-1] = knot_places(self.distinct, self.indices, jumps, self.lean)
        pieces.breaks[-1], pieces.repeats[: self.order] = 1, self.repeats
        fill_powers(pieces, self.degree, self.order)
        return pieces

    def _located(self, places: Floats) -> tuple[Integers, Floats]:
        """How many of the rising places lie in each interval, and the share of it at each."""
        breaks = self._pieces.breaks
        counts = np.diff(self._starts(places))
        lengths = np.maximum(np.diff(breaks), 1e-30)
        return counts, (places - np.repeat(breaks[:-1], counts)) / np.repeat(lengths, counts)

    def columns(self, axis: Axis) -> Floats:
        (counts, shares), pieces = self._located(axis.places), self._pieces
        firsts, points = np.repeat(pieces.firsts[:-1], counts), np.arange(shares.size)
        rows, total = (np.arange(self.size)[:, None] <= firsts).astype(np.float64), 0.0 * shares
        for spline in range(self.degree, 0, -1):
            total = total + self._horner(pieces.powers[:, spline], counts, shares)
            rows[firsts + spline, points] = total
        return rows

    def values(self, axis: Axis, coefficients: Floats) -> Floats:
        return self._horner(self._polynomials(coefficients), *self._located(axis.places))

    def _horner(self, polynomials: Floats, counts: Integers, shares: Floats) -> Floats:
        values = np.repeat(polynomials[:, self.degree], counts)
        for power in range(self.degree - 1, -1, -1):
            values *= shares
            values += np.repeat(polynomials[:, power], counts)
        return values

    def _polynomials(self, coefficients: Floats) -> Floats:
        """The curve on each interval, in powers of the share of it passed."""
        pieces, heights = self._pieces, np.cumsum(coefficients)
        polynomials = np.zeros((self.order + 1, WIDTH))
        for spline in range(self.degree + 1):
            polynomials += heights[pieces.firsts[:-1] + spline, None] * pieces.powers[:, spline]
        return polynomials

    def products(self, sample: Sample) -> Floats:
        size, places, room = self.size, sample.axis.places, new_pieces(self.order)
        pieces = self._pieces._replace(
            starts=self._starts(places), band=room.band, moments=room.moments
        )
        fill_band(pieces, self.degree, self.order, places, sample.masses, sample.y)
        products = np.zeros((size + 1, size + 1))
        for gap in range(min(WIDTH, size)):
            rows = np.arange(size - gap)
            products[rows, rows + gap] = products[rows + gap, rows] = pieces.band[rows, gap]
        products[:-1, -1] = products[-1, :-1] = pieces.band[:size, WIDTH]
        products[-1, -1] = sample.total_squares
        for view in (products, products.T):
            view[-2::-1] = np.cumsum(view[-2::-1], axis=0)
        return products

    def _starts(self, places: Floats) -> Integers:
        starts = np.searchsorted(places, self._pieces.breaks)
        starts[0], starts[-1] = 0, places.size
        return starts

    def write(self, coder: Coder) -> None:
        code_spline(coder, self)

    def profiles(self) -> Floats:
        return np.ones((1, self.size - 1))

    def terms(self, frame: FormulaVariable, coefficients: Floats) -> Terms:
        """The first piece, and then what each knot adds: truncated powers."""
        lengths = np.diff(self._pieces.breaks) * frame.span
        local = self._polynomials(coefficients) / lengths[:, None] ** np.arange(WIDTH)
        first = _shifted(local[0, : self.degree + 1], -frame.low)
        terms = [(power_of(frame.letter, power), factor) for power, factor in enumerate(first)]
        for at, knot in enumerate(self._knots(frame)):
            added = local[at + 1] - _shifted(local[at], lengths[at])
            for power in range(self.degree + 1 - self.repeats[at], self.degree + 1):
                terms.append(
                    (_term(frame, f"({frame.letter} >= {knot})", knot, power), added[power])
                )
        return terms

    def spelled(self, frame: FormulaVariable, coefficients: Floats, guide: Floats) -> Terms:
        """Piece by piece, if the truncated powers would mostly cancel."""
        lengths = np.maximum(np.diff(self._pieces.breaks), 1e-30)
        pieces = self._polynomials(guide)[:, 1:]
        carried = np.abs(pieces) / lengths[:, None] ** np.arange(1, WIDTH)
        if carried.sum() <= _MOST_CANCELLED * np.abs(guide[1:]).sum():
            return self.terms(frame, coefficients)
        local = self._polynomials(coefficients) / (lengths[:, None] * frame.span) ** np.arange(
            WIDTH
        )
        knots, terms = self._knots(frame), [("1", 0.0)]
        for at, start in enumerate([frame.shown(frame.low), *knots]):
            sides = [f"({frame.letter} >= {start})"] * bool(at)
            sides += [f"({frame.letter} < {knot})" for knot in knots[at : at + 1]]
            powers = enumerate(local[at, : self.degree + 1])
            terms += [(_term(frame, "*".join(sides), start, k), factor) for k, factor in powers]
        return terms

    def _knots(self, frame: FormulaVariable) -> list[float]:
        """As a formula states them. A jump must stay between its two points."""
        knots = frame.low + self._pieces.breaks[1:-1] * np.float64(frame.span)
        gaps = self.distinct[self.indices] - self.distinct[self.indices - 1]
        digits = np.nan_to_num(2 + np.log10(1 + np.abs(knots) / frame.span / gaps))
        shown = (
            frame._replace(digits=max(frame.digits, int(needed))).shown(knot)
            for knot, needed in zip(knots, digits, strict=True)
        )
        return [int(knot) if knot.is_integer() and abs(knot) < 1e15 else knot for knot in shown]

    def describe(self, frame: FormulaVariable) -> str:
        jumps = int(np.count_nonzero(self.repeats > self.degree))
        counts = {"knot": self.order - jumps, "jump": jumps}
        parts = [f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
        return f"{_NAMES[self.degree]} of {' and '.join(parts)}"

    def lost_digits(self, frame: FormulaVariable) -> float:
        if not self.order:
            return 0.0
        shortest = max(float(np.diff(self._pieces.breaks).min()), 1e-30)
        cancelled = min(-self.degree * math.log10(shortest), math.log10(_MOST_CANCELLED))
        return self.degree * math.log10(frame.furthest) + cancelled

    def reach(self) -> float:
        breaks = self._pieces.breaks
        return (
            float(min(breaks[1], 1 - breaks[-2])) / 4 if self.size > 2 or self.order else math.inf
        )


def _term(frame: FormulaVariable, where: str, knot: float, power: int) -> str:
    return f"{where}*{power_of(f'({frame.less(-knot, frame.letter)})', power)}" if power else where


def _shifted(polynomial: Floats, distance: float) -> Floats:
    """The same polynomial about a place `distance` further on."""
    shifted = polynomial.copy()
    for lowest in range(shifted.size - 1):
        for power in range(shifted.size - 2, lowest - 1, -1):
            shifted[power] += distance * shifted[power + 1]
    return shifted


def flat_spline(distinct: Floats) -> Spline:
    """The constant."""
    return Spline(0, 0, np.zeros(0, np.int64), np.zeros(0, np.int64), distinct)


def code_spline(coder: Coder, spline: Spline) -> Spline:
    """Code a shape; a decoder passes the flat one. Knots go by their rank among all such sets."""
    order, gaps = code_order(coder, spline.order), spline.distinct.size - 1
    require(order <= min(gaps, MOST_KNOTS), "a spline has too many knots")
    if not order:
        return spline
    degree = DEGREES[coder.uniform(DEGREES.index(spline.degree), len(DEGREES))]
    rank = coder.uniform(subset_rank((spline.indices - 1).tolist()), math.comb(gaps, order))
    known = spline.repeats.tolist() or [0] * order
    repeats = [coder.choice(each, REPEAT_WEIGHTS[degree]) for each in known]
    if not coder.decoding:
        return spline
    indices = np.array(subset_at_rank(rank, gaps, order), np.int64) + 1
    return Spline(order, degree, indices, np.array(repeats), spline.distinct)
