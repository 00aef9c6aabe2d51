"""What a network and an ensemble of networks both do with their outputs."""

from abc import abstractmethod
from collections.abc import Callable
from os import PathLike
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..kernels import forward
from ..kernels.compile import Floats
from ..kernels.losses import probabilities
from . import document
from .arrays import as_rows, finite_floats, is_table
from .columns import Columns
from .export.columns import encode
from .export.program import Program
from .target import Target
from .uncertainty import Noise, Uncertainty

_INFLUENCE_ROWS = 2000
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

    @abstractmethod
    def curvatures(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Like `slopes`, with the second derivatives (n, m, d, d) too."""

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """Its fields in the model file."""

    @classmethod
    @abstractmethod
    def from_stored(cls, record: Any) -> Self:
        """The reverse of `stored`, or a ValueError that names the field."""

    @abstractmethod
    def export_steps(self, program: Program, coverage: float | None) -> None:
        """Add the steps from the numeric inputs `raw` to the answers."""

    def basis(self, rows: Floats) -> tuple[Floats, Floats]:
        """What the `uncertainty` reads, if there is one, and the outputs."""
        raise NotImplementedError

    @property
    def labels(self) -> NDArray[Any] | None:
        """A classifier's classes, in the order of the columns of `predict_proba`."""
        return self.target.labels

    @property
    def sizes(self) -> dict[str, int]:
        """By the letters of the arrays' shapes: units, inputs, outputs and basis functions."""
        h, d = self.n_units, self.n_inputs
        return {"h": h, "d": d, "m": len(self.target.offset), "k": h + d + 1}

    @property
    def valid_uncertainty(self) -> Uncertainty | None:
        """The `uncertainty`, unless units have since been added or removed."""
        it = self.uncertainty
        return it if it and it.domain.factors.shape[1] == self.sizes["k"] else None

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> NDArray[Any]: ...

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """For raw rows (n, d) or a table: labels (n,), or values like the target's, (n,) or (n, m).

        With `return_std`, the values and the standard deviations of new observations around them.
        """
        if return_std:
            self._noise("return_std")
            return self._pair(X, self.deviations)
        return self._by_chunks(X, lambda rows: self.target.decode(self.outputs(rows)))

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """The low and high ends, shaped like `predict`, that hold this fraction of new observations."""
        self._noise("predict_interval").multipliers(coverage)
        return self._pair(X, lambda rows: self.interval(rows, coverage))

    def outside(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Which rows (n,) lie past an input's range, combine inputs anew, or have a new category."""
        self._required("outside")
        found = self._by_chunks(X, self.outside_rows)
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
        return self._by_chunks(X, self.gradient_at)

    def hessian(self, X: ArrayLike) -> Floats:
        """The exact second derivatives: shaped like `gradient`, with one more axis of d. They jump at the
        knots of an input's curve, and are there those of the upper side."""
        return self._by_chunks(X, self.hessian_at)

    def influence(self, X: ArrayLike) -> dict[str | int, float]:
        """Each input's share of the influence on the answers for rows X, largest first.

        Keys are a table's column names, or column numbers. The shares sum to 1. They are Sobol's total
        effects: the mean squared change in the answers when an input is taken from another row. Unlike a
        mean gradient, that is also right for flags and categories.
        """
        rows = self.numeric(X)
        if len(rows) < 2:
            raise ValueError("influence needs at least two rows")
        rng = np.random.default_rng(0)
        rows = finite_floats(rows, "X")[rng.permutation(len(rows))[:_INFLUENCE_ROWS]]
        owners: list[Any] = list(range(rows.shape[1])) if self.columns is None else self.columns.owners

        def answers(inputs: Floats) -> Floats:
            outputs = self.outputs(inputs)
            if self.labels is not None:
                return probabilities(outputs)
            return self.target.values(outputs) / np.where(self.target.scale != 0, self.target.scale, 1)

        before, effects = answers(rows), {}
        for name in dict.fromkeys(owners):
            swapped = np.where([owner == name for owner in owners], np.roll(rows, 1, axis=0), rows)
            effects[name] = float(np.mean((answers(swapped) - before) ** 2))
        total = sum(effects.values()) or 1.0
        return {name: effects[name] / total for name in sorted(effects, key=lambda name: -effects[name])}

    def gradient_at(self, rows: Floats) -> Floats:
        """Like `gradient`, for raw numeric rows (n, d)."""
        outputs, result = self.slopes(rows)
        if self.labels is None:
            result *= self.target.slopes(outputs)[:, :, None]
            return result[:, 0] if self.target.flat else result
        if outputs.shape[1] == 1:
            result = np.concatenate([np.zeros_like(result), result], axis=1)
        chances = probabilities(outputs)[:, :, None]
        return chances * (result - (chances * result).sum(axis=1, keepdims=True))

    def hessian_at(self, rows: Floats) -> Floats:
        """Like `hessian`, for raw numeric rows (n, d)."""
        outputs, slopes, result = self.curvatures(rows)
        if self.labels is None:
            result = self.target.curvatures(outputs, slopes, result)
            return result[:, 0] if self.target.flat else result
        if outputs.shape[1] == 1:
            slopes, result = (np.concatenate([np.zeros_like(it), it], axis=1) for it in (slopes, result))
        chances = probabilities(outputs)[:, :, None, None]
        leads = slopes[..., None] - (chances * slopes[..., None]).sum(axis=1, keepdims=True)
        result += leads * leads.mT
        return chances * (result - (chances * result).sum(axis=1, keepdims=True))

    def deviations(self, rows: Floats) -> tuple[Floats, Floats]:
        """The values and their standard deviations, each (n, m), for raw numeric rows (n, d)."""
        basis, outputs = self.basis(rows)
        scaled = self._required("return_std").deviations(rows, basis, outputs)
        return self.target.values(outputs.copy()), self.target.stretch(outputs) * scaled

    def interval(self, rows: Floats, coverage: float) -> tuple[Floats, Floats]:
        """The ends (n, m) of prediction intervals for raw numeric rows (n, d)."""
        (basis, outputs), (down, up) = self.basis(rows), self._noise("predict_interval").multipliers(coverage)
        scaled = self._required("predict_interval").deviations(rows, basis, outputs)
        return self.target.values(outputs + down * scaled), self.target.values(outputs + up * scaled)

    def outside_rows(self, rows: Floats) -> NDArray[np.bool_]:
        """Like `outside`, for raw numeric rows (n, d)."""
        return self._required("outside").outside(rows, self.basis(rows)[0])

    def _required(self, use: str) -> Uncertainty:
        if (uncertainty := self.valid_uncertainty) is None:
            raise ValueError(
                f"{use} needs a network as `evolve` or `rbf-evo fit` made it from data. This one has no "
                "stored uncertainty: it was built, trained, averaged or changed in another way, or comes "
                "from a version 1 file. Fit it again to get one"
            )
        return uncertainty

    def _noise(self, use: str) -> Noise:
        if self.labels is not None:
            raise ValueError(f"{use} is for regression: a classifier gives its uncertainty by predict_proba")
        noise = self._required(use).noise
        assert noise is not None
        return noise

    def _pair(self, X: Any, answer: Callable[[Floats], tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """Two arrays that are shaped like `predict`."""
        both = self._by_chunks(X, lambda rows: np.stack(answer(rows), axis=-1))
        both = both[:, 0] if self.target.flat else both
        return both[..., 0].copy(), both[..., 1].copy()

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
        document.write(self.document(), path)

    def document(self) -> dict[str, Any]:
        """The plain dicts, lists, numbers and text of its file, checksum included."""
        self.from_stored(fields := self.stored())  # What could not be loaded is not written.
        return document.signed(fields)

    def program(self, precision: str, coverage: float | None) -> Program:
        """The arithmetic that gives "prediction", and for a classifier "probabilities". With a coverage it
        also gives "outside", and for regression "std", "low" and "high"."""
        self.document()
        if coverage is not None:
            self._required("an export with a coverage")
        program = Program(len(self.columns.names) if self.columns else self.n_inputs, precision)
        encode(program, self.columns)
        self.export_steps(program, coverage)
        return program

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
        coverage: adds the uncertainty, with intervals that hold this fraction. Python always has it.
        """
        from .export.formats import export

        export(self, path, to, prefix, precision, coverage)
