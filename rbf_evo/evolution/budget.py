"""When a run stops."""

from dataclasses import dataclass

from ..settings.config import number, whole_number
from .state import State

# The default rule: over how many generations what share must be gained, and the most generations
# and operations. Small gains on validation rows are mostly luck, so that search is less patient.
_VALIDATED = 2, 0.04, 10, 1.5e11
_UNVALIDATED = 8, 0.02, 40, 5e11
_LAST_RESORT_GENERATIONS, _LAST_RESORT_WORK = 50, 5e11


@dataclass(frozen=True)
class Budget:
    """Any limit that is given replaces the default rule, which stops when progress stalls."""

    generations: int | None = None
    max_time: float | None = None
    target_error: float | None = None

    def __post_init__(self) -> None:
        if self.generations is not None:
            whole_number("generations", self.generations, 0)
        for name in ("max_time", "target_error"):
            if getattr(self, name) is not None:
                number(name, getattr(self, name))

    def met(self, state: State) -> bool:
        return self.target_error is not None and state.records[-1]["error"] <= self.target_error

    def reason_to_stop(self, state: State, validated: bool) -> str | None:
        """One of "target_error", "generations", "max_time", "stagnation", or None to go on."""
        records = state.records
        if not records:
            return None
        done = len(records) - 1
        if self.met(state):
            return "target_error"
        if self.generations is not None and done >= self.generations:
            return "generations"
        if self.max_time is not None and state.seconds[-1] >= self.max_time:
            return "max_time"
        if self.generations is not None or self.max_time is not None:
            return None

        def stalled(generations: int, gain: float) -> bool:
            if done < generations:
                return False
            then, now = records[-1 - generations]["best"], records[-1]["best"]
            return bool(then - now <= gain * abs(then))

        if self.target_error is not None:  # A target out of reach must not mean a run without end.
            spent = next(
                (i for i in range(done) if records[-1]["work"] - records[-1 - i]["work"] > _LAST_RESORT_WORK),
                2000,
            )
            return "stagnation" if stalled(max(_LAST_RESORT_GENERATIONS, spent), 0.01) else None
        patience, gain, most, work = _VALIDATED if validated else _UNVALIDATED
        if stalled(patience, gain):
            return "stagnation"
        return "generations" if done >= most or (done >= 2 and records[-1]["work"] > work) else None
