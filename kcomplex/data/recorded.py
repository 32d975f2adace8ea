"""`record`: numbers as the whole steps that models see, with all else kept for the witness."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.exceptions import Apart, Corrected, Inserted, NegativeZeros, bits_of, refinement
from kcomplex.data.layers import (
    Cast,
    Masked,
    Objects,
    Replaced,
    filled_forward,
    places_data,
    plain_data,
)
from kcomplex.data.reading import read_column
from kcomplex.data.resolution import (
    DIGITS,
    continuous_grid,
    integer_grid,
    recorded_grid,
    significant_digits,
    usual_range,
)
from kcomplex.data.spelling import spelled
from kcomplex.data.steps import MAX_STEPS, Grid, stated_grid, times_power_of_ten
from kcomplex.data.symbols import is_labels
from kcomplex.data.typed import Data, DataLayer, Form, Kind, array_data

_TOLERANCE = 0.51 * 10.0 ** (1 - DIGITS)


@dataclass(frozen=True, eq=False)
class Recorded:
    """Numbers on a grid.

    Attributes
    ----------
    data : Data
        For `Subject`. Its values are `grid.data(form, steps)`, and its layers make the user's own
        values of them. Times are counted in their own ticks, and booleans are 0 and 1.
    steps : ndarray of int64
        What a model explains. Where `observed` is False they repeat a neighbour, unless dropped.
    observed : ndarray of bool
        For each of the user's values, whether it is neither missing nor far.
    far : ndarray of bool
        Which are infinite, or a million times further out than the rest, as 9.97e36 is.
    """

    data: Data
    grid: Grid
    steps: NDArray[np.int64]
    observed: NDArray[np.bool_]
    far: NDArray[np.bool_]


def record(
    values: object,
    precision: float | None = None,
    label: str = "y",
    *,
    drop: bool = False,
    exact: bool = False,
    most_steps: int = MAX_STEPS,
) -> Recorded:
    """Put amounts or times on their grid: a Column, numeric `Data`, or what `read_column` takes.

    Without a `precision`, integers and decimals restore exactly, and any other float to 12 digits
    of its own. With one, they restore to its nearest multiples. Gaps and far values restore as they
    are; `drop` leaves them out of the steps, for a model to which neighbours mean nothing.
    `exact` keeps every bit of every float. Integers that span more than `most_steps` get a coarser
    grid, and still restore exactly.

    Examples
    --------
    >>> found = record([1.25, np.nan, 2.5, 1e12, 3.01], drop=True)
    >>> found.grid.precision, found.steps.tolist(), found.data.restore().tolist()
    (0.01, [125, 250, 301], [1.25, nan, 2.5, 1000000000000.0, 3.01])
    """
    if isinstance(values, Data):
        if is_labels(values) or not (values.form.is_numeric or values.form.dtype.kind in "bMm"):
            raise TypeError(f"{label} holds no real numbers: precision applies only to those")
        array, outer = _unmasked(values)
    else:
        column = read_column(values, label).require("amount", "time")
        array, outer, label = column.array, column.layers, column.label
    if not array.size:
        raise ValueError(f"{label} is empty: give at least one value")
    numbers, missing = _numbers(array, label)
    with np.errstate(invalid="ignore"):
        finite = ~missing & np.isfinite(numbers)
    if not finite.any():
        raise ValueError(f"{label} has only missing or infinite values: give at least one number")
    distinct = np.unique(numbers if finite.all() else numbers[finite])
    distinct = distinct[usual_range(distinct)]
    observed = finite & (distinct[0] <= numbers) & (numbers <= distinct[-1])
    layers, count = list(outer), int(np.count_nonzero(observed))
    apart = ~observed
    if array.dtype.kind == "O" and precision is None:  # Integers past 64 bits.
        layers += [Replaced((places_data(observed), spelled(array[observed]))), Objects()]
    if count < array.size or np.ma.isMaskedArray(array):
        parts = places_data(apart), plain_data(array[apart])
        layers.append(Inserted(parts) if drop else Apart(parts))
        numbers = numbers[observed] if drop else filled_forward(numbers, apart)
    if array.dtype != numbers.dtype and array.dtype.kind != "O":
        layers.append(Cast((array_data(np.zeros(0, array.dtype)),)))
    data, steps = _on_grid(numbers, distinct, count, precision, exact, most_steps)
    assert data.grid is not None
    return Recorded(data.under(*layers), Grid(*data.grid), steps, observed, apart & ~missing)


def with_gaps_apart(data: Data) -> Data:
    """The same data with finite values: a neighbour stands in for each NaN or infinity."""
    if data.values.dtype.kind != "f" or not (gaps := ~np.isfinite(data.values)).any():
        return data
    apart = Apart((places_data(gaps), array_data(data.bare.restore()[gaps])))
    return Data(data.kind, filled_forward(data.values, gaps), layers=(*data.layers, apart))


def with_last_digits(data: Data) -> Data:
    """Recorded data with what lies below the grid back in its values."""
    depth = len(data.layers) - sum(layer.is_noise for layer in data.layers)
    if depth == len(data.layers):
        return data
    return array_data(data.bare.under(*data.layers[depth:]).restore()).under(*data.layers[:depth])


def _unmasked(data: Data) -> tuple[NDArray[Any], tuple[DataLayer, ...]]:
    """Data's values with their mask, if it has one, and the layers outside that."""
    depth = len(data.layers) - (bool(data.layers) and isinstance(data.layers[-1], Masked))
    return data.bare.under(*data.layers[depth:]).restore(), data.layers[:depth]


