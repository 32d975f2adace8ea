"""Which families are searched by default, and how hard.

Those that suit the data's shape and kind go first. The others follow only if these leave room for
them. The margins were tuned on photographs, on planted series and on planted pictures.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from kcomplex.data.shapes import is_series
from kcomplex.data.symbols import may_be_symbols
from kcomplex.data.tables import is_frame_data, may_be_table
from kcomplex.data.value import Data
from kcomplex.model.model import Family, Fit
from kcomplex.runtime.options import Effort
from kcomplex.witness.methods import FAMILIES

Plan = dict[str | Family, Effort]

_NEIGHBOURLY = ("context", "predictor")
_SHAPED = (*_NEIGHBOURLY, "ball", "rule")
_FOR_TABLES = ("table", "clusters")
_FOR_STRINGS = ("markov", "tree", "hidden", "grammar")
# Times the bound on K. On photographs, the families for strings come no nearer than 1.27.
_NEAR_FOR_PICTURES, _NEAR_FOR_SERIES = 1.2, 1.003
_PROBED_ROWS, _LOOSE = 1 << 12, 0.3  # The iris flowers, sorted by species, are just that loose.
_LEAST_GAIN = 0.05  # Neighbours that save a smaller share say little about what else may.
_HOPEFUL_BALL = 1.06  # Times the shortest code. A quick search comes within 2% of a full one.


def first_plan(data: Data, effort: Effort) -> Plan:
    """The families that are always searched, each with its effort."""
    symbols, series = may_be_symbols(data), is_series(data.form.shape)
    if is_frame_data(data) and not series:
        return dict.fromkeys(_FOR_TABLES, effort)
    if effort == "best" or (symbols and series):
        return dict.fromkeys(FAMILIES, effort)
    names = [name for name in FAMILIES if name not in _FOR_STRINGS] if series else [*_SHAPED]
    names += _FOR_TABLES if not series and _has_loose_rows(data) else ()
    return {name: "fast" if name == "ball" and not symbols else effort for name in names}


def later_plan(
    data: Data, effort: Effort, found: Mapping[str | Family, Sequence[Fit]], bound_bits: float
) -> Plan:
    """What may still win, after the fits of the first plan and a bound without a header."""
    lengths = {name: min(fit.bits for fit in fits) for name, fits in found.items() if fits}
    shortest, symbols = min(lengths.values(), default=float("inf")), may_be_symbols(data)
    if is_frame_data(data) and not is_series(data.form.shape):
        # Its rows may still be in order of time.
        return {"predictor": effort} if shortest > _NEAR_FOR_SERIES * bound_bits else {}
    if is_series(data.form.shape):
        settled = shortest <= _NEAR_FOR_SERIES * bound_bits
    else:
        near = shortest <= bound_bits * (1 if symbols else _NEAR_FOR_PICTURES)
        settled = near and any(_neighbours_tell(found[name]) for name in _NEIGHBOURLY)
    plan: Plan = {name: effort for name in FAMILIES if name not in found and not settled}
    plan = {name: effort for name in plan if name not in _FOR_TABLES}
    if (
        effort == "default"
        and not symbols
        and 0 < lengths.get("ball", 0) < _HOPEFUL_BALL * shortest
    ):
        plan["ball"] = effort
    return plan


def _has_loose_rows(data: Data) -> bool:
    """Whether an array may be a table, whose rows are less like the next than channels' are."""
    if not may_be_table(data):
        return False
    rows = data.values[:_PROBED_ROWS].astype(np.float64)
    near, far = (
        np.abs(rows - np.roll(rows, by, axis=0)).mean(axis=0) for by in (1, len(rows) // 2)
    )
    return bool(np.mean(near > _LOOSE * far) >= 0.5)


def _neighbours_tell(fits: Sequence[Fit]) -> bool:
    if not fits:
        return False
    smallest = min(fits, key=lambda fit: fit.parameter_bits)
    return min(fit.bits for fit in fits) < (1 - _LEAST_GAIN) * smallest.bits
