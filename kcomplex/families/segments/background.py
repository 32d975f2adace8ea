"""What competes with breaks, besides the noise's law: its memory, and seasons."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kcomplex.coding.coder import Coder, natural_bits, require
from kcomplex.data.aliases import Floats
from kcomplex.numerics.periods import lagged_products
from kcomplex.numerics.sinusoids import fill_harmonics, periodogram

MOST_ORDER = 3
MOST_SEASONS = 2
MOST_HARMONICS = 32
FINENESS = 64  # A frequency with no whole period is stated to this share of a cycle in all.
_LEAST_CYCLES = 3
_MOST_CELLS = 1 << 24  # Harmonics times rows.
_PADDING = 4


class Season(NamedTuple):
    """Sinusoids at the first multiples of the frequency `cycles / steps`."""

    cycles: int
    steps: int
    harmonics: int

    @property
    def period(self) -> float:
        """In steps of the series."""
        return self.steps / self.cycles

    def choice_bits(self, size: int) -> float:
        """The length of stating it."""
        whole = self.cycles == 1
        frequency = natural_bits(self.steps) if whole else math.log2(FINENESS * size / 2)
        return 2 + frequency + natural_bits(self.harmonics - 1)


class Background(NamedTuple):
    """An autoregression of the noise, and the seasons in the mean."""

    order: int = 0
    seasons: tuple[Season, ...] = ()
    seasonal_lags: bool = False  # Whether the noise also recalls the first season's last cycle.

    @property
    def lags(self) -> list[int]:
        """The noise's, rising."""
        period = round(self.seasons[0].period) if self.seasonal_lags else 0
        return sorted({*range(1, self.order + 1), *range(period, period + self.order + 1)} - {0})

    @property
    def words(self) -> list[str]:
        """Each part."""
        seasons = [f"a season of {season.period:.4g} steps" for season in self.seasons]
        memory = f"AR({self.order}){' and seasonal' * self.seasonal_lags} memory"
        return seasons + [memory] * bool(self.lags)

    def choice_bits(self, size: int) -> float:
        """The length of stating it, without coefficients."""
        seasons = sum(season.choice_bits(size) for season in self.seasons)
        return math.log2(MOST_ORDER + 1) + 1 + seasons + bool(self.seasons)

    def waves(self, size: int) -> Floats:
        """A row for each sinusoid: the same bits on every machine."""
        rows = [np.zeros((0, size))]
        for season in self.seasons:
            rows.append(np.empty((2 * season.harmonics, size)))
            fill_harmonics(
                np.arange(size, dtype=np.float64), season.cycles / season.steps, rows[-1]
            )
        return np.concatenate(rows)


def code_background(coder: Coder, size: int, background: Background) -> Background:
    """Code the order and the seasons of a series of `size` rows."""
    order, seasons = coder.uniform(background.order, MOST_ORDER + 1), list[Season]()
    while len(seasons) < MOST_SEASONS and coder.flag(len(seasons) < len(background.seasons)):
        cycles, steps, harmonics = (*background.seasons, Season(1, 0, 1))[
            min(len(seasons), len(background.seasons))
        ]
        if coder.flag(cycles == 1):
            cycles, steps = 1, coder.natural(steps)
        else:
            cycles, steps = coder.uniform(cycles, FINENESS * size // 2 + 1), FINENESS * size
        seasons.append(Season(cycles, steps, coder.natural(harmonics - 1) + 1))
        sound = 0 < 2 * cycles <= steps <= size * cycles
        require(
            sound and seasons[-1].harmonics <= _most_harmonics(size), "a season is out of range"
        )
    return Background(order, tuple(seasons), bool(seasons) and coder.flag(background.seasonal_lags))


def _most_harmonics(size: int) -> int:
    return min(MOST_HARMONICS, max(_MOST_CELLS // size, 1))


def likely_seasons(errors: Floats, period: int | None = None) -> Iterator[Season]:
    """The seasons that nearly white `errors` show, the strongest first; or that of `period`."""
    size = errors.size
    errors = errors - errors.mean()
    if size < 4 * _LEAST_CYCLES or not (squares := float(errors @ errors)) > 0:
        return
    length = _PADDING << size.bit_length()
    nats = periodogram(errors, length) / squares  # What a sinusoid saves, by frequency.
    frequencies = [(1, period)] if period else _frequencies(errors, nats, length)
    found = []
    for cycles, steps in frequencies:
        most = min(steps // cycles // 2, _most_harmonics(size))
        multiples = np.rint(np.arange(1, most + 1) * length * cycles / steps).astype(int)
        saved = np.cumsum(nats[multiples] - math.log(size) / 2)
        season = Season(cycles, steps, int(saved.argmax()) + 1)
        found.append((saved.max() - season.choice_bits(size) * math.log(2) * (not period), season))
    yield from (season for saved, season in sorted(found, reverse=True)[:2] if saved > 0)


def _frequencies(errors: Floats, nats: Floats, length: int) -> list[tuple[int, int]]:
    """The periodogram's peak, the whole periods that it may be a harmonic of, and the best lag."""
    size = errors.size
    lowest = -(-_LEAST_CYCLES * length // size)
    peak = lowest + int(nats[lowest:-1].argmax())
    before, top, after = np.log(nats[peak - 1 : peak + 2] + 1e-300)
    bend = before - 2 * top + after
    frequency = (
        peak + (np.clip((before - after) / bend / 2, -0.5, 0.5) if bend < 0 else 0)
    ) / length
    longest = size // _LEAST_CYCLES
    products = lagged_products([errors], 2 << size.bit_length())[2 : longest + 1]
    periods = {round(k / frequency) for k in range(1, 5)} | {int(products.argmax()) + 2}
    fine = {(round(frequency * FINENESS * size / k), FINENESS * size) for k in (1, 2, 3)}
    whole = {(1, period) for period in periods}
    return sorted(each for each in whole | fine if 2 * each[0] <= each[1] <= longest * each[0])
