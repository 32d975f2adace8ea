"""A FASTA file as its bases, and all that surrounds them: lines, titles, case and other letters.

Any bytes have a code here, but only DNA has a short one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.ledger import close_ledger, fill_ledger
from kcomplex.compressors.genomes.bases import code_bases
from kcomplex.compressors.mixing.mixer import read_bytes, write_bytes

_LINE_FEED, _RETURN, _CASE = 10, 13, 32
_NOT_A_BASE = 4
_FEW_NUMBERS = 96  # More than these are worth the mixer.
_NO_BYTES = np.zeros(0, np.uint8)

Bytes = NDArray[np.uint8]
Table = NDArray[np.int64]


class FastaParts(NamedTuple):
    """A file taken apart. Each table has a row for each run."""

    lines: Table  # (1 + length, or 0 for a title; how many such lines). Empty for one bare line.
    returns: bool  # Whether lines end in CRLF.
    titles: Bytes  # With their line ends.
    lower: Table  # (Letters since the last run, length), of lower case.
    others: Table  # The same, and then the byte, of a letter that is no base.
    rna: bool
    bases: Bytes  # 0 to 3 for A, C, G and T: a base's complement is 3 less it.
    places: NDArray[np.bool_]  # Which bytes of the file they are. A decoder is not told.


def write(coder: Coder, raw: Bytes, given: Bytes) -> bool:
    """Code the bytes, unless they hold no bases."""
    parts, traced = _taken_apart(raw), close_ledger(coder)
    if not parts.bases.size:
        return False
    _code_surroundings(coder, raw.size, parts)
    surrounding_bits = coder.ideal_bits
    coder.open_ledger(parts.bases.size if traced else 0)
    code_bases(coder, parts.bases, _taken_apart(given).bases)
    if traced:
        _charge(coder, parts.places, surrounding_bits)
    return True


def read(coder: Coder, size_bytes: int, given: Bytes) -> Bytes:
    """Decode what `write` wrote."""
    parts = _code_surroundings(coder, size_bytes, _taken_apart(_NO_BYTES))
    raw, is_letter = _frame(parts, size_bytes)
    count = int(np.count_nonzero(is_letter))
    is_other = _marked(parts.others, count)
    bases = np.zeros(count - np.count_nonzero(is_other), np.uint8)
    letters = np.empty(count, np.uint8)
    letters[~is_other] = _alphabet(parts.rna)[code_bases(coder, bases, _taken_apart(given).bases)]
    letters[is_other] = np.repeat(parts.others[:, 2].astype(np.uint8), parts.others[:, 1])
    letters[_marked(parts.lower, count)] |= _CASE
    raw[is_letter] = letters
    return raw


def _alphabet(rna: bool) -> Bytes:
    return np.frombuffer(b"ACGU" if rna else b"ACGT", np.uint8)


def _taken_apart(raw: Bytes) -> FastaParts:
    ends = np.flatnonzero(raw == _LINE_FEED)
    returns = bool(ends.size and ends[0] and (raw[ends - 1] == _RETURN).all())
    starts = np.concatenate([[0], ends + 1])
    lengths = np.append(ends - returns, raw.size) - starts
    is_title = np.zeros(starts.size, np.bool_)
    is_title[:-1] = np.isin(raw[starts[:-1]], list(b">;"))
    in_title = np.repeat(is_title, np.diff(starts, append=raw.size))
    places = ~in_title
    places[ends] = places[ends - returns] = False

    letters = raw[places]
    is_lower = (letters >= ord("a")) & (letters <= ord("z"))
    letters -= is_lower * np.uint8(_CASE)
    rna = np.count_nonzero(letters == ord("U")) > np.count_nonzero(letters == ord("T"))
    ranks = np.full(256, _NOT_A_BASE, np.uint8)
    ranks[_alphabet(bool(rna))] = range(4)
    bases = ranks[letters]
    is_base = bases != _NOT_A_BASE
    places[places.copy()] = is_base

    kinds, counts = _runs(np.where(is_title, 0, lengths + 1))
    return FastaParts(
        lines=np.column_stack([kinds, counts])[: kinds.size * (ends.size > 0)],
        returns=returns,
        titles=raw[in_title],
        lower=_spans(is_lower.view(np.uint8))[:, :2],
        others=_spans(np.where(is_base, np.int16(0), letters + np.int16(256))),
        rna=bool(rna),
        bases=bases[is_base],
        places=places,
    )


def _runs(values: NDArray[Any]) -> tuple[Table, Table]:
    """The value and the length of each run."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: values.size])
    return values[starts].astype(np.int64), np.diff(starts, append=values.size)


