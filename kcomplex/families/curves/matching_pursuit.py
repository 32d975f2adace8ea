"""`Atoms`: a few smooth wavelets from a redundant frame, and the pursuit that picks them.

With t = (u - centre) / width and bump(t) = (1 - t²)⁴ on |t| < 1, the frame holds bump(t), the odd
wavelet 5 t bump(t) and the Mexican hat (1 - 11 t²) bump(t). Widths are powers of two, and centres
lie a quarter of a width apart.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats, Integers
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.curves.sample import Cells, Sample
from kcomplex.families.curves.shape import Shape, Terms, code_order
from kcomplex.runtime.jit import inlined, lean_kernel, unsigned
from kcomplex.runtime.progress import advance

MOST_CELLS = 2048
_KINDS = ("", "5*{0}*", "(1 - 11*{0}**2)*")  # What multiplies the bump.
_SHIFTS = 4  # Centres to a width.
_MOST_ATOMS = 128
_FAINT = 0.2  # In points: an atom that touches the data less than this would need a huge factor.
_PATIENCE_NATS = 25.0


class Atom(NamedTuple):
    """One function of the frame."""

    level: int  # Its width is 2^-level.
    shift: int
    kind: int


class Phase(NamedTuple):
    """How a frame is moved against the one that the code uses."""

    stretch: float = 1.0
    offset: float = 0.0

    def width(self, level: int) -> float:
        """Half the support of a level's atoms."""
        return math.ldexp(self.stretch, -level)


@dataclass(frozen=True)
class Atoms(Shape):
    """The order is the number of wavelets."""

    family = "wavelet"
    order: int
    atoms: tuple[Atom, ...]
    levels: int  # How many the frame has.
    phase: Phase = Phase()  # noqa: RUF009 (a tuple cannot change)

    @property
    def searched(self) -> int:
        return 2 * self.order

    @property
    def atom_bits(self) -> Floats:
        """The length of naming each atom."""
        return _name_nats(np.array([atom.level for atom in self.atoms]), self.levels) / math.log(2)

    def prefix(self, order: int) -> Self:
        return replace(self, order=order, atoms=self.atoms[:order])

    def columns(self, axis: Axis) -> Floats:
        rows = np.zeros((self.size, axis.places.size))
        rows[0] = 1
        for row, atom in zip(rows[1:], self.atoms, strict=True):
            _fill_atom(axis.places, *self._support(atom), atom.kind, _height(atom), row)
        return rows

    def _support(self, atom: Atom) -> tuple[float, float]:
        width = self.phase.width(atom.level)
        return (atom.shift + self.phase.offset) * width / _SHIFTS, width

    def write(self, coder: Coder) -> None:
        code_atoms(coder, self)

    def profiles(self) -> Floats:
        levels = np.array([atom.level for atom in self.atoms])
        return np.array([2.0 ** (-decay * levels) for decay in (0.5, 1, 2)])

    def terms(self, frame: FormulaVariable, coefficients: Floats) -> Terms:
        terms = [("1", float(coefficients[0]))]
        for atom, coefficient in zip(self.atoms, coefficients[1:], strict=True):
            centre, width = (each * frame.span for each in self._support(atom))
            centre, width = frame.shown(frame.low + centre), frame.shown(width)
            t = f"(({frame.less(-centre, frame.letter)})/{width})"
            term = f"{_KINDS[atom.kind].format(t)}(abs{t} < 1)*(1 - {t}**2)**4"
            terms.append((term, coefficient * _height(atom)))
        return terms

    def lost_digits(self, frame: FormulaVariable) -> float:
        return math.log10(frame.furthest * 2 ** max((atom.level for atom in self.atoms), default=0))

    def describe(self, frame: FormulaVariable) -> str:
        return f"sum of {self.order} wavelet{'s' * (self.order > 1)}"

    def reach(self) -> float:
        return 0.0 if self.order else math.inf


def no_atoms(distinct: int) -> Atoms:
    """The constant, in the frame for this many distinct x. Its narrowest atoms span several."""
    return Atoms(0, (), max(1, min(distinct, MOST_CELLS).bit_length() - 1))


def code_atoms(coder: Coder, shape: Atoms) -> Atoms:
    """Code a shape; a decoder passes `no_atoms`."""
    order, atoms = code_order(coder, shape.order), []
    for level, shift, kind in shape.atoms or [Atom(0, 0, 0)] * order:
        level = coder.uniform(level, shape.levels)
        shift = coder.uniform(shift, (_SHIFTS << level) + 1)
        atoms.append(Atom(level, shift, coder.uniform(kind, len(_KINDS))))
    return Atoms(order, tuple(atoms), shape.levels)


