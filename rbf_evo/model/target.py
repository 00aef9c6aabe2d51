"""What a network's outputs mean."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats

#: The floor of an output that has none. It is finite, as JSON and C source need.
NO_FLOOR = -float(np.finfo(float).max)
#: The link is flat past this exponent, so that a far row gets a huge answer and not an infinite one.
MOST_EXPONENT = 200.0


@dataclass(frozen=True, eq=False)
class Target:
    """For regression, with `offset`, `scale`, `bend` and `floor` each (m,), an output f becomes

        y = max(offset + scale · link(f), floor),   link(f) = (exp(bend · f) − 1) / bend, or f if bend is 0.

    So f is a standardised log(y − c), with c = offset − scale / bend. By default there is no bend
    and no floor.

    A classifier has `labels` (classes,), and offset 0 and scale 1. With two classes its one
    output is the log-odds of the second; with more, its outputs go through a softmax.
    `flat` says that y came as (n,) and not (n, m); `names` are the targets' names, if known.
    """

    offset: Floats
    scale: Floats
    labels: NDArray[Any] | None = None
    flat: bool = False
    names: tuple[str, ...] | None = None
    bend: Floats = field(default_factory=lambda: np.empty(0))
    floor: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        for name, default in (("bend", 0.0), ("floor", NO_FLOOR)):
            given = np.array(getattr(self, name), dtype=float)
            object.__setattr__(self, name, given if given.size else np.full(len(self.offset), default))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in self.__dataclass_fields__
        )

    @cached_property
    def is_bent(self) -> bool:
        return bool(self.bend.any())

    @cached_property
    def has_floor(self) -> bool:
        return bool((self.floor > NO_FLOOR).any())

    def decode(self, outputs: Floats) -> NDArray[Any]:
        """Raw values or labels for outputs (n, m), which this may overwrite."""
        if self.labels is not None:
            return self.labels[class_indices(outputs)]
        values = self.values(outputs)
        return values[:, 0] if self.flat else values

    def values(self, outputs: Floats) -> Floats:
        """Raw values (n, m) for a regression's outputs (n, m), which this may overwrite."""
        if self.is_bent:
            bent = np.expm1(np.minimum(self.bend * outputs, MOST_EXPONENT))
            np.divide(bent, self.bend, out=outputs, where=self.bend != 0)
        outputs *= self.scale
        outputs += self.offset
        return np.maximum(outputs, self.floor, out=outputs) if self.has_floor else outputs

    def slopes(self, outputs: Floats) -> Floats:
        """The derivatives (n, m) of `values` by the outputs (n, m)."""
        exponents = self.bend * outputs
        moves = (exponents < MOST_EXPONENT) & (self.values(outputs.copy()) > self.floor)
        return moves * self.scale * np.exp(np.minimum(exponents, MOST_EXPONENT))

    def encode(self, values: Floats) -> Floats:
        """The outputs (n, m) that give raw values (n, m), floor aside.

        A bent link never reaches its c. Values at or past it get the output that comes within rounding of it.
        """
        outputs = (values - self.offset) / np.where(self.scale != 0, self.scale, 1)
        logs = np.log1p(np.maximum(self.bend * outputs, np.finfo(float).eps - 1))
        return np.divide(logs, self.bend, out=outputs, where=self.bend != 0)


def class_indices(outputs: Floats) -> NDArray[np.intp]:
    """The likeliest class (n,) for a classifier's outputs (n, m)."""
    return (outputs[:, 0] > 0).astype(np.intp) if outputs.shape[1] == 1 else outputs.argmax(axis=1)


def probabilities(outputs: Floats) -> Floats:
    """Class probabilities (n, classes) for a classifier's outputs (n, m)."""
    logits = np.column_stack([np.zeros(len(outputs)), outputs]) if outputs.shape[1] == 1 else outputs
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
