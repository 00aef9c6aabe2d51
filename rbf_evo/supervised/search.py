"""A search on rows of data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from .. import tuning
from ..evolution.ending import Finalist, refined
from ..evolution.result import FrontRow
from ..evolution.search import Search
from ..evolution.state import Candidate
from ..genome.fitness import with_size
from ..genome.individual import Individual
from ..kernels.compile import Floats
from ..model.network import RBFNetwork
from ..model.target import Target
from ..runtime.workers import open_workers
from .data.dataset import Dataset, Indices, Rows
from .data.frame import Frame
from .finishing import conclusion
from .finishing.account import Account
from .finishing.settling import Outskirts
from .fitting.problem import Problem

_CHUNK_CELLS = 2**20
_BRIEF_WORK = 1e7  # Operations in one refinement, below which a thread costs more than it saves.


@dataclass(frozen=True, kw_only=True)
class SupervisedSearch(Search):
    """`splits` are each fold's training and validation rows, as places in `data.rows`; without validation
    there are none, and one fold of all rows. `whole` is all rows, of which `pooled` may be a sample."""

    data: Dataset
    splits: list[tuple[Indices, Indices]]
    folds: list[Problem]  # type: ignore[assignment]
    pooled: Problem
    whole: Problem

    def identity(self) -> dict[str, Any]:
        return {**self.data.summary(), "hashes": self.data.hashes}

    @property
    def frame(self) -> Frame:
        return Frame(self.data.columns, self.data.scaling, self.data.target, self.splits, self.data.far)

    @property
    def is_brief(self) -> bool:
        # How long a user's own code takes is unknown. Either way the result is the same.
        ours = all(it.built_in for it in self.operators["refine"] + self.operators["fitness"])
        depth = self.config.depth if self.operators["refine"] else 1
        fold = self.folds[0]
        return (
            ours
            and depth * fold.cost_of_step(fold.max_units, fold.norms[-1], fold.rows.X.shape[1]) < _BRIEF_WORK
        )

    def is_plain(self, hall: list[Candidate]) -> bool:
        """If a network of one unit, which is next to linear, does about as well on validation rows as any."""
        ones = [candidate.loss for candidate in hall if candidate.size == 1 < self.pooled.max_units]
        close = bool(ones) and hall[0].loss > (1 - tuning.LEAD_OVER_SIMPLEST) * min(ones)
        return close and self.patience == tuning.PATIENCE_VALIDATED

    @cached_property
    def held_rows(self) -> Rows:
        """The validation rows of all folds, one fold after another."""
        held = [fold.validation for fold in self.folds if fold.validation]
        return Rows(
            *(np.concatenate([getattr(part, name) for part in held]) for name in ("X", "Y", "weights"))
        )

    def held_outputs(self, votes: Mapping[Candidate, float]) -> Floats:
        """The candidates' weighted outputs (n, m) for `held_rows`, each from the member that never saw
        the row."""
        total = np.zeros_like(self.held_rows.Y)
        for candidate, vote in votes.items():
            pairs = zip(candidate.members, self.folds, strict=True)
            total += vote * np.concatenate(
                [fold.answers(it, fold.validation.X) for it, fold in pairs if fold.validation]
            )
        return total

    def on_all_rows(self, finalist: Finalist, rng: Generator) -> Finalist:
        """After a search on a sample, refine on all rows. It runs here, as the workers have the sample
        alone."""
        if self.pooled is self.whole:
            return finalist
        # On a copy of the problem, so that its tiles are freed on return.
        problem = replace(self.whole, scaling=finalist.network.scaling, own_warps=False)
        task = finalist.network, -(-self.config.depth // 2), rng, problem
        with open_workers(1, self.evaluator, self.halt) as here:
            return finalist._replace(network=here.run(refined, [task])[0])

    @cached_property
    def _outskirts(self) -> Outskirts:
        return self._outskirts_of(self.data.rows)

    def _outskirts_of(self, rows: Rows) -> Outskirts:
        data = self.data
        return Outskirts(rows.X, data.target.values(rows.Y.copy()), data.columns, data.far.limits)

    def extend(self, network: RBFNetwork, error: float | None = None) -> RBFNetwork:
        """Give a finished network its behaviour past the rows. `error` is its validation error."""
        if self.config.extrapolation == "trend":
            spread = float(self.data.target.scale.max()) if network.labels is None else 0.0
            error = error / spread if error is not None and spread else None
            rows, remote = self.data.rows, self.data.remote
            if not (
                remote.any() and self._outskirts_of(rows[~remote]).bridge(network, rows.X[remote], error)
            ):
                self._outskirts.settle(network, error)
        return network

    def _floored(self, target: Target, error: float) -> Target:
        """Counts and amounts are never negative. That matters if several lie within the error of zero."""
        if target.labels is not None or not self.validated or self.config.extrapolation != "trend":
            return target
        values = self.data.target.values(self.data.rows.Y.copy())
        stops = (values.min(axis=0) > -1e-9 * target.scale) & (
            (values < 2 * error).sum(axis=0) >= tuning.ROWS_AT_FLOOR
        )
        return replace(target, floor=np.where(stops, 0.0, target.floor))

    def _training_error(self, network: RBFNetwork) -> float:
        """On all rows, a part at a time so that memory does not grow with them."""
        rows, loss = self.data.rows, self.whole.loss
        step = max(1, _CHUNK_CELLS // rows.Y.shape[1])
        parts = [rows[start : start + step] for start in range(0, len(rows), step)]
        errors = [
            loss.score(conclusion.answers(self, network, it.X), it, self.data.target).error for it in parts
        ]
        return loss.pool_errors(errors, [it.weights.sum() for it in parts])

    def conclude(self, finalists: list[Finalist]) -> tuple[list[FrontRow], Account]:
        rows = [self.row(finalist) for finalist in finalists]
        for finalist, (network, *_) in zip(finalists, rows, strict=True):
            held = conclusion.held_out(self, finalist)
            most_rows = tuning.BAND_ROWS[finalist is not finalists[-1]]
            network.uncertainty = network.uncertainty or conclusion.uncertainty_of(
                self, network, held, most_rows
            )
        return rows, conclusion.account_of(self, network, held)

    def row(self, finalist: Finalist) -> FrontRow:
        network, votes = finalist
        network = network.as_network() if isinstance(network, Individual) else network.with_arrays()
        # A remote worker's network comes with copies of these.
        network.target, network.columns = (
            replace(self.data.target, bend=network.target.bend),
            self.data.columns,
        )
        candidate, loss = max(votes, key=votes.__getitem__), self.whole.loss
        objectives, error = candidate.objectives, candidate.error
        if len(votes) > 1:
            joint, error = loss.score(self.held_outputs(votes), self.held_rows, self.data.target)
            objectives = objectives if self.config.has_own_fitness else (joint,)
        network.target = self._floored(network.target, error)
        self.extend(network, error if self.validated else None)
        training = self._training_error(network)
        return FrontRow(
            network, training, error if self.validated else None, with_size(objectives, network.n_units)
        )
