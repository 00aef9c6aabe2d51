"""Classic gradient learning: descent with momentum."""

from collections.abc import Sequence

import numpy as np

from ..genome.individual import GROUPS, Individual, chosen_groups
from ..kernels.objective import evaluate, evaluation_work
from ..problems.packed import Packed
from ..problems.problem import Problem


def descent(
    individual: Individual,
    *,
    problem: Problem,
    groups: Sequence[str] = GROUPS,
    rate: float = 0.1,
    momentum: float = 0.9,
    depth: int | None = None,
) -> tuple[Individual]:
    """`depth` steps on the chosen groups of parameters; the others keep their values.

    A step that raises the objective is taken back and halves the rate; any other raises it by 5%.
    """
    chosen = set(chosen_groups(groups))
    if individual.norm == "euclidean":
        chosen.discard("norms")
    fit = Packed(problem, individual, every_input=True)
    objective, start = fit.objective, fit.parameters
    (h, d), size = individual.centers.shape, fit.units(start).size
    widths = individual.widths.copy()

    # The kernels' shape is A = C/b. Here C and log b are variables of their own; log b comes last.
    state = np.concatenate([start, np.zeros(h)])
    fit.units(state)[:, d:] *= widths[:, None]
    free = np.zeros_like(state)
    fit.units(free)[:, :d] = "centers" in chosen
    fit.units(free)[:, d:] = "norms" in chosen
    free[size:-h], free[-h:] = "weights" in chosen, "widths" in chosen

    def value_and_slopes(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        parameters, slopes = point[:-h].copy(), np.empty_like(point)
        shapes, by_shape = (fit.units(array)[:, d:] for array in (parameters, slopes))
        current = (widths * np.exp(point[-h:].clip(-50, 50)))[:, None]
        shapes /= current
        value = evaluate(objective, parameters, slopes[:-h], False)
        slopes[-h:] = -(by_shape * shapes).sum(axis=1)
        by_shape /= current
        return value, slopes * free, parameters

    steps = problem.depth if depth is None else depth
    value, slopes, parameters = value_and_slopes(state)
    velocity = np.zeros_like(state)
    for _ in range(steps):
        velocity = momentum * velocity - rate * slopes
        trial = value_and_slopes(state + velocity)
        if trial[0] <= value:
            state, rate = state + velocity, rate * 1.05
            value, slopes, parameters = trial
        else:
            velocity, rate = np.zeros_like(state), rate / 2
    individual.work += steps * evaluation_work(objective)

    norms = individual.compact_norms
    fit.parameters = parameters
    fit.store_units()
    (fit.store_fit if "weights" in chosen else fit.store_weights)()
    factors, individual.widths = individual.factors(), widths * np.exp(state[-h:].clip(-50, 50))
    individual.norms = (factors.T * individual.widths).T if "norms" in chosen else norms
    return (individual,)
