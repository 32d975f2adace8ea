"""`study_redundancy`: what a two-part code wastes as n grows, against Barron and Cover's bound."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.value import as_data
from kcomplex.families.histogram.select import select_histogram
from kcomplex.families.symbols.select_markov import select_markov
from kcomplex.model.model import Model, measured
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.result import Selection
from kcomplex.selection.two_stage import resolvability

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

MAX_SIZE, MAX_TRIALS = 1_000_000, 10_000
_SIZES = (100, 300, 1000, 3000, 10_000, 30_000)
_RIVALS = 3  # The index is a minimum over all models; this many of the likeliest are evaluated.


class _MarkovSource(NamedTuple):
    """Each symbol is drawn from the row that the last symbols pick. The past starts as zeros."""

    rows: NDArray[np.float64]
    select: Callable[..., Selection[Any]]

    def walk(self, count: int, place: Callable[[int], float]) -> tuple[NDArray[np.int64], float]:
        """Symbols, each at `place(row)` in its row's distribution, and their -log2 probability."""
        thresholds, (contexts, size) = self.rows.cumsum(axis=1)[:, :-1], self.rows.shape
        symbols, rows, row = [], [], 0
        for _ in range(count):
            rows.append(row)
            symbols.append(int(thresholds[row].searchsorted(place(row))))
            row = (row * size + symbols[-1]) % contexts
        return np.array(symbols), -float(np.log2(self.rows[rows, symbols]).sum())

    def ideal(self, count: int) -> NDArray[np.int64]:
        """Symbols in their expected proportions, both ends of the alphabet among them."""
        places = np.zeros(len(self.rows))

        def evenly(row: int) -> float:
            places[row] = (places[row] + (5**0.5 - 1) / 2) % 1
            return float(places[row])

        symbols = self.walk(count, evenly)[0]
        symbols[-2:] = 0, self.rows.shape[1] - 1
        return symbols


_BELL = 0.15 + np.exp(-(np.linspace(-2, 3, 1024) ** 2))
_SOURCES = {
    "markov": _MarkovSource(
        np.array([[0.9, 0.1], [0.4, 0.6], [0.7, 0.3], [0.2, 0.8]]),
        functools.partial(select_markov, max_order=4, trees=False, n_jobs=1),
    ),
    "histogram": _MarkovSource(
        (_BELL / _BELL.sum())[None],
        functools.partial(select_histogram, kind="regular", precision=1),
    ),
}


class Point(NamedTuple):
    """The figures at one size, in bits."""

    n: int
    redundancy: float  # The mean of the two-part length less the source's own -log2 p,
    standard_error: float  # and its uncertainty.
    resolvability: float


@dataclass(frozen=True, repr=False)
class Redundancy:
    """The measured waste of the two-part code, and the index of resolvability, at each size."""

    source: str
    trials: int
    points: tuple[Point, ...]

    def __repr__(self) -> str:
        last = self.points[-1]
        return (
            f"Redundancy({self.source}: {last.redundancy:.1f} bits against a bound of"
            f" {last.resolvability:.1f} at n={last.n:,})"
        )

    @property
    def table(self) -> "pandas.DataFrame":
        """A row for each size."""
        import pandas

        return pandas.DataFrame(self.points)

    def to_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        return vars(self) | {"points": [point._asdict() for point in self.points]}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw both against n."""
        from kcomplex.plots.studies import plot_redundancy

        return plot_redundancy(self, ax)


def study_redundancy(
    source: str = "markov",
    *,
    sizes: Iterable[int] = _SIZES,
    trials: int = 20,
    seed: int = 0,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> Redundancy:
    """Measure how many bits the two-part code wastes against the source's own code.

    The bound is min L(q) + D_n(p‖q), with L the real length of a model, header included. The
    models q are fitted to symbols in exactly their expected proportions, never to the trials, and
    D_n is their mean excess length over the trials.

    Parameters
    ----------
    source : {"markov", "histogram"}
        A binary chain of order 2, which the family contains, so that the waste grows as log n; or
        a smooth density on 1,024 values, which bins only approach, so that it grows about as n^⅓.
    sizes : list of int
        Values of n, from 20 to a million.
    trials, seed, progress, n_jobs
        As for `study`.

    Examples
    --------
    >>> import kcomplex as kc
    >>> point = kc.study_redundancy("markov", sizes=[2000], trials=10).points[0]
    >>> 0 < point.redundancy < point.resolvability
    True
    """
    check_choice("source", source, _SOURCES)
    counts = sorted({check_count("a size", size, 20, MAX_SIZE) for size in sizes})
    if not counts:
        raise ValueError("sizes is empty: give at least one n")
    trials = check_count("trials", trials, 2, MAX_TRIALS)
    work = functools.partial(_measure, source, trials, check_count("seed", seed))
    with Tracker(progress, sum(counts), "Running trials") as tracker:
        points = parallel_map(work, counts[::-1], n_jobs=n_jobs, tracker=tracker, units=float)
        return Redundancy(source, trials, tuple(points)[::-1])


def _measure(name: str, trials: int, seed: int, count: int) -> Point:
    source, rng = _SOURCES[name], np.random.default_rng([seed, count])
    ideal = source.select(source.ideal(count), criterion="two-part")
    # The ideal symbols follow a pattern that longer memories would learn, and no sample has.
    models = [each for each in ideal.models if name != "markov" or each.order in (0, 1, 2)]
    rivals = sorted(models, key=lambda each: each.bits)[:_RIVALS]
    excess = np.zeros((trials, 1 + len(rivals)))
    for row in excess:
        symbols, source_bits = source.walk(count, lambda _row: rng.random())
        row[0] = source.select(symbols, criterion="two-part").best.bits
        row[1:] = [_data_bits(each.model, symbols) for each in rivals]
        row -= source_bits
    bound = resolvability([each.model_bits for each in rivals], excess[:, 1:].mean(axis=0))
    error = float(excess[:, 0].std(ddof=1)) / trials**0.5
    return Point(count, float(excess[:, 0].mean()), error, bound)


def _data_bits(model: Model, symbols: NDArray[np.int64]) -> float:
    try:
        return measured(model, as_data(symbols)).data_bits
    except ValueError:  # The model gives these symbols no probability.
        return np.inf
