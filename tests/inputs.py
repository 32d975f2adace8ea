"""Strategies for all the kinds of data that users bring."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

_DTYPES = ["?", "u1", "i1", "i2", ">u2", "i4", "i8", ">i8", "u8", "f2", "f4", "f8", ">f8", "c16"]
_DTYPES += ["M8[s]", "m8[25ms]", "U3", "S2"]


def _repetitive(pieces):
    return st.builds(
        lambda piece, times, end: piece * times + end, pieces, st.integers(1, 80), pieces
    )


def _seeded(seed, dtype, size, spread, walk):
    values = np.random.default_rng(seed).normal(0, spread, size)
    return np.round(values.cumsum() if walk else values, 2).clip(-30_000, 30_000).astype(dtype)


def inputs():
    shapes = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=9)
    return st.one_of(
        st.binary(max_size=300),
        st.text(st.characters(), max_size=100),
        st.text("01", max_size=300),
        _repetitive(st.binary(max_size=12)),
        _repetitive(st.text("abc é\n1,", max_size=12)),
        arrays.arrays(st.sampled_from(_DTYPES), shapes),
        st.builds(
            _seeded,
            st.integers(0, 99),
            st.sampled_from(["i2", "i8", "f4", "f8"]),
            st.integers(1, 600),
            st.sampled_from([0.5, 3, 100]),
            st.booleans(),
        ),
    )
