"""Which candidates to average, judged by what they predicted for rows that they had not seen."""

from typing import NamedTuple

import numpy as np

from ... import tuning
from ...evolution.state import Candidate
from ...genome.kit import Score
from ...kernels.compile import Floats
from ..data.dataset import Rows
from ..fitting.losses import Loss
from ..search import SupervisedSearch

Votes = dict[Candidate, float]
_WILD = 1e6  # No scaled output or logit of a sound network comes near.


class Committee(NamedTuple):
    """The sum of the candidates' outputs times their `votes` has this validation `score`."""

    votes: Votes
    score: Score


def form_committee(search: SupervisedSearch, hall: list[Candidate]) -> Committee:
    """The mix of candidates with the least held-out loss, as far as its lead is more than luck."""
    rows, loss = search.held_rows, search.pooled.loss
    outputs = {candidate: search.held_outputs({candidate: 1.0}) for candidate in hall}
    hall = [it for it in hall if np.abs(outputs[it]).max() < _WILD] or hall

    def mean(votes: Votes) -> Floats:
        return np.tensordot(list(votes.values()), [outputs[it] for it in votes], 1)

    def seated(candidates: list[Candidate]) -> Votes:
        stack = np.array([outputs[candidate] for candidate in candidates])
        shares = _mix(stack, rows, loss)
        order = np.argsort(-shares, kind="stable")
        seats = order[: min(tuning.SEATS, 1 + np.searchsorted(shares[order].cumsum(), tuning.VOTES_KEPT))]
        return dict(zip([candidates[i] for i in seats], _mix(stack[seats], rows, loss).tolist(), strict=True))

    def contest(holder: Votes, challenger: Votes, least: float, most: float) -> Votes:
        """The challenger wins no votes with a lead of `least` standard errors, and all with one of `most`."""
        won = float(
            np.clip((_evidence(search, mean(holder), mean(challenger)) - least) / (most - least), 0, 1)
        )
        votes = {
            it: won * challenger.get(it, 0) + (1 - won) * holder.get(it, 0) for it in challenger | holder
        }
        return {candidate: vote for candidate, vote in votes.items() if vote}

    votes, latest = seated(hall), max(it.generation for it in hall)
    # The longer the same rows have judged, the more of a lead is luck.
    if latest > tuning.EARLY and (early := [it for it in hall if it.generation <= tuning.EARLY]):
        votes = contest(seated(early), votes, 0, tuning.LATE_LEAD * np.log(latest / tuning.EARLY))
    votes = contest({min(hall, key=lambda it: it.size): 1.0}, votes, *tuning.LEAD_TO_WIN)
    sharpness = loss.sharpness(mean(votes), rows, 1.0)
    score = loss.score(sharpness * mean(votes), rows, search.pooled.target)
    return Committee({it: sharpness * vote for it, vote in votes.items()}, score)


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
