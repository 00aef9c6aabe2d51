"""Rows of data as a problem: the operators' kit for fitting them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ..genome.individual import Individual, Shrinkage
from ..genome.kit import Kit, Score
from ..kernels import subset
from ..kernels.compile import Floats
from ..kernels.forward import scale_rows
from ..kernels.memory import Tiles, aligned, tile
from ..kernels.objective import work_of
from ..model.network import RBFNetwork
from ..model.target import Target, class_indices
from . import adoption
from .dataset import Rows
from .losses import Loss
from .packed import Packed
from .slopes import loss_and_gradient


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(Kit):
    """Training `rows`, optional `validation` rows, and the limits on networks.

    Operators work in scaled space: `X` (n, d) is the training inputs as the units see them, and
    `Y` (n, m) the standardised or one-hot targets. Sizes run from `min_units` to `max_units`.
    """

    rows: Rows
    validation: Rows | None = None
    loss: Loss
    regularization: float
    evidence: float  # How many independent rows the training rows are worth, against the prior.
    calibrated: bool = False  # For the last fit to all rows: what validation has estimated stays.

    def with_settings(self, **settings: Any) -> Self:
        """The same rows, their tiles shared, under other limits."""
        other = super().with_settings(**settings)
        vars(other)["tiles"] = self.tiles
        return other

    @cached_property
    def X(self) -> Floats:
        inputs = np.ascontiguousarray(self.scaling.apply(self.rows.X)[1])
        inputs.flags.writeable = False
        return inputs

    @property
    def Y(self) -> Floats:
        targets = self.rows.Y.view()
        targets.flags.writeable = False
        return targets

    @property
    def is_classification(self) -> bool:
        return self.loss.is_classification

    @property
    def uses_noise(self) -> bool:
        return self.loss.uses_noise or self.regularization > 0

    @property
    def prior_share(self) -> float:
        """From 0 with no prior to 1 with the usual one. What depends on the prior moves smoothly with
        this."""
        return min(1.0, self.regularization)

    @property
    def usual_shrinkage(self) -> Shrinkage:
        return self.loss.usual_shrinkage

    @property
    def chances(self) -> Floats:
        """By weight, with rare classes favoured."""
        chances = self.rows.tempered_weights
        if self.is_classification:
            classes = class_indices(self.Y)
            chances = chances / np.sqrt(np.bincount(classes, chances))[classes]
        return chances

    @property
    def most_work(self) -> float:
        """The cost of evaluating the largest network allowed."""
        (n, d), h = self.rows.X.shape, self.max_units
        features = 1 + d + (d * (d + 1) // 2 if "full" in self.norms else d)
        return work_of(n, h, features, h + d + 1, self.rows.Y.shape[1])

    def scoring_work(self, individual: Individual) -> float:
        return super().scoring_work(individual) + 50.0 * len(self.rows) * individual.n_units

    def pool_errors(self, errors: list[float]) -> float:
        return self.loss.pool_errors(errors)

    def adopt(self, network: RBFNetwork, rng: Generator) -> Individual:
        return adoption.adopt(network, self, rng)

    @cached_property
    def tiles(self) -> Tiles:
        X, shares = self.rows.X, self.rows.weights / self.rows.weights.sum()
        weights, d = tile(shares[:, None]), X.shape[1]
        count, _, t = weights.shape
        inputs, tail = aligned((count, d, t)), aligned((count, d * self.linear + self.bias, t))
        inputs[:], tail[:], unused = 0.0, 1.0, np.empty((d, t))
        for i in range(count):  # A tile at a time, with no second copy of all the rows.
            scale_rows(
                X[i * t : (i + 1) * t].copy(),
                self.scaling.table,
                self.scaling.warps.index,
                self.scaling.warps.table,
                tail[i] if self.linear else unused,
                inputs[i],
            )
        tail_gram = np.empty((0, 0))
        if self.loss.is_quadratic:
            tail_gram = np.zeros((tail.shape[1],) * 2)
            for part, share in zip(tail, weights, strict=True):
                tail_gram += part * share @ part.T
        return Tiles(inputs, tail, tile(self.rows.Y), weights.reshape(count, t), tail_gram, self.halt)

    def new_individual(
        self,
        centers: ArrayLike,
        widths: ArrayLike = 1.0,
        norm: str | None = None,
        shrinkage: Shrinkage | None = None,
    ) -> Individual:
        """Round units at scaled centres (h, d), with widths (h,) or one width, and solved weights."""
        individual = super().new_individual(centers, widths, norm, shrinkage)
        for _ in range(1 + self.uses_noise):  # The first solve has only a guess at the noise.
            self.solve_weights(individual)
            self.calibrate(individual)
        return individual

    def outputs(self, individual: Individual) -> Floats:
        """Scaled outputs or logits (n, m) on the training rows."""
        return individual.outputs(self.rows.X)

    def residuals(self, individual: Individual) -> Floats:
        """`Y` less the scaled outputs, or less the probabilities, (n, m)."""
        return self.loss.residuals(self.outputs(individual), self.rows)

    def activations(self, individual: Individual) -> Floats:
        """Each unit's φ on the training rows, (n, h)."""
        h = individual.n_units
        probe = individual.with_arrays()
        probe.target = Target(np.zeros(h), np.ones(h))
        probe.weights, probe.bias, probe.linear = np.eye(h), np.zeros(h), np.zeros((probe.n_inputs, h))
        return probe.outputs(self.rows.X)

    def score(self, individual: Individual) -> Score:
        """The loss and the error on the validation rows, or on the training rows if there are none."""
        rows = self.validation or self.rows
        return self.loss.score(individual.outputs(rows.X), rows, self.target)

    def loss_and_gradient(self, individual: Individual) -> tuple[float, Floats]:
        """The mean training loss, with no prior, and its gradient (size,) in the order of `to_vector`.

        That is half the squared scaled error, Cauchy's loss or the log loss. Nothing is changed.
        """
        return loss_and_gradient(self, individual)

    def calibrate(self, individual: Individual) -> None:
        """Estimate afresh the individual's `noise` and, for a classifier, its `sharpness`."""
        if self.calibrated or not (self.uses_noise or (self.is_classification and self.validation)):
            return
        rows = self.validation or self.rows
        outputs, change = individual.outputs(rows.X), 1.0
        if self.is_classification and self.validation:
            expected = 1 + 5 * self.smoothing(individual)
            change = (
                self.loss.sharpness(outputs / individual.sharpness, rows, expected) / individual.sharpness
            )
            individual.sharpness *= change
            individual.scale_outputs(change)
        noise = self.loss.noise(change * outputs, rows)
        if self.validation is None:  # Training residuals understate it: correct as cross-validation would.
            noise /= (1 - min(0.7, individual.n_parameters / (4 * self.evidence))) ** 2
        individual.noise = min(max(noise, 1e-14), 1.0)

    def smoothing(self, individual: Individual) -> float:
        """Smoothed labels leave the probabilities timid, so only a calibrated classifier has them."""
        smoothed = self.is_classification and (self.calibrated or self.validation)
        return min(0.2, self.regularization * individual.shrinkage.labels) if smoothed else 0.0

    def solve_weights(self, individual: Individual) -> None:
        fit = Packed(self, individual)
        fit.solve_weights()
        fit.store_weights()

    def select_units(self, individual: Individual, count: int, keep: int = 0) -> None:
        gram, right = Packed(self, individual).normal_equations()
        h, k = individual.n_units, len(gram)
        free = (keep <= np.arange(k)) & (np.arange(k) < h)
        start = ~free if keep else np.ones(k, bool)
        individual.keep_units(subset.choose(gram, right, start, free, count + k - h)[:h])

    def grow(self, individual: Individual, count: int, rng: Generator) -> None:
        """Add the `count` most useful of some trial units, which sit on rows with large residuals.

        The weights are left for `solve_weights`.
        """
        size, trials = individual.n_units, 12 + 2 * count
        misfit = np.linalg.norm(self.residuals(individual), axis=1)
        # Not squared and with a cap, or one outlier would draw all the trial units.
        chances = self.rows.tempered_weights * (
            np.nan_to_num(misfit).clip(1e-12, 3) ** (2 - self.prior_share)
        )
        centers = self.X[rng.choice(len(chances), trials, p=chances / chances.sum())]
        # Each borrows the shape of a random unit, at about that unit's width or the usual one.
        models = rng.integers(size, size=trials)
        widths = np.minimum(individual.widths[models], 2 * individual.n_inputs**0.5)
        individual.add_units(
            centers, widths * rng.lognormal(-0.3, 0.5, trials), individual.compact_norms[models]
        )
        self.select_units(individual, size + count, keep=size)