def pursue(sample: Sample, cells: Cells, phase: Phase) -> Atoms:
    """Orthogonal least squares: add the atom that shortens the code most, while any may."""
    shape = replace(no_atoms(sample.axis.firsts.size), phase=phase)
    shifts = [np.arange(int((_SHIFTS << each) / phase.stretch) + 1) for each in range(shape.levels)]
    levels, shift = np.repeat(np.arange(shape.levels), [*map(len, shifts)]), np.hstack(shifts)
    widths = np.ldexp(phase.stretch, -levels)
    supports = np.array([(shift + phase.offset) * widths / _SHIFTS, widths])
    ends = np.searchsorted(cells.places, [supports[0] - widths, supports[0] + widths])
    roots = np.sqrt(cells.weights)

    def products(vector: Floats, squared: bool = False) -> Floats:
        found = np.empty((len(_KINDS), levels.size))
        _correlate(cells.places, vector * roots, supports, ends, squared, found)
        return found

    most = min(_MOST_ATOMS, sample.most_columns // 2, cells.starts.size // 2)
    axes, atoms = np.zeros((most + 1, roots.size)), list[Atom]()
    residuals, unexplained = cells.means * roots, products(roots, squared=True)
    costs = _name_nats(levels, shape.levels) + np.log1p(unexplained) / 2
    pulls, column, spent, least = products(residuals), roots, 0.0, math.inf
    for order in range(most + 1):
        for _ in range(2):
            column = column - (axes[:order] @ column) @ axes[:order]
        axes[order] = column / (np.linalg.norm(column) + 1e-300)
        along, overlaps = axes[order] @ residuals, products(axes[order])
        residuals -= along * axes[order]
        pulls -= along * overlaps
        unexplained -= np.square(overlaps)
        squares = float(residuals @ residuals) + cells.squares + sample.floor
        nats = sample.count / 2 * math.log(squares) + spent
        least = min(least, nats)
        if order == most or nats > least + _PATIENCE_NATS:
            break
        gains = np.square(pulls) / (np.abs(unexplained) + _FAINT) * (sample.count / squares) - costs
        kind, at = divmod(int(gains.argmax()), levels.size)
        atoms.append(Atom(int(levels[at]), int(shift[at]), kind))
        spent += costs[kind, at] - math.log(order + 1)
        costs[kind, at], column = np.inf, np.zeros(roots.size)
        _fill_atom(cells.places, supports[0, at], widths[at], kind, 1.0, column)
        column *= roots
        advance(0)
    return replace(shape, order=len(atoms), atoms=tuple(atoms))


def _name_nats(levels: Integers, count: int) -> Floats:
    return np.asarray(np.log(len(_KINDS) * count * (_SHIFTS * 2.0**levels + 1)))


def _height(atom: Atom) -> float:
    """What gives an atom a mean square of about 1 over the range."""
    return math.sqrt(2 << atom.level)


@inlined
def _kinds(t: float) -> tuple[float, float, float]:
    bump = (1 - t * t) * (1 - t * t)
    bump *= bump
    return bump, 5 * t * bump, (1 - 11 * t * t) * bump


@lean_kernel
def _fill_atom(
    places: Floats, centre: float, width: float, kind: int, height: float, row: Floats
) -> None:
    if places.size and places[0] < centre + width and places[-1] > centre - width:
        for at in range(places.size):
            bump, wave, hat = _kinds(min(max((places[at] - centre) * (1 / width), -1.0), 1.0))
            row[at] = height * (bump if kind == 0 else wave if kind == 1 else hat)


@lean_kernel
def _correlate(
    places: Floats, vector: Floats, supports: Floats, ends: Integers, squared: bool, found: Floats
) -> None:
    """The inner product of a vector with every atom, or with every atom's square."""
    for atom in range(supports.shape[1]):
        centre, scale = supports[0, atom], 1 / supports[1, atom]
        bumps = waves = hats = 0.0
        for at in range(unsigned(ends[0, atom]), unsigned(ends[1, atom])):
            bump, wave, hat = _kinds((places[at] - centre) * scale)
            if squared:
                bump, wave, hat = bump * bump, wave * wave, hat * hat
            bumps += bump * vector[at]
            waves += wave * vector[at]
            hats += hat * vector[at]
        found[0, atom], found[1, atom], found[2, atom] = bumps, waves, hats
