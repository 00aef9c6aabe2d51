"""A genome as one flat vector, for DEAP's real-valued operators and for optimisers."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from ..choices import one_of
from ..kernels.compile import Floats
from ..runtime.randomness import seeded_globals

if TYPE_CHECKING:
    from .individual import Individual

GROUPS = ("centers", "widths", "norms", "weights")
Groups = str | Sequence[str] | None
_WIDEST_LOG = 100.0  # So that no real vector overflows a width.


def chosen_groups(groups: Groups) -> list[str]:
    """The named groups in the order of GROUPS; for None, all."""
    names = GROUPS if groups is None else [groups] if isinstance(groups, str) else groups
    return sorted({one_of("group", name, GROUPS) for name in names}, key=GROUPS.index)


def parts(individual: Individual, groups: Groups = None) -> dict[str, Floats]:
    """The arrays that make up the vector, in its order. Widths are their logarithms."""
    found = {}
    for group in chosen_groups(groups):
        if group == "widths":
            found[group] = np.log(individual.widths)
        elif group == "norms":
            if individual.norm != "euclidean":
                norms = individual.compact_norms
                expand = individual.norm == "full" and norms.ndim == 2
                found[group] = norms[:, :, None] * np.eye(individual.n_inputs) if expand else norms
        else:
            names = [group, *individual.terms] if group == "weights" else [group]
            found |= {name: getattr(individual, name) for name in names}
    return found


def free_columns(individual: Individual) -> NDArray[np.bool_]:
    """Which columns (h + d + 1,) of `individual.basis` have their weights in the vector."""
    free = [True, "linear" in individual.terms, "bias" in individual.terms]
    return np.repeat(free, [individual.n_units, individual.n_inputs, 1])


def to_vector(individual: Individual, groups: Groups) -> Floats:
    return np.concatenate([np.empty(0), *(values.ravel() for values in parts(individual, groups).values())])


def set_vector(individual: Individual, vector: ArrayLike, groups: Groups) -> None:
    set_vectors([individual], np.array(vector, dtype=float)[None], groups)


def set_vectors(clones: Sequence[Individual], vectors: Floats, groups: Groups) -> None:
    """Give each of k equal individuals its row of `vectors` (k, size)."""
    old = parts(clones[0], groups)
    ends = np.cumsum([0, *(values.size for values in old.values())])
    if vectors.shape[1:] != (ends[-1],):
        raise ValueError(f"this individual's vector has the shape ({ends[-1]},), not {vectors.shape[1:]}")
    for (name, before), start, end in zip(old.items(), ends, ends[1:], strict=False):
        rows = vectors[:, start:end].reshape(len(clones), *before.shape).copy()
        if name == "widths":  # exp(log(b)) need not be b to the bit.
            rows = np.where(rows == before, clones[0].widths, np.exp(rows.clip(-_WIDEST_LOG, _WIDEST_LOG)))
        for clone, values in zip(clones, rows, strict=True):
            setattr(clone, name, values)


def on_vector(
    operator: Callable[..., Any], *, groups: Groups = None, **parameters: Any
) -> Callable[..., Any]:
    """A stock real-valued mutation or crossover as an operator on the individuals' vectors.

    `on_vector(tools.mutGaussian, mu=0, sigma=0.1, indpb=0.2)`. `groups` is as in `to_vector`. Parents
    of different sizes cross the units that both have, and those of different norms keep their norms.
    """
    signature, causes = inspect.signature(operator), []
    for count, adapter in ((1, _mutate), (2, _mate)):
        try:
            signature.bind(*[None] * count, **parameters)
        except TypeError as error:
            causes.append(error)
            continue
        bound = partial(adapter, operator=operator, groups=chosen_groups(groups), parameters=parameters)
        vars(bound)["__name__"] = getattr(operator, "__name__", "on_vector")
        return bound
    raise ValueError(f"{operator!r} is no mutation or crossover with these parameters: {causes[0]}")


def _mutate(individual: Individual, *, rng: Generator | None = None, **call: Any) -> tuple[Individual]:
    _apply([individual], rng, **call)
    return (individual,)


def _mate(
    first: Individual, second: Individual, *, rng: Generator | None = None, **call: Any
) -> tuple[Individual, Individual]:
    if first.norm != second.norm:
        call["groups"] = [group for group in call["groups"] if group != "norms"]
    small, large = sorted((first, second), key=len)
    whole = deepcopy(large)
    large.keep_units(np.arange(len(small)))
    _apply([first, second], rng, **call)
    large.take_units(whole, np.arange(len(small), len(whole)))
    return first, second


def _apply(
    individuals: list[Individual],
    rng: Generator | None,
    operator: Callable[..., Any],
    groups: list[str],
    parameters: dict[str, Any],
) -> None:
    # Lists, because DEAP's crossovers swap slices, which in an array would be views.
    vectors = [to_vector(individual, groups).tolist() for individual in individuals]
    if vectors[0]:
        with nullcontext() if rng is None else seeded_globals(int(rng.integers(2**32))):
            vectors = operator(*vectors, **parameters)
        for individual, vector in zip(individuals, vectors, strict=True):
            set_vector(individual, vector, groups)