def _spans(values: NDArray[Any]) -> Table:
    """For each run that is not zero: the zeros before it, its length, and its low byte."""
    kinds, lengths = _runs(values)
    gaps = np.append(0, np.where(kinds, 0, lengths)[:-1])[: kinds.size]
    return np.column_stack([gaps, lengths, kinds & 255]).compress(kinds != 0, axis=0)


def _marked(spans: Table, count: int) -> NDArray[np.bool_]:
    lengths = spans[:, :2].reshape(-1)
    require(lengths.sum() <= count, "a run is too long")
    lengths = np.append(lengths, count - lengths.sum())
    return np.repeat(np.arange(lengths.size) % 2 == 1, lengths)


def _frame(parts: FastaParts, size_bytes: int) -> tuple[Bytes, NDArray[np.bool_]]:
    """The file with its titles and line ends in place, and where its letters go."""
    raw = np.zeros(size_bytes, np.uint8)
    if not parts.lines.size:
        return raw, np.ones(size_bytes, np.bool_)
    require(1 < parts.lines[:, 1].sum() <= size_bytes + 1, "the lines do not fit")
    kinds = np.repeat(parts.lines[:, 0], parts.lines[:, 1])
    title_sizes = np.diff(np.flatnonzero(parts.titles == _LINE_FEED), prepend=-1)
    is_title, sizes = kinds == 0, kinds + parts.returns
    fitting = title_sizes.size == is_title.sum() and title_sizes.sum() == parts.titles.size
    require(fitting and not is_title[-1], "the titles do not fit")
    sizes[is_title], sizes[-1] = title_sizes, kinds[-1] - 1
    require(sizes.sum() == size_bytes, "the lines do not fit")
    is_letter, ends = np.repeat(~is_title, sizes), np.cumsum(sizes)[~is_title][:-1] - 1
    raw[~is_letter] = parts.titles
    raw[ends - parts.returns], raw[ends] = _RETURN, _LINE_FEED
    is_letter[ends] = is_letter[ends - parts.returns] = False
    return raw, is_letter


def _code_surroundings(coder: Coder, size_bytes: int, parts: FastaParts) -> FastaParts:
    lines = _code_table(coder, parts.lines, size_bytes + 1)
    returns = bool(lines.size) and coder.flag(parts.returns, odds_against=7)
    titles = _NO_BYTES
    if not lines[:, 0].all():
        title_bytes = coder.natural(parts.titles.size - 1) + 1
        require(title_bytes <= size_bytes, "the titles do not fit")
        titles = _code_bytes(coder, parts.titles, title_bytes)
    lower = _code_table(coder, parts.lower, size_bytes)
    others = _code_table(coder, parts.others, size_bytes)
    rna = coder.flag(parts.rna, odds_against=15)
    return FastaParts(lines, returns, titles, lower, others, rna, parts.bases, parts.places)


def _code_table(coder: Coder, table: Table, most_rows: int) -> Table:
    rows, columns = coder.natural(len(table)), table.shape[1]
    require(rows <= most_rows, "there are too many runs")
    if rows * columns > _FEW_NUMBERS:
        width = coder.uniform(max(int(table.max(initial=0)).bit_length() - 1, 0) // 8, 4) + 1
        digits = table.astype(">u4").reshape(-1, 1).view(np.uint8)[:, -width:].reshape(-1)
        words = np.zeros((rows * columns, 4), np.uint8)
        coded = _code_bytes(coder, digits, rows * columns * width, columns * width)
        words[:, -width:] = coded.reshape(-1, width)
        return words.view(">u4").astype(np.int64).reshape(rows, columns)
    numbers = [coder.natural(number) for number in table.ravel().tolist() or [0] * rows * columns]
    require(max(numbers, default=0) < 1 << 32, "a run is too long")
    return np.array(numbers, np.int64).reshape(rows, columns)


def _code_bytes(coder: Coder, raw: Bytes, size_bytes: int, stride: int = 0) -> Bytes:
    if coder.decoding:
        return read_bytes(coder, size_bytes)
    write_bytes(coder, raw, stride=stride)
    return raw


def _charge(coder: Coder, places: NDArray[np.bool_], surrounding_bits: float) -> None:
    """Move the ledger from bases to bytes. The others share the bits of the surroundings."""
    by_base = coder.ledger()
    others = places.size - by_base.size
    by_base[0] -= surrounding_bits if others else 0
    costs = np.full(places.size, surrounding_bits / max(others, 1))
    costs[places] = by_base
    fill_ledger(coder, costs)
