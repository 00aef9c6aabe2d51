"""The network that a cost gets. It notes where it is asked, and answers single rows quickly."""

from typing import Any

import numpy as np
from numpy.random import Generator

from ..genome.individual import Individual
from ..kernels import forward
from ..kernels.compile import Floats
from ..model.network import NO_DETAILS, RBFNetwork
from .objective import Objective

#: The inputs that a network remembers.
MEMORY = 160


class Notes:
    """An even sample of the rows that pass, in bounded memory: of every `stride`-th call."""

    __slots__ = ("batches", "stride", "wait")

    def __init__(self) -> None:
        self.batches: list[Floats] = []
        self.stride = self.wait = 1

    def add(self, rows: Floats) -> None:
        self.wait -= 1
        if self.wait <= 0:
            self.batches.append(_spread(rows).copy() if len(rows) > MEMORY else rows.copy())
            if len(self.batches) > MEMORY:
                del self.batches[1::2]
                self.stride *= 2
            self.wait = self.stride

    def rows(self) -> Floats | None:
        return _spread(np.concatenate(self.batches)) if self.batches else None


def _spread(rows: Floats) -> Floats:
    """Up to MEMORY rows, by the golden ratio, which no period in their order can fall in with."""
    return rows if len(rows) <= MEMORY else rows[(np.arange(MEMORY) * 0.618034 % 1 * len(rows)).astype(int)]


class Network(RBFNetwork):
    """A copy of a network whose target is the identity, within any bounds."""

    notes: Notes
    _checked: tuple[Any, ...] | None = None

    @classmethod
    def watching(cls, source: RBFNetwork) -> "Network":
        network = object.__new__(cls)
        arrays = {name: values.copy() for name, values in source.arrays().items()}
        arrays["_norms"] = arrays.pop("norms")
        shared = {name: getattr(source, name) for name in ("activation", "scaling", "target", "columns")}
        vars(network).update(arrays, **shared, notes=Notes())
        vars(network)["_checked"] = network.kernel_arguments() if arrays["_norms"].ndim == 2 else None
        return network

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)["_checked"] = None  # The kernel checks no bounds, so only the arrays it had will do.
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_checked": None}

    def predict(self, X: Any, return_std: bool = False) -> Any:
        if self._checked and type(X) is np.ndarray and X.dtype.kind == "f" and not return_std:
            d, m = self.linear.shape
            if X.shape == (1, d):
                row, outputs = X.astype(float), np.empty((1, m))
                work = np.empty((forward.work_rows(d, m), 1))
                arguments: Any = row, *self._checked, work, outputs, NO_DETAILS
                if forward.forward(*arguments):
                    self.notes.add(row)
                    outputs = self.target.values(outputs) if self.target.is_bounded else outputs
                    return outputs if m > 1 else outputs[0]
        return super().predict(X, return_std)  # type: ignore[call-overload]

    def outputs(self, rows: Floats, details: Floats = NO_DETAILS) -> Floats:
        outputs = super().outputs(rows, details)
        if len(rows):
            self.notes.add(rows)
        return outputs


class Cost:
    """An objective as a fitness. It leaves the rows that the cost asked about in `individual.asked`,
    and for least squares its `errors`."""

    __name__ = "cost"

    def __init__(self, objective: Objective) -> None:
        self.objective = objective

    def __call__(self, individual: Individual, *, rng: Generator) -> Any:
        network, cost = Network.watching(individual), self.objective.cost
        value = cost(network, rng=rng) if self.objective.takes_rng else cost(network)
        vars(individual)["asked"] = network.notes.rows()
        if not self.objective.least_squares:
            return value
        errors = vars(individual)["errors"] = np.array(value, float).ravel()
        if not np.ndim(value) or not errors.size:
            raise ValueError(f"with least_squares=True, it must return an array of errors, not {value!r}")
        with np.errstate(all="ignore"):
            return np.sqrt(np.mean(errors**2))
