"""From the caller's data and config to a search."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import tuning
from ..genome.individual import NORMS
from ..kernels.distances import feature_count
from ..kernels.warmup import warm_up
from ..runtime.memory import usable_memory
from ..runtime.randomness import stream
from ..settings.config import LEAVE_ONE_OUT, Config
from . import automatic
from .data.dataset import Rows, make_dataset
from .data.frame import Frame
from .data.splits import make_folds
from .fitting.inputs import Inputs
from .fitting.losses import loss_for, other_losses
from .fitting.problem import Problem
from .kriging import setup as kriging
from .search import SupervisedSearch


def prepare(
    X: Any,
    y: Any,
    config: Config,
    seed: int,
    target_error: float | None = None,
    most_folds: int = tuning.FOLDS,
    frame: Frame | None = None,
    **extras: Any,
) -> SupervisedSearch:
    """Check the data and the config against each other, and settle it. `extras` go to `make_dataset`."""
    config = automatic.before_reading(config)
    data = make_dataset(
        X,
        y,
        config.task,
        warp=config.scaling == "robust",
        set_aside=bool(config.set_aside),
        robust_loss=config.loss == "robust",
        frame=frame,
        **extras,
    )
    if most_folds > 1:  # A caller who wants one split is to get one.
        config = kriging.settle_validation(config, data, frame)
    leaves_one_out, (n, d) = config.validation == LEAVE_ONE_OUT, data.rows.X.shape
    config = kriging.settle(config, data) if leaves_one_out else automatic.before_splitting(config, data)
    most_folds = 1 if automatic.returns_what_it_judged(config) else most_folds
    validation = 0 if isinstance(config.validation, str) else config.validation
    splits = make_folds(data, validation, config.search_rows, stream(seed), most_folds)
    splits = frame.splits_for(splits, n) if frame else splits
    evidence = data.rows.evidence
    if not splits and config.validation is None and data.task == "classification":
        evidence = max(evidence, data.rows.weights.sum())  # In a table of cases, every repeat counts.
    config = automatic.after_splitting(config, bool(splits))
    judged = automatic.has_free_genes(config, bool(splits))
    inputs = Inputs.of(data.rows, data.scaling, data.columns)
    whole = Problem(
        rows=data.rows,
        inputs=inputs,
        scaling=inputs.first_scaling,
        curved=judged and config.scaling == "robust",
        other_activations=tuning.ACTIVATIONS if judged and config.activation is None else (),
        other_losses=other_losses(data.rows, data.target) if judged and config.loss is None else {},
        target=data.target,
        columns=data.columns,
        loss=loss_for(config.loss, data.target),
        min_units=config.unit_range[0],
        max_units=config.unit_range[1],
        norms=(config.norm,)
        if config.norm
        else NORMS[: 3 if 1 < d <= tuning.MOST_INPUTS_FOR_FULL_NORMS else 2],
        activation=config.activation or "gaussian",
        bias=config.bias,
        linear=config.linear,
        regularization=config.regularization,
        depth=config.depth,
        evidence=evidence,
        calibrated=bool(splits),
        target_error=None if splits else target_error,
    )
    _check_memory(config, whole, max(1, len(splits)))
    if leaves_one_out:
        return kriging.kriging_search(config, data, whole, seed)
    warm_up()

    def on(rows: Rows, held: Rows | None = None) -> Problem:
        # One heavy row must not decide a fold's score.
        validation = held and Rows(held.X, held.Y, held.tempered_weights)
        own = replace(inputs, rows=rows)
        return replace(
            whole,
            rows=rows,
            inputs=own,
            scaling=own.first_scaling,
            validation=validation,
            evidence=rows.evidence,
            calibrated=not held,
        )

    used = np.sort(np.concatenate(splits[0])) if splits else np.arange(n)
    pooled = whole if len(used) == n else on(data.rows[used])
    return SupervisedSearch(
        config=automatic.settle(config, pooled, bool(splits), target_error is not None),
        seed=seed,
        folds=[on(data.rows[train], data.rows[held]) for train, held in splits] or [whole],
        pooled=pooled,
        patience=automatic.patience(config, bool(splits)),
        validated=bool(splits),
        data=data,
        splits=splits,
        whole=whole,
    )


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
        "units or fewer inputs": 4 * (3 * h + min(d, n)) ** 2,
        "rows": n * (4 * d + 4 * m),
    }
    needed, limit = 8 * sum(needs.values()), usable_memory()
    if needed > limit:
        raise MemoryError(
            f"this search needs about {needed / 1e9:,.0f} GB of memory, and there are {limit / 1e9:,.0f} GB: "
            f"use fewer {max(needs, key=needs.__getitem__)}"
        )
