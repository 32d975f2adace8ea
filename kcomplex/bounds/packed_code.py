"""The code of the method for packed bytes.

    code    = [given-flag] group-count piece-count* payload-size payload
    payload = piece* recipe

A piece is a whole code by itself, of up to a block of one group, padded to whole bytes.
"""

import collections

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.contest import ContestOptions, Outcome, measure_block
from kcomplex.bounds.packed_costs import RunningBits, running_bits, share_out
from kcomplex.bounds.packed_groups import Groups
from kcomplex.coding.coder import Coder, DamagedCodeError, require
from kcomplex.coding.ledger import fill_ledger
from kcomplex.compressors.compressor import Job, Setting, code_raw_size, decoded
from kcomplex.compressors.packed.limits import Allowance, UnpackError
from kcomplex.compressors.packed.members import describe, unpack
from kcomplex.compressors.packed.recipe_code import RecipeWriter, rebuild
from kcomplex.data.blocks import input_blocks
from kcomplex.data.given import Given, as_given
from kcomplex.data.value import Data, Form, Kind
from kcomplex.runtime.progress import Tracker
from kcomplex.witness.header import UNKNOWN
from kcomplex.witness.proof import decode_block, whole_block

_WITHIN = object()  # Stands as `using` while a piece is read, which may not be packed in turn.
_LEAST_NAMED_SHARE = 0.05  # A method is named if it made this much of the code.


def write_packed(coder: Coder, job: Job) -> str | None:
    """Code the job's bytes as a recipe and contents; None if nothing in them unpacks."""
    raw = job.data.raw
    root = unpack(raw.tobytes())
    if not root.streams:
        return None
    groups, recipe = Groups(root), Coder()
    writer = RecipeWriter(recipe, groups.number)
    writer.write(root)
    options = ContestOptions(job.effort, trace=coder.tape(0).ledger.size > 0, unpack=False)
    outcomes, spent = _measure(groups.contents(writer.groups), _unpacked(job.given), options)
    code_raw_size(coder, job.data.form, raw.size)
    coder.flag(job.given.size > 0, odds_against=3)
    coder.natural(len(outcomes))
    for pieces in outcomes:
        coder.natural(len(pieces) - 1)
    codes = [*(piece.code for pieces in outcomes for piece in pieces), recipe.finish()]
    payload = b"".join(code.content for code in codes)
    coder.payload(payload, coder.natural(len(payload)))
    if options.trace:
        by_byte, job.member_bits = share_out(root, writer.pieces, spent, coder.ideal_bits)
        fill_ledger(coder, by_byte)
    return describe(root) + _methods([piece for pieces in outcomes for piece in pieces])


def read_packed(coder: Coder, setting: Setting) -> Data:
    """Decode what `write_packed` wrote."""
    require(setting.form.kind is not Kind.ARRAY, "it is for bytes and text")
    require(setting.using is not _WITHIN, "unpacked content is packed again")
    size_bytes = code_raw_size(coder, setting.form)
    given = _unpacked(setting.given_bytes) if coder.flag(odds_against=3) else Given()
    counts = [coder.natural() + 1 for _ in range(coder.natural())]
    rest = np.frombuffer(coder.payload(b"", coder.natural()), np.uint8)
    within = Setting(UNKNOWN, given if given.raw.size else None, _WITHIN)
    room_bytes, groups = size_bytes + Allowance(size_bytes).left_bytes, []
    for count in counts:
        groups.append(group := bytearray())
        for _ in range(count):
            piece = Coder(rest)
            raw = decode_block(piece, None, 0, within, room_bytes).data.raw
            require(raw.size, "a group is empty")
            group += raw.data
            room_bytes, rest = room_bytes - raw.size, rest[-(-piece.finish().bits // 8) :]
    try:
        return decoded(setting.form, rebuild(Coder(rest), groups, size_bytes))
    except UnpackError as error:
        raise DamagedCodeError(f"the code is damaged: {error}") from None


def _unpacked(given: NDArray[np.uint8]) -> Given:
    """What given bytes hold, since it is contents that resemble each other."""
    if not given.size:
        return Given()
    members = list(unpack(given.tobytes()).walk(set()))
    joined = b"".join(member.rest for member in members if member.hint != "opaque")
    known = as_given(joined).window(UNKNOWN, 0)
    pictures = [each.hint.from_raw(each.rest) for each in members if isinstance(each.hint, Form)]
    return known._replace(parts=tuple(pictures) or known.parts)


def _measure(
    contents: list[tuple[Data, bool]], given: Given, options: ContestOptions
) -> tuple[list[list[Outcome]], list[list[RunningBits]]]:
    """By group and piece, the outcome and where its bits go."""
    found: list[list[Outcome]] = []
    spent: list[list[RunningBits]] = []
    with Tracker(False, sum(data.raw.size for data, _ in contents), "") as tracker:
        for data, promising in contents:
            found.append([])
            spent.append([])
            chosen = options if promising else options._replace(effort="fast", trace=False)
            for block in input_blocks(data):
                with tracker.portion(block.data.raw.size):
                    outcome = measure_block(whole_block(block.data), given, chosen)
                found[-1].append(outcome._replace(costs=None))
                spent[-1] += [running_bits(outcome)] if options.trace else []
    return found, spent


def _methods(pieces: list[Outcome]) -> str:
    bits = collections.Counter[str]()
    for piece in pieces:
        bits[piece.method.partition(",")[0]] += piece.code.bits
    least = _LEAST_NAMED_SHARE * bits.total()
    names = [name for name, count in bits.most_common(3) if count >= least and name != "stored"]
    return f", by {' + '.join(names)}" if names else ""
