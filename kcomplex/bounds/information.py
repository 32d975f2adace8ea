"""`mutual_information`: the bits that two things share."""

import functools

import numpy as np

from kcomplex.bounds.estimate import complexity
from kcomplex.data.value import Data, Kind, as_data
from kcomplex.runtime.options import Effort
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker


def mutual_information(
    x: object,
    y: object,
    *,
    effort: Effort = "default",
    progress: Progress = False,
    n_jobs: int | None = None,
) -> int:
    """The bits saved by coding `x` and `y` together instead of apart.

    It is K(x) + K(y) - K(x, y), where the pair is coded as one and then the other given it, in the
    shorter order. So it is symmetric and never negative. It is a difference of upper bounds, and
    therefore no bound itself: dependence that no code finds is missed, and a pattern that is found
    only with the other's help is counted. The bits are those of the whole: divide by the length
    for bits a pair.

    Two arrays do not share the bits that one would save even if it were shuffled: having the same
    law is no dependence.

    Parameters
    ----------
    x, y : bytes, str, Path, array, list or Series
        They need not have the same type or length.
    effort : {"fast", "default", "best"}
        As in `complexity`. The fast effort finds only copies, and dependence among few symbols.
    progress : bool or callable
        True draws a bar on long work; a function is called with (done, total).
    n_jobs : int, optional
        Workers for the two orders. The result does not depend on it.

    Examples
    --------
    >>> import numpy as np
    >>> import kcomplex as kc
    >>> bits, others = np.random.default_rng(0).random((2, 1000)) < 0.5
    >>> kc.mutual_information(bits, ~bits) > 950, kc.mutual_information(bits, others)
    (True, 0)
    """
    first, second = as_data(x, "x"), as_data(y, "y")
    with Tracker(progress, 2, "Measuring") as tracker:
        work, orders = functools.partial(_saved_bits, effort), [(first, second), (second, first)]
        return max(0, *parallel_map(work, orders, n_jobs=n_jobs, tracker=tracker))


def _saved_bits(effort: Effort, pair: tuple[Data, Data]) -> int:
    """K(first) - K(first | second), but for what the second's mere frequencies save."""
    data, given = pair
    bound = functools.partial(complexity, data, effort=effort, n_jobs=1)
    with Tracker(False, 2, "") as tracker:
        with tracker.portion(1):
            helped = bound(given=given)
        with tracker.portion(1):
            alone_bits = bound().bits
    # Only the codes that learn from given bytes can profit from the frequencies alone.
    learnt = helped.bits < alone_bits and helped.method != "copy" and "given" not in helped.method
    if learnt and data.kind is given.kind is Kind.ARRAY:
        shuffled = np.random.default_rng(0).permutation(given.values.reshape(-1))
        alone_bits = min(alone_bits, bound(given=shuffled).bits)
    return alone_bits - helped.bits
