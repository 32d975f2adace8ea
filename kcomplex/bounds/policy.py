"""Who enters the contest, and when. The contestants know nothing of each other.

An effort plays the rounds of the lower efforts first, so best <= default <= fast on any input.
Within a round the quick methods go first, since their lengths tell the slow ones when to stay out.
The margins were tuned on assorted files and seeded arrays, none of them in the benchmarks.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.compressor import Job
from kcomplex.compressors.libraries import BROTLI, ZSTD
from kcomplex.data.shapes import picture_of
from kcomplex.data.symbols import may_be_symbols
from kcomplex.data.tables import is_frame_data
from kcomplex.data.value import Data, Kind
from kcomplex.io.archives import SIGNATURE_BYTES, compressed_format
from kcomplex.runtime.options import EFFORTS, Effort
from kcomplex.witness.methods import FAMILIES, method_named

Standings = dict[str, int]  # The bits of each method so far, by name.

_LEAST_BITS = 64  # The adaptive codes' header and first symbols take about this much.
_TINY_BYTES = 512  # Below this a library's tables and block headers outweigh what it finds.
_SMALL_BYTES = 1 << 14
_PROSE_BYTES = range(96, 1 << 13)
_LARGE_BYTES = 1 << 23  # Above this the strong levels are left to the best effort.
_FAST_VALUES = 1 << 20  # More are too slow for a kernel at the fast effort.
_FAMILY_VALUES = 1 << 17
_FEW_SYMBOLS = 20
_TABLE_ROWS = 8
# The search for a table's model takes some ten times as long as the adaptive codes do.
_TABLE_CELLS = {"fast": 0, "default": 1 << 18, "best": 1 << 22}
_STRONG_GAIN = 1.15  # What a strong level may gain over quick zstd, where a mixer gains little.
_BROTLI_GAIN = 1.2  # What its strong level may gain over its quick one, on short prose.
_MIXER_WASTE = 0.04  # The most that a mixer loses on data that counting describes in full.
_MIXER_GAIN = 8  # The most that a mixer gains over quick zstd on data that follows a rule.
_NOISY_RATE = 6.5  # Bits a byte. Above it, samples of a signal are mostly noise.
_PHOTOGRAPH_RATE = 2.5  # Bits a value. Drawings and enlarged pictures take fewer.
_FEW_REPEATS = 0.05
_SPECIALISTS = ("signal", "image", "container")  # Where they win, the mixer has little to learn.


class Entrant(NamedTuple):
    """A method, and when it is worth its time."""

    name: str
    wanted: Callable[[Job, Standings], bool]
    once: bool = False  # Whether its code is the same at every effort.


def entrants(job: Job, effort: Effort, standings: Standings) -> Iterator[str]:
    """The methods to try, in order, with `job` set for each. The caller keeps `standings`."""
    for job.effort in EFFORTS[: EFFORTS.index(effort) + 1]:
        for name, wanted, once in ROUNDS[job.effort]:
            job.bits_to_beat = min(standings.values(), default=math.inf)
            if not (once and name in standings) and wanted(job, standings):
                yield name


def wants_table_code(data: Data, effort: Effort) -> bool:
    """Whether this is a frame of several columns, and of a size that is worth the search."""
    if not is_frame_data(data):
        return False
    rows, width = data.form.shape
    return rows >= _TABLE_ROWS and width > 1 and rows * width <= _TABLE_CELLS[effort]


def _unless_unpacked(entrant: Entrant) -> Entrant:
    """Once a file's contents have been coded, its packed bytes have nothing more to give."""
    return entrant._replace(
        wanted=lambda job, bits: (
            bits.get("unpacking", math.inf) > job.bits_to_beat and entrant.wanted(job, bits)
        )
    )


def _always(job: Job, standings: Standings) -> bool:
    return True


def _suited(name: str, wanted: Callable[[Job, Standings], bool], *, once: bool = False) -> Entrant:
    """An entrant whose own probe must also take the data for its kind."""
    return Entrant(
        name, lambda job, bits: wanted(job, bits) and method_named(name).suits(job), once
    )


def _not_compressed(job: Job, standings: Standings) -> bool:
    """A search for rules would take longer on a small packed file than all of its content."""
    return compressed_format(job.data.raw[:SIGNATURE_BYTES].tobytes()) is None


