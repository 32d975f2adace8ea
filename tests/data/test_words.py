import numpy as np

from kcomplex.data.variables import in_words


def test_durations_are_said_in_the_largest_unit_that_holds_them():
    assert in_words(np.array([90, 120], "m8[m]").astype("m8[us]")) == ["90 minutes", "120 minutes"]
