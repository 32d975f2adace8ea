"""The formulas next to a fitted one: simpler, or with one more term."""

import math
from collections.abc import Iterator

import numpy as np

from kcomplex.families.formulas import expressions as ex
from kcomplex.families.formulas.catalogue import (
    Skeleton,
    fits_table,
    unstarted,
)
from kcomplex.families.formulas.constants import SIMPLE_BITS
from kcomplex.families.formulas.expressions import OFFSET, Role, roles_of, terms_of
from kcomplex.families.formulas.grammar import enumerated, formula_bits

_SIMPLE = np.array(list(SIMPLE_BITS))


def variants(skeleton: Skeleton) -> Iterator[Skeleton]:
    """A formula with its offset dropped, added or tied, a term dropped, or an exponent pinned."""
    terms, bare = terms_of(skeleton.expression), skeleton.expression.removesuffix(OFFSET)
    others = (
        [bare + OFFSET] if bare == skeleton.expression else [bare, bytes([ex.ONE_MINUS]) + bare]
    )
    found = [skeleton._replace(expression=each) for each in others]
    for at in range(len(terms) if len(terms_of(bare)) > 1 else 0):
        start = len(roles_of(b"".join(terms[:at])))
        stop = start + len(roles_of(terms[at]))
        rest = (each[:start] + each[stop:] for each in skeleton[1:])
        found.append(Skeleton(b"".join(terms[:at] + terms[at + 1 :]), *rest))  # type: ignore[arg-type]
    for at, role in enumerate(roles_of(skeleton.expression)):
        if role is Role.EXPONENT and not skeleton.pinned[at]:
            misses = np.abs(_SIMPLE - skeleton.constants[at])
            for simple in {
                _SIMPLE[misses.argmin()],
                _SIMPLE[(misses + (_SIMPLE % 0.5 > 0) + 0.1 * (_SIMPLE % 1 > 0)).argmin()],
            }:
                constants = (*skeleton.constants[:at], float(simple), *skeleton.constants[at + 1 :])
                found.append(
                    Skeleton(
                        skeleton.expression,
                        constants,
                        (*skeleton.pinned[:at], True, *skeleton.pinned[at + 1 :]),
                    )
                )
    return (
        each
        for each in found
        if formula_bits(each.expression) < math.inf and not each.is_polynomial
    )


def grown_forms(skeleton: Skeleton, term_bits: float) -> Iterator[Skeleton]:
    """A formula with one more term, and an offset."""
    bare = skeleton.expression.removesuffix(OFFSET)
    for term in enumerated("term", term_bits):
        new = unstarted(term)
        grown = Skeleton(
            bare + term + OFFSET, skeleton.constants + new.constants, skeleton.pinned + new.pinned
        )
        if (
            formula_bits(grown.expression) < math.inf
            and fits_table(grown.expression)
            and not grown.is_polynomial
        ):
            yield grown
