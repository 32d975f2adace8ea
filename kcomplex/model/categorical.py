"""The law of labels: a score for each class at each row, through the softmax."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_weighted, tally
from kcomplex.coding.cells import exact_exps
from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats
from kcomplex.model.composed import Steps, Working
from kcomplex.model.laws import LINK_STEPS
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

_TOTAL = 2.0**32
_LEAST_INFORMATION = 1e-4


class Categorical(NamedTuple):
    """Labels from 0. A location has the shape (rows, classes), and counts LINK_STEPS to a nat.

    Examples
    --------
    >>> scores = LINK_STEPS * np.log([[1.0, 1, 2]])
    >>> round(Categorical(3).data_bits(scores, np.array([2])), 6)
    1.0
    """

    classes: int

    def probabilities(self, location: Floats) -> Floats:
        """The softmax: the same bits on every machine."""
        location = np.nan_to_num(location)
        odds = exact_exps((location - location.max(axis=1, keepdims=True)) / LINK_STEPS)
        return np.asarray(odds / np.cumsum(odds, axis=1)[:, -1:])

    def row_bits(self, location: Floats, labels: Steps) -> Floats:
        """Each label's length in the code."""
        weights = self._weights(location)
        return np.asarray(np.log2(weights.sum(axis=1) / weights[np.arange(labels.size), labels]))

    def data_bits(self, location: Floats, labels: Steps) -> float:
        """The length of `encode`."""
        return float(self.row_bits(location, labels).sum())

    def working(self, location: Floats, labels: Steps, label: int) -> Working:
        """A Newton step for one class's score, the others' being held."""
        chances = self.probabilities(location)[:, label]
        information = np.maximum(chances * (1 - chances), _LEAST_INFORMATION)
        response = location[:, label] + LINK_STEPS * ((labels == label) - chances) / information
        usual = float(np.exp(np.log(information).mean()))
        return Working(response, information / usual, LINK_STEPS * usual**-0.5, known=True)

    def encode(self, coder: Coder, location: Floats, labels: Steps) -> None:
        """Code the labels."""
        self._code(coder, location, labels.astype(np.int64))

    def decode(self, coder: Coder, location: Floats) -> Steps:
        """Read what `encode` wrote."""
        return self._code(coder, location, np.zeros(len(location), np.int64))

    def _weights(self, location: Floats) -> Steps:
        return (self.probabilities(location) * _TOTAL).astype(np.int64) + 1

    def _code(self, coder: Coder, location: Floats, labels: Steps) -> Steps:
        for part in chunks(labels.size, 1 + (1 << 18) // self.classes):
            cumulative = np.zeros((labels[part].size, self.classes + 1), np.int64)
            np.cumsum(self._weights(location[part]), axis=1, out=cumulative[:, 1:])
            _code_chunk(coder.tape(len(cumulative)), labels[part], cumulative)
        return labels


@lean_kernel
def _code_chunk(tape: Tape, labels: NDArray[np.int64], cumulative: NDArray[np.int64]) -> None:
    for at in range(labels.size):
        labels[at] = code_weighted(tape, labels[at], cumulative[at])
        tally(tape, 1)
