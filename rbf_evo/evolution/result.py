"""What a run returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from deap import tools

from ..model.network import RBFNetwork
from ..settings.config import Config

_REASONS = {
    "generations": "the limit on generations was reached",
    "max_time": "the time was up",
    "target_error": "the target error was reached",
    "stagnation": "progress had stalled (stagnation)",
    "callback": "a callback asked to",
}


class FrontRow(NamedTuple):
    """Errors are RMSEs in the target's units, or misclassification rates.

    `validation_error` belongs to the candidates that the network was made from, and is None
    without validation. The search minimised it, so it is optimistic: it is not a test error.
    """

    network: RBFNetwork
    training_error: float
    validation_error: float | None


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
    """`rows` is the front with its errors, smallest first. `stopped` is "generations", "max_time",
    "target_error", "stagnation" or "callback". The `logbook`, the variation operators' `shares`
    and the elapsed `seconds` each have one entry per generation."""

    rows: list[FrontRow]
    logbook: tools.Logbook
    operators: list[OperatorReport]
    shares: list[dict[str, float]]
    seconds: list[float]
    stopped: str
    seed: int
    config: Config

    @property
    def front(self) -> list[RBFNetwork]:
        """The best network found at each useful size, smallest first."""
        return [row.network for row in self.rows]

    @property
    def best(self) -> RBFNetwork:
        """The chosen network: no larger one was better."""
        return self.rows[-1].network

    @property
    def error_name(self) -> str:
        return "RMSE" if self.best.labels is None else "error rate"

    def __repr__(self) -> str:
        validated = self.rows[0].validation_error is not None
        header = ["", "units", "norm", "parameters", f"training {self.error_name}"]
        lines = [header + [f"validation {self.error_name}"] * validated]
        for network, training, validation in self.rows:
            mark = "*" if network is self.best else ""
            errors = [f"{error:.4g}" for error in (training, validation) if error is not None]
            lines.append([mark, str(network.n_units), network.norm_kind, str(network.n_parameters), *errors])
        notes = [
            f"* chosen. Seed {self.seed}. "
            f"Stopped after generation {len(self.logbook) - 1}: {_REASONS[self.stopped]}."
        ]
        if validated:
            notes.append("The search minimised the validation error, so expect more on new rows.")
        return "\n".join([table(lines), *notes])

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
