"""A symmetric matrix as its lower triangle, which any other method then codes.

The triangle is laid out as a rectangle, in Gustavson's rectangular full packed format, so that
neighbours stay neighbours. A constant diagonal is stated once.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.values import code_alphabet
from kcomplex.compressors.compressor import Compressor, Setting
from kcomplex.data.symbols import sort_keys
from kcomplex.data.value import Data, Form
from kcomplex.model.model import Fit, Model, ModelReader
from kcomplex.model.wrapped import WrappedModel
from kcomplex.witness.methods import code_method, read_method

_LEAST_SIDE = 4


class Triangle(NamedTuple):
    """What stands for the symmetric matrices of one form."""

    whole: Form
    diagonal: NDArray[Any] | None  # Its one value, if the triangle leaves it out.

    @property
    def form(self) -> Form:
        """Of the rectangle."""
        side = self.whole.shape[0] - (self.diagonal is not None)
        return self.whole._replace(shape=(side + 1 - side % 2, (side + 1) // 2))

    def folded(self, data: Data) -> Data:
        """The rectangle of a matrix in this set."""
        rectangle = np.empty(self.form.shape, self.form.dtype)
        for inside, part, mask in self._parts(data.values):
            np.copyto(rectangle[inside], part, where=mask)
        found = Data(data.kind, rectangle, grid=data.grid)
        if not np.array_equal(self.unfolded(found).raw, data.raw):
            raise ValueError("the data is impossible under this model")
        return found

    def unfolded(self, data: Data) -> Data:
        """The reverse of `folded`."""
        matrix = np.zeros(self.whole.shape, self.whole.dtype)
        for inside, part, mask in self._parts(matrix):
            np.copyto(part, data.values[inside], where=mask)
        if self.diagonal is not None:
            np.fill_diagonal(matrix, self.diagonal)
        return self.whole.filled(np.where(np.tri(len(matrix), dtype=bool), matrix, matrix.T))

    def opening(self, coder: Coder, method: str) -> None:
        """Code all that precedes the rectangle's own code."""
        _code_diagonal(coder, self.whole, self.diagonal)
        code_method(coder, method)

    def _parts(
        self, matrix: NDArray[Any]
    ) -> list[tuple[tuple[slice, slice], NDArray[Any], NDArray[np.bool_]]]:
        """The left half of the triangle, and its right corner turned: where each goes."""
        lower = matrix if self.diagonal is None else matrix[1:, :-1]
        side, half, shift = len(lower), (len(lower) + 1) // 2, 1 - len(lower) % 2
        left, corner = lower[:, :half], lower[half:, half:].T
        return [
            (np.s_[shift:, :], left, np.tri(side, half, dtype=bool)),
            (np.s_[: side - half, 1 - shift :], corner, np.tri(side - half, dtype=bool).T),
        ]


def triangle_of(data: Data) -> Triangle | None:
    """The set of symmetric matrices that the data is in, bit for bit, if there is one."""
    if not _is_square(data.form):
        return None
    keys = sort_keys(data.values)
    if not (np.array_equal(keys[0], keys[:, 0]) and np.array_equal(keys, keys.T)):
        return None
    constant = (keys.diagonal() == keys[0, 0]).all()
    return Triangle(data.form, data.values[0, :1].copy() if constant else None)


def _is_square(form: Form) -> bool:
    return len(form.shape) == 2 and form.shape[0] == form.shape[1] >= _LEAST_SIDE


def _code_diagonal(coder: Coder, form: Form, diagonal: NDArray[Any] | None) -> NDArray[Any] | None:
    if not coder.flag(diagonal is not None):
        return None
    return code_alphabet(coder, form._replace(shape=(1,)), diagonal)


@dataclass(eq=False)
class SymmetricModel(WrappedModel):
    """The symmetric matrices whose triangles follow another model."""

    triangle: Triangle
    inner: Model

    def __post_init__(self) -> None:
        self.form, self.family = self.triangle.whole, self.inner.family

    @property
    def method(self) -> str:
        return SymmetricReader.name

    @property
    def description(self) -> str:
        return f"a symmetric matrix, whose triangle is {self.inner.description}"

    def write(self, coder: Coder) -> None:
        self.triangle.opening(coder, self.inner.method)
        self.inner.write(coder)

    def to_inner(self, data: Data) -> Data:
        return self.triangle.folded(data)

    def from_inner(self, data: Data) -> Data:
        return self.triangle.unfolded(data)


def symmetric_fit(triangle: Triangle, fit: Fit) -> Fit:
    """A fit of the rectangle, as one of the matrix."""
    triangle.opening(coder := Coder(), fit.model.method)
    model = SymmetricModel(triangle, fit.model)
    return Fit(model, coder.ideal_bits + fit.parameter_bits, fit.data_bits)


class SymmetricReader(ModelReader):
    """Reads a triangle by whichever compressor or family its code names."""

    name = "symmetric"

    def read_model(self, coder: Coder, setting: Setting) -> Model:
        triangle, inner = self._opening(coder, setting)
        require(isinstance(inner, ModelReader), "it splits no model")
        assert isinstance(inner, ModelReader)
        return SymmetricModel(triangle, inner.read_model(coder, Setting(triangle.form)))

    def read(self, coder: Coder, setting: Setting) -> Data:
        triangle, inner = self._opening(coder, setting)
        return triangle.unfolded(inner.read(coder, Setting(triangle.form)))

    @staticmethod
    def _opening(coder: Coder, setting: Setting) -> tuple[Triangle, Compressor | ModelReader]:
        require(_is_square(setting.form), "a symmetric matrix is not square")
        triangle = Triangle(setting.form, _code_diagonal(coder, setting.form, None))
        return triangle, read_method(coder, None)


SYMMETRIC = SymmetricReader()
