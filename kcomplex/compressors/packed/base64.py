"""Base64 (RFC 4648), as in mail, JSON, notebooks, data URLs and keys."""

import base64
import re

from kcomplex.compressors.packed.lines import put_lines, read_lines, run_start
from kcomplex.compressors.packed.recipe import Recipe

_LETTERS = (rb"A-Za-z0-9+/", rb"A-Za-z0-9_\-")
_LAST_TWO = (b"+/", b"-_")
_FOR_URLS = re.compile(rb"[A-Za-z0-9\r\n\\]{0,4096}+[-_]")  # The first sign tells.


def find_start(raw: bytes, first: int, inside: int) -> int:
    """Where the run around `inside` begins."""
    return run_start(raw, first, inside, _LETTERS[bool(_FOR_URLS.match(raw, inside))])


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild a run. Its padding, and a last group that is not standard, stay outside."""
    for_urls = recipe.flag("base64 for URLs", _FOR_URLS.match(recipe.raw, recipe.at))
    spelt, width, ending = read_lines(recipe, _LETTERS[for_urls])
    last_two = _LAST_TWO[for_urls]
    value = base64.b64decode(spelt[: len(spelt) - (len(spelt) % 4 == 1)] + b"==", last_two)
    if not spelt.startswith(base64.b64encode(value, last_two).rstrip(b"=")):
        value = value[: len(value) // 3 * 3]
    put_lines(recipe, base64.b64encode(recipe.content(value), last_two).rstrip(b"="), width, ending)
