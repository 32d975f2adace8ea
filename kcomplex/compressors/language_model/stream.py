"""One text on its way through the transformer and the coder."""

import copy
import math

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.language_model.adaptation import code_tokens, new_adaptation, note_tokens
from kcomplex.compressors.language_model.transformer import (
    AttentionWindow,
    Map,
    Tokens,
    Transformer,
)
from kcomplex.compressors.language_model.vocabulary import TokenVocabulary
from kcomplex.runtime.progress import advance, chunks


class TokenStream:
    """Codes up to `most_bytes` that follow the `known` tokens, with `threads` behind `spread`."""

    def __init__(
        self,
        transformer: Transformer,
        vocabulary: TokenVocabulary,
        known: Tokens,
        most_bytes: int,
        spread: Map = map,
        threads: int = 1,
    ) -> None:
        self._transformer, self._vocabulary = transformer, vocabulary
        self._workers = spread, threads
        most_tokens = known.size + most_bytes
        self._window = AttentionWindow(transformer, most_tokens)
        size, reach = transformer.head.scales.size, transformer.reach
        self._adaptation = new_adaptation(vocabulary.lengths, size, most_tokens, reach)
        self._position = 1 + known.size
        history = self._adaptation.history
        history[0], history[1 : self._position] = transformer.architecture.first_token, known
        for part in chunks(self._position, start=1):
            note_tokens(self._adaptation, part.start, part.stop)
        # The last token is fed when its successor is to be coded.
        recent = np.concatenate([history[:1], known[-reach:]])[:-1]
        for _ in self._window.feed(recent, *self._workers, predict=False):
            advance(0)

    def fork(self) -> "TokenStream":
        """A stream that has coded the same, and goes on by itself."""
        shared = self._transformer, self._vocabulary, self._workers
        return copy.deepcopy(self, {id(part): part for part in shared})

    def encode(
        self, coder: Coder, raw: bytes, *, most_bits: float = math.inf, share: float = 1
    ) -> bool:
        """Code the bytes, as that `share` of the work; give up if the code passes `most_bits`."""
        tokens, history = self._vocabulary.spell(raw), self._adaptation.history
        start, stop = self._position, self._position + tokens.size
        history[start:stop] = tokens
        for logits in self._window.feed(history[start - 1 : stop - 1], *self._workers):
            code_tokens(coder.tape(len(logits)), self._adaptation, logits, self._position)
            self._position += len(logits)
            advance(share * len(logits) / tokens.size)
            if coder.ideal_bits > most_bits:
                return False
        return True

    def decode(self, coder: Coder, size_bytes: int) -> bytes:
        """Read what `encode` wrote."""
        raw, history = bytearray(), self._adaptation.history
        while len(raw) < size_bytes:
            for logits in self._window.feed(history[self._position - 1 : self._position]):
                code_tokens(coder.tape(1), self._adaptation, logits, self._position)
            token = history[self._position]
            require(
                0 < self._adaptation.lengths[token] <= size_bytes - len(raw), "a token is amiss"
            )
            raw += self._vocabulary.pieces[token]
            self._position += 1
            advance(0)
        return bytes(raw)
