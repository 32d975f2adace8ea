"""Tokens that spell any bytes. The tokenizer only suggests them; the decoder joins their bytes."""

import json
import re
from pathlib import Path

import numpy as np
import tokenizers
from numpy.typing import NDArray

from kcomplex.runtime.progress import advance

_STRETCH = re.compile(rb".{1,65536}[^\n]{0,4096}", re.DOTALL)  # Tokenized at a time.
_UNSPELT = re.compile("([\x00-\x08\x0e-\x1f\udc80-\udcff]+)")  # Controls, and what is not UTF-8.
_FALLBACK_TOKEN = re.compile("<0x([0-9A-F]{2})>")
_MOST_SKIPPED_BYTES = 32  # A tokenizer may change so many and still be followed.

# Byte-level vocabularies write the visible Latin-1 bytes as themselves, and the rest from U+0100.
_HIDDEN_BYTES = [*range(33), *range(127, 161), 173]
_BYTE_LEVEL = {256 + rank: byte for rank, byte in enumerate(_HIDDEN_BYTES)}


class TokenVocabulary:
    """The bytes of a model's `size` tokens, and then a token for each byte that has none."""

    def __init__(self, path: Path, size: int) -> None:
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(path).compile()
        except ValueError as error:
            raise ValueError(f"{path} is no tokenizer: {error}") from None
        settings = json.loads(path.read_bytes())
        steps = json.dumps([settings.get("pre_tokenizer"), settings.get("decoder")])
        byte_level = "ByteLevel" in steps or settings["model"].get("byte_level")
        added = self._tokenizer.added_tokens
        self.pieces = [b""] * size
        for text, token in self._tokenizer.get_vocab().items():
            if token >= size:
                raise ValueError(f"{path} has more than the model's {size:,} tokens")
            if token in added:
                self.pieces[token] = text.encode()
            elif byte_level:
                self.pieces[token] = text.translate(_BYTE_LEVEL).encode("latin-1", "ignore")
            elif fallback := _FALLBACK_TOKEN.fullmatch(text):
                self.pieces[token] = bytes.fromhex(fallback[1])
            else:
                self.pieces[token] = text.replace("▁", " ").encode()
        singles = [bytes([byte]) for byte in range(256)]
        missing = sorted(set(singles) - set(self.pieces))
        self.pieces += missing
        self._missing_run = re.compile(b"(?:%s)*" % b"|".join(map(re.escape, missing)))
        tokens = {piece: token for token, piece in enumerate(self.pieces) if len(piece) == 1}
        self._byte_tokens = [tokens[single] for single in singles]
        self.lengths = np.array([len(piece) for piece in self.pieces], np.int64)

    def spell(self, raw: bytes) -> NDArray[np.int32]:
        """Tokens whose pieces join to `raw`."""
        stretches = [np.zeros(0, np.int32)]
        for stretch in _STRETCH.finditer(raw):
            tokens: list[int] = []
            parts = _UNSPELT.split(stretch[0].decode(errors="surrogateescape"))
            for index, part in enumerate(parts):
                tokens += self._follow(part, [] if index % 2 else self._suggest(part))
            stretches.append(np.array(tokens, np.int32))
            advance(0)
        return np.concatenate(stretches)

    def _suggest(self, text: str) -> list[int]:
        return self._tokenizer.encode(
            text,
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        ).ids

    def _follow(self, text: str, suggested: list[int]) -> list[int]:
        """The suggested tokens that do spell the text, with single bytes in the gaps."""
        raw, at = text.encode(errors="surrogateescape"), 0
        tokens: list[int] = []
        for token in suggested:
            piece = self.pieces[token]
            found = at if raw.startswith(piece, at) else self._find_nearby(raw, piece, at)
            if piece and found >= 0:
                tokens += [*(self._byte_tokens[byte] for byte in raw[at:found]), token]
                at = found + len(piece)
        return tokens + [self._byte_tokens[byte] for byte in raw[at:]]

    def _find_nearby(self, raw: bytes, piece: bytes, start: int) -> int:
        dropped = self._missing_run.match(raw, start)
        latest = (dropped.end() if dropped else start) + _MOST_SKIPPED_BYTES
        return raw.find(piece, start, latest + len(piece))
