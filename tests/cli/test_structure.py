import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kcomplex.io.documents import read_document
from planted.sources import flipped

CORPORA = Path(__file__).parents[2] / "corpora"


def test_a_line_of_symbols_gives_one_verdict_however_it_was_saved(kcomplex):
    raw = (CORPORA / "markov.txt").read_bytes()[:5000]
    Path("clean.txt").write_bytes(raw)
    Path("saved.txt").write_bytes(b"\xef\xbb\xbf" + raw + b"\r\n")
    status, out, _ = kcomplex("structure", "clean.txt", "--plot", "out.png")
    assert (status, "of order 2" in out or "depth 2" in out) == (0, True)
    assert kcomplex("structure", "saved.txt").out == out


def test_an_image_is_drawn_and_denoised(kcomplex):
    clean = np.hypot(*np.mgrid[-32:32, -32:32]) < 20
    Image.fromarray(flipped(clean, 0.1).values).save("noisy.png")
    status, out, _ = kcomplex(
        "structure", "noisy.png", "--json", "--denoise", "clean.png", "--plot", "out.png"
    )
    assert (status, json.loads(out)["best"]["family"]) == (0, "ball")
    assert np.sum(np.asarray(Image.open("clean.png")) != clean) < 60


def test_a_sound_keeps_its_rate_and_type(kcomplex):
    noisy = read_document((CORPORA / "signal.wav").read_bytes())
    assert (
        kcomplex(
            "structure", CORPORA / "signal.wav", "--denoise", "out.wav", "--plot", "out.svg"
        ).status
        == 0
    )
    clean = read_document(Path("out.wav").read_bytes())
    assert clean.original[:44] == noisy.original[:44]  # The header.
    assert (clean.values.dtype, clean.values.shape) == (noisy.values.dtype, noisy.values.shape)
    assert np.diff(clean.values).std() < np.diff(noisy.values).std()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "missing: No such file"),
        (["."], "Is a directory"),
        (["empty"], "empty: data is empty"),
        (["in.pgm", "--denoise", "in.pgm"], "is also an input"),
        (["in.pgm", "--denoise", "out.jpg"], "give a name that ends in .png"),
        (["in.pgm", "--family", "zip"], "choose from"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(kcomplex, arguments, cause):
    Path("empty").touch()
    Path("in.pgm").write_bytes(b"P5 1 1 255\n\0")
    status, out, err = kcomplex("structure", *arguments)
    assert (status, out, err.count("\n"), cause in err) == (1, "", 1, True)
    assert sorted(path.name for path in Path().iterdir()) == ["empty", "in.pgm"]
