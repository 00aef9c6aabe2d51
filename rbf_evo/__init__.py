"""Small, smooth RBF networks, evolved with DEAP and refined by local search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .engine.calls import OperatorError as OperatorError
    from .engine.checking import check_operator as check_operator
    from .engine.comparison import compare as compare
    from .engine.config import Config as Config
    from .engine.config_file import read_config as read_config
    from .engine.plugins import Operator as Operator
    from .engine.progress import Generation as Generation
    from .engine.result import Result as Result
    from .engine.run import evolve as evolve
    from .engine.training import train as train
    from .estimators import RBFClassifier as RBFClassifier
    from .estimators import RBFRegressor as RBFRegressor
    from .individual import Individual as Individual
    from .model.file import load as load
    from .model.network import RBFNetwork as RBFNetwork
    from .model.network import average as average
    from .problem.problem import Problem as Problem
    from .toolbox import make_toolbox as make_toolbox

__version__ = "0.1.0"

# Each name is imported when first used, so that `import rbf_evo` does not wait for numba.
_HOMES = {
    "Config": "engine.config",
    "Generation": "engine.progress",
    "Individual": "individual",
    "Operator": "engine.plugins",
    "OperatorError": "engine.calls",
    "Problem": "problem.problem",
    "RBFClassifier": "estimators",
    "RBFNetwork": "model.network",
    "RBFRegressor": "estimators",
    "Result": "engine.result",
    "average": "model.network",
    "check_operator": "engine.checking",
    "compare": "engine.comparison",
    "evolve": "engine.run",
    "load": "model.file",
    "make_toolbox": "toolbox",
    "read_config": "engine.config_file",
    "train": "engine.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rbf_evo' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
