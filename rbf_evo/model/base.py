"""What a network and an ensemble of networks both do with their outputs."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..kernels import forward
from ..kernels.compile import Floats
from . import bands
from .arrays import as_rows, finite_floats, is_table
from .target import Target, probabilities

if TYPE_CHECKING:
    from .columns import Columns
    from .uncertainty import Uncertainty

_CHUNK_CELLS = 2**16


class Model:
    """`columns` turns a table into d numeric inputs, and `target` the m outputs into values or labels."""

    columns: Columns | None
    target: Target
    uncertainty: Uncertainty | None = None

    @property
    @abstractmethod
    def n_inputs(self) -> int: ...

    @property
    @abstractmethod
    def n_units(self) -> int: ...

    @abstractmethod
    def outputs(self, rows: Floats) -> Floats:
        """Scaled outputs or logits (n, m) for raw numeric rows (n, d)."""

    @abstractmethod
    def slopes(self, rows: Floats) -> tuple[Floats, Floats]:
        """The outputs (n, m), and their derivatives (n, m, d) by raw numeric rows (n, d)."""

    def basis(self, rows: Floats) -> tuple[Floats, Floats]:
        """What the `uncertainty` reads, if there is one, and the outputs."""
        raise NotImplementedError

    @property
    def labels(self) -> NDArray[Any] | None:
        """A classifier's classes, in the order of the columns of `predict_proba`."""
        return self.target.labels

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
        """Which rows (n,) lie past an input's range, combine inputs anew, or have a new category."""
        found = self._by_chunks(X, bands.outside(self))
        return found if self.columns is None or self.columns.all_numeric else found | self.columns.unknown(X)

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

    def numeric(self, X: Any, lazy: bool = False) -> Any:
        """X as an array (n, d): a table is matched by column name and encoded as in training."""
        if self.columns is not None and (is_table(X) or not self.columns.all_numeric):
            return self.columns.lazily(X) if lazy else self.columns.encode(X)
        return as_rows(X, self.n_inputs)

    def _by_chunks(self, X: Any, answer: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """Apply `answer` to a few rows at a time, so that memory does not grow with n."""
        rows = self.numeric(X, lazy=True)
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

    def export(
        self,
        path: str | PathLike[str],
        to: str,
        *,
        prefix: str | None = None,
        precision: str = "float64",
        coverage: float | None = None,
    ) -> None:
        """Write the network as "onnx", "c" or "python", to run without rbf_evo. For C and ONNX:

        prefix: starts every name, so that several models fit in one program or graph.
        precision: "float64", "float32", or "mixed" for float32 behind rows and answers of float64.
            A ValueError names the cause if float32 would spoil the answers.
        coverage: adds the uncertainty, with intervals that hold this share. Python always has it.
        """
        from .export import export

        export(self, path, to, prefix, precision, coverage)


def _pair(both: Floats) -> tuple[Floats, Floats]:
    return both[..., 0].copy(), both[..., 1].copy()
