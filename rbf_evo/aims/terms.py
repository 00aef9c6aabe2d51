"""A loss and any pairs as one aim, which the kernels call back for its slopes."""

from typing import Any

import numpy as np

from ..data.dataset import Rows
from ..kernels.callback import Callback
from ..kernels.compile import Floats
from ..kernels.losses import Loss
from ..kernels.memory import aligned_copy, tile_rows
from ..kernels.objective import Objective
from .pairs import Pairs


def laid_out(X: Floats, pairs: Pairs) -> tuple[Floats, int, int]:
    """Raw rows X (n, d) and the pairs' in the order of `Tiles`; a tile's rows; and the first paired tile."""
    t = tile_rows(max(len(X), min(len(pairs.weights), 64)))
    first, count, d = -(-len(X) // t), -(-2 * len(pairs.weights) // t), X.shape[1]
    halves = [np.resize(it, (count, t // 2, d)) for it in (pairs.ahead, pairs.behind)]
    return np.vstack([np.resize(X, (first * t, d)), np.hstack(halves).reshape(-1, d)]), t, first


def with_terms(
    objective: Objective, rows: Rows, loss: Loss, parameter: Any, pairs: Pairs | None
) -> tuple[Objective, Callback]:
    """The objective with these in the place of its own loss. It works for as long as the callback lives."""
    outputs = objective.outputs
    tiles, m, t = outputs.shape
    model, bend = np.zeros((tiles, m + 1, t)), np.broadcast_to(loss.bend, m)
    terms = [(np.s_[: objective.paired], len(rows), lambda it: loss.model(parameter, it, rows))]
    if pairs:
        place: Any = np.s_[objective.paired :, :, : t // 2]
        terms.append((place, len(pairs.weights), lambda it: pairs.model(it, bend)))

    def aim() -> float:
        total = 0.0
        for place, count, term in terms:
            own = outputs[place].transpose(0, 2, 1)
            values, cells = own.reshape(-1, m)[:count], np.zeros((own.size // m, m + 1))
            with np.errstate(all="ignore"):
                value, slopes, curvatures = term(values)
                cells[:count, :m], cells[:count, m] = (
                    values - slopes / (curvatures[:, None] + 1e-300),
                    curvatures,
                )
            model[place] = cells.reshape(len(own), -1, m + 1).transpose(0, 2, 1)
            total += value
        return total if np.isfinite(total) else np.inf

    callback = Callback(aim)
    own = {name: aligned_copy(getattr(objective, name)) for name in ("targets", "weights")}
    return objective._replace(**own, loss=0, model=model, callback=callback.address), callback  # type: ignore[arg-type]
