"""From the caller's data and config to a search."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from ..aims.equation import as_equations
from ..data.dataset import Dataset, Rows, make_dataset
from ..data.frame import Frame
from ..data.splits import FOLDS, has_room_between_cases, make_folds
from ..genome.individual import NORMS
from ..kernels.activations import ACTIVATIONS
from ..kernels.warmup import warm_up
from ..kriging.forms import is_affordable
from ..problems.equations import RowsAndEquations
from ..problems.inputs import Inputs
from ..problems.problem import FEW_INPUTS, Problem
from ..runtime.randomness import stream
from ..settings.config import LEAVE_ONE_OUT, MOST_UNITS, Config
from . import defaults
from .aims import aimed, column_names, losses_for, monotone_columns, monotone_inputs, target_for, widened
from .limits import check_equations, check_memory
from .solving import MOST_INPUTS_FOR_FULL_NORMS, places_of, residuals_of
from .supervised import SupervisedSearch

#: Past this many inputs no full norms are tried: their cost grows with d², and their use does not. Past
#: FEW_INPUTS, only held-out rows can tell whether they are worth it.
_MOST_INPUTS_FOR_FULL_NORMS = 50
_MOST_ROWS_LEFT_OUT = 2000


def prepare(
    X: Any,
    y: Any,
    config: Config,
    seed: int,
    target_error: float | None = None,
    most_folds: int = FOLDS,
    frame: Frame | None = None,
    equations: Any = None,
    **extras: Any,
) -> SupervisedSearch:
    """Check the data and the config against each other, and settle it. `extras` go to `make_dataset`."""
    equations = as_equations(equations)
    config = defaults.before_reading(defaults.beside_equations(config) if equations else config)
    monotone = monotone_columns(config, X)
    data = make_dataset(
        X,
        y,
        config.task,
        warp=config.scaling == "robust",
        set_aside=bool(config.set_aside),
        robust_loss=config.loss == "robust",
        smooth=column_names(X) if equations else monotone,
        frame=frame,
        **extras,
    )
    data = aimed(data, config)
    (n, d), config = data.rows.X.shape, config.settle(task=data.task)
    places = places_of(equations, d, data.columns)
    data = widened(data, places, frame) if equations else data
    if frame and frame.leave_one_out:  # A resumed run stays what it was.
        config = config.settle(validation=LEAVE_ONE_OUT)
    most_folds = 1 if defaults.returns_what_it_judged(config) else most_folds
    splits = make_folds(data, config.validation, config.search_rows, stream(seed), most_folds)
    splits = frame.splits_for(splits, n) if frame else splits
    if not (splits or frame) and config.validation is None and has_room_between_cases(data):
        # Kriging tells noise from detail by the replicates, and knows its own doubt between the cases.
        trial = make_folds(data, LEAVE_ONE_OUT, config.search_rows, stream(seed), most_folds)
        if _with_kriging(config, data, trial, bool(equations))[0].validation == LEAVE_ONE_OUT:
            splits = trial
    config, kriges = _with_kriging(config, data, splits, bool(equations))
    evidence = data.rows.evidence
    if not splits and config.validation is None and data.task == "classification":
        evidence = max(evidence, data.rows.weights.sum())  # In a table of cases, every repeat counts.
    free = defaults.has_free_genes(config, bool(splits))
    most_inputs = _MOST_INPUTS_FOR_FULL_NORMS if splits else FEW_INPUTS
    most_inputs = MOST_INPUTS_FOR_FULL_NORMS if equations else most_inputs
    inputs = Inputs.of(data.rows, data.scaling, data.columns)
    loss, other_losses = losses_for(config, data, free)
    target, kind = target_for(config, data, loss), cast(Any, Problem)
    if equations:
        residuals = residuals_of(equations, places, inputs.first_scaling, target.bent(loss.bend))
        kind = partial(RowsAndEquations, equations=residuals)
    whole: Problem = kind(
        rows=data.rows,
        inputs=inputs,
        scaling=inputs.first_scaling,
        curved=free and config.scaling == "robust" and not equations,
        other_activations=tuple(name for name, it in ACTIVATIONS.items() if it.decays)
        * (free and config.activation is None),
        other_losses=other_losses,
        monotone=monotone_inputs(monotone, config, data),
        target=target,
        columns=data.columns,
        loss=loss,
        min_units=config.unit_range[0],
        max_units=config.unit_range[1],
        kriges=kriges,
        norms=(config.norm,) if config.norm else NORMS[: 3 if 1 < d <= most_inputs else 2],
        activation=config.activation or "gaussian",
        bias=config.bias,
        linear=config.linear,
        regularization=config.regularization,
        depth=defaults.depth(config, bool(splits)),
        evidence=evidence,
        calibrated=bool(splits),
        target_error=None if splits else target_error,
    )
    if config.validation == LEAVE_ONE_OUT:
        most = config.unit_range[1] if config.units else MOST_UNITS
        whole = replace(whole, guide=whole.design(), max_units_on_rows=most)

    judged = replace(data.rows, weights=data.rows.tempered_weights)  # One heavy row must not decide a score.

    def on(rows: Rows, validation: Rows | None = None) -> Problem:
        own = replace(inputs, rows=rows)
        return replace(
            whole,
            rows=rows,
            inputs=own,
            loss=loss.on(rows),
            other_losses={name: it.on(rows) for name, it in other_losses.items()},
            scaling=own.first_scaling,
            validation=validation,
            evidence=rows.evidence,
            calibrated=not validation,
        )

    used = np.sort(np.concatenate(splits[0])) if splits else np.arange(n)
    pooled = whole if len(used) == n else on(data.rows[used])
    config = defaults.for_rows(config, pooled, bool(splits), target_error is not None)
    check_memory(config, whole, max(1, len(splits)))
    if isinstance(whole, RowsAndEquations):
        check_equations(config, whole)
    warm_up()
    return SupervisedSearch(
        config=config,
        seed=seed,
        folds=[on(data.rows[train], judged[held]) for train, held in splits] or [whole],
        pooled=pooled,
        patience=defaults.patience_for_rows(config, bool(splits), kriges, n, pooled.loss.degree),
        validated=bool(splits),
        data=data,
        splits=splits,
        whole=whole,
    )


def _with_kriging(
    config: Config, data: Dataset, splits: list[Any], has_equations: bool
) -> tuple[Config, bool]:
    """The config with its `validation` and `units` settled, and whether kriging networks take part.

    They do wherever the settings allow such a network and its cost is bearable, or leave-one-out validation
    asks for them. That lets one of them have a unit on every row, so an open `units` stays open.
    """
    (n, d), asked = data.rows.X.shape, config.validation == LEAVE_ONE_OUT
    for_kriging = {
        "is for regression": data.target.labels is None,
        "needs a target that varies in every fold": bool(splits)
        and all(len(train) > 3 and np.ptp(data.rows.Y[train], axis=0).any() for train, _ in splits),
        "needs another loss than 'robust'": config.loss != "robust",
        "cannot keep to equations or monotone inputs": not (has_equations or config.monotone),
        "needs the bias and the linear term": config.bias and config.linear,
        "needs a norm that is diagonal or full": config.norm != "euclidean",
        "needs an activation that decays": ACTIVATIONS[config.activation or "gaussian"].decays,
    }
    for_leaving_out = {
        "cannot keep groups or validation_data apart": not (data.grouped or data.held_out.any()),
        f"takes {_MOST_ROWS_LEFT_OUT:,} distinct rows at most": n <= _MOST_ROWS_LEFT_OUT,
    }
    unmet = [need for need, met in (for_leaving_out | for_kriging).items() if not met]
    if asked and unmet:
        raise ValueError(f"validation={LEAVE_ONE_OUT!r} {unmet[0]}")
    kriges = asked or (
        all(for_kriging.values()) and bool(config.refine) and is_affordable(len(splits[0][0]), d)
    )
    if kriges and not unmet and not defaults.returns_what_it_judged(config):
        config = config.settle(validation=LEAVE_ONE_OUT)
    return config if config.validation == LEAVE_ONE_OUT else config.settle(units=config.unit_range), kriges
