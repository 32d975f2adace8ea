"""The search for the context that gives the shortest code: a few starts, then single changes."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.compressors.conditional.alignment import Aligner
from kcomplex.compressors.conditional.contexts import (
    MAX_CELLS,
    MAX_DEPTH,
    MAX_FEATURES,
    OWN,
    STRENGTHS,
    ContextCode,
    ContextPlan,
    Feature,
)
from kcomplex.compressors.conditional.covariates import Alignment

# The limits were chosen for time, on planted pairs of 10,000 values.
_TRIAL_HALVINGS = 1 << 17  # The work of one trial, at most,
_HALVINGS = 1 << 23  # and of all.
_CELLS_PER_SYMBOL = 64  # More counts than this could only be learnt from far more data.
_SOURCES = 8
_SMOOTH_DEPTHS = (4, 7)
_COARSE_DEPTH = 2


def best_plan(
    code: ContextCode, indices: NDArray[np.int32], strides: Sequence[int]
) -> tuple[ContextPlan, float] | None:
    """The plan, and about its bits; None unless given values shorten the code.

    `strides` say how far apart the neighbours along each axis lie.
    """
    depth = code.full_depth(Alignment(OWN))
    size = min(indices.size, _TRIAL_HALVINGS // depth)
    start = (indices.size - size) // 2
    sample = indices[start : start + size]
    most_cells = min(_CELLS_PER_SYMBOL * max(size, code.priors.size), MAX_CELLS)

    @functools.cache
    def bits(plan: ContextPlan) -> float:
        if code.cells(plan) > most_cells or len(plan.features) > MAX_FEATURES:
            return np.inf
        code.code_plan(coder := Coder(), plan)
        plan_bits = coder.ideal_bits
        code.code_symbols(coder, plan, sample, start)
        return plan_bits + (coder.ideal_bits - plan_bits) * indices.size / size

    matches = Aligner(code.covariates, indices.size).matches(indices)
    sources = [match.alignment for match in matches[:_SOURCES]]
    own = [Alignment(OWN, -lag) for lag in sorted({*strides, 2})]
    plain = min((_plan(code, own[:count]) for count in range(3)), key=bits)
    plan = min(_starts(code, sources, own, strides), key=bits)
    if bits(plan) > bits(plain) and matches[0].strength < 1:
        return None
    near = [_moved(each, step) for each in sources[:2] for step in _steps([*strides, 2])]
    trials = _HALVINGS // (size * depth)
    plan = _improved(code, plan, [*sources, *own, *near], bits, trials)
    kept = tuple(each for each in plan.features if each.source.covariate == OWN)
    rivals = (ContextPlan(kept, strength, False, plan.fading) for strength in range(len(STRENGTHS)))
    return (plan, bits(plan)) if bits(plan) < min(map(bits, [plain, *rivals])) else None


def _plan(
    code: ContextCode, sources: Sequence[Alignment], most_depth: int = MAX_DEPTH
) -> ContextPlan:
    return ContextPlan(tuple(Feature(s, min(code.full_depth(s), most_depth)) for s in sources))


def _moved(source: Alignment, step: int) -> Alignment:
    return source._replace(shift=source.shift + step)


def _steps(strides: Sequence[int]) -> list[int]:
    return [side * stride for stride in dict.fromkeys(strides) for side in (-1, 1)]


def _starts(
    code: ContextCode, sources: list[Alignment], own: list[Alignment], strides: Sequence[int]
) -> Iterator[ContextPlan]:
    """Each source alone; and groups, since a sum or a parity tells nothing until it is whole."""
    for source in sources:
        yield _plan(code, [source])
        for depth in _SMOOTH_DEPTHS:
            if depth <= code.full_depth(source):
                fading = max(code.full_depth(Alignment(OWN)) - depth + 1, 0)
                yield ContextPlan((Feature(source, depth),), smoothed=True, fading=fading)
    first = sources[0]
    around = [first, *(_moved(first, step) for step in _steps(strides))]
    groups = [sources[:2], sources, [first, own[0]], around, around[:2], [*around[:2], own[0]]]
    for group in groups:
        yield from (_plan(code, group), _plan(code, group, _COARSE_DEPTH))


def _improved(
    code: ContextCode,
    plan: ContextPlan,
    sources: list[Alignment],
    bits: Callable[[ContextPlan], float],
    trials: int,
) -> ContextPlan:
    """Take the first change that helps, until none does or the trials are used up."""
    failed: set[Feature] = set()  # One that did not help is not offered again.
    while True:
        for changed in _changes(code, plan, sources, failed):
            if (trials := trials - 1) < 0:
                return plan
            if bits(changed) < bits(plan):
                plan = changed
                break
            failed |= set(changed.features[len(plan.features) :])
        else:
            return plan


def _changes(
    code: ContextCode, plan: ContextPlan, sources: list[Alignment], failed: set[Feature]
) -> Iterator[ContextPlan]:
    features = plan.features

    def using(*changed: Feature) -> ContextPlan:
        return plan._replace(features=changed, smoothed=plan.smoothed and code.may_smooth(changed))

    for strength in plan.strength - 1, plan.strength + 1:
        if 0 <= strength < len(STRENGTHS):
            yield plan._replace(strength=strength)
    for fading in plan.fading + 1, plan.fading - 1:
        if 0 <= fading < code.full_depth(Alignment(OWN)):
            yield plan._replace(fading=fading)
    for place, (source, depth) in enumerate(features):
        before, after = features[:place], features[place + 1 :]
        if len(features) > 1:
            yield using(*before, *after)
        for other in depth + 1, depth - 1:
            if 0 < other <= code.full_depth(source):
                yield using(*before, Feature(source, other), *after)
    if code.may_smooth(features):
        yield plan._replace(smoothed=not plan.smoothed)
    for source in sources:
        if all(source != each.source for each in features):
            for most in _COARSE_DEPTH, MAX_DEPTH:
                if (added := _plan(code, [source], most).features[0]) not in failed:
                    yield using(*features, added)
