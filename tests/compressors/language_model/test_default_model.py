import doctest
from pathlib import Path

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.compressors.language_model.transformer import AttentionWindow

TEXT = (
    "The shortest program that prints a string is its best explanation.\n"
    "Of 1,024 strings, few have one shorter than themselves."
)
# From transformers 5.27 in float32: the tokens, and the bits of each after the opening token 0.
TOKENS = [
    504, 25258, 1578, 338, 15175, 253, 4928, 314, 624, 1450, 7718, 30, 198, 6228, 216, 33, 28, 32,
    34, 36, 12345, 28, 1443, 457, 582, 9895, 670, 2253, 30,
]  # fmt: skip
BITS = [
    5.13, 14.72, 11.62, 4.45, 6.57, 3.13, 3.02, 2.83, 9.83, 12.26, 10.12, 1.02, 2.09, 11.8, 9.07,
    1.5, 3.16, 1.24, 4.25, 1.33, 4.05, 1.02, 12.64, 3.89, 6.91, 6.76, 2.69, 9.83, 0.57,
]  # fmt: skip


@pytest.mark.download
def test_the_default_model_gives_the_reference_log_probabilities():
    lm = kc.LanguageModel()
    assert lm.description == "HuggingFaceTB/SmolLM2-135M (135 million weights)"
    assert lm.vocabulary.spell(TEXT.encode()).tolist() == TOKENS
    [logits] = AttentionWindow(lm.transformer, len(TOKENS)).feed(np.array([0, *TOKENS[:-1]]))
    bits = np.logaddexp2.reduce(logits.astype(float), axis=1) - logits[range(len(TOKENS)), TOKENS]
    # The opening token's activations are huge and cancel late, so rounding blurs what follows it.
    assert bits[0] == pytest.approx(BITS[0], abs=3)
    assert bits[1:] == pytest.approx(BITS[1:], abs=0.6)
    assert bits[1:].sum() == pytest.approx(sum(BITS[1:]), rel=0.01)
    estimate = kc.complexity(TEXT, compressor=lm)
    assert sum(BITS) < estimate.bits < sum(BITS) + 32
    assert estimate.witness.decode(using=lm) == TEXT


@pytest.mark.download
def test_the_guide_shows_what_the_default_model_gives():
    guide = (Path(__file__).parents[3] / "docs" / "language-model.md").read_text("utf-8")
    examples = guide.replace("# doctest: +SKIP", "")
    test = doctest.DocTestParser().get_doctest(examples, {}, "language-model.md", None, 0)
    assert doctest.DocTestRunner().run(test) == (0, guide.count(">>> "))
