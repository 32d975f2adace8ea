"""The search for centres of a binary picture, by Jalali and Weissman's Gibbs sampler.

A centre's energy is its length under its own counts in contexts of twelve pixels, plus a price for
each pixel that differs from the picture. Flipping a pixel changes only thirteen terms of that sum.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.balls.strings import change_price
from kcomplex.runtime.jit import lean_kernel, signed
from kcomplex.runtime.progress import chunks

# A cell holds a pixel in its lowest bit, then its context: these rows up and columns left.
_BEHIND = np.array(
    [
        *[(0, 0), (0, 1), (1, 0), (1, 1), (1, -1)],
        *[(0, 2), (2, 0), (1, 2), (1, -2), (2, 1), (2, -1), (2, 2), (2, -2)],
    ]
)
_NESTED_BITS = (3, 5, 7, len(_BEHIND))  # Each context's estimate starts from the smaller one's.
_FULL = (1 << len(_BEHIND)) - 1
_BACKOFF = 2.0
_MARGIN = 4  # Twice a context's reach, so that every cell that sees a pixel is whole.
_PRICES = (10, 7, 5, 3.6, 2.6, 1.8, 1.2, 0.8, 0.5)  # Bits for a change.
_COOLING = (0.8, 0.6, 0.4, 0.0)
_SLOW_COOLING = (*np.linspace(1.0, 0.3, 36), 0.0, 0.0)
_HOPELESS = 16  # Bits by which a pixel's two values differ, from which the dearer is never drawn.
_MULTIPLIER, _MODULUS = 48271, 2**31 - 1  # Park and Miller's generator.
_CHUNK = 1 << 20


class Sampler:
    """A centre for the picture `target` that moves, one sweep at a time."""

    def __init__(
        self, target: NDArray[np.uint8], centre: NDArray[np.uint8], rng: np.random.Generator
    ) -> None:
        self._target = np.pad(target, _MARGIN, constant_values=2).ravel()  # 2 stays as it is.
        self._offsets = _BEHIND @ np.array([target.shape[1] + 2 * _MARGIN, 1])
        self._rng = rng
        canvas = np.pad(centre, _MARGIN, mode="edge").astype(np.uint16)
        self._cells = np.zeros_like(canvas)
        for bit, offset in enumerate(self._offsets):
            self._cells += np.roll(canvas, offset) << bit

    @property
    def centre(self) -> NDArray[np.uint8]:
        """The centre as it stands."""
        return np.asarray(self._inside() & 1, np.uint8)

    def costs(self) -> NDArray[np.float64]:
        """The bits of each cell under the centre's own counts."""
        counts = np.bincount(self._inside().ravel(), minlength=_FULL + 1)
        chances = np.full((1, 2), 0.5)
        for bits in _NESTED_BITS:
            seen = counts.reshape(-1, 1 << bits).sum(axis=0).reshape(-1, 2)
            prior = np.tile(chances, (len(seen) // len(chances), 1))
            chances = (seen + _BACKOFF * prior) / (seen[:, :1] + seen[:, 1:] + _BACKOFF)
        return np.asarray(-np.log2(chances).ravel())

    def sweep(
        self, costs: NDArray[np.float64], prices: tuple[float, float], temperature: float
    ) -> None:
        """Redraw each pixel. `prices` are for changing a 0 of the picture, and a 1."""
        cells, pulls = self._cells.ravel(), np.array([prices[0], -prices[1]], np.float64)
        for span in chunks(cells.size, _CHUNK):
            target, seed = self._target[span], int(self._rng.integers(1, _MODULUS))
            _sweep(
                cells[span.start :], target, self._offsets, costs, pulls, float(temperature), seed
            )

    def anneal(self, price: float, temperatures: Iterable[float]) -> NDArray[np.uint8]:
        """Sweep at each temperature, recounting in between; return the centre."""
        for temperature in temperatures:
            self.sweep(self.costs(), (price, price), temperature)
        return self.centre

    def _inside(self) -> NDArray[np.uint16]:
        return self._cells[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


@lean_kernel
def _sweep(
    cells: NDArray[np.uint16],
    target: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    costs: NDArray[np.float64],
    pulls: NDArray[np.float64],
    temperature: float,
    seed: int,
) -> None:
    for at in range(target.size):
        wanted, cell = signed(target[at]), signed(cells[at])
        # Neither the code nor the picture asks for a change amid equal pixels.
        if wanted == 2 or (cell == wanted * _FULL and cells[at + offsets[3]] == cell):
            continue
        rise = -pulls[wanted] if cell & 1 else pulls[wanted]
        for bit in range(len(_BEHIND)):
            other = signed(cells[at + offsets[bit]])
            rise += costs[other ^ 1 << bit] - costs[other]
        flip = rise < 0
        if abs(rise) < _HOPELESS * temperature:
            seed = seed * _MULTIPLIER % _MODULUS
            flip = seed * (1 + 2 ** (rise / temperature)) < _MODULUS
        if flip:
            for bit in range(len(_BEHIND)):
                cells[at + offsets[bit]] ^= 1 << bit


def box_mean(values: NDArray[np.float32], radius: int) -> NDArray[np.float32]:
    """The mean within `radius` along the last two axes, with the edges mirrored."""
    for _ in range(2):
        reach = min(radius, values.shape[-1] - 1)
        pads = [(0, 0)] * (values.ndim - 1) + [(reach + 1, reach)]
        sums = np.cumsum(np.pad(values, pads, mode="symmetric"), axis=-1, dtype=np.float64)
        means = (sums[..., 2 * reach + 1 :] - sums[..., : -2 * reach - 1]) / (2 * reach + 1)
        values = means.astype(np.float32).swapaxes(-1, -2)
    return values


def smoothed(picture: NDArray[np.uint8], radius: int) -> NDArray[np.uint8]:
    """The majority around each pixel, with the nearer ones counting more."""
    shares = box_mean(box_mean(picture.astype(np.float32), (radius + 1) // 2), radius // 2)
    return np.asarray(shares > 0.5, np.uint8, order="C")


def picture_centres(
    picture: NDArray[np.uint8], rng: np.random.Generator
) -> Iterator[NDArray[np.uint8]]:
    """Centres from the picture as its price falls, and from ever more blurred copies of it."""
    sampler = Sampler(picture, picture, rng)
    for price in _PRICES:
        yield sampler.anneal(price, _COOLING)
    for radius in np.unique(np.geomspace(1, max(picture.shape) / 3 + 1, 11).astype(int)):
        blurred = smoothed(picture, int(radius))
        if blurred.min() == blurred.max():
            break
        price = change_price(int(np.count_nonzero(blurred != picture)), picture.size)
        # Coarse centres must not creep back to the detail that they left out.
        yield Sampler(picture, blurred, rng).anneal(price * min(1, 3 / radius), _COOLING)


def polished(
    picture: NDArray[np.uint8], centre: NDArray[np.uint8], rng: np.random.Generator
) -> NDArray[np.uint8]:
    """The centre after slow cooling, at the price at which the total length is least."""
    price = change_price(int(np.count_nonzero(centre != picture)), picture.size)
    return Sampler(picture, centre, rng).anneal(price, _SLOW_COOLING)
