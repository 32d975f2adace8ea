"""Scans and their neighbours, against looking each one up."""

import itertools

import numpy as np
import pytest

from kcomplex.coding.scan import Boundary, Scan


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("has_channels", [False, True])
def test_arranging_is_undone_and_given_data_lines_up(axes, has_channels):
    values = np.arange(60).reshape(3, 1, 4, 5)
    scan = Scan(values.shape, axes, has_channels, backward=True)
    assert np.array_equal(scan.restored(table := scan.arranged(values)), values)
    assert np.array_equal(scan.beside(values), table)
    if has_channels:
        assert np.array_equal(scan.beside(values[:, 0].take(0, axes[-1])), table[:, :1])


@pytest.mark.parametrize("boundary", Boundary)
@pytest.mark.parametrize("shape", [(9,), (5, 7), (3, 4, 5)])
def test_a_neighbour_is_always_known_already_and_right_where_it_exists(shape, boundary):
    scan = Scan(shape, tuple(range(len(shape))))
    offsets = scan.offsets(20)
    found = scan.neighbours(offsets, np.arange(scan.positions), boundary)
    for position, place in enumerate(np.ndindex(shape)):
        assert -1 <= found[position].min() <= found[position].max() < position
        for near, wanted in zip(found[position], place + offsets, strict=True):
            wrapped = np.ravel_multi_index(tuple(wanted), shape, mode="wrap")
            inside = (wanted >= 0).all() and (wanted < shape).all()
            if inside or (boundary is Boundary.PERIODIC and wrapped < position):
                assert near == wrapped
            else:
                assert (near == -1) == (boundary is Boundary.CONSTANT or not position)
