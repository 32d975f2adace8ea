import json
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kcomplex.io.documents import read_document
from planted.sources import flipped, markov_chain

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


def test_fasta_is_its_bases_however_it_is_wrapped(kcomplex):
    bases = "".join("ACGT"[each] for each in markov_chain(3000, 1, 4).values)
    Path("line.txt").write_text(bases)
    lines = [">one, with spaces", *textwrap.wrap(bases[:2000], 60), ">two", bases[2000:].lower()]
    Path("genes.fa").write_bytes("\r\n".join([*lines, ""]).encode())
    plain = json.loads(kcomplex("structure", "line.txt", "--json").out)
    found = json.loads(kcomplex("structure", "genes.fa", "--json", "--denoise", "out.fa").out)
    assert (found["read_as"], found["best"]) == ("fasta", plain["best"])
    assert Path("out.fa").read_bytes() == Path("genes.fa").read_bytes()
    out = kcomplex("select", "genes.fa", "--model", "markov").out
    assert "order 1 over 4 symbols, in 2 sequences" in out


def test_a_quotation_is_no_fasta(kcomplex):
    Path("mail.txt").write_text("> Are you there?\nYes, I am.\n")
    assert json.loads(kcomplex("structure", "mail.txt", "--json").out)["read_as"] == "symbols"


def test_codes_that_are_equal_as_numbers_stay_different_symbols(kcomplex):
    Path("codes.csv").write_text("01\n1\n001\n" * 30)
    assert "over 3 symbols" in kcomplex("select", "codes.csv", "--model", "markov").out
