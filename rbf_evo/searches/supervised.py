"""A search on rows of data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.random import Generator

from ..aims.own_loss import OwnLoss
from ..data.dataset import Dataset, Indices
from ..data.frame import Frame
from ..data.splits import has_room_between_cases
from ..evolution.ending import refined
from ..evolution.result import FrontRow
from ..evolution.search import Search
from ..evolution.state import Candidate, Finalist
from ..finishing.account import Account, account_of
from ..finishing.between import between_rows
from ..finishing.calibration import calibrate
from ..finishing.extrapolation import Extrapolator
from ..finishing.monotone import make_monotone
from ..genome.fitness import with_size
from ..genome.individual import Individual
from ..kriging.process import Process
from ..model.network import RBFNetwork
from ..problems.equations import Equations
from ..problems.kriged import kernel_of
from ..problems.problem import Problem
from ..problems.validation import Validation
from ..runtime.workers import open_workers
from .solving import identity_of

#: Past this fraction of noise in a left-out row's variance, the errors tell more than the kernel does. But
#: not if the noise is under the second fraction of half the target's range: such rows are only crowded.
_MOSTLY_NOISE, _FAINT_NOISE = 0.75, 0.01
#: A network's held-out errors bear that out if most are under this fraction of the target's deviation.
_CLOSE = 0.03
_CHUNK_CELLS = 2**20
_BRIEF_WORK = 1e7  # Operations in one refinement, below which a thread costs more than it saves.
#: The chosen network is calibrated on at most this many rows, and the smaller ones on this many.
_CALIBRATION_ROWS = 10_000, 2000


@dataclass(frozen=True, kw_only=True)
class SupervisedSearch(Search):
    """`splits` are as in `Validation`. `whole` is all rows, of which `pooled` may be a sample."""

    data: Dataset
    splits: list[tuple[Indices, Indices]]
    folds: list[Problem]  # type: ignore[assignment]
    pooled: Problem
    whole: Problem

    def identity(self) -> dict[str, Any]:
        loss = self.whole.loss
        functions = {"loss": loss.function} if isinstance(loss, OwnLoss) else {}
        hashes = {"gradients": 0} | self.data.hashes
        equations = identity_of(self.whole.equations if isinstance(self.whole, Equations) else ())
        return {**self.data.summary(), "hashes": hashes, **functions, **equations}

    @property
    def frame(self) -> Frame:
        return Frame(
            self.data.columns,
            self.data.scaling,
            self.data.target,
            self.splits,
            self.data.outliers,
            bool(self.whole.guide),
        )

    @property
    def is_brief(self) -> bool:
        # How long a user's own code takes is unknown. Either way the result is the same.
        ours = all(it.built_in for it in self.operators["refine"] + self.operators["fitness"])
        depth, fold = self.config.depth if self.operators["refine"] else 1, self.folds[0]
        return (
            ours
            and depth * fold.cost_of_step(fold.max_units, fold.norms[-1], fold.rows.X.shape[1]) < _BRIEF_WORK
        )

    @cached_property
    def validation(self) -> Validation:
        return Validation(self.data, self.splits, self.folds)

    @cached_property
    def _extrapolator(self) -> Extrapolator:
        return Extrapolator(self.data)

    def on_all_rows(self, finalist: Finalist, rng: Generator) -> Finalist:
        """After a search on a sample, refine on all rows. It runs here, as the workers have the sample
        alone."""
        if self.pooled is self.whole:
            return finalist
        # On a copy of the problem, so that its tiles are freed on return.
        problem = replace(self.whole, scaling=finalist.network.scaling, own_warps=False, kriges=False)
        task = finalist.network, -(-self.config.depth // 2), rng, problem
        with open_workers(1, self.evaluator, self.halt) as here:
            return finalist._replace(network=here.run(refined, [task])[0])

    def extrapolated(self, network: RBFNetwork, error: float | None = None) -> RBFNetwork:
        """A finished network, monotone and with its trends. `error` is its validation RMSE or error rate."""
        if self.config.extrapolation == "trend":
            self._extrapolator.apply(network, error)
        if self.whole.monotone:
            make_monotone(network, self.whole.monotone, self.data.rows)
        return network

    def row(self, finalist: Finalist) -> FrontRow:
        network, weights = finalist
        network = network.as_network() if isinstance(network, Individual) else network.with_arrays()
        # A remote worker's network comes with copies of these.
        network.target, network.columns = (
            replace(self.whole.target, bend=network.target.bend),
            self.data.columns,
        )
        candidate = max(weights, key=weights.__getitem__)
        objectives, error = candidate.objectives, candidate.error if self.validated else None
        is_shifted = self.validated and isinstance(self.whole.loss, OwnLoss) and _is_refitted(finalist)
        if len(weights) > 1 or is_shifted:
            joint, error = self.whole.score_of(self.validation.outputs(weights), self.validation.rows)
            objectives = objectives if self.config.has_own_fitness else (joint,)
        if is_shifted and self.config.bias:
            self._shift(network, weights)
        spread = error
        if self.validated and self.config.has_own_loss:
            misses = self.validation.outputs(weights) - self.validation.rows.Y
            spread = float(np.sqrt(np.mean(np.square(misses * self.data.target.scale))))
        self.extrapolated(network, spread)
        return FrontRow(network, self._training_error(network), error, with_size(objectives, network.n_units))

    def conclude(self, finalists: list[Finalist]) -> tuple[list[FrontRow], Account]:
        rows = [self.row(finalist) for finalist in finalists]
        for finalist, (network, *_) in zip(finalists, rows, strict=True):
            weights, refitted = finalist.weights, _is_refitted(finalist)
            held = self.validation.outputs(weights, refitted) if self.validated else None
            process = self._process(finalist, finalist is finalists[-1]) if refitted else None
            between = between_rows(network, process, self.validation, weights) if process else None
            most_rows = _CALIBRATION_ROWS[finalist is not finalists[-1]]
            network.uncertainty = calibrate(network, self.validation, held, refitted, between, most_rows)
        of_cases = not self.validated and self.config.validation is None
        return rows, account_of(network, self.validation, held, between, of_cases)

    def _shift(self, network: RBFNetwork, weights: Mapping[Candidate, float]) -> None:
        """Move its answers as the candidates' held-out ones had to move: by a sum, or through the loss's link
        by a factor. The network's own link may be another, so this is done to its target."""
        loss, target = cast(OwnLoss, self.whole.loss).on(self.validation.rows), network.target
        shift = loss.held_shift(self.validation.unshifted(weights))
        factor = np.exp(loss.bend * shift)
        offset = target.offset * factor if np.any(loss.bend) else target.offset + target.scale * shift
        network.target = replace(target, offset=offset, scale=target.scale * factor)

    def _process(self, finalist: Finalist, is_chosen: bool) -> Process | None:
        """The Gaussian process on all rows that tells where the network may err, unless its errors do."""
        (made, weights), kriging = finalist, self.whole.kriging
        if not kriging or self.pooled is not self.whole:
            return None
        kernel = kernel_of(made) if isinstance(made, Individual) else None
        kriged = {it: weight for it, weight in weights.items() if kernel_of(it.lead)}
        if kernel is None and sum(kriged.values()) > 0.5:
            kernel = max(kriged, key=kriged.__getitem__).lead.kernel
        is_close = np.median(np.abs(self.validation.outputs(weights) - self.validation.rows.Y)) < _CLOSE
        if kernel is None and not (is_chosen and is_close):
            return None
        process = kriging.process(kernel or kriging.best_kernels()[0][0])
        is_faint = is_close and np.median(process.noises) * process.levels.mean() < _FAINT_NOISE**2
        is_sparse = kernel and np.median(process.noises / process.left_out_variances) < _MOSTLY_NOISE
        return process if is_faint or is_sparse or has_room_between_cases(self.data) else None

    def _training_error(self, network: RBFNetwork) -> float:
        """On all rows, a part at a time so that memory does not grow with them."""
        rows, target = self.data.rows, self.data.target
        step = max(1, _CHUNK_CELLS // rows.Y.shape[1])
        parts = [rows[start : start + step] for start in range(0, len(rows), step)]
        errors = [
            self.whole.score_of(network.target.carry(network.outputs(it.X), target), it).error for it in parts
        ]
        return self.whole.loss.pool_errors(errors, [it.weights.sum() for it in parts])


def _is_refitted(finalist: Finalist) -> bool:
    return not any(finalist.network == candidate.lead for candidate in finalist.weights)
