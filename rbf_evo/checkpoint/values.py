"""Any value that a run remembers, as JSON and raw arrays, and back.

Nothing here lists an individual's genes, so none can be forgotten: an object is stored with all its
attributes, or refused by name. Reading calls no constructor, and makes only classes of `_CLASSES`.
"""

import json
import math
from collections import Counter, OrderedDict, deque
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any, cast

import numpy as np
from deap import base, cma
from numpy.typing import NDArray

from ..data.frame import Frame
from ..data.outliers import Outliers
from ..evolution.search import Search
from ..evolution.shares import Tally
from ..evolution.state import Candidate, State
from ..genome.fitness import Fitness
from ..genome.individual import Individual, Shrinkage
from ..genome.kit import Score
from ..kriging.kernel import Kernel
from ..model import uncertainty
from ..model.columns import Columns, Layout
from ..model.columns.column import Column, Input
from ..model.labels import plain_labels
from ..model.network import PARTS, RBFNetwork
from ..model.target import Target
from ..model.warps import Warp, Warps
from ..refine.strategy import Learned
from .snapshot import Snapshot, refusing_damage

#: What may be stored, by the name that it is stored under. So a class may move, but not be renamed.
_CLASSES: dict[str, Any] = {
    cast(type, it).__name__: it
    for it in (
        *(State, Candidate, Tally, Frame, Outliers, Individual, Shrinkage, Kernel, Learned, Score),
        *(RBFNetwork, *PARTS.values(), Warp, Warps, Columns, Column, Input, Layout),
        *(uncertainty.Uncertainty, uncertainty.Domain, uncertainty.Noise, uncertainty.Clusters),
        *(cma.Strategy, cma.StrategyOnePlusLambda, cma.StrategyMultiObjective),
    )
}
_SEQUENCES: dict[str, Any] = {it.__name__: it for it in (tuple, set, frozenset, bytes)}
_MAPPINGS: dict[str, Any] = {it.__name__: it for it in (dict, Counter, OrderedDict)}
_GENERATORS: dict[str, Any] = {
    name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
}
_RAW_KINDS = "biufcmMSU"


class Writer:
    """`plain` turns a value into JSON's types, and adds to the `objects` and `blocks` that it refers to.

    What JSON lacks becomes a dict with one key, which names its kind.
    """

    def __init__(self) -> None:
        self.objects: list[Any] = []
        self.blocks: dict[bytes, int] = {}  # Each with its offset.
        self._size = 0
        self._places: dict[int | str, int] = {}
        self._alive: list[Any] = []  # So that no id is used twice.

    def plain(self, value: Any, name: str = "") -> Any:
        """`name` says where the value is, for a message."""
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return [self.plain(item, name) for item in value]
        if kind in _SEQUENCES.values():
            return {kind.__name__: self.plain(list(value), name)}
        if kind in _MAPPINGS.values():
            pairs = [[self.plain(key, name), self.plain(it, f"{name}[{key!r}]")] for key, it in value.items()]
            return {kind.__name__: pairs}
        if kind is deque:
            return {"deque": [self.plain(list(value), name), value.maxlen]}
        if isinstance(value, np.generic) and value.dtype.kind in _RAW_KINDS:
            return {"scalar": self.plain(np.asarray(value))}
        if kind is np.ndarray and value.dtype.kind in _RAW_KINDS:
            return {"array": [value.dtype.str, value.shape, self._offset(value.tobytes())]}
        if kind is np.ndarray and value.dtype == object:
            return {"cells": [value.shape, self.plain(list(value.flat), name)]}
        if kind is np.random.Generator:
            return {"generator": self.plain(value.bit_generator.state)}
        if isinstance(value, base.Fitness):
            return {"fitness": self.plain(list(value.values))}
        if isinstance(value, Individual) or _CLASSES.get(kind.__name__) is kind:
            return {"object": self._place(value, name)}
        raise ValueError(
            f"a checkpoint cannot hold {name}, which is a {kind.__name__}: "
            "use numbers, text, NumPy arrays, and lists, tuples, sets or dicts of these"
        )

    def _offset(self, block: bytes) -> int:
        if block not in self.blocks:
            self.blocks[block] = self._size
            self._size += len(block)
        return self.blocks[block]

    def _place(self, value: Any, name: str) -> int:
        if id(value) not in self._places:
            self._alive.append(value)
            kind: Any = Individual if isinstance(value, Individual) else type(value)
            name = "individual" if kind is Individual else name or kind.__name__.lower()
            attributes = {key: self.plain(it, f"{name}.{key}") for key, it in _attributes(value).items()}
            entry = [kind.__name__, attributes]
            # Other processes send back a copy of the columns with each individual. One will do.
            frozen = is_dataclass(kind) and value.__dataclass_params__.frozen
            by_value = frozen and "__eq__" in vars(kind)
            place = self._places.setdefault(json.dumps(entry) if by_value else id(value), len(self.objects))
            self._places[id(value)] = place
            self.objects += [entry] * (place == len(self.objects))
        return self._places[id(value)]


