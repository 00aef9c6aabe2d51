"""Which candidates to average, judged by what they predicted for rows that they had not seen."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..kernels.compile import Floats
from ..problem.dataset import Rows
from ..problem.scores import Score, log_loss, score
from .search import Search
from .state import Candidate
import os
E=lambda k,v:float(os.environ.get(k,v))

_SEATS = 6
_SHARPNESS = np.geomspace(0.5, 1.6, 15)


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
        candidate: np.concatenate([member.outputs(part.X) for member, part in zip(candidate.members, held, strict=True)])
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

    sharpness = 1.0
    if search.whole.is_classification:  # Temperature scaling; the prior keeps it near 1 on few rows.
        shares = rows.weights / rows.weights.sum()
        sharpness = min(_SHARPNESS, key=lambda s: log_loss(s * mean, rows.Y, shares) + 5 * np.log(s) ** 2 / len(rows))
    return Committee(votes, float(sharpness), judge(sharpness * mean))
