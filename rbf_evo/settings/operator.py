"""Operators as settings: a built-in name, a function or "module:function", with parameters and a share."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial, reduce
from importlib import import_module
from math import inf
from numbers import Real
from typing import Any

from ..choices import one_of, suggestion

#: Each stage's module of built-in operators, and how many positional arguments its operators take.
STAGES = {
    "initializer": ("operators.initializer", 0),
    "crossover": ("operators.crossover", 2),
    "mutation": ("operators.mutation", 1),
    "selection": ("operators.selection", 2),
    "refine": ("refine", 1),
    "fitness": ("operators.fitness", 1),
}
#: What the search passes to an operator whose signature names it.
SUPPLIED = ("rng", "problem", "slot")


class Operator:
    """An operator with its share and keyword parameters: `Operator("add_unit", share=2, count=1)`.

    Among initialisers, crossovers, mutations or selections, the share is a relative frequency. For
    a refiner it is the chance of running, and for a fitness the weight in a sum.
    """

    def __init__(self, function: str | Callable[..., Any], share: float = 1.0, **parameters: Any) -> None:
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= share < inf:
            raise ValueError(f"the share of {function!r} must be a number from 0 up, not {share!r}")
        if isinstance(function, partial) and not function.args:
            function, parameters = function.func, function.keywords | parameters
        self.function: str | Callable[..., Any] = function
        self.share: float = float(share)
        self.parameters: dict[str, Any] = parameters

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operator) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.name, self.share))

    def __repr__(self) -> str:
        extras = "".join(f", {key}={value!r}" for key, value in self.parameters.items())
        return f"Operator({self.name!r}, share={self.share:g}{extras})"

    @property
    def name(self) -> str:
        """A built-in's name, or "module:function"."""
        if isinstance(self.function, str):
            return self.function
        named = self.function if hasattr(self.function, "__qualname__") else type(self.function)
        module = named.__module__ or ""
        built_in = module.startswith(("rbf_evo.operators.", "rbf_evo.refine."))
        return named.__qualname__ if built_in else f"{module}:{named.__qualname__}"

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "share": self.share, **self.parameters}


class Plugin:
    """An operator found and checked for one stage, ready to call."""

    def __init__(self, stage: str, operator: Operator) -> None:
        self.stage, self.share, self.parameters = stage, operator.share, operator.parameters
        self.function = _find(stage, operator.function)
        self.label = operator.name.rpartition(":")[2].rpartition(".")[2]
        self.built_in = getattr(self.function, "__module__", "").startswith("rbf_evo.")
        signature = inspect.signature(self.function)
        self.wants = [key for key in SUPPLIED if key in signature.parameters and key not in self.parameters]
        # An operator with no `rng` may draw from the global generators; see `calls`. Refiners and
        # fitness functions run side by side on workers, where those cannot be lent to each.
        self.guarded = not self.built_in and "rng" not in self.wants and stage not in ("refine", "fitness")
        try:
            signature.bind(*[None] * STAGES[stage][1], **dict.fromkeys(self.wants), **self.parameters)
        except TypeError as error:
            known = [key for key in list(signature.parameters)[STAGES[stage][1] :] if key not in SUPPLIED]
            unknown = [key for key in self.parameters if key not in signature.parameters]
            hint = f": {suggestion(unknown[0], known)}" if unknown and known else ""
            raise ValueError(f"{self} does not fit its stage: {error}{hint}") from None

    def __str__(self) -> str:
        return f"the {self.stage} operator {self.label!r}"

    def keywords(self, **supplied: Any) -> dict[str, Any]:
        return {key: supplied[key] for key in self.wants} | self.parameters


def as_operators(stage: str, setting: Any) -> tuple[Operator, ...]:
    """Any accepted form of a stage's setting as a tuple of operators."""
    items = [] if setting is None else setting if isinstance(setting, list | tuple) else [setting]
    operators = []
    for item in items:
        if isinstance(item, Mapping) and "name" in item:
            item = Operator(item["name"], **{key: value for key, value in item.items() if key != "name"})
        elif isinstance(item, str) or callable(item):
            item = Operator(item)
        elif not isinstance(item, Operator):
            raise ValueError(
                f"{stage} takes a name, a function, 'module:function', an Operator, a table with a "
                f"'name', or a list of these, not {item!r}"
            )
        Plugin(stage, item)
        operators.append(item)
    return tuple(operators)


def built_ins(stage: str) -> dict[str, Callable[..., Any]]:
    module = import_module(f"rbf_evo.{STAGES[stage][0]}")
    return {
        name: value
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__.startswith(module.__name__) and name[0] != "_"
    }


def _find(stage: str, function: Any) -> Callable[..., Any]:
    if callable(function):
        return function
    if not isinstance(function, str) or ":" not in function:
        known = built_ins(stage)
        return known[one_of(stage, function, known)]
    module, _, path = function.partition(":")
    try:
        found: Any = reduce(getattr, path.split("."), import_module(module))
    except (ImportError, AttributeError, SyntaxError) as error:
        raise ValueError(f"cannot load the {stage} operator {function!r}: {error}") from error
    if not callable(found):
        raise ValueError(f"the {stage} operator {function!r} is not a function")
    return found
