"""Levenberg-Marquardt on a cost that gives a vector of errors. Each column of its Jacobian takes a call."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from ..genome.individual import Individual, set_vectors
from ..genome.kit import Kit
from ..kernels.compile import Floats

_NUDGE = 1e-6
#: A change of the parameters with a smaller fraction of the strongest's effect on the outputs gets no call.
_WEAKEST_EFFECT = 1e-5
#: The first and the longest step, in scaled parameters.
_FIRST_RADIUS, _MOST_RADIUS = 1.0, 20.0
#: A Jacobian is renewed after so many steps that gain under this fraction, once any step has gained.
_FAILURES, _GAIN, _LEAST_RADIUS = 8, 0.02, 1e-6
_DAMPINGS = np.geomspace(1e-16, 1e4, 200)


def least_squares(individual: Individual, *, problem: Kit, fitness: Any) -> tuple[Individual]:
    """For an `Objective` with `least_squares`, in `depth` calls. Differences give a Jacobian, and Broyden's
    updates keep it of use for several steps."""
    end = fitness.calls + min(problem.depth, fitness.left)
    if end - fitness.calls < 4:
        return (individual,)
    (errors,), radius, first = fitness.errors([individual]), _FIRST_RADIUS, fitness.calls

    def errors_at(vectors: Floats) -> Floats:
        clones = [copy(individual) for _ in vectors]
        set_vectors(clones, vectors, None)
        found = fitness.errors(clones, fitness.seed)
        # A simulation that was cut short has failed.
        return np.array([it if it.shape == errors.shape else errors + np.inf for it in found])

    with np.errstate(all="ignore"):
        while 0 < errors @ errors < np.inf and radius > _LEAST_RADIUS:
            fitness.tell(individual, problem)
            axes, vector, left = _axes(individual, problem), individual.to_vector(), int(end - fitness.calls)
            if len(axes) + 2 > left:
                if fitness.calls > first:
                    break
                axes = axes[: left * 3 // 4]
            jacobian = (errors_at(vector + _NUDGE * axes) - errors) / _NUDGE
            step, errors, radius = _descend(
                lambda it: errors_at((vector + it @ axes)[None])[0],  # noqa: B023
                errors,
                np.nan_to_num(jacobian, posinf=0, neginf=0).clip(-1e100, 1e100),
                radius,
                int(end - fitness.calls),
            )
            individual.set_vector(vector + step @ axes)
    return (individual,)


def _descend(
    errors_at: Callable[[Floats], Floats], errors: Floats, jacobian: Floats, radius: float, calls: int
) -> tuple[Floats, Floats, float]:
    """The best step (k,) that one Jacobian (k, n) leads to, the errors (n,) there, and the next radius."""
    place, failures, proven = np.zeros(len(jacobian)), 0, radius
    for _ in range(calls):
        strengths, turns = np.linalg.eigh(jacobian @ jacobian.T)
        steps = (
            -(jacobian @ errors) @ turns / (np.abs(strengths) + strengths[-1] * _DAMPINGS[:, None] + 1e-300)
        )
        step = turns @ steps[min(np.sum(np.linalg.norm(steps, axis=1) > radius), len(steps) - 1)]
        length, value, expected = float(np.linalg.norm(step)), errors @ errors, errors + step @ jacobian
        if not length > 0:
            return place, errors, 0.0
        trial = errors_at(place + step)
        gain = np.nan_to_num(value - trial @ trial, nan=-np.inf)
        agreement = gain / (value - expected @ expected)
        radius = (
            min(2 * radius, _MOST_RADIUS) if agreement > 0.6 else radius if agreement > 0.2 else length / 2
        )
        if gain > -3 * value:  # A step that went wild tells nothing of the slopes here.
            jacobian = jacobian + np.outer(step / length**2, trial - expected)
        if gain > 0:
            proven = max(radius, proven / 2) if place.any() else radius
            place, errors = place + step, trial
        failures += bool(place.any() and gain < _GAIN * value)
        if failures == _FAILURES or radius < _LEAST_RADIUS:
            break
    return place, errors, proven if place.any() else radius


def _axes(individual: Individual, problem: Kit) -> Floats:
    """Orthogonal changes (k, size) of the vector that move the outputs at the places, strongest first."""
    places, vector = problem.places(individual), individual.to_vector()
    clones = [copy(individual) for _ in vector]
    set_vectors(clones, vector + _NUDGE * np.eye(len(vector)), None)
    effects = np.array([it.outputs(places) for it in clones]) - individual.outputs(places)
    axes, sizes, _ = np.linalg.svd(effects.reshape(len(vector), -1), full_matrices=False)
    return axes.T[sizes >= _WEAKEST_EFFECT * sizes[0]]
