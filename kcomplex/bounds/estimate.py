"""`complexity`: the shortest code for the values, after those of their layers."""

import functools
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kcomplex.bounds.contest import ContestOptions
from kcomplex.bounds.folder import Folder
from kcomplex.bounds.policy import wants_table_code
from kcomplex.bounds.result import Estimate
from kcomplex.bounds.tasks import measure, opened, total_lengths
from kcomplex.compressors.language_model.model import LanguageModel
from kcomplex.compressors.packed.listing import Listed
from kcomplex.data.exceptions import LastDigits
from kcomplex.data.given import as_given
from kcomplex.data.tables import as_stacked, column_by_column
from kcomplex.data.typed import DataLayer
from kcomplex.data.value import Data
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import Progress
from kcomplex.witness.layers import inside_bits, layer_head
from kcomplex.witness.methods import method_named
from kcomplex.witness.proof import Seal, Witness, two_part_witness

BY_COLUMNS, _TABLE = "column by column", "table"
_LEAST_PART_BITS = 32  # A whole code, with its header and padding, is hardly ever shorter.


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
    data, options = opened(data, precision), ContestOptions(effort, compressor)
    outcomes = measure(data, known, options, progress, n_jobs)[0]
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
        rivals.append(replace(complexity(apart, effort=effort), method=BY_COLUMNS))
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
