"""The answers that a loss would like best. They are the targets, unless it holds a link of its own and takes
logarithms or logits."""

from collections.abc import Callable

import numpy as np

from ..kernels.compile import Floats

#: A move of one deviation must gain this fraction of what a constant loses, or a count of 0 would go down for
#: ever.
_LEAST_GAIN = 0.02
_STEPS = 24


def ideal_answers(losses: Callable[[Floats, Floats], Floats], y: Floats) -> Floats | None:
    """(n, m), roughly; or None if they are the raw targets y (n, m). `losses` gives (n, 1) or (n, m)."""
    at_targets, spread = losses(y, y), y.std(axis=0)

    def loss(answers: Floats) -> Floats:
        found = losses(y, answers)
        return np.where(np.isfinite(found), found, np.inf)

    nearby = np.minimum(loss(y - spread / 2), loss(y + spread / 2))
    if np.mean((nearby < at_targets) | (at_targets == np.inf)) < 0.25:
        return None
    unit = np.maximum(spread, 1)
    steps = np.geomspace(1e-3 * np.minimum(spread, 1) + 1e-300, 2 * unit, _STEPS)

    def descend(function: Callable[[Floats], Floats], best: Floats, price: Floats | float) -> Floats:
        lowest = function(best)
        for step in (*steps, *steps[::-1]):
            for move in (step, -step) * 2:
                found = function(best + move)
                is_better = found < lowest - price * np.mean(step / unit)
                best, lowest = np.where(is_better, best + move, best), np.where(is_better, found, lowest)
        return best

    start = min((0 * y, 0 * y + y.mean(axis=0)), key=lambda it: loss(it).mean())
    constant = descend(lambda it: loss(it).mean(axis=0), start, 0.0)
    gains = np.nan_to_num(loss(constant), posinf=0) - np.nan_to_num(
        loss(descend(loss, constant, 0.0)), posinf=0
    )
    return descend(loss, constant, _LEAST_GAIN * gains.mean(axis=0))
