"""Recipes of contexts, turned into the arrays that the kernel takes."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.mixing.features import F
from kcomplex.compressors.mixing.large_recipes import LARGE_RECIPES
from kcomplex.compressors.mixing.matches import POINTERS
from kcomplex.compressors.mixing.network import Tuning
from kcomplex.compressors.mixing.recipes import RECIPES

PARTS = 3


class ContextLayout(NamedTuple):
    """A recipe as the kernel takes it, with the groups of features that it needs."""

    parts: NDArray[np.uint32]
    selectors: NDArray[np.uint32]
    tuning: Tuning
    max_table_bits: int
    large: bool
    words: bool
    fields: bool
    records: bool
    sparse: bool


@functools.cache
def layout_of(name: str, *, large: bool) -> ContextLayout:
    """The usual or the large mixer for one kind of data."""
    refined = large and name in LARGE_RECIPES
    recipe = (LARGE_RECIPES if refined else RECIPES)[name]
    contexts = ["NONE"] * POINTERS + recipe.contexts.split()
    parts = np.zeros((PARTS, len(contexts)), np.uint32)
    for lane, context in enumerate(contexts):
        for part, feature in enumerate(context.split("+")):
            parts[part, lane] = F[feature]
    return ContextLayout(
        parts=parts.ravel(),
        selectors=np.array([F[feature] for feature in recipe.selectors.split()], np.uint32),
        tuning=recipe.tuning,
        max_table_bits=26 if large else 25,
        large=refined,
        words=refined or name in ("text", "table", "symbols"),
        fields=name == "table",
        records=name in ("binary", "records"),
        sparse=name == "symbols",
    )