class Reader:
    """Makes again what a `Writer` described. Labels may be of any class, so a caller that has the
    data gives its own `labels` (classes,) to stand in for their stored text."""

    def __init__(self, objects: list[Any], blocks: memoryview, labels: NDArray[Any] | None = None) -> None:
        self.objects, self.blocks, self.labels = objects, blocks, labels
        self._made: dict[int, Any] = {}

    def value(self, plain: Any) -> Any:
        if isinstance(plain, list):
            return [self.value(item) for item in plain]
        if not isinstance(plain, dict):
            return plain
        ((kind, content),) = plain.items()
        content = self.value(content)
        match kind:
            case "deque":
                return deque(*content)
            case "scalar":
                return content[()]
            case "array":
                dtype, shape, offset = content
                return (
                    np.frombuffer(self.blocks, np.dtype(dtype), math.prod(shape), offset)
                    .reshape(shape)
                    .copy()
                )
            case "cells":
                return np.fromiter(content[1], object).reshape(content[0])
            case "generator":
                bits = _GENERATORS[content["bit_generator"]]()
                bits.state = content
                return np.random.Generator(bits)
            case "fitness":
                return Fitness(tuple(content))
            case "object":
                if content not in self._made:
                    self._made[content] = self._object(*self.objects[content])
                return self._made[content]
        return _MAPPINGS[kind](dict(content)) if kind in _MAPPINGS else _SEQUENCES[kind](iter(content))

    def _object(self, name: str, plain: dict[str, Any]) -> Any:
        """Attributes that a later version adds keep their defaults."""
        if (kind := _CLASSES.get(name)) is None:
            raise ValueError(f"it names the class {name!r}")
        attributes = {key: self.value(it) for key, it in plain.items()}
        if issubclass(kind, tuple):
            return kind(**attributes)
        made = Individual([[0]], [1], [[1]], [[0]]) if kind is Individual else object.__new__(kind)
        for field in fields(kind) if is_dataclass(kind) else ():
            if field.default_factory is not MISSING:
                attributes.setdefault(field.name, field.default_factory())
        if kind is Target and self.labels is not None:
            attributes["labels"] = self.labels
        vars(made).update(attributes)
        if kind is Individual:
            made.check_shapes()  # Kernels trust them.
        return replace(made) if isinstance(made, Target) else made  # That fills in any bound that it lacks.


def _attributes(value: Any) -> dict[str, Any]:
    if isinstance(value, Target) and value.labels is not None:
        value = replace(value, labels=np.array(plain_labels(value.labels)))
    if is_dataclass(value):  # Not what it has cached.
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value._asdict() if isinstance(value, tuple) else vars(value)  # type: ignore[attr-defined]


class Stored:
    """A checkpoint of the current version."""

    def __init__(self, read: Snapshot) -> None:
        self.snapshot = read

    def frame(self, X: Any, y: Any, **extras: Any) -> Any:
        with refusing_damage(self.snapshot.path):
            return self._part("frame")

    def identities(self, now: dict[str, Any], *run: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.snapshot.document["identity"], now

    def state(self, search: Search) -> State:
        return self._part("state", search.pooled.target.labels)

    def _part(self, name: str, labels: Any = None) -> Any:
        document = self.snapshot.document
        return Reader(document["objects"], self.snapshot.blocks, labels).value(document[name])
