"""Opens the pickles of release 0.1.0, which name its inner classes by their paths.

Plain `pickle.load` looks those up in `sys.modules`. So while it fills an estimator, and only in
that thread, the old paths give inert records, whatever now lives there. Nothing is set up until a
pickle asks for the first class of a fitted estimator, at one of two paths that must stay vacant.
"""

import importlib
import sys
import threading
import weakref
from types import ModuleType
from typing import Any, Self

import numpy as np

_CURVES = (
    "atoms axis basis bsplines family fitting fourier frequency harmonics knots ladder model"
    " outliers piecewise polynomial ridge sample shape spline wavelet"
)
# For the module of each first class, the others that may follow it.
_MODULES = {
    "kcomplex.similarity.learner": ["similarity.classes", "data.value"],
    "kcomplex.selection.additive": [
        *("bounds.explanation", "coding.laws", "data.grid", "data.value", "selection.criteria"),
        *(f"families.{name}" for name in ("coefficients", "model", "noise")),
        *(f"selection.curve{name}" for name in ("s", "_candidates", "_criteria", "_prediction")),
        *(f"families.curves.{name}" for name in _CURVES.split()),
    ],
}
_thread = threading.local()


class _Record:
    """An old object: the arguments that made it, and its attributes."""

    args: tuple[Any, ...]
    state: Any

    def __new__(cls, *args: Any) -> Self:
        record = super().__new__(cls)
        record.args = args
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _OldModule(ModuleType):
    def __getattribute__(self, name: str) -> Any:
        awaited = getattr(_thread, "estimator", None)
        estimator = awaited and awaited()
        if estimator is None or vars(estimator) or name.startswith("__"):
            return super().__getattribute__(name)
        _thread.estimator = None  # The imports below must see the real classes.
        for path in _MODULES.get(self.__name__, ()):
            _intercept(f"kcomplex.{path}")
        _thread.estimator = awaited
        return _Record


def _intercept(path: str) -> None:
    try:
        importlib.import_module(path).__class__ = _OldModule
    except ModuleNotFoundError:
        sys.modules[path] = _OldModule(path)


sys.modules.update({path: _OldModule(path) for path in _MODULES})


def expect(estimator: object) -> None:
    """Give records for the old classes until this new estimator has attributes, or is gone."""
    _thread.estimator = weakref.ref(estimator)


def classifier_state(state: dict[str, Any]) -> dict[str, Any]:
    """A classifier's state in format 2. That of an unfitted estimator is plain already."""
    if "_learner" not in state:
        return state
    old = state["_learner"].state
    learner = {name: old[name] for name in ("class_counts", "learnt_bytes", "losing_lot")}
    learner |= {"table": old["tables"][0].args, "scales": old.get("scales"), "kept": []}
    for lot, label, item in (example.args for example in old["kept"]):
        plain = (item.args[0].args[0], item.args[1]) if isinstance(item, _Record) else item
        learner["kept"].append((lot, label, plain))
    return state | {"_learner": learner}


def refit_regressor(regressor: Any, state: dict[str, Any]) -> None:
    """Fit a regressor to the curves through the points that its old ones hold.

    Each row goes in twice, with its residual added and taken away. The fit then follows those
    curves and finds the same noise.
    """
    from kcomplex.families.curves.select import select_curve

    regressor.__init__()
    regressor.set_params(**{name: state[name] for name in regressor.get_params() if name in state})
    intercept, curves, noise_std = state["model_"].args
    points = {column: _points(curve) for column, curve in curves.items()}
    options = {name: state[name] for name in ("families", "max_degree", "criterion", "robust")}
    parts = [select_curve(x, y, **options).fitted for x, y in points.values()]
    if points:  # Each curve holds what the others leave of y: its own part, and the residual.
        residuals = np.mean([y for _, y in points.values()], axis=0) - np.mean(parts, axis=0)
    else:
        residuals = np.full(50, noise_std)
    features = np.zeros((residuals.size, state["n_features_in_"]))
    for column, (x, _) in points.items():
        features[:, column] = x
    fitted = intercept + np.sum(parts, axis=0)
    regressor.fit(np.tile(features, (2, 1)), np.append(fitted + residuals, fitted - residuals))
    regressor.outliers_ = np.unique(regressor.outliers_ % residuals.size)
    del regressor._training  # These are not the user's rows, and so have no witness.
    if "feature_names_in_" in state:
        regressor.feature_names_in_ = state["feature_names_in_"]


def _points(curve: _Record) -> tuple[Any, Any]:
    """A curve's x and y, in the order of the training rows."""
    sample = curve.state["candidates"].state["sample"].state
    x, ranks = (sample["axis"].state[name] for name in ("x", "ranks"))
    return x if ranks is None else x[np.argsort(ranks)], sample["data"].args[1]
