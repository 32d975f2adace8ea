"""`Witness`: a code that decodes back to the data."""

import contextlib
import dataclasses
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, DamagedCodeError, require
from kcomplex.compressors.compressor import Setting
from kcomplex.compressors.language_model.model import LanguageModel
from kcomplex.data.blocks import Block, block_form, start_bytes
from kcomplex.data.exceptions import Apart
from kcomplex.data.given import as_given
from kcomplex.data.sequences import sequence_lengths
from kcomplex.data.tables import Stacked
from kcomplex.data.typed import DataLayer
from kcomplex.data.value import Data, Form
from kcomplex.model.model import Model
from kcomplex.runtime.options import check_count
from kcomplex.runtime.version import VERSION
from kcomplex.witness.header import UNKNOWN, begin_block, code_extent, code_form
from kcomplex.witness.layers import read_layer_head
from kcomplex.witness.methods import read_method

DEFAULT_MAX_BYTES = 1 << 24
_MAX_DEPTH = 16


class Seal(NamedTuple):
    """What a witness knows beyond its counted bits, to refuse a wrong decoding."""

    bits: int
    size_bytes: int
    checksums: tuple[int, ...]  # One a block.
    conditional: bool = False
    given_checksum: int | None = None  # Where the given data must be the very same bytes.
    language_model: tuple[str, str] | None = None  # Its description and digest, if one is needed.
    version: str = VERSION


@dataclass(frozen=True, repr=False)
class Witness:
    """A prefix-free code for some data: the proof of a bound.

    It is no archive: another version of kcomplex need not decode it. It pickles, to pass between
    processes.

    Parameters
    ----------
    code : bytes
        The code, padded to whole bytes. Whatever follows its last bit is ignored.

    Examples
    --------
    >>> import kcomplex as kc
    >>> code = kc.complexity("to be or not to be").witness.code
    >>> kc.Witness(code).decode()
    'to be or not to be'
    """

    code: bytes
    seal: Seal | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.code, bytes | bytearray | memoryview):
            raise TypeError(f"code is a {type(self.code).__name__}: give bytes")

    def __repr__(self) -> str:
        return f"Witness({self.bits:,} bits)"

    @property
    def bits(self) -> int:
        """The length of the code; for bare bytes, all their bits."""
        return self.seal.bits if self.seal else 8 * len(self.code)

    def decode(
        self, given: object = None, *, using: object = None, max_bytes: int | None = None
    ) -> Any:
        """Give back the data: bytes, a str, or an array or frame of the same types and shape.

        Parameters
        ----------
        given : optional
            The data that the bound was conditional on; x, for a regression.
        using : optional
            The language model, or your own compressor, family or basis, if one made the code.
        max_bytes : int, optional
            Refuse larger data, since a few bits can describe gigabytes. The default is the size of
            the data that was measured, and 2**24 for bare bytes.

        Raises
        ------
        ValueError
            If the code is damaged or from another version, or `given` or `using` is not the same.
        """
        seal = self.seal
        if max_bytes is None:
            max_bytes = seal.size_bytes if seal else DEFAULT_MAX_BYTES
        if seal:
            given = _check_seal(seal, given, using)
        reader = _CodeReader(self.code, check_count("max_bytes", max_bytes))
        try:
            data = reader.data(Setting(UNKNOWN, given, using))
            found = tuple(reader.checksums)
            require(not seal or found == seal.checksums, "it does not decode to what was measured")
            with _refusing_misfits():
                return data.restore()
        except DamagedCodeError as error:
            if given is None and using is None:
                raise
            raise ValueError(f"{error}; or given= or using= differs from the original") from None

    def after(self, prefix: "Witness") -> "Witness":
        """This code after a sealed one, which is padded to whole bytes."""
        assert self.seal is not None
        assert prefix.seal is not None
        seal = self.seal._replace(
            bits=8 * len(prefix.code) + self.bits,
            size_bytes=prefix.seal.size_bytes + self.seal.size_bytes,
            checksums=prefix.seal.checksums + self.seal.checksums,
        )
        return Witness(prefix.code + self.code, seal)


def checksum(block: Block) -> int:
    """A check on a block's values and on their form."""
    form = block.data.form
    label = f"{form.kind:d}{form.dtype.str}{form.shape}{block.data.big_endian}"
    return zlib.crc32(block.data.raw.data, zlib.crc32(label.encode()))


def whole_block(data: Data) -> Block:
    """The data as one block, which is how a model codes it."""
    return Block(data, data.form, 0, True)


def two_part_witness(model: Model, data: Data, method: str, conditional: bool) -> Witness:
    """The code that states the model, and then the data under it."""
    block = whole_block(data)
    coder = begin_block(block, method)
    model.write(coder)
    model.encode(coder, data)
    code = coder.finish()
    return Witness(code.content, Seal(code.bits, data.raw.size, (checksum(block),), conditional))


