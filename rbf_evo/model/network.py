"""The RBF network."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..choices import one_of
from ..kernels import forward
from ..kernels.activations import CODES
from ..kernels.compile import Floats
from ..kernels.memory import aligned
from . import bands
from .arrays import as_rows, finite_floats, is_table
from .scaling import Scaling
from .target import Target, probabilities

if TYPE_CHECKING:
    from .beyond import Beyond
    from .columns import Columns
    from .uncertainty import Uncertainty

_CHUNK_CELLS = 2**16
_NO_DETAILS = np.empty((0, 0))
_NO_BEYOND = np.empty((2, 0, 0))


class RBFNetwork:
    """f_s(x) = Σ_j weights[j, s] · φ(‖norms[j] (x − centers[j])‖ / widths[j]) + x · linear[:, s] + bias[s]

    Shapes, for h units, d inputs and m outputs: `centers` (h, d), `widths` (h,), `norms`
    (h, d, d) or their diagonals (h, d), `weights` (h, m), `linear` (d, m) and `bias` (m,).
    The arrays may be edited in place.

    They live in scaled space: `columns` turns a table into numbers, `scaling` scales those, and
    `target` turns the outputs into raw values or labels. By default none of them changes anything.
    `beyond`, if there is one, turns the answers into a plain trend past the training rows.
    `uncertainty` belongs to the arrays as they were fitted, and only `evolve` gives a network one.
    """

    uncertainty: Uncertainty | None = None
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

    @property
    def labels(self) -> NDArray[Any] | None:
        """A classifier's classes, in the order of the columns of `predict_proba`."""
        return self.target.labels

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

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> NDArray[Any]: ...

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """For raw rows (n, d) or a table: labels (n,), or values like the target's, (n,) or (n, m).

        With `return_std`, the values and the standard deviations of new observations around them.
        """
        if return_std:
            return _pair(self._by_chunks(X, bands.values_and_deviations(self)))
        return self._by_chunks(X, lambda rows: self.target.decode(self.outputs(rows)))

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """The low and high ends, shaped like `predict`, that hold this share of new observations."""
        return _pair(self._by_chunks(X, bands.interval(self, coverage)))

    def outside(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Which rows (n,) lie past an input's training range, or combine inputs as no training row did."""
        return self._by_chunks(X, bands.outside(self))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Class probabilities (n, classes) for raw rows (n, d) or a table, in the order of `labels`."""
        if self.labels is None:
            raise ValueError("predict_proba needs a classifier, and this network does regression")
        return self._by_chunks(X, lambda rows: probabilities(self.outputs(rows)))

    def gradient(self, X: ArrayLike) -> Floats:
        """The exact derivatives by the raw numeric inputs, at rows (n, d).

        Of `predict`, as (n, d) for a target of shape (n,) and otherwise (n, m, d); for a classifier
        of `predict_proba`, as (n, classes, d).
        """
        from .sensitivity import gradient

        return self._by_chunks(X, lambda rows: gradient(self, rows))

    def influence(self, X: ArrayLike) -> dict[str | int, float]:
        """Each input's share of the influence on the answers for rows X, largest first.

        Keys are a table's column names, or column numbers. The shares sum to 1.
        """
        from .sensitivity import influence

        return influence(self, X)

    def outputs(self, rows: Floats, details: Floats = _NO_DETAILS) -> Floats:
        """Scaled outputs or logits (n, m) for raw numeric rows (n, d); see `forward` for `details`."""
        self.check_shapes()
        (n, d), m = rows.shape, len(self.bias)
        if d != self.n_inputs:
            as_rows(rows, self.n_inputs)
        outputs = np.empty((n, m))
        norms = self.compact_norms.reshape(len(self.centers), -1, d)
        arrays = (
            rows,
            _NO_BEYOND if self.beyond is None else self.beyond.table,
            self.scaling.table,
            self.scaling.warps.table,
            self.centers,
            self.widths,
            norms,
            self.weights,
            self.linear,
            self.bias,
        )
        height = forward.work_rows(d, m)
        work = np.empty((height, n)) if n < 64 else aligned((height, forward.TILE_ROWS))
        arguments: Any = (
            *map(_for_kernel, arrays),
            self.scaling.warps.index,
            CODES[self.activation],
            work,
            outputs,
            details,
        )
        if not forward.forward(*arguments):
            raise FloatingPointError("a row is not finite")
        return outputs

    def basis(self, rows: Floats) -> tuple[Floats, Floats]:
        """For raw numeric rows (n, d): the basis [φ, u, 1] (n, h + d + 1), and the outputs (n, m)."""
        details = np.ones((2 * self.n_units + self.n_inputs + 1, len(rows)))
        outputs = self.outputs(rows, details[:-1])
        return details[self.n_units :].T, outputs

    def numeric(self, X: Any) -> NDArray[Any]:
        """X as an array (n, d): a table is matched by column name and encoded as in training."""
        if self.columns is not None and (is_table(X) or not self.columns.all_numeric):
            return self.columns.encode(X)
        return as_rows(X, self.n_inputs)

    def _by_chunks(self, X: Any, answer: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """Apply `answer` to a few rows at a time, so that memory does not grow with n."""
        rows = self.numeric(X)
        step = max(forward.TILE_ROWS, _CHUNK_CELLS // rows.shape[1] // forward.TILE_ROWS * forward.TILE_ROWS)
        for start in range(0, len(rows) or 1, step):
            chunk = rows[start : start + step]
            try:
                part = answer(chunk if chunk.dtype == float else finite_floats(chunk, "X", start))
            except FloatingPointError:
                part = finite_floats(chunk, "X", start)  # Raises, and names the cell.
            if len(rows) <= step:
                return part
            if start == 0:
                whole = np.empty((len(rows), *part.shape[1:]), part.dtype)
            whole[start : start + step] = part
        return whole

    def save(self, path: str | PathLike[str]) -> None:
        """Write the network as JSON. `rbf_evo.load` reads it back to the bit."""
        from .file import save

        save(self, path)

    def export(self, path: str | PathLike[str], to: str) -> None:
        """Write the network as "onnx", "c" or "python", to run without rbf_evo."""
        from .export import export

        export(self, path, to)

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


def _pair(both: Floats) -> tuple[Floats, Floats]:
    return both[..., 0].copy(), both[..., 1].copy()


def _for_kernel(values: Floats) -> Floats:
    """The one type that kernels are compiled for: writable, aligned, C-ordered floats."""
    return (
        values if values.flags.carray and values.dtype == float else np.array(values, dtype=float, order="C")
    )


def average(networks: Sequence[RBFNetwork]) -> RBFNetwork:
    """One network with the units of all, whose output is their mean (of the logits, for classifiers).

    They must share an activation and have been fitted to the same table, with any seeds and sizes.
    """
    if not networks:
        raise ValueError("average needs at least one network")
    first = networks[0]
    for place, network in enumerate(networks):
        for part in ("activation", "columns", "scaling", "target"):
            if getattr(network, part) != getattr(first, part):
                raise ValueError(
                    f"network {place} differs from network 0 in its {part}: "
                    "only networks with one activation, fitted to the same data, can be averaged"
                )
    copies = [network.with_arrays() for network in networks]
    full = any(network.compact_norms.ndim == 3 for network in copies)
    return first.with_arrays(
        centers=np.vstack([network.centers for network in copies]),
        widths=np.concatenate([network.widths for network in copies]),
        norms=np.concatenate([network.norms if full else network.compact_norms for network in copies]),
        weights=np.vstack([network.weights for network in copies]) / len(copies),
        linear=np.mean([network.linear for network in copies], axis=0),
        bias=np.mean([network.bias for network in copies], axis=0),
    )
