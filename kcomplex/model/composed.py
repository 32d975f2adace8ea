"""`NoiseModel`: a transform, a law, a scale, a point mass and outliers, which together code y.

y is counted in steps of its grid. A location is on the working scale: that of the transform, or
for counts and outcomes the link's, in LINK_STEPS. It must be the same bits on every machine.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import CellLaw, code_cells, fill_masses
from kcomplex.coding.coder import Coder
from kcomplex.coding.elementary import LN2
from kcomplex.coding.laws import code_values
from kcomplex.coding.ledger import Account
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import MAX_STEPS, Grid
from kcomplex.model.atoms import PointMass, code_point_mass
from kcomplex.model.laws import LINK_STEPS, AnyLaw, Continuous, Counts, code_law, law_number
from kcomplex.model.named_outliers import NamedOutliers, code_outliers
from kcomplex.model.noise import Noise
from kcomplex.model.residuals import residuals_of
from kcomplex.model.scales import (
    Recent,
    Rows,
    Scale,
    Stated,
    Varying,
    code_sigma,
    code_variation,
    scale_bits_of,
)
from kcomplex.model.transforms import UNTRANSFORMED, Transform, code_transform

Steps: TypeAlias = NDArray[np.int64]

_GAUSSIAN = Continuous()
_ATOM_ODDS, _OUTLIER_ODDS = 7, 1
_NARROW = 1 / 32  # In scales. A narrower cell's mass is its width times the density.
_FAR_NATS = 12.0  # Further down its law, a value's length depends on the coder's own floor.
_MOST_MOVE = 30.0  # Of a working response from its location, in log odds or log means.


class Working(NamedTuple):
    """A weighted least-squares problem, whose solution is a better location."""

    response: Floats
    weights: Floats  # Typically 1. A row of weight 0 is left out, and must not be counted.
    scale: float  # The noise's standard deviation at weight 1, as last estimated.
    known: bool = False  # Whether the law fixes that, as those of counts and outcomes do.

    @property
    def used(self) -> int:
        """The number of rows that are not left out."""
        return int(np.count_nonzero(self.weights))


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """The distribution of y, given a location for each row.

    Examples
    --------
    >>> noise = NoiseModel(Rows(4), Counts())
    >>> location, counts = LINK_STEPS * np.log([1.0, 2, 4, 8]), np.array([0, 3, 4, 6])
    >>> writer = Coder()
    >>> noise.write(writer), noise.encode(writer, location, counts)
    (None, None)
    >>> reader = Coder(writer.finish().content)
    >>> read_noise_model(reader, Rows(4)).decode(reader, location)
    array([0, 3, 4, 6])
    """

    rows: Rows
    law: AnyLaw = _GAUSSIAN
    transform: Transform = UNTRANSFORMED
    scale: Scale = None  # This and `transform` are for continuous laws only.
    atom: PointMass | None = None
    outliers: NamedOutliers | None = None

    @property
    def plain(self) -> Noise | None:
        """The same as white noise about y itself, if it is no more than that."""
        law, bare = self.law, self.scale is None and not (self.atom or self.outliers)
        if bare and isinstance(law, Continuous) and law.skew == 1 and not self.transform.power:
            return Noise(law.tails, law.scale)
        return None

    @property
    def outlier_places(self) -> NDArray[np.intp]:
        """The rows that it sets aside."""
        return self.outliers.places if self.outliers else np.zeros(0, np.intp)

    @property
    def unit(self) -> float:
        """The noise's usual size on the working scale, for choosing the step of coefficients."""
        return max(self.law.scale, 0.25) if isinstance(self.law, Continuous) else LINK_STEPS

    @property
    def cells(self) -> CellLaw:
        """For a family whose own kernel calls `code_cell`."""
        law = self.law
        skew = (law.skew, law.offset) if isinstance(law, Continuous) else (1.0, 0.0)
        scale, atom = self.scale, self.atom.value if self.atom else 0
        memory = (scale.shock, scale.persistence) if isinstance(scale, Recent) else (0.0, 0.0)
        power, shift, pivot = self.transform
        return CellLaw(law_number(law), *skew, power, shift, pivot, atom, *memory)

    def write(self, coder: Coder) -> None:
        """Code every part."""
        _code_parts(coder, self)

    def parameter_bits(self) -> float:
        """The length of `write`."""
        self.write(coder := Coder())
        return coder.ideal_bits

    def mixture_bits(self) -> float:
        """What the parts add to a mixture length, in which the overall scale is integrated out."""
        bits = self.law.choice_bits
        if isinstance(self.law, Continuous):
            bits += self.transform.choice_bits + scale_bits_of(self.scale, self.rows)
        bits += math.log2(1 + _ATOM_ODDS) + math.log2(1 + _OUTLIER_ODDS)
        bits += self.atom.choice_bits(self.rows) if self.atom else -math.log2(_ATOM_ODDS)
        return bits + (self.outliers.choice_bits(self.rows.size) if self.outliers else 0.0)

    def encode(self, coder: Coder, location: Floats, steps: Steps) -> None:
        """Code y."""
        self._code(coder, location, steps)

    def decode(self, coder: Coder, location: Floats) -> Steps:
        """Read what `encode` wrote."""
        return self._code(coder, location, None)

    def data_bits(self, location: Floats, steps: Steps) -> float:
        """The length of `encode`, found quickly."""
        if plain := self.plain:
            return plain.data_bits(residuals_of(steps, location))
        noise, coder = self.bound(location), Coder()
        laws = noise.row_laws(location, steps)
        nats, far = noise._nats(laws, steps)
        wild = self.outlier_places
        far[wild], nats[wild] = False, 0.0
        if far.any():
            code_cells(coder, self.cells._replace(shock=0.0), laws[far], steps[far])
        if self.outliers:
            self.outliers.code_values(
                coder, self.centres(location[wild]), self.miss_unit, steps[wild]
            )
        return float(nats[~far].sum()) / LN2 + coder.ideal_bits

    def row_bits(self, location: Floats, steps: Steps) -> Floats:
        """Each row's length, for searching: far out it is the law's own, and may be infinite."""
        bits = self._nats(self.row_laws(location, steps), steps)[0] / LN2
        if self.outliers:
            wild = self.outliers.places
            misses = steps[wild] - self.centres(location[wild])
            bits[wild] = self.outliers.miss_bits(misses, self.miss_unit)
        return bits

    def bound(self, location: Floats) -> "NoiseModel":
        """The model with its profiles' knots set by these locations, as the code has them."""
        scale, atom = self.scale, self.atom
        if isinstance(scale, Varying):
            scale = Varying(scale.profile.bound(self.rows, location))
        if atom:
            atom = PointMass(atom.value, atom.odds.bound(self.rows, location))
        return replace(self, scale=scale, atom=atom)

    def centres(self, location: Floats) -> Floats:
        """Locations on y's own scale. With a transform they are not y's means."""
        if isinstance(self.law, Continuous):
            return np.clip(np.nan_to_num(self.transform.invert(location)), -MAX_STEPS, MAX_STEPS)
        return self.law.means(location)

    def errors(self, location: Floats, steps: Steps) -> Floats:
        """y less its location, on a continuous law's working scale."""
        if self.transform.power:
            return self.transform.held(steps) - location
        return residuals_of(steps, location)

    def row_laws(
        self, location: Floats, steps: Steps | None = None, rows: Rows | None = None
    ) -> Floats:
        """The (location, scale, chance) of each of its own rows, or of new ones, for `CellLaw`.

        A scale that follows recent errors needs `steps`.
        """
        law, scale, laws = self.law, self.scale, np.zeros((location.size, 3))
        if self.atom:
            laws[:, 2] = self.atom.chances(rows or self.rows, location)
        if not isinstance(law, Continuous):
            laws[:, 0] = law.means(location)
            laws[:, 1] = law.dispersion if isinstance(law, Counts) else 0.0
            return laws
        laws[:, 0], laws[:, 1] = location, law.scale
        if isinstance(scale, Varying):
            laws[:, 1] *= scale.factors(rows or self.rows, location)
        elif isinstance(scale, Stated) and (sigma := (rows or self.rows).sigma) is not None:
            laws[:, 1] *= (sigma if rows else scale.coded(sigma)) / scale.unit(self.rows)
        elif isinstance(scale, Recent) and steps is not None:
            kept = self._kept
            laws[kept, 1] *= scale.factors(self.errors(location[kept], steps[kept]) / law.scale)
        return laws

    def law_shares(self, location: Floats, steps: Steps) -> Floats:
        """The chance that each row came from the law: not from the atom, and no outlier."""
        shares = np.ones(steps.size)
        if self.atom:
            heaped = steps == self.atom.value
            laws = self.row_laws(location, steps)[heaped]
            masses = (1 - laws[:, 2]) * np.exp(-self._law_nats(laws, steps[heaped])[0])
            own = masses / (masses + laws[:, 2])
            shares[heaped] = np.where(own > 0.02, own, 0.0)
        shares[self.outlier_places] = 0.0
        return shares

    def working(self, location: Floats, steps: Steps, robust: bool = True) -> Working:
        """A step of iteratively reweighted least squares. Only if `robust` do tails lose weight."""
        law, laws = self.law, self.row_laws(location, steps, self.rows)
        weights = self.law_shares(location, steps)
        used = weights > 0
        if isinstance(law, Continuous):
            z = self.errors(location, steps) / laws[:, 1]
            response, weights = self.transform.held(steps), weights / np.square(laws[:, 1])
            weights *= law.weights(z) if robust else 1.0
        else:
            information, slopes = law.information(laws[:, 0])
            most = np.maximum(_MOST_MOVE, 1 / slopes.mean())
            moves = np.clip((steps - laws[:, 0]) / slopes, -most, most)
            # A clipped move keeps its pull, so the fixed point is still the likelihood's maximum.
            pulls = information * (steps - laws[:, 0]) / slopes
            information = np.divide(pulls, moves, out=information.copy(), where=moves != 0)
            response, weights = location + LINK_STEPS * moves, weights * information / LINK_STEPS**2
        usual = float(np.exp(np.log(weights[used]).mean())) if used.any() else 1.0
        response = np.where(used, response, location)
        return Working(response, weights / usual, usual**-0.5, not isinstance(law, Continuous))

    def in_units(self, grid: Grid) -> tuple[float, float]:
        """The (factor, offset) that turn a location into y, its root or logarithm, or the link."""
        if not isinstance(self.law, Continuous):
            return 1 / LINK_STEPS, 0.0
        factor, offset = self.transform.in_units(grid.precision)
        return factor, offset if self.transform.power else float(grid.in_units(np.zeros(())))

    def describe(self, grid: Grid, name: str = "y") -> str:
        """The noise in words, to follow "with"."""
        law, scale, words = self.law, self.scale, self.law.name
        if isinstance(law, Continuous):
            size = law.scale * self.transform.in_units(grid.precision)[0]
            words += " noise"
            if self.transform.power:
                words += f" in {self.transform.spelled(name, grid.precision)}"
            if isinstance(scale, Varying):
                words += f" that {scale.profile.describe(self.rows, 'grows', 'shrinks')}"
            elif isinstance(scale, Recent):
                words += " whose size follows the recent errors"
            elif isinstance(scale, Stated):
                words += f" of {law.scale / scale.unit(self.rows):.2g} times the stated errors"
            elif plain := replace(self, atom=None, outliers=None).plain:
                words = plain.describe(grid)
            else:
                words += f", coded at scale {size:.3g}"
        if self.atom:
            words += f", extra mass on {grid.in_units(np.array(self.atom.value)):.12g}"
            if len(self.atom.odds.levels) > 1:
                words += f" that {self.atom.odds.describe(self.rows, 'grows', 'shrinks')}"
        wild = self.outlier_places.size
        return words + (f", and {wild:,} outlier{'s' * (wild > 1)} set aside" if wild else "")

    @property
    def miss_unit(self) -> float:
        """The size from which the outliers' law is counted."""
        return self.unit if isinstance(self.law, Continuous) else 1.0

    @property
    def _kept(self) -> NDArray[np.intp] | slice:
        if not self.outliers:
            return slice(None)
        return np.delete(np.arange(self.rows.size), self.outliers.places)

    def _code(self, coder: Coder, location: Floats, steps: Steps | None) -> Steps:
        if plain := self.plain:
            return code_values(coder, plain.law, location, plain.scale, steps)
        laws, kept, wild = self.bound(location).row_laws(location), self._kept, self.outlier_places
        coded, account = np.zeros(location.size, np.int64), Account(coder, location.size)
        with account.charging(kept):
            coded[kept] = code_cells(coder, self.cells, laws[kept], _part(steps, kept))
        if self.outliers:
            with account.charging(wild):
                centres = self.centres(location[wild])
                coded[wild] = self.outliers.code_values(
                    coder, centres, self.miss_unit, _part(steps, wild)
                )
        account.close()
        return coded

    def _nats(self, laws: Floats, steps: Steps) -> tuple[Floats, NDArray[np.bool_]]:
        """Each row's length under the law and the atom, and whether it lies far out."""
        nats, far = self._law_nats(laws, steps)
        if self.atom:
            heaped = steps == self.atom.value
            nats -= np.log1p(-laws[:, 2])
            nats[heaped], far[heaped] = -np.logaddexp(-nats[heaped], np.log(laws[heaped, 2])), False
        return nats, far

    def _law_nats(self, laws: Floats, steps: Steps) -> tuple[Floats, NDArray[np.bool_]]:
        law = self.law
        if not isinstance(law, Continuous):
            nats = law.nats(steps, laws[:, 0])
            return nats, ~(nats < _FAR_NATS)
        z = self.errors(laws[:, 0], steps) / laws[:, 1]
        widths, falls = self.transform.slopes(steps) / laws[:, 1], law.nats(z)
        nats, far = falls - np.log(widths), ~(falls < _FAR_NATS)
        wide = widths > _NARROW * min(law.skew, 1 / law.skew)
        if self.transform.power:
            wide |= steps + self.transform.shift < 1 / _NARROW
        if wide.any():
            masses = np.empty(np.count_nonzero(wide))
            fill_masses(self.cells, steps[wide], laws[wide], masses)
            exact = -np.log(np.maximum(masses, 1e-300))
            nats[wide] = np.where(masses > 1e-300, exact, np.maximum(nats[wide], exact))
            far[wide] |= exact > _FAR_NATS - math.log(_NARROW)
        return nats, far


def read_noise_model(coder: Coder, rows: Rows) -> NoiseModel:
    """Read what `NoiseModel.write` wrote. Any other bits give some model or a ValueError."""
    return _code_parts(coder, NoiseModel(rows))


def _code_parts(coder: Coder, noise: NoiseModel) -> NoiseModel:
    rows = noise.rows
    law, transform, scale = code_law(coder, rows.size, noise.law), Transform(), None
    if isinstance(law, Continuous):
        transform = code_transform(coder, noise.transform)
        scale = code_variation(coder, rows, noise.scale)
        rows = code_sigma(coder, rows) if isinstance(scale, Stated) else rows
    heaped = coder.flag(noise.atom is not None, _ATOM_ODDS)
    atom = code_point_mass(coder, rows, noise.atom) if heaped else None
    named = coder.flag(noise.outliers is not None, _OUTLIER_ODDS)
    outliers = code_outliers(coder, rows.size, noise.outliers) if named else None
    return NoiseModel(rows, law, transform, scale, atom, outliers)


def _part(steps: Steps | None, places: NDArray[np.intp] | slice) -> Steps | None:
    return None if steps is None else steps[places]
