"""What operators know of the data, and their kit for working with it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..genome.individual import NORMS, Individual, Shrinkage
from ..kernels import losses, subset
from ..kernels.compile import Floats
from ..kernels.forward import scale_rows
from ..kernels.memory import Tiles, aligned, tile
from ..model.columns import Columns
from ..model.scaling import Scaling
from ..model.target import Target
from .dataset import Rows
from .fit import Fit
from .scores import Score, best_sharpness, noise_of, residuals, score


@dataclass(frozen=True, eq=False)
class Problem:
    """Training `rows`, optional `validation` rows, and the limits on networks.

    Operators work in scaled space: `X` (n, d) is the training inputs as the units see them, and
    `Y` (n, m) the standardised or one-hot targets. Sizes run from `min_units` to `max_units`.
    """

    rows: Rows
    validation: Rows | None
    scaling: Scaling
    target: Target
    columns: Columns | None
    loss: int
    min_units: int
    max_units: int
    norms: tuple[str, ...]
    activation: str
    bias: bool
    linear: bool
    regularization: float
    depth: int
    evidence: float  # How many independent rows the training rows are worth, against the prior.
    calibrated: bool = False  # For the last fit to all rows: what validation has estimated stays.
    target_error: float | None = None  # On the training rows: local search may stop there.
    individual_class: type[Individual] = Individual
    halt: Floats = field(default_factory=lambda: np.zeros(1))

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, halt=np.zeros(1))

    def with_settings(self, **settings: Any) -> "Problem":
        """The same rows, their tiles shared, under other limits."""
        other = replace(self, **settings)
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
        return self.loss in (losses.LOGISTIC, losses.SOFTMAX)

    @property
    def uses_noise(self) -> bool:
        return self.loss == losses.ROBUST or self.regularization > 0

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
                tail[i] if self.linear else unused,
                inputs[i],
            )
        tail_gram = np.empty((0, 0))
        if self.loss == losses.SQUARED:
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
        h, d = np.shape(centers)
        individual = self.individual_class(
            centers,
            np.broadcast_to(widths, h),
            np.ones((h, d)),
            np.zeros((h, self.rows.Y.shape[1])),
            activation=self.activation,
            scaling=self.scaling,
            target=self.target,
            columns=self.columns,
            norm=self.nearest_norm(norm or "diagonal"),
        )
        individual.shrinkage = shrinkage or self.usual_shrinkage
        for _ in range(1 + self.uses_noise):  # The first solve has only a guess at the noise.
            self.solve_weights(individual)
            self.calibrate(individual)
        return individual

    @property
    def usual_shrinkage(self) -> Shrinkage:
        # Logits span a far wider range than standardised targets do.
        return Shrinkage(0.3, 10.0, 0.5, 20.0, 0.5, 0.05) if self.is_classification else Shrinkage()

    def nearest_norm(self, norm: str) -> str:
        return min(self.norms, key=lambda allowed: abs(NORMS.index(allowed) - NORMS.index(norm)))

    def outputs(self, individual: Individual) -> Floats:
        """Scaled outputs or logits (n, m) on the training rows."""
        return individual.outputs(self.rows.X)

    def residuals(self, individual: Individual) -> Floats:
        """`Y` less the scaled outputs, or less the probabilities, (n, m)."""
        return residuals(self.outputs(individual), self.rows, self.loss)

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
        return score(individual.outputs(rows.X), rows, self.loss, self.target)

    def calibrate(self, individual: Individual) -> None:
        """Estimate afresh the individual's `noise` and, for a classifier, its `sharpness`."""
        if self.calibrated or not (self.uses_noise or (self.is_classification and self.validation)):
            return
        rows = self.validation or self.rows
        outputs, change = individual.outputs(rows.X), 1.0
        if self.is_classification and self.validation:
            expected = 1 + 5 * self.smoothing(individual)
            change = best_sharpness(outputs / individual.sharpness, rows, expected) / individual.sharpness
            individual.sharpness *= change
            individual.scale_outputs(change)
        noise = noise_of(change * outputs, rows, self.loss)
        if self.validation is None:  # Training residuals understate it: correct as cross-validation would.
            noise /= (1 - min(0.7, individual.n_parameters / (4 * self.evidence))) ** 2
        individual.noise = min(max(noise, 1e-14), 1.0)

    def smoothing(self, individual: Individual) -> float:
        """Smoothed labels leave the probabilities timid, so only a calibrated classifier has them."""
        smoothed = self.is_classification and (self.calibrated or self.validation)
        return min(0.2, self.regularization * individual.shrinkage.labels) if smoothed else 0.0

    def solve_weights(self, individual: Individual) -> None:
        """Set the weights, bias and linear term to the best ones for the individual's units."""
        fit = Fit(self, individual)
        fit.solve_weights()
        fit.store_weights()

    def select_units(self, individual: Individual, count: int, keep: int = 0) -> None:
        """Cut the individual down to its `count` most useful units, the first `keep` among them.

        Its weights are left for `solve_weights`.
        """
        gram, right = Fit(self, individual).normal_equations()
        h, k = individual.n_units, len(gram)
        free = (keep <= np.arange(k)) & (np.arange(k) < h)
        start = ~free if keep else np.ones(k, bool)
        individual.keep_units(subset.choose(gram, right, start, free, count + k - h)[:h])

    def grow(self, individual: Individual, count: int, rng: np.random.Generator) -> None:
        """Add the `count` most useful of some trial units, which sit on rows with large residuals.

        The weights are left for `solve_weights`.
        """
        size, trials = individual.n_units, 12 + 2 * count
        misfit = np.linalg.norm(self.residuals(individual), axis=1)
        # Not squared and with a cap, or one outlier would draw all the trial units.
        chances = self.rows.tempered_weights * (
            np.nan_to_num(misfit).clip(1e-12, 3) ** (1 if self.regularization else 2)
        )
        centers = self.X[rng.choice(len(chances), trials, p=chances / chances.sum())]
        # Each borrows the shape of a random unit, at about that unit's width or the usual one.
        models = rng.integers(size, size=trials)
        widths = np.minimum(individual.widths[models], 2 * individual.n_inputs**0.5)
        individual.add_units(
            centers, widths * rng.lognormal(-0.3, 0.5, trials), individual.compact_norms[models]
        )
        self.select_units(individual, size + count, keep=size)

    def fit_size(self, individual: Individual, rng: np.random.Generator) -> bool:
        """Drop or add units until the size is allowed, and say whether any were."""
        size = individual.n_units
        if size > self.max_units:
            self.select_units(individual, self.max_units)
        elif size < self.min_units:
            self.solve_weights(individual)
            self.grow(individual, self.min_units - size, rng)
        return size != individual.n_units
