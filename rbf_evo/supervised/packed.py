"""One individual on one problem, in the form that the kernels take."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..genome.individual import Individual
from ..kernels.activations import CODES
from ..kernels.compile import Floats
from ..kernels.objective import evaluate, evaluation_work, make_objective, normal_equations, settle
from .packing import pack_units, unit_prior, unpack_units

if TYPE_CHECKING:
    from .problem import Problem

_NEWTON_ROUNDS = 12


class Packed:
    """The kernels' `objective`, and the individual's `parameters` as one vector, to be stored back."""

    def __init__(self, problem: Problem, individual: Individual) -> None:
        individual.check_shapes()
        if individual.linear.shape != (problem.rows.X.shape[1], problem.rows.Y.shape[1]):
            raise ValueError(f"{individual!r} does not have the inputs and outputs of this problem")
        self.problem, self.individual = problem, individual
        units, shrinkage = pack_units(individual), individual.shrinkage
        (h, p), d = units.shape, individual.n_inputs
        counts = h, d * problem.linear, int(problem.bias)
        # Minus the log posterior, over the number of rows: the less noise, the weaker the prior.
        strength = problem.regularization * individual.noise / problem.evidence
        ridge = strength * np.repeat([shrinkage.weights, shrinkage.linear, 0.01], counts)
        softness = problem.loss.softness(individual.noise, problem.smoothing(individual))
        goal = problem.loss.goal(problem.target_error, problem.target) if problem.target_error else 0.0
        if problem.is_classification:
            ridge += 1e-6 / problem.evidence  # Or the logits of separable classes would have no bound.
        prior = strength * unit_prior(shrinkage, d, p)
        self.objective = make_objective(
            problem.tiles, CODES[individual.activation], problem.loss.code, softness, ridge, prior,
            strength * shrinkage.selection, goal,
        )  # fmt: skip
        weights = [individual.weights, individual.linear[: counts[1]], individual.bias[None][: counts[2]]]
        self.parameters = np.concatenate(
            [units.ravel(), np.concatenate(weights).T.ravel() / individual.sharpness]
        )
        self._shape = h, p

    def units(self, vector: Floats | None = None) -> Floats:
        """A view (h, p) of the units' part of the parameters, or of a vector laid out like them."""
        h, p = self._shape
        return (self.parameters if vector is None else vector)[: h * p].reshape(h, p)

    def solve_weights(self) -> tuple[float, Floats]:
        """Solve the weights among the parameters, and return the objective's value and gradient."""
        gradient, trial = np.zeros((2, len(self.parameters)))
        exact = self.problem.loss.is_quadratic
        self.individual.work += evaluation_work(self.objective) * (1 if exact else 5)
        return settle(
            self.objective, self.parameters, gradient, trial, 1 if exact else _NEWTON_ROUNDS
        ), gradient

    def normal_equations(self) -> tuple[Floats, Floats]:
        """For the weights: the lower triangle (k, k) and the right sides (m, k)."""
        objective = self.objective
        if not self.problem.loss.is_quadratic:
            evaluate(objective, self.parameters, np.empty_like(self.parameters), False)
            objective.anchor[:] = objective.outputs
        right = np.empty((objective.targets.shape[1], len(objective.ridge)))
        normal_equations(objective, self.units(), right)
        self.individual.work += evaluation_work(objective)
        return objective.gram, right

    def store_units(self) -> None:
        unpack_units(self.units(), self.individual)

    def store_weights(self) -> None:
        individual, (h, p) = self.individual, self._shape
        d, m = individual.linear.shape
        weights = self.parameters[h * p :].reshape(m, -1).T * individual.sharpness
        individual.weights = weights[:h].copy()
        individual.linear = weights[h : h + d].copy() if self.problem.linear else np.zeros((d, m))
        individual.bias = weights[-1].copy() if self.problem.bias else np.zeros(m)
