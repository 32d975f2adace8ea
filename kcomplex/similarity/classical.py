"""The classical normalised compression distance, with a named compressor or the user's own."""

import hashlib
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import zstandard
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.compressors.language_model.model import LanguageModel
from kcomplex.compressors.libraries import BZ2, LZ4, LZMA, ZLIB, ZSTD, Library, Own
from kcomplex.data.blocks import BLOCK_BYTES
from kcomplex.runtime.options import Effort, check_choice
from kcomplex.runtime.progress import advance

Joins: TypeAlias = Iterable[tuple[bytes, Sequence[bytes]]]
"""First items, each with the items to put after it, none of which is longer."""

_DEFLATE_LOOKAHEAD_BYTES = 262  # This much of zlib's window cannot hold a match.
_SMALLEST_WINDOW_BYTES = ZLIB.window_bytes - _DEFLATE_LOOKAHEAD_BYTES
# An insertion puts the rest of a near-copy further from its original, so one part in so many of a
# window is kept spare.
_SPARE_PARTS = 16
_PROBE_BYTES = 1 << 10
_BLIND_SHARE = 0.75  # A second copy that costs this share of the first has not been noticed.


def _reach(window_bytes: int) -> int:
    return window_bytes - window_bytes // _SPARE_PARTS


class Packer:
    """Measures payloads, in bytes."""

    effort: Effort = "default"

    def __init__(self, library: Library, reach_bytes: int) -> None:
        self.library, self.name, self.reach_bytes = library, library.name, reach_bytes

    def size(self, raw: bytes) -> float:
        """The payload of one item."""
        return len(self.library.pack(raw, b"", self.effort))

    def joined_sizes(self, joins: Joins) -> Iterator[float]:
        """The payload of each first item followed by each of its seconds."""
        return (self.size(first + second) for first, seconds in joins for second in seconds)

    def check_reach(self, longest: bytes) -> None:
        """Refuse items so long that the compressor has forgotten one when it reads the next."""
        if len(longest) > self.reach_bytes:
            raise ValueError(
                f"the window of {self.name} suits items of up to {self.reach_bytes:,} bytes"
                f" and one has {len(longest):,}, so a near-copy of it could seem unrelated: leave"
                " the compressor out, to use the default distance"
            )


class _DeflatePacker(Packer):
    def joined_sizes(self, joins: Joins) -> Iterator[float]:
        # A first item is compressed once, and the state copied. Tables that are no larger than the
        # pair needs are quicker to copy.
        for first, seconds in joins:
            window_log = min((2 * len(first) + _DEFLATE_LOOKAHEAD_BYTES).bit_length(), 15)
            primed = zlib.compressobj(
                ZLIB.levels["default"], wbits=-window_log, memLevel=min(window_log - 6, 8)
            )
            head_bytes = len(primed.compress(first))
            for second in seconds:
                packer = primed.copy()
                yield head_bytes + len(packer.compress(second)) + len(packer.flush())


class _ZstdPacker(Packer):
    effort = "fast"
    _SHORT_BYTES = 1 << 16  # Up to here the library's own parameters have a window over the pair.
    _FRAME_BYTES = len(zstandard.FRAME_HEADER) + 2

    def joined_sizes(self, joins: Joins) -> Iterator[float]:
        # Setting up takes as long as a short pair does, so those share one context.
        packer = zstandard.ZstdCompressor(ZSTD.levels["fast"], write_content_size=False)
        for first, seconds in joins:
            for pair in (first + second for second in seconds):
                short = len(first) <= self._SHORT_BYTES
                yield len(packer.compress(pair)) - self._FRAME_BYTES if short else self.size(pair)


class _MixingPacker(Packer):
    def __init__(self) -> None:
        self.name, self.reach_bytes = "mixing", BLOCK_BYTES // 2

    def size(self, raw: bytes) -> float:
        from kcomplex.compressors.mixing.mixer import write_bytes

        coder = Coder()
        if raw:
            write_bytes(coder, np.frombuffer(raw, np.uint8))
        return coder.ideal_bits / 8


class _LanguageModelPacker(Packer):
    def __init__(self, model: LanguageModel) -> None:
        self.model, self.name, self.reach_bytes = model, model.name, BLOCK_BYTES // 2

    def size(self, raw: bytes) -> float:
        coder = Coder()
        with self.model.stream(len(raw)) as stream:
            stream.encode(coder, raw, share=0)
        return coder.ideal_bits / 8

    def joined_sizes(self, joins: Joins) -> Iterator[float]:
        # A first item is coded once, and the state copied.
        for first, seconds in joins:
            head = Coder()
            coders = [Coder() for _ in seconds]
            with self.model.stream(2 * len(first)) as primed:
                primed.encode(head, first, share=0)
                for coder, second in zip(coders, seconds, strict=True):
                    primed.fork().encode(coder, second, share=0)
            yield from ((head.ideal_bits + coder.ideal_bits) / 8 for coder in coders)


