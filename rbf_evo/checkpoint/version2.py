"""Opening a checkpoint of version 2."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from ..evolution.evaluator import Effort
from ..evolution.generation import pooled
from ..evolution.search import Search
from ..evolution.state import Candidate, State, by_fitness
from ..problems.problem import Problem
from ..runtime.randomness import stream
from .snapshot import Snapshot
from .values import Stored

_CLASSES = {"FarRows": "Outliers"}
_ATTRIBUTES = {
    ("Outliers", "remote"): "isolated",
    ("Frame", "far"): "outliers",
    ("State", "hall"): "hall_of_fame",
}


class Version2(Stored):
    """It named classes with their modules, and some things otherwise. A run that left one row out had one
    network for each candidate and no folds, so its kernels are judged afresh on today's."""

    def __init__(self, read: Snapshot) -> None:
        objects = []
        for name, attributes in read.document["objects"]:
            kind = _CLASSES.get(kind := name.partition(":")[2], kind)
            objects.append([kind, {_ATTRIBUTES.get((kind, key), key): it for key, it in attributes.items()}])
        settings = read.document["identity"]["settings"]
        self.kriged = "leave_one_out" in settings["validation"]
        super().__init__(replace(read, document=read.document | {"objects": objects}))

    def frame(self, X: Any, y: Any, **extras: Any) -> Any:
        frame = super().frame(X, y, **extras)
        return replace(frame, splits=[], leave_one_out=True) if self.kriged else frame

    def state(self, search: Search) -> State:
        state = super().state(search)
        if not self.kriged:
            return state
        everyone = [*state.hall_of_fame, *(it for island in state.islands for it in island)]
        judged = {it: _on_folds(it, search) for it in dict.fromkeys(everyone)}
        islands = [by_fitness(map(judged.__getitem__, island)) for island in state.islands]
        return replace(
            state, islands=islands, hall_of_fame=by_fitness(map(judged.__getitem__, state.hall_of_fame))
        )


def _on_folds(candidate: Candidate, search: Search) -> Candidate:
    outcomes = []
    for fold, problem in enumerate(search.folds):
        assert isinstance(problem, Problem)
        problem.krige(member := deepcopy(candidate.lead), candidate.lead.kernel)
        outcomes.append(search.evaluator.develop(fold, member, Effort(0), stream(search.seed, fold)))
    return pooled(search, outcomes, len(candidate.objectives))
