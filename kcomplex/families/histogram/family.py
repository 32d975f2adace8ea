"""Histograms: independent values, each in a bin with a stated mass, and uniform within it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_uniform
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import (
    ProbabilityTable,
    check_possible,
    code_symbols,
    code_table,
    quantise,
)
from kcomplex.compressors.compressor import Setting
from kcomplex.data.grid import exact_grid
from kcomplex.data.symbols import may_be_amounts
from kcomplex.data.value import Data, Form
from kcomplex.data.variables import Variable, in_words
from kcomplex.families.histogram.axis import BinAxis, code_addresses, code_axis
from kcomplex.families.histogram.lengths import Binning, jeffreys_bits
from kcomplex.families.histogram.search import MAX_BINS, irregular_binnings, regular_binnings
from kcomplex.families.histogram.tally import tally_steps
from kcomplex.model.model import Family, Fit, Model, parameter_bits
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import chunks

_LOW_BITS = 16  # An offset too large for one coding step sends this many bits in another.
_ONE_STEP = 1 << 36
_CHUNK = 1 << 20
_SIZE_RATIO = 1.25  # Between the histograms that the structure function is offered.


@dataclass(frozen=True, eq=False)
class HistogramModel(Model):
    """Bins on an axis, with their masses."""

    form: Form
    axis: BinAxis
    addresses: NDArray[np.int64] | None  # None if the bins are regular.
    masses: ProbabilityTable
    times: Variable | None = None  # If the values are ticks of dates or durations: for words only.
    family = "histogram"

    @lazy
    def edges(self) -> NDArray[np.int64]:
        """The bins' edges, in cells."""
        if self.addresses is None:
            return self.axis.equal_edges(self.order)
        return self.axis.edges_at(self.addresses)

    @property
    def order(self) -> int:
        return self.masses.rows.alphabet_size

    @property
    def description(self) -> str:
        spacing = "regular" if self.addresses is None else "irregular"
        bins = "1 bin" if self.order == 1 else f"{self.order:,} {spacing} bins"
        if self.times is not None:
            first, last = in_words(self.axis.positions(self.edges[[0, -1]], self.times))
            return f"histogram of {bins} from {first} to {last}"
        low, high = self.axis.positions(self.edges[[0, -1]]).tolist()
        # Enough digits to tell the ends apart, and to write whole numbers out in full.
        size = max(abs(low), abs(high), 1e-300)
        digits = 4 + max(0, int(math.log10(size / max(high - low, size / 1e12))))
        digits = max(digits, len(f"{size:.0f}")) if size < 1e12 else digits
        return f"histogram of {bins} from {low:.{digits}g} to {high:.{digits}g}"

    @property
    def parameters(self) -> dict[str, Any]:
        return self._in_units(self.masses.probabilities[0])

    @property
    def estimates(self) -> dict[str, Any]:
        return self._in_units(self.masses.source.shares()[0])

    def write(self, coder: Coder) -> None:
        _code_model(coder, self.form, self)

    def encode(self, coder: Coder, data: Data) -> None:
        axis = self.axis
        cells, spare = np.divmod(axis.grid.steps(data.values).ravel() - axis.low, axis.stride)
        check_possible(cells.min() >= 0 and cells.max() < self.edges[-1] and not spare.any())
        self._code_cells(coder, cells)

    def decode(self, coder: Coder) -> Data:
        axis = self.axis
        return axis.grid.data(self.form, axis.low + axis.stride * self._code_cells(coder, None))

    def _code_cells(self, coder: Coder, cells: NDArray[np.int64] | None) -> NDArray[np.int64]:
        size, edges = self.form.size, self.edges
        bins: Any = None if cells is None else np.searchsorted(edges, cells, "right") - 1
        bins = code_symbols(coder, self.masses, np.zeros(size, np.int32), bins)
        offsets = np.zeros(size, np.int64) if cells is None else cells - edges[bins]
        widths = np.diff(edges)[bins]
        for part in chunks(size, _CHUNK):
            chunk = offsets[part]
            _code_offsets(coder.tape(2 * chunk.size), chunk, widths[part])
        return np.asarray(edges[bins] + offsets)

    def _in_units(self, masses: NDArray[np.float64]) -> dict[str, Any]:
        widths = self.axis.widths(self.edges, self.times)
        return {"edges": self.axis.positions(self.edges, self.times), "density": masses / widths}


@lean_kernel
def _code_offsets(tape: Tape, offsets: NDArray[np.int64], widths: NDArray[np.int64]) -> None:
    for at in range(offsets.size):
        # The low bits go first, so that what remains is as wide, to within one, whatever they are.
        shift = 0 if widths[at] <= _ONE_STEP else _LOW_BITS
        low = code_uniform(tape, offsets[at] & (1 << shift) - 1, 1 << shift) if shift else 0
        high = code_uniform(tape, offsets[at] >> shift, (widths[at] - low - 1 >> shift) + 1)
        offsets[at] = high << shift | low


def _code_model(coder: Coder, form: Form, model: HistogramModel | None) -> HistogramModel:
    require(form.is_numeric, "only numbers have a histogram")
    axis = code_axis(coder, model.axis if model else None)
    bins = coder.natural(model.order - 1 if model else 0) + 1
    require(bins <= min(axis.cells, MAX_BINS), "a histogram has too many bins")
    addresses = model.addresses if model else None
    if bins > 1 and coder.flag(addresses is not None):
        addresses = code_addresses(coder, axis.depth, bins, addresses)
        require(np.diff(axis.edges_at(addresses)).all(), "a bin has no width")
    masses = code_table(coder, 1, bins, form.size, model.masses if model else None)
    return HistogramModel(form, axis, addresses, masses)


def histogram_fit(
    form: Form, axis: BinAxis, binning: Binning, times: Variable | None = None
) -> Fit:
    """The histogram with these bins and quantised masses."""
    masses = quantise(binning.counts, form.size)
    model = HistogramModel(form, axis, binning.addresses, masses, times)
    within_bins = float(binning.counts @ np.log2(np.diff(binning.edges)))
    return Fit(model, parameter_bits(model), model.masses.data_bits + within_bins)


class Histogram(Family):
    """Irregular histograms of all sizes, and the best regular one, for arrays of numbers."""

    name = "histogram"

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterator[Fit]:
        grid = exact_grid(data) if may_be_amounts(data) else None
        tally = grid and tally_steps(grid.steps(data.values), grid)
        if tally is None:
            return
        irregular = irregular_binnings(tally)
        best, size = irregular[jeffreys_bits(irregular).argmin()], 0
        for binning in irregular:
            if binning is best or binning.counts.size >= size * _SIZE_RATIO:
                size = binning.counts.size
                yield histogram_fit(data.form, tally.axis, binning)
        regular = regular_binnings(tally, 4 * size)
        if (chosen := regular[jeffreys_bits(regular).argmin()]).counts.size > 1:
            yield histogram_fit(data.form, tally.axis, chosen)

    def read_model(self, coder: Coder, setting: Setting) -> HistogramModel:
        return _code_model(coder, setting.form, None)


HISTOGRAM = Histogram()
