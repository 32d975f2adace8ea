"""A second vote on the edges of a binary picture, among straight lines, arcs and corners.

A context of twelve pixels cannot see that an edge runs straight for thirty. So in round windows
along each edge, every nearby outline is weighed by its likelihood. A window's vote counts by how
well its outlines explain the pixels, beside the first estimate: in fine detail, hardly at all.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.balls.annealing import box_mean
from kcomplex.runtime.progress import advance

_RADII = (4, 7, 11, 16)
_TURN = math.radians(14)  # How far an arc's direction may lie outside the window's octant.
_OFFSETS = np.linspace(-1.8, 1.8, 13, dtype=np.float32)  # Pixels from the window's middle.
_SAG_STEP, _MAX_SAG = (
    0.6,
    0.28,
)  # An arc's rise at the window's rim: pixels, and share of the radius.
_CORNER_RADIUS = 7
_APEXES = np.linspace(-2.1, 2.1, 7, dtype=np.float32)
_SLOPES = np.array(
    [0.3, 0.58, 1.0, 1.7], np.float32
)  # Corners of about 147, 120, 90 and 60 degrees.
_STRAIGHT_SHARE, _ARC_SHARE, _CORNER_SHARE = 0.4, 0.4, 0.2
_TAPER = 3.0
_LONGEST_EDGE = 3.6  # In radii: a window with more edge than this holds no single outline.
_NATS_PER_RADIUS = 1.35  # What the first estimate is taken to have spent on fitting the noise.
_BIAS = -1.0
_SHARPNESS = 0.4  # Windows overlap and share their evidence, so their odds are tempered.
_BATCH = 512


class _Outlines(NamedTuple):
    places: NDArray[np.int64]  # Rows and columns of the window's pixels, from its middle.
    taper: NDArray[np.float64]  # How much the window knows about each.
    sides: NDArray[np.float32]  # By outline and pixel: 0 or 1.
    log_priors: NDArray[np.float32]


def along_edges(
    picture: NDArray[np.uint8], chances: NDArray[np.float32], prices: tuple[float, float]
) -> NDArray[np.float32]:
    """Improve the `chances` of a 1, given the bits that changing a 0 and a 1 of `picture` cost."""
    margin = max(_RADII)
    # The log-likelihood of a 1 over a 0. Nothing is known outside the picture.
    pulls = np.pad(
        np.float32(math.log(2)) * np.array([-prices[0], prices[1]], "f4")[picture], margin
    )
    first = np.pad(chances, margin, mode="edge")
    sums, weights = first.astype(np.float64).ravel(), np.ones(first.size)
    ones, edge = first > 0.5, np.zeros(first.shape, np.bool_)
    inside = np.s_[margin:-margin, margin:-margin]
    edge[inside] = ((ones != np.roll(ones, 1, 0)) | (ones != np.roll(ones, 1, 1)))[inside]
    for radius in _RADII:
        lengths = (
            box_mean(edge.astype(np.float32), radius * 3 // 4) * (radius * 3 // 4 * 2 + 1) ** 2
        )
        plain = lengths <= _LONGEST_EDGE * radius
        outlines, middles = _outlines(radius), _spaced(edge & plain, (radius + 2) // 4)
        down, right = (
            slope.ravel()[middles] for slope in np.gradient(box_mean(first, radius // 2))
        )
        for start in range(0, middles.size, _BATCH):
            part = slice(start, start + _BATCH)
            places = middles[part, None] + _turned(
                outlines.places, down[part], right[part], first.shape[1]
            )
            votes, trust = _weigh(outlines, pulls.ravel()[places], first.ravel()[places], radius)
            trust = (trust[:, None] * outlines.taper).ravel()
            np.add.at(sums, places.ravel(), trust * votes.ravel())
            np.add.at(weights, places.ravel(), trust)
            advance(0)
    return np.asarray((sums / weights).reshape(first.shape)[inside], np.float32)


def _spaced(edge: NDArray[np.bool_], spacing: int) -> NDArray[np.int64]:
    """One pixel of the edge in each square of this side that has any."""
    rows, columns = np.nonzero(edge)
    _, chosen = np.unique(rows // spacing * edge.shape[1] + columns // spacing, return_index=True)
    return np.asarray((rows * edge.shape[1] + columns)[chosen])


def _turned(
    places: NDArray[np.int64], down: NDArray[np.float32], right: NDArray[np.float32], stride: int
) -> NDArray[np.int64]:
    """Each window's flat offsets, mirrored so that its slope points into the first octant."""
    row, column = np.where(down < 0, -stride, stride), np.where(right < 0, -1, 1)
    steps = np.where(np.abs(down) > np.abs(right), [column, row], [row, column])
    return np.asarray(steps.T @ places)


def _weigh(
    outlines: _Outlines, pulls: NDArray[np.float32], first: NDArray[np.float32], radius: int
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Each window's mean outline, and its odds against the first estimate."""
    scores = pulls @ outlines.sides.T + outlines.log_priors
    top = scores.max(axis=1, keepdims=True)
    shares = np.exp(np.maximum(scores - top, -30))
    totals = shares.sum(axis=1, keepdims=True)
    gain = (top + np.log(totals)).ravel() - (pulls * first).sum(axis=1, dtype=np.float64)
    odds = np.exp(np.minimum(_SHARPNESS * (gain + _NATS_PER_RADIUS * radius) + _BIAS, 50))
    return shares @ outlines.sides / totals, odds


@functools.cache
def _outlines(radius: int) -> _Outlines:
    places = np.indices((2 * radius + 1,) * 2).reshape(2, -1) - radius
    places = places[:, np.hypot(*places) < radius + 0.5]
    angles = np.linspace(-_TURN, math.pi / 4 + _TURN, 2 * radius + 1)[:, None, None]
    across = (places[1] * np.cos(angles) + places[0] * np.sin(angles)).astype(np.float32)
    along = (places[0] * np.cos(angles) - places[1] * np.sin(angles)).astype(np.float32)
    distances = across - _OFFSETS[:, None]
    bends = np.arange(1, round(_MAX_SAG * radius / _SAG_STEP) + 1) * _SAG_STEP / radius**2
    # The circle of curvature 2 b that touches the line d = 0 is d + b (d² + along²) = 0.
    arcs = [distances + b * (distances**2 + along**2) > 0 for b in [*bends.tolist(), *-bends]]
    kinds = [(np.array(distances > 0), _STRAIGHT_SHARE), (np.array(arcs), _ARC_SHARE)]
    if radius == _CORNER_RADIUS:
        corners = [
            across - _APEXES[:, None] + slope * np.abs(along - aside) > 0
            for slope in [*_SLOPES, *-_SLOPES]
            for aside in _APEXES
        ]
        kinds.append((np.array(corners), _CORNER_SHARE))
    tables = [(sides.reshape(-1, places.shape[1]), share) for sides, share in kinds]
    priors = np.concatenate([np.full(len(sides), share / len(sides)) for sides, share in tables])
    return _Outlines(
        places=places,
        taper=np.exp(-_TAPER * (places * places).sum(axis=0) / radius**2),
        sides=np.concatenate([sides for sides, _ in tables]).astype(np.float32),
        log_priors=np.log(priors).astype(np.float32),
    )
