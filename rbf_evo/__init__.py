"""Small, smooth RBF networks, evolved with DEAP and refined by local search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .model.file import load as load
    from .model.network import RBFNetwork as RBFNetwork
    from .model.network import average as average

__version__ = "0.1.0"

# Each name is imported when first used, so that `import rbf_evo` does not wait for numba.
_HOMES = {
    "RBFNetwork": "model.network",
    "average": "model.network",
    "load": "model.file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rbf_evo' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
