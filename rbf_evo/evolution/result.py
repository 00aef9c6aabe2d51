"""What a run returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from deap import tools

from ..model.network import RBFNetwork
from ..settings.config import Config

_REASONS = {
    "generations": "the limit on generations was reached",
    "evaluations": "the evaluations were used up",
    "max_time": "the time was up",
    "target_error": "the target error was reached",
    "stagnation": "progress had stalled (stagnation)",
    "callback": "a callback asked to",
}


class FrontRow(NamedTuple):
    """Errors are RMSEs in the target's units, misclassification rates or the values of a `loss` that is
    written in NumPy, and None where there are no such rows.

    `fitness` is the objectives, with the size as the second if there is only one. Like the
    `validation_error`, it belongs to the candidates that the network was made from. The search
    minimised both, so they are optimistic: neither is a test error.
    """

    network: RBFNetwork
    training_error: float | None
    validation_error: float | None
    fitness: tuple[float, ...]


class OperatorReport(NamedTuple):
    """A success is a child better than its parents, or a refinement that lowered the loss.

    `gain` sums the logarithms of those improvements. `work` is in floating-point operations, and
    for an operator that breeds it includes the child's refinement.
    """

    stage: str
    name: str
    uses: int
    successes: int
    gain: float
    work: float

    @property
    def gain_per_work(self) -> float:
        """Gain per 10⁹ operations."""
        return 1e9 * self.gain / self.work if self.work else 0.0


@dataclass(frozen=True, repr=False)
class Result:
    """`rows` is the front with its errors, the chosen network last. `stopped` is "generations",
    "evaluations", "max_time", "target_error", "stagnation" or "callback". `config` is the one given,
    with all that was left on "auto" settled. The `logbook`, the variation operators' `shares`
    and the elapsed `seconds` each have one entry per generation. `cut_short` says that `max_time` passed
    within the last one, and ended it there.

    After a run on data, `account` says how good the chosen network is.
    `set_aside` names the rows of X that were left out for a grossly wrong cell, by position or index
    label. With a date column, `forward_error` is the error of predicting the latest fifth of the rows
    from the earlier ones. `notes` say both in words."""

    rows: list[FrontRow]
    logbook: tools.Logbook
    operators: list[OperatorReport]
    shares: list[dict[str, float]]
    seconds: list[float]
    stopped: str
    seed: int
    config: Config
    account: Any = None
    set_aside: list[Any] = field(default_factory=list)
    forward_error: float | None = None
    notes: list[str] = field(default_factory=list)
    cut_short: bool = False

    @property
    def front(self) -> list[RBFNetwork]:
        """The non-dominated networks. With one objective: the best at each useful size, smallest first."""
        return [row.network for row in self.rows]

    @property
    def best(self) -> RBFNetwork:
        """The chosen network. With several objectives, the best by the first."""
        return self.rows[-1].network

    @property
    def error_name(self) -> str:
        if self.config.has_own_loss:
            return self.config.loss_name
        return "RMSE" if self.best.labels is None else "error rate"

    @property
    def objective_names(self) -> list[str]:
        """A name for each objective, without the size that is added to a lone one."""
        count = sum(key.startswith("best") for key in self.logbook[0])
        return ["fitness"] if count == 1 else [f"fitness {number}" for number in range(1, count + 1)]

    def __repr__(self) -> str:
        account = [] if self.account is None else ["", str(self.account)]
        return "\n".join([self.front_table(), *account, *self.notes])

    def front_table(self) -> str:
        """`rows` as text, and why the run stopped."""
        validated = self.rows[0].validation_error is not None
        trained = self.rows[0].training_error is not None
        objectives = self.objective_names if self.config.has_own_fitness or not trained else []
        errors = [f"training {self.error_name}"] * trained + [f"validation {self.error_name}"] * validated
        lines = [["", "units", "norm", "parameters", *objectives, *errors]]
        for network, training, validation, fitness in self.rows:
            mark = "*" if network is self.best else ""
            figures = [
                f"{it:.4g}" for it in (*fitness[: len(objectives)], training, validation) if it is not None
            ]
            lines.append([mark, str(network.n_units), network.norm_kind, str(network.n_parameters), *figures])
        return (
            f"{table(lines)}\n* chosen. Seed {self.seed}. "
            f"Stopped after generation {len(self.logbook) - 1}: {_REASONS[self.stopped]}."
        )

    def operator_table(self) -> str:
        """`operators` as text."""
        lines = [["stage", "operator", "uses", "successes", "gain per Gflop"]]
        lines += [
            [it.stage, it.name, str(it.uses), str(it.successes), f"{it.gain_per_work:.3g}"]
            for it in self.operators
        ]
        return table(lines)


def table(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)
