"""A search whose candidates are judged by leaving one row out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from ...evolution.ending import Finalist
from ...evolution.result import FrontRow
from ...evolution.state import Candidate
from ...genome.fitness import with_size
from ...kernels.compile import Floats
from ...model.network import RBFNetwork
from ..data.dataset import Indices, Rows
from ..finishing.account import Account, Quality
from ..finishing.calibration import HeldOut, calibrate
from ..finishing.conclusion import account_of
from ..search import SupervisedSearch
from . import finishing
from .finishing import Committee
from .problem import KrigingProblem, kernel_of
from .process import Process

_BRIEF_ROWS = 200  # With fewer, the time goes in NumPy's calls, which threads cannot share.


@dataclass(frozen=True, kw_only=True)
class KrigingSearch(SupervisedSearch):
    """There is one fold, of all rows. The `splits` serve only the baselines."""

    whole: KrigingProblem

    @property
    def is_brief(self) -> bool:
        return len(self.data.rows) < _BRIEF_ROWS

    @cached_property
    def _order(self) -> Indices:
        return np.concatenate([held for _, held in self.splits])

    @cached_property
    def held_rows(self) -> Rows:
        rows = self.data.rows
        return Rows(rows.X, rows.Y, rows.tempered_weights)[self._order]

    def held_outputs(self, votes: Mapping[Candidate, float]) -> Floats:
        return self.committee(votes).left_out[self._order]

    def committee(self, votes: Mapping[Candidate, float]) -> Committee:
        kernels = [kernel_of(candidate.lead) for candidate in votes]

        def gather() -> Committee:
            processes = [finishing.loosened(Process(self.whole.design, kernel)) for kernel in kernels]
            return Committee(processes, list(votes.values()))

        committee: Committee = self.whole.remembered((*votes.values(), *(it.key for it in kernels)), gather)
        return committee

    def finalists(self, hall: list[Candidate], rng: Generator) -> list[Finalist]:
        """The best kernel's own network for data free of noise, and else one that follows the best few."""
        votes = {hall[0]: 1.0}
        on_rows = self.whole.may_hold_rows(Process(self.whole.design, kernel_of(hall[0].lead)))
        if not on_rows and not self.config.has_own_fitness:
            distinct = [
                it
                for it, before in zip(hall, [None, *hall], strict=False)
                if not before or it.loss != before.loss
            ]
            shares = finishing.votes_for([it.loss for it in distinct], len(self.data.rows))
            votes = {
                it: float(share / shares.sum()) for it, share in zip(distinct, shares, strict=True) if share
            }
        return [
            Finalist(it, votes) for it in finishing.front(self.whole, self.committee(votes), on_rows, rng)
        ]

    def conclude(self, finalists: list[Finalist]) -> tuple[list[FrontRow], Account]:
        rows = [self.row(finalist) for finalist in finalists]
        network, votes, data = rows[-1].network, finalists[-1].votes, self.data
        held = HeldOut(self._order, network.target.encode(data.target.values(self.held_outputs(votes))))
        if network.uncertainty is None or self.committee(votes).is_mostly_noise:
            # Then the errors tell more than the kernel does: how the noise varies, and how it is skewed.
            seen = Rows(
                data.rows.X, network.target.encode(data.target.values(data.rows.Y.copy())), data.rows.weights
            )
            network.uncertainty = calibrate(network, seen, np.arange(len(seen)), held, 0)
        quality = Quality.of_parts(self._errors(finalists[-1], self.committee(votes).expected))
        return rows, replace(account_of(self, network, held), network=quality)

    def row(self, finalist: Finalist) -> FrontRow:
        made, votes = finalist
        network, rows, best = made.with_arrays(), self.data.rows, next(iter(votes))
        network.columns, network.uncertainty = self.data.columns, made.uncertainty
        committee = self.committee(votes)
        held = np.average(np.square(committee.left_out - rows.Y), 0, rows.weights)
        error = Quality.of_parts(self._errors(finalist, held)).error
        own = Quality.of_parts(np.sqrt(held) * self.data.target.scale).error
        objectives = (
            best.objectives if self.config.has_own_fitness else (best.loss * (error / own if own else 1),)
        )
        network.target = self._floored(network.target, error)
        self.extend(
            network, Quality.of_parts(self._errors(finalist, np.minimum(held, committee.expected))).error
        )
        training = self.whole.loss.score(self._answers(network, rows.X), rows, self.data.target).error
        return FrontRow(network, training, error, with_size(objectives, network.n_units))

    def _errors(self, finalist: Finalist, squares: Floats) -> Floats:
        """Raw RMSEs (m,), from the kernels' squared errors (m,) in Y and the network's gap to them."""
        design, committee = self.whole.design, self.committee(finalist.votes)
        gaps = np.square(self._answers(finalist.network, design.checks) - committee.checked)
        relevance = committee.relevance(design.view(committee.lead.kernel, of_checks=True))
        return np.sqrt(squares + np.average(gaps, 0, relevance**2)) * self.data.target.scale

    def _answers(self, network: RBFNetwork, X: Floats) -> Floats:
        """In the space of `rows.Y`."""
        return self.data.target.encode(network.target.values(network.outputs(X)))
