"""Measuring an input block by block, and adding up the blocks' figures."""

import collections
import functools
import io
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kcomplex.bounds.contest import ContestOptions, Outcome, check_options, measure_block
from kcomplex.bounds.folder import Folder, as_folder, is_folder
from kcomplex.bounds.result import Lengths
from kcomplex.compressors.language_model.model import LanguageModel
from kcomplex.data.blocks import (
    Block,
    input_blocks,
    input_size,
    start_bytes,
)
from kcomplex.data.given import Given
from kcomplex.data.value import Data, Kind, as_data, at_precision
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker

OUTSIDE = "(other)"  # Among members, this stands for names, headers and recipes.


class Task(NamedTuple):
    """One block, with the part of the given data that it sees."""

    block: Block
    given: Given
    copied_bytes: int | None = None  # For a folder's block: the size of its duplicate files.


def opened(data: object, precision: float | None) -> object:
    """A file stays as it is, to be read block by block. Nothing is kept, so nothing is copied."""
    if precision is not None:
        return at_precision(data, precision)
    if is_folder(data):
        return Folder(data)
    return data if isinstance(data, os.PathLike | io.BufferedReader) else as_data(data, copy=False)


def measure(
    data: object,
    given: Given | None,
    options: ContestOptions,
    progress: Progress,
    n_jobs: int | None,
) -> tuple[list[Outcome], tuple[int, ...]]:
    """Each block's outcome, and the shape of one figure a position."""
    if isinstance(options.compressor, LanguageModel):
        options = options._replace(compressor=options.compressor.with_jobs(n_jobs))
    work = functools.partial(run_task, check_options(options))
    shape: tuple[int, ...] = (-1,)
    if isinstance(data, Data):
        shape = data.values.shape if data.kind is Kind.ARRAY else shape
    size = data.size_bytes if isinstance(data, Folder) else input_size(data)
    with Tracker(progress, size, "Measuring") as tracker:
        outcomes = parallel_map(
            work,
            block_tasks(data, given),
            n_jobs=n_jobs,
            tracker=tracker,
            units=lambda task: task.block.data.values.size,
        )
        return list(outcomes), shape


def block_tasks(source: object, given: Given | None) -> Iterator[Task]:
    """The work of measuring one input, read as it is asked for."""
    plain = zip(input_blocks(source), itertools.repeat(None))
    for block, copied_bytes in source.blocks() if isinstance(source, Folder) else plain:
        place = start_bytes(block.whole, block.start)
        yield Task(block, given.window(block.data.form, place) if given else Given(), copied_bytes)


def run_task(options: ContestOptions, task: Task) -> Outcome:
    """Measure one block, in whichever thread or process."""
    block, given, copied_bytes = task
    outcome = measure_block(block, given, options)
    return outcome if copied_bytes is None else as_folder(outcome, block, copied_bytes)


def member_bits(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """The bits of each member of a traced input; together, they are the input's."""
    found = collections.defaultdict[str, float](float)
    for outcome in outcomes:
        for name, bits in (outcome.member_bits or {}).items():
            found[name] += bits
    rest = total_lengths(outcomes).bits - sum(found.values())
    found[OUTSIDE] += rest
    return dict(found)


def total_lengths(outcomes: Sequence[Outcome]) -> Lengths:
    """The figures for an input, from those of its blocks."""

    def joined(lengths: list[int]) -> int:
        return sum(bits + -bits % 8 for bits in lengths[:-1]) + lengths[-1]

    method = " + ".join(dict.fromkeys(outcome.method for outcome in outcomes))
    candidates = {
        name: joined([outcome.candidates[name] for outcome in outcomes])
        for name in outcomes[0].candidates
        if all(name in outcome.candidates for outcome in outcomes)
    }
    bits = joined([outcome.code.bits for outcome in outcomes])
    return Lengths(
        bits=bits,
        ideal_bits=sum(outcome.ideal_bits for outcome in outcomes),
        raw_bits=8 * sum(outcome.size_bytes for outcome in outcomes),
        method=method,
        candidates=dict(sorted(({method: bits} | candidates).items(), key=lambda item: item[1])),
    )
