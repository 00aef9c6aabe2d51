"""What a network's outputs mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats


@dataclass(frozen=True, eq=False)
class Target:
    """For regression, y = offset + scale · output, with `offset` and `scale` (m,).

    A classifier has `labels` (classes,), and offset 0 and scale 1. With two classes its one
    output is the log-odds of the second; with more, its outputs go through a softmax.
    `flat` says that y came as (n,) and not (n, m); `names` are the targets' names, if known.
    """

    offset: Floats
    scale: Floats
    labels: NDArray[Any] | None = None
    flat: bool = False
    names: tuple[str, ...] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and all(
            np.array_equal(mine, theirs)
            for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
        )

    def decode(self, outputs: Floats) -> NDArray[Any]:
        """Raw values or labels for outputs (n, m), which this may overwrite."""
        if self.labels is not None:
            return self.labels[class_indices(outputs)]
        outputs *= self.scale
        outputs += self.offset
        return outputs[:, 0] if self.flat else outputs


def class_indices(outputs: Floats) -> NDArray[np.intp]:
    """The likeliest class (n,) for a classifier's outputs (n, m)."""
    return (outputs[:, 0] > 0).astype(np.intp) if outputs.shape[1] == 1 else outputs.argmax(axis=1)


def probabilities(outputs: Floats) -> Floats:
    """Class probabilities (n, classes) for a classifier's outputs (n, m)."""
    logits = np.column_stack([np.zeros(len(outputs)), outputs]) if outputs.shape[1] == 1 else outputs
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
