"""Levenberg-Marquardt on a cost that gives a vector of errors, whose Jacobian takes a call for each column."""

from copy import copy
from typing import Any

import numpy as np

from ..genome.individual import Individual, set_vectors
from ..genome.kit import Kit
from ..kernels.compile import Floats

_NUDGE = 1e-6
#: A change of the parameters with a smaller fraction of the strongest's effect on the outputs gets no call.
_WEAKEST_EFFECT = 1e-5
#: The first damping, as a multiple of the sum of squares.
_FIRST_DAMPING = 1.0
#: A Jacobian is renewed after so many steps that gain under this fraction.
_FAILURES, _GAIN = 5, 0.01


def least_squares(individual: Individual, *, problem: Kit, fitness: Any) -> tuple[Individual]:
    """For an `Objective` with `least_squares`, in `depth` calls. Differences give a Jacobian, and Broyden's
    updates keep it of use for many steps. Children inherit `individual.damping`."""
    end = fitness.calls + min(problem.depth, fitness.left)
    if end - fitness.calls < 4:
        return (individual,)
    (errors,), damping = fitness.errors([individual]), vars(individual).get("damping", _FIRST_DAMPING)

    def errors_at(vectors: Floats) -> Floats:
        clones = [copy(individual) for _ in vectors]
        set_vectors(clones, vectors, None)
        found = fitness.errors(clones, fitness.seed)
        # A run that was cut short has failed.
        return np.array([it if it.shape == errors.shape else errors + np.inf for it in found])

    with np.errstate(all="ignore"):
        while 0 < errors @ errors < np.inf:
            fitness.tell(individual, problem)
            axes, vector, before = _axes(individual, problem), individual.to_vector(), errors @ errors
            if fitness.calls + len(axes) + 2 > end and "jacobian" in locals():
                break
            axes = axes[: int(end - fitness.calls) * 3 // 4] if fitness.calls + len(axes) + 2 > end else axes
            jacobian = np.nan_to_num(
                (errors_at(vector + _NUDGE * axes) - errors) / _NUDGE, posinf=0, neginf=0
            )
            failures = 0
            while failures < _FAILURES + 4 * (errors @ errors == before) and fitness.calls < end:
                value = errors @ errors
                strengths, turns = np.linalg.eigh(np.nan_to_num(jacobian @ jacobian.T))
                step = -turns @ (turns.T @ (jacobian @ errors) / (np.abs(strengths) + damping * value))
                (trial,) = errors_at((vector + step @ axes)[None])
                if trial @ trial < 4 * value:
                    jacobian += np.outer(step / (step @ step + 1e-300), trial - errors - step @ jacobian)
                failures += not trial @ trial < (1 - _GAIN) * value
                damping = float(np.clip(damping * (0.4 if trial @ trial < value else 2.5), 1e-6, 1e6))
                if trial @ trial < value:
                    vector, errors = vector + step @ axes, trial
            individual.set_vector(vector)
            if errors @ errors == before:
                break
    vars(individual)["damping"] = min(damping, 100 * _FIRST_DAMPING)
    return (individual,)


def _axes(individual: Individual, problem: Kit) -> Floats:
    """Orthogonal changes (k, size) of the vector that move the outputs where the cost asks, strongest first."""
    places, vector = problem.places(individual), individual.to_vector()
    clones = [copy(individual) for _ in vector]
    set_vectors(clones, vector + _NUDGE * np.eye(len(vector)), None)
    effects = np.array([it.outputs(places) for it in clones]) - individual.outputs(places)
    axes, sizes, _ = np.linalg.svd(effects.reshape(len(vector), -1), full_matrices=False)
    return axes.T[sizes >= _WEAKEST_EFFECT * sizes[0]]
