"""The lower envelope of (model bits, data bits), from the widest set down to the singleton."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kcomplex.bounds.explanation import END_BITS, Explanation, Subject
from kcomplex.coding.coder import Coder
from kcomplex.data.value import Data
from kcomplex.model.model import Fit, Model, measured
from kcomplex.witness.proof import Witness
from kcomplex.witness.split import split

_SPLITS = 20  # At even steps of α, and as many again at even ratios.
_LEAST_NOISE_SHARE = 0.01


def pareto(models: Iterable[Explanation]) -> list[Explanation]:
    """The models that no smaller one fits as well, smallest first."""
    kept: list[Explanation] = []
    for model in sorted(models, key=lambda each: (each.model_bits, each.data_bits)):
        if not kept or model.data_bits < kept[-1].data_bits:
            kept.append(model)
    return kept


def smallest_near_shortest(models: Sequence[Explanation], slack_bits: float) -> Explanation:
    """The smallest honest model whose total is within the slack of the shortest honest one's."""
    by_total = sorted(models, key=lambda each: each.bits)
    shortest = next((each for each in by_total if _is_honest(each, slack_bits)), by_total[0])
    near = (each for each in models if shortest.bits <= each.bits <= shortest.bits + slack_bits)
    by_size = sorted(near, key=lambda each: each.model_bits)
    return next(each for each in by_size if each is shortest or _is_honest(each, slack_bits))


def _is_honest(explanation: Explanation, slack_bits: float) -> bool:
    """Whether the model is more than the data itself, adaptively coded and called structure."""
    subject = explanation.subject
    undivided_bits = explanation.model.undivided_bits(subject.data)
    if undivided_bits is None:
        return True
    shared_bits = subject.header_bits(explanation.method) + subject.remainder_bits
    saved_bits = undivided_bits + shared_bits - explanation.bits
    noise_share = explanation.data_bits / explanation.bits
    return saved_bits > slack_bits and noise_share >= _LEAST_NOISE_SHARE


def remeasured(models: Sequence[Explanation]) -> list[Explanation]:
    """The models by total, the shortest with lengths from real coding in place of quick ones."""
    ranked = sorted(models, key=lambda each: each.bits)
    exact: set[Explanation] = set()
    while ranked[0] not in exact:
        first = ranked[0]
        fit = measured(first.model, first.subject.data)
        ranked[0] = first.subject.explain(fit, score=first.score, method=first.method)
        exact.add(ranked[0])
        ranked.sort(key=lambda each: each.bits)
    return ranked


def best_split(models: Sequence[Explanation], alpha: float) -> Explanation | None:
    """The split of one of `models` that leaves the fewest data bits within `alpha`."""
    for parent in sorted(models, key=lambda each: each.bits):
        subject = parent.subject
        own_bits = parent.model_bits - subject.header_bits(parent.method)
        fit = Fit(parent.model, own_bits, parent.data_bits - subject.remainder_bits)
        if found := split(fit, parent.method, subject.data, alpha - subject.header_bits("split")):
            return subject.explain(found)
    return None


def with_splits(models: Sequence[Explanation], end: Explanation) -> list[Explanation]:
    """The frontier of some family models, their splits, and the singleton that ends it."""
    places = [model.model_bits for model in models if model.model_bits < end.model_bits]
    if places:
        span = places[0], end.model_bits - 1
        places += [*np.linspace(*span, _SPLITS), *np.geomspace(*span, _SPLITS)]
    splits = [found for alpha in places if (found := best_split(models, float(alpha)))]
    return pareto([*models, *splits, end])


@dataclass(eq=False)
class Itself(Model):
    """The set that holds the data alone. The shortest code for the data states it."""

    data: Data
    code: Witness
    found_by: str

    family = "singleton"

    def __post_init__(self) -> None:
        self.form = self.data.form

    @property
    def description(self) -> str:
        return f"the data itself, by {self.found_by}"

    @property
    def centre(self) -> Data:
        return self.data

    def write(self, coder: Coder) -> None:
        coder.payload(self.code.code, len(self.code.code))

    def encode(self, coder: Coder, data: Data) -> None:
        if not np.array_equal(data.raw, self.data.raw):
            raise ValueError("the data is not the singleton's one member")

    def decode(self, coder: Coder) -> Data:
        return self.data


class _Singleton(Explanation):
    model: Itself

    @property
    def witness(self) -> Witness:
        """The model's code already has a header, and nothing follows it."""
        return self.model.code


def singleton(subject: Subject, shortest: Explanation) -> Explanation:
    """The point (K, 0), from the compressors' code or else the shortest model's."""
    witness, found_by = subject.estimate.witness, subject.estimate.method
    if shortest.bits - END_BITS < witness.bits and shortest.witness.bits < witness.bits:
        witness, found_by = shortest.witness, shortest.description
    model = Itself(subject.data, witness, found_by)
    return _Singleton(model, subject, model.family, witness.bits, 0.0)
