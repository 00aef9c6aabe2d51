"""What each operator has achieved, and how often it gets its turn."""

from collections.abc import Mapping, Sequence
from math import log
from typing import NamedTuple

from ..settings.operator import BoundOperator

#: Of an operator's past results, per use: about its last twenty count.
_MEMORY = 0.95
#: The part of its set share that an operator keeps, since what fails now may be needed later.
_FLOOR = 0.4


class Tally(NamedTuple):
    """A success is a result better than what the operator started from. `gain` sums the logarithms
    of those improvements, and `work` the operations spent, the child's refinement included."""

    uses: int = 0
    successes: int = 0
    gain: float = 0.0
    work: float = 0.0
    recent_gain: float = 0.0
    recent_work: float = 0.0
    credit: float = 0.0

    def after(self, before: float, after: float, work: float) -> "Tally":
        """The tally with one more use, which took a fitness from `before` to `after`."""
        gain = log(min(1 + (before - after) / (abs(after) + 1e-300), 100)) if after < before else 0.0
        return Tally(
            self.uses + 1,
            self.successes + (gain > 1e-6),
            self.gain + gain,
            self.work + work,
            _MEMORY * self.recent_gain + gain,
            _MEMORY * self.recent_work + work,
            self.credit,
        )


class Ledger:
    """Every operator's tally, by its label, while one generation adds to them."""

    def __init__(self, operators: Mapping[str, Sequence[BoundOperator]], tallies: dict[str, Tally]) -> None:
        self.operators = {operator.label: operator for stage in operators.values() for operator in stage}
        self.tallies = dict.fromkeys(self.operators, Tally()) | tallies

    def note(self, label: str, before: float, after: float, work: float) -> None:
        self.tallies[label] = self.tallies[label].after(before, after, work)

    def adapted(self, shares: dict[str, float]) -> dict[str, float]:
        """Shares moved towards the highest recent gain per work. An untried operator counts as the best."""
        tried = {label: tally for label in shares if (tally := self.tallies[label]).work}
        rates = {label: tally.recent_gain / tally.recent_work for label, tally in tried.items()}
        best = max(rates.values(), default=0.0)
        if not best:
            return shares
        earned = {label: share * rates.get(label, best) for label, share in shares.items()}
        moved = (1 - _FLOOR) * sum(shares.values()) / sum(earned.values())
        return {label: _FLOOR * share + moved * earned[label] for label, share in shares.items()}

    def next_turn(self, shares: dict[str, float]) -> BoundOperator:
        """The operator most overdue. Unlike dice, this keeps to the shares in short runs."""
        total = sum(shares.values())
        credits = {label: self.tallies[label].credit + share / total for label, share in shares.items()}
        chosen = max(credits, key=credits.__getitem__)
        for label, credit in credits.items():
            self.tallies[label] = self.tallies[label]._replace(credit=credit - (label == chosen))
        return self.operators[chosen]


def normalized(operators: Sequence[BoundOperator], total: float = 1.0) -> dict[str, float]:
    """The operators' shares by label, scaled to add up to `total`."""
    return {it.label: total * it.share / sum(each.share for each in operators) for it in operators if total}
