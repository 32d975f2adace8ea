"""The two-part code of pieces over a background, for one or several columns with gaps."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape
from kcomplex.coding.cells import CellLaw, code_cell, next_variance, transformed
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised, code_coefficients, step_index_near
from kcomplex.coding.laws import VALUE_STEPS
from kcomplex.coding.values import code_grid, code_scale
from kcomplex.compressors.compressor import Setting
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.data.layers import filled_forward
from kcomplex.data.typed import Data, Form
from kcomplex.families.segments.background import Background, code_background
from kcomplex.families.segments.models import (
    PieceParameters,
    code_outline,
    code_shape,
    described,
    shape_means,
)
from kcomplex.families.segments.regression import Breaks, TrackFit
from kcomplex.families.segments.walks import Walk
from kcomplex.model.composed import NoiseModel, read_noise_model
from kcomplex.model.laws import Continuous
from kcomplex.model.model import Model, ModelReader
from kcomplex.model.scales import Rows, Stated, Varying
from kcomplex.numerics.partitions.costs import Cost
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

Steps = NDArray[np.int64]

_OWN_NAMES = {Cost.MEAN: "mean", Cost.VARIANCE: "mean and variance", Cost.TREND: "line"}
_CHUNK = 1 << 12


class CodedTrack(NamedTuple):
    """One column's parameters, as they are coded."""

    background: Background
    first: int | None  # Its first value, if its changes are what the rest explains.
    scale: float  # Which sets how finely the pieces and seasons are stated.
    walks: tuple[Walk, ...]
    shape: PieceParameters
    amplitudes: Quantised | None
    ar: Quantised | None
    noise: NoiseModel


@dataclass(frozen=True, eq=False)
class ComposedPieces(Model):
    """Breaks that all the columns share. Each has its own pieces, seasons, memory and noise."""

    form: Form
    grid: Grid
    observed: NDArray[np.bool_]  # By row and column.
    breaks: Breaks
    tracks: tuple[CodedTrack, ...]
    units: tuple[Grid, ...] = ()  # Each column's. A decoder knows neither these
    fitted: dict[str, Any] | None = None  # nor the estimates.
    family = "piecewise"

    @property
    def method(self) -> str:
        return ComposedPiecesReader.name

    @property
    def order(self) -> int:
        return self.breaks.bounds.size - 1

    @property
    def description(self) -> str:
        pieces = described(self.breaks.bounds, _OWN_NAMES[self.breaks.cost])
        if len(self.tracks) > 1:
            return f"{pieces}, in {len(self.tracks)} columns"
        (track,), (unit,) = self.tracks, self.units or (self.grid,)
        noise = track.noise
        if noise.rows.sigma is not None:
            noise = replace(noise, scale=None)
        words = ", ".join([*track.background.words, noise.describe(unit)])
        return (
            f"no break in its changes; {words}" if track.first is not None else f"{pieces}; {words}"
        )

    @property
    def parameters(self) -> dict[str, Any]:
        """Levels and slopes are in steps of the grid, on the scale of each column's transform."""
        columns = [
            track.shape._asdict()
            | {"lags": track.background.lags, "ar": _values(track.ar)}
            | {"periods": [season.period for season in track.background.seasons]}
            for track in self.tracks
        ]
        return {"breaks": self.breaks.bounds[1:-1].copy(), "columns": columns}

    @property
    def estimates(self) -> dict[str, Any] | None:
        return self.fitted

    def write(self, coder: Coder) -> None:
        code_outline(coder, len(self.observed), *self.breaks)
        code_grid(coder, self.grid)
        for track, observed in zip(self.tracks, self.observed.T, strict=True):
            _code_track(coder, self.breaks, np.flatnonzero(observed), track)

    def encode(self, coder: Coder, data: Data) -> None:
        self._code(coder, self.grid.steps(data.values).reshape(self.observed.shape))

    def decode(self, coder: Coder) -> Data:
        steps = self._code(coder, np.zeros(self.observed.shape, np.int64))
        return self.grid.data(self.form, filled_forward(steps, ~self.observed))

    def _code(self, coder: Coder, steps: Steps) -> Steps:
        coded = steps.copy()
        for track, observed, column in zip(self.tracks, self.observed.T, coded.T, strict=True):
            times, values = np.flatnonzero(observed), column[observed]
            if track.first is None:
                column[observed] = _code_column(coder, self.breaks, track, times, values)
            else:
                changes = np.diff(values, prepend=track.first)
                changes = _code_column(coder, self.breaks, track, times, changes)
                column[observed] = track.first + changes.cumsum()
        return coded


