"""A problem that is given by its cost."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..choices import whole_number


@dataclass(frozen=True)
class Objective:
    """What to evolve networks against, in place of X and y.

    `cost(network)` or `cost(network, *, rng)` returns a number or a tuple, to minimise. Networks that
    are compared get an `rng` in the same state. `inputs` has a (low, high) for each of the d inputs:
    its typical range, which is no limit. For rows (n, d), `network.predict` gives (n,) if `outputs`
    is 1, else (n, outputs). The search starts from outputs of about -1 to 1.
    """

    cost: Callable[..., Any]
    inputs: Sequence[tuple[float, float]]
    outputs: int = 1

    def __post_init__(self) -> None:
        if not callable(self.cost):
            raise TypeError(f"cost must be a function of a network, not {self.cost!r}")
        try:
            inspect.signature(self.cost).bind(None, **({"rng": None} if self.takes_rng else {}))
        except TypeError as error:
            raise TypeError(f"cost must take (network) or (network, *, rng): {error}") from None
        vars(self).update(inputs=_ranges(self.inputs), outputs=whole_number("outputs", self.outputs, 1))

    @cached_property
    def takes_rng(self) -> bool:
        return "rng" in inspect.signature(self.cost).parameters


def _ranges(inputs: Any) -> tuple[tuple[float, float], ...]:
    try:
        table = np.array(list(inputs), dtype=float)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2 or table.shape[1] != 2:
        raise ValueError(f"inputs must have a (low, high) for each input, like [(-1, 1)], not {inputs!r}")
    for place, (low, high) in enumerate(table.tolist()):
        if not 0 < high - low < np.inf:
            raise ValueError(
                f"input {place} has the range ({low:g}, {high:g}): give its typical values, "
                "finite and with the low one first"
            )
    return tuple(map(tuple, table.tolist()))
