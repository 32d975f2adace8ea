import numpy as np
import pytest

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
from kcomplex.data.value import as_data
from kcomplex.families.symbols.packed_bits import PACKED
from planted import scenes
from planted.sources import coin, markov_chain, stitched_coins
from planted.strings import hidden_coins, noisy_template

RNG = np.random.default_rng(0)
PLANTED = {
    "iid": coin(8000, 0.1),
    "markov": markov_chain(8000, 3),
    "hidden": hidden_coins(8000, [0.01, 0.02], [0.1, 0.8]),
    "piecewise": stitched_coins(8000, [0.1, 0.6, 0.3, 0.9]),
    "periodic": noisy_template(40, 200, 0.05),
}


@pytest.mark.parametrize("family", PLANTED)
def test_the_source_of_packed_bits_is_found_and_its_code_reads_back(family):
    data = as_data(np.packbits(PLANTED[family].values).tobytes())
    best = min(PACKED.fits(data, "fast"), key=lambda fit: fit.bits)
    assert best.model.family == family
    assert best.bits < PLANTED[family].source_bits + 100
    coder = Coder()
    best.model.write(coder)
    best.model.encode(coder, data)
    assert coder.ideal_bits == pytest.approx(best.bits, abs=1)
    found = PACKED.read(Coder(coder.finish()[0]), Setting(data.form))
    assert found.restore() == data.restore()


@pytest.mark.parametrize(
    "data",
    [
        RNG.bytes(2000),
        RNG.bytes(40) * 50,
        b"the quick brown fox " * 50,
        bytes(1000),
        bytes(255 * scenes.runs(2000, 0.02)),
        bytes(PLANTED["markov"].values),
        np.packbits(PLANTED["markov"].values),
    ],
    ids=["noise", "repeat", "text", "zeros", "runs", "a bit a byte", "array"],
)
def test_other_data_gets_no_model(data):
    assert not PACKED.fits(as_data(data))
