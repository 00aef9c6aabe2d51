"""Calling an operator: its random stream, and the checks on what it returns."""

import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from math import isfinite
from numbers import Real
from types import FunctionType
from typing import Any

import numpy as np
from deap import tools
from numpy.random import Generator

from ..genome.individual import NORMS, WORST, Individual
from ..operators.selection import roulette
from ..settings.operator import Plugin
from ..supervised.problem import Problem

_GLOBAL_RANDOM = threading.RLock()


class OperatorError(RuntimeError):
    """An operator failed or broke its contract. The message names it."""


def stream(seed: int, *place: int) -> Generator:
    """The random stream for one place in a run. No stream depends on what others have drawn."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=place))


def call(plugin: Plugin, *arguments: Any, rng: Generator, problem: Problem, slot: int = 0) -> Any:
    function = plugin.function
    guard: Any = nullcontext()
    if getattr(function, "__module__", None) == "deap.tools.selection" or function is tools.selTournamentDCD:
        function = _with_own_random(function, rng)
    elif plugin.guarded:
        guard = _seeded_globals(rng)
    try:
        with guard:
            return function(*arguments, **plugin.keywords(rng=rng, problem=problem, slot=slot))
    except Exception as error:
        raise OperatorError(f"{plugin} failed with {type(error).__name__}: {error}") from error


def transform(
    plugin: Plugin, *parents: Individual, rng: Generator, problem: Problem, slot: int = 0
) -> list[Individual]:
    """Run an initialiser, crossover, mutation or refiner, and return valid individuals."""
    children = call(plugin, *parents, rng=rng, problem=problem, slot=slot)
    if not parents and isinstance(children, Individual):
        children = (children,)
    count = len(parents) or 1
    if not (
        isinstance(children, tuple | list)
        and len(children) == count
        and all(isinstance(c, Individual) for c in children)
    ):
        wanted = ("an individual", "a tuple of one individual, `(individual,)`", "a tuple of two individuals")
        raise OperatorError(f"{plugin} must return {wanted[len(parents)]}, not {children!r}")
    for child in children:
        if not plugin.built_in:
            try:
                _naturalize(child, problem)
            except (TypeError, ValueError) as error:
                raise OperatorError(f"{plugin} left a broken network: {error}") from None
        if problem.fit_size(child, rng):
            problem.solve_weights(child)
    return list(children)


def _naturalize(child: Individual, problem: Problem) -> None:
    """Make what a user's operator returned a member of this problem, or raise a ValueError."""
    child.scaling, child.target, child.columns = problem.scaling, problem.target, problem.columns
    child.activation = problem.activation
    for name, values in child.arrays().items():
        setattr(child, name, np.asarray(values, dtype=float))
    child.check()
    found = child.norm_kind
    child.norm = problem.nearest_norm(max(child.norm, found, key=NORMS.index))
    if NORMS.index(found) > NORMS.index(child.norm):
        child.set_factors(child.factors())


def fitness_of(plugins: Sequence[Plugin], individual: Individual, rng: Generator, problem: Problem) -> float:
    total = 0.0
    for plugin in plugins:
        value = call(plugin, individual, rng=rng, problem=problem)
        value = value[0] if isinstance(value, tuple) and len(value) == 1 else value
        if not isinstance(value, Real):
            raise OperatorError(f"{plugin} must return one number, not {value!r}")
        total += plugin.share * float(value)
    return min(total, WORST) if isfinite(total) else WORST


def select(
    plugin: Plugin, individuals: Sequence[Individual], k: int, rng: Generator, problem: Problem
) -> list[int]:
    """The places of k selected individuals, with the conditions of DEAP's own selectors met."""
    pool, asked = list(individuals), min(k, len(individuals))
    if plugin.function is tools.selTournamentDCD:  # It needs crowding distances and multiples of 4.
        tools.emo.assignCrowdingDist(pool)
        pool, asked = (4 * pool)[: -(-len(pool) // 4) * 4], -(-asked // 4) * 4
    places = {id(individual): place for place, individual in enumerate(individuals)}
    chosen: list[int] = []
    while len(chosen) < k:
        if plugin.function in (tools.selRoulette, tools.selStochasticUniversalSampling):
            picks = roulette(pool, asked, rng=rng)  # Theirs favour the largest error.
        else:
            picks = call(plugin, list(pool), asked, rng=rng, problem=problem)
        if (
            not isinstance(picks, list | tuple)
            or not picks
            or not all(id(p) in places or p in pool for p in picks)
        ):
            raise OperatorError(f"{plugin} must return a list of the individuals that it was given")
        chosen += [places[id(pick)] if id(pick) in places else pool.index(pick) for pick in picks]
    return chosen[:k]


def _with_own_random(function: Any, rng: Generator) -> Callable[..., Any]:
    """A DEAP selector whose whole module draws from a private generator, so threads cannot disturb it."""
    names = function.__globals__ | {"random": random.Random(int(rng.integers(2**63)))}
    for name, value in names.items():
        if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            names[name] = FunctionType(value.__code__, names, name, value.__defaults__, value.__closure__)
    return names[function.__name__]


@contextmanager
def _seeded_globals(rng: Generator) -> Iterator[None]:
    """For operators in DEAP's classic style: seed the global generators, and put them back afterwards."""
    with _GLOBAL_RANDOM:
        states = random.getstate(), np.random.get_state()
        seed = int(rng.integers(2**32))
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
