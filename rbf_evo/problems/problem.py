"""Rows of data as a problem: the operators' kit for fitting them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..data.dataset import Rows
from ..genome.fitness import WORST
from ..genome.individual import Individual, Shrinkage
from ..genome.kit import Score
from ..kernels import subset
from ..kernels.compile import Floats
from ..kernels.distances import feature_count
from ..kernels.losses import class_indices
from ..kernels.objective import work_of
from ..kriging.design import Design, with_slopes
from ..kriging.kernel import Kernel
from ..model.network import RBFNetwork
from ..model.scaling import Scaling
from ..model.target import Target
from ..model.warps import Warps
from . import adoption
from .kriged import FOUNDERS, Kriging, is_stale, kernel_of
from .packed import Packed, loss_and_gradient
from .training import Training

#: An input gets a curve only if there are this many rows for each that has one.
_ROWS_PER_CURVE = 25
#: A kriging network that holds no row has at most this many units.
_SPARSE_UNITS = 64
#: Past this many inputs full norms are dear, and a kernel has too few rows to fit a ridge to.
FEW_INPUTS = 24
#: The usual shrinkage genes of a classifier, whose logits span a far wider range than scaled targets do.
_FOR_CLASSES = Shrinkage(0.3, 10.0, 0.5, 20.0, 0.5, 0.05)
#: The usual width over which a loss's corners are rounded, in typical misses.
_ROUNDING = 3.0
_MOST_REPEATS = 10**7


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(Training):
    """Training `rows`, optional `validation` rows, and the limits on networks.

    Operators work in scaled space: `X` (n, d) is the training inputs as the units see them, and
    `Y` (n, m) the standardised or one-hot targets. Sizes run from `min_units` to `max_units`.
    """

    curved: bool = False  # Whether the built-in operators give inputs curves and logs.
    kriges: bool = False  # Whether an individual may have a kernel.
    #: With leave-one-out validation: all rows, and the most units of a network that has one on each.
    guide: Design | None = None
    max_units_on_rows: int = 0

    @property
    def kriging_founders(self) -> int:
        """How many of the usual first guesses are kriging networks."""
        return FOUNDERS * self.kriges

    @property
    def wide_founders(self) -> int:
        """How many further first guesses have full norms on many inputs, if other norms are allowed too."""
        return 2 * ("full" in self.norms[1:] and self.rows.X.shape[1] > FEW_INPUTS)

    def design(self) -> Design:
        """The training rows as a kernel sees them."""
        activations, scaling = (
            self.other_activations or (self.activation,),
            self.inputs.first_scaling.unbent(),
        )
        return Design(
            with_slopes(self.rows, scaling),
            scaling,
            self.target.bounded(),
            activations,
            self.curved,
            bool(self.other_losses),
            "full" in self.norms and not self.wide_founders,
            self.guide,
        )

    @property
    def kriging(self) -> Kriging | None:
        if self.kriges and Kriging not in self._cache:
            design = self.guide if self.guide and not self.validation else self.design()
            sparse = max(
                self.min_units, min(self.max_units, _SPARSE_UNITS, len(self.rows) + 4 * self.rows.X.shape[1])
            )
            self._cache[Kriging] = Kriging(
                design,
                self.guide or design,
                self.min_units,
                sparse,
                self.max_units_on_rows,
                self.regularization,
            )
        return self._cache.get(Kriging)

    def required_kriging(self) -> Kriging:
        if self.kriging is None:
            raise ValueError("kriging needs regression on few rows: validation='leave_one_out' asks for it")
        return self.kriging

    def krige(self, individual: Individual, kernel: Kernel) -> None:
        """Make the individual the mean of a Gaussian process with this kernel, on the training rows."""
        self.required_kriging().apply(individual, kernel)
        individual.target = replace(self.target, bend=individual.target.bend)
        self.calibrate(individual)

    def holds_rows(self, individual: Individual) -> bool:
        """Whether it is a kriging network that has a unit on each of its rows."""
        kernel = kernel_of(individual)
        return bool(kernel and self.kriging and self.kriging.holds_rows(kernel))

    def seen_by(self, individual: Individual) -> Self:
        own = individual.scaling
        return self if own == self.scaling or not self.suits(own) else self.with_settings(scaling=own)

    def naturalize(self, individual: Individual) -> None:
        if (kernel := kernel_of(individual)) is not None:
            individual.columns, individual.target = (
                self.columns,
                replace(self.target, bend=individual.target.bend),
            )
            if is_stale(individual):
                self.krige(individual, kernel)
            individual.check()
            return
        bend = individual.target.bend
        individual.kernel = individual.seal = None
        super().naturalize(individual)
        # Free units have fewer links than kriging has.
        if (bend != individual.target.bend).any() and (len(bend) > 1 or not self.loss.is_compiled):
            self.solve_weights(individual)

    def fit_size(self, individual: Individual, rng: Generator) -> bool:
        return kernel_of(individual) is None and super().fit_size(individual, rng)

    def answers(self, individual: RBFNetwork, X: Floats) -> Floats:
        """For raw rows (n, d): logits, or predictions on the scale of `Y`, (n, m)."""
        return individual.target.unbent(individual.outputs(X))

    def held_outputs(self, individual: Individual, refitted: bool = True) -> Floats:
        """The `answers` for the validation rows, or for the training rows if there are none.

        With leave-one-out validation, a kriging network that is to be `refitted` to all rows answers for
        each from all the others, since its error falls quickly with every further row.
        """
        outputs = self.answers(individual, (self.validation or self.rows).X)
        if refitted and self.guide and self.validation and (kernel := kernel_of(individual)):
            assert self.kriging
            outputs += self.kriging.gain_from(kernel, self.validation)
        return outputs

    def set_curves(self, individual: Individual, places: Iterable[int]) -> None:
        if self.curved and (places := list(places)):
            own, room = individual.scaling, len(self.rows) // _ROWS_PER_CURVE
            curves = self.inputs.curves(places[:room], own.table, individual.ranks)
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
    def uses_noise(self) -> bool:
        return self.loss.uses_noise or self.regularization > 0

    @property
    def prior_strength(self) -> float:
        """From 0 with no prior to 1 with the usual one. What depends on the prior moves smoothly with
        this."""
        return min(1.0, self.regularization)

    @property
    def usual_shrinkage(self) -> Shrinkage:
        if not self.loss.is_compiled:
            return Shrinkage(labels=_ROUNDING)
        return _FOR_CLASSES if self.is_classification else Shrinkage()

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
        if self.kriging and kernel_of(individual):
            return self.kriging.guide.work / 3
        return self.cost_of_step(individual.n_units, individual.norm, len(individual.used_inputs))

    def scoring_work(self, individual: Individual) -> float:
        return super().scoring_work(individual) + 50.0 * len(self.rows) * individual.n_units

    def pool_errors(self, errors: list[float]) -> float:
        return self.loss.pool_errors(errors)

    def adopt(self, network: RBFNetwork, rng: Generator) -> Individual:
        return adoption.adopt(network, self, rng)

    def first_fit(self, individual: Individual) -> None:
        for _ in range(1 + self.uses_noise):  # The first solve has only a guess at the noise.
            self.solve_weights(individual)
            self.calibrate(individual)

    def outputs(self, individual: Individual) -> Floats:
        """Scaled outputs or logits (n, m) on the training rows."""
        return self.answers(individual, self.rows.X)

    def residuals(self, individual: Individual) -> Floats:
        """`Y` less the scaled outputs, or less the probabilities, (n, m)."""
        return self.loss.on(self.rows).residuals(self.outputs(individual), self.rows.Y)

    def activations(self, individual: Individual) -> Floats:
        """Each unit's φ on the training rows, (n, h)."""
        h = individual.n_units
        probe = individual.with_arrays()
        probe.target = Target(np.zeros(h), np.ones(h))
        probe.weights, probe.bias, probe.linear = np.eye(h), np.zeros(h), np.zeros((probe.n_inputs, h))
        return probe.outputs(self.rows.X)

    def score(self, individual: Individual) -> Score:
        """The loss and the error on the validation rows, or on the training rows if there are none."""
        return self.score_of(self.held_outputs(individual), self.validation or self.rows)

    @cached_property
    def for_local_search(self) -> Self:
        return self.with_settings(validation=self.rows, guide=None) if self.validation else self

    def judged_rows(self, weighted: bool) -> dict[str, Any]:
        rows, target = self.validation or self.rows, self.target
        if not weighted and np.ptp(rows.weights):
            repeats = rows.weights.round().astype(np.intp)
            if not np.allclose(repeats, rows.weights) or repeats.sum() > _MOST_REPEATS:
                raise ValueError(
                    "the rows have weights, so a fitness that names them must name sample_weight too"
                )
            rows = rows[np.arange(len(rows)).repeat(repeats)]
        y = rows.raw if target.labels is None else target.labels[rows.raw.astype(np.intp)]
        return {
            "X": rows.X.copy(),
            "y": np.array(y[:, 0] if target.flat else y),
            "sample_weight": rows.weights.copy(),
        }

    def score_of(self, outputs: Floats, rows: Rows) -> Score:
        """That of `answers` (n, m) for any rows."""
        if not (np.abs(outputs) < WORST).all():
            return Score(WORST, WORST)
        outputs = self.target.within_bounds(outputs)
        return Score(*self.loss.on(rows).score(outputs, rows.Y, rows.fractions, self.target.scale))

    def loss_and_gradient(self, individual: Individual) -> tuple[float, Floats]:
        """The mean training loss, with no prior, and its gradient (size,) in the order of `to_vector`.

        That is half the squared scaled error, Cauchy's loss or the log loss. Nothing is changed.
        """
        return loss_and_gradient(self, individual)

    def calibrate(self, individual: Individual) -> None:
        """Estimate afresh the individual's `noise` and, for a classifier, its `sharpness`."""
        if self.calibrated or not (self.uses_noise or self.validation):
            return
        rows = self.validation or self.rows
        outputs, change = self.held_outputs(individual), 1.0
        if self.is_classification and self.validation:
            expected = 1 + 5 * self.smoothing(individual)
            change = (
                self.loss.sharpness(outputs / individual.sharpness, rows.Y, rows.fractions, expected)
                / individual.sharpness
            )
            individual.sharpness *= change
            individual.scale_outputs(change)
        judge = self.loss if self.loss.is_compiled else self.loss_of(individual).on(rows)
        noise = judge.noise(change * outputs, rows.Y, rows.fractions)
        if self.validation is None:  # Training residuals understate it: correct as cross-validation would.
            noise /= (1 - min(0.7, individual.n_parameters / (4 * self.evidence))) ** 2
        individual.noise = min(max(noise, 1e-14), 1.0)

    def solve_weights(self, individual: Individual) -> None:
        fit = Packed(self, individual)
        fit.solve_weights()
        fit.store_fit()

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
            np.nan_to_num(misfit).clip(1e-12, 3) ** (2 - self.prior_strength)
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
