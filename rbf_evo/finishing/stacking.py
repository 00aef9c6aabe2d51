"""Stacking: the mix of candidates that best predicts the rows that they had not seen."""

from typing import NamedTuple

import numpy as np

from ..data.dataset import Rows
from ..evolution.state import EARLY, Candidate
from ..genome.kit import Score
from ..kernels.compile import Floats
from ..kernels.losses import Loss
from ..problems.validation import Validation

Weights = dict[Candidate, float]
#: The weights are pulled towards equal ones, as hard as this many rows' worth of evidence. A stack loses
#: next to nothing by keeping the members that hold this much of them, up to the last number.
_ENTROPY, _KEPT, _MOST_MEMBERS = 2.0, 0.85, 6
#: Among so many candidates, some beat the simplest by chance. Those keep all the weight against a lead of
#: the first number of standard errors, and lose all to the second.
_LEAD_TO_WIN = 0.7, 2.5
#: Against the stack of the EARLY generations, a later one wins all with a lead of this many standard errors,
#: times log(generations / EARLY).
_LATE_LEAD = 4.0
_WILD = 1e6  # No scaled output or logit of a sound network comes near.


class Stack(NamedTuple):
    """The sum of the candidates' outputs times their `weights` has this validation `score`."""

    weights: Weights
    score: Score


def stack(validation: Validation, candidates: list[Candidate]) -> Stack:
    """The mix with the least held-out loss, as far as its lead is more than selection bias."""
    rows, problem = validation.rows, validation.folds[0]
    loss = problem.loss.on(rows)
    candidates = [it for it in candidates if np.abs(validation.outputs({it: 1})).max() < _WILD] or candidates

    def mixed(among: list[Candidate]) -> Weights:
        outputs = np.array([validation.outputs({it: 1}) for it in among])
        weights = _mix(outputs, rows, loss)
        order = np.argsort(-weights, kind="stable")
        kept = order[: min(_MOST_MEMBERS, 1 + np.searchsorted(weights[order].cumsum(), _KEPT))]
        return dict(zip([among[i] for i in kept], _mix(outputs[kept], rows, loss).tolist(), strict=True))

    def contest(holder: Weights, challenger: Weights, least: float, most: float) -> Weights:
        """The challenger wins no weight with a lead of `least` standard errors, and all with `most`."""
        lead = _lead(validation.outputs(holder), validation.outputs(challenger), rows, loss)
        return _blend(holder, challenger, float(np.clip((lead - least) / (most - least), 0, 1)))

    fewest = min(it.size for it in candidates)
    simplest = [it for it in candidates if it.size == fewest]
    early = [it for it in candidates if it.generation <= EARLY]
    holder = mixed(simplest)
    if kriged := [it for it in candidates if not it.generation and validation.is_vouched_for(it)]:
        holder = contest(holder, dict.fromkeys(kriged, 1 / len(kriged)), 0, 1)
    weights = contest(holder, mixed(early or candidates), *_LEAD_TO_WIN)
    # The longer the same rows have judged, the more of a lead is selection bias.
    if (latest := max(it.generation for it in candidates)) > EARLY:
        weights = contest(weights, mixed(candidates), 0, _LATE_LEAD * np.log(latest / EARLY))
    # One of the simplest must not do better alone.
    best = {min(simplest, key=lambda it: validation.loss({it: 1})): 1.0}
    blends = (_blend(weights, best, part) for part in np.linspace(0, 1, 11).tolist())
    weights = next((it for it in blends if validation.loss(it) <= validation.loss(best)), best)
    outputs = validation.outputs(weights)
    sharpness = loss.sharpness(outputs, rows.Y, rows.fractions, 1.0)
    return Stack(
        {it: sharpness * weight for it, weight in weights.items()},
        problem.score_of(sharpness * outputs, rows),
    )


def _blend(first: Weights, second: Weights, part: float) -> Weights:
    both = {it: part * second.get(it, 0) + (1 - part) * first.get(it, 0) for it in second | first}
    return {candidate: weight for candidate, weight in both.items() if weight}


def _mix(outputs: Floats, rows: Rows, loss: Loss) -> Floats:
    """Weights (k,) for outputs (k, n, m) that maximise the rows' likelihood plus _ENTROPY times their own
    entropy."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def cost(logits: Floats) -> tuple[float, Floats]:
        logs = log_softmax(logits)
        weights = np.exp(logs)
        deviance, by_output = loss.deviance(np.tensordot(weights, outputs, 1), rows.Y, rows.fractions)
        slopes = len(rows) * np.tensordot(outputs, by_output, 2) + _ENTROPY * logs
        return len(rows) * deviance + _ENTROPY * weights @ logs, weights * (slopes - weights @ slopes)

    alone = np.array([loss.deviance(it, rows.Y, rows.fractions)[0] for it in outputs])
    start = -np.log1p(len(rows) * (alone - alone.min()))
    return np.exp(log_softmax(minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 40}).x))


def _lead(before: Floats, after: Floats, rows: Rows, loss: Loss) -> float:
    """By how many standard errors the held-out outputs `after` (n, m) are closer than `before`."""
    (old, new), fractions = (loss.misses(it, rows.Y) ** 2 for it in (before, after)), rows.fractions
    if fractions @ new >= fractions @ old:
        return 0.0
    # Relative to each row's own misses, so that a few large ones cannot hide a gain on all the rest.
    gains = (old - new) / (old + new + 8 * fractions @ new + 1e-300)
    gain = fractions @ gains
    return float(gain / (np.linalg.norm(fractions * (gains - gain)) + 1e-300))
