import json
from pathlib import Path

import pytest

import kcomplex as kc
from tests.compressors.language_model.tiny import sentence, write_model

TEXTS = [sentence(300).encode(), sentence(280).encode(), sentence(300, seed=1).encode()]
FILES = "a.txt", "b.txt", "c.txt"


@pytest.fixture
def lm(kcomplex):
    write_model(Path("tiny"))
    for name, text in zip(FILES, TEXTS, strict=True):
        Path(name).write_bytes(text)
    return kc.LanguageModel("tiny")


def test_estimate_names_the_model_that_the_bound_is_conditional_on(kcomplex, lm):
    status, out, err = kcomplex("estimate", *FILES, "--language-model", "tiny", "--verify")
    assert status == 0
    assert out.count(f"tiny ({lm.parameters:,} weights), conditional on it") == len(FILES)
    assert f" {kc.complexity(TEXTS[0], compressor=lm).bits:,} " in out
    assert "trained on looks simpler" in err
    assert "verified" in err


def test_distance_is_that_of_the_library(kcomplex, lm):
    found = json.loads(kcomplex("distance", *FILES, "--language-model", "tiny", "--json").out)
    assert found["matrix"] == kc.distance_matrix(TEXTS, compressor=lm).tolist()
    assert found["compressor"] == lm.method
    both = "--language-model", "tiny", "--compressor", "zlib"
    assert kcomplex("distance", *FILES, *both).status == 2
