"""Calling an operator: its random numbers, and the checks on what it returns."""

from collections.abc import Callable, Sequence
from copy import copy
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
from numpy.random import Generator

from ..genome.fitness import WORST
from ..genome.individual import Individual
from ..genome.kit import Kit
from ..runtime.randomness import GLOBALS_LOCK, global_state, seeded_globals, with_own_random
from ..settings.operator import BoundOperator


class OperatorError(RuntimeError):
    """An operator failed or broke its contract. The message names it."""


class OutOfEvaluations(BaseException):
    """Ends a refiner that asks for more evaluations than are left. Its `except Exception` must not
    catch it."""


def call(operator: BoundOperator, *arguments: Any, rng: Generator, slot: int = 0, **supplied: Any) -> Any:
    """Call an operator with its parameters, and with what it names of the supplied arguments."""
    supplied.update(rng=rng, slot=slot)
    keywords = {key: supplied[key] for key in operator.wants} | operator.parameters
    # Drawn for every operator, so that a wrapper leaves the same numbers to what it wraps.
    seed, function = int(rng.integers(2**32)), operator.function
    try:
        if operator.built_in:  # Ours draw from `rng` alone.
            return function(*arguments, **keywords)
        if getattr(function, "__globals__", {}).get("__name__") == "deap.tools.selection":
            return with_own_random(function, seed)(*arguments, **keywords)
        return _repeatably(operator, lambda: function(*arguments, **keywords), seed)
    except OperatorError:
        raise
    except Exception as error:
        raise OperatorError(f"{operator} failed with {type(error).__name__}: {error}") from error


def _repeatably(operator: BoundOperator, run: Callable[[], Any], seed: int) -> Any:
    """Run a user's operator with the global generators seeded, unless it has shown that it needs none.

    They can be lent to one thread at a time, so the stages that run side by side get them for a
    first call, and keep them if they drew. One that starts to draw later could not be repeated.
    """
    side_by_side = operator.stage in ("refine", "fitness")
    with GLOBALS_LOCK:
        if not side_by_side or operator.uses_globals is not False or operator.suspected:
            with seeded_globals(seed):
                before, result = global_state(), run()
                drew = global_state() != before
            if drew and operator.suspected:
                raise OperatorError(
                    f"{operator} uses global randomness in some calls: take an `rng` and draw from that"
                )
            operator.uses_globals = operator.uses_globals or drew
            return result
        before = global_state()
    result = run()
    with GLOBALS_LOCK:  # Any thread may have drawn, so this is no proof yet.
        operator.suspected |= global_state() != before
    return result


def transform(
    operator: BoundOperator, *parents: Individual, rng: Generator, problem: Kit, **supplied: Any
) -> list[Individual]:
    """Run an initialiser, crossover, mutation or refiner, and return valid individuals."""
    for parent in parents:
        problem.hold(parent)
    try:
        seen = problem.seen_by(parents[0]) if parents else problem
        children = call(operator, *parents, rng=rng, problem=seen, **supplied)
    except OutOfEvaluations:
        children = parents
    if not parents and isinstance(children, Individual):
        children = (children,)
    count = len(parents) or 1
    if not (
        isinstance(children, tuple | list)
        and len(children) == count
        and all(isinstance(c, Individual) for c in children)
    ):
        wanted = ("an individual", "a tuple of one individual, `(individual,)`", "a tuple of two individuals")
        raise OperatorError(f"{operator} must return {wanted[len(parents)]}, not {children!r}")
    for child in children:
        try:
            problem.naturalize(child)
        except (TypeError, ValueError) as error:
            raise OperatorError(f"{operator} left a broken network: {error}") from None
        problem.hold(child)
        if problem.fit_size(child, rng):
            problem.solve_weights(child)
    return list(children)


def objectives_of(
    operators: Sequence[BoundOperator], individual: Individual, rng: Generator, problem: Kit
) -> tuple[float, ...]:
    """The weighted sum of what the fitness functions return. One NaN makes every objective the worst."""
    terms: list[list[float]] = []
    for operator in operators:
        judged, rows = individual, {}
        if {"X", "y"} & {*operator.wants}:  # These rows are encoded already.
            judged, rows = copy(individual), problem.judged_rows("sample_weight" in operator.wants)
            judged.columns = None
        value = call(operator, judged, rng=rng, problem=problem.seen_by(individual), **rows)
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        values = value if isinstance(value, tuple | list) else [value]
        if not values or not all(isinstance(it, Real | np.bool_) for it in values):
            raise OperatorError(f"{operator} must return one number or a tuple of numbers, not {value!r}")
        if terms and len(values) != len(terms[0]):
            raise OperatorError(f"{operator} gives {len(values)} objectives, to be added to {len(terms[0])}")
        terms.append([operator.share * float(it) for it in values])
    totals = [sum(column) for column in zip(*terms, strict=True)]
    return tuple(min(it, WORST) for it in totals) if all(map(isfinite, totals)) else (WORST,) * len(totals)


def select(
    operator: BoundOperator, individuals: Sequence[Individual], k: int, rng: Generator, problem: Kit
) -> list[int]:
    """The places of k individuals that a selection or a survival picks.

    Some selectors cannot pick more than there are, so they are asked again for the rest.
    """
    pool = list(individuals)
    places = {id(individual): place for place, individual in enumerate(pool)}
    chosen: list[int] = []
    while len(chosen) < k:
        picks = call(operator, list(pool), min(k, len(pool)), rng=rng, problem=problem)
        if (
            not isinstance(picks, list | tuple)
            or not picks
            or not all(id(p) in places or p in pool for p in picks)
        ):
            raise OperatorError(f"{operator} must return a list of the individuals that it was given")
        chosen += [places[id(pick)] if id(pick) in places else pool.index(pick) for pick in picks]
        if operator.stage == "survival":  # It may leave places empty.
            break
    return chosen[:k]
