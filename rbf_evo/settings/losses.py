"""The losses that are written in NumPy. Each takes raw targets and answers, and gives each one's loss."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ..choices import number, one_of
from ..kernels.compile import Floats
from ..kernels.losses import SETTINGS
from .operator import Operator


def quantile(y: Floats, predicted: Floats, level: float = 0.5) -> Floats:
    """The pinball loss."""
    misses = y - predicted
    return np.maximum(level * misses, (level - 1) * misses)


def poisson(y: Floats, predicted: Floats) -> Floats:
    """Poisson's deviance."""
    if y.min() < 0:
        raise ValueError(f"it needs targets from 0 up, and one is {y.min():g}")
    return 2 * (y * np.log(np.where(y > 0, y, 1.0) / predicted) - y + predicted)


def relative(y: Floats, predicted: Floats) -> Floats:
    """The size of the error over that of the target."""
    if not y.all():
        raise ValueError("it has no value where a target is 0")
    return np.abs(predicted / y - 1)


def largest(y: Floats, predicted: Floats) -> Floats:
    """The size of the error. Of these the largest counts, and not the mean."""
    return np.abs(predicted - y)


BUILT_IN: dict[str, Any] = {"quantile": quantile, "poisson": poisson, "relative": relative, "max": largest}


def as_loss(setting: Any) -> str | Operator:
    """Any accepted form of `Config.loss` as a name, or as an `Operator` if it takes more than that."""
    if isinstance(setting, Mapping) and "name" in setting:
        setting = Operator(setting["name"], **{key: it for key, it in setting.items() if key != "name"})
    elif isinstance(setting, str) or callable(setting):
        setting = Operator(setting)
    elif not isinstance(setting, Operator):
        raise ValueError(f"loss takes a name, a function, 'module:function' or an Operator, not {setting!r}")
    if setting.share != 1:
        raise ValueError(
            f"a loss has no share: name its parameter, as in Operator({setting.name!r}, level=0.9)"
        )
    if setting.parameters or setting.function not in [*SETTINGS]:
        function_of(setting)
    return setting.function if isinstance(setting.function, str) and not setting.parameters else setting


def function_of(loss: str | Operator) -> Callable[[Floats, Floats], Any]:
    """A loss that is not compiled, with its parameters."""
    loss = loss if isinstance(loss, Operator) else Operator(loss)
    function: Any = loss.function
    if isinstance(function, str) and ":" in function:
        try:
            function = resolve_name(function)
        except (ImportError, AttributeError, SyntaxError) as error:
            raise ValueError(f"cannot load the loss {function!r}: {error}") from error
    elif isinstance(function, str):
        if one_of("loss", function, [*SETTINGS, *BUILT_IN]) in SETTINGS:
            raise ValueError(f"the loss {function!r} takes no parameters")
        function = BUILT_IN[function]
    try:
        inspect.signature(function).bind(None, None, **loss.parameters)
    except TypeError as error:
        raise ValueError(f"the loss {loss.label!r} cannot be called with (y, predicted): {error}") from None
    if function is quantile and not 0 < number("level", loss.parameters.get("level", 0.5), 1) < 1:
        raise ValueError("a quantile's level must lie between 0 and 1")
    return partial(function, **loss.parameters) if loss.parameters else function
