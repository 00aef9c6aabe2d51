"""How good the chosen network is, in figures that a user can plan with."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...evolution.result import table
from ...kernels.compile import Floats

_MOST_LINES = 20
#: No probability counts as lower, or one sure mistake would decide a log loss.
_LEAST_CHANCE = 1e-6


class Quality(NamedTuple):
    """`error` is the RMSE in the target's units, and `parts` (m,) that of each output.

    For a classifier it is the error rate, with each class's recall, NaN for a class with no rows.
    """

    error: float
    parts: Floats
    log_loss: float | None = None

    @classmethod
    def of_values(cls, actual: Floats, predicted: Floats, weights: Floats) -> "Quality":
        misses = (predicted - actual) * np.sqrt(weights / weights.sum())[:, None]
        return cls.of_parts(np.hypot.reduce(misses, initial=0))

    @classmethod
    def of_parts(cls, parts: Floats) -> "Quality":
        return cls(float(np.hypot.reduce(parts / len(parts) ** 0.5)), parts)

    @classmethod
    def of_chances(cls, actual: Floats, predicted: Floats, weights: Floats) -> "Quality":
        """For one-hot classes and probabilities, each (n, classes)."""
        right, totals = predicted.argmax(axis=1) == actual.argmax(axis=1), weights @ actual
        recalls = (weights * right) @ actual / np.where(totals > 0, totals, np.nan)
        surprises = -np.log((actual * predicted).sum(axis=1).clip(_LEAST_CHANCE))
        return cls(float(np.average(~right, 0, weights)), recalls, float(np.average(surprises, 0, weights)))


@dataclass(frozen=True, repr=False, eq=False)
class Account:
    """The `network` beside a `linear` model and a `constant`, all judged on the same `rows`.

    If those were `held_out`, the network's errors are what to expect on new rows. `names` are the
    outputs' or the classes'. For pictures, `actual` and `predicted` are a sample of those rows'
    values (v, m), or of their one-hot classes and probabilities.
    """

    network: Quality
    linear: Quality
    constant: Quality
    rows: int
    held_out: bool
    names: list[str]
    actual: Floats
    predicted: Floats

    @property
    def error(self) -> float | None:
        """The RMSE or error rate to plan with, or None if no rows were held out."""
        return self.network.error if self.held_out else None

    @property
    def is_classification(self) -> bool:
        return self.network.log_loss is not None

    def __repr__(self) -> str:
        return "\n".join([self.headline(), table(self.lines(_MOST_LINES)), *self.warnings()])

    def headline(self) -> str:
        if not self.held_out:
            return "No rows were held out, so these figures say nothing of new rows."
        error, _, log_loss = self.network
        if log_loss is not None:
            return f"Expect an error rate of about {error:.3g} and a log loss of {log_loss:.3g} on new rows."
        return f"Expect an RMSE of about {figure(float(f'{error:.3g}'))} on new rows like these."

    def lines(self, most: int) -> list[list[str]]:
        """A table with a header. Of more than `most` outputs or classes, it has the worst."""
        models = self.network, self.linear, self.constant
        source = f"{self.rows:,} {'held-out' if self.held_out else 'training'} rows"
        lines = [[source, "network", "linear model", "constant"]]
        if self.is_classification:
            lines += [["error rate", *(figure(it.error) for it in models)]]
            lines += [["log loss", *(figure(it.log_loss or 0) for it in models)]]
            name, merits = "recall", self.network.parts
        else:
            lines += [["RMSE", *(figure(it.error) for it in models)]]
            name, merits = "RMSE", -self.network.parts / self.constant.parts.clip(1e-300)
        if len(self.names) > 1:
            for place in np.sort(np.argsort(merits, kind="stable")[:most]):
                lines += [[f"{name} of {self.names[place]!r}", *(figure(it.parts[place]) for it in models)]]
        if len(self.names) > most:
            lines += [[f"and {len(self.names) - most:,} better ones", "", "", ""]]
        return lines

    def warnings(self) -> list[str]:
        """What a reader of the table must not miss."""
        ours, linear, constant = (
            it.log_loss or it.error for it in (self.network, self.linear, self.constant)
        )
        if ours > 0.99 * constant > 0:
            return ["The network is no better than a constant: it has found nothing in these inputs."]
        if not self.held_out or not constant:
            return []
        found = ["A linear model is about as good here, or better."] if ours > 0.99 * linear else []
        if self.is_classification and (self.network.parts < 0.2).any():
            found.append("It seldom or never predicts some classes: use its probabilities, not its labels.")
        return found


def figure(value: float) -> str:
    if np.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1000 <= value < 1e9 else f"{value:.4g}"
