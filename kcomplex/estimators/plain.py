"""Format 2 of a fitted additive model: dicts, tuples, arrays and numbers, which name no class.

A record is a dict of its fields, with its key in `_RECORDS` under "record". Whoever changes one of
these classes converts the older fields here; tests/estimators/format2/ has pickles to check with.
"""

import dataclasses
from enum import IntEnum
from typing import Any

from kcomplex.coding.laws import Law
from kcomplex.data.grid import Grid
from kcomplex.data.variables import Variable
from kcomplex.families.additive.basis import Effect, Factor, Marginal
from kcomplex.families.additive.prediction import AmountPredictor, LabelPredictor
from kcomplex.families.additive.sums import Contribution, TermSum
from kcomplex.model.atoms import PointMass
from kcomplex.model.composed import NoiseModel
from kcomplex.model.laws import Bernoulli, Continuous, Counts
from kcomplex.model.predictive import GAUSSIAN_SHOCKS, Shocks
from kcomplex.model.scales import Profile, Rows, Varying
from kcomplex.model.transforms import Transform

_RECORDS: dict[str, Any] = {
    "amounts": AmountPredictor,
    "bernoulli": Bernoulli,
    "continuous": Continuous,
    "contribution": Contribution,
    "counts": Counts,
    "effect": Effect,
    "factor": Factor,
    "grid": Grid,
    "labels": LabelPredictor,
    "marginal": Marginal,
    "noise": NoiseModel,
    "point mass": PointMass,
    "profile": Profile,
    "rows": Rows,
    "shocks": Shocks,
    "sum": TermSum,
    "tails": Law,
    "transform": Transform,
    "variable": Variable,
    "varying": Varying,
}
_KEYS = {kind: key for key, kind in _RECORDS.items()}


def to_plain(thing: Any) -> Any:
    """Records become dicts, at any depth of records and tuples."""
    if thing is GAUSSIAN_SHOCKS:
        return {"record": "gaussian shocks"}
    if type(thing) not in _KEYS:
        return tuple(map(to_plain, thing)) if type(thing) is tuple else thing
    if isinstance(thing, IntEnum):
        return {"record": _KEYS[type(thing)], "value": thing.value}
    names = getattr(thing, "_fields", None)
    names = [each.name for each in dataclasses.fields(thing)] if names is None else names
    return {"record": _KEYS[type(thing)]} | {name: to_plain(getattr(thing, name)) for name in names}


def from_plain(thing: Any) -> Any:
    """The reverse of `to_plain`."""
    if not isinstance(thing, dict):
        return tuple(map(from_plain, thing)) if type(thing) is tuple else thing
    fields = {name: from_plain(value) for name, value in thing.items()}
    key = fields.pop("record")
    return GAUSSIAN_SHOCKS if key == "gaussian shocks" else _RECORDS[key](**fields)
