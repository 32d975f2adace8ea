"""Kolmogorov complexity in practice: every bound is the length of a code that decodes to the data.

Names are imported when first used, so that importing the package is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kcomplex.runtime.version import VERSION

if TYPE_CHECKING:
    from kcomplex.bounds.estimate import complexity
    from kcomplex.bounds.explanation import Explanation
    from kcomplex.bounds.frequencies import entropy, relative_entropy
    from kcomplex.bounds.information import mutual_information
    from kcomplex.bounds.lz76 import lz76
    from kcomplex.bounds.profiles import profile
    from kcomplex.bounds.result import Estimate
    from kcomplex.bounds.surprisal import surprisal
    from kcomplex.coding.coder import Coder
    from kcomplex.compressors.compressor import Setting
    from kcomplex.compressors.language_model.model import LanguageModel
    from kcomplex.data.value import Data, Form
    from kcomplex.denoising.denoise import denoise
    from kcomplex.estimators.classifier import CompressionClassifier
    from kcomplex.estimators.regressor import MDLRegressor
    from kcomplex.estimators.table_classifier import MDLClassifier
    from kcomplex.families.arma.result import ArmaSelection, ArmaSelections, Forecast
    from kcomplex.families.arma.select import select_arma
    from kcomplex.families.clusters.select import ClusterSelection, select_clusters
    from kcomplex.families.curves.select import CurveSelection, select_curve
    from kcomplex.families.histogram.select import HistogramSelection, select_histogram
    from kcomplex.families.linear.select import FeatureSelection, select_features
    from kcomplex.families.segments.result import SegmentSelection
    from kcomplex.families.segments.select import select_segments
    from kcomplex.families.symbols.select_markov import MarkovSelection, select_markov
    from kcomplex.model.model import Family, Fit, Model
    from kcomplex.selection.compare import compare
    from kcomplex.selection.prequential.code import prequential
    from kcomplex.selection.prequential.result import OnlineCode
    from kcomplex.selection.result import Selection
    from kcomplex.selection.two_stage import TwoStage, resolvability, two_stage
    from kcomplex.similarity.distance import distance_matrix, ncd
    from kcomplex.structure.result import StructureFunction
    from kcomplex.structure.search import structure_function
    from kcomplex.studies.critical import CriticalPoints, critical_points
    from kcomplex.studies.overfitting import Study, study
    from kcomplex.studies.redundancy import Redundancy, study_redundancy
    from kcomplex.witness.proof import Witness

__version__ = VERSION

_MODULES = {
    "bounds.estimate": ["complexity"],
    "bounds.explanation": ["Explanation"],
    "bounds.frequencies": ["entropy", "relative_entropy"],
    "bounds.information": ["mutual_information"],
    "bounds.lz76": ["lz76"],
    "bounds.profiles": ["profile"],
    "bounds.result": ["Estimate"],
    "bounds.surprisal": ["surprisal"],
    "coding.coder": ["Coder"],
    "compressors.compressor": ["Setting"],
    "compressors.language_model.model": ["LanguageModel"],
    "data.value": ["Data", "Form"],
    "denoising.denoise": ["denoise"],
    "estimators.classifier": ["CompressionClassifier"],
    "estimators.regressor": ["MDLRegressor"],
    "estimators.table_classifier": ["MDLClassifier"],
    "families.arma.result": ["ArmaSelection", "ArmaSelections", "Forecast"],
    "families.arma.select": ["select_arma"],
    "families.clusters.select": ["ClusterSelection", "select_clusters"],
    "families.curves.select": ["CurveSelection", "select_curve"],
    "families.histogram.select": ["HistogramSelection", "select_histogram"],
    "families.linear.select": ["FeatureSelection", "select_features"],
    "families.segments.result": ["SegmentSelection"],
    "families.segments.select": ["select_segments"],
    "families.symbols.select_markov": ["MarkovSelection", "select_markov"],
    "model.model": ["Family", "Fit", "Model"],
    "selection.compare": ["compare"],
    "selection.prequential.code": ["prequential"],
    "selection.prequential.result": ["OnlineCode"],
    "selection.result": ["Selection"],
    "selection.two_stage": ["TwoStage", "resolvability", "two_stage"],
    "similarity.distance": ["distance_matrix", "ncd"],
    "structure.result": ["StructureFunction"],
    "structure.search": ["structure_function"],
    "studies.critical": ["CriticalPoints", "critical_points"],
    "studies.overfitting": ["Study", "study"],
    "studies.redundancy": ["Redundancy", "study_redundancy"],
    "witness.proof": ["Witness"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = [
    "ArmaSelection",
    "ArmaSelections",
    "ClusterSelection",
    "Coder",
    "CompressionClassifier",
    "CriticalPoints",
    "CurveSelection",
    "Data",
    "Estimate",
    "Explanation",
    "Family",
    "FeatureSelection",
    "Fit",
    "Forecast",
    "Form",
    "HistogramSelection",
    "LanguageModel",
    "MDLClassifier",
    "MDLRegressor",
    "MarkovSelection",
    "Model",
    "OnlineCode",
    "Redundancy",
    "SegmentSelection",
    "Selection",
    "Setting",
    "StructureFunction",
    "Study",
    "TwoStage",
    "Witness",
    "compare",
    "complexity",
    "critical_points",
    "denoise",
    "distance_matrix",
    "entropy",
    "lz76",
    "mutual_information",
    "ncd",
    "prequential",
    "profile",
    "relative_entropy",
    "resolvability",
    "select_arma",
    "select_clusters",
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
