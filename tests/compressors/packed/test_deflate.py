import heapq
import shutil
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw

from kcomplex.coding.coder import Coder
from kcomplex.compressors.packed.adaptive import AdaptiveCoder
from kcomplex.compressors.packed.deflate.blocks import (
    DYNAMIC,
    DeflateBlock,
    read_blocks,
    write_blocks,
)
from kcomplex.compressors.packed.deflate.corrections import code_blocks
from kcomplex.compressors.packed.deflate.huffman import (
    DISTANCES,
    LITERAL,
    code_lengths,
    symbol_counts,
    usual_header,
)
from kcomplex.compressors.packed.members import unpack
from tests.compressors.packed.writers import PROSE, picture, saved
from tests.compressors.test_libraries import phrases

CONTENT = PROSE + picture(100, 100).tobytes() + bytes(3000) + phrases(50_000)


def recipe_bytes(stream):
    """The size of the corrections, which are checked to rebuild the stream."""
    content = zlib.decompress(stream, -15)
    blocks = list(read_blocks(stream, len(content)))
    list(code_blocks(coder := AdaptiveCoder(Coder()), content, blocks, 0))
    code = coder.coder.finish().content
    found = code_blocks(AdaptiveCoder(Coder(code)), content, [], 0)
    assert write_blocks(content, list(found)) == stream
    return len(code)


def deflated(content, level=6, window=15, memory=8, strategy=0):
    packer = zlib.compressobj(level, zlib.DEFLATED, -window, memory, strategy)
    return packer.compress(content) + packer.flush()


@pytest.mark.parametrize(
    "settings",
    [{"level": each} for each in range(10)]
    + [{"memory": 9}, {"memory": 5}, {"window": 12}]
    + [
        {"strategy": each}
        for each in (zlib.Z_FILTERED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE, zlib.Z_FIXED)
    ],
    ids=str,
)
def test_zlib_is_foretold_whatever_its_settings(settings):
    most = 500 if "ng" in zlib.ZLIB_RUNTIME_VERSION else 24
    assert recipe_bytes(deflated(CONTENT, **settings)) <= most


@pytest.mark.skipif(not shutil.which("gzip"), reason="there is no gzip command")
@pytest.mark.parametrize("level", "169")
def test_the_gzip_command_is_foretold(level):
    done = subprocess.run(["gzip", f"-n{level}"], input=CONTENT, capture_output=True, check=True)
    assert recipe_bytes(done.stdout[10:-8]) <= 40


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"compress_level": 7}], ids=str)
def test_pillows_deflate_of_a_drawing_is_foretold(options):
    """Pillow's wheels have zlib-ng, which they feed row by row."""
    image = Image.new("RGB", (900, 300), "white")
    for turn, corners in enumerate(np.random.default_rng(0).integers(900, size=(40, 4)).tolist()):
        ImageDraw.Draw(image).line(corners, (6 * turn, 0, 99), 3)
    notes = unpack(raw := saved(image, "PNG", **options)).streams[0].notes
    _, content, blocks, row_bytes = next(note for note in notes if note[0] == "blocks")
    list(code_blocks(coder := AdaptiveCoder(Coder()), content, blocks, row_bytes))
    assert coder.coder.ideal_bits / 8 < 0.01 * len(raw)


def test_flushes_and_tiny_streams():
    packer = zlib.compressobj(wbits=-15)
    modes = [zlib.Z_SYNC_FLUSH, zlib.Z_FULL_FLUSH, zlib.Z_PARTIAL_FLUSH, zlib.Z_FINISH]
    stream = b"".join(packer.compress(PROSE[:900]) + packer.flush(mode) for mode in modes)
    assert recipe_bytes(stream) < 100
    assert max(recipe_bytes(deflated(b"a" * size)) for size in range(8)) <= 3


@pytest.mark.parametrize("seed", range(12))
def test_any_parse_with_any_huffman_code_is_rebuilt(seed):
    rng = np.random.default_rng(seed)
    content = bytes(rng.integers(97, 100, 1500, np.uint8)) + bytes(600)
    values, blocks, at = np.frombuffer(content, np.uint8), [], 0
    while (start := at) < len(content):
        tokens = []
        while at < len(content) and rng.random() > 0.005:
            length = int(rng.choice([3, 4, 6, 100, 258]))
            sources = [
                each for each in range(at) if content.startswith(content[at : at + length], each)
            ]
            fits = sources and at + length <= len(content) and rng.random() < 0.7
            tokens.append(length << 16 | at - int(rng.choice(sources)) if fits else LITERAL)
            at += tokens[-1] >> 16
        tokens = np.array(tokens, np.int32)
        counts = symbol_counts(values, start, tokens) * rng.integers(1, 9, 320)
        counts[rng.integers(286, size=9)] += 1
        lengths = np.concatenate([code_lengths(each, 9) for each in np.split(counts, [DISTANCES])])
        header = usual_header(lengths)
        header[2] = rng.integers(header[2], 20)
        blocks.append(DeflateBlock(DYNAMIC, at - start, tokens, header))
    stream = write_blocks(content, blocks)
    assert zlib.decompress(stream, -15) == content
    assert recipe_bytes(stream) > 100


@pytest.mark.parametrize("seed", range(10))
def test_code_lengths_are_huffmans_or_else_complete_within_the_limit(seed):
    counts = (np.random.default_rng(seed).pareto(0.5, 30) % 1e5).astype(np.int64)
    heap, least_bits = sorted(counts[counts > 0]), 0
    while len(heap) > 1:
        heapq.heappush(heap, merged := heapq.heappop(heap) + heapq.heappop(heap))
        least_bits += merged
    assert code_lengths(counts, 30) @ counts == least_bits
    limited = code_lengths(counts, 6)[counts > 0]
    assert (limited.max() <= 6, (0.5**limited).sum()) == (True, 1)
