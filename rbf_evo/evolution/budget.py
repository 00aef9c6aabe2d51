"""When a run stops."""

from dataclasses import dataclass
from math import inf
from typing import Any

from ..choices import number, whole_number
from .judging import FINAL_CALLS, common_seeds, rivals
from .search import Patience, Search
from .state import State

#: The last contest under noise takes this fraction of the evaluations at most.
_FINAL_FRACTION = 0.1
#: A target out of reach must not mean a run without end: both these generations and this work must stall.
_PATIENCE_FOR_TARGET = Patience(50, 0.01, 2000, 5e11)
#: The most that gains multiply a search's patience by.
_MOST_EARNED = 6.0


@dataclass(frozen=True)
class Budget:
    """Any limit that is given replaces the search's own patience. An evaluation is one call of the
    fitness."""

    generations: int | None = None
    max_time: float | None = None
    target_error: float | None = None
    evaluations: int | None = None

    def __post_init__(self) -> None:
        for name, least in (("generations", 0), ("evaluations", 1)):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least)
        for name in ("max_time", "target_error"):
            if getattr(self, name) is not None:
                number(name, getattr(self, name))

    def is_met_by(self, error: float) -> bool:
        return self.target_error is not None and error <= self.target_error

    def evaluations_left(self, state: State) -> float:
        return inf if self.evaluations is None else self.evaluations - state.evaluations

    def evaluations_for_search(self, search: Search, state: State) -> float:
        """Those that are left, less what the last contest needs if the fitness is noisy, or may yet be."""
        if self.evaluations is None or not (state.noisy or (search.trials and not state.generation)):
            return self.evaluations_left(state)
        return self.evaluations_left(state) - min(FINAL_CALLS, int(_FINAL_FRACTION * self.evaluations))

    def reason_to_stop(self, search: Search, state: State) -> str | None:
        """One of "target_error", "generations", "evaluations", "max_time", "stagnation", or None to go on."""
        records, folds = state.records, len(search.folds)
        if not records:
            if self.evaluations_left(state) < folds:
                raise ValueError(
                    f"evaluations must be at least {folds}, one for each fold, not {self.evaluations}"
                )
            return None
        done, work = len(records) - 1, records[-1]["work"]
        if self.is_met_by(records[-1]["error"]):
            return "target_error"
        if self.generations is not None and done >= self.generations:
            return "generations"
        fewest = (folds + len(rivals(search, state))) * (len(common_seeds(search, state)) or 1)
        # An island is empty if the evaluations did not stretch to its founders.
        if self.evaluations_for_search(search, state) < fewest or not all(state.islands):
            return "evaluations"
        if self.max_time is not None and state.seconds[-1] >= self.max_time:
            return "max_time"
        if (self.generations, self.evaluations, self.max_time) != (None, None, None):
            return None
        if self.target_error is not None:
            least, gain, most, dear, *_ = _PATIENCE_FOR_TARGET
            span = next((i for i in range(done) if work - records[-1 - i]["work"] > dear), most)
            return "stagnation" if _stalled(records, max(least, span), gain, state.noisy) else None
        span, gain, most, dear, lead, earning = search.patience
        # Where evolution has gained much, more is to come, though not in every generation.
        first, last = records[0]["best"], records[-1]["best"]
        earned = min(max(1.0, (1 - last / first) / earning), _MOST_EARNED) if first > 0 else 1.0
        span, dear = round(span * earned), dear * earned
        # A network of one unit is next to linear. If that does about as well, evolution has nothing to find.
        ones = [it.loss for it in state.hall_of_fame if it.size == 1 < search.pooled.max_units]
        plain = lead and not done and ones and state.hall_of_fame[0].loss > (1 - lead) * min(ones)
        if plain or _stalled(records, span, gain, state.noisy):
            return "stagnation"
        return "generations" if done >= most or (done and work > dear) else None


def _stalled(records: list[dict[str, Any]], generations: int, gain: float, noisy: bool) -> bool:
    """Whether no objective's best value has gained that fraction over the last generations. Under noise,
    their later half is set against the earlier."""
    if len(records) <= generations:
        return False
    span, count = records[-1 - generations :], max(1, generations // 2) if noisy else 1
    for key in (key for key in records[-1] if key.startswith("best")):
        then, now = (sum(it[key] for it in part) / count for part in (span[:count], span[-count:]))
        if then - now > gain * abs(then):
            return False
    return True
