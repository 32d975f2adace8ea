import io
import struct
import wave

import numpy as np
import pytest
from scipy.io import wavfile

from kcomplex.io.sound import read_sound, sound_bytes
from tests.laws import assert_same

RNG = np.random.default_rng(0)


def wav(octets, width, channels=1, encoding=1):
    with wave.open(stream := io.BytesIO(), "wb") as file:
        file.setparams((channels, width, 8000, 0, "NONE", ""))
        file.writeframes(octets)
    return stream.getvalue()[:20] + struct.pack("<H", encoding) + stream.getvalue()[22:]


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("shape", [(51,), (50, 2), (50, 6)])
def test_samples_read_back_and_are_written_in_the_same_form(dtype, shape):
    samples = RNG.uniform(0, 99, shape).astype(dtype)
    wavfile.write(stream := io.BytesIO(), 8000, samples)
    assert_same(read_sound(stream.getvalue()), samples)
    written = sound_bytes(stream.getvalue(), samples[::-1])
    assert_same(wavfile.read(io.BytesIO(written))[1], samples[::-1])


def test_24_bits_are_not_rescaled():
    samples = np.array([[-(2**23), 2**23 - 1], [-1, 5]], np.int32)
    raw = wav(b"".join(int(each).to_bytes(3, "little", signed=True) for each in samples.flat), 3, 2)
    assert_same(read_sound(raw), samples)
    assert sound_bytes(raw, samples) == raw


@pytest.mark.parametrize(
    ("encoding", "levels"),
    [(7, {0: -32124, 0x80: 32124, 0xFE: 8, 0xFF: 0}), (6, {0: -5504, 0xAA: 32256, 0xD5: 8})],
)
def test_g711_is_expanded(encoding, levels):
    raw = wav(bytes(range(256)), 1, encoding=encoding)
    samples = read_sound(raw)
    assert {code: samples[code] for code in levels} == levels
    assert_same(read_sound(sound_bytes(raw, samples + 1)), samples)


def test_a_cut_file_is_refused_and_one_from_a_pipe_is_read_whole():
    raw = wav(bytes(200), 2)
    with pytest.raises(ValueError, match="cut short: it has 90 of its 100"):
        read_sound(raw[:-20])
    for unset in (0, 0x7FFFF000, 0xFFFFFFFF):
        assert read_sound(raw[:40] + struct.pack("<I", unset) + raw[44:]).size == 100


def test_damaged_headers_give_samples_or_a_value_error():
    raw, refused = wav(bytes(60), 2), 0
    for place in range(48):
        for damaged in (
            raw[:place],
            *(raw[:place] + bytes([b]) + raw[place + 1 :] for b in (0, 255)),
        ):
            try:
                read_sound(damaged)
            except ValueError:
                refused += 1
    assert 48 < refused < 3 * 48
