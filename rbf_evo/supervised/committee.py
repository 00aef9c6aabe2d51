"""Which candidates to average, judged by what they predicted for rows that they had not seen."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..evolution.state import Candidate
from ..genome.kit import Score
from ..kernels.compile import Floats
from ..tuning import SEATS
from .search import SupervisedSearch


class Committee(NamedTuple):
    """The sum of the candidates' outputs times their `votes` has this validation `score`."""

    votes: dict[Candidate, float]
    score: Score


def form_committee(search: SupervisedSearch, hall: list[Candidate]) -> Committee:
    """Fill the seats one by one, each with the candidate that helps the mean most; one may take several."""
    rows, loss = search.held_rows, search.pooled.loss
    outputs = {candidate: search.held_outputs({candidate: 1.0}) for candidate in hall}

    def judge(mean: Floats) -> Score:
        return loss.score(mean, rows, search.pooled.target)

    seats: list[Candidate] = []
    total = np.zeros_like(rows.Y)
    options = []
    for count in range(1, SEATS + 1):
        seats.append(min(hall, key=lambda it: judge((total + outputs[it]) / count).loss))  # noqa: B023
        total = total + outputs[seats[-1]]
        options.append((judge(total / count).loss, count, total / count))
    _, count, mean = min(options, key=lambda option: option[:2])
    votes = {candidate: taken / count for candidate, taken in Counter(seats[:count]).items()}

    # Among so many candidates, some beat the simplest by luck. It keeps the votes that the
    # evidence does not clearly take from it: all of them below one standard error.
    simplest = min(hall, key=lambda it: it.size)
    trust = float(np.clip((_evidence(search, outputs[simplest], mean) - 1) / 1.5, 0, 1))
    votes = {candidate: trust * vote for candidate, vote in votes.items() if trust}
    if trust < 1:
        votes[simplest] = votes.get(simplest, 0) + 1 - trust
    mean = trust * mean + (1 - trust) * outputs[simplest]
    sharpness = loss.sharpness(mean, rows, 1.0)
    return Committee({it: sharpness * vote for it, vote in votes.items()}, judge(sharpness * mean))


def _evidence(search: SupervisedSearch, before: Floats, after: Floats) -> float:
    """By how many standard errors the held-out outputs `after` (n, m) are closer than `before`."""
    rows = search.held_rows
    old, new = (search.pooled.loss.misses(outputs, rows) ** 2 for outputs in (before, after))
    shares = rows.weights / rows.weights.sum()
    # Relative to each row's own misses, so that a few large ones cannot hide a gain on all the rest.
    gains = (old - new) / (old + new + 4 * (shares @ (old + new)) + 1e-300)
    gain = shares @ gains
    return float(gain / (np.linalg.norm(shares * (gains - gain)) + 1e-300))
