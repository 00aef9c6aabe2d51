"""The kits for equations: alone, or beside rows of data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from ..aims.residuals import Residuals
from ..genome.fitness import WORST
from ..genome.individual import Individual
from ..genome.kit import Kit, Score
from ..kernels.compile import Floats
from ..model.network import RBFNetwork
from . import adoption
from .collocation import Collocation, factored
from .packed import Packed
from .problem import Problem

#: New units are picked among this many trial units, and this many more for each.
_TRIALS, _TRIALS_EACH = 40, 4
#: A trial unit that differs from the rest by a smaller fraction of its square is no use.
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False, kw_only=True)
class Equations(Kit):
    """`X` is a sample of the equations' points, in scaled space."""

    equations: tuple[Residuals, ...]

    @cached_property
    def X(self) -> Floats:
        return np.concatenate([it.pool.Z.T[: len(it.pool.X) // 16 + 1] for it in self.equations])

    def collocation(self, individual: Individual) -> Collocation:
        return Collocation(self.equations, individual, None, 1.0)

    def mean_square(self, network: RBFNetwork) -> float:
        """The weighted sum of the equations' mean squared residuals, on points that are not trained on."""
        with np.errstate(all="ignore"):
            squares = (
                it.equation.weight * np.square(it.of(network, it.fresh)).sum(0).mean()
                for it in self.equations
            )
            return float(np.fmin(sum(squares), np.inf))

    def score(self, individual: Individual) -> Score:
        error = min(self.mean_square(individual) ** 0.5, WORST)
        return Score(error, error)

    def scoring_work(self, individual: Individual) -> float:
        return super().scoring_work(individual) + 300.0 * individual.n_units * sum(
            len(it.fresh.X) for it in self.equations
        )

    def adopt(self, network: RBFNetwork, rng: Generator) -> Individual:
        return adoption.adopt(network, self, rng)

    def first_fit(self, individual: Individual) -> None:
        self.solve_weights(individual)

    def calibrate(self, individual: Individual) -> None:
        """Without rows there is no noise to estimate."""

    def solve_weights(self, individual: Individual) -> None:
        fit = self.collocation(individual)
        fit.solve_weights()
        fit.store(units=False)

    def select_units(self, individual: Individual, count: int, keep: int = 0) -> None:
        """One by one, drop the unit whose loss the others' weights can best make good."""
        from scipy.linalg import cho_solve

        fit, m = self.collocation(individual), len(individual.bias)
        matrix, gradient, _ = fit.model(0)
        places, units = np.arange(len(matrix)).reshape(m, -1).T, list(range(individual.n_units))
        weights, kept = fit.current.parameters[-len(matrix) :], np.ones(len(matrix), bool)
        while len(units) > max(count, keep):
            inverse = np.zeros_like(matrix)
            inverse[np.ix_(kept, kept)] = cho_solve(
                (factored(matrix[np.ix_(kept, kept)]), True), np.eye(kept.sum())
            )
            best = weights - inverse @ (gradient - matrix @ (weights * ~kept))
            own = places[units[keep:]]
            unit = units.pop(keep + int(_quadratic(inverse, best, own).argmin()))
            kept[places[unit]] = False
        individual.keep_units(units)

    def grow(self, individual: Individual, count: int, rng: Generator) -> None:
        """Add the most useful of some trial units, which sit where the residuals are large. What the other
        units could do by moving counts for nothing."""
        from scipy.linalg import solve_triangular

        size, m = individual.n_units, len(individual.bias)
        self._add_trials(individual, _TRIALS + _TRIALS_EACH * count, rng)
        matrix, gradient, _ = self.collocation(individual).model(size)
        weights = m * int(individual.free_columns().sum())
        new = (len(matrix) - weights + np.arange(weights)).reshape(m, -1).T[size : individual.n_units]
        old, new = np.setdiff1d(np.arange(len(matrix)), new), new.ravel()
        root = factored(matrix[np.ix_(old, old)], _ROUNDING * matrix.diagonal()[old])
        shared = solve_triangular(
            root, np.column_stack([matrix[np.ix_(old, new)], gradient[old]]), lower=True
        )
        left = np.column_stack([matrix[np.ix_(new, new)], gradient[new]]) - shared[:, :-1].T @ shared
        left[:, :-1] += np.diag(_ROUNDING * matrix.diagonal()[new] + 1e-200)
        own = np.arange(len(new)).reshape(-1, m)
        chosen: list[int] = []
        for _ in range(count):
            waiting = np.setdiff1d(np.arange(len(own)), chosen)
            chosen.append(waiting[_quadratic(left[:, :-1], left[:, -1], own[waiting]).argmax()])
            rows = left[own[chosen[-1]]]
            left = left - rows[:, :-1].T @ np.linalg.pinv(rows[:, own[chosen[-1]]]) @ rows
        individual.keep_units(np.r_[:size, size + np.array(chosen, int)])

    def misfits(self, individual: Individual) -> tuple[Floats, Floats]:
        """Places (n, d) in scaled space, and the share (n,) of the aim that is unmet at each."""
        shares = [
            it.equation.weight * it.pool.weights * it.sizes(individual, it.pool) ** 2 for it in self.equations
        ]
        return np.concatenate([it.pool.Z.T for it in self.equations]), np.concatenate(shares)

    def _add_trials(self, individual: Individual, count: int, rng: Generator) -> None:
        """Each borrows the shape of a unit near it, at another width."""
        places, shares = self.misfits(individual)
        centers = places[rng.choice(len(places), count, p=(shares + 1e-300) / (shares + 1e-300).sum())]
        distances = np.linalg.norm(centers[:, None] - individual.centers, axis=2)
        models = (distances * rng.lognormal(0, 0.7, distances.shape)).argmin(axis=1)
        widths = np.minimum(individual.widths[models], 2 * individual.n_inputs**0.5) * rng.lognormal(
            -0.5, 0.7, count
        )
        centers += 0.1 * widths[:, None] * rng.normal(size=centers.shape)
        individual.add_units(centers, widths, individual.compact_norms[models])


@dataclass(frozen=True, eq=False, kw_only=True)
class RowsAndEquations(Equations, Problem):
    """The equations' weighted mean squares are added to the rows' mean loss, both in raw units."""

    X = Problem.X
    calibrate, first_fit = Problem.calibrate, Problem.first_fit

    def collocation(self, individual: Individual) -> Collocation:
        rows = Packed(self, individual, every_input=True)
        return Collocation(self.equations, individual, rows, 2 * rows.per_raw_loss)

    def score(self, individual: Individual) -> Score:
        (loss, error), squares = Problem.score(self, individual), self.mean_square(individual)
        return Score(
            min(np.hypot(loss, squares**0.5).item() if self.loss.is_compiled else loss + squares, WORST),
            error,
        )

    def misfits(self, individual: Individual) -> tuple[Floats, Floats]:
        places, shares = super().misfits(individual)
        misses = np.square(np.nan_to_num(self.residuals(individual)).clip(-1e9, 1e9) * self.target.scale)
        return np.vstack([places, self.X]), np.r_[shares, self.rows.fractions * misses.mean(axis=1)]

    def cost_of_step(self, units: int, norm: str, inputs: int) -> float:
        size = units * (inputs + 1 + (inputs * (inputs + 1) // 2 if norm == "full" else inputs))
        return (len(self.rows) + 8 * size) * size**2 / 2 + 1e6


def _quadratic(matrix: Floats, vector: Floats, blocks: Any) -> Floats:
    """vᵀ M⁻¹ v (b,) for the parts of a vector and a matrix at each of the blocks of places (b, m)."""
    parts, squares = vector[blocks, None], matrix[blocks[:, :, None], blocks[:, None]]
    return np.nan_to_num((parts.mT @ np.linalg.pinv(squares, hermitian=True) @ parts).ravel())
