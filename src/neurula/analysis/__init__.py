"""Lesions, plots, reports and export. Nothing is loaded until it is used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neurula.analysis.behaviour_figures import plot_behaviour as plot_behaviour
    from neurula.analysis.behaviour_figures import plot_scenes as plot_scenes
    from neurula.analysis.comparison import Comparison as Comparison
    from neurula.analysis.comparison import compare as compare
    from neurula.analysis.comparison_figures import plot_curves as plot_curves
    from neurula.analysis.comparison_figures import plot_scores as plot_scores
    from neurula.analysis.contribution import Contributions as Contributions
    from neurula.analysis.contribution import contributions as contributions
    from neurula.analysis.distortion import Distortion as Distortion
    from neurula.analysis.distortion import similarity_distortion as similarity_distortion
    from neurula.analysis.findings import Analysis as Analysis
    from neurula.analysis.findings import analyze as analyze
    from neurula.analysis.growth_figure import plot_growth as plot_growth
    from neurula.analysis.network_figures import plot_network as plot_network
    from neurula.analysis.network_figures import plot_weights as plot_weights
    from neurula.analysis.run_figures import plot_contributions as plot_contributions
    from neurula.analysis.run_figures import plot_learning as plot_learning
    from neurula.analysis.run_figures import plot_levels as plot_levels
    from neurula.analysis.run_figures import plot_size as plot_size
else:  # Hidden from type checkers, or every misspelt name would pass.
    _HOMES = {
        "plot_behaviour": "behaviour_figures",
        "plot_scenes": "behaviour_figures",
        "Comparison": "comparison",
        "compare": "comparison",
        "plot_curves": "comparison_figures",
        "plot_scores": "comparison_figures",
        "Contributions": "contribution",
        "contributions": "contribution",
        "Distortion": "distortion",
        "similarity_distortion": "distortion",
        "Analysis": "findings",
        "analyze": "findings",
        "plot_growth": "growth_figure",
        "plot_network": "network_figures",
        "plot_weights": "network_figures",
        "plot_contributions": "run_figures",
        "plot_learning": "run_figures",
        "plot_levels": "run_figures",
        "plot_size": "run_figures",
    }
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'neurula.analysis' has no attribute {name!r}")
        return getattr(import_module(f"neurula.analysis.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
