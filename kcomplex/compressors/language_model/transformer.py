"""The Llama forward pass. Its logits are the same bits however the tokens are batched."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.language_model.attention import (
    attend,
    drop_slots,
    fill_rotations,
    new_attention_scratch,
    new_key_values,
    remember,
)
from kcomplex.compressors.language_model.checkpoint import Architecture, Checkpoint
from kcomplex.compressors.language_model.instructions import TILE_COLUMNS, TILE_ROWS
from kcomplex.compressors.language_model.products import (
    LOG2_E,
    Floats,
    PackedMatrix,
    aligned,
    multiply,
    pack_matrix,
    padded,
    quantize,
    rms_norm,
    swiglu,
)

Tokens: TypeAlias = NDArray[np.int32]
Map: TypeAlias = Callable[[Callable[[Any], None], list[Any]], Iterable[None]]

WINDOW_TOKENS = 4096
_BATCH_TOKENS = 384
_LEAST_THREAD_TOKENS = 4 * TILE_ROWS
_SLIDES = 8  # A full window drops one part in so many.


class DecoderLayer(NamedTuple):
    """The weights of one round of attention and feed-forward."""

    attention_gains: Floats
    query_key_value: PackedMatrix
    output: PackedMatrix
    feed_gains: Floats
    gate_up: PackedMatrix
    down: PackedMatrix


class Transformer:
    """A model's rounded weights, for `tokens` ids. Those that it lacks get a typical token's."""

    def __init__(self, checkpoint: Checkpoint, tokens: int) -> None:
        self.architecture = sizes = checkpoint.architecture
        self.window = min(WINDOW_TOKENS, max(2 * TILE_COLUMNS, sizes.positions & -TILE_COLUMNS))
        self.reach = self.window - padded(self.window // _SLIDES)  # What a full window keeps.

        def table(key: str) -> NDArray[Any]:
            rows = checkpoint.tensor(key, sizes.vocabulary, sizes.hidden)
            sample = np.sort(rows[:: 1 + len(rows) // 256].astype(np.float32), axis=0)
            median = sample[len(sample) // 2].astype(rows.dtype)
            return np.concatenate([rows, np.tile(median, (padded(tokens) - len(rows), 1))])

        self.embedding = table("model.embed_tokens")
        self.head = pack_matrix(self.embedding if sizes.tied else table("lm_head"), LOG2_E)
        self.gains = _gains(checkpoint, "model.norm")
        self.layers = [_layer(checkpoint, f"model.layers.{at}") for at in range(sizes.layers)]

    def arrays(self) -> Iterator[NDArray[Any]]:
        """All the weights."""
        for part in (self.embedding, self.head, self.gains, *(x for y in self.layers for x in y)):
            yield from part if isinstance(part, PackedMatrix) else [part]


def _gains(checkpoint: Checkpoint, key: str) -> Floats:
    gains = checkpoint.tensor(key, checkpoint.architecture.hidden).astype(np.float32)
    return np.pad(gains, (0, -gains.size % TILE_COLUMNS))


def _layer(checkpoint: Checkpoint, prefix: str) -> DecoderLayer:
    sizes = checkpoint.architecture
    hidden, inner, half = sizes.hidden, sizes.intermediate, sizes.head_size // 2

    def read(key: str, *shape: int) -> NDArray[Any]:
        return checkpoint.tensor(f"{prefix}.{key}_proj", *shape)

    def spaced(rows: NDArray[Any], run: int, length: int) -> NDArray[Any]:
        """The rows, with zeros after each `run` of them to make up `length`."""
        if run == length:
            return rows
        runs = rows.reshape(-1, run, hidden).astype(np.float32)
        return np.pad(runs, ((0, 0), (0, length - run), (0, 0))).reshape(-1, hidden)

    counts = {"q": sizes.heads, "k": sizes.key_heads, "v": sizes.key_heads}
    projections = [read(f"self_attn.{key}", 2 * half * counts[key], hidden) for key in counts]
    head_size = padded(sizes.head_size)
    query_key_value = pack_matrix(spaced(np.concatenate(projections), half, head_size // 2))
    query_key_value.scales[: sizes.heads * head_size] *= LOG2_E / math.sqrt(sizes.head_size)
    output = read("self_attn.o", hidden, sizes.heads * sizes.head_size)
    gate_up = np.concatenate([read(f"mlp.{key}", inner, hidden) for key in ("gate", "up")])
    return DecoderLayer(
        _gains(checkpoint, f"{prefix}.input_layernorm"),
        query_key_value,
        pack_matrix(spaced(output.T, half, head_size // 2).T),
        _gains(checkpoint, f"{prefix}.post_attention_layernorm"),
        pack_matrix(spaced(gate_up, inner, padded(inner))),
        pack_matrix(read("mlp.down", hidden, inner)),
    )


class _Share:
    """The consecutive tokens of a batch that one thread takes through the layers."""

    def __init__(self, sizes: Architecture, rows: int, slots: int) -> None:
        hidden, inner, head = map(padded, (sizes.hidden, sizes.intermediate, sizes.head_size))
        self.sizes, self.slot = sizes, 0
        self.state, self.normed = aligned((rows, hidden)), aligned((rows, hidden))
        self.projected = aligned((rows, (sizes.heads + 2 * sizes.key_heads) * head))
        self.rotations, self.attended = aligned((rows, head)), aligned((rows, sizes.heads * head))
        self.gate_up, self.gated = aligned((rows, 2 * inner)), aligned((rows, inner))
        self.codes = aligned((rows * max(hidden, inner, sizes.heads * head),), np.uint8)
        self.scales, self.sums = aligned((rows,)), aligned((TILE_ROWS, TILE_COLUMNS), np.uint32)
        self.scratch = new_attention_scratch(head, slots)

    def linear(self, rows: Floats, matrix: PackedMatrix, out: Floats, add: bool = False) -> None:
        codes = self.codes[: rows.size].reshape(rows.shape)
        quantize(rows, codes, self.scales)
        multiply(codes, self.scales, matrix, out, add, self.sums)

    def normed_linear(self, gains: Floats, matrix: PackedMatrix, out: Floats) -> None:
        rms_norm(self.state, gains, self.sizes.hidden, self.sizes.epsilon, self.normed)
        self.linear(self.normed, matrix, out)


class AttentionWindow:
    """What a transformer remembers of a text of up to `most_tokens`.

    When it is full the oldest tokens go. The opening token stays, since attention rests on it when
    nothing else is relevant (Xiao et al. 2024, "attention sinks").
    """

    def __init__(self, transformer: Transformer, most_tokens: int) -> None:
        self._transformer, sizes = transformer, transformer.architecture
        self._slots = min(transformer.window, padded(most_tokens + 1))
        self._memories = [
            new_key_values(sizes.key_heads, padded(sizes.head_size), self._slots)
            for _ in transformer.layers
        ]
        self._filled = self._dropped = 0

    def feed(
        self, tokens: Tokens, spread: Map = map, threads: int = 1, *, predict: bool = True
    ) -> Iterator[Floats]:
        """Take in the tokens by batches. Yield the base-2 logits of what follows each token.

        `spread` maps over `threads` threads. A batch's logits last until the next is asked for.
        """
        rows = min(_BATCH_TOKENS, tokens.size) if predict else 0
        logits = aligned((rows, self._transformer.head.scales.size))
        while tokens.size:
            if self._filled == self._slots:
                self._slide(logits[:0])
            batch, tokens = np.split(tokens, [min(_BATCH_TOKENS, self._slots - self._filled)])
            self._forward(batch, self._filled, logits, spread, threads)
            self._filled += batch.size
            yield logits[: batch.size]

    def _slide(self, no_logits: Floats) -> None:
        count = self._slots - self._transformer.reach
        for memory in self._memories:
            drop_slots(memory, count)
        self._filled, self._dropped = self._filled - count, self._dropped + count
        self._forward(np.array([self._transformer.architecture.first_token]), 0, no_logits, map, 1)

    def _forward(
        self, tokens: Tokens, slot: int, logits: Floats, spread: Map, threads: int
    ) -> None:
        model, sizes = self._transformer, self._transformer.architecture
        rows = max(_LEAST_THREAD_TOKENS, -(-tokens.size // (threads * TILE_ROWS)) * TILE_ROWS)
        shares = []
        for first in range(0, tokens.size, rows):
            own = tokens[first : first + rows]
            shares.append(share := _Share(sizes, own.size, self._slots))
            share.state[:, : sizes.hidden], share.slot = model.embedding[own], slot + first
            fill_rotations(np.array(sizes.turns), self._dropped + share.slot, share.rotations)

        def advance_to(depth: int, share: _Share) -> None:
            # A layer's attention needs the keys of all the shares, so threads meet just before it.
            if depth:
                layer, memory = model.layers[depth - 1], self._memories[depth - 1]
                attend(share.projected, memory, share.slot, share.scratch, share.attended)
                share.linear(share.attended, layer.output, share.state, add=True)
                share.normed_linear(layer.feed_gains, layer.gate_up, share.gate_up)
                swiglu(share.gate_up, share.gated)
                share.linear(share.gated, layer.down, share.state, add=True)
            if depth < sizes.layers:
                layer, memory = model.layers[depth], self._memories[depth]
                share.normed_linear(layer.attention_gains, layer.query_key_value, share.projected)
                remember(share.projected, share.rotations, memory, share.slot, share.scratch)
            elif logits.size:
                share.normed_linear(model.gains, model.head, logits[share.slot - slot :])

        for depth in range(sizes.layers + 1):
            list((spread if shares[1:] else map)(functools.partial(advance_to, depth), shares))
