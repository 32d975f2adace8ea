"""Kolmogorov complexity in practice: every bound is the length of a code that decodes to the data.

Names are imported when first used, so that importing the package is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kcomplex.runtime.version import VERSION

if TYPE_CHECKING:
    from kcomplex.bounds.estimate import Estimate, complexity, surprisal
    from kcomplex.bounds.explanation import Explanation
    from kcomplex.bounds.frequencies import entropy, relative_entropy
    from kcomplex.coding.coder import Coder
    from kcomplex.denoising.denoise import denoise
    from kcomplex.estimators.classifier import CompressionClassifier
    from kcomplex.estimators.regressor import MDLRegressor
    from kcomplex.families.arma.select import select_arma
    from kcomplex.families.curves.select import select_curve
    from kcomplex.families.histogram.select import select_histogram
    from kcomplex.families.linear.select import select_features
    from kcomplex.families.segments.select import select_segments
    from kcomplex.families.symbols.select_markov import select_markov
    from kcomplex.model.model import Family, Model
    from kcomplex.selection.prequential.code import prequential
    from kcomplex.selection.result import Selection
    from kcomplex.selection.two_stage import resolvability, two_stage
    from kcomplex.similarity.distance import distance_matrix, ncd
    from kcomplex.structure.result import StructureFunction
    from kcomplex.structure.search import structure_function
    from kcomplex.studies.critical import critical_points
    from kcomplex.studies.overfitting import study
    from kcomplex.studies.redundancy import study_redundancy
    from kcomplex.witness.proof import Witness

__version__ = VERSION

_MODULES = {
    "bounds.estimate": ["Estimate", "complexity", "surprisal"],
    "bounds.explanation": ["Explanation"],
    "bounds.frequencies": ["entropy", "relative_entropy"],
    "coding.coder": ["Coder"],
    "estimators.classifier": ["CompressionClassifier"],
    "estimators.regressor": ["MDLRegressor"],
    "model.model": ["Family", "Model"],
    "families.arma.select": ["select_arma"],
    "selection.two_stage": ["resolvability", "two_stage"],
    "families.curves.select": ["select_curve"],
    "families.linear.select": ["select_features"],
    "families.histogram.select": ["select_histogram"],
    "families.symbols.select_markov": ["select_markov"],
    "selection.prequential.code": ["prequential"],
    "selection.result": ["Selection"],
    "families.segments.select": ["select_segments"],
    "similarity.distance": ["distance_matrix", "ncd"],
    "denoising.denoise": ["denoise"],
    "structure.result": ["StructureFunction"],
    "structure.search": ["structure_function"],
    "studies.critical": ["critical_points"],
    "studies.overfitting": ["study"],
    "studies.redundancy": ["study_redundancy"],
    "witness.proof": ["Witness"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = [
    "Coder",
    "CompressionClassifier",
    "Estimate",
    "Explanation",
    "Family",
    "MDLRegressor",
    "Model",
    "Selection",
    "StructureFunction",
    "Witness",
    "complexity",
    "critical_points",
    "denoise",
    "distance_matrix",
    "entropy",
    "ncd",
    "prequential",
    "relative_entropy",
    "resolvability",
    "select_arma",
    "select_curve",
    "select_features",
    "select_histogram",
    "select_markov",
    "select_segments",
    "structure_function",
    "study",
    "study_redundancy",
    "surprisal",
    "two_stage",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'kcomplex' has no attribute {name!r}")
        found = globals()[name] = getattr(importlib.import_module(f"kcomplex.{_HOMES[name]}"), name)
        return found
