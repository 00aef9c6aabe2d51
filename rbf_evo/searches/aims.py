"""What the loss, bounds, monotone inputs and equations become for some data."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..aims.ideal import ideal_answers
from ..aims.largest import LargestLoss
from ..aims.own_loss import OwnLoss
from ..aims.residuals import Place
from ..choices import one_of
from ..data.dataset import Dataset, thinned
from ..data.frame import Frame
from ..kernels import losses
from ..model.arrays import is_table
from ..model.columns.cells import as_pandas
from ..model.columns.column import VALUE
from ..model.scaling import Scaling
from ..model.target import Target
from ..settings.config import Config
from ..settings.losses import function_of


def aimed(data: Dataset, config: Config) -> Dataset:
    """With the ideal answers of the config's loss as the scaled targets, where those are not the targets."""
    if not config.has_own_loss or data.target.labels is not None:
        return data
    if (ideal := ideal_answers(_own_loss(config, data).raw_losses, data.rows.raw)) is None:
        return data
    target = replace(data.target, offset=ideal.mean(axis=0), scale=ideal.std(axis=0))
    return replace(data, target=target, rows=replace(data.rows, Y=target.encode(ideal)))


def _own_loss(config: Config, data: Dataset) -> OwnLoss:
    kind = LargestLoss if config.loss == "max" else OwnLoss
    return kind(function=function_of(config.loss), name=config.loss_name, target=data.target, rows=data.rows)


def losses_for(config: Config, data: Dataset, free: bool) -> tuple[losses.Loss, dict[str, losses.Loss]]:
    """The loss to judge by, and those that an individual with `free` genes may train on instead."""
    if data.target.labels is not None:
        if config.loss not in (None, "squared"):
            raise ValueError(f"loss={config.loss!r} is for regression, and this is classification")
        return losses.Logistic() if len(data.target.labels) == 2 else losses.Softmax(), {}
    if config.has_own_loss:
        loss, others = _own_loss(config, data).checked(wants_link=config.loss == "relative")
        return loss, others if free else {}
    linked = losses.Logarithmic.suiting(data.rows.Y)
    others = {"robust": losses.SETTINGS["robust"]} | ({"logarithmic": linked} if linked else {})
    return losses.SETTINGS[config.loss or "squared"], others if free and config.loss is None else {}


def target_for(config: Config, data: Dataset, loss: losses.Loss) -> Target:
    """The data's target within the bounds."""
    if config.bounds and data.target.labels is not None:
        raise ValueError("bounds are for regression, and this is classification")
    target = data.target.bounded(*config.bounds or ())
    least, most = data.target.values(np.array([data.rows.Y.min(axis=0), data.rows.Y.max(axis=0)]))
    slack = 1e-9 * target.scale
    if (outside := (least - slack > target.ceiling) | (most + slack < target.floor)).any():
        k = outside.argmax()
        raise ValueError(f"bounds={config.bounds} leave out every target, from {least[k]:g} to {most[k]:g}")
    if isinstance(loss, OwnLoss) and loss.floor is not None:
        return target.bounded(loss.floor.clip(target.floor, target.ceiling), target.ceiling)
    return target


def widened(data: Dataset, places: list[Place], frame: Frame | None) -> Dataset:
    """With a straight scaling that spans the places of some equations too, and a target that can vary."""
    if data.target.labels is not None:
        raise ValueError("equations are for regression, and this is classification")
    target = replace(data.target, scale=np.where(data.target.scale > 0, data.target.scale, 1))
    X = np.vstack([data.rows.X[thinned(np.arange(len(data.rows)), 2000)], *(it.draw(0) for it in places)])
    return replace(data, target=target, scaling=data.scaling if frame else Scaling.fit(X, warp=False))


def column_names(X: Any) -> list[str]:
    return [str(it) for it in as_pandas(X).columns] if is_table(X) else []


def monotone_columns(config: Config, X: Any) -> dict[Any, int]:
    """By name if the caller's X is a table, and else by place."""
    names, found = column_names(X) if config.monotone else [], {}
    for key, sign in (config.monotone or {}).items():
        if isinstance(key, str) and key not in names and key.isdecimal():  # TOML's keys are all text.
            key = int(key)
        if isinstance(key, str) and not names:
            raise ValueError(f"monotone names {key!r}, but X has no column names: give the input's place")
        if isinstance(key, str):
            one_of("column in monotone:", key, names)
        elif names:
            key = names[_checked_place(key, len(names))]
        found[key] = sign
    return found


def monotone_inputs(columns: dict[Any, int], config: Config, data: Dataset) -> dict[int, int]:
    """The `monotone_columns` by the places of their numeric inputs."""
    for met, need in (
        (data.target.labels is None or len(data.target.labels) == 2, "regression or two classes"),
        (config.linear, "the linear term"),
        (config.extrapolation == "trend", "extrapolation='trend', as units turn back past the rows"),
    ):
        if columns and not met:
            raise ValueError(f"monotone needs {need}")
    d = data.rows.X.shape[1]
    places = {
        _input_of(data, key) if data.columns else _checked_place(key, d): it for key, it in columns.items()
    }
    return dict(sorted((place, sign) for place, sign in places.items() if place is not None))


def _checked_place(place: int, count: int) -> int:
    if not 0 <= place < count:
        raise ValueError(f"monotone has the place {place}, but X has the columns 0 to {count - 1}")
    return place


def _input_of(data: Dataset, name: Any) -> int | None:
    """The numeric input that is a column's value, unless the column is not used."""
    assert data.columns
    if name not in data.columns.names:
        return None
    column = data.columns.sources[data.columns.names.index(name)]
    if column.kind == "category" or any(it.period for it in column.inputs):
        raise ValueError(f"monotone needs a column of numbers, and {name!r} is a {column.kind}")
    takes = [it.take for it in column.inputs]
    return data.columns.owners.index(name) + takes.index(VALUE) if VALUE in takes else None
