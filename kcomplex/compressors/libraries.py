"""lz4, zstd, zlib, bz2, lzma and Brotli without their containers, and the user's own compressor."""

import bz2
import lzma
import zlib
from abc import abstractmethod
from typing import Any, ClassVar, TypeAlias

import brotli
import lz4.block
import zstandard

from kcomplex.coding.coder import Coder, DamagedCodeError, require
from kcomplex.compressors.compressor import Compressor, Job, Setting, code_raw_size, decoded
from kcomplex.data.value import Data
from kcomplex.runtime.options import Effort

Bytes: TypeAlias = bytes | memoryview

_DICTIONARY_BYTES = 1 << 19  # About as far as quick zstd sees into a dictionary.


class Library(Compressor):
    """A compressor of bytes. Its code is the payload's length, and the payload."""

    name: ClassVar[str]
    levels: ClassVar[dict[Effort, int]]
    window_bytes: ClassVar[int]  # How far back it can see a repeat.
    takes_prefix: ClassVar[bool] = True
    errors: ClassVar[tuple[type[Exception], ...]]

    @abstractmethod
    def pack(self, raw: Bytes, prefix: bytes, effort: Effort) -> Bytes:
        """The bare payload for `raw`, which may refer back to `prefix`."""

    @abstractmethod
    def unpack(self, payload: Bytes, prefix: bytes, size_bytes: int) -> bytes:
        """At most `size_bytes` from a payload."""

    def write(self, coder: Coder, job: Job) -> str:
        raw = job.data.raw
        prefix = job.given[-self.window_bytes :].tobytes() if self.takes_prefix else b""
        payload = self.pack(raw.data, prefix, job.effort)
        if self.takes_prefix:
            coder.flag(bool(prefix))
        code_raw_size(coder, job.data.form, raw.size)
        coder.payload(payload, _code_length(coder, raw.size, len(payload)))
        return self.name + (" (which cannot use given)" if job.given.size and not prefix else "")

    def read(self, coder: Coder, setting: Setting) -> Data:
        conditional = self.takes_prefix and coder.flag()
        prefix = setting.given_bytes[-self.window_bytes :].tobytes() if conditional else b""
        size_bytes = code_raw_size(coder, setting.form)
        payload = coder.payload(b"", _code_length(coder, size_bytes))
        try:
            raw = self.unpack(payload, prefix, size_bytes)
        except self.errors as error:
            raise DamagedCodeError(f"the code is damaged: {self.name} says {error}") from None
        require(len(raw) == size_bytes, f"its {self.name} payload has the wrong length")
        return decoded(setting.form, raw)


