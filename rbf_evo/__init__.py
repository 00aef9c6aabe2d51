"""Small, smooth RBF networks, evolved with DEAP and refined by local search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .aims.equation import Equation as Equation
    from .api.check import check_operator as check_operator
    from .api.config_file import read_config as read_config
    from .api.evolve import evolve as evolve
    from .api.toolbox import make_toolbox as make_toolbox
    from .api.train import train as train
    from .estimators import RBFClassifier as RBFClassifier
    from .estimators import RBFRegressor as RBFRegressor
    from .evolution.calls import OperatorError as OperatorError
    from .evolution.progress import Generation as Generation
    from .evolution.result import Result as Result
    from .genome.fitness import Fitness as Fitness
    from .genome.individual import Individual as Individual
    from .genome.vector import on_vector as on_vector
    from .model.ensemble import Ensemble as Ensemble
    from .model.ensemble import average as average
    from .model.file import load as load
    from .model.network import RBFNetwork as RBFNetwork
    from .problems.objective import Objective as Objective
    from .problems.problem import Problem as Problem
    from .settings.config import Config as Config
    from .settings.operator import Operator as Operator
    from .study.compare import compare as compare

__version__ = "0.1.0"

# Each name is imported when first used, so that `import rbf_evo` does not wait for numba.
_HOMES = {
    "Config": "settings.config",
    "Ensemble": "model.ensemble",
    "Equation": "aims.equation",
    "Fitness": "genome.fitness",
    "Generation": "evolution.progress",
    "Individual": "genome.individual",
    "Objective": "problems.objective",
    "Operator": "settings.operator",
    "OperatorError": "evolution.calls",
    "Problem": "problems.problem",
    "RBFClassifier": "estimators",
    "RBFNetwork": "model.network",
    "RBFRegressor": "estimators",
    "Result": "evolution.result",
    "average": "model.ensemble",
    "check_operator": "api.check",
    "compare": "study.compare",
    "evolve": "api.evolve",
    "load": "model.file",
    "make_toolbox": "api.toolbox",
    "on_vector": "genome.vector",
    "read_config": "api.config_file",
    "train": "api.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rbf_evo' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
