"""Which candidates to average, judged by what they predicted for rows that they had not seen."""

from typing import NamedTuple

import numpy as np

from .. import tuning
from ..evolution.state import Candidate
from ..genome.kit import Score
from ..kernels.compile import Floats
from .dataset import Rows
from .losses import Loss
from .search import SupervisedSearch

_WILD = 1e6  # No scaled output or logit of a sound network comes near.


class Committee(NamedTuple):
    """The sum of the candidates' outputs times their `votes` has this validation `score`."""

    votes: dict[Candidate, float]
    score: Score


def form_committee(search: SupervisedSearch, hall: list[Candidate]) -> Committee:
    """The mix of candidates with the least held-out loss, held towards an even one, and cut to its main
    members."""
    rows, loss = search.held_rows, search.pooled.loss
    outputs = {candidate: search.held_outputs({candidate: 1.0}) for candidate in hall}
    hall = [it for it in hall if np.abs(outputs[it]).max() < _WILD] or hall
    stack = np.array([outputs[candidate] for candidate in hall])
    shares = _mix(stack, rows, loss)
    order = np.argsort(-shares, kind="stable")
    seated = order[: min(tuning.SEATS, 1 + np.searchsorted(shares[order].cumsum(), tuning.VOTES_KEPT))]
    shares = _mix(stack[seated], rows, loss)
    votes, mean = (
        dict(zip([hall[i] for i in seated], shares.tolist(), strict=True)),
        np.tensordot(shares, stack[seated], 1),
    )

    # Among so many candidates, some beat the simplest by luck. It keeps the votes that the
    # evidence does not clearly take from it: all of them below one standard error.
    simplest = min(hall, key=lambda it: it.size)
    trust = float(np.clip((_evidence(search, outputs[simplest], mean) - 1) / 1.5, 0, 1))
    votes = {candidate: trust * vote for candidate, vote in votes.items() if trust}
    if trust < 1:
        votes[simplest] = votes.get(simplest, 0) + 1 - trust
    mean = trust * mean + (1 - trust) * outputs[simplest]
    sharpness = loss.sharpness(mean, rows, 1.0)
    return Committee(
        {it: sharpness * vote for it, vote in votes.items()},
        loss.score(sharpness * mean, rows, search.pooled.target),
    )


def _mix(outputs: Floats, rows: Rows, loss: Loss) -> Floats:
    """Shares (k,) of outputs (k, n, m) that minimise the rows' surprise less EVEN_VOTES times the
    shares' entropy."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def cost(logits: Floats) -> tuple[float, Floats]:
        logs = log_softmax(logits)
        shares = np.exp(logs)
        surprise, by_output = loss.surprise(np.tensordot(shares, outputs, 1), rows)
        slopes = len(rows) * np.tensordot(outputs, by_output, 2) + tuning.EVEN_VOTES * logs
        return len(rows) * surprise + tuning.EVEN_VOTES * shares @ logs, shares * (slopes - shares @ slopes)

    alone = np.array([loss.surprise(it, rows)[0] for it in outputs])
    start = -np.log1p(len(rows) * (alone - alone.min()))
    return np.exp(log_softmax(minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 40}).x))


def _evidence(search: SupervisedSearch, before: Floats, after: Floats) -> float:
    """By how many standard errors the held-out outputs `after` (n, m) are closer than `before`."""
    rows = search.held_rows
    old, new = (search.pooled.loss.misses(outputs, rows) ** 2 for outputs in (before, after))
    shares = rows.weights / rows.weights.sum()
    # Relative to each row's own misses, so that a few large ones cannot hide a gain on all the rest.
    gains = (old - new) / (old + new + 4 * (shares @ (old + new)) + 1e-300)
    gain = shares @ gains
    return float(gain / (np.linalg.norm(shares * (gains - gain)) + 1e-300))
