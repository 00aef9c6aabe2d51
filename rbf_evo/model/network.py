"""The RBF network."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ..choices import one_of
from ..kernels import forward
from ..kernels.activations import ACTIVATIONS, CODES
from ..kernels.compile import Floats
from ..kernels.jets import symmetric, unit_jets
from ..kernels.memory import aligned
from .arrays import as_rows, finite_floats
from .base import Model
from .columns import Columns
from .export.program import Program
from .extrapolation import Extrapolation
from .part import Part, read
from .scaling import Scaling
from .target import Target
from .uncertainty import Uncertainty
from .warps import Warps

#: The parts that a network has besides its units, by their fields in the model file. One that it may lack is
#: None in its class.
PARTS: dict[str, type[Part]] = {"beyond": Extrapolation, "scaling": Scaling, "target": Target}
NO_DETAILS = np.empty((0, 0))
_NO_BEYOND = np.empty((2, 0, 0))


class _Network(msgspec.Struct):
    activation: str
    columns: Columns | None
    centers: Annotated[Floats, "h d"]
    widths: Annotated[Floats, "h"]
    norms: Floats
    weights: Annotated[Floats, "h m"]
    linear: Annotated[Floats, "d m"]
    bias: Annotated[Floats, "m"]
    warps: list[dict[str, Any]]
    uncertainty: dict[str, Any] | None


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

    beyond: Extrapolation | None = None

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
        beyond: Extrapolation | None = None,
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
        (n, d), (h, m) = rows.shape, self.weights.shape
        details = np.empty((2 * h + d, n))
        outputs, by_distance = self.outputs(rows, details), details[:h]
        held = rows if self.beyond is None else self.beyond.held(rows)
        scaled, norms = self.scaling.apply(held)[1].T, self.compact_norms
        by_scaled = np.zeros((m, d * n))
        block = max(1, min(h, 2**18 // (d * n + 1)))
        for start in range(0, h, block):
            units = slice(start, start + block)
            # ds/dz = 2 CᵀC (z − c) / b²
            pulls = scaled - self.centers[units, :, None]
            norm = norms[units]
            pulls = norm[:, :, None] ** 2 * pulls if norm.ndim == 2 else (norm.mT @ norm) @ pulls
            pulls *= by_distance[units, None]
            by_scaled += (2 * self.weights[units].T / self.widths[units] ** 2) @ pulls.reshape(len(norm), -1)
        by_straight, by_warped = self.scaling.derivatives(held)
        result = by_scaled.reshape(m, d, n).transpose(2, 0, 1) * by_warped[:, None]
        result += self.linear.T * by_straight[:, None]
        if self.beyond is not None:
            self.beyond.chain(rows, result)
        return outputs, result

    def curvatures(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        (outputs, slopes), d = self.slopes(rows), self.n_inputs
        held, factors = rows if self.beyond is None else self.beyond.held(rows), self.metrics()
        metrics = factors.mT @ factors if factors.ndim == 3 else factors[:, None] ** 2 * np.eye(d)
        Z = self.scaling.apply(held)[1].T
        jets = unit_jets(self.activation, Z, self.centers, metrics, self.weights, 2).transpose(2, 0, 1)
        (u1, z1), (u2, z2) = self.scaling.derivatives(held), self.scaling.curvatures(held)
        by_z, diagonal = jets[..., 1 : 1 + d], np.arange(d)
        result = symmetric(jets[..., 1 + d :], d) * z1[:, None, :, None] * z1[:, None, None]
        result[..., diagonal, diagonal] += by_z * z2[:, None] + self.linear.T * u2[:, None]
        if self.beyond is not None:
            self.beyond.chain_twice(rows, by_z * z1[:, None] + self.linear.T * u1[:, None], result)
        return outputs, slopes, result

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
        own: dict[str, Any] = {name: getattr(self, name) for name in ("activation", "columns", *PARTS)}
        own |= self.arrays() | {"norms": self.compact_norms} | arrays
        return RBFNetwork(**own)

    def metrics(self) -> Floats:
        """Each unit's R with s = ‖R(z − c)‖²: diagonals (h, d), or upper triangles (h, d, d)."""
        norms = self.compact_norms
        if norms.ndim == 2:
            return norms / self.widths[:, None]
        return np.asarray(np.linalg.qr(norms / self.widths[:, None, None], mode="r"))

    def stored(self) -> dict[str, Any]:
        self.check()
        parts = {name: getattr(self, name) for name in PARTS}
        parts |= {"warps": self.scaling.warps, "uncertainty": self.valid_uncertainty}
        arrays = self.arrays() | {"norms": self.compact_norms}
        return {
            "activation": self.activation,
            "columns": self.columns and json.loads(json.dumps(asdict(self.columns))),
            **{name: values.astype(float).tolist() for name, values in arrays.items()},
            **{name: None if it is None else it.stored() for name, it in parts.items()},
        }

    @classmethod
    def from_stored(cls, record: Any) -> Self:
        own = msgspec.structs.asdict(read(record, _Network, {}))
        sizes = {"d": own["centers"].shape[1], "m": len(own["bias"])}
        if own["columns"]:
            own["columns"].check(sizes["d"])
        parts: dict[str, Any] = {
            name: None
            if record[name] is None and hasattr(cls, name)
            else kind.from_stored(record[name], sizes)
            for name, kind in PARTS.items()
        }
        parts["scaling"] = replace(parts["scaling"], warps=Warps.from_stored(own.pop("warps"), sizes))
        uncertainty = own.pop("uncertainty")
        network = cls(**own, **parts)
        if uncertainty:
            network.uncertainty = Uncertainty.from_stored(uncertainty, network.sizes)
            if (network.uncertainty.noise is None) == (network.labels is None):
                raise ValueError("the uncertainty must have a noise for regression, and none for classes")
        return network

    def export_steps(self, program: Program, coverage: float | None) -> None:
        self.target.export_answers(program, self.export_outputs(program))
        if coverage is not None and self.uncertainty:
            closed = self.columns.closed if self.columns and not self.columns.all_numeric else None
            self.uncertainty.export(program, self.scaling.table[forward.SCALE], self.target, coverage, closed)

    def export_outputs(self, program: Program) -> str:
        """Add the steps from `raw` to the values or logits, and return their name."""
        program.add("x = raw\nf = BIAS", bias=self.bias)
        if self.beyond is not None:
            self.beyond.export(program)
        self.scaling.export(program)
        program.add(
            f"""
            s = distances(z, CENTERS, METRICS)
            phi = {ACTIVATIONS[self.activation].value}
            f = f + phi @ WEIGHTS{" + u @ LINEAR" * bool(self.linear.any())}""",
            **self.arrays(),
            metrics=self.metrics(),
        )
        if self.labels is not None:
            return "f"
        program.add("y = outer(f)")
        self.target.export(program)
        return "y"


def _for_kernel(values: Floats) -> Floats:
    """The one type that kernels are compiled for: writable, aligned, C-ordered floats."""
    return (
        values if values.flags.carray and values.dtype == float else np.array(values, dtype=float, order="C")
    )
