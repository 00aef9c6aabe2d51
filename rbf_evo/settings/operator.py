"""Operators as settings: a built-in name, a function or "module:function", with parameters and a share."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial, reduce
from importlib import import_module
from math import inf
from numbers import Real
from typing import Any, NamedTuple

from deap import tools

from ..choices import one_of, suggestion


class Stage(NamedTuple):
    """The `module` of a stage's built-ins, how many positional `arguments` its operators take, and
    what else the search passes to those whose signature names it."""

    module: str
    arguments: int
    supplied: tuple[str, ...] = ("rng", "problem", "slot")


STAGES = {
    "initializer": Stage("operators.initializer", 0),
    "selection": Stage("operators.selection", 2),
    "crossover": Stage("operators.crossover", 2),
    "mutation": Stage("operators.mutation", 1),
    "refine": Stage("refine", 1, ("rng", "problem", "slot", "fitness")),
    "fitness": Stage("operators.fitness", 1, ("rng", "problem", "slot", "X", "y", "sample_weight")),
    "survival": Stage("operators.survival", 2),
    "finish": Stage("operators.finish", 1, ("rng", "problem", "ending")),
}
# Stock selectors that cannot work here as they are: the first two would favour the largest error, and
# the third takes multiples of four alone. The config holds, and so shows, the built-in that stands in.
_STAND_INS = (
    (tools.selRoulette, "roulette"),
    (tools.selStochasticUniversalSampling, "roulette"),
    (tools.selTournamentDCD, "crowded_tournament"),
)


class Operator:
    """An operator with its share and keyword parameters: `Operator("add_unit", share=2, count=1)`.

    The share is a relative frequency: the operators of a stage take turns. Refiners and fitness
    functions all run, so there it is the chance of running, and the weight in a sum.
    """

    def __init__(self, function: str | Callable[..., Any], share: float = 1.0, **parameters: Any) -> None:
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= share < inf:
            raise ValueError(f"the share of {function!r} must be a number from 0 up, not {share!r}")
        label = getattr(function, "__name__", None)
        if isinstance(function, partial) and not function.args:
            function, parameters = function.func, function.keywords | parameters
        self.function: str | Callable[..., Any] = function
        self.share: float = float(share)
        self.parameters: dict[str, Any] = parameters
        self.label: str = label or self.name.rpartition(":")[2].rpartition(".")[2]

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
        named: Any = self.function if hasattr(self.function, "__qualname__") else type(self.function)
        module = named.__module__ or ""
        if not module.startswith(("rbf_evo.operators.", "rbf_evo.refine.")):
            return f"{module}:{named.__qualname__}"
        # functools.wraps gives a wrapper the built-in's names, but not its code.
        home = _home(named)
        return named.__qualname__ if home == module else f"{home}:{named.__code__.co_qualname}"

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "share": self.share, **self.parameters}


class BoundOperator:
    """An `Operator` whose function has been found and fits its stage. `wants` are the supplied
    arguments that it names. `label` is its name in reports, and `built_in` says that its code is ours."""

    def __init__(self, stage: str, operator: Operator) -> None:
        self.stage, self.share, self.parameters = stage, operator.share, operator.parameters
        self.function, self.label = _find(stage, operator.function), operator.label
        self.built_in = _home(self.function).startswith("rbf_evo.")
        # What calling it has shown about its use of global randomness; see `evolution.calls`.
        self.uses_globals: bool | None = None
        self.suspected = False
        signature, (_, count, supplied) = inspect.signature(self.function), STAGES[stage]
        self.wants = [key for key in supplied if key in signature.parameters and key not in self.parameters]
        # `X=X` is how a function keeps rows of its own.
        own = [
            it
            for it in ("X", "y")
            if it in self.wants and signature.parameters[it].default is not signature.empty
        ]
        if own or not {"X", "y"} & {*self.wants}:
            self.wants = [key for key in self.wants if key not in ("X", "y", "sample_weight")]
        try:
            signature.bind(*[None] * count, **dict.fromkeys(self.wants), **self.parameters)
        except TypeError as error:
            known = [key for key in list(signature.parameters)[count:] if key not in supplied]
            unknown = [key for key in self.parameters if key not in signature.parameters]
            hint = f": {suggestion(unknown[0], known)}" if unknown and known else ""
            raise ValueError(f"{self} does not fit its stage: {error}{hint}") from None

    def __str__(self) -> str:
        return f"the {self.stage} operator {self.label!r}"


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
        function = BoundOperator(stage, item).function
        # However a built-in was spelled, the config holds it one way.
        names = {id(it): name for name, it in built_ins(stage).items()}
        names |= {id(stock): name for stock, name in _STAND_INS if stage == "selection"}
        name = names.get(id(function))
        parameters = item.parameters if name and _home(function).startswith("rbf_evo.") else {}
        operators.append(Operator(name, item.share, **parameters) if name else item)
    return tuple(operators)


def built_ins(stage: str) -> dict[str, Callable[..., Any]]:
    module = import_module(f"rbf_evo.{STAGES[stage].module}")
    return {
        name: value
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__.startswith(module.__name__) and name[0] != "_"
    }


def _home(function: Any) -> str:
    """The module in which a function's code was written."""
    return str(getattr(function, "__globals__", {}).get("__name__", ""))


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