def decode_block(
    coder: Coder, head: tuple[Form, bool] | None, start: int, setting: Setting, max_bytes: int
) -> Block:
    """Read the block at `start`. `head` is the input's form and byte order, if already read."""
    whole, big_endian = head or code_form(coder)
    size, last = code_extent(coder, whole, start)
    if (least_bytes := start_bytes(whole, max(whole.size, start + size))) > max_bytes:
        raise ValueError(
            f"the code describes at least {_rounded(least_bytes)} bytes, more than"
            f" max_bytes={max_bytes:,}: it is damaged, or you must allow more"
        )
    form = block_form(whole, size)
    if size:
        place = start_bytes(whole, start)
        reader = read_method(coder, setting.using)
        values = reader.read(
            coder, dataclasses.replace(setting, form=form, start_bytes=place)
        ).values
    else:
        values = np.zeros(form.shape, form.dtype)
    return Block(Data(whole.kind, values, big_endian), whole, start, last)


def _rounded(count: int) -> str:
    return f"{count:,}" if count < 1 << 60 else f"2^{count.bit_length() - 1}"


class _CodeReader:
    """Reads whole codes, one after another, within one allowance of bytes."""

    def __init__(self, code: bytes, max_bytes: int) -> None:
        self.rest, self.max_bytes = np.frombuffer(code, np.uint8).copy(), max_bytes
        self.checksums: list[int] = []

    def data(self, setting: Setting, depth: int = 0) -> Data:
        layers: list[DataLayer] = []
        while head := read_layer_head(coder := Coder(self.rest)):
            require(depth < _MAX_DEPTH, "its layers are nested too deeply")
            self.checksums.append(zlib.crc32(self._pass(coder).data))
            parts = (part or self.data(Setting(UNKNOWN), depth + 1) for part in head[1])
            layers.append(head[0](tuple(parts)))
        gapped = [layer for layer in layers if isinstance(layer, Apart | Stacked)]
        if gapped and not depth:
            size = code_form(Coder(self.rest))[0].size
            require(size <= self.max_bytes, "it describes more than max_bytes allows")
            with _refusing_misfits():
                observed = gapped[-1].observed(size)
            setting = dataclasses.replace(setting, observed=None if observed.all() else observed)
        with _refusing_misfits():
            setting = dataclasses.replace(setting, lengths=sequence_lengths(layers))
        return self._values(setting, gapped[-1] if gapped else None).under(*layers)

    def _values(self, setting: Setting, gapped: Apart | Stacked | None) -> Data:
        blocks: list[Block] = []
        head, start = None, 0
        while not blocks or not blocks[-1].last:
            block = decode_block(coder := Coder(self.rest), head, start, setting, self.max_bytes)
            self._pass(coder)
            head, start = (block.whole, block.data.big_endian), start + block.data.values.size
            blocks.append(block)
        if gapped and setting.observed is not None and len(blocks) == 1:
            with _refusing_misfits():  # A model may skip the places that it need not explain.
                values = gapped.refilled(blocks[0].data.values)
            blocks = [blocks[0]._replace(data=dataclasses.replace(blocks[0].data, values=values))]
        self.checksums += map(checksum, blocks)
        whole, first = blocks[0].whole, blocks[0].data
        self.max_bytes -= start_bytes(whole, start)
        if len(blocks) == 1:
            return first
        values = np.concatenate([block.data.values.reshape(-1) for block in blocks])
        return Data(whole.kind, values.reshape(-1, *whole.shape[1:]), first.big_endian)

    def _pass(self, coder: Coder) -> NDArray[np.uint8]:
        """Move past the bytes that the coder has read, and give them."""
        read, self.rest = np.split(self.rest, [-(-coder.finish().bits // 8)])
        return read


@contextlib.contextmanager
def _refusing_misfits() -> Iterator[None]:
    """In a damaged code, any data may stand as any part of a layer."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        MemoryError,
        TypeError,
        ValueError,
    ) as error:
        raise DamagedCodeError("the code is damaged: its parts do not fit together") from error


def _check_seal(seal: Seal, given: object, using: object) -> object:
    if seal.version != VERSION:
        raise ValueError(
            f"kcomplex {seal.version} made this witness, and this is {VERSION}: measure anew"
        )
    if seal.language_model:
        description, digest = seal.language_model
        if not isinstance(using, LanguageModel):
            raise ValueError(f"this witness needs the language model {description}: pass using=")
        if using.digest != digest:
            raise ValueError(
                f"this witness needs the language model {description}, and using= has other weights"
                " or tokens"
            )
    if seal.conditional and given is None:
        raise ValueError("this witness is conditional: decode it with given=, as it was measured")
    if seal.given_checksum is not None:
        given = as_given(given)
        if zlib.crc32(given.raw.data) != seal.given_checksum:
            raise ValueError("given differs from the data that this witness is conditional on")
    return given
