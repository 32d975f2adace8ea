"""The two codes that need no model: the bytes themselves, and a place in the given data."""

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.compressor import Compressor, Job, Setting, code_raw_size, decoded
from kcomplex.data.value import Data

_SHORT_BYTES = 16  # Up to here it matters that a payload starts on a whole byte.


class Stored(Compressor):
    """The raw bytes, which cap every bound at the raw size and a header."""

    def write(self, coder: Coder, job: Job) -> str:
        raw = job.data.raw
        self._code(coder, raw.data, code_raw_size(coder, job.data.form, raw.size))
        return "stored"

    def read(self, coder: Coder, setting: Setting) -> Data:
        size_bytes = code_raw_size(coder, setting.form)
        return decoded(setting.form, self._code(coder, b"", size_bytes))

    @staticmethod
    def _code(coder: Coder, raw: bytes | memoryview, size_bytes: int) -> bytes | memoryview:
        if size_bytes > _SHORT_BYTES:
            return coder.payload(raw, size_bytes)
        return coder.uniform(int.from_bytes(raw), 256**size_bytes).to_bytes(size_bytes)


class Copied(Compressor):
    """Data that stands, whole, somewhere in the given data."""

    def suits(self, job: Job) -> bool:
        return job.given.size >= job.data.raw.size

    def write(self, coder: Coder, job: Job) -> str | None:
        raw = job.data.raw
        start = job.given.tobytes().find(raw.data)
        if start < 0:
            return None
        code_raw_size(coder, job.data.form, raw.size)
        coder.uniform(start, job.given.size - raw.size + 1)
        return "copy"

    def read(self, coder: Coder, setting: Setting) -> Data:
        given, size_bytes = setting.given_bytes, code_raw_size(coder, setting.form)
        require(size_bytes <= given.size, "it copies more than was given")
        start = coder.uniform(0, given.size - size_bytes + 1)
        return decoded(setting.form, given[start : start + size_bytes])


STORED, COPIED = Stored(), Copied()
