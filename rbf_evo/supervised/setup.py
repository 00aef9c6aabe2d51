"""A config applied to data: the problems to solve and the operators to use."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import psutil

from ..evolution.calls import stream
from ..genome.individual import NORMS
from ..kernels import losses
from ..kernels.distances import feature_count
from ..kernels.warmup import warm_up
from ..settings.config import Config
from ..settings.operator import STAGES, Operator, Plugin
from .dataset import Dataset, Rows, make_dataset
from .problem import Problem
from .splits import make_folds

_MOST_INPUTS_FOR_FULL_NORMS = 24  # By default: their cost grows with d², and their use does not.


@dataclass(frozen=True)
class Search:
    """`folds` are what individuals are refined and scored on: without validation, all rows.

    `sample` is the rows of all folds together, and `whole` is all rows.
    """

    config: Config
    data: Dataset
    seed: int
    folds: list[Problem]
    sample: Problem
    whole: Problem
    plugins: dict[str, list[Plugin]]

    @property
    def validated(self) -> bool:
        return self.folds[0].validation is not None


def prepare(
    X: Any, y: Any, config: Config | None, seed: int, target_error: float | None = None, **extras: Any
) -> Search:
    """Check the data and the config against each other. `extras` go to `make_dataset`."""
    config = Config() if config is None else config
    if not isinstance(config, Config):
        raise TypeError(f"config must be an rbf_evo.Config, not {config!r}")
    robust = config.loss == "robust"
    warp = config.scaling == "robust"
    fence = warp and not (config.validation == 0 and config.regularization == 0)  # Then every cell counts.
    data = make_dataset(X, y, config.task, warp=warp, fence=fence, robust_loss=robust, **extras)
    (n, d), m = data.rows.X.shape, data.rows.Y.shape[1]
    loss = losses.ROBUST if robust else losses.SQUARED
    if data.target.labels is not None:
        if robust:
            raise ValueError("loss='robust' is for regression, and this is classification")
        loss = losses.LOGISTIC if m == 1 else losses.SOFTMAX
    splits = make_folds(data, config.validation, config.search_rows, stream(seed))
    evidence = data.rows.evidence
    if not splits and config.validation is None and data.task == "classification":
        evidence = max(evidence, data.rows.weights.sum())  # In a table of cases, every repeat counts.
    whole = Problem(
        data.rows, None, data.scaling, data.target, data.columns, loss, *config.unit_range,
        norms=(config.norm,) if config.norm else NORMS[: 3 if 1 < d <= _MOST_INPUTS_FOR_FULL_NORMS else 2],
        activation=config.activation,
        bias=config.bias,
        linear=config.linear,
        regularization=config.regularization,
        depth=config.depth,
        evidence=evidence,
        target_error=None if splits else target_error,
    )  # fmt: skip
    _check_memory(config, whole, max(1, len(splits)))
    warm_up()

    def on(rows: Rows, held: Rows | None = None) -> Problem:
        # One heavy row must not decide a fold's score.
        validation = held and Rows(held.X, held.Y, held.tempered_weights)
        return replace(whole, rows=rows, validation=validation, evidence=rows.evidence, calibrated=not held)

    folds = [on(data.rows[train], data.rows[held]) for train, held in splits]
    whole = replace(whole, calibrated=bool(splits))
    used = np.sort(np.concatenate(splits[0])) if splits else np.arange(n)
    sample = whole if len(used) == n else on(data.rows[used])
    return Search(config, data, seed, folds or [whole], sample, whole, _plugins(config, whole, bool(splits)))


def _plugins(config: Config, problem: Problem, validated: bool) -> dict[str, list[Plugin]]:
    plugins = {}
    for stage in STAGES:
        operators = getattr(config, stage)
        if operators == "auto":
            shares = _automatic(stage, config, problem, validated)
            operators = [Operator(name, share) for name, share in shares.items()]
        plugins[stage] = [Plugin(stage, operator) for operator in operators if operator.share]
    seen: Counter[str] = Counter()
    for plugin in (plugin for stage in plugins.values() for plugin in stage):
        seen[plugin.label] += 1
        plugin.label += f" #{seen[plugin.label]}" if seen[plugin.label] > 1 else ""
    return plugins


def _automatic(stage: str, config: Config, problem: Problem, validated: bool) -> dict[str, float]:
    """The built-in operators that can be of use in this search, with their shares."""
    if stage == "crossover":
        return {"pooled": 1, "spatial": 1}
    # What no gradient refiner learns, mutation must.
    learned = any(it.name in ("gradient", "lbfgs", "levenberg_marquardt", "descent") for it in config.refine)
    # Shrinkage can only be judged on rows that were not fitted.
    tuning = validated and config.regularization > 0
    return {
        "add_unit": 2,
        "change_shrinkage": 3 * tuning,
        "drop_unit": 1 * (problem.min_units < problem.max_units),
        "relocate_unit": 1 if tuning else 2,
        "change_norm": 1 * (len(problem.norms) > 1 and validated),
        "drop_inputs": 1 * (tuning and problem.norms != ("euclidean",)),
        "split_unit": 1 * (not tuning),
        "move_centers": 1 * (not tuning or not learned),
        "scale_widths": 1 * (not tuning or not learned),
        "perturb_norms": 1 * (not learned and problem.norms != ("euclidean",)),
        "perturb_weights": 1 * (not config.refine),
    }


def _check_memory(config: Config, problem: Problem, folds: int) -> None:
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
        "units or fewer inputs": 4 * (3 * h + d) ** 2,
        "rows": n * (4 * d + 4 * m),
    }
    needed, limit = 8 * sum(needs.values()), psutil.virtual_memory().total
    if needed > limit:
        raise MemoryError(
            f"this search needs about {needed / 1e9:,.0f} GB of memory, and there are {limit / 1e9:,.0f} GB: "
            f"use fewer {max(needs, key=needs.__getitem__)}"
        )
