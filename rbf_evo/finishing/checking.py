"""A last fit has no held-out rows left to judge it. So it is held against its own candidates."""

import numpy as np

from ..data.dataset import thinned
from ..evolution.state import Finalist
from ..problems.validation import Validation

#: It has failed if its loss is this many times that of its best candidate, which has seen fewer of the rows.
_WORSE, _ROUNDING = 2.0, 1e-6
_ROWS = 2000


def checked(finalists: list[Finalist], validation: Validation) -> list[Finalist]:
    """The front, with the candidate itself in the place of any last fit that has failed: on the rows, or
    by going wild between them. A candidate that is wilder still replaces none."""
    if not validation.splits:
        return finalists
    problem, rows = validation.folds[0], validation.data.rows
    rows = rows[thinned(np.arange(len(rows)), _ROWS)]
    low, high = rows.Y.min(axis=0), rows.Y.max(axis=0)

    def flaws(finalist: Finalist) -> tuple[float, float]:
        """Its loss, and how far it strays past the targets, as an RMS in their deviations."""
        on_rows, between = (problem.answers(finalist.network, it) for it in (rows.X, validation.box))
        strays = np.nan_to_num(between - between.clip(low, high), nan=np.inf).clip(-1e100, 1e100)
        straying = 0.0 if problem.is_classification else np.mean(strays**2) ** 0.5
        return problem.score_of(problem.loss.on(rows).shifted(on_rows), rows).loss, straying

    def sound(finalist: Finalist) -> Finalist:
        candidate = min(finalist.weights, key=lambda it: it.loss)
        found = Finalist(candidate.lead, {candidate: 1.0})
        (loss, strays), (its_loss, its_strays) = flaws(finalist), flaws(found)
        is_worse = loss > _WORSE * abs(its_loss) + _ROUNDING * problem.target.scale.max()
        has_failed = is_worse or strays > _WORSE * its_strays + 1
        return found if has_failed and its_strays <= max(strays, 1) else finalist

    return [sound(it) for it in finalists]
