"""How terms are written down as data: a short chain of layers, from the data inwards."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.data.value import Data, Form, Kind
from kcomplex.families.rules.layers import AlphabetLayer, BitPacking, RuleLayer, Scaled, Words
from kcomplex.families.rules.terms import MAX_TERM_BITS, TermForm
from kcomplex.families.rules.texts import CODE_POINTS, Figures, Lines, Numerals

_MAX_LAYERS = 3
_LAYERS: tuple[type[RuleLayer], ...] = (
    Lines,
    Numerals,
    Figures,
    AlphabetLayer,
    BitPacking,
    Words,
    Scaled,
)


@dataclass(frozen=True)
class Representation:
    """The layers between data of some form and its terms."""

    form: Form
    layers: tuple[RuleLayer, ...] = ()

    def then(self, layer: RuleLayer) -> "Representation":
        """This representation with one more layer inside."""
        return Representation(self.form, (*self.layers, layer))

    @property
    def forms(self) -> list[Form]:
        """The data's form, and the form inside each layer."""
        forms = [self.form]
        for layer in self.layers:
            forms.append(layer.inner(forms[-1]))
        return forms

    @property
    def frame(self) -> TermForm:
        """What the representation tells of the terms."""
        radix = self.layers[-1].radix if self.layers else 0
        room_bits = 8 * self.form.size * self.form.dtype.itemsize + MAX_TERM_BITS
        return TermForm(self.forms[-1], 2 if self.form.dtype.kind == "b" else radix, room_bits)

    def code(self, coder: Coder) -> "Representation":
        """Code the layers, and return the representation that is in the code."""
        coded, form = Representation(self.form), self.form
        for depth in range(_MAX_LAYERS + 1):
            weights = [kind.weight(form) * (depth < _MAX_LAYERS) for kind in _LAYERS]
            weights.append(24 * (form.dtype.kind in "iuO") if form.kind is Kind.ARRAY else 2)
            require(any(weights), "a representation has too many layers")
            own = self.layers[depth] if depth < len(self.layers) else None
            index = coder.choice(_LAYERS.index(type(own)) if own else len(_LAYERS), weights)
            if index == len(_LAYERS):
                break
            layer = (own or _LAYERS[index]()).code(coder, form)
            coded, form = coded.then(layer), layer.inner(form)
        return coded

    def terms(self, data: Data) -> NDArray[Any]:
        """The terms that spell this data; ValueError if there are none."""
        terms = data.values.reshape(-1)
        for layer in self.layers:
            terms = layer.unwrap(terms)
        if terms.size != self.forms[-1].size or not np.array_equal(
            self.written(terms).view(np.uint8), data.values.reshape(-1).view(np.uint8)
        ):
            raise ValueError("the data is impossible under this model")
        return terms

    def written(self, terms: NDArray[Any]) -> NDArray[Any]:
        """The flat values that spell these terms. Numerals may make them more or fewer."""
        for layer, form in zip(self.layers[::-1], self.forms[-2::-1], strict=True):
            terms = layer.wrap(terms, form)
        return terms % CODE_POINTS if self.form.kind is Kind.TEXT else terms
