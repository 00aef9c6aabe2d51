"""What the loss, bounds, monotone inputs and equations become for some data."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..aims.own_loss import LargestLoss, OwnLoss
from ..aims.residuals import Place
from ..choices import one_of
from ..data.dataset import Dataset, thinned
from ..data.frame import Frame
from ..kernels import losses
from ..model.columns.cells import as_pandas
from ..model.columns.column import VALUE
from ..model.scaling import Scaling
from ..model.target import Target
from ..settings.config import Config
from ..settings.losses import function_of


def losses_for(config: Config, data: Dataset, free: bool) -> tuple[losses.Loss, dict[str, losses.Loss]]:
    """The loss to judge by, and those that an individual with `free` genes may train on instead."""
    if data.target.labels is not None:
        if config.loss not in (None, "squared"):
            raise ValueError(f"loss={config.loss!r} is for regression, and this is classification")
        return losses.Logistic() if len(data.target.labels) == 2 else losses.Softmax(), {}
    if config.has_own_loss:
        kind = LargestLoss if config.loss == "max" else OwnLoss
        own = kind(
            function=function_of(config.loss), name=config.loss_name, target=data.target, rows=data.rows
        )
        loss, others = own.checked(wants_link=config.loss == "relative")
        return loss, others if free else {}
    linked = losses.Logarithmic.suiting(data.rows.Y)
    others = {"robust": losses.SETTINGS["robust"]} | ({"logarithmic": linked} if linked else {})
    return losses.SETTINGS[config.loss or "squared"], others if free and config.loss is None else {}


def target_for(config: Config, data: Dataset, loss: losses.Loss) -> Target:
    """The data's target within the bounds."""
    if config.bounds and data.target.labels is not None:
        raise ValueError("bounds are for regression, and this is classification")
    target = data.target.bounded(*config.bounds or ())
    least, most = data.rows.raw.min(axis=0), data.rows.raw.max(axis=0)
    if (outside := (least > target.ceiling) | (most < target.floor)).any():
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


def monotone_for(config: Config, data: Dataset, X: Any) -> dict[int, int]:
    """By the places of the numeric inputs that the caller's X gave."""
    if not config.monotone:
        return {}
    for met, need in (
        (data.target.labels is None or len(data.target.labels) == 2, "regression or two classes"),
        (config.linear, "the linear term"),
        (config.extrapolation == "trend", "extrapolation='trend', as units turn back past the rows"),
    ):
        if not met:
            raise ValueError(f"monotone needs {need}")
    names = [str(it) for it in as_pandas(X).columns] if data.columns else []
    count, found = len(names) or data.rows.X.shape[1], {}
    for key, sign in config.monotone.items():
        if isinstance(key, str) and key not in names and key.isdecimal():  # TOML's keys are all text.
            key = int(key)
        if isinstance(key, str) and not names:
            raise ValueError(f"monotone names {key!r}, but X has no column names: give the input's place")
        if not isinstance(key, str) and not 0 <= key < count:
            raise ValueError(f"monotone has the place {key}, but X has the columns 0 to {count - 1}")
        name = names and (one_of("column in monotone:", key, names) if isinstance(key, str) else names[key])
        if (place := _input_of(data, name) if name else key) is not None:
            found[place] = sign
    return dict(sorted(found.items()))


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
