"""How good the chosen network is, in figures that a user can plan with."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..aims.own_loss import OwnLoss
from ..data.dataset import thinned
from ..evolution.result import table
from ..kernels.compile import Floats
from ..kernels.losses import probabilities
from ..model.labels import plain_labels
from ..model.network import RBFNetwork
from ..problems.validation import Validation
from . import baselines
from .between import Between

_MOST_LINES, _MOST_POINTS = 20, 3000
#: The linear model is fitted to at most this many rows.
_BASELINE_ROWS = 8000
#: No probability counts as lower, or one sure mistake would decide a log loss.
_LEAST_CHANCE = 1e-6
#: No mistake in a few rows does not mean that there will be none. It counts as this many.
_UNSEEN_MISTAKES = 0.5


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

    If `is_forecast`, the network's errors are what to expect on new rows: these were `held_out`, or repeat
    a few cases. `names` are the outputs' or the classes'. For pictures, `actual` and `predicted` are a sample
    of those rows' values (v, m), or of their one-hot classes and probabilities.
    """

    network: Quality
    linear: Quality
    constant: Quality
    rows: int
    held_out: bool
    is_forecast: bool
    names: list[str]
    actual: Floats
    predicted: Floats
    #: With a loss that is written in NumPy: its name, and its values for the three models.
    loss_name: str = ""
    losses: tuple[float, ...] = ()

    @property
    def error(self) -> float | None:
        """The RMSE, error rate or loss to plan with, or None if the rows say nothing of it."""
        return (*self.losses, self.network.error)[0] if self.is_forecast else None

    @property
    def is_classification(self) -> bool:
        return self.network.log_loss is not None

    def __repr__(self) -> str:
        return "\n".join([self.headline(), table(self.lines(_MOST_LINES)), *self.warnings()])

    def headline(self) -> str:
        if not self.is_forecast:
            return "No rows were held out, so these figures say nothing of new rows."
        error, _, log_loss = self.network
        if log_loss is not None:
            return f"Expect an error rate of about {error:.3g} and a log loss of {log_loss:.3g} on new rows."
        name, error = (self.loss_name, self.losses[0]) if self.losses else ("RMSE", error)
        article = "an" if name[0] in "aeiouR" else "a"
        return f"Expect {article} {name} of about {figure(float(f'{error:.3g}'))} on new rows like these."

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
            lines += [[self.loss_name, *map(figure, self.losses)]] * bool(self.losses)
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
        ours, linear, constant = self.losses or (
            it.log_loss or it.error for it in (self.network, self.linear, self.constant)
        )
        if constant and ours > constant - 0.01 * abs(constant):
            return ["The network is no better than a constant: it has found nothing in these inputs."]
        if not self.held_out or not constant:
            return []
        found = (
            ["A linear model is about as good here, or better."] if ours > linear - 0.01 * abs(linear) else []
        )
        if self.is_classification and (self.network.parts < 0.2).any():
            found.append("It seldom or never predicts some classes: use its probabilities, not its labels.")
        return found


def figure(value: float) -> str:
    if np.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1000 <= value < 1e9 else f"{value:.4g}"


def account_of(
    network: RBFNetwork, validation: Validation, held: Floats | None, between: Between | None, of_cases: bool
) -> Account:
    """`held` (v, m) are its candidates' outputs for the validation's rows, if there are any, and `between` is
    its error on a design. `of_cases` says that new rows will repeat the inputs of these."""
    data = validation.data
    rows, target = data.rows, data.target.bounded(network.target.floor, network.target.ceiling)
    splits = validation.splits or [(thinned(np.arange(len(rows)), _BASELINE_ROWS),) * 2]
    places = np.concatenate([part for _, part in splits])
    outputs = network.target.carry(network.outputs(rows.X[places]), data.target) if held is None else held
    weights = rows.weights[places]

    splits = [(thinned(train, _BASELINE_ROWS), part) for train, part in splits]
    used = np.unique(np.concatenate([part for split in splits for part in split]))
    splits = [(np.searchsorted(used, train), np.searchsorted(used, part)) for train, part in splits]
    codes = network.columns.codes if network.columns else np.zeros(network.n_inputs, np.int64)
    inputs = baselines.linear_inputs(rows.X[used], codes)
    if target.labels is None:
        count = len(network.bias)
        names = list(target.names or [f"output {place + 1}" for place in range(count)])
        values, predicted = data.target.values(rows.Y[used]), target.values(outputs.copy())
        # In a unit of their own size, so that no square overflows.
        unit, judge, solve = np.abs(values).max(axis=0).clip(1e-300), Quality.of_values, baselines.ridge
    else:
        names = list(map(str, plain_labels(target.labels)))
        values = rows.Y[used] if len(names) > 2 else np.column_stack([1 - rows.Y[used], rows.Y[used]])
        predicted, unit, judge, solve = probabilities(outputs), 1.0, Quality.of_chances, baselines.logistic
    given = values / unit, rows.weights[used], splits
    actual = values[np.searchsorted(used, places)]
    answers = predicted, unit * solve(inputs, *given), unit * baselines.constant(*given)
    ours, linear, constant = (judge(actual, it, weights) for it in answers)
    plain = ours
    count, cases = max(len(rows), round(rows.weights.sum())), data.groups.max() + 1
    repeated = bool(of_cases and count > cases)
    if between:
        ours = Quality.of_parts(between.errors)
    elif held is not None:
        ours = _expected(ours, len(places), validation.selection_bias)
    elif repeated:  # Akaike's final prediction error, as no network can fit more than a mean for each case.
        ours = _expected(ours, count, ((count + cases) / (count - cases)) ** 0.5)
    growth = ours.error / (plain.error or 1)
    if held is not None and target.labels is None:
        # The candidates' errors flatter a network that falls short of them.
        predicted_now = network.target.values(network.outputs(rows.X[places]))
        own = judge(actual, predicted_now, weights)
        ours = Quality.of_parts(np.max([ours.parts, own.parts, _unseen_mistakes(values, count)], axis=0))
    shown = thinned(np.arange(len(places)), _MOST_POINTS)
    kind = held is not None, held is not None or repeated
    account = Account(ours, linear, constant, len(places), *kind, names, actual[shown], predicted[shown])
    if not isinstance(loss := validation.folds[0].loss, OwnLoss):
        return account
    losses = loss.on(rows[places]).figures(answers, predicted if held is None else predicted_now, growth)
    return replace(account, loss_name=loss.name, losses=losses)


def _expected(held: Quality, rows: int, factor: float) -> Quality:
    """On new rows, from the figures on `rows` that had a say in the network and flatter it by `factor`."""
    if held.log_loss is None:
        return Quality.of_parts(factor * held.parts)
    error = min(max(factor * held.error, _UNSEEN_MISTAKES / rows), 1)
    return Quality(error, held.parts, factor * held.log_loss)


def _unseen_mistakes(values: Floats, rows: int) -> Floats:
    """The least RMSE (m,) to expect of targets (n, m). One that takes two values errs as a class does."""
    low, high = values.min(axis=0), values.max(axis=0)
    is_binary = ((values == low) | (values == high)).all(axis=0)
    return is_binary * (high / 2 - low / 2) * (4 * _UNSEEN_MISTAKES / rows) ** 0.5
