"""Graph bandwidth, label complexity and semi-supervised learning on millions of points.

`Graph` answers spectral questions and chooses rows to label. `GraphClassifier` and `DensityRegressor`
are scikit-learn estimators for data of which few rows have a label.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import VERSION

__all__ = [
    "Audit",
    "Bandwidth",
    "Budget",
    "ClassBandwidth",
    "DensityRegressor",
    "Eigenpairs",
    "Graph",
    "GraphClassifier",
    "LabeledKFold",
    "LabeledScorer",
    "Model",
    "NeighborsTransformer",
    "Share",
    "Sketch",
    "audit",
    "budget",
    "select",
]
__version__ = VERSION

if TYPE_CHECKING:
    from .estimators import DensityRegressor, GraphClassifier
    from .graph import Bandwidth, ClassBandwidth, Eigenpairs, Graph, Share
    from .learning import Audit, Budget, Model, audit, budget, select
    from .model_selection import LabeledKFold, LabeledScorer
    from .neighbors import NeighborsTransformer
    from .sketch import Sketch
else:
    # On first use, since the command would otherwise wait a second for scikit-learn.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'graphband' has no attribute {name!r}")
        exports = {
            ".estimators": ("DensityRegressor", "GraphClassifier"),
            ".learning": ("Audit", "Budget", "Model", "audit", "budget", "select"),
            ".model_selection": ("LabeledKFold", "LabeledScorer"),
            ".neighbors": ("NeighborsTransformer",),
            ".sketch": ("Sketch",),
        }
        module = next((module for module, names in exports.items() if name in names), ".graph")
        return getattr(import_module(module, __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
