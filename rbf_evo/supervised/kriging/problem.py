"""A small design as a problem. An individual's gene `kernel` decides its units, its weights and its score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from ... import tuning
from ...genome.individual import Individual
from ...genome.kit import Kit, Score
from ...model.network import RBFNetwork
from ...settings.config import USUAL_UNITS
from ..fitting.problem import Problem
from . import networks
from .design import Design
from .kernel import Kernel
from .likelihood import likeliest
from .process import Process
from .verdict import is_exact, judge

_MOST_REMEMBERED = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class KrigingProblem(Problem):
    """`kernel_activations` are those that a kernel may have. `logs` allows it logs of the inputs."""

    kernel_activations: tuple[str, ...]
    logs: bool

    @cached_property
    def design(self) -> Design:
        return Design(self.rows, self.scaling, self.target)

    @cached_property
    def choices(self) -> dict[str, tuple[Any, ...]]:
        """The values that each of a kernel's choices may take.

        One input needs no curve beside its units, and a field has no one bend or curve.
        """
        design = self.design
        return {
            "activation": self.kernel_activations,
            "log_inputs": (False, True)[: 1 + (self.logs and bool(design.loggable.any()))],
            "link": ("none", *["bent"] * (not design.is_field), *["log"] * design.has_loggable_target),
            "curved": (False, True)[
                : 1 + (len(design.varied) > 1 and bool(design.varied.any()) and not design.is_field)
            ],
        }

    @property
    def free_sizes(self) -> tuple[int, int]:
        """The sizes of a network that has no unit on a row."""
        return self.min_units, min(self.max_units, max(self.min_units, USUAL_UNITS[1]))

    @property
    def step_work(self) -> float:
        """What one evaluation of the likelihood and its derivatives is worth in operations."""
        return 3e6 + 800.0 * len(self.rows) ** 2 + 3.0 * len(self.rows) ** 3

    @cached_property
    def _memory(self) -> dict[tuple[Any, ...], Any]:
        return {}

    def remembered(self, key: tuple[Any, ...], work_out: Callable[[], Any]) -> Any:
        """Siblings often get the same kernel, and all that follows from a kernel is free of chance."""
        if (found := self._memory.get(key)) is None:
            if len(self._memory) > _MOST_REMEMBERED:
                self._memory.clear()
            found = self._memory[key] = work_out()
        return found

    def with_kernel(self, kernel: Kernel) -> Individual:
        """An individual whose arrays are left for `solve_weights` or `fit_kernel`."""
        individual = self.blank_individual(np.zeros((1, len(kernel.scales))))
        individual.kernel = kernel
        return individual

    def score(self, individual: Individual) -> Score:
        """The error is that of the rows when each is left out; with many outputs, of a sample of these."""
        kernel = kernel_of(individual)
        score: Score = self.remembered(
            ("score", kernel.key), lambda: self._score(Process(self.design.sample, kernel))
        )
        return score

    def _score(self, process: Process) -> Score:
        verdict, design = judge(process), process.design
        error = self.loss.score(verdict.left_out, design.rows, design.target).error
        return Score(verdict.loss * float(self.target.scale.max()), error)

    def solve_weights(self, individual: Individual) -> None:
        self.fit_kernel(individual, 1)

    def fit_kernel(self, individual: Individual, evaluations: int) -> None:
        """Fit the kernel's numbers by their likelihood, and give the individual the network that follows."""

        def work_out() -> tuple[Kernel, RBFNetwork, int]:
            process, used = likeliest(self.design.sample, start, evaluations)
            self.remembered(("score", process.kernel.key), lambda: self._score(process))
            if process.design is not self.design:
                process = Process(self.design, process.kernel)
            return process.kernel, self._network(process), used

        start = kernel_of(individual)
        kernel, network, used = self.remembered(("fit", start.key, evaluations), work_out)
        individual.kernel, individual.norm = kernel.with_vector(kernel.vector()), network.norm_kind
        for name, values in network.arrays().items():
            setattr(individual, name, values.copy())
        individual.activation, individual.scaling = network.activation, network.scaling
        individual.target, individual.unit_genes = network.target, {}
        individual.work += (used + 5) * self.step_work

    def may_hold_rows(self, process: Process) -> bool:
        kernel = process.kernel
        size = (
            len(self.rows) + kernel.curved * tuning.TREND_UNITS * self.design.varied.sum() + len(kernel.bumps)
        )
        return self.min_units <= size <= self.max_units and is_exact(process)

    def _network(self, process: Process) -> RBFNetwork:
        """Callbacks and checkpoints see individuals, so those of noisy data hold no row either."""
        if self.may_hold_rows(process):
            return networks.on_rows(process)
        design, view = self.design, self.design.view(process.kernel, of_checks=True)
        pool = networks.frame(process, np.resize(view.Z, (max(self.min_units, 48), view.Z.shape[1])))
        outputs = np.concatenate([process.means(process.view), process.means(view)])
        variance = float(process.levels.mean() / np.square(process.whitener).sum(axis=0).mean())
        X = np.concatenate([design.rows.X, design.checks])
        lesson = networks.Lesson(X, outputs, np.ones(len(X)), variance)
        aims = outputs / np.sqrt(0.1 * variance * outputs.shape[1])
        students = networks.Students(pool, lesson, self.free_sizes, aims)
        return students.network(len(students.order))

    def naturalize(self, individual: Individual) -> None:
        kernel, individual.columns = kernel_of(individual), self.columns
        for gene, allowed in self.choices.items():
            if getattr(kernel, gene) not in allowed:
                raise ValueError(
                    f"its kernel's {gene} must be among {allowed}, not {getattr(kernel, gene)!r}"
                )
        individual.check()

    def seen_by(self, individual: Individual) -> Self:
        return self  # An individual's scaling follows from its kernel.

    def fit_size(self, individual: Individual, rng: Generator) -> bool:
        return False  # The size follows from the kernel, within the limits.

    def adopt(self, network: RBFNetwork, rng: Generator) -> Individual:
        """A kernel with the network's activation and its units' typical shape."""
        d = network.n_inputs
        if network.columns and self.columns and network.columns.input_names != self.columns.input_names:
            return self.with_kernel(
                Kernel.usual(self.X.shape[1], self.kernel_activations[0], False, "none", False)
            )
        activation = (
            network.activation
            if network.activation in self.kernel_activations
            else self.kernel_activations[0]
        )
        kernel = Kernel.usual(d, activation, False, "none", self.choices["curved"][-1])
        norms = network.compact_norms
        scales = np.abs(norms) if norms.ndim == 2 else np.linalg.norm(norms, axis=1)
        scales = np.median(scales / network.widths[:, None], axis=0).clip(0.02, 20)
        return self.with_kernel(kernel._replace(scales=np.log(scales)))

    def with_settings(self, **settings: Any) -> Self:
        other = super().with_settings(**settings)
        vars(other)["design"] = self.design
        return other


def kernel_of(individual: Individual) -> Kernel:
    if not isinstance(kernel := getattr(individual, "kernel", None), Kernel):
        raise ValueError("validation='leave_one_out' takes individuals from the initializer 'kriging'")
    return kernel


def kriging_problem(problem: Kit) -> KrigingProblem:
    if not isinstance(problem, KrigingProblem):
        raise ValueError("the operators of kriging need validation='leave_one_out'")
    return problem