def _code_length(coder: Coder, raw_bytes: int, length: int = 0) -> int:
    """Code a payload's length. One that is a fair share of the raw size needs no prefix."""
    if coder.flag(raw_bytes // 64 <= length < raw_bytes):
        return coder.uniform(length, raw_bytes)
    return coder.natural(length)


class Lz4(Library):
    """An LZ4 block."""

    name, window_bytes, errors = "lz4", 1 << 16, (lz4.block.LZ4BlockError,)
    levels: ClassVar = {"fast": 0, "default": 9, "best": 12}

    def pack(self, raw: Bytes, prefix: bytes, effort: Effort) -> Bytes:
        level = self.levels[effort]
        mode = "high_compression" if level else "default"
        # The high-compression mode ignores a dictionary that is the very object being packed.
        options = {"store_size": False, "dict": bytearray(prefix) or None}
        return bytes(lz4.block.compress(raw, mode=mode, compression=level, **options))

    def unpack(self, payload: Bytes, prefix: bytes, size_bytes: int) -> bytes:
        return bytes(lz4.block.decompress(payload, size_bytes, dict=prefix or None))


class Zstd(Library):
    """A Zstandard frame with no header or checksum, and a window over all the data."""

    name, window_bytes, errors = "zstd", 1 << 27, (zstandard.ZstdError,)
    levels: ClassVar = {"fast": 3, "default": 19, "best": 22}

    def pack(self, raw: Bytes, prefix: bytes, effort: Effort) -> Bytes:
        continued = effort == "fast" and len(prefix) > _DICTIONARY_BYTES
        mark = bytes([continued]) * (len(prefix) > _DICTIONARY_BYTES)
        if continued:
            stream = self._primed(prefix, len(raw))[0]
            return b"".join([mark, stream.compress(raw), stream.flush()])
        packer = self._packer(len(raw), prefix, effort)
        payload = memoryview(packer.compress(raw))[2:]  # Past flags that are clear, and the window.
        return mark + payload if mark else payload

    def unpack(self, payload: Bytes, prefix: bytes, size_bytes: int) -> bytes:
        head, known_bytes = bytes([0, _window_log(len(prefix) + size_bytes) - 10 << 3]), 0
        if len(prefix) > _DICTIONARY_BYTES:
            continued, payload = any(payload[:1]), payload[1:]
            if continued:
                head, known_bytes, prefix = self._primed(prefix, size_bytes)[1], len(prefix), b""
        unpacker = zstandard.ZstdDecompressor(
            dict_data=_raw_dictionary(prefix), format=zstandard.FORMAT_ZSTD1_MAGICLESS
        )
        return unpacker.stream_reader(head + payload).read(known_bytes + size_bytes)[known_bytes:]

    def _primed(self, prefix: bytes, size_bytes: int) -> tuple[Any, bytes]:
        """A quick stream that has packed the prefix, and its blocks, which a decoder makes again.

        Long matching ignores a dictionary, and the quick level's tables hold only its end.
        """
        stream = self._packer(len(prefix) + size_bytes, b"", "fast").compressobj()
        return stream, stream.compress(prefix) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)

    def _packer(self, size_bytes: int, prefix: bytes, effort: Effort) -> zstandard.ZstdCompressor:
        span = len(prefix) + size_bytes
        options: dict[str, Any] = {}
        if span > 1 << 20:  # Only long matching is sure to find a repeat far back.
            options = {"enable_ldm": True, "ldm_min_match": 256, "ldm_hash_rate_log": 10}
        parameters = zstandard.ZstdCompressionParameters.from_level(
            self.levels[effort],
            source_size=size_bytes,
            dict_size=len(prefix),
            window_log=_window_log(span),
            format=zstandard.FORMAT_ZSTD1_MAGICLESS,
            write_content_size=False,
            **options,
        )
        return zstandard.ZstdCompressor(
            compression_params=parameters, dict_data=_raw_dictionary(prefix)
        )


def _window_log(span_bytes: int) -> int:
    return min(max(span_bytes.bit_length(), 10), 27)


def _raw_dictionary(prefix: bytes) -> zstandard.ZstdCompressionDict | None:
    kind = zstandard.DICT_TYPE_RAWCONTENT
    return zstandard.ZstdCompressionDict(prefix, dict_type=kind) if prefix else None


class Zlib(Library):
    """A raw deflate stream."""

    name, window_bytes, errors = "zlib", 1 << 15, (zlib.error,)
    levels: ClassVar = {"fast": 6, "default": 9, "best": 9}

    def pack(self, raw: Bytes, prefix: bytes, effort: Effort) -> Bytes:
        packer = zlib.compressobj(self.levels[effort], wbits=-15, zdict=prefix)
        return packer.compress(raw) + packer.flush()

    def unpack(self, payload: Bytes, prefix: bytes, size_bytes: int) -> bytes:
        return zlib.decompressobj(-15, zdict=prefix).decompress(payload, size_bytes)


