"""Text in UTF-16, as UTF-8."""

from kcomplex.compressors.packed.limits import UnpackError, check
from kcomplex.compressors.packed.recipe import Recipe

_SAMPLE_CHARACTERS = 1024


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild all that is left, but for an odd byte."""
    big_endian = recipe.flag("big-endian", recipe.ahead(1) in (b"\xfe", b"\0"))
    codec, value = "utf-16-be" if big_endian else "utf-16-le", recipe.ahead(len(recipe.raw))
    try:
        text = value[: len(value) // 2 * 2].decode(codec)
        # Samples of sound may begin like a byte-order mark.
        check("".join(text[1:_SAMPLE_CHARACTERS].split()).isprintable())
        if recipe.flag("byte-order mark", text.startswith("\ufeff")):
            recipe.put("\ufeff".encode(codec))
        recipe.put(recipe.content(text.removeprefix("\ufeff").encode()).decode().encode(codec))
    except UnicodeError as error:
        raise UnpackError(str(error)) from None
