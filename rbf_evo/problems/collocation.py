"""One individual on some equations, and on any rows beside them, as a problem of least squares.

The parameters are laid out as in `Packed`. A residual may tie the outputs together, so their weights are
solved as one system.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..aims.residuals import Points, Residuals
from ..genome.individual import Individual
from ..kernels import marquardt
from ..kernels.compile import Floats
from ..kernels.gram import gram
from ..kernels.jets import symmetric, triangle, unit_rows
from ..kernels.objective import evaluate, evaluation_work, move_anchor, normal_equations
from .packed import Packed
from .packing import pack_units, unpack_units

#: A box of full dimension gets this many points for each parameter, and at least the second number.
_POINTS_PER_PARAMETER, _FEWEST_POINTS = 4, 256
#: The residuals' slopes are taken afresh once they misjudge a change by this fraction of the residuals.
_STALE = 0.01
#: This fraction of a weight's own curvature damps its step, as rounding leaves no more of a Gram matrix.
_ROUNDING = 1e-14
_NEWTON_STEPS = 12


class Trial(NamedTuple):
    """Some `parameters`, the aim's `value` there, each equation's `jets`, and all `residuals` (N,) times the
    roots of their weights."""

    parameters: Floats
    value: float
    jets: list[Floats]
    residuals: Floats


@dataclass
class _Sampled:
    """An equation at some points. `roots` (n,) are those of their weights, and are in the `slopes`."""

    equation: Residuals
    points: Points
    roots: Floats
    slopes: Floats


class Collocation:
    """The aim is that of the `rows`, plus `factor` times half the equations' weighted mean squares.
    `current` is the best trial so far."""

    def __init__(
        self, equations: tuple[Residuals, ...], individual: Individual, rows: Packed | None, factor: float
    ) -> None:
        self.individual, self.rows, (h, d) = individual, rows, individual.centers.shape
        units, self.free = pack_units(individual, np.arange(d)), individual.free_columns()
        self.shape, self.target = units.shape, rows.link if rows else individual.target
        weights = np.vstack([individual.weights, individual.linear, individual.bias])[self.free]
        parameters = np.r_[units.ravel(), weights.T.ravel()]
        count, most = _POINTS_PER_PARAMETER * len(parameters), max(it.place.dimensions for it in equations)
        self.sampled = []
        for it in equations:
            share = it.place.dimensions / max(most, 1)
            points = it.sample(individual, round(max(count, _FEWEST_POINTS) ** share * 4 ** (1 - share)))
            roots = np.sqrt(factor * it.equation.weight * points.weights)
            self.sampled.append(_Sampled(it, points, roots, np.empty(0)))
            individual.work += 100.0 * len(it.pool.X) * h
        self.current = self.trial(parameters)
        self._linearize()

    def units(self, parameters: Floats) -> Floats:
        return parameters[: self.shape[0] * self.shape[1]].reshape(self.shape)

    def trial(self, parameters: Floats) -> Trial:
        (centers, factors), weights = self._units(parameters), self._weights(parameters)
        network = self.individual.activation, centers, factors @ factors, weights
        jets = [it.equation.jets(it.points, *network) for it in self.sampled]
        with np.errstate(all="ignore"):
            each = zip(self.sampled, jets, strict=True)
            residuals = np.concatenate(
                [it.roots * it.equation.at(it.points, a, self.target) for it, a in each], None
            )
            value = 0.5 * residuals @ residuals + (self._on_rows(parameters)[0] if self.rows else 0)
        self.individual.work += 2e5 * len(jets) + 100.0 * len(residuals) * len(centers)
        return Trial(parameters, float(value) if np.isfinite(value) else np.inf, jets, residuals)

    def accept(self, trial: Trial) -> None:
        before, self.current = self.current, trial
        pairs = zip(self.sampled, trial.jets, before.jets, strict=True)
        with np.errstate(all="ignore"):
            changes = np.concatenate(
                [np.einsum("kmcn,mcn->kn", it.slopes, a - b) for it, a, b in pairs], None
            )
            misjudged = np.linalg.norm(before.residuals + changes - trial.residuals)
        if not misjudged < _STALE * np.linalg.norm(trial.residuals):
            self._linearize()

    def solve_weights(self) -> None:
        """By Newton's steps, each of which is halved until it gains."""
        if self.current.value == np.inf:
            first = self.units(self.current.parameters).size
            self.current = self.trial(
                self.current.parameters * (np.arange(len(self.current.parameters)) < first)
            )
            self._linearize()
        for _ in range(_NEWTON_STEPS):
            start, slopes = self.current, self.sampled[0].slopes
            matrix, gradient, _ = self.model(0)
            step = np.zeros(len(start.parameters))
            step[-len(gradient) :] = -lapack.dpotrs(factored(matrix), gradient, lower=True)[0]
            trials = (self.trial(start.parameters + step / 2**halvings) for halvings in range(6))
            self.accept(next((it for it in trials if it.value < start.value), start))
            is_linear = slopes is self.sampled[0].slopes and (not self.rows or self.rows.is_quadratic)
            if is_linear or self.current.value > 0.99 * start.value:
                break

    def model(self, moving: int) -> tuple[Floats, Floats, Floats]:
        """At `current`, by the first `moving` units' parameters and all weights (size,): the Gauss-Newton
        matrix, the gradient, and the residuals' Jacobian (size, N)."""
        jacobian = self._jacobian(self.current.parameters, moving)
        matrix, gradient = gram(jacobian), jacobian @ self.current.residuals
        if self.rows:
            more = self._rows_model(self.current.parameters, moving)
            matrix, gradient = matrix + more[0], gradient + more[1]
        self.individual.work += float((jacobian.size + matrix.size) * len(matrix))
        return matrix, gradient, jacobian

    def _jacobian(self, parameters: Floats, moving: int) -> Floats:
        (centers, factors), weights, (h, p) = self._units(parameters), self._weights(parameters), self.shape
        d, m, metrics, activation = (
            centers.shape[1],
            weights.shape[1],
            factors @ factors,
            self.individual.activation,
        )
        chain = self._chain(factors[:moving])
        jacobian, start = np.zeros((moving * p + m * self.free.sum(), len(self.current.residuals))), 0
        by_unit = jacobian[: moving * p].reshape(moving, p, len(self.current.residuals))
        by_weight = jacobian[moving * p :].reshape(m, -1, len(self.current.residuals))
        for it in self.sampled:
            for each in it.slopes:
                Z, part = it.points.Z, slice(start, start := start + len(it.roots))
                for s in np.flatnonzero(each.any(axis=(1, 2))):
                    slopes = each[s]
                    if moving:
                        moved = (
                            centers[:moving],
                            metrics[:moving],
                            slopes,
                            weights[:moving, s],
                            chain.shape[2],
                        )
                        by_weight[s, :moving, part], found = unit_rows(activation, Z, *moved)
                        by_unit[:, :d, part] += found[:, :d]
                        by_unit[:, d:, part] += chain @ found[:, d:]
                    rest = centers[moving:], metrics[moving:], slopes
                    by_weight[s, moving:h, part] = unit_rows(activation, Z, *rest)[0]
                    linear = slopes[0] * Z + (slopes[1 : 1 + d] if len(slopes) > 1 else 0)
                    by_weight[s, h:, part] = np.vstack([linear, slopes[0]])[self.free[h:]]
        self.individual.work += 100.0 * h * len(self.current.residuals) * (1 + bool(moving))
        return jacobian

    def store(self, units: bool) -> None:
        individual, weights = self.individual, self._weights(self.current.parameters)
        if units:
            unpack_units(self.units(self.current.parameters), individual, np.arange(individual.n_inputs))
        individual.weights, individual.linear, (individual.bias,) = np.split(weights, [self.shape[0], -1])
        individual.target = self.target

    def _linearize(self) -> None:
        jets = self.current.jets
        size = np.nan_to_num(np.max([np.abs(it).mean(axis=2).max(axis=1) for it in jets], axis=0), posinf=1)
        for it, own in zip(self.sampled, jets, strict=True):
            it.slopes = it.roots * it.equation.slopes(it.points, own, self.target, np.where(size, size, 1))
            self.individual.work += own[..., 0].size * (2e5 + 2e3 * len(it.roots))

    def _units(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The centres (h, d) and the symmetric factors (h, d, d)."""
        d = self.individual.n_inputs
        centers, shapes = self.units(parameters)[:, :d], self.units(parameters)[:, d:]
        return centers, symmetric(shapes, d) if shapes.shape[1] > d else np.eye(d) * shapes[:, None]

    def _weights(self, parameters: Floats) -> Floats:
        """(h + d + 1, m)."""
        weights = np.zeros((len(self.free), len(self.individual.bias)))
        weights[self.free] = parameters[self.units(parameters).size :].reshape(weights.shape[1], -1).T
        return weights

    def _chain(self, factors: Floats) -> Floats:
        """The derivatives (h, shape, entries) of the metrics' first entries by each unit's shape."""
        d = self.individual.n_inputs
        size = self.shape[1] - d
        moves = symmetric(np.eye(size), d) if size > d else np.eye(size)[:, None] * np.eye(d)
        products = factors[:, None] @ moves
        return (products + products.mT)[..., *triangle(d)[:, : max(size, d)]]

    def _on_rows(self, parameters: Floats) -> tuple[float, Floats]:
        assert self.rows
        gradient = np.zeros(len(parameters))
        value = evaluate(self.rows.objective, parameters, gradient, False)
        self.rows.check()
        self.individual.work += evaluation_work(self.rows.objective)
        return value, gradient

    def _rows_model(self, parameters: Floats, moving: int) -> tuple[Floats, Floats]:
        assert self.rows
        objective, gradient = self.rows.objective, self._on_rows(parameters)[1]
        move_anchor(objective)
        kept = np.r_[: moving * self.shape[1], self.units(parameters).size : len(parameters)]
        if moving:
            self.individual.work += marquardt.step_work(objective)
            return marquardt.gauss_newton(objective, parameters)[np.ix_(kept, kept)], gradient[kept]
        m = len(self.individual.bias)
        normal_equations(objective, self.units(parameters), np.empty((m, len(objective.ridge))))
        matrix = np.kron(np.eye(m), np.tril(objective.gram) + np.tril(objective.gram, -1).T)
        return np.asarray(matrix, float), gradient[kept]


def factored(matrix: Floats, damping: Floats | float = 0.0) -> Floats:
    """The Cholesky factor of a Gram matrix (k, k) plus a diagonal, and what more it takes to have one."""
    scales = matrix.diagonal() + 1e-12 * matrix.diagonal().mean() + 1e-200
    for ridge in _ROUNDING * 10.0 ** np.arange(15):
        damped = matrix.copy()
        damped.flat[:: len(matrix) + 1] += damping + ridge * scales
        root, failed = lapack.dpotrf(damped.T, lower=True, overwrite_a=True)
        if not failed and np.isfinite(root.diagonal()).all():
            return np.asarray(root)
    return np.diag(np.full(len(matrix), 1e150))  # No step at all.