def coded_track(fit: TrackFit, breaks: Breaks) -> CodedTrack:
    """A column's fit, with each parameter as fine as the noise makes it worth."""
    own, noise, times = fit.coefficients, fit.noise, fit.track.times
    scale, scales = code_scale(Coder(), 1, noise.unit), np.full(own.levels.size, noise.unit)
    if noise.rows.sigma is not None:
        scales = noise.rows.sigma[
            np.minimum(times.searchsorted(breaks.bounds[:-1]), times.size - 1)
        ]
    wanted = PieceParameters(own.levels, own.slopes, scales)
    walks, shape = code_shape(Coder(), *breaks, scale, wanted)
    past = float(np.std(fit.located.location - own.means[times] - own.season[times])) + scale
    amplitudes = _quantised(own.amplitudes, _usual_step(scale, times.size) / 2)
    ar = _quantised(own.ar, _usual_step(scale / past, times.size))
    rows = _rows(breaks, shape, times)
    if rows.sigma is not None and isinstance(noise.law, Continuous):
        noise = replace(noise, law=noise.law._replace(scale=Stated.unit(rows)))
    replace(noise, rows=rows).write(coder := Coder())
    noise = read_noise_model(Coder(coder.finish().content), rows)  # With its scale rounded.
    return CodedTrack(fit.background, fit.track.first, scale, walks, shape, amplitudes, ar, noise)


def _usual_step(scale: float, count: int) -> float:
    return scale * math.sqrt(12 / count)


def _quantised(values: Floats, step: float) -> Quantised | None:
    if not values.size:
        return None
    blank = Quantised(
        np.zeros(0, np.int64), step_index_near(max(step, np.abs(values).max() * 2**-48))
    )
    multiples = np.rint(values / blank.step).astype(np.int64)
    return blank._replace(
        multiples=multiples, octave=int(np.abs(multiples).max()).bit_length() // 2 * 2
    )


def _values(quantised: Quantised | None) -> Floats:
    return quantised.values if quantised else np.zeros(0)


def _rows(breaks: Breaks, shape: PieceParameters, times: NDArray[np.intp]) -> Rows:
    sigma = shape.scales[breaks.pieces[times]] if breaks.cost is Cost.VARIANCE else None
    return Rows(times.size, sigma=sigma, ordered=True)


def _code_track(
    coder: Coder, breaks: Breaks, times: NDArray[np.intp], track: CodedTrack | None
) -> CodedTrack:
    background = code_background(
        coder, int(breaks.bounds[-1]), track.background if track else Background()
    )
    first = track.first if track else None
    first = coder.integer(first or 0) if coder.flag(first is not None, odds_against=7) else None
    scale = code_scale(coder, 1, track.scale if track else 1.0)
    require(1e-9 < scale < 1e19 and abs(first or 0) < 1 << 62, "a number is out of range")
    walks, shape = code_shape(coder, *breaks, scale, iter(track.walks) if track else None)
    amplitudes = ar = None
    if count := 2 * sum(season.harmonics for season in background.seasons):
        step = _usual_step(scale, times.size)
        amplitudes = code_coefficients(coder, count, step, track.amplitudes if track else None)
    if count := len(background.lags):
        ar = code_coefficients(
            coder, count, _usual_step(1, times.size), track.ar if track else None
        )
    if track:
        track.noise.write(coder)
    noise = track.noise if track else read_noise_model(coder, _rows(breaks, shape, times))
    steady = not isinstance(noise.scale, Varying) and not (
        noise.atom and noise.atom.odds.levels[1:]
    )
    require(isinstance(noise.law, Continuous) and steady, "its noise is not a series'")
    return CodedTrack(background, first, scale, walks, shape, amplitudes, ar, noise)


