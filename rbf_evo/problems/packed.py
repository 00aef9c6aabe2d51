"""One individual on one problem, in the form that the kernels take."""

from copy import deepcopy

import numpy as np

from ..aims.own_loss import OwnLoss
from ..aims.terms import with_terms
from ..genome.individual import Individual
from ..kernels import warping
from ..kernels.activations import CODES
from ..kernels.compile import Floats
from ..kernels.jets import triangle
from ..kernels.losses import Loss
from ..kernels.memory import Tiles, aligned_copy
from ..kernels.objective import (
    evaluate,
    evaluation_work,
    make_objective,
    move_anchor,
    normal_equations,
    settle,
)
from ..kernels.warps import CODED, END, INPUT, START
from ..model.scaling import Scaling
from ..model.target import Target
from ..model.warps import Warps
from .inputs import from_parameters, to_parameters
from .packing import pack_units, step_scales, unit_prior, unpack_units
from .training import Training, narrowed

_NEWTON_ROUNDS = 12
#: A warp's parameter moves every unit, so its first steps are this over √(units × the fraction of the rows
#: that it moves).
_WARP_STEP = 0.7


class Packed:
    """The kernels' `objective`, and the individual's `parameters` as one vector, to be stored back.

    Inputs that the individual does not use are left out, unless `every_input`. Its warps are among
    the parameters if `learn_warps`, and otherwise stay as they are. A `stage` stands in for its loss.
    """

    def __init__(
        self,
        problem: Training,
        individual: Individual,
        learn_warps: bool = False,
        every_input: bool = False,
        stage: Loss | None = None,
    ) -> None:
        individual.check_shapes()
        if individual.linear.shape != (problem.rows.X.shape[1], problem.rows.Y.shape[1]):
            raise ValueError(f"{individual!r} does not have the inputs and outputs of this problem")
        self.problem, self.individual = problem, individual
        self.loss = (stage or problem.loss_of(individual)).on(problem.rows)
        self.is_quadratic = self.loss.is_quadratic and not problem.pairs
        self.used = np.arange(individual.n_inputs) if every_input else individual.used_inputs
        units, shrinkage = pack_units(individual, self.used), individual.shrinkage
        self._shape, d = units.shape, len(self.used)
        # Minus the log posterior, over the number of rows: the less noise, the weaker the prior.
        strength = problem.regularization * individual.noise / problem.evidence
        wide = problem.linear and d > len(problem.rows) and not (every_input or problem.pairs)
        tiles, learner = self._rows(learn_warps and not wide, strength)
        linear, self._axes = individual.linear[self.used[: d * problem.linear]], None
        if wide:
            tiles, self._axes = (
                problem.tiles_for(individual, narrow=True)
                if tiles is problem.tiles_for(individual)
                else narrowed(tiles, d)
            )
            linear = self._axes.T @ linear
        if not self.loss.is_quadratic:
            tiles = tiles._replace(tail_gram=np.empty((0, 0)))
        counts = len(units), len(linear), int(problem.bias)
        ridge = strength * np.repeat([shrinkage.weights, shrinkage.linear, 0.01], counts)
        self._parameter = parameter = self.loss.parameter(individual.noise, problem.smoothing(individual))
        goal, scale = 0.0, problem.target.scale
        if problem.target_error and self.is_quadratic:  # A value at which the error is surely met.
            goal = 0.499 * len(scale) * min(problem.target_error / (scale.max() or 1), 1e9) ** 2
        if problem.is_classification:
            ridge += 1e-6 / problem.evidence  # Or the logits of separable classes would have no bound.
        prior = strength * unit_prior(shrinkage, d, units.shape[1])
        self.objective = make_objective(
            tiles, CODES[individual.activation], self.loss.code, parameter if self.loss.is_compiled else 0,
            ridge, prior, strength * shrinkage.selection, goal, learner,
        )  # fmt: skip
        self._callback = None
        if problem.pairs or not self.loss.is_compiled:
            terms = problem.rows, self.loss, parameter, problem.pairs
            self.objective, self._callback = with_terms(self.objective, *terms)
        weights = [
            individual.weights,
            linear,
            individual.bias[None][: counts[2]],
        ]
        warps = to_parameters(self.warps, learner.table[warping.PRIOR]) if learner else np.empty(0)
        self.parameters = np.concatenate(
            [units.ravel(), warps, np.concatenate(weights).T.ravel() / individual.sharpness]
        )

    def _rows(self, learn: bool, strength: float) -> tuple[Tiles, warping.Warping | None]:
        """The tiles as this individual sees them, and what learns its warps."""
        problem, individual, used = self.problem, self.individual, self.used
        tiles, own = problem.tiles_for(individual), individual.scaling.warps if problem.own_warps else Warps()
        self.warps = (
            own if len(used) == individual.n_inputs else Warps.of({k: own[k] for k in used if k in own})
        )
        if len(used) < individual.n_inputs:
            tail = np.append(used[: len(used) * problem.linear], np.full(int(problem.bias), -1))
            gram = tiles.tail_gram[np.ix_(tail, tail)] if tiles.tail_gram.size else tiles.tail_gram
            tiles = tiles._replace(
                inputs=aligned_copy(tiles.inputs[:, used]),
                tail=aligned_copy(tiles.tail[:, tail]),
                tail_gram=gram,
            )
        if not self.warps:
            return tiles, None
        entries, table = self.warps.index.copy(), np.zeros((warping.ROWS, self.warps.table.shape[1]))
        entries[:, INPUT], table[:3] = np.searchsorted(used, entries[:, INPUT]), self.warps.table
        learner = warping.Warping(entries, table, tiles.inputs, problem.linear)
        tiles = tiles._replace(
            inputs=aligned_copy(tiles.inputs), tail=aligned_copy(tiles.tail), tail_gram=np.empty((0, 0))
        )
        if not learn:
            warping.warp_tiles(learner, tiles.inputs, tiles.tail)
            return tiles, None
        table[warping.PRIOR], self._reach = problem.inputs.priors(self.warps, individual.ranks)
        coded = np.repeat(entries[:, CODED], entries[:, END] - entries[:, START])
        table[warping.PRECISION] = strength * np.where(
            coded, individual.shrinkage.codes, individual.shrinkage.curves
        )
        return tiles, learner

    def units(self, vector: Floats | None = None) -> Floats:
        """A view (h, p) of the units' part of the parameters, or of a vector laid out like them."""
        h, p = self._shape
        return (self.parameters if vector is None else vector)[: h * p].reshape(h, p)

    @property
    def link(self) -> Target:
        """The target that the parameters are for."""
        return self.problem.target.bent(self.loss.bend)

    @property
    def per_raw_loss(self) -> float:
        """What a mean loss of 1 in raw units, such as a mean squared error, adds to the objective."""
        scale = self.problem.target.scale
        return float(
            0.5 * len(scale) / np.mean(scale**2) if self.loss.is_compiled else np.sum(self._parameter[1])
        )

    def step_scales(self) -> Floats:
        """Natural step sizes for the units' parameters, and for the warps' if they are learned."""
        scales = step_scales(self.units(), len(self.used))
        if not len(self.objective.warping.entries):
            return scales
        return np.append(scales, _WARP_STEP / np.sqrt(self._reach * (self._shape[0] + 4)))

    def solve_weights(self) -> tuple[float, Floats]:
        """Solve the weights among the parameters, and return the objective's value and gradient."""
        gradient, trial = np.zeros((2, len(self.parameters)))
        exact = self.is_quadratic
        self.individual.work += evaluation_work(self.objective) * (1 if exact else 5)
        value = settle(self.objective, self.parameters, gradient, trial, 1 if exact else _NEWTON_ROUNDS)
        self.check()
        return value, gradient

    def check(self) -> None:
        """Raise any error that a kernel's call of the user's function has met."""
        if self._callback:
            self._callback.check()

    def normal_equations(self) -> tuple[Floats, Floats]:
        """For the weights: the lower triangle (k, k) and the right sides (m, k)."""
        objective = self.objective
        if not self.is_quadratic:
            evaluate(objective, self.parameters, np.empty_like(self.parameters), False)
            move_anchor(objective)
            self.check()
        right = np.empty((objective.targets.shape[1], len(objective.ridge)))
        normal_equations(objective, self.units(), right)
        self.individual.work += evaluation_work(objective)
        return objective.gram, right

    def store_units(self) -> None:
        self.check()
        individual, start = self.individual, self.units().size
        unpack_units(self.units(), individual, self.used)
        if count := self.objective.warping.table.shape[1]:
            learned = from_parameters(self.warps, self.parameters[start : start + count])
            individual.scaling = Scaling(
                individual.scaling.table, Warps.of({**individual.scaling.warps, **learned})
            )

    def store_weights(self) -> None:
        individual, h = self.individual, self._shape[0]
        if (individual.target.bend != self.loss.bend).any():  # These weights are for another link.
            self.problem.set_loss(individual, individual.loss)
        (d, m), k = individual.linear.shape, len(self.objective.ridge)
        weights = self.parameters[-m * k :].reshape(m, k).T * individual.sharpness
        individual.weights, individual.linear = weights[:h].copy(), np.zeros((d, m))
        if self.problem.linear:
            linear = weights[h : k - self.problem.bias]
            individual.linear[self.used] = linear if self._axes is None else self._axes @ linear
        individual.bias = weights[-1].copy() if self.problem.bias else np.zeros(m)

    def store_fit(self) -> None:
        """`store_weights`, with the bias moved from the best for a smoothed loss to that for the real one."""
        self.store_weights()
        if isinstance(self.loss, OwnLoss) and self.problem.bias:
            outputs = self.individual.outputs(self.problem.rows.X)
            self.individual.bias += self.loss.best_shift(outputs, self._parameter[0])


