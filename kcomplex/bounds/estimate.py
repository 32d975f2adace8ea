"""`complexity` and `surprisal`."""

import collections
import functools
import io
import itertools
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.contest import ContestOptions, Outcome, check_options, measure_block
from kcomplex.bounds.folder import Folder, as_folder, is_folder
from kcomplex.bounds.policy import wants_table_code
from kcomplex.compressors.language_model.model import LanguageModel
from kcomplex.compressors.libraries import Own
from kcomplex.compressors.packed.listing import Listed
from kcomplex.data.blocks import (
    Block,
    input_blocks,
    input_size,
    start_bytes,
)
from kcomplex.data.exceptions import LastDigits
from kcomplex.data.given import Given, as_given
from kcomplex.data.layers import Reshaped
from kcomplex.data.spelling import BigIntegers
from kcomplex.data.tables import as_stacked, column_by_column, table_columns
from kcomplex.data.typed import DataLayer
from kcomplex.data.value import Data, Kind, as_data, at_precision
from kcomplex.runtime.options import Effort, check_choice
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.witness.layers import inside_bits, layer_head
from kcomplex.witness.methods import method_named
from kcomplex.witness.proof import Seal, Witness, two_part_witness

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTSIDE = "(other)"  # Among members, this stands for names, headers and recipes.
_COLUMNS, _TABLE = "column by column", "table"
_LEAST_PART_BITS = 32  # A whole code, with its header and padding, is hardly ever shorter.