class _Recursion(NamedTuple):
    """What the coder of one column knows, and has seen."""

    cells: CellLaw
    heaped: bool
    lags: Steps
    ar: Floats
    times: NDArray[np.intp]
    laws: Floats  # By observed row: its mean, and then its location; its scale; the atom's chance.
    outliers: NDArray[np.bool_]
    past: Floats  # By row: the last value less its mean that is no gap, atom or outlier.
    variance: Floats  # GARCH's.


def _code_column(
    coder: Coder, breaks: Breaks, track: CodedTrack, times: NDArray[np.intp], values: Steps
) -> Steps:
    size, noise = int(breaks.bounds[-1]), track.noise
    means = shape_means(track.shape, breaks.bounds)
    for amplitude, wave in zip(
        _values(track.amplitudes), track.background.waves(size), strict=True
    ):
        means += amplitude * wave
    wild, outliers = noise.outlier_places, np.zeros(times.size, np.bool_)
    outliers[wild] = True
    lags, laws = np.array(track.background.lags, np.int64), noise.row_laws(means[times])
    state = _Recursion(
        noise.cells,
        bool(noise.atom),
        lags,
        _values(track.ar),
        times,
        laws,
        outliers,
        np.zeros(size),
        np.ones(1),
    )
    for part in chunks(times.size, _CHUNK):
        _code_rows(coder.tape(VALUE_STEPS * _CHUNK), state, values, part.start, part.stop)
    if noise.outliers:
        centres, known = noise.centres(laws[wild, 0]), None if coder.decoding else values[wild]
        values[wild] = noise.outliers.code_values(coder, centres, noise.miss_unit, known)
    return values


@lean_kernel
def _code_rows(tape: Tape, state: _Recursion, values: Steps, start: int, stop: int) -> None:
    cells, times, laws, past = state.cells, state.times, state.laws, state.past
    for at in range(start, stop):
        time, mean, scale = times[at], laws[at, 0], laws[at, 1]
        for tap in range(state.lags.size):
            if time >= state.lags[tap]:
                laws[at, 0] += state.ar[tap] * past[time - state.lags[tap]]
        deviation = past[time - 1] if time else 0.0
        if not state.outliers[at]:
            row = laws[at, 0], scale * math.sqrt(state.variance[0]), laws[at, 2]
            values[at] = code_cell(tape, cells, state.variance, values[at], row)
            working = transformed(cells.power, cells.shift, cells.pivot, float(values[at]))
            error = (working - laws[at, 0]) / scale
            state.variance[0] = next_variance(
                cells.shock, cells.persistence, state.variance[0], error
            )
            if not (state.heaped and values[at] == cells.atom):
                deviation = working - mean
        for later in range(time, times[at + 1] if at + 1 < times.size else past.size):
            past[later] = deviation


class ComposedPiecesReader(ModelReader):
    """Reads what `select_segments` wrote."""

    name = "composed pieces"

    def read_model(self, coder: Coder, setting: Setting) -> ComposedPieces:
        form, known = setting.form, setting.observed
        require(form.is_numeric and len(form.shape) in (1, 2), "it is for columns of numbers")
        observed = np.ones(form.size, np.bool_) if known is None else known
        observed = observed.reshape(form.shape[0], -1)
        breaks = Breaks(*code_outline(coder, len(observed)))
        require(breaks.cost in _OWN_NAMES and observed.any(axis=0).all(), "it has no numbers")
        grid = code_grid(coder)
        tracks = (_code_track(coder, breaks, np.flatnonzero(each), None) for each in observed.T)
        return ComposedPieces(form, grid, observed, breaks, tuple(tracks))


COMPOSED_PIECES = ComposedPiecesReader()
