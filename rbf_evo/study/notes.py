"""What a contest is ranked by, and what a reader of its table must be told."""

import warnings
from functools import partial
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from ..api.setup import make_search
from ..settings.config import Config
from ..settings.losses import function_of
from ..settings.operator import BoundOperator, Operator
from . import baselines
from .data_set import DataSet
from .limits import Limits
from .metrics import Measure, Metric, mean_loss
from .runs import Contest, Run
from .schedule import naming


class Terms(NamedTuple):
    """What is known before any run. `held_out` says that the test is on cases that no search saw, and
    `paired` that those decide much of a score. `one_fitness` says that all configs have the same cost or
    fitness of the user's own. `own_code` names each config's functions whose work is not counted."""

    measure: Measure
    held_out: bool
    paired: bool
    error_name: str
    one_fitness: bool
    own_code: dict[str, list[str]]
    notes: list[str]


def shared_loss(configs: list[Config]) -> Metric | None:
    """The loss that is written in NumPy, if all these configs have the same and are judged by it."""
    if not configs or not all(it.has_own_loss and not it.has_own_fitness for it in configs):
        return None
    functions = [Operator(function_of(it.loss)) for it in configs]
    first, *others = (
        (_essence(it.function), _essence(it.parameters), config.loss == "max")
        for it, config in zip(functions, configs, strict=True)
    )
    if any(it != first for it in others):
        return None
    return Metric(
        partial(mean_loss, function_of(configs[0].loss), configs[0].loss == "max"), configs[0].loss_name
    )


def terms_of(label: str, contest: Contest, seed: int, limits: Limits) -> Terms:
    """This also raises whatever error setting up a config's search would."""
    with naming(label):
        problem, (training, _) = contest.problem, contest.problem.split(seed)
    fitness, own_code, notes = {}, {}, []
    for name, config in contest.configs.items():
        with naming(label, name, seed):
            operators = make_search(**training.arguments(config), seed=seed).operators
        fitness[name] = [BoundOperator("fitness", it) for it in config.fitness] * config.has_own_fitness
        every = (it for stage, bound in operators.items() if stage != "finish" for it in bound)
        own_code[name] = [it.label for it in every if not it.built_in and not _is_deaps(it)]
        refiners = [it.label for it in operators["refine"] if not it.built_in]
        if refiners and (limits.work if limits.given() else problem.unit == "work"):
            warnings.warn(  # Now, since the notes come only after the wait.
                f"a budget in work cannot count the code of {', '.join(refiners)}, so {name!r} may run far "
                "longer than the others",
                stacklevel=3,
            )
    first, on_rows = next(iter(fitness.values()), []), isinstance(problem, DataSet)
    one_fitness = (bool(first) or not on_rows) and all(_same(first, it) for it in fitness.values())
    estimators = {name: it for name, it in contest.entrants.items() if name not in fitness}
    cases = "test" if problem.held_out else "training"
    measure = error = Measure("error", f"{cases} {'error' if on_rows else 'cost'}")
    if problem.metric:
        measure = Measure("metric", f"{cases} {problem.metric.name}", problem.metric.is_scorer)
    elif one_fitness and not estimators:
        blind = on_rows and not any(map(_names_rows, first))
        measure = Measure("fitness", "fitness" if blind else f"{cases} fitness" if first else error.name)
    elif any(fitness.values()):
        cause = "A baseline has no fitness" if one_fitness else "The configs differ in their fitness"
        notes.append(f"{cause}, so the ranking is by the {error.name}. A `metric` ranks by anything else.")
    elif any(it.has_own_loss for it in contest.configs.values()):
        notes.append(
            f"The configs differ in their loss, so the ranking is by the {error.name}. "
            "A `metric` ranks by anything else."
        )
    if on_rows and problem.held_out:
        notes += [
            f"The fitness of {name!r} does not name `X` and `y`, so it was not given the test rows. "
            "If it holds all of X itself, the search has seen them."
            for name, operators in fitness.items()
            if not all(it.built_in or _names_rows(it) for it in operators)
        ]
    if problem.weights is not None:
        notes += [
            f"{name!r} takes no weights, so it was fitted without them."
            for name, it in estimators.items()
            if not baselines.weight_keyword(it)
        ]
    return Terms(
        measure, problem.held_out, problem.held_out and on_rows, error.name, one_fitness, own_code, notes
    )


def on_uses(name: str, runs: list[Run]) -> list[str]:
    """Which of a config's operators did not run."""
    idle: dict[int, list[str]] = {}
    for reports in zip(*(run.operators for run in runs), strict=True):
        if count := sum(not it.uses for it in reports):
            idle.setdefault(count, []).append(reports[0].name)
    return [
        f"In {name!r}, {', '.join(labels)} never ran"
        + (f" in {count} of {len(runs)} runs" if count < len(runs) else "")
        + ": raise the budget or the share."
        for count, labels in idle.items()
    ]


def on_work(terms: Terms, limits: Limits, runs: dict[str, list[Run]]) -> list[str]:
    """That the time inside the user's own code was free, and how much the clock shows of it."""
    own = {name: labels for name, labels in terms.own_code.items() if labels}
    if limits.work is None or not own:
        return []
    paces = {name: np.median([it.seconds[-1] / it.work[-1] for it in runs[name]]) for name in terms.own_code}
    quickest = min(paces, key=paces.__getitem__)
    note = "A budget in work cannot count your own code: "
    note += "; ".join(f"{', '.join(labels)} in {name!r}" for name, labels in own.items()) + "."
    for name in own:
        if (ratio := paces[name] / paces[quickest]) > 1.5:
            note += f" For the same work, {name!r} took {ratio:.3g} times as long as {quickest!r}."
    return [f"{note} Add its operations to `individual.work`, or give `max_time` instead."]


def on_power(blocks: int, kind: str, least: float) -> list[str]:
    """`least` is the lowest p-value that the pairwise tests could give."""
    return [f"With {blocks} {kind}{'s' * (blocks > 1)}, no p-value can be below {min(least, 1):.2g}."] * (
        least > 0.05
    )


def _names_rows(fitness: BoundOperator) -> bool:
    return bool({"problem", "X", "y"} & {*fitness.wants})


def _is_deaps(operator: BoundOperator) -> bool:
    return str(getattr(operator.function, "__module__", "")).startswith("deap.")


def _same(first: list[BoundOperator], second: list[BoundOperator]) -> bool:
    def parts(operators: list[BoundOperator]) -> list[Any]:
        return [(it.share, _essence(it.function), _essence(it.parameters)) for it in operators]

    return parts(first) == parts(second)


def _essence(value: Any) -> Any:
    """Equal for two functions that one factory made from the same things."""
    if isinstance(value, FunctionType | MethodType):
        function: Any = getattr(value, "__func__", value)
        held = [cell.cell_contents for cell in function.__closure__ or ()]
        held += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        owner = id(getattr(value, "__self__", function.__globals__))
        return function.__code__, owner, [it if np.isscalar(it) else id(it) for it in held]
    if isinstance(value, dict):
        return {key: it if np.isscalar(it) else id(it) for key, it in value.items()}
    return id(value)
