"""A model that rearranges the data, and leaves the rest to another."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any

from kcomplex.coding.coder import Coder
from kcomplex.data.value import Data
from kcomplex.model.model import Model


class WrappedModel(Model):
    """Its parameters and lengths are those of `inner`, on the data as `to_inner` lays it out."""

    inner: Model

    @abstractmethod
    def to_inner(self, data: Data) -> Data:
        """The data as the inner model sees it."""

    @abstractmethod
    def from_inner(self, data: Data) -> Data:
        """The reverse of `to_inner`."""

    @property
    def order(self) -> Hashable:
        return self.inner.order

    @property
    def parameters(self) -> Any:
        return self.inner.parameters

    @property
    def estimates(self) -> Any:
        return self.inner.estimates

    @property
    def centre(self) -> Data | None:
        centre = self.inner.centre
        return None if centre is None else self.from_inner(centre)

    def encode(self, coder: Coder, data: Data) -> None:
        self.inner.encode(coder, self.to_inner(data))

    def decode(self, coder: Coder) -> Data:
        return self.from_inner(self.inner.decode(coder))

    def residuals(self, data: Data) -> Data | None:
        return self.inner.residuals(self.to_inner(data))

    def refined_bits(self, data: Data) -> float:
        return self.inner.refined_bits(self.to_inner(data))

    def undivided_bits(self, data: Data) -> float | None:
        return self.inner.undivided_bits(self.to_inner(data))
