"""The RBF network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..choices import one_of
from ..kernels import forward
from ..kernels.activations import CODES
from ..kernels.compile import Floats
from ..kernels.memory import aligned
from .arrays import as_rows, finite_floats
from .base import Model
from .scaling import Scaling
from .target import Target

if TYPE_CHECKING:
    from .beyond import Beyond
    from .columns import Columns

NO_DETAILS = np.empty((0, 0))
_NO_BEYOND = np.empty((2, 0, 0))


class RBFNetwork(Model):
    """f_s(x) = Σ_j weights[j, s] · φ(‖norms[j] (x − centers[j])‖ / widths[j]) + x · linear[:, s] + bias[s]

    Shapes, for h units, d inputs and m outputs: `centers` (h, d), `widths` (h,), `norms`
    (h, d, d) or their diagonals (h, d), `weights` (h, m), `linear` (d, m) and `bias` (m,).
    The arrays may be edited in place.

    They live in scaled space: `columns` turns a table into numbers, `scaling` scales those, and
    `target` turns the outputs into raw values or labels. By default none of them changes anything.
    `beyond`, if there is one, turns the answers into a plain trend past the training rows.
    `uncertainty` belongs to the arrays as they were fitted, and only `evolve` gives a network one.
    """

    beyond: Beyond | None = None

    def __init__(
        self,
        centers: ArrayLike,
        widths: ArrayLike,
        norms: ArrayLike,
        weights: ArrayLike,
        *,
        bias: ArrayLike | None = None,
        linear: ArrayLike | None = None,
        activation: str = "gaussian",
        scaling: Scaling | None = None,
        target: Target | None = None,
        columns: Columns | None = None,
        beyond: Beyond | None = None,
    ) -> None:
        self.centers, self.widths, self._norms, self.weights = (
            np.array(values, dtype=float, order="C") for values in (centers, widths, norms, weights)
        )
        for name, values, shape in (
            ("centers", self.centers, "inputs"),
            ("weights", self.weights, "outputs"),
        ):
            if values.ndim != 2 or not values.size:
                raise ValueError(f"{name} must have the shape (units, {shape}), not {values.shape}")
        d, m = self.centers.shape[1], self.weights.shape[1]
        self.bias = np.zeros(m) if bias is None else np.array(bias, dtype=float)
        self.linear = np.zeros((d, m)) if linear is None else np.array(linear, dtype=float, order="C")
        self.activation = one_of("activation", activation, CODES)
        self.scaling = scaling or Scaling.identity(d)
        self.target = target or Target(np.zeros(m), np.ones(m))
        self.columns = columns
        if beyond is not None:
            self.beyond = beyond
        self.check()

    @property
    def norms(self) -> Floats:
        """The norm matrices (h, d, d). Diagonal ones are stored as (h, d) until this is read."""
        if self._norms.ndim == 2:
            self._norms = self._norms[:, :, None] * np.eye(self._norms.shape[1])
        return self._norms

    @norms.setter
    def norms(self, values: ArrayLike) -> None:
        self._norms = np.asarray(values, dtype=float)

    @property
    def compact_norms(self) -> Floats:
        """The norms, for reading: their diagonals (h, d) if all are diagonal, else (h, d, d)."""
        norms = self._norms
        if norms.ndim == 3 and not norms[0, 0, 1:2].any():
            diagonals = np.einsum("jkk->jk", norms)
            if np.count_nonzero(diagonals) == np.count_nonzero(norms):
                return diagonals
        return norms

    @property
    def n_units(self) -> int:
        return len(self.centers)

    @property
    def n_inputs(self) -> int:
        """The number of numeric inputs, d. A text column of a table makes several."""
        return int(self.scaling.table.shape[1])

    @property
    def n_parameters(self) -> int:
        """The count of free numbers: centres, metrics, weights, and any bias, linear term and warps."""
        norms, d = self.compact_norms, self.n_inputs
        shape = {"euclidean": 1, "diagonal": d, "full": d * (d + 1) // 2}[self.norm_kind]
        tail = sum(term.size for term in (self.bias, self.linear) if term.any())
        return len(norms) * (d + shape) + self.weights.size + tail + self.scaling.warps.table.shape[1]

    @property
    def norm_kind(self) -> str:
        """The simplest kind that describes all the norms: "euclidean", "diagonal" or "full"."""
        norms = np.abs(self.compact_norms)
        if norms.ndim == 3:
            return "full"
        return "euclidean" if (norms == norms[:, :1]).all() else "diagonal"

    def __repr__(self) -> str:
        kind = "regression" if self.labels is None else f"{len(self.labels)} classes"
        return (
            f"<{type(self).__name__}: {self.n_units} {self.activation} units, "
            f"{self.norm_kind} norm, {self.n_inputs} inputs, {kind}>"
        )

    def check(self) -> None:
        """Raise a ValueError if the arrays do not fit together, or hold an impossible value."""
        self.check_shapes()
        for name, values in self.arrays().items():
            finite_floats(values, name)
        if (self.widths <= 0).any():
            raise ValueError(
                f"widths must be positive, but that of unit {self.widths.argmin()} is {self.widths.min()}"
            )

    def arrays(self) -> dict[str, Floats]:
        """The network's own arrays by the constructor's names, with the norms as they are stored."""
        return {
            "centers": self.centers,
            "widths": self.widths,
            "norms": self._norms,
            "weights": self.weights,
            "linear": self.linear,
            "bias": self.bias,
        }

    def check_shapes(self) -> None:
        # Kernels check no bounds, and users may replace any array.
        h, d, m = len(self.centers), self.n_inputs, len(self.target.offset)
        needed = (h, d), (h,), (h, d) if self._norms.ndim == 2 else (h, d, d), (h, m), (d, m), (m,)
        for (name, values), shape in zip(self.arrays().items(), needed, strict=True):
            if getattr(values, "shape", None) != shape or not h:
                raise ValueError(
                    f"{name} has the shape {np.shape(values)}, but a network of {h or 'at least 1'} units, "
                    f"{d} inputs and {m} outputs needs an array of {shape}"
                )
        if self.beyond is not None and self.beyond.table.shape != (2, d, 4 + 2 * m):
            raise ValueError(f"beyond does not suit a network of {d} inputs and {m} outputs")

    def outputs(self, rows: Floats, details: Floats = NO_DETAILS) -> Floats:
        """Scaled outputs or logits (n, m) for raw numeric rows (n, d); see `forward` for `details`."""
        own, (n, d), m = self.kernel_arguments(), rows.shape, len(self.bias)
        if d != self.n_inputs:
            as_rows(rows, self.n_inputs)
        outputs, height = np.empty((n, m)), forward.work_rows(d, m)
        work = np.empty((height, n)) if n < 64 else aligned((height, forward.TILE_ROWS))
        arguments: Any = _for_kernel(rows), *own, work, outputs, details
        if not forward.forward(*arguments):
            raise FloatingPointError("a row is not finite")
        return outputs

    def slopes(self, rows: Floats) -> tuple[Floats, Floats]:
        from .sensitivity import slopes

        return slopes(self, rows)

    def kernel_arguments(self) -> tuple[Any, ...]:
        """The network as `kernels.forward.forward` takes it, with its shapes checked."""
        self.check_shapes()
        arrays = (
            _NO_BEYOND if self.beyond is None else self.beyond.table,
            self.scaling.table,
            self.scaling.warps.table,
            self.centers,
            self.widths,
            self.compact_norms.reshape(len(self.centers), -1, self.n_inputs),
            self.weights,
            self.linear,
            self.bias,
        )
        return *map(_for_kernel, arrays), self.scaling.warps.index, CODES[self.activation]

    def basis(self, rows: Floats) -> tuple[Floats, Floats]:
        """For raw numeric rows (n, d): the basis [φ, u, 1] (n, h + d + 1), and the outputs (n, m)."""
        details = np.ones((2 * self.n_units + self.n_inputs + 1, len(rows)))
        outputs = self.outputs(rows, details[:-1])
        return details[self.n_units :].T, outputs

    def with_arrays(self, **arrays: Any) -> RBFNetwork:
        """A plain, independent network like this one, with the named arrays replaced.

        It has no `uncertainty`, which other arrays would belie.
        """
        return RBFNetwork(
            **(self.arrays() | {"norms": self.compact_norms} | arrays),
            activation=self.activation,
            scaling=self.scaling,
            target=self.target,
            columns=self.columns,
            beyond=self.beyond,
        )


def _for_kernel(values: Floats) -> Floats:
    """The one type that kernels are compiled for: writable, aligned, C-ordered floats."""
    return (
        values if values.flags.carray and values.dtype == float else np.array(values, dtype=float, order="C")
    )
