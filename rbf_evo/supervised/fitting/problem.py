"""Rows of data as a problem: the operators' kit for fitting them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ... import tuning
from ...genome.individual import Individual, Shrinkage
from ...genome.kit import Kit, Score
from ...kernels import subset
from ...kernels.compile import Floats
from ...kernels.distances import feature_count
from ...kernels.forward import scale_rows
from ...kernels.memory import Tiles, aligned, tile
from ...kernels.objective import work_of
from ...model.network import RBFNetwork
from ...model.scaling import Scaling
from ...model.target import Target, class_indices
from ...model.warps import Warps
from ..data.dataset import Rows
from . import adoption
from .inputs import Inputs
from .losses import Loss
from .packed import Packed, narrow
from .slopes import loss_and_gradient


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(Kit):
    """Training `rows`, optional `validation` rows, and the limits on networks.

    Operators work in scaled space: `X` (n, d) is the training inputs as the units see them, and
    `Y` (n, m) the standardised or one-hot targets. Sizes run from `min_units` to `max_units`.
    """

    rows: Rows
    validation: Rows | None = None
    inputs: Inputs
    loss: Loss
    other_losses: dict[str, Loss] = field(default_factory=dict)  # By the values of the gene `loss`.
    curved: bool = False  # Whether the built-in operators give inputs curves.
    own_warps: bool = True  # If not, the tiles hold the warps of `scaling`, which saves a copy of them.
    regularization: float
    evidence: float  # How many independent rows the training rows are worth, against the prior.
    calibrated: bool = False  # For the last fit to all rows: what validation has estimated stays.

    def with_settings(self, **settings: Any) -> Self:
        """The same rows, their tiles shared, under other limits."""
        other = super().with_settings(**settings)
        vars(other)["tiles"] = self.tiles
        if self.linear and self.rows.X.shape[1] > len(self.rows):
            vars(other)["narrowed"] = self.narrowed
        return other

    def seen_by(self, individual: Individual) -> Self:
        own = individual.scaling
        return (
            self
            if own.warps == self.scaling.warps or not self.suits(own)
            else self.with_settings(scaling=own)
        )

    def suits(self, scaling: Scaling) -> bool:
        return (
            self.own_warps
            and np.array_equal(scaling.table, self.scaling.table)
            and np.array_equal(scaling.warps.coded_inputs, self.scaling.warps.coded_inputs)
        )

    def naturalize(self, individual: Individual) -> None:
        super().naturalize(individual)
        self.set_loss(individual, individual.loss)

    def set_loss(self, individual: Individual, name: str | None) -> None:
        individual.loss = name if name in self.other_losses else None
        individual.target = self.loss_of(individual).linked(self.target)

    def loss_of(self, individual: Individual) -> Loss:
        """What the individual is trained on. All are judged by `loss`."""
        return self.other_losses.get(individual.loss or "", self.loss)

    def answers(self, individual: Individual, X: Floats) -> Floats:
        """For raw rows (n, d): logits, or predictions on the scale of `Y`, (n, m)."""
        return self.loss_of(individual).unlink(individual.outputs(X))

    def set_curves(self, individual: Individual, places: Iterable[int]) -> None:
        if self.curved and (places := list(places)):
            own, room = individual.scaling, len(self.rows) // tuning.ROWS_PER_CURVE
            curves = self.inputs.curves(places[:room], individual.ranks)
            individual.set_scaling(Scaling(own.table, Warps.of({**own.warps, **curves})))

    def ranked_inputs(self) -> tuple[NDArray[np.intp], int]:
        return self.inputs.screen.ranking

    def input_evidence(self, individual: Individual) -> Floats:
        """How strongly each input (d,) explains the individual's residuals. Chance gives 1 or less."""
        return self.inputs.screen.evidence(self.residuals(individual)[:: self.inputs.stride])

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

    def cost_of_step(self, units: int, norm: str, inputs: int) -> float:
        """The cost of one step of local search on a network of that shape."""
        features = feature_count(inputs, inputs * (inputs + 1) // 2 if norm == "full" else inputs)
        return work_of(
            len(self.rows), units, features, units + min(inputs, len(self.rows)) + 1, self.rows.Y.shape[1]
        )

    def cost_of_step_on(self, individual: Individual) -> float:
        return self.cost_of_step(individual.n_units, individual.norm, len(individual.used_inputs))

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
        (count, _, t), warps = weights.shape, Warps() if self.own_warps else self.scaling.warps
        inputs, tail = aligned((count, d, t)), aligned((count, d * self.linear + self.bias, t))
        inputs[:], tail[:], unused = 0.0, 1.0, np.empty((d, t))
        for i in range(count):  # A tile at a time, with no second copy of all the rows.
            scale_rows(
                X[i * t : (i + 1) * t].copy(),
                self.scaling.table,
                warps.index,
                warps.table,
                tail[i] if self.linear else unused,
                inputs[i],
            )
        tail_gram = np.empty((0, 0))
        if self.loss.is_quadratic and d <= len(X):
            tail_gram = np.zeros((tail.shape[1],) * 2)
            for part, share in zip(tail, weights, strict=True):
                tail_gram += part * share @ part.T
        return Tiles(inputs, tail, tile(self.rows.Y), weights.reshape(count, t), tail_gram, self.halt)

    @cached_property
    def narrowed(self) -> tuple[Tiles, Floats]:
        return narrow(self.tiles, self.rows.X.shape[1])

    def first_fit(self, individual: Individual) -> None:
        for _ in range(1 + self.uses_noise):  # The first solve has only a guess at the noise.
            self.solve_weights(individual)
            self.calibrate(individual)

    def outputs(self, individual: Individual) -> Floats:
        """Scaled outputs or logits (n, m) on the training rows."""
        return self.answers(individual, self.rows.X)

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
        return self.loss.score(self.answers(individual, rows.X), rows, self.target)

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
        outputs, change = self.answers(individual, rows.X), 1.0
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
        centers = individual.scaling.apply(
            self.rows.X[rng.choice(len(chances), trials, p=chances / chances.sum())]
        )[1]
        # Each borrows the shape of a random unit, at about that unit's width or the usual one.
        models = rng.integers(size, size=trials)
        widths = np.minimum(individual.widths[models], 2 * individual.n_inputs**0.5)
        individual.add_units(
            centers, widths * rng.lognormal(-0.3, 0.5, trials), individual.compact_norms[models]
        )
        self.select_units(individual, size + count, keep=size)
