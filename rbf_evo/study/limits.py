"""Each run's budget, and the default one."""

from dataclasses import asdict, dataclass
from math import ceil, floor, log10
from typing import Any

from ..choices import number
from ..evolution import loop
from ..evolution.budget import Budget
from ..evolution.search import Search
from ..evolution.state import State
from ..runtime.workers import open_workers
from ..searches.simulated import SimulatedSearch

_ENDLESS = 10**9


@dataclass(frozen=True)
class Limits:
    """A run stops at the first that it meets."""

    work: float | None = None
    generations: int | None = None
    evaluations: int | None = None
    max_time: float | None = None

    def __post_init__(self) -> None:
        Budget(**self.for_evolve())
        if self.work is not None:
            number("work", self.work)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def for_evolve(self) -> dict[str, Any]:
        """`work` is left to a callback. With `generations` set, no run stops because it has stalled."""
        return {"generations": _ENDLESS} | {name: it for name, it in self.given().items() if name != "work"}

    def __str__(self) -> str:
        return ", ".join(f"{name}={value:g}" for name, value in self.given().items())

    @classmethod
    def enough_for(cls, needs: list[dict[str, float]], unit: str) -> "Limits":
        """The most of "work" or "evaluations" that any config needs, rounded up to two digits."""
        most = max(need[unit] for need in needs)
        step = 10 ** max(0, floor(log10(most)) - 1)
        return cls(**{unit: ceil(most / step) * step})


def need_of(search: Search) -> dict[str, float]:
    """The "work" and "evaluations" of a trial run. It lasts as long as it would with no budget, and then
    until each operator has had its turns. No clock has a say, so it repeats."""
    # Its fewest generations, enough for one migration; the turns that each operator is to get, so that other
    # seeds give it one too; and the generations to wait for them.
    least, turns, most = 5, 2, 50
    labels = [it.label for it in search.operators["refine"]] * bool(search.config.refine_share)
    stalled = False

    def is_enough(state: State) -> bool:
        nonlocal stalled
        stalled = stalled or bool(Budget().reason_to_stop(search, state))
        fewest = min((state.tallies[it].uses for it in [*state.shares[-1], *labels]), default=turns)
        return stalled and state.generation > (least if fewest >= turns else most)

    here = search.is_brief or isinstance(search, SimulatedSearch)  # As in `evolve`.
    with open_workers(1, search.evaluator, search.halt, here) as workers:
        state, _ = loop.run(search, State(), Budget(_ENDLESS), workers, [], None, is_enough)
    return {"work": state.records[-1]["work"], "evaluations": state.evaluations}
