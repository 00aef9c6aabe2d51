"""A last fit has no held-out rows left to judge it. So it is held against its own candidates."""

import numpy as np

from ..data.dataset import thinned
from ..data.synthetic import box_rows
from ..evolution.state import Finalist
from ..problems.validation import Validation

#: It has failed if its loss is this many times that of its best candidate, which has seen fewer of the rows.
_WORSE, _ROUNDING = 2.0, 1e-6
_ROWS, _PLACES = 2000, 400


def checked(finalists: list[Finalist], validation: Validation) -> list[Finalist]:
    """The front, with the candidate itself in the place of any last fit that has failed: on the rows, or
    by going wild between them."""
    if not validation.splits:
        return finalists
    problem, rows = validation.folds[0], validation.data.rows
    rows = rows[thinned(np.arange(len(rows)), _ROWS)]
    X = box_rows(rows.X, problem.inputs.varied, _PLACES, np.random.default_rng(0))
    low, high = rows.Y.min(axis=0), rows.Y.max(axis=0)

    def flaws(finalist: Finalist) -> tuple[float, float]:
        """Its loss, and how far it strays past the targets, as an RMS in their deviations."""
        on_rows, between = (problem.answers(finalist.network, it) for it in (rows.X, X))
        strays = np.nan_to_num(between - between.clip(low, high), nan=np.inf).clip(-1e100, 1e100)
        return problem.score_of(on_rows, rows).loss, (not problem.is_classification) * np.mean(
            strays**2
        ) ** 0.5

    def sound(finalist: Finalist) -> Finalist:
        candidate = min(finalist.weights, key=lambda it: it.loss)
        found = Finalist(candidate.lead, {candidate: 1.0})
        (loss, strays), (its_loss, its_strays) = flaws(finalist), flaws(found)
        is_worse = loss > _WORSE * its_loss + _ROUNDING * problem.target.scale.max()
        return found if is_worse or strays > _WORSE * its_strays + 1 else finalist

    return [sound(it) for it in finalists]