def _numbers(array: NDArray[Any], label: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Integers or floats in this machine's byte order, and which are missing."""
    values = np.asarray(array)
    missing = np.asarray(values != values)
    missing = missing | np.ma.getmaskarray(array) if type(array) is not np.ndarray else missing
    kind = values.dtype.kind
    dtype = {"b": "u1", "M": "i8", "m": "i8", "O": "f8"}.get(kind, values.dtype.str[1:])
    try:
        return values.astype(dtype, order="C", copy=False), missing
    except OverflowError:
        raise ValueError(f"{label} holds integers past 1e308: take logarithms") from None


def _on_grid(
    numbers: NDArray[Any],
    distinct: NDArray[Any],
    count: int,
    precision: float | None,
    exact: bool,
    most_steps: int,
) -> tuple[Data, NDArray[np.int64]]:
    form, whole = Form(Kind.ARRAY, numbers.dtype, numbers.shape), numbers.dtype.kind != "f"
    low, high = float(distinct[0]), float(distinct[-1])
    layers: list[DataLayer] = []
    is_kept = precision is not None  # Whether the promise is known to hold without corrections.
    if precision is not None:
        grid = stated_grid(precision, 0 if whole and precision <= 1 else max(-low, high))
        if whole and grid.precision <= 1:
            grid = integer_grid(distinct, 0, most_steps) or stated_grid(precision, max(-low, high))
            grid = grid if grid.origin > grid.digits or grid.origin < 0 else Grid(1, 0)
        steps = grid.steps(numbers)
    elif (
        found := integer_grid(distinct, count, most_steps)
        if whole
        else recorded_grid(distinct, count)
    ):
        grid, steps = found, found.steps(numbers)
    else:
        digits = None if whole else significant_digits(distinct)
        grid = continuous_grid(distinct, DIGITS if numbers.itemsize == 8 else digits or DIGITS)
        grid = _no_finer_than_floats(grid, numbers.dtype, max(-low, high))
        if whole:
            steps = grid.steps(numbers)
        else:
            flat, refined = refinement(numbers.reshape(-1), grid.exponent, digits or DIGITS)
            steps, layers = flat.reshape(form.shape), [refined] * bool(refined.parts[1].values.size)
            is_kept = not (exact or digits) and _keeps_digits(numbers, steps, grid)
    regular = grid.data(form, steps).values
    data = Data(Kind.ARRAY, regular, grid=grid, layers=tuple(layers))
    data = data if is_kept else _corrected(data, numbers, exact)
    return data, steps if numbers.itemsize == 8 else grid.steps(regular)


def _corrected(data: Data, numbers: NDArray[Any], exact: bool) -> Data:
    """The data under whatever more it takes to keep the promise about these numbers."""
    restored = data.restore()
    if numbers.dtype.kind == "f" and (signs := np.signbit(numbers[restored == 0])).any():
        data = data.under(NegativeZeros((array_data(signs),)))
        restored = data.layers[0].restore(restored)
    if not (wrong := _wrong(numbers, restored, exact)).any():
        return data
    errors = (bits_of(numbers) - bits_of(restored))[wrong]
    return data.under(Corrected((places_data(wrong), array_data(errors))))


def _no_finer_than_floats(grid: Grid, dtype: np.dtype[Any], largest: float) -> Grid:
    """Narrow floats must be able to hold every grid point."""
    if dtype.kind != "f" or dtype.itemsize == 8:
        return Grid(1, max(grid.exponent, -323))
    spacing = max(largest * float(np.finfo(dtype).eps), float(np.finfo(dtype).smallest_subnormal))
    return Grid(1, max(grid.exponent, int(np.ceil(np.log10(spacing)))))


def _keeps_digits(numbers: NDArray[Any], steps: NDArray[np.int64], grid: Grid) -> bool:
    """Whether `refinement` surely gave every value its digits, which saves restoring them all."""
    if numbers.itemsize < 8 or abs(grid.exponent) > 280:
        return False
    # A value loses them at step 0, and may lose the last at a step beside a power of ten.
    sizes = np.abs(steps)
    zeros = numbers[sizes == 0]
    powers = 10 ** np.arange(DIGITS)
    return not (zeros.view(np.int64).any() or np.isin(sizes, [powers, powers + 1]).any())


def _wrong(numbers: NDArray[Any], restored: NDArray[Any], exact: bool) -> NDArray[np.bool_]:
    """The flat places where the promise of exact decimals, and of 12 digits, is not yet kept."""
    wrong = np.asarray(bits_of(numbers) != bits_of(restored))
    if numbers.dtype == np.float64 and not exact and wrong.any():
        given, found = numbers.reshape(-1)[wrong], restored.reshape(-1)[wrong]
        off = np.abs(given / 2 - found / 2) >= _TOLERANCE * np.abs(given / 2)
        off[~off] = _are_short(given[~off])
        wrong[wrong.copy()] = off
    return wrong


def _are_short(floats: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which floats, none of them zero, are decimals of fewer than DIGITS digits."""
    exponents = np.floor(np.log10(np.abs(floats))).astype(np.int16) + 2 - DIGITS
    short = np.zeros(floats.size, np.bool_)
    for exponent in np.unique(exponents).tolist():
        own = floats[places := exponents == exponent]
        short[places] = (
            times_power_of_ten(np.rint(times_power_of_ten(own, -exponent)), exponent) == own
        )
    return short
