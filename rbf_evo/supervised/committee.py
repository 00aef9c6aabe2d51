"""Which candidates to average, judged by what they predicted for rows that they had not seen."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..evolution.state import Candidate
from ..kernels.compile import Floats
from ..kernels.losses import ROBUST
from .dataset import Rows
from .scores import OUTLIER, Score, best_sharpness, residuals, score
from .setup import Search

_SEATS = 6


class Committee(NamedTuple):
    """The mean output of the candidates by their `votes`, times `sharpness`, has this validation `score`."""

    votes: dict[Candidate, float]
    sharpness: float
    score: Score


def form_committee(search: Search, hall: list[Candidate]) -> Committee:
    """Fill the seats one by one, each with the candidate that helps the mean most; one may take several."""
    held = [fold.validation for fold in search.folds if fold.validation]
    rows = Rows(*(np.concatenate([vars(part)[name] for part in held]) for name in ("X", "Y", "weights")))
    outputs = {
        candidate: np.concatenate(
            [member.outputs(part.X) for member, part in zip(candidate.members, held, strict=True)]
        )
        for candidate in hall
    }

    def judge(mean: Floats) -> Score:
        return score(mean, rows, search.whole.loss, search.whole.target)

    seats: list[Candidate] = []
    total = np.zeros_like(rows.Y)
    options = []
    for count in range(1, _SEATS + 1):
        seats.append(min(hall, key=lambda it: judge((total + outputs[it]) / count).loss))  # noqa: B023
        total = total + outputs[seats[-1]]
        options.append((judge(total / count).loss, count, total / count))
    _, count, mean = min(options, key=lambda option: option[:2])
    votes = {candidate: taken / count for candidate, taken in Counter(seats[:count]).items()}

    # Among so many candidates, some beat the simplest by luck. It keeps the votes that the
    # evidence does not clearly take from it: all of them below one standard error.
    simplest = min(hall, key=lambda it: it.size)
    trust = float(np.clip((_evidence(search, rows, outputs[simplest], mean) - 1) / 1.5, 0, 1))
    votes = {candidate: trust * vote for candidate, vote in votes.items() if trust}
    if trust < 1:
        votes[simplest] = votes.get(simplest, 0) + 1 - trust
    mean = trust * mean + (1 - trust) * outputs[simplest]
    sharpness = best_sharpness(mean, rows, 1.0) if search.whole.is_classification else 1.0
    return Committee(votes, float(sharpness), judge(sharpness * mean))


def _evidence(search: Search, rows: Rows, before: Floats, after: Floats) -> float:
    """By how many standard errors the outputs `after` (n, m) are closer to the targets than `before`."""

    def misses(outputs: Floats) -> Floats:
        sizes = np.linalg.norm(residuals(outputs, rows, search.whole.loss), axis=1)
        return sizes.clip(max=OUTLIER if search.whole.loss == ROBUST else None)

    # Relative to each row's own misses, so that a few large ones cannot hide a gain on all the rest.
    old, new, shares = misses(before) ** 2, misses(after) ** 2, rows.weights / rows.weights.sum()
    gains = (old - new) / (old + new + 4 * (shares @ (old + new)) + 1e-300)
    gain = shares @ gains
    return float(gain / (np.linalg.norm(shares * (gains - gain)) + 1e-300))
