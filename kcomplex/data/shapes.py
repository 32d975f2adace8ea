"""What an array's shape can stand for: a series, channels of one, or pictures.

Sides of length 1 mean nothing. A slender array can be both channels and a picture.
"""

import math
from typing import NamedTuple

MAX_CHANNELS = 64
MAX_COLOURS = 4
LEAST_SIDE = 8


class PictureShape(NamedTuple):
    """A picture's sides. Those of a stack lie one under another."""

    rows: int
    columns: int
    colours: int = 1
    planar: bool = False  # Whether the colours are the first axis, and not the last.


def sides_of(shape: tuple[int, ...]) -> list[int]:
    """The sides that are not 1."""
    return [side for side in shape if side != 1]


def is_series(shape: tuple[int, ...]) -> bool:
    """Whether the values lie in one row or column."""
    return len(sides_of(shape)) <= 1


def time_axis(shape: tuple[int, ...]) -> int | None:
    """0 or -1, if the array is a series or a few channels along that axis; otherwise None."""
    sides = sides_of(shape) or [1]
    for axis in (0, -1):
        if math.prod(sides) <= sides[axis] * max(1, min(MAX_CHANNELS, sides[axis] // 2)):
            return axis
    return None


def picture_of(shape: tuple[int, ...]) -> PictureShape | None:
    """How an array of this shape is a grey or colour picture, if it can be one."""
    sides, colours, planar = sides_of(shape), 1, False
    if len(sides) > 2 and sides[-1] <= MAX_COLOURS:
        colours = sides.pop()
    elif len(sides) == 3 and sides[0] <= MAX_COLOURS:
        colours, planar = sides.pop(0), True
    if len(sides) < 2 or min(sides[-1], rows := math.prod(sides[:-1])) < LEAST_SIDE:
        return None
    return PictureShape(rows, sides[-1], colours, planar)
