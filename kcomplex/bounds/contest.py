"""The contest of compressors for one block."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.policy import NAMED, Standings, entrants
from kcomplex.coding.coder import Code, Coder
from kcomplex.coding.ledger import fill_ledger
from kcomplex.compressors.compressor import Compressor, Job, Setting
from kcomplex.compressors.language_model.model import LanguageModel
from kcomplex.compressors.libraries import Own
from kcomplex.data.blocks import NOTHING, Block
from kcomplex.data.given import Given
from kcomplex.data.value import Kind
from kcomplex.io.archives import SIGNATURE_BYTES, compressed_format
from kcomplex.model.model import Family
from kcomplex.runtime.options import EFFORTS, Effort, check_choice
from kcomplex.runtime.progress import Tracker
from kcomplex.witness.header import UNKNOWN, begin_block
from kcomplex.witness.methods import OWN_COMPRESSOR, method_named
from kcomplex.witness.proof import checksum, decode_block
from kcomplex.witness.symmetric import SYMMETRIC, triangle_of


class ContestOptions(NamedTuple):
    """How each block is to be measured."""

    effort: Effort = "default"
    compressor: object = None
    keep_code: bool = True
    verify: bool = False
    trace: bool = False  # Whether to find the bits spent at each position.
    unpack: bool = True  # False for what has been unpacked already.


class Entry(NamedTuple):
    """One compressor's code for a block."""

    code: Code
    method: str
    ledger: NDArray[np.float64] | None = None  # Bits by value or by byte, if traced.
    member_bits: dict[str, float] | None = None


class Outcome(NamedTuple):
    """The shortest code for one block."""

    method: str
    code: Code  # Without its bytes, unless `ContestOptions.keep_code`.
    ideal_bits: float
    candidates: dict[str, int]
    size_bytes: int
    checksum: int
    costs: NDArray[np.float64] | None = None
    member_bits: dict[str, float] | None = None  # If it was traced, and unpacked.


def check_options(options: ContestOptions) -> ContestOptions:
    """Refuse an unknown effort or compressor before any work is done."""
    check_choice("effort", options.effort, EFFORTS)
    if isinstance(options.compressor, str):
        check_choice("compressor", options.compressor, NAMED)
    elif not isinstance(options.compressor, LanguageModel | None):
        Own(options.compressor)
    return options


def measure_block(block: Block, given: Given, options: ContestOptions) -> Outcome:
    """Try the compressors that the options allow and the probes favour; keep the shortest code."""
    entries = _contest(block, given, options)
    if options.unpack and options.compressor is None and not block.start:
        entries[0] = _noting_packed(block, entries[0])
    code, method = entries[0][:2]
    shortest = {entry.method: entry.code for entry in reversed(entries)}
    least = min(each.ideal_bits for each in shortest.values())
    ideal_bits = least - math.log2(
        sum(2 ** (least - each.ideal_bits) for each in shortest.values())
    )
    if options.verify:
        _verify(block, code, given, options)
    head, payload = (code.head, bytes(code.payload)) if options.keep_code else (b"", b"")
    return Outcome(
        method=method,
        code=code._replace(head=head, payload=payload),
        ideal_bits=ideal_bits,
        candidates={name: shortest[name].bits for name in reversed(shortest)},
        size_bytes=block.data.raw.size,
        checksum=checksum(block) if options.keep_code else 0,
        costs=_costs(block, given, entries) if options.trace else None,
        member_bits=entries[0].member_bits,
    )


def _noting_packed(block: Block, entry: Entry) -> Entry:
    """The method says if a packed file was measured as its bytes."""
    if entry.member_bits is not None or block.data.kind is not Kind.BYTES:
        return entry
    name = compressed_format(block.data.raw[:SIGNATURE_BYTES].tobytes())
    return entry._replace(method=f"{entry.method}, {name} left packed") if name else entry


def _contest(block: Block, given: Given, options: ContestOptions) -> list[Entry]:
    """The entries with the given data and without, shortest first."""
    if isinstance(options.compressor, LanguageModel):
        return _beside_model(block, given, options, options.compressor)
    entries = _enter(block, given, options)
    if given.raw.size and options.compressor is None and entries[0].code.bits > 64:
        # Given data can mislead a compressor, and K(x | y) should never come out above K(x).
        entries += _enter(block, Given(), options)
    return sorted(entries, key=lambda entry: entry.code.bits)


