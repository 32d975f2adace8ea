"""The compressor for bytes that hold an array: sound, pictures, .npy files and raw samples."""

from dataclasses import dataclass

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.compressor import Compressor, Job, Setting, decoded
from kcomplex.compressors.signals.strides import likely_layouts
from kcomplex.data.value import Data, Kind
from kcomplex.io.headers import SampleLayout, headed_layout

_MIN_RAW_BYTES = 768  # Fewer do not show their stride.
_NOT_ASCII = np.array([byte not in b"\t\n\r" and not 32 <= byte < 127 for byte in range(256)])
# Limits on the bits a byte that the probe foretells. Past them the byte mixer nearly always wins.
_MOST_RATE = 7.9
_MOST_OVER_RIVAL, _THOROUGH_OVER_RIVAL = 1.15, 2.0
_SMALL_BYTES = 1 << 14  # Fewer take no time to try.


@dataclass(frozen=True)
class Container(Compressor):
    """The array by the codes for series and images, and the other bytes by the byte mixer."""

    conditional: bool = False  # Whether the samples of given files help to predict.

    def suits(self, job: Job) -> bool:
        return bool(_layouts(job))

    def write(self, coder: Coder, job: Job) -> str | None:
        if not (layouts := _layouts(job)):
            return None
        from kcomplex.compressors.signals.files import write_file

        return write_file(coder, job, layouts, job.given_parts if self.conditional else None)

    def read(self, coder: Coder, setting: Setting) -> Data:
        from kcomplex.compressors.signals.files import read_file

        require(setting.form.kind is Kind.BYTES, "it is for bytes")
        given = setting.given_parts if self.conditional else None
        return decoded(setting.form, read_file(coder, setting.form.size, given))


def _layouts(job: Job) -> list[SampleLayout]:
    if job.data.kind is not Kind.BYTES:
        return []
    raw = job.data.raw
    if layout := headed_layout(raw):
        return [layout]
    if raw.size < _MIN_RAW_BYTES or job.counts @ _NOT_ASCII < raw.size // 50:
        return []
    thorough = job.effort == "best" or raw.size < _SMALL_BYTES
    rival_rate = (
        (_THOROUGH_OVER_RIVAL if thorough else _MOST_OVER_RIVAL) * job.bits_to_beat / raw.size
    )
    return likely_layouts(raw, min(_MOST_RATE, rival_rate))


CONTAINER, GIVEN_CONTAINER = Container(), Container(conditional=True)
