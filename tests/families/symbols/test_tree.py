import collections
import itertools
import math

import numpy as np
import pytest

from kcomplex.data.value import as_data
from kcomplex.families.symbols.pruning import Pruner
from kcomplex.families.symbols.suffixes import grow
from kcomplex.families.symbols.tree import TREE
from planted.sources import markov_chain


def grown(size, depth, seed):
    indices = markov_chain(400, 2, size, seed).values.astype(np.int32)
    return indices, grow(indices, size, depth)


@pytest.mark.parametrize(("size", "depth"), [(2, 7), (5, 3)])
def test_every_context_has_the_counts_that_a_scan_gives(size, depth):
    indices, suffixes = grown(size, depth, 0)
    string, contexts, counts = indices.tolist(), [[]], suffixes.counts
    for parent, edge in zip(suffixes.parents[1:], suffixes.edges[1:], strict=True):
        contexts.append([edge, *contexts[parent]])
    assert max(map(len, contexts)) == depth
    for node, context in enumerate(contexts):
        places = [at for at in range(depth, 400) if string[at - len(context) : at] == context]
        row = counts.take(np.array([node]))
        found = dict(zip(row.symbols, row.counts, strict=True))
        assert found == collections.Counter(indices[places])


def all_subtrees(pruner, node):
    """The (model bits, data bits) of every way to prune below a node."""
    own, _, row, _ = pruner.costs[node]
    children = [each for each in np.flatnonzero(pruner.suffixes.parents == node) if each]
    if not children:
        return [(row, own)]
    kept = [
        [(model + pruner.costs[child, 3], data) for model, data in all_subtrees(pruner, child)]
        for child in children
    ]
    either = [[*ways, (0, pruner.costs[c, 1])] for ways, c in zip(kept, children, strict=True)]
    whole = [np.sum(choice, axis=0) for choice in itertools.product(*kept)]
    return whole + [np.sum([(row, 0), *choice], axis=0) for choice in itertools.product(*either)]


@pytest.mark.parametrize(("size", "seed"), [(2, 0), (2, 1), (2, 2), (3, 3)])
def test_pruning_agrees_with_brute_force(size, seed):
    pruner = Pruner(grown(size, 2, seed)[1])
    every = np.array(all_subtrees(pruner, 0))
    for pruning in [*pruner.path(), *map(pruner.best, [0.05, 3.0, 30.0])]:
        total = pruning.penalty * pruning.model_bits + pruning.data_bits
        if pruning.kept.sum() > 1 or pruning.penalty != 1:  # The path's root is not searched for.
            assert total == pytest.approx((every @ [pruning.penalty, 1]).min())


def test_one_long_context_is_found_among_short_ones():
    rng, string = np.random.default_rng(0), "b"
    for draw in rng.random(20_000):
        string += "a" if draw < (0.05 if string.endswith("a" * 9) else 0.8) else "b"
    fits = TREE.fits(as_data(string))
    model = min(fits, key=lambda fit: fit.bits).model
    assert model.order == 9
    assert len(model.parameters) <= 11
    assert model.parameters["a" * 9][0] == pytest.approx(0.05, abs=0.02)
    assert min(fit.model.order for fit in fits) == 0
    assert math.isfinite(model.refined_bits(as_data(string)))
