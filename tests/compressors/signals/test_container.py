import io
import wave

import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

import kcomplex as kc
from kcomplex.compressors.compressor import Job
from kcomplex.compressors.signals.container import CONTAINER
from kcomplex.data.value import as_data
from tests.laws import check_damaged, check_witness

RNG = np.random.default_rng(0)
SOUND = 6000 * np.sin(np.arange(1500)[:, None] ** 1.1 / [20, 33]) + RNG.normal(0, 9, (1500, 2))
Y, X = np.mgrid[:60, :52]
GREY = (128 + 70 * np.sin(X / 4 + Y / 11) * np.cos(X * X / 300) + RNG.normal(0, 1, X.shape)).astype(
    "u1"
)
COLOUR = np.dstack([GREY, GREY // 2, 250 - GREY])


def saved(save):
    stream = io.BytesIO()
    save(stream)
    return stream.getvalue()


def wav(samples):
    return saved(lambda stream: wavfile.write(stream, 8000, samples))


def packed24(samples):
    return samples.astype("<i4").reshape(-1, 1).view("u1")[:, :3].tobytes()


def wav24(stream):
    with wave.open(stream, "wb") as file:
        file.setparams((2, 3, 8000, 0, "NONE", ""))
        file.writeframes(packed24(SOUND * 50))


def picture(pixels, kind="PPM"):
    return saved(lambda stream: Image.fromarray(pixels).save(stream, kind))


def npy(array):
    return saved(lambda stream: np.save(stream, array))


FILES = {
    "WAV: 16 bits": wav(SOUND.astype("i2")),
    "WAV: 8 bits": wav((SOUND[:, 0] / 64 + 128).astype("u1")),
    "WAV: 24 bits": saved(wav24),
    "WAV: floats": wav(np.rint(SOUND).astype("f4") / 32768),
    "WAV: cut short": wav(SOUND.astype("i2"))[:-1001],
    "WAV: with a trailer": wav(SOUND.astype("i2")) + b"LIST\x0c\0\0\0INFOINAMtune",
    "PGM: 8 bits": picture(GREY),
    "PGM: a comment": b"P5 # of 3 kinds\n52\t60\n255\n" + GREY.tobytes(),
    "PGM: 16 bits": b"P5\n52 60\n65535\n" + (GREY.astype("u2") * 3).astype(">u2").tobytes(),
    "PPM: colour": picture(COLOUR),
    "PBM: padded rows": picture(np.kron(GREY, np.ones((3, 3), "u1")) > 128),
    "BMP: colour": picture(COLOUR, "BMP"),
    ".npy: decimals": npy(SOUND.round(1)),
    ".npy: Fortran order": npy(np.asfortranarray(SOUND.astype(">i4"))),
    ".npy: complex": npy(SOUND.astype("f4").view("c8")),
    ".npy: picture": npy(COLOUR),
    "raw int16: stereo": SOUND.astype("i2").tobytes(),
    "raw int16: big-endian": SOUND[:, 0].astype(">i2").tobytes(),
    "raw int24: from mid-sample": packed24(SOUND[:, 0] * 50)[1:],
    "raw float32: from mid-sample": SOUND[:, 0].astype("f4").tobytes()[3:],
    "raw float64: decimals": SOUND[:, 0].round(1).tobytes()[5:],
    "raw float64: whole numbers": np.rint(SOUND[:, 0]).tobytes(),
    "raw uint8: picture": COLOUR.tobytes()[100:],
}


@pytest.mark.parametrize("name", FILES)
def test_files_are_recognised_and_decode_to_their_bytes(name):
    found = kc.complexity(FILES[name])
    assert found.method.endswith(name.partition(":")[0])
    check_witness(found.witness, FILES[name])


def test_a_file_costs_its_array_and_its_header():
    for name, array in (".npy: decimals", SOUND.round(1)), ("PPM: colour", COLOUR):
        assert kc.complexity(FILES[name]).bits < kc.complexity(array).bits + 300


def test_a_raw_picture_has_its_rows_found():
    clouds = RNG.normal(0, 0.6, (90, 70)).cumsum(axis=0).cumsum(axis=1) + 128
    assert "pixels" in kc.complexity(clouds.astype("u1").tobytes()[33:]).method


@pytest.mark.parametrize("name", ["WAV: 24 bits", "PGM: 8 bits", "PBM: padded rows"])
def test_surprisal_is_by_byte(name):
    raw = bytearray(FILES[name])
    raw[-500] ^= 0xA5
    costs = kc.surprisal(bytes(raw))
    assert costs.shape == (len(raw),)
    assert abs(int(costs[-900:].argmax()) - 400) < 3


@pytest.mark.parametrize("raw", [b"P5", b"RIFF", b"BM is a text. " * 99, RNG.bytes(5000)])
def test_other_bytes_are_left_alone(raw):
    assert not CONTAINER.suits(Job(as_data(raw)))


@pytest.mark.parametrize("name", ["WAV: 16 bits", "PPM: colour", "BMP: colour", ".npy: decimals"])
def test_a_damaged_header_costs_bits_and_no_more(name):
    rng = np.random.default_rng(0)
    for _ in range(12):
        raw = bytearray(FILES[name][:500])
        raw[rng.integers(2, 80 if "npy" in name else 12 if "PPM" in name else 44)] = rng.choice(
            list(b"\0\1\3019 ")
        )
        check_witness(kc.complexity(bytes(raw)).witness, bytes(raw))


@pytest.mark.parametrize("name", ["WAV: 24 bits", "PBM: padded rows"])
def test_damaged_codes_end_cleanly(name):
    check_damaged(kc.complexity(FILES[name][:600], compressor="container").witness.code)
