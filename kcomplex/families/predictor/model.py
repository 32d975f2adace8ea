"""A predictor: each value is a fixed weighted sum of earlier ones, plus noise.

The weights, the law and the scale's terms may differ with the look of the neighbourhood, by a fixed
tree of tests. Nothing is learnt on the way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.clipping import UNCLIPPED, Ends, check_within
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.laws import VALUE_STEPS
from kcomplex.coding.scan import code_scan, costs_by_value
from kcomplex.data.value import Data, Form, Kind
from kcomplex.families.predictor.channels import ChannelModel, Fork, Node, code_channel
from kcomplex.families.predictor.kernel import (
    ABOVE,
    FEATURES,
    SCALE_TERMS,
    PredictorState,
    PredictorTables,
    code_chunk,
)
from kcomplex.families.predictor.levels import Levels, code_levels
from kcomplex.families.predictor.neighbourhood import Neighbourhood
from kcomplex.families.predictor.wording import described, named_parameters
from kcomplex.model.model import Model
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.progress import chunks

LEAST_POSITIONS = 16
_CHUNK_VALUES = 1 << 12


class Trace(NamedTuple):
    """What a run over the data showed."""

    data_bits: float
    features: NDArray[np.float64]  # By channel, feature and position of a sample.
    errors: NDArray[np.float64]  # By channel and position of the sample.


@dataclass(eq=False)
class Predictor(Model):
    """Fixed linear predictions, channel by channel."""

    form: Form
    levels: Levels
    around: Neighbourhood
    channels: tuple[ChannelModel, ...]

    family = "predictor"

    @property
    def order(self) -> int:
        """The most values that one is predicted from."""
        return max(len(channel.inputs) for channel in self.channels)

    @property
    def description(self) -> str:
        return described(self.around, self.channels)

    @property
    def parameters(self) -> list[list[dict[str, Any]]]:
        """By channel and class of neighbourhood: intercept, weights, law, scale and its terms.

        A weight's key is the neighbour's channel and then its steps along each axis of the scan.
        """
        return named_parameters(self.around, self.channels, self.levels.precision)

    def write(self, coder: Coder) -> None:
        code_predictor(coder, self.form, self)

    def encode(self, coder: Coder, data: Data) -> None:
        for _ in self._run(coder, self._state(data), measuring=False):
            pass

    def decode(self, coder: Coder) -> Data:
        for _ in self._run(coder, state := self._state(None), measuring=False):
            pass
        return self.levels.data(self.form, self.around.scan.restored(state.steps + self._origins))

    def residuals(self, data: Data) -> Data:
        for _ in self._run(Coder(), state := self._state(data), measuring=True):
            pass
        errors = np.rint(state.errors[:-1] * [each.units.unit for each in self.channels])
        return Data(Kind.ARRAY, self.around.scan.restored(errors.astype(np.int64)).copy())

    def costs(self, data: Data, model_bits: float, data_bits: float) -> NDArray[np.float64]:
        return costs_by_value(self.around.scan, lambda coder: self.encode(coder, data), model_bits)

    def trace(self, data: Data, sample: NDArray[np.int64]) -> Trace:
        """The length of `encode`, and what the model saw at some rising positions."""
        coder, state, bits = Coder(), self._state(data), 0.0
        features = np.empty((len(self.channels), FEATURES, sample.size))
        for span, chunk_bits, found in self._run(coder, state, measuring=True):
            first, beyond = np.searchsorted(sample, [span.start, span.stop])
            features[:, :, first:beyond] = found[sample[first:beyond] - span.start].transpose(
                1, 2, 0
            )
            bits += chunk_bits
        return Trace(bits + coder.ideal_bits, features, state.errors[sample].T)

    def _run(
        self, coder: Coder, state: PredictorState, *, measuring: bool
    ) -> Iterator[tuple[slice, float, NDArray[np.float64]]]:
        positions, count = state.steps.shape
        features = np.empty((_CHUNK_VALUES // count, count, FEATURES))
        for span in chunks(positions, len(features)):
            near = self.around.slots(np.arange(span.start, span.stop))
            tape = coder.tape(VALUE_STEPS * len(near) * count)
            yield span, code_chunk(tape, self._tables, state, near, features, measuring), features

    def _state(self, data: Data | None) -> PredictorState:
        scan, given = self.around.scan, self.around.given
        steps = np.zeros((scan.positions, scan.channels), np.int64)
        if data is not None:
            steps[:] = scan.arranged(self.levels.steps(data))
            for column, channel in zip(steps.T, self.channels, strict=True):
                check_within(channel.units.ends or UNCLIPPED, column)
            steps -= self._origins
        values = np.zeros((scan.positions + 1, scan.channels + given.shape[1]))
        values[:-1, scan.channels :] = given
        return PredictorState(steps, values, np.zeros((scan.positions + 1, scan.channels)))

    @property
    def _origins(self) -> NDArray[np.int64]:
        return np.array([channel.units.origin for channel in self.channels])

    @lazy
    def _tables(self) -> PredictorTables:
        around, rows = self.around, []
        inputs = np.zeros((len(self.channels), self.order, 2), np.int64)
        nodes: list[list[int]] = []
        numbers: list[NDArray[np.float64]] = []

        def add(node: Node) -> None:
            numbers.append(row := np.zeros(SCALE_TERMS + 1 + self.order))
            if isinstance(node, Fork):
                nodes.append(branch := [node.feature, 0, 0])
                row[0] = node.threshold
                add(node.below)
                branch[ABOVE] = len(nodes)
                add(node.above)
            else:
                nodes.append([-1, 0, node.law])
                own = np.append(node.scale_terms, node.weights.values)
                row[: own.size] = own

        for place, ((unit, origin, ends), chosen, root) in enumerate(self.channels):
            inputs[place, : len(chosen)] = around.candidates(place)[list(chosen)]
            # Until a series has all the lags that it needs, its scale is at least its unit.
            lags = -around.offsets[inputs[place, :, 0]].min(initial=0)
            ends = Ends(ends.low - origin, ends.high - origin) if ends else UNCLIPPED
            rows.append([len(nodes), len(chosen), unit, *ends, lags if around.is_series else 1])
            add(root)
        arrays = np.array(rows), inputs, np.array(nodes), np.array(numbers)
        return PredictorTables(*arrays, around.rings, around.pairs, around.scan.sides[-1])


def code_predictor(
    coder: Coder, form: Form, model: Predictor | None, given: NDArray[Any] | None = None
) -> Predictor:
    """Code a predictor. A decoder passes none, and the values of any given data."""
    require(form.is_numeric, "a predictor's data are no numbers")
    levels = code_levels(coder, form, model.levels if model else None)
    scan = code_scan(coder, form.shape, model.around.scan if model else None)
    require(scan.positions >= LEAST_POSITIONS, "a predictor has too little data")
    conditional = coder.flag(bool(model and model.around.given.size), odds_against=7)
    around = model.around if model else Neighbourhood.of(scan, given if conditional else None)
    require(conditional == bool(around.given.size), "it refers to given data of its own shape")
    channels = tuple(
        code_channel(coder, scan.positions, around.own_inputs, len(around.candidates(place)), each)
        for place, each in enumerate(model.channels if model else [None] * scan.channels)
    )
    return Predictor(form, levels, around, channels)
