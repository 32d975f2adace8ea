"""DNA and RNA, as FASTA or as plain letters. Its parts load only when they are needed."""

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Compressor, Job, Setting, code_raw_size, decoded
from kcomplex.data.blocks import NOTHING
from kcomplex.data.value import Data, Kind

_LETTERS = b"ACGTUNacgtun\r\n"
_LEAST_BYTES = 48
_PIECES, _PIECE_BYTES = 16, 64


class Dna(Compressor):
    """Bases under a model of their own, apart from titles, line ends, case and other letters."""

    def suits(self, job: Job) -> bool:
        raw = job.data.raw
        return raw.size >= _LEAST_BYTES and _is_letters(job.data) and _looks_like_bases(raw)

    def write(self, coder: Coder, job: Job) -> str | None:
        from kcomplex.compressors.genomes import fasta

        if not _is_letters(job.data):
            return None
        code_raw_size(coder, job.data.form, job.data.raw.size)
        helped = coder.flag(job.given.size > 0 and _looks_like_bases(job.given), odds_against=3)
        return "DNA" if fasta.write(coder, job.data.raw, job.given if helped else NOTHING) else None

    def read(self, coder: Coder, setting: Setting) -> Data:
        from kcomplex.compressors.genomes import fasta

        size_bytes = code_raw_size(coder, setting.form)
        given = setting.given_bytes if coder.flag(odds_against=3) else NOTHING
        return decoded(setting.form, fasta.read(coder, size_bytes, given))


def _is_letters(data: Data) -> bool:
    return data.kind is not Kind.ARRAY or data.values.itemsize == 1


def _looks_like_bases(raw: NDArray[np.uint8]) -> bool:
    """Whether most letters are bases. Where titles start the file, they may take up more."""
    pieces = raw[: raw.size - raw.size % _PIECES].reshape(_PIECES, -1)
    sample = pieces[:, :_PIECE_BYTES].tobytes()
    share = 0.6 if sample.startswith((b">", b";")) else 0.1
    few_others = len(sample.translate(None, _LETTERS)) < share * len(sample)
    return few_others and len(set(sample.upper()) & set(b"ACGTU")) > 2


DNA = Dna()
