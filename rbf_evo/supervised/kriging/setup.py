"""When a search is judged by leaving one row out, and what the other settings then become."""

from dataclasses import fields

import numpy as np

from ... import tuning
from ...settings.config import LEAVE_ONE_OUT, USUAL_DEPTH, USUAL_UNITS, Config
from ...settings.operator import Operator
from ..data.dataset import Dataset
from ..data.frame import Frame, Splits
from ..fitting.problem import Problem
from .design import Design
from .kernel import Kernel
from .likelihood import likeliest
from .problem import KrigingProblem
from .search import KrigingSearch
from .variation import rescaled
from .verdict import is_exact, judge

ACTIVATIONS = ("gaussian", "matern", "inverse_quadratic")
#: Whoever sets one of these has free units in mind, and a fitness that any network can be given.
_STAGES = (
    "initializer",
    "crossover",
    "mutation",
    "refine",
    "fitness",
    "finish",
    "refine_share",
    "lamarckian",
)


def settle_validation(config: Config, data: Dataset, frame: Frame | None) -> Config:
    """Leave one row out where the data is a small design, and nothing that was set speaks against it."""
    if config.validation is not None or _obstacle(config, data):
        return config
    usual, (n, d), (fewest, most) = Config(), data.rows.X.shape, config.unit_range
    if (
        any(getattr(config, name) != getattr(usual, name) for name in _STAGES)
        or (config.units is not None and (fewest > 1 or most < _most_units(data)))
        or d > tuning.MOST_DESIGN_INPUTS
        or n > tuning.MOST_EXACT_ROWS
        or (data.columns and any(it.kind == "date" for it in data.columns.sources))
    ):
        return config
    if frame is not None:  # A resumed run stays what it was.
        chosen = [held.tolist() for _, held in frame.splits] == [held.tolist() for _, held in _splits(n)]
    else:
        # No fit to noisy rows predicts a lone far one, so leaving it out would decide every score.
        small = n <= tuning.MOST_DESIGN_ROWS and not data.remote.any()
        chosen = not _has_cliffs(data) if small else _is_smooth_and_exact(data)
    return config.replace(validation=LEAVE_ONE_OUT) if chosen else config


def settle(config: Config, data: Dataset) -> Config:
    """What was left open, for a search that leaves one row out. The activation stays a gene."""
    if obstacle := _obstacle(config, data):
        raise ValueError(f"validation={LEAVE_ONE_OUT!r} {obstacle}")
    changes = [Operator("change_kernel", gene="activation", to=name) for name in ACTIVATIONS[1:]]
    return config.settle(
        task=data.task,
        units=(1, max(_most_units(data), USUAL_UNITS[1])),
        depth=USUAL_DEPTH,
        initializer="kriging",
        crossover=[],
        mutation=["add_bump"] * (data.rows.Y.shape[1] <= tuning.FITTED_OUTPUTS)
        + ["add_ridge"] * (config.norm != "diagonal" and data.rows.X.shape[1] > 1)
        + changes * (config.activation is None)
        + [Operator("change_kernel", gene="curved"), "change_kernel"],
        refine="likelihood",
        survival="leaders" if config.elite is None else Operator("generational", elite=config.elite),
        finish="kriging",
    ).replace(rounds=1)


def kriging_search(config: Config, data: Dataset, whole: Problem, seed: int) -> KrigingSearch:
    problem = KrigingProblem(
        **{it.name: getattr(whole, it.name) for it in fields(Problem)},
        kernel_activations=(config.activation,) if config.activation else ACTIVATIONS,
        logs=config.scaling == "robust",
    )
    return KrigingSearch(
        config=config,
        seed=seed,
        folds=[problem],
        pooled=problem,
        patience=tuning.PATIENCE_KRIGING,
        validated=True,
        data=data,
        splits=_splits(len(data.rows)),
        whole=problem,
    )


def _splits(rows: int) -> Splits:
    """Folds for what a kriging is compared with, which has no closed form. Rows lie in a random order."""
    parts = np.arange(rows) % 10
    return [(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in np.unique(parts)]


def _most_units(data: Dataset) -> int:
    n, d = data.rows.X.shape
    return n + tuning.TREND_UNITS * d * (d > 1) + tuning.MOST_BUMPS


def _obstacle(config: Config, data: Dataset) -> str | None:
    """Why there can be no kriging, if there cannot."""
    if data.target.labels is not None or config.task == "classification":
        return "is for regression"
    needs = {
        "cannot keep groups or validation_data apart": not (data.grouped or data.held_out.any()),
        f"needs at least {tuning.FEWEST_DESIGN_ROWS} rows with distinct inputs": data.groups.max() + 1
        >= tuning.FEWEST_DESIGN_ROWS,
        f"takes {tuning.MOST_KRIGING_ROWS:,} distinct rows at most": len(data.rows)
        <= tuning.MOST_KRIGING_ROWS,
        "needs a target that varies": np.ptp(data.rows.Y, axis=0).any(),
        "takes no column of many categories": not (data.columns and data.columns.codes.any()),
        "needs loss='squared'": config.loss in (None, "squared"),
        "needs the bias and the linear term": config.bias and config.linear,
        "finds the noise by itself, and needs regularization=1": config.regularization == 1,
        "needs a norm that is diagonal or full": config.norm != "euclidean",
        "needs an activation that decays, which 'multiquadric' does not": config.activation != "multiquadric",
    }
    return next((need for need, met in needs.items() if not met), None)


def _is_smooth_and_exact(data: Dataset) -> bool:
    """By one kernel on a sample of the rows."""
    rows = data.rows[: tuning.MOST_DESIGN_ROWS]
    if not np.ptp(rows.Y, axis=0).any():
        return False
    design, d = Design(rows, data.scaling, data.target), rows.X.shape[1]
    process = likeliest(design, rescaled(design, Kernel.usual(d, "gaussian", False, "none", d > 1)), 15)[0]
    return is_exact(process) and bool(np.mean((judge(process).left_out - rows.Y) ** 2) < tuning.SMOOTH**2)


def _has_cliffs(data: Dataset) -> bool:
    """Whether a few rows make up a large error, among rows enough for free units to close in on them."""
    n, d = data.rows.X.shape
    if n < tuning.ROWS_FOR_CLIFFS * max(d, 2):
        return False
    design = Design(data.rows, data.scaling, data.target).sample
    process = likeliest(design, rescaled(design, Kernel.usual(d, "matern", False, "none", False)), 8)[0]
    misses = np.linalg.norm(judge(process).left_out - design.rows.Y, axis=1) / design.T.shape[1] ** 0.5
    error = np.sqrt(np.mean(misses**2))
    return bool(error > tuning.CLIFF_ERROR and np.median(misses) < tuning.CLIFF_MEDIAN * error)
