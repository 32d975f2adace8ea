"""The family of balls: Hamming balls for symbols, and Euclidean ones for numbers."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.compressors.bilevel import picture_shape
from kcomplex.compressors.compressor import Setting
from kcomplex.data.grid import exact_grid
from kcomplex.data.symbols import Symbols, as_symbols
from kcomplex.data.value import Data, Form
from kcomplex.families.balls.annealing import picture_centres, polished
from kcomplex.families.balls.euclidean import EuclideanBall, euclidean_fits, read_euclidean_ball
from kcomplex.families.balls.hamming import HammingBall, as_ball, hamming_fit, read_hamming_ball
from kcomplex.families.balls.strings import MAX_SEARCHED, string_centres
from kcomplex.model.model import Family, Fit
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import advance

# Numbers may be labels or amounts. With a number of values between these, both are tried.
_LEAST_AMOUNTS, _MAX_LABELS = 5, 8
_USUAL_CENTRES = 36


class Ball(Family):
    """A compressible centre, and all data at some distance from it."""

    name = "ball"

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterator[Fit]:
        symbols = as_symbols(data, _MAX_LABELS if data.form.is_numeric else MAX_SEARCHED)
        if symbols is not None:
            yield from hamming_fits(data.form, symbols, rng)
        if (symbols is None or symbols.alphabet.size >= _LEAST_AMOUNTS) and (
            grid := exact_grid(data)
        ):
            yield from euclidean_fits(data, grid, coarse=effort == "fast")

    def read_model(self, coder: Coder, setting: Setting) -> HammingBall | EuclideanBall:
        if setting.form.is_numeric and coder.flag():
            return read_euclidean_ball(coder, setting.form)
        return read_hamming_ball(coder, setting.form)


def hamming_fits(form: Form, symbols: Symbols, rng: np.random.Generator) -> list[Fit]:
    """Balls around a constant, around the data itself, and around the centres found in between."""
    size, indices = symbols.alphabet.size, symbols.indices
    fits: dict[int, Fit] = {}  # By radius: the cheapest centre at each distance.

    def offer(centres: Iterable[NDArray[Any]]) -> None:
        last = None
        for centre in centres:
            if last is None or not np.array_equal(centre, last):
                fit, last = hamming_fit(form, symbols, centre), centre
                radius = as_ball(fit).radius
                fits[radius] = min(fits.get(radius, fit), fit, key=lambda each: each.bits)
            advance(1 / _USUAL_CENTRES)

    offer([np.full_like(indices, np.bincount(indices).argmax()), indices])
    if size == 2 and (shape := picture_shape(form)):
        picture = indices.astype(np.uint8).reshape(shape)
        offer(picture_centres(picture, rng))
        best = min((fit for radius, fit in fits.items() if radius), key=lambda fit: fit.bits)
        offer([polished(picture, as_ball(best).indices.reshape(shape), rng)])
    elif 1 < size <= MAX_SEARCHED:
        offer(string_centres(symbols))
    frontier: list[Fit] = []
    for fit in sorted(fits.values(), key=lambda fit: fit.parameter_bits):
        if not frontier or fit.data_bits < frontier[-1].data_bits:
            frontier.append(fit)
    return frontier


BALL = Ball()