@dataclass(frozen=True, repr=False)
class Lengths:
    """The figures of an estimate, without the code that proves them.

    Attributes
    ----------
    bits : int
        The length of the shortest code found: an upper bound on K(data | given).
    ideal_bits : float
        -log2 of the sum of 2^-length over the methods tried, with lengths unrounded. It ranks short
        strings finely, and is not itself the length of a code.
    raw_bits : int
        The size of the bytes, of the text in UTF-8, or of the array in memory.
    method : str
        What gave the shortest code.
    candidates : dict
        The bits of each method that was tried on all the data, shortest first.
    """

    bits: int
    ideal_bits: float
    raw_bits: int
    method: str
    candidates: dict[str, int]

    def __repr__(self) -> str:
        conditional = ", conditional on it" if self.method.startswith(Own.name) else ""
        return (
            f"Estimate({self.bits:,} bits of {self.raw_bits:,} raw, by {self.method}{conditional})"
        )

    def to_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        names = "bits", "ideal_bits", "raw_bits", "method"
        return {name: getattr(self, name) for name in names} | {"candidates": dict(self.candidates)}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the methods side by side, against the raw size."""
        from kcomplex.plots.estimates import plot_methods

        return plot_methods(self, ax)


@dataclass(frozen=True, repr=False)
class Estimate(Lengths):
    """An upper bound on Kolmogorov complexity: its `Lengths`, and the `witness` that proves it."""

    witness: Witness = field(compare=False)


class Task(NamedTuple):
    """One block, with the part of the given data that it sees."""

    block: Block
    given: Given
    copied_bytes: int | None = None  # For a folder's block: the size of its duplicate files.


def complexity(
    data: object,
    *,
    given: object = None,
    effort: Effort = "default",
    compressor: object = None,
    precision: float | None = None,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> Estimate:
    """Bound the Kolmogorov complexity of `data` by the shortest code that we can find for it.

    Parameters
    ----------
    data : bytes, str, Path, array, list, Series or frame
        A str is the text itself. For a file or a folder, pass a `pathlib.Path`. A packed file,
        such as a gzip, zip or PNG, is measured as its content and a recipe that rebuilds it. A
        frame, of pandas, Polars or Arrow, is measured with its names, types and index.
    given : optional
        Data of any of those kinds that the decoder gets for free, to bound K(data | given). It
        serves as bytes to copy, and as values to predict from, at any shift. Several arrays may be
        given as a list or tuple, or as the columns of a matrix or frame.
    effort : {"fast", "default", "best"}
        The libraries at their quick levels; the mixer and whatever probes favour; or everything,
        with a larger mixer.
    compressor : str or object, optional
        Use only "lz4", "zstd", "zlib", "bz2", "lzma", "brotli" or "mixing", or your own object
        with `compress` and `decompress`, whose round trip is checked. A `LanguageModel` joins the
        usual methods instead; where it wins, the bound is conditional on it.
    precision : float, optional
        Measure an array of numbers only to the nearest multiple of this. The witness decodes to the
        rounded values.
    progress : bool or callable
        True draws a bar on long work; a function is called with (done, total).
    n_jobs : int, optional
        Workers for the blocks of data over 32 MiB, and a language model's threads. The result
        does not depend on it.

    Examples
    --------
    >>> import kcomplex as kc
    >>> estimate = kc.complexity(bytes(1_000_000))
    >>> estimate.bits < 64, estimate.witness.decode() == bytes(1_000_000)
    (True, True)
    """
    known = None if given is None else as_given(given)
    data, options = _opened(data, precision), ContestOptions(effort, compressor)
    outcomes = _measure(data, known, options, progress, n_jobs)[0]
    lengths = total_lengths(outcomes)
    heads = [zlib.crc32(layer_head(Listed()))] if isinstance(data, Folder) else []
    seal = Seal(
        bits=lengths.bits,
        size_bytes=lengths.raw_bits // 8,
        checksums=(*heads, *(outcome.checksum for outcome in outcomes)),
        conditional=known is not None,
        given_checksum=None if known is None else zlib.crc32(known.raw.data),
    )
    if isinstance(compressor, LanguageModel) and compressor.method in lengths.method:
        seal = seal._replace(language_model=(compressor.description, compressor.digest))
    code = b"".join(part for each in outcomes for part in (each.code.head, each.code.payload))
    estimate = Estimate(**vars(lengths), witness=Witness(code, seal))
    if not (isinstance(data, Data) and data.layers):
        return estimate
    estimate = _after(estimate, [layer_code(layer, effort) for layer in data.layers])
    if compressor is not None:
        return estimate
    rivals = []
    if (apart := column_by_column(data)) is not None:
        rivals.append(replace(complexity(apart, effort=effort), method=_COLUMNS))
    if wants_table_code(data, effort):
        rivals += _table_codes(as_stacked(data), effort)
    candidates = estimate.candidates | {each.method: each.bits for each in rivals}
    return replace(
        min([estimate, *rivals], key=lambda each: each.bits),
        raw_bits=estimate.raw_bits,  # The size in memory is the matrix's, whichever code wins.
        candidates=dict(sorted(candidates.items(), key=lambda item: item[1])),
    )


def _table_codes(data: Data, effort: Effort) -> Iterator[Estimate]:
    """A frame under the best model of its columns, if there is one."""
    for model in method_named(_TABLE).propose(data, "fast", np.random.default_rng(0)):
        witness = two_part_witness(model, data.bare, _TABLE, conditional=False)
        bare = Estimate(witness.bits, float(witness.bits), 0, _TABLE, {}, witness)
        yield _after(bare, [layer_code(layer, effort) for layer in data.layers])


def layer_code(layer: DataLayer, effort: Effort = "default") -> Witness:
    """The code of a layer and its parts, in whole bytes. It goes before that of the values."""
    wholes: list[Witness | None] = []
    for part in layer.parts:
        bits = inside_bits(part)
        whole = None if bits <= _LEAST_PART_BITS else _part_code(layer, part, effort)
        wholes.append(whole if whole and 8 * len(whole.code) < bits else None)
    head = layer_head(layer, [whole is None for whole in wholes])
    code = Witness(head, Seal(8 * len(head), 0, (zlib.crc32(head),)))
    for whole in filter(None, wholes):
        code = whole.after(code)
    return code


def _part_code(layer: DataLayer, part: Data, effort: Effort) -> Witness:
    if not isinstance(layer, LastDigits):
        return complexity(part, effort=effort).witness
    # They have no pattern unless values repeat, and a contest would take longer than many fits.
    codes = (complexity(part, compressor=name, effort="fast") for name in ("stored", "zstd"))
    return min(codes, key=lambda each: each.bits).witness


def _after(estimate: Estimate, codes: Sequence[Witness]) -> Estimate:
    witness = functools.reduce(Witness.after, reversed(codes), estimate.witness)
    assert witness.seal is not None
    more = witness.bits - estimate.bits
    return Estimate(
        bits=witness.bits,
        ideal_bits=estimate.ideal_bits + more,
        raw_bits=8 * witness.seal.size_bytes,
        method=estimate.method,
        candidates={name: bits + more for name, bits in estimate.candidates.items()},
        witness=witness,
    )


def _opened(data: object, precision: float | None) -> object:
    """A file stays as it is, to be read block by block. Nothing is kept, so nothing is copied."""
    if precision is not None:
        return at_precision(data, precision)
    if is_folder(data):
        return Folder(data)
    return data if isinstance(data, os.PathLike | io.BufferedReader) else as_data(data, copy=False)


def surprisal(
    data: object,
    *,
    given: object = None,
    effort: Effort = "default",
    compressor: object = None,
    precision: float | None = None,
    by: Literal["position", "member"] | None = None,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> Any:
    """The bits spent at each byte, character or array value. They sum to `complexity`'s bits.

    The first position also bears the header. Where the shortest code cannot say where its bits go,
    as a library's cannot, they are shared out as the best adaptive code spends its own. In a
    packed file, each member's bits lie over the bytes that hold it.

    With `by="member"`, which is the only way for a folder, the result is a dict of bits by the name
    of each file within, and "(other)" has the rest. The other parameters are those of `complexity`.

    Examples
    --------
    >>> import kcomplex as kc
    >>> bits = kc.surprisal("tick tock " * 40 + "boom")
    >>> bool(bits[-4] > 20 * bits[-5])
    True
    """
    known = None if given is None else as_given(given)
    if by is not None:
        check_choice("by", by, ("member",) if is_folder(data) else ("position", "member"))
    options = ContestOptions(effort, compressor, keep_code=False, trace=True)
    data = _opened(data, precision)
    outcomes, shape = _measure(data, known, options, progress, n_jobs)
    if by == "member" or isinstance(data, Folder):
        if isinstance(data, Data) and data.layers:
            raise ValueError('by="member" is for bytes, text, a file or a folder')
        return member_bits(outcomes)
    costs = np.concatenate([each.costs for each in outcomes if each.costs is not None])
    if not (isinstance(data, Data) and data.layers):
        return costs.reshape(shape)
    whole = complexity(data, given=given, effort=effort, compressor=compressor, n_jobs=n_jobs)
    return _by_item(data, costs.reshape(shape), whole, effort)


def _by_item(
    data: Data, costs: NDArray[np.float64], whole: Estimate, effort: Effort
) -> NDArray[np.float64]:
    """The costs of the plain values, as those of the user's items. All share the layers' bits."""
    if whole.method == _COLUMNS and costs.size:
        columns = table_columns(data) or []
        costs = np.column_stack([surprisal(each, effort=effort) for each in columns])
    elif isinstance(data.layers[-1], BigIntegers):
        starts = np.append(0, np.flatnonzero(data.values[:-1] == ord("\n")) + 1)
        costs = np.add.reduceat(costs, starts)
    if isinstance(data.layers[0], Reshaped):
        costs = costs.reshape(data.layers[0].parts[0].values)
    if costs.sum() > whole.bits:
        return np.asarray(costs * (whole.bits / costs.sum()))
    return np.asarray(costs + (whole.bits - costs.sum()) / max(costs.size, 1))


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


def _measure(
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
