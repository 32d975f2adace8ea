"""The method for packed bytes: a recipe, and contents that go back into the contest."""

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Compressor, Job, Setting
from kcomplex.compressors.packed.signatures import may_be_packed
from kcomplex.data.value import Data, Kind


class Unpacking(Compressor):
    """Sees through gzip, zip, PNG, base64 and the like, wherever they lie and however they nest."""

    def suits(self, job: Job) -> bool:
        return job.data.kind is not Kind.ARRAY and may_be_packed(job.data.raw)

    def write(self, coder: Coder, job: Job) -> str | None:
        from kcomplex.bounds.packed_code import write_packed

        return None if job.data.kind is Kind.ARRAY else write_packed(coder, job)

    def read(self, coder: Coder, setting: Setting) -> Data:
        from kcomplex.bounds.packed_code import read_packed

        return read_packed(coder, setting)


UNPACKING = Unpacking()