def _beside_model(
    block: Block, given: Given, options: ContestOptions, model: LanguageModel
) -> list[Entry]:
    """The usual contest and then a language model, which takes nearly all of the time."""
    contexts = [given.raw, NOTHING] if given.raw.size else [NOTHING]
    with Tracker(False, len(contexts), "") as tracker:
        with tracker.portion(0):
            entries = _contest(block, given, options._replace(compressor=None))
        for context in contexts if block.data.values.size else []:
            job = Job(block.data, context, bits_to_beat=entries[0].code.bits)
            with tracker.portion(1):
                if entry := _write(block, job, OWN_COMPRESSOR, model, options):
                    entries = sorted([*entries, entry], key=lambda entry: entry.code.bits)
    return entries


def _enter(block: Block, given: Given, options: ContestOptions) -> list[Entry]:
    """Each code that was made, with its method in words and its ledger, shortest first."""
    if not block.data.values.size:
        return [Entry(begin_block(block, None).finish(), "empty")]
    job = Job(block.data, given.raw, options.effort, given_parts=given.parts)
    if options.compressor is not None:
        own = not isinstance(options.compressor, str)
        name = OWN_COMPRESSOR if own else str(options.compressor)
        entry = _write(
            block, job, name, Own(options.compressor) if own else method_named(name), options
        )
        if entry is None:
            raise ValueError(
                f"the compressor {name!r} has no code for this data: leave the choice open"
            )
        return [entry]
    entries, standings = [], Standings()
    for name in entrants(job, options.effort, standings):
        if name == "unpacking" and not options.unpack:
            continue
        if entry := _write(block, job, name, method_named(name), options):
            standings[name] = min(entry.code.bits, standings.get(name, entry.code.bits))
            entries.append(entry)
    entries += _triangle_entries(block, options.effort)
    return sorted(entries, key=lambda entry: entry.code.bits)


def _triangle_entries(block: Block, effort: Effort) -> Iterator[Entry]:
    """A symmetric matrix also enters as its triangle."""
    if (triangle := triangle_of(block.data)) is None:
        return
    job, standings = Job(triangle.folded(block.data)), Standings()
    for name in entrants(job, effort, standings):
        triangle.opening(coder := begin_block(block, SYMMETRIC.name), name)
        if method := _write_by(coder, job, method_named(name)):
            code = coder.finish()
            standings[name] = min(code.bits, standings.get(name, code.bits))
            yield Entry(code, f"one triangle of a symmetric matrix: {method}")


def _write(
    block: Block, job: Job, name: str, compressor: Compressor | Family, options: ContestOptions
) -> Entry | None:
    coder = begin_block(block, name)
    if options.trace:
        coder.open_ledger(block.data.raw.size)
    if (method := _write_by(coder, job, compressor)) is None:
        return None
    ledger = coder.ledger() if options.trace else None
    ledger = ledger if ledger is not None and ledger.size else None
    return Entry(coder.finish(), method, ledger, job.member_bits if name == "unpacking" else None)


def _write_by(coder: Coder, job: Job, method: Compressor | Family) -> str | None:
    """A family competes with its shortest two-part code."""
    if not isinstance(method, Family):
        return method.write(coder, job)
    if not (fits := method.fits(job.data, job.effort)):
        return None
    model, traced = min(fits, key=lambda fit: fit.bits).model, coder.tape(0).ledger.size > 0
    model.write(coder)
    model_bits = coder.ideal_bits
    model.encode(coder, job.data)
    costs = model.costs(job.data, model_bits, coder.ideal_bits - model_bits) if traced else None
    if costs is not None:
        fill_ledger(coder, costs)
    return model.description


def _costs(block: Block, given: Given, entries: list[Entry]) -> NDArray[np.float64]:
    """The winner's bits by value.

    A library cannot say where its bits go, so they are shared out as the best adaptive code's are.
    """
    data, bits = block.data, entries[0].code.bits
    if not data.values.size:
        return np.zeros(0)
    if all(entry.ledger is None for entry in entries):
        entries = _enter(block, given, ContestOptions(compressor="mixing", trace=True))
    costs = next(entry.ledger for entry in entries if entry.ledger is not None)
    if costs.size != data.values.size and data.kind is Kind.TEXT:
        costs = np.add.reduceat(costs, np.flatnonzero(data.raw & 0xC0 != 0x80))
    return np.asarray(costs.reshape(data.values.size, -1).sum(axis=1) * (bits / costs.sum()))


def _verify(block: Block, code: Code, given: Given, options: ContestOptions) -> None:
    head = (block.whole, block.data.big_endian) if block.start else None
    setting = Setting(UNKNOWN, given if given.raw.size else None, options.compressor)
    coder = Coder(code.content)
    found = decode_block(coder, head, block.start, setting, 1 << 62).data
    same = found.form == block.data.form and np.array_equal(found.raw, block.data.raw)
    if not same or coder.finish().bits != code.bits:
        raise RuntimeError("a code did not decode to its data: this is a fault in kcomplex")
