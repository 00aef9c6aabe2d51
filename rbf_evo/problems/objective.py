"""A problem that is given by its cost."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..aims.equation import Equation, as_equations
from ..choices import whole_number
from ..kernels import forward
from ..model.scaling import Scaling
from ..model.target import Target


@dataclass(frozen=True)
class Objective:
    """What to evolve networks against, in place of X and y.

    `cost(network)` or `cost(network, *, rng)` returns a number or a tuple, to minimise. Networks that
    are compared get an `rng` in the same state. `inputs` has a (low, high) for each of the d inputs:
    its typical range, which is no limit. For rows (n, d), `network.predict` gives (n,) if `outputs`
    is 1, else (n, outputs). The search starts from outputs of about -1 to 1.

    With `least_squares`, the cost returns an array of errors, whose root mean square is minimised. A list of
    `Equation`s may stand in place of the cost.
    """

    cost: Any
    inputs: Sequence[tuple[float, float]]
    outputs: int = 1
    least_squares: bool = False

    def __post_init__(self) -> None:
        vars(self).update(inputs=_ranges(self.inputs), outputs=whole_number("outputs", self.outputs, 1))
        if isinstance(self.cost, Equation | list | tuple) and self.cost:
            vars(self)["cost"] = as_equations(self.cost)
            return
        if not callable(self.cost):
            raise TypeError(
                f"cost must be a function of a network, or a list of Equations, not {self.cost!r}"
            )
        try:
            inspect.signature(self.cost).bind(None, **({"rng": None} if self.takes_rng else {}))
        except TypeError as error:
            raise TypeError(f"cost must take (network) or (network, *, rng): {error}") from None

    @property
    def equations(self) -> tuple[Equation, ...]:
        return () if callable(self.cost) else self.cost

    @cached_property
    def takes_rng(self) -> bool:
        return not self.equations and "rng" in inspect.signature(self.cost).parameters

    @property
    def scaling(self) -> Scaling:
        """It gives each input's range a mean of 0 and a deviation of 1."""
        (low, high), table = np.array(self.inputs).T, Scaling.identity(len(self.inputs)).table
        table[forward.OFFSET], table[forward.SCALE] = low / 2 + high / 2, (high - low) / 12**0.5
        return Scaling(table)

    @property
    def target(self) -> Target:
        return Target(np.zeros(self.outputs), np.ones(self.outputs), flat=self.outputs == 1)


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