class Bz2(Library):
    """bzip2's blocks, without the stream's two ends.

    The library checks a block's checksum as it gives out the block's last byte. So one more byte
    is packed than is ever asked for, and data that is sure to fill one block needs no checksum.
    """

    name, window_bytes, errors, takes_prefix = "bz2", 900_000, (OSError, EOFError), False
    levels: ClassVar = {"fast": 9, "default": 9, "best": 9}  # Smaller blocks are no quicker.
    _OPENING, _CHECKSUM_BYTES, _CLOSING_BYTES = b"BZh91AY&SY", 4, 10
    _ONE_BLOCK_BYTES = 700_000  # Its first stage can lengthen data by a quarter.

    def pack(self, raw: Bytes, prefix: bytes, effort: Effort) -> Bytes:
        stream = bz2.compress(bytes(raw) + bytes(raw[-1:]), self.levels[effort])
        return stream[len(self._opening(len(raw))) : -self._CLOSING_BYTES]

    def unpack(self, payload: Bytes, prefix: bytes, size_bytes: int) -> bytes:
        unpacker = bz2.BZ2Decompressor()
        raw = bytearray(unpacker.decompress(self._opening(size_bytes) + payload, size_bytes))
        # Once its input is used up, each call gives only one buffer of what it still holds.
        while len(raw) < size_bytes and (more := unpacker.decompress(b"", size_bytes - len(raw))):
            raw += more
        return bytes(raw)

    def _opening(self, size_bytes: int) -> bytes:
        return self._OPENING + bytes(self._CHECKSUM_BYTES * (size_bytes < self._ONE_BLOCK_BYTES))


class Lzma(Library):
    """A raw LZMA2 stream without its end mark, with a dictionary over all the data."""

    name, window_bytes, errors, takes_prefix = "lzma", 1 << 30, (lzma.LZMAError,), False
    levels: ClassVar = {
        "fast": 1,
        "default": 9 | lzma.PRESET_EXTREME,
        "best": 9 | lzma.PRESET_EXTREME,
    }

    def pack(self, raw: Bytes, prefix: bytes, effort: Effort) -> Bytes:
        filters = [self._filter(len(raw)) | {"preset": self.levels[effort]}]
        return lzma.compress(raw, lzma.FORMAT_RAW, filters=filters)[:-1]

    def unpack(self, payload: Bytes, prefix: bytes, size_bytes: int) -> bytes:
        unpacker = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[self._filter(size_bytes)])
        return unpacker.decompress(payload, size_bytes)

    def _filter(self, size_bytes: int) -> dict[str, int]:
        return {"id": lzma.FILTER_LZMA2, "dict_size": min(max(size_bytes, 4096), self.window_bytes)}


class Brotli(Library):
    """A Brotli stream. Its dictionary of common words helps with short text."""

    name, window_bytes, errors, takes_prefix = "brotli", 1 << 24, (brotli.error,), False
    levels: ClassVar = {"fast": 5, "default": 11, "best": 11}

    def pack(self, raw: Bytes, prefix: bytes, effort: Effort) -> Bytes:
        window_log = min(max((len(raw) + 16).bit_length(), 16), 24)  # 16 is the shortest to state.
        return bytes(brotli.compress(raw, quality=self.levels[effort], lgwin=window_log))

    def unpack(self, payload: Bytes, prefix: bytes, size_bytes: int) -> bytes:
        return bytes(brotli.Decompressor().process(payload, output_buffer_limit=size_bytes))


class Own(Library):
    """The user's object with `compress` and `decompress`, such as the module `gzip`."""

    name, takes_prefix, errors = "own compressor", False, (Exception,)

    def __init__(self, codec: Any) -> None:
        if not all(callable(getattr(codec, each, None)) for each in ("compress", "decompress")):
            raise TypeError(
                f"compressor is {codec!r}: give a name, or an object with compress and decompress"
            )
        self.codec = codec

    def pack(self, raw: Bytes, prefix: bytes, effort: Effort) -> Bytes:
        payload = self.codec.compress(bytes(raw))
        if not isinstance(payload, bytes | bytearray | memoryview):
            raise TypeError(f"the compressor gave a {type(payload).__name__}: it must give bytes")
        try:
            restored = self.unpack(bytes(payload), prefix, len(raw))
        except Exception as error:
            raise ValueError(f"the compressor cannot decompress its own output: {error}") from error
        if restored != raw:
            raise ValueError("the compressor's decompress does not give the data back")
        return bytes(payload)

    def unpack(self, payload: Bytes, prefix: bytes, size_bytes: int) -> bytes:
        return bytes(self.codec.decompress(bytes(payload)))


LZ4, ZSTD, ZLIB, BZ2, LZMA, BROTLI = Lz4(), Zstd(), Zlib(), Bz2(), Lzma(), Brotli()
