"""DEAP's real-valued operators on the genome's vector."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ..runtime.randomness import seeded_globals
from .individual import Groups, Individual, chosen_groups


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
    vectors = [individual.to_vector(groups).tolist() for individual in individuals]
    if vectors[0]:
        with nullcontext() if rng is None else seeded_globals(int(rng.integers(2**32))):
            vectors = operator(*vectors, **parameters)
        for individual, vector in zip(individuals, vectors, strict=True):
            individual.set_vector(vector, groups)
