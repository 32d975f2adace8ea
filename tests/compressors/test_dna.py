import numpy as np
import pytest

import kcomplex as kc
from kcomplex.compressors.compressor import Job
from kcomplex.compressors.dna import DNA
from kcomplex.data.value import as_data
from tests.laws import check_damaged, check_witness


def bases(count, seed=0):
    return "".join(np.random.default_rng(seed).choice(list("ACGT"), count))


def record(title, letters, width=60, newline="\n"):
    lines = [title, *(letters[k : k + width] for k in range(0, len(letters), width))]
    return newline.join(lines) + newline


def mutated(letters, share):
    rng, changed = np.random.default_rng(1), np.array(list(letters))
    places = rng.random(changed.size) < share
    changed[places] = rng.choice(list("ACGT"), places.sum())
    return "".join(changed)


def bits_of(data, **known):
    assert DNA.suits(Job(as_data(data)))
    estimate = kc.complexity(data, compressor="dna", **known)
    check_witness(estimate.witness, data, **known)
    return estimate.bits


GENOME = bases(20_000)
MASKED = GENOME[:5000] + "N" * 3000 + GENOME[5000:9000].lower() + "nnnRY" + GENOME[9000:]
FILES = {
    "plain": (GENOME, 45),
    "lower case": (GENOME.lower().encode(), 70),
    "RNA": (GENOME.replace("T", "U") + "\n", 85),
    "FASTA": (record(">chr1", GENOME).encode(), 180),
    "CRLF": (record(">chr1", GENOME, 70, "\r\n").encode(), 190),
    "masked": (record(">naïve", MASKED), 400),
    "reads": ("".join(record(f">read{k}", GENOME[100 * k :][:100]) for k in range(200)), 2200),
}


@pytest.mark.parametrize("name", FILES)
def test_random_bases_cost_two_bits_each_and_a_header(name):
    data, header_bits = FILES[name]
    assert bits_of(data) <= 2 * len(GENOME) + header_bits


@pytest.mark.parametrize("share", [0, 0.1])
def test_a_copy_on_either_strand_is_cheap(share):
    copy = mutated(GENOME, share)
    most = len(GENOME) * (0.65 if share else 0.01)
    for second in copy, copy[::-1].translate(str.maketrans("ACGT", "TGCA")):
        assert bits_of(GENOME + second) <= 2 * len(GENOME) + most
        assert bits_of(second, given=record(">reference", GENOME)) <= most


def test_reading_frames_are_found_and_followed():
    rng = np.random.default_rng(0)
    shares = np.array([[0.2, 0.1, 0.6, 0.1], [0.5, 0.1, 0.1, 0.3], [0.1, 0.5, 0.2, 0.2]])
    phases = np.concatenate([np.arange(rng.integers(500, 1500)) % 3 for _ in range(20)])
    drawn = (rng.random(phases.size)[:, None] > shares.cumsum(axis=1)[phases, :3]).sum(axis=1)
    source_bits = -np.log2(shares[phases, drawn]).sum()
    assert bits_of("".join("ACGT"[k] for k in drawn)) <= 1.03 * source_bits


def test_any_bytes_with_a_base_have_a_code():
    rng = np.random.default_rng(0)
    pieces = [b"A", b"cg", b"U", b"NN", b"\n", b"\r\n", b"\r", b">", b";", b"\n>x", b"\0", b"\xe1"]
    for _ in range(200):
        kinds = rng.choice(len(pieces), 4)
        data = b"".join(pieces[k] for k in rng.choice(kinds, rng.choice([0, 3, 12, 300])))
        data = data + b"\nC" if data.startswith((b">", b";")) else b"G" + data
        check_witness(kc.complexity(data, compressor="dna").witness, data)


@pytest.mark.parametrize("name", ["masked", "CRLF"])
def test_damaged_codes_end(name):
    check_damaged(kc.complexity(FILES[name][0][:9000], compressor="dna").witness.code)


def test_surprisal_is_by_character():
    bits = kc.surprisal(record(">é", GENOME[:3000] + mutated(GENOME[:3000], 0.2)))
    assert bits[10:3000].mean() == pytest.approx(2, abs=0.1)
    assert bits[3300:].mean() < 1.2
