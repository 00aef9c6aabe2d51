"""What each operator has achieved, and how often it gets its turn."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

from ..settings.operator import Plugin

_MEMORY = 0.95  # Of an operator's past results, per use.
_FLOOR = 0.4  # The part of its set share that an operator keeps, however badly it does.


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


def adapted(shares: dict[str, float], tallies: dict[str, Tally]) -> dict[str, float]:
    """Shares moved towards the highest recent gain per work. An untried operator counts as the best."""
    rates = {
        label: tallies[label].recent_gain / tallies[label].recent_work
        for label in shares
        if tallies[label].work
    }
    best = max(rates.values(), default=0.0)
    if not best:
        return shares
    earned = {label: share * rates.get(label, best) for label, share in shares.items()}
    total = sum(earned.values())
    return {label: _FLOOR * share + (1 - _FLOOR) * earned[label] / total for label, share in shares.items()}


def normalized(plugins: Sequence[Plugin], total: float = 1.0) -> dict[str, float]:
    return {plugin.label: total * plugin.share / sum(p.share for p in plugins) for plugin in plugins}


def next_turn(shares: dict[str, float], tallies: dict[str, Tally]) -> str:
    """The operator most overdue, noted in `tallies`. Unlike dice, this keeps to the shares in short runs."""
    for label, share in shares.items():
        tallies[label] = tallies[label]._replace(credit=tallies[label].credit + share)
    chosen = max(shares, key=lambda label: tallies[label].credit)
    tallies[chosen] = tallies[chosen]._replace(credit=tallies[chosen].credit - 1)
    return chosen