def _unsolved(job: Job, standings: Standings) -> bool:
    """A ruled or constant string is already shorter than an adaptive code could make it."""
    return job.bits_to_beat > _LEAST_BITS + job.data.raw.size.bit_length()


def _few_values(job: Job, standings: Standings) -> bool:
    return job.data.values.size <= _FAST_VALUES


def _few_symbols(job: Job) -> bool:
    return bool(np.count_nonzero(job.counts) <= _FEW_SYMBOLS)


def _small(job: Job, standings: Standings) -> bool:
    return job.data.raw.size < _SMALL_BYTES


def _not_tiny(job: Job, standings: Standings) -> bool:
    return job.data.raw.size + job.given.size >= _TINY_BYTES


def _short_prose(job: Job, standings: Standings) -> bool:
    """Brotli's dictionary of words can be worth more than a mixer learns from so little."""
    raw = job.data.raw
    if raw.size not in _PROSE_BYTES or not 0.1 < job.counts[ord(" ")] / raw.size < 0.3:
        return False
    return 8 * len(BROTLI.pack(raw.data, b"", "fast")) < _BROTLI_GAIN * job.bits_to_beat


def _wide_numbers(job: Job, standings: Standings) -> bool:
    """Long arrays of wide numbers are where the libraries are at their worst."""
    values = job.data.values
    return values.itemsize >= 4 and values.size >= 1 << 10 and job.bits_to_beat >= _LEAST_BITS


def _quick_counting(job: Job, standings: Standings) -> bool:
    wide = job.data.raw.size != job.data.values.size
    return _few_values(job, standings) and (wide or _few_symbols(job))


def _counting(job: Job, standings: Standings) -> bool:
    if job.data.raw.size != job.data.values.size or _few_symbols(job):
        return True
    least_bits = job.byte_entropy_bits + 4 * np.count_nonzero(job.counts)
    return bool(least_bits < (1 + _MIXER_WASTE) * job.bits_to_beat)


def _strong_level(job: Job, standings: Standings) -> bool:
    """The strong levels are worth their time only where repeats are all there is to find."""
    if not _TINY_BYTES <= (size_bytes := job.data.raw.size) <= _LARGE_BYTES:
        return False
    quick_bits = standings["zstd"]
    margin = _STRONG_GAIN if 100 * quick_bits > 8 * size_bytes else 3
    return quick_bits < margin * job.bits_to_beat and quick_bits < 0.97 * job.byte_entropy_bits


def _mixing(job: Job, standings: Standings) -> bool:
    from kcomplex.compressors.mixing.mixer import SAMPLE_BYTES, sampled_bits

    size_bytes, leader = job.data.raw.size, min(standings, key=standings.__getitem__)
    quick_bits = min(standings.get("zstd", math.inf), standings["stored"])
    if size_bytes > 1000 and not _unsolved(job, standings):
        return False
    if leader == "rule" and _MIXER_GAIN * job.bits_to_beat < min(quick_bits, size_bytes):
        return False
    # Where given values help more than given bytes, the mixer would take ten times as long to lose.
    if leader.startswith("given") and job.data.values.size > _FAMILY_VALUES:
        return False
    if _is_noisy_picture(job, standings, leader):
        return False
    specialist = leader in _SPECIALISTS
    noise = quick_bits > 0.999 * standings["stored"]
    if size_bytes < (2 if specialist else 8) * SAMPLE_BYTES or job.given.size:
        return leader != "dna" or size_bytes < _SMALL_BYTES
    if leader == "dna" or not (specialist or noise):
        return leader != "dna"
    # Samples are worth their time for what looks like noise, or what a specialist has shrunk.
    if (sampled := sampled_bits(job)) is None:
        return True
    sample, bits = sampled
    # The whole teaches the mixer more than samples do, unless there is little to learn.
    rate = bits / sample.size
    learnt = 1 if rate > (_NOISY_RATE if specialist else 8) else (0.97 if specialist else 0.85)
    # Samples hide the far repeats. Zstd's gain on the whole shows those, and the learning too.
    quick_rate = min(8, 8 * len(ZSTD.pack(sample.data, b"", "fast")) / sample.size)
    return bool(rate * min(learnt * size_bytes, quick_bits / quick_rate) < job.bits_to_beat)


