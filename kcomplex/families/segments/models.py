"""Piecewise models, and their codes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, code_uniform, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import (
    CodingRows,
    ProbabilityTable,
    chances,
    check_possible,
    code_symbol,
    code_symbols,
    code_table,
)
from kcomplex.coding.values import code_grid
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.data.value import Form
from kcomplex.families.segments.walks import Walk, code_walk, exponentials, nearest_walk
from kcomplex.families.symbols.alphabet import Alphabet, Indices, SymbolModel, read_alphabet
from kcomplex.model.model import Model
from kcomplex.model.noise import Noise, NoisyModel, code_noise
from kcomplex.numerics.partitions.costs import Bounds, Cost
from kcomplex.runtime.jit import lean_kernel, signed
from kcomplex.runtime.progress import chunks

KINDS = {cost: cost.name.lower() for cost in (Cost.MEAN, Cost.VARIANCE, Cost.TREND, Cost.SYMBOLS)}
MAX_CELLS = 1 << 26  # Pieces times symbols.
_KIND_WEIGHTS = (2, 1, 1, 4)
_CHAIN_ODDS = 31  # Against symbols with memory.
_SHOWN_BREAKS = 4
_NOISELESS = 0.15  # In steps: under such noise, rounding leaves no residuals.


class PieceParameters(NamedTuple):
    """The parameters of the pieces of numbers, in steps of the grid."""

    levels: Floats  # At each piece's middle.
    slopes: Floats
    scales: Floats


def shape_means(shape: PieceParameters, bounds: Bounds) -> Floats:
    """The level or line at each place."""
    lengths = np.diff(bounds)
    means = np.repeat(shape.levels, lengths)
    if shape.slopes.any():
        middles = np.repeat((bounds[:-1] + bounds[1:] - 1) / 2, lengths)
        means += (np.arange(means.size) - middles) * np.repeat(shape.slopes, lengths)
    return means


@dataclass(frozen=True, eq=False)
class NumberPieces(NoisyModel):
    """Levels or lines, with noise that the pieces share or have each their own of."""

    form: Form
    grid: Grid
    cost: Cost
    bounds: Bounds
    noise: Noise
    walks: tuple[Walk, ...]  # As coded: the scales' or the slopes', if any, and the levels'.
    shape: PieceParameters
    fitted: PieceParameters | None = None  # Before quantising. A decoder does not know it.
    family = "piecewise"

    @property
    def order(self) -> int:
        return self.bounds.size - 1

    @property
    def description(self) -> str:
        if self.cost is Cost.VARIANCE:
            return described(self.bounds, "mean and variance")
        own = "mean" if self.cost is Cost.MEAN else "line"
        return f"{described(self.bounds, own)}; {self.noise.describe(self.grid)}"

    @property
    def parameters(self) -> dict[str, Any]:
        return self._in_units(self.shape)

    @property
    def estimates(self) -> dict[str, Any]:
        return self._in_units(self.fitted or self.shape)

    @property
    def means(self) -> Floats:
        return shape_means(self.shape, self.bounds)

    @property
    def scales(self) -> Floats | float:
        if self.cost is Cost.VARIANCE:
            return np.repeat(self.shape.scales, np.diff(self.bounds))
        return self.noise.scale

    def write(self, coder: Coder) -> None:
        code_outline(coder, self.form.size, self.cost, self.bounds)
        code_grid(coder, self.grid)
        code_noise(coder, self.form.size, self.noise)
        code_shape(coder, self.cost, self.bounds, self.noise.scale, iter(self.walks))

    def _in_units(self, shape: PieceParameters) -> dict[str, Any]:
        levels, slopes, scales = (each * self.grid.precision for each in shape)
        levels = levels + self.grid.offset
        trend = {"slopes": slopes} if self.cost is Cost.TREND else {}
        return {"breaks": self.bounds[1:-1].copy(), "means": levels} | trend | {"scales": scales}


def code_shape(
    coder: Coder,
    cost: Cost,
    bounds: Bounds,
    scale: float,
    source: PieceParameters | Iterator[Walk] | None,
) -> tuple[tuple[Walk, ...], PieceParameters]:
    """Code the pieces' parameters, each as finely as its piece's length and noise are worth.

    The `source` is a shape to quantise, or walks that were made so; a decoder has none.
    """
    lengths, walks = np.diff(bounds).astype(np.float64), []
    zeros = np.zeros(lengths.size)

    def code(steps: Floats, drifts: Floats, wanted: Callable[[PieceParameters], Floats]) -> Floats:
        if isinstance(source, PieceParameters):
            walk: Walk | None = nearest_walk(wanted(source), steps, drifts)
        else:
            walk = next(source) if source else None
        walks.append(code_walk(coder, steps, drifts, walk))
        return walks[-1].multiples * steps

    scales, slopes = zeros + scale, zeros
    if cost is Cost.VARIANCE:
        logs = code(np.sqrt(6 / lengths), zeros, lambda shape: np.log(shape.scales / scale))
        scales = scale * exponentials(logs)
    blurs = np.maximum(scales, _NOISELESS)
    if cost is Cost.TREND:
        slopes = code(12 * blurs / (lengths * np.sqrt(lengths)), zeros, lambda shape: shape.slopes)
    rises = slopes * lengths / 2
    whole = (scales < _NOISELESS) & (cost is not Cost.TREND)
    steps = np.where(whole, 1.0, blurs * np.sqrt(12 / lengths))
    levels = code(steps, rises + np.roll(rises, 1), lambda shape: shape.levels)
    return tuple(walks), PieceParameters(levels, slopes, scales)


class SymbolPieces(SymbolModel):
    """Independent symbols, from a distribution that changes at each break."""

    family = "piecewise"

    def __init__(self, alphabet: Alphabet, bounds: Bounds, table: ProbabilityTable) -> None:
        super().__init__(alphabet)
        self.bounds, self.table = bounds, table

    @property
    def order(self) -> int:
        return self.bounds.size - 1

    @property
    def description(self) -> str:
        own = (
            "coin"
            if self.source_alphabet.size == 2
            else f"mix of {self.source_alphabet.size:,} symbols"
        )
        return described(self.bounds, own)

    @property
    def parameters(self) -> dict[str, Any]:
        return self._with_names(self.table.probabilities)

    @property
    def estimates(self) -> dict[str, Any]:
        return self._with_names(self.table.source.shares())

    def write(self, coder: Coder) -> None:
        code_outline(coder, self.form.size, Cost.SYMBOLS, self.bounds)
        coder.flag(isinstance(self, ChainPieces), _CHAIN_ODDS)
        super().write(coder)

    def write_parameters(self, coder: Coder) -> None:
        code_table(coder, self.order, self.source_alphabet.size, self.form.size, self.table)

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        return code_symbols(coder, self.table, self._rows(), indices)

    def predict(self, indices: Indices) -> tuple[NDArray[Any], Floats]:
        rows = self._rows()
        return rows, chances(self.table, rows, indices)

    def _rows(self) -> Indices:
        return np.repeat(np.arange(self.order, dtype=np.int32), np.diff(self.bounds))

    def _with_names(self, shares: Floats) -> dict[str, Any]:
        symbols = self.source_alphabet.phrase(range(self.source_alphabet.size))
        return {"breaks": self.bounds[1:-1].copy(), "symbols": symbols, "shares": shares}


class ChainPieces(SymbolPieces):
    """A Markov chain in each segment. The table has a row for each segment and last symbol."""

    def __init__(
        self,
        alphabet: Alphabet,
        bounds: Bounds,
        table: ProbabilityTable,
        shares: Floats | None = None,
    ) -> None:
        super().__init__(alphabet, bounds, table)
        self._shares, self._size = shares, alphabet.size

    @property
    def description(self) -> str:
        return described(self.bounds, f"Markov chain over {self._size} symbols")

    @property
    def parameters(self) -> dict[str, Any]:
        return self._with_transitions(self.table.probabilities)

    @property
    def estimates(self) -> dict[str, Any]:
        return self._with_transitions(self.table.source.shares())

    def write_parameters(self, coder: Coder) -> None:
        code_table(coder, self.order * self._size, self._size, self.form.size, self.table)

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        coded = np.zeros(self.form.size, np.int32) if indices is None else indices.copy()
        pieces, last = self._rows(), 0
        for span in chunks(coded.size):
            chunk = coded[span]
            last = _code_chains(coder.tape(chunk.size), self.table.rows, pieces[span], chunk, last)
            check_possible(last >= 0)
        return coded

    def predict(self, indices: Indices) -> tuple[NDArray[Any], Floats]:
        rows = self._rows() * self._size + transitions(indices, self._size) // self._size
        return rows, chances(self.table, rows, indices)

    def _with_transitions(self, rows: Floats) -> dict[str, Any]:
        found = self._with_names(self._shares) if self._shares is not None else {}
        return found | {"transitions": rows.reshape(-1, self._size, self._size)}


def transitions(indices: Indices, size: int) -> Indices:
    """Each symbol with the one before it, as one number. Symbol 0 comes before the first."""
    return np.asarray(np.append(0, indices[:-1]) * size + indices, np.int32)


@lean_kernel
def _code_chains(
    tape: Tape, table: CodingRows, pieces: Indices, indices: Indices, last: int
) -> int:
    """Code symbols that follow `last`; return the final one, or -1 if one is impossible."""
    for at in range(indices.size):
        row = signed(pieces[at]) * table.alphabet_size + last
        last = code_symbol(tape, table, row, signed(indices[at]))
        if last < 0:
            return -1
        indices[at] = last
        tally(tape, 1)
    return last


def read_pieces(coder: Coder, form: Form) -> Model:
    """Read what any of these models wrote."""
    cost, bounds = code_outline(coder, form.size)
    pieces = bounds.size - 1
    if cost is Cost.SYMBOLS:
        chained, alphabet = coder.flag(False, _CHAIN_ODDS), read_alphabet(coder, form)
        rows = pieces * alphabet.size if chained else pieces
        require(rows * alphabet.size <= MAX_CELLS, "a table is too large")
        table = code_table(coder, rows, alphabet.size, form.size)
        return (ChainPieces if chained else SymbolPieces)(alphabet, bounds, table)
    require(form.is_numeric, "only numbers have a mean")
    grid, noise = code_grid(coder), code_noise(coder, form.size)
    require(1e-9 < noise.scale < 1e19, "a scale is out of range")
    walks, shape = code_shape(coder, cost, bounds, noise.scale, None)
    return NumberPieces(form, grid, cost, bounds, noise, walks, shape)


def described(bounds: Bounds, own: str) -> str:
    """The segments in words, given what each has of its `own`."""
    inner = bounds[1:-1]
    if not inner.size:
        return f"one {own} throughout"
    where = f", breaking at {', '.join(map(str, inner))}" if inner.size <= _SHOWN_BREAKS else ""
    return f"{inner.size + 1:,} segments, each with its own {own}{where}"


def code_outline(
    coder: Coder, size: int, cost: Cost = Cost.MEAN, bounds: Bounds | None = None
) -> tuple[Cost, Bounds]:
    """Code the kind of change, the number of pieces and the breaks."""
    cost = Cost(coder.choice(cost, _KIND_WEIGHTS))
    pieces = coder.natural(0 if bounds is None else bounds.size - 2) + 1
    require(pieces <= size, "there are more segments than values")
    coded = np.zeros(pieces + 1, np.int64) if bounds is None else bounds.copy()
    coded[-1] = size
    _code_breaks(coder.tape(2 * pieces + min(size, 3 * pieces * size.bit_length())), coded)
    return cost, coded


@lean_kernel
def _code_breaks(tape: Tape, bounds: Bounds) -> None:
    """Code each gap in strides that end it about half of the time, and then what is left."""
    for at in range(1, bounds.size - 1):
        left = bounds.size - 1 - at
        low, last = bounds[at - 1] + 1, bounds[-1] - left
        stride = max(1, (last - low + 1) * 2 // (3 * left - 1))
        while low + stride <= last and code_bit(tape, 1 if bounds[at] >= low + stride else 0, 0.5):
            low += stride
        bounds[at] = low + code_uniform(tape, bounds[at] - low, min(stride, last - low + 1))