def loss_and_gradient(problem: Training, individual: Individual) -> tuple[float, Floats]:
    """See `Problem.loss_and_gradient`."""
    plain = deepcopy(individual)
    plain.sharpness = 1.0
    packed = Packed(problem.with_settings(regularization=0.0), plain, every_input=True)
    packed.objective.ridge[:] = 0.0
    by_parameter = np.empty_like(packed.parameters)
    value = evaluate(packed.objective, packed.parameters, by_parameter, False)
    packed.check()

    # The kernels' shapes are symmetric, and a genome's need not be. So start from their moments:
    # with S = Σ g (x − c)(x − c)ᵀ, the derivative by any A = C/b is 2 A S.
    (h, d), centers, factors = plain.centers.shape, plain.centers, plain.factors()
    mass, first, second = np.split(packed.objective.coefficients[1], [1, 1 + d], axis=1)
    if plain.norm == "full":
        scatter, (rows, columns) = np.empty((h, d, d)), triangle(d)
        scatter[:, rows, columns] = scatter[:, columns, rows] = second
        cross = (first - mass / 2 * centers)[:, :, None] * centers[:, None]
        by_factor = 2 * factors @ (scatter - cross - cross.mT)
    else:
        by_factor = 2 * factors * (second - (2 * first - mass * centers) * centers)
    plain.centers, packed.parameters = packed.units(by_parameter)[:, :d], by_parameter
    packed.store_weights()
    slopes = plain.arrays() | {
        "widths": -(by_factor * factors).reshape(h, -1).sum(axis=1),
        "norms": (by_factor.T / individual.widths).T,
    }
    layout = individual.vector_parts()
    if plain.norm == "diagonal":  # `factors` drops their signs.
        slopes["norms"] = slopes["norms"] * np.sign(layout["norms"])
    return value, np.concatenate([slopes[name].ravel() for name in layout])
