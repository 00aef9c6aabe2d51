"""What a search refuses before it starts."""

from typing import Any, get_args, get_type_hints

from ..genome.kit import Kit
from ..kernels.distances import feature_count
from ..problems.equations import Equations
from ..problems.problem import Problem
from ..runtime.memory import usable_memory
from ..settings.config import Config
from ..settings.operator import STAGES, BoundOperator

_FOR_ROWS = (
    "task",
    "scaling",
    "loss",
    "monotone",
    "regularization",
    "validation",
    "search_rows",
    "set_aside",
)
#: A step on equations takes time in the cube of the parameters: at this many, several seconds.
_MOST_PARAMETERS = 4000


def refuse_what_needs_rows(config: Config, data: dict[str, Any], kit: type[Kit]) -> None:
    """For an objective with this kind of kit. `data` are the caller's arguments for rows."""
    usual = Config()
    found = [name for name, value in data.items() if value is not None]
    # Zero switches a thing off, which it is.
    found += [name for name in _FOR_ROWS if getattr(config, name) not in (getattr(usual, name), 0)]
    found += ["extrapolation='trend'"] * (config.extrapolation == "trend")
    found += _needing_targets(config, kit)
    if found:
        raise ValueError(f"an Objective has no rows or targets, so leave out {', '.join(found)}")


def _needing_targets(config: Config, kit: type[Kit]) -> list[str]:
    """A built-in says so by the kind of problem that it takes. Stacking needs them too, as does a fitness
    that names its rows."""
    found = []
    for stage in STAGES:
        for given in () if getattr(config, stage) == "auto" else getattr(config, stage):
            it = BoundOperator(stage, given)
            hint = get_type_hints(it.function).get("problem", Kit) if it.built_in else Kit
            is_stacking = it.built_in and it.label in ("distil", "kriging")
            if is_stacking or {"X", "y"} & {*it.wants} or not issubclass(kit, get_args(hint) or hint):
                found.append(f"{stage}={given.name!r}")
    return found


def check_equations(config: Config, kit: Equations) -> None:
    if blind := [it.name for it in config.refine if it.name in ("lbfgs", "descent")]:
        raise ValueError(f"refine={blind[0]!r} cannot see equations: use 'levenberg_marquardt'")
    d, m = kit.scaling.table.shape[1], len(kit.target.offset)
    each = d + m + {"euclidean": 1, "diagonal": d, "full": d * (d + 1) // 2}[kit.norms[-1]]
    if kit.max_units * each > _MOST_PARAMETERS:
        raise ValueError(
            f"with equations, a network may have {_MOST_PARAMETERS:,} parameters, and {kit.max_units} units "
            f"have {kit.max_units * each:,}: use fewer units or a simpler norm"
        )


def check_least_squares(config: Config, has_errors: bool) -> None:
    if config.refine != "auto" and any(it.name == "least_squares" for it in config.refine):
        if not has_errors:
            raise ValueError("refine='least_squares' needs an Objective with least_squares=True")
        if not any(it.name in ("loss", "error") for it in config.fitness):
            raise ValueError("refine='least_squares' needs the cost among the fitness")


def check_memory(config: Config, problem: Problem, folds: int) -> None:
    """Refuse at once a search that cannot fit."""
    (n, d), m, h = problem.rows.X.shape, problem.rows.Y.shape[1], problem.max_units
    full = "full" in problem.norms
    norm = d * d if full else d
    kept = config.islands * (2 * config.population + config.offspring) * folds
    needs = {
        "units, population or islands" + (", or norm='diagonal'" if full else ""): (kept + 40)
        * h
        * (norm + d + m)
        + 128 * feature_count(d, norm // 2),
        "units or fewer inputs": 4 * (3 * h + min(d, n)) ** 2,
        "rows": n * (4 * d + 4 * m),
    }
    needed, limit = 8 * sum(needs.values()), usable_memory()
    if needed > limit:
        raise MemoryError(
            f"this search needs about {needed / 1e9:,.0f} GB of memory, and there are {limit / 1e9:,.0f} GB: "
            f"use fewer {max(needs, key=needs.__getitem__)}"
        )
