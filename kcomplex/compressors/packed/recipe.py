"""`Recipe`: all that a format needs, beside its contents, to rebuild its bytes.

A format is one function of a recipe, which serves both ways, as a `Coder` does. While unpacking,
each method notes the value that it is handed, and `put` checks that the file has those bytes next.
While rebuilding, each method returns the noted value, and `put` writes. So whatever unpacks has
been rebuilt once already.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.packed.deflate.blocks import DeflateBlock
from kcomplex.compressors.packed.limits import Allowance, check
from kcomplex.data.value import Form, Kind

ByteOrder: TypeAlias = Literal["little", "big"]
# What a format knows of some content: the array that it is, or that nothing will shrink it.
ContentHint: TypeAlias = Form | Literal["opaque"] | None


class Recipe(ABC):
    """One stream's notes. A key names a kind of value, whose earlier values predict the next."""

    unpacking: bool
    raw = b""  # While unpacking, all the bytes in which the stream lies.
    at = 0  # The place of the next byte. Only differences mean the same both ways.
    start = 0  # Of the stream.
    left_packed = 0  # How many of its parts would not unpack.
    allowance: Allowance

    @abstractmethod
    def count(self, key: Hashable, value: int = 0) -> int:
        """A small number."""

    @abstractmethod
    def number(self, key: Hashable, value: int = 0) -> int:
        """A number >= 0 of any size."""

    @abstractmethod
    def label(self, key: str, value: bytes = b"") -> bytes:
        """A name, or other bytes that belong to the format."""

    @abstractmethod
    def content(self, value: bytes, name: bytes = b"", hint: ContentHint = None) -> bytes:
        """What the next `put` stands for."""

    @abstractmethod
    def blocks(
        self, content: bytes, blocks: list[DeflateBlock], row_bytes: int
    ) -> list[DeflateBlock]:
        """How some content was deflated."""

    @abstractmethod
    def put(self, value: bytes) -> None:
        """The stream's next bytes."""

    @abstractmethod
    def reserve(self, size_bytes: int) -> slice:
        """Pass over bytes that depend on what follows, for `settle`."""

    @abstractmethod
    def settle(self, key: str, place: slice, expected: bytes) -> bytes:
        """Fill in reserved bytes, which cost next to nothing if they are as expected."""

    def ahead(self, size_bytes: int, offset: int = 0) -> bytes:
        """The bytes that come next, while unpacking."""
        return self.raw[self.at + offset : self.at + offset + size_bytes]

    def peek(self, size_bytes: int, offset: int = 0, order: ByteOrder = "little") -> int:
        """The integer that comes next, while unpacking."""
        return int.from_bytes(self.ahead(size_bytes, offset), order)

    def flag(self, key: Hashable, value: object = False) -> bool:
        """A truth value."""
        return bool(self.count(key, bool(value)))

    def follows(self, signature: bytes) -> bool:
        """Whether these bytes come next. If so, they are put."""
        if found := self.flag(signature, self.ahead(len(signature)) == signature):
            self.put(signature)
        return found

    def field(self, key: str, size_bytes: int, order: ByteOrder = "little") -> int:
        """Put an integer that must be noted."""
        value = self.number(key, self.peek(size_bytes, 0, order))
        check(value >> 8 * size_bytes == 0)
        self.put(as_bytes(value, size_bytes, order))
        return value

    def verbatim(self, key: str, size_bytes: int) -> bytes:
        """Put bytes that must be noted. A rebuilder need not know how many."""
        self.put(value := self.label(key, self.ahead(size_bytes)))
        return value

    def expect(self, key: str, expected: bytes) -> bytes:
        """Put bytes that are most likely these."""
        return self.settle(key, self.reserve(len(expected)), expected)

    def array(self, values: NDArray[Any], name: bytes = b"") -> NDArray[Any]:
        """Content that is an array. A rebuilder passes one of the same type and shape."""
        raw = self.content(values.tobytes(), name, Form(Kind.ARRAY, values.dtype, values.shape))
        check(len(raw) == values.nbytes)
        return np.frombuffer(raw, values.dtype).reshape(values.shape)


def as_bytes(value: int, size_bytes: int, order: ByteOrder = "little") -> bytes:
    """The lowest bytes of an integer."""
    return (value & (1 << 8 * size_bytes) - 1).to_bytes(size_bytes, order)
