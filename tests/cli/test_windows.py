import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import wavfile

import kcomplex as kc

WALKS = np.random.default_rng(0).integers(-9, 10, (600, 8)).cumsum(axis=0).astype("i2")


def test_a_tables_columns_are_profiled_written_and_drawn(kcomplex):
    frame = pd.DataFrame({"=a": WALKS[:, 0] / 10, "$b$": WALKS[:, 1]})
    frame.to_csv("in.csv")
    options = "--window", 200, "--step", 150, "--levels", 3, "--csv", "out.csv", "--plot", "out.png"
    status, out, _ = kcomplex("estimate", "in.csv", *options)
    assert (status, out.splitlines()[0]) == (0, "bits in each window of 200 rows")
    written = pd.read_csv("out.csv")
    assert list(written) == ["start", "stop", "'=a", "$b$"]
    assert written["stop"].tolist() == [200, 350, 500]
    assert written.to_numpy()[:, 2:].tolist() == kc.profile(frame, 200, 150, levels=3).tolist()
    assert Image.open("out.png").width > 500


@pytest.mark.parametrize("name", ["in.wav", "in.npy", "across.npy"])
def test_channels_are_found_whichever_way_they_lie(kcomplex, name):
    wavfile.write("in.wav", 8000, WALKS)
    np.save("in.npy", WALKS)
    np.save("across.npy", WALKS.T)
    options = "--window", 300, "--levels", 2, "--measure", "lz76", "--plot", "out.svg"
    found = json.loads(kcomplex("estimate", name, *options, "--json").out)
    expected = kc.profile(WALKS.T, 300, levels=2, measure="lz76")
    assert [channel["lz76"] for channel in found["channels"]] == expected.tolist()
    assert found["starts"] == [0, 300]


def test_other_files_are_windows_of_bytes(kcomplex):
    Path("in.txt").write_text(text := "ab" * 50 + "one line, and no more of the same")
    found = json.loads(kcomplex("estimate", "in.txt", "--window", 60, "--json").out)
    assert found["channels"][0]["bits"] == kc.profile(text.encode(), 60).tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--window", 601], "600 samples"),
        (["--levels", 2], "--levels needs --window"),
        (["--window", 9, "--verify"], "--verify"),
        (["--window", 9, "in.npy"], "one file"),
        (["--window", 9, "--csv", "in.npy"], "also an input"),
    ],
)
def test_what_cannot_be_done_is_named(kcomplex, options, cause):
    np.save("in.npy", WALKS)
    status, out, err = kcomplex("estimate", "in.npy", *options)
    assert (status > 0, out, cause in err) == (True, "", True)


@pytest.mark.parametrize("suffix", ["wav", "npy", "png"])
def test_given_files_help_by_value(kcomplex, suffix):
    noise = np.random.default_rng(1).integers(0, 200, (60, 50)).astype("u1")
    for name, values in ("y", noise), ("x", 255 - noise):
        wavfile.write(f"{name}.wav", 8000, values.ravel().astype("i2") * 9)
        np.save(f"{name}.npy", values / 7)
        Image.fromarray(values).save(f"{name}.png")
    alone, helped = (
        json.loads(kcomplex("estimate", f"x.{suffix}", "--json", "--verify", *more).out)[0]["bits"]
        for more in ([], ["--given", f"y.{suffix}"])
    )
    assert helped < alone / 3
