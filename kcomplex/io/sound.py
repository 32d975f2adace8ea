"""The samples of a WAV file at their own depth, and the same file with other samples."""

import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.io.headers import A_LAW, IEEE, MU_LAW, PCM, TYPES, SampleLayout, wav_header

SOUND = re.compile(rb"(RIF[FX]|RF64)....WAVE", re.DOTALL)


def read_sound(raw: bytes) -> NDArray[Any]:
    """Samples by time and then channel. Those of µ-law and A-law are expanded to 16 bits."""
    encoding, layout = _layout(raw)
    samples = layout.values(np.frombuffer(raw, np.uint8))
    samples = _g711_levels(encoding)[samples] if encoding in (A_LAW, MU_LAW) else samples
    return samples[:, 0] if samples.shape[1] == 1 else samples


def sound_bytes(original: bytes, samples: NDArray[Any]) -> bytes:
    """The original file, with as many other samples in the place of its own."""
    encoding, layout = _layout(original)
    if encoding in (A_LAW, MU_LAW):
        levels, codes = np.unique(_g711_levels(encoding).astype(int), return_index=True)
        samples = codes[np.searchsorted((levels[1:] + levels[:-1]) / 2, samples)]
    elif layout.type == "i3":
        samples = np.clip(samples, -(1 << 23), (1 << 23) - 1)
    octets = layout.octets(np.ascontiguousarray(samples, layout.dtype))
    return original[: layout.start] + octets.tobytes() + original[layout.stop :]


def _layout(raw: bytes) -> tuple[int, SampleLayout]:
    try:
        encoding, layout, sized = wav_header(raw)
    except (struct.error, ValueError):
        raise ValueError("it is not a readable WAV file: its header is cut or damaged") from None
    companded = encoding in (A_LAW, MU_LAW) and layout.type == "u1"
    if not (companded or encoding in (PCM, IEEE)) or layout.type not in TYPES:
        raise ValueError(f"its samples are in WAV's encoding {encoding}: save it as PCM")
    frames, channels = layout.shape
    present = (len(raw) - layout.start) // (channels * layout.width)
    if sized and present < frames:
        raise ValueError(f"the WAV file is cut short: it has {present:,} of its {frames:,} samples")
    return encoding, layout._replace(shape=(min(frames, present), channels))


def _g711_levels(encoding: int) -> NDArray[np.int16]:
    """The level of each code, by ITU-T G.711."""
    codes = np.arange(256) ^ (0xFF if encoding == MU_LAW else 0x55)
    segment, step = codes >> 4 & 7, codes & 15
    if encoding == MU_LAW:
        sizes = (8 * step + 132 << segment) - 132
        return np.asarray(np.where(codes & 128, -sizes, sizes), np.int16)
    sizes = np.where(segment, 16 * step + 264 << np.maximum(segment - 1, 0), 16 * step + 8)
    return np.where(codes & 128, sizes, -sizes).astype(np.int16)
