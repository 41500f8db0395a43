"""Evolve small, explainable neural controllers for Gymnasium tasks.

Importing this package registers its environments and loads nothing else until it is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from neurula import analysis as analysis
from neurula import envs as envs

if TYPE_CHECKING:
    from neurula.algorithms.cma import CMA as CMA
    from neurula.algorithms.ga import GA as GA
    from neurula.algorithms.one_plus_lambda import OnePlusLambda as OnePlusLambda
    from neurula.analysis.comparison import compare as compare
    from neurula.analysis.export import export as export
    from neurula.analysis.findings import analyze as analyze
    from neurula.analysis.replay import replay as replay
    from neurula.core.algorithm import Algorithm as Algorithm
    from neurula.core.compiled_task import CompiledTask as CompiledTask
    from neurula.core.encoding import Encoding as Encoding
    from neurula.core.errors import InputError as InputError
    from neurula.core.networks import Networks as Networks
    from neurula.core.networks import Port as Port
    from neurula.core.policy import Policy as Policy
    from neurula.encodings.developmental import Developmental as Developmental
    from neurula.encodings.direct import Direct as Direct
    from neurula.encodings.soce import SOCE as SOCE
    from neurula.encodings.switch import Switch as Switch
    from neurula.experiments.champion import load as load
    from neurula.experiments.evaluate import evaluate as evaluate
    from neurula.experiments.evolve import evolve as evolve
    from neurula.experiments.evolve import resume as resume
    from neurula.experiments.outside.function_task import FunctionTask as FunctionTask
    from neurula.experiments.outside.gym_task import GymTask as GymTask
    from neurula.experiments.result import Result as Result
    from neurula.experiments.study import study as study
    from neurula.experiments.study_result import Study as Study
    from neurula.experiments.toolbox import make_toolbox as make_toolbox
    from neurula.papers.reproduce import reproduce as reproduce
else:  # Hidden from type checkers, or every misspelt name would pass.
    _HOMES = {
        "CMA": "algorithms.cma",
        "GA": "algorithms.ga",
        "OnePlusLambda": "algorithms.one_plus_lambda",
        "compare": "analysis.comparison",
        "export": "analysis.export",
        "analyze": "analysis.findings",
        "replay": "analysis.replay",
        "Algorithm": "core.algorithm",
        "CompiledTask": "core.compiled_task",
        "Encoding": "core.encoding",
        "InputError": "core.errors",
        "Networks": "core.networks",
        "Port": "core.networks",
        "Policy": "core.policy",
        "Developmental": "encodings.developmental",
        "Direct": "encodings.direct",
        "SOCE": "encodings.soce",
        "Switch": "encodings.switch",
        "load": "experiments.champion",
        "evaluate": "experiments.evaluate",
        "evolve": "experiments.evolve",
        "resume": "experiments.evolve",
        "FunctionTask": "experiments.outside.function_task",
        "GymTask": "experiments.outside.gym_task",
        "Result": "experiments.result",
        "study": "experiments.study",
        "Study": "experiments.study_result",
        "make_toolbox": "experiments.toolbox",
        "reproduce": "papers.reproduce",
    }
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version("neurula")
        if name not in _HOMES:
            raise AttributeError(f"module 'neurula' has no attribute {name!r}")
        return getattr(import_module(f"neurula.{_HOMES[name]}"), name)

    def __dir__():
        return [*__all__, "analysis", "envs"]
