"""A search as the loop knows it: settled settings, the problems to solve, and the operators to use."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

from ..genome.kit import Kit
from ..settings.config import Config
from ..settings.operator import STAGES, BoundOperator, Operator
from .evaluator import Evaluator
from .result import FrontRow
from .state import Finalist


class Patience(NamedTuple):
    """A run with no budget stops once `generations` have gained under the fraction `gain`.

    It also stops at `most_generations`, and past the first generation at `most_work` operations. The first
    generation is the last unless its best leads its networks of one unit by `lead_over_simplest`. Each
    `earning_gain` since then earns the `generations` and `most_work` once more.
    """

    generations: int
    gain: float
    most_generations: int
    most_work: float
    lead_over_simplest: float = 0.0
    earning_gain: float = inf


@dataclass(frozen=True, kw_only=True)
class Search(ABC):
    """`config` has nothing left on "auto". Each candidate is one network for each of the `folds`, which
    is refined and scored there. `pooled` is all folds together, for the finisher. `validated` says
    that scores come from cases that the networks were not fitted to.

    With `trials`, there is no score but the fitness, whose calls are costly and may be noisy; see
    `judging`. With `founders`, the first generation has at least that many, and none is refined."""

    config: Config
    seed: int
    folds: list[Kit]
    pooled: Kit
    patience: Patience
    validated: bool = False
    trials: int = 0
    founders: int = 0

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What tells this problem from another in a checkpoint: plain data, and the user's functions."""

    @abstractmethod
    def row(self, finalist: Finalist) -> FrontRow:
        """A finished network with its figures."""

    def conclude(self, finalists: list[Finalist]) -> tuple[list[FrontRow], Any]:
        """The front's rows, and an account of the last one to print below them, or None."""
        return [self.row(finalist) for finalist in finalists], None

    @property
    def frame(self) -> Any:
        """What was worked out from the problem, for a checkpoint to hand back to a resumed run."""
        return None

    @property
    def is_brief(self) -> bool:
        """Whether a task is too short to be worth handing to a thread."""
        return False

    def halt(self) -> None:
        """Make running tasks give up."""
        self.pooled.halt.fill(1)

    def bind(self, stage: str, operator: Operator) -> BoundOperator:
        return BoundOperator(stage, operator)

    @cached_property
    def operators(self) -> dict[str, list[BoundOperator]]:
        """Each stage's operators, with labels that tell them apart."""
        bound = {
            stage: [self.bind(stage, it) for it in getattr(self.config, stage) if it.share]
            for stage in STAGES
        }
        seen: Counter[str] = Counter()
        # Those that reports name come first, and so keep their plain names.
        for stage in dict.fromkeys(["crossover", "mutation", "refine", *STAGES]):
            for operator in bound[stage]:
                seen[operator.label] += 1
                operator.label += f" #{seen[operator.label]}" if seen[operator.label] > 1 else ""
        return bound

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.folds, self.pooled, self.operators["refine"], self.operators["fitness"])
