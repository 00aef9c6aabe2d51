"""A residual that is to be zero."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..choices import number

#: What a residual may name after `x`, by their order as derivatives.
DERIVATIVES = ("u", "du", "d2u")


@dataclass(frozen=True, eq=False)
class Equation:
    """`residual` is a NumPy function that gives (n,) or (n, k), row by row, and is to be zero `where`.

    It names any of `x` (n, d), the raw rows, and `u`, `du` and `d2u`: what `predict`, `gradient` and
    `hessian` give there. `where` is an array or a table of rows, which the residual always gets whole and in
    order; or a box, as a list with a (low, high) for each input, in which the search draws its own. A pair of
    equal ends makes that a face. The search minimises `weight` times the mean square.
    """

    where: Any
    residual: Callable[..., Any]
    weight: float = 1.0

    def __post_init__(self) -> None:
        if not callable(self.residual):
            raise TypeError(f"an Equation takes a place and then a function, not {self.residual!r}")
        vars(self)["weight"] = number("an equation's weight", self.weight)
        try:
            inspect.signature(self.residual).bind(**dict.fromkeys(self.names))
        except TypeError as error:
            raise TypeError(f"a residual can name x, u, du and d2u: {error}") from None
        if not set(self.names) - {"x"}:
            raise TypeError("a residual must name u, du or d2u, or no network could change it")

    @cached_property
    def names(self) -> list[str]:
        return [it for it in ("x", *DERIVATIVES) if it in inspect.signature(self.residual).parameters]

    @property
    def order(self) -> int:
        return DERIVATIVES.index(self.names[-1])


def as_equations(given: Any) -> tuple[Equation, ...]:
    found = tuple(given) if isinstance(given, list | tuple) else () if given is None else (given,)
    if not all(isinstance(it, Equation) for it in found):
        raise TypeError(f"equations must be a list of rbf_evo.Equation, not {given!r}")
    return found
