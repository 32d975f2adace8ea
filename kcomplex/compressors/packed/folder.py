"""One block of a folder's listing."""

from kcomplex.compressors.packed.listing import ENTRY, MARK, entry_head
from kcomplex.compressors.packed.recipe import Recipe


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild the entries."""
    recipe.put(MARK)
    while recipe.flag("entry", found := ENTRY.match(recipe.raw, recipe.at)):
        name, copy, number = found.groups() if found else (b"", b"", b"0")
        name = recipe.label("entry name", name)
        if recipe.flag("entry copies", copy):
            recipe.put(entry_head(name, recipe.number("entry copied", int(number)), copy=True))
        else:
            value = recipe.ahead(int(number), len(found[0]) if found else 0)
            value = recipe.content(value, name)
            recipe.put(entry_head(name, len(value)) + value)