def _is_noisy_picture(job: Job, standings: Standings, leader: str) -> bool:
    """The mixer is 1% to 9% behind on photographs, and on noise in which nothing repeats."""
    data = job.data
    if picture_of(data.form.shape) is None or job.given.size or may_be_symbols(data):
        return False
    if job.bits_to_beat < _PHOTOGRAPH_RATE * data.values.size:
        return False
    plain = leader == "image" or standings.get("zstd", 0) >= 0.97 * job.byte_entropy_bits
    return plain and _repeated_share(data.raw[: 1 << 22]) < _FEW_REPEATS


def _repeated_share(raw: NDArray[np.uint8]) -> float:
    """Of the runs of eight bytes that vary, as in a copied part. Zstd's length does not show it."""
    words = np.sort(np.ndarray(raw.size - 7, np.uint64, raw, strides=(1,)))
    flat = words == words >> np.uint64(24) | words << np.uint64(40)
    return np.count_nonzero((words[1:] == words[:-1]) & ~flat[1:]) / words.size


def _given(job: Job, standings: Standings) -> bool:
    return bool(job.given_parts) and job.bits_to_beat > _LEAST_BITS


def _given_in_step(job: Job, standings: Standings) -> bool:
    """Bytes or text are taken to run beside other bytes or text only if they are as many."""
    size, is_array = job.data.values.size, job.data.kind is Kind.ARRAY
    return _given(job, standings) and any(
        is_array or part.kind is Kind.ARRAY or part.values.size == size for part in job.given_parts
    )


def _given_quickly(job: Job, standings: Standings) -> bool:
    few = _given_in_step(job, standings) and _few_values(job, standings)
    return few and job.symbols is not None and job.symbols.alphabet.size <= _FEW_SYMBOLS


def _given_few_values(job: Job, standings: Standings) -> bool:
    return _given(job, standings) and _few_values(job, standings)


def _family(job: Job, standings: Standings) -> bool:
    """Adaptive codes are rarely beaten, except on short arrays and small alphabets."""
    short = job.data.values.size <= _FAMILY_VALUES
    return short and (job.data.form.is_numeric or _few_symbols(job))


# The methods that `compressor=` may name.
NAMED = (
    "stored", "copy", "rule", "zstd", "signal", "image", "bilevel", "container", "dna",
    "mixing", "counting", "lz4", "zlib", "bz2", "lzma", "brotli", "unpacking",
)  # fmt: skip
ROUNDS: dict[Effort, tuple[Entrant, ...]] = {
    "fast": (
        Entrant("stored", _always),
        _suited("copy", _always),
        _suited("rule", _not_compressed),
        Entrant("zstd", _not_tiny),
        Entrant("signal", _wide_numbers),
        _suited("bilevel", _few_values),
        Entrant("counting", _quick_counting),
        Entrant("lz4", lambda job, bits: _small(job, bits) and _not_tiny(job, bits)),
        Entrant("zlib", _small),
        _suited("given counting", _given_quickly),
    ),
    "default": (
        *(_suited(f"given {name}", _given) for name in ("signal", "image", "bilevel")),
        Entrant("given container", _given),
        _suited("given counting", _given_in_step, once=True),
        _suited("given histogram", _given_few_values),
        _suited("signal", lambda job, _: job.bits_to_beat >= _LEAST_BITS),
        _suited("image", _always),
        _suited("bilevel", _always, once=True),
        _suited("unpacking", _unsolved),
        _unless_unpacked(Entrant("container", _always)),
        _unless_unpacked(_suited("dna", _unsolved)),
        _unless_unpacked(Entrant("mixing", _mixing)),
        Entrant("brotli", _short_prose),
        Entrant("counting", _counting, once=True),
        *(Entrant(name, _strong_level) for name in ("bz2", "lzma", "zstd")),
    ),
    "best": (
        *(Entrant(f"given {name}", _given) for name in ("signal", "image", "container")),
        Entrant("rule", _always, once=True),
        Entrant("signal", lambda job, _: job.bits_to_beat >= _LEAST_BITS),
        _suited("unpacking", _always),
        *(Entrant(name, _always) for name in ("image", "container", "mixing")),
        Entrant("counting", _always, once=True),
        Entrant("lz4", _always),
        Entrant("zlib", _always),
        *(Entrant(name, _always, once=True) for name in ("bz2", "lzma")),
        Entrant("zstd", _always),
        Entrant("brotli", _small),
        *(Entrant(name, _family) for name in FAMILIES if name != "rule"),
    ),
}
