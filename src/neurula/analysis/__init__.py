"""Lesions, plots, reports and export. Nothing is loaded until it is used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neurula.analysis.comparison import Comparison as Comparison
    from neurula.analysis.comparison import compare as compare
    from neurula.analysis.comparison_figures import plot_curves as plot_curves
    from neurula.analysis.comparison_figures import plot_scores as plot_scores
    from neurula.analysis.contribution import Contributions as Contributions
    from neurula.analysis.contribution import contributions as contributions
    from neurula.analysis.distortion import Distortion as Distortion
    from neurula.analysis.distortion import similarity_distortion as similarity_distortion
else:  # Hidden from type checkers, or every misspelt name would pass.
    _HOMES = {
        "Comparison": "comparison",
        "compare": "comparison",
        "plot_curves": "comparison_figures",
        "plot_scores": "comparison_figures",
        "Contributions": "contribution",
        "contributions": "contribution",
        "Distortion": "distortion",
        "similarity_distortion": "distortion",
    }
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'neurula.analysis' has no attribute {name!r}")
        return getattr(import_module(f"neurula.analysis.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