class _OwnPacker(Packer):
    library: Own

    def joined_sizes(self, joins: Joins) -> Iterator[float]:
        # Its round trip has been checked on each item by itself.
        compress = self.library.codec.compress
        return (len(compress(first + second)) for first, seconds in joins for second in seconds)

    def check_reach(self, longest: bytes) -> None:
        # It states no window, so try it on noise.
        if len(longest) > _reach(_SMALLEST_WINDOW_BYTES):
            noise = hashlib.shake_128().digest(len(longest) * _SPARE_PARTS // (_SPARE_PARTS - 1))
            if self._notices_copy(noise[:_PROBE_BYTES]) and not self._notices_copy(noise):
                raise ValueError(
                    f"an item has {len(longest):,} bytes, which is beyond the compressor's window,"
                    " so a near-copy of it could seem unrelated: leave the compressor out, to use"
                    " the default distance"
                )

    def _notices_copy(self, raw: bytes) -> bool:
        return self.size(raw + raw) < (1 + _BLIND_SHARE) * self.size(raw)


PACKERS = {
    "lz4": Packer(LZ4, _reach(LZ4.window_bytes - 1)),
    "zstd": _ZstdPacker(ZSTD, ZSTD.window_bytes // 2),
    "zlib": _DeflatePacker(ZLIB, _reach(_SMALLEST_WINDOW_BYTES)),
    "bz2": Packer(BZ2, BZ2.window_bytes // 2 - 100),  # One block must hold both items.
    "lzma": Packer(LZMA, LZMA.window_bytes // 8),  # Its tables take ten times the pair.
    "mixing": _MixingPacker(),
}


class CompressedItems(NamedTuple):
    """Some items, each with its payload."""

    raws: Sequence[bytes]
    sizes: Sequence[float]


def packer_for(compressor: object, n_jobs: int | None) -> Packer:
    """What measures with the compressor of that name, or with the user's object."""
    if isinstance(compressor, str):
        check_choice("compressor", compressor, PACKERS)
        return PACKERS[compressor]
    if isinstance(compressor, LanguageModel):
        return _LanguageModelPacker(compressor.with_jobs(n_jobs))
    return _OwnPacker(Own(compressor), 0)


def pack_each(packer: Packer, raws: Sequence[bytes]) -> CompressedItems:
    """Compress each item by itself."""
    return CompressedItems(raws, [packer.size(raw) for raw in raws])


def packed_distances(
    packer: Packer, rows: CompressedItems, columns: CompressedItems
) -> NDArray[np.float64]:
    """(C(xy) - min(C(x), C(y))) / max(C(x), C(y)) for a tile, with x the longer of each pair."""
    joined = _joined_in_order(packer, rows, columns)
    joined = joined + (joined if rows is columns else _joined_in_order(packer, columns, rows)).T
    # Even a bare payload has block headers, which would make any two short items seem alike.
    overhead = packer.size(b"x") - 1
    larger = np.maximum.outer(rows.sizes, columns.sizes) - overhead
    distances = (joined - np.minimum.outer(rows.sizes, columns.sizes)) / np.maximum(larger, 1)
    empty = [np.array([not raw for raw in side.raws]) for side in (rows, columns)]
    distances[np.logical_xor.outer(*empty)] = 1
    return np.asarray(np.clip(distances, 0, 1))


def _joined_in_order(
    packer: Packer, firsts: CompressedItems, seconds: CompressedItems
) -> NDArray[np.float64]:
    """C(xy) where x goes before y, and 0 elsewhere. Neither of two equal items goes first."""
    keys = [(len(raw), raw) for raw in seconds.raws]
    ordered = np.array([[key < (len(raw), raw) for key in keys] for raw in firsts.raws])

    def joins() -> Joins:
        for first, later in zip(firsts.raws, ordered.tolist(), strict=True):
            if partners := list(itertools.compress(seconds.raws, later)):
                yield first, partners
                advance(len(partners) / ordered.size)

    joined = np.zeros(ordered.shape)
    joined[ordered] = list(packer.joined_sizes(joins()))
    return joined
