"""Fitting a network's stored uncertainty to its errors.

The network's own residuals, which all rows have, say where the errors are large and how they are
skewed. They are too small, so rows that were held out say by how much.
"""

from bisect import bisect_left
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset, Indices, Rows, thinned
from ..data.splits import has_room_between_cases
from ..kernels.compile import Floats
from ..kriging.networks import variance
from ..kriging.process import Process
from ..model.network import RBFNetwork
from ..model.uncertainty import SCORES, Domain, Noise, Uncertainty
from ..problems.validation import Validation
from .between import Between
from .clusters import MOST_INPUTS, clusters_of

#: With many outputs it takes fewer rows, to stay near this many errors.
_MOST_CELLS = 200_000
#: An error counts as this many times its expected size at most, or one wild row would widen its whole region.
_MOST_SURPRISE = 8.0
#: Away from the rows, a slope may be off by this fraction of how much it varies, and by this one of its mean.
_DRIFT, _TREND_DRIFT = 0.5, 0.2
#: A row is outside at this many times the leverage that 1 in 100 new rows reach.
_OUTSIDE = 3.0
_DOUBT_FACTORS = np.geomspace(1, 1e20, 512)
_PENALTIES = np.geomspace(0.1, 1e5, 25)
_KNOT_LEVELS = np.array([0, 0.03, 0.15, 0.35, 0.65, 0.85, 0.97, 1])
_LEVELS = np.array([NormalDist().cdf(score) for score in SCORES])
_TINY = 1e-14  # Rounding, in the outputs' scaled space.


class HeldOut(NamedTuple):
    """The `places` (v,) of some rows, and their `outputs` (v, m) from networks that had not seen them."""

    places: Indices
    outputs: Floats


def calibrate(
    network: RBFNetwork,
    validation: Validation,
    outputs: Floats | None,
    refitted: bool,
    between: Between | None,
    most_rows: int,
) -> Uncertainty:
    """The uncertainty of a finished network, from about `most_rows` rows at most.

    `outputs` (v, m) are its candidates' for the validation's rows, if there are any, and it may since have
    been `refitted` to those too. `between` is its error on a design.
    """
    process = between.process if between else None
    kept, rows, held = _sample(network, validation, outputs, most_rows, only_held=bool(process))
    basis, outputs = network.basis(rows.X)
    weights = rows.tempered_weights / rows.tempered_weights.mean()
    drift, scaled_drift = _drifts(network, rows.X)
    used, scales = _features(basis, scaled_drift)
    clusters = None if process else clusters_of(basis[:, network.n_units : -1], scaled_drift)
    ridge, ends = _Ridge((basis[:, used] * scales)[None], weights), _ranges(validation.data)
    if process and held:
        missed = rows.Y - held.outputs[np.argsort(held.places)]
        # A student that falls short of its teachers does so on the rows too.
        missed = np.where(np.abs(rows.Y - outputs) > np.abs(missed), rows.Y - outputs, missed)
        domain, errors = _from_process(network, process, kept, basis, missed, ends)
    else:
        # As for a prior of variance 1 on each weight: the less noise, the sooner an unseen row stands out.
        noise = 0.01 if network.labels is not None else np.average((rows.Y - outputs) ** 2, 0, weights).mean()
        domain = _leverage_domain(ridge, basis, used, scales, ends, float(np.clip(4 * noise, 1e-8, 0.4)))
        if network.labels is not None:
            return Uncertainty(domain, None, clusters)
        if held is None:
            errors = _enlarged_for_freedom(
                rows, outputs, _freedom(network, validation) * len(rows) / len(validation.data.rows)
            )
        else:
            errors = _enlarged_to_held_out(rows.Y, outputs, held, domain.doubt(basis), weights)
            if refitted:
                errors *= _left_by_refit(rows.Y, outputs, errors, weights, validation)
    # A design's intervals get their floor from `between`.
    errors *= validation.selection_bias ** (0.25 if between else 0.5) if held else 1

    if held:
        # As far as a network has overfitted, it answers a row with its target, which foretells the error.
        Y, own = rows.Y[held.places], outputs[held.places]
        honest = _typical(Y - own, weights[held.places]) / _typical(Y - held.outputs, weights[held.places])
        outputs[held.places] += (1 - honest).clip(0) * (held.outputs - own)

    # First a curve along the output, then the basis for what is left: each gets its own penalty.
    sizes, knots = np.abs(errors).T + _TINY, _knots(outputs, _typical(errors, weights))
    start = np.log(_typical(sizes.T, weights))[:, None]
    ramps = ((outputs.T[:, :, None] - knots.T[:, None, :-1]) / np.diff(knots.T)[:, None]).clip(0, 1)
    rises, first, logs, own = _Ridge(3 * ramps, weights).fit_logs(sizes, start)
    slants, second, logs, more_own = ridge.fit_logs(sizes, logs)
    standard = errors / np.exp(logs - own - more_own).T
    spread = np.sqrt(np.average(standard.clip(-20, 20) ** 2, 0, weights)).clip(0.1)
    level = start[:, 0] + first + second + np.log(spread)

    by_basis = np.zeros((basis.shape[1], len(level)))
    by_basis[used] = (slants * scales).T
    heights = level + np.vstack([0 * level, 3 * rises.cumsum(axis=1).T])
    least, most = (np.log(spread) + end for end in (logs.min(axis=1), logs.max(axis=1)))
    quantiles = np.column_stack([_quantiles(column, weights) for column in (standard / spread).T])
    noise = Noise(by_basis, knots, heights, least, most, drift, quantiles)
    if between:
        domain = _doubting(domain, noise, network, between, has_room_between_cases(validation.data))
    return Uncertainty(domain, noise, clusters)


def _doubting(
    domain: Domain, noise: Noise, network: RBFNetwork, between: Between, is_of_cases: bool
) -> Domain:
    """With as much more doubt as makes the intervals in the box suit the errors there. At a typical row
    it stays as it is, and if the data `is_of_cases`, it grows at none."""
    basis, outputs = network.basis(between.X)
    doubt, target = domain.doubt(basis)[:, None], network.target
    at_rows = network.basis(between.process.design.rows.X)[0]
    known = float((np.max if is_of_cases else np.median)(domain.doubt(at_rows)))
    # At exact rows the doubt is what rounding leaves of huge terms, and that must not be magnified.
    least = known + 100 * np.finfo(float).eps * float(np.square(at_rows @ domain.factors.T).sum(axis=1).max())
    if np.quantile(doubt, 0.9) < least:
        return domain
    variances = noise.variances(basis, outputs, np.zeros(len(basis)), 0 * between.X)
    down, up = noise.multipliers(0.9)

    def is_too_wide(factor: float) -> bool:
        spread = np.sqrt(variances * (1 + (known + factor * (doubt - least)).clip(0)))
        widths = target.unbent(outputs + up * spread) - target.unbent(outputs + down * spread)
        widths = np.mean(widths, axis=0) * target.scale
        return bool(np.mean(widths > between.widths) >= np.mean(between.errors > 0) / 2)

    factor = float(_DOUBT_FACTORS[max(bisect_left(_DOUBT_FACTORS, True, key=is_too_wide) - 1, 0)])
    return replace(
        domain,
        factors=domain.factors * factor**0.5,
        prior=known + factor * (domain.prior - least),
        most_doubt=domain.most_doubt * factor,
    )


def _sample(
    network: RBFNetwork, validation: Validation, outputs: Floats | None, most: int, only_held: bool
) -> tuple[Indices, Rows, HeldOut | None]:
    """The places of some rows, of which held-out ones are all or up to half; those rows, with their targets
    in the space of the network's outputs; and the held-out ones among them."""
    rows, target, held = validation.data.rows, validation.data.target, None
    most = min(most, max(500, _MOST_CELLS // rows.Y.shape[1]))
    kept = thinned(np.arange(len(rows)), most)
    if outputs is not None:
        places = validation.places
        some = thinned(np.arange(len(places)), max(len(places) * most // len(rows), most // 2))
        kept, outputs = np.union1d(kept[: 0 if only_held else None], places[some]), outputs[some]
        if network.target.is_bent:  # Another link's answer may lie past all that this one can give.
            outputs = outputs.clip(rows.Y.min(axis=0), rows.Y.max(axis=0))
        held = HeldOut(np.searchsorted(kept, places[some]), target.carry(outputs, network.target))
    return kept, replace(rows[kept], Y=target.carry(rows.Y[kept], network.target)), held


def _freedom(network: RBFNetwork, validation: Validation) -> float:
    """The count of numbers fitted to an output. The units are shared by all, and a prior holds most of
    theirs."""
    own, data = network.n_units + network.n_inputs * network.linear.any() + 1, validation.data
    shared = max(network.n_parameters / len(network.bias) - own, 0) / (
        1 + 3 * validation.folds[0].prior_strength
    )
    return float(min(own + shared, np.inf if data.grouped else data.groups.max() + 1))


def _ranges(data: Dataset) -> tuple[Floats, Floats]:
    """Each input's least and greatest value (d,), with a margin that new rows seldom pass."""
    X, largest = data.rows.X, np.finfo(float).max
    low, high = ends = np.array([X.min(axis=0), X.max(axis=0)])
    margin = (high / 2 - low / 2) * min(0.04 + 4 / len(X), 0.4)
    margins = np.where(ends == data.scaling.fences, np.inf, margin)  # Fill values lie past a fence.
    with np.errstate(over="ignore"):
        return np.maximum(low - margins[0], -largest), np.minimum(high + margins[1], largest)


class _Ridge:
    """Penalised regression on features (1 or m, n, k), in the eigenvectors of their weighted covariance."""

    def __init__(self, features: Floats, weights: Floats) -> None:
        self.weights, self.means = weights, (weights @ features)[:, None] / len(weights)
        centred = features - self.means
        strengths, self.axes = np.linalg.eigh(centred.mT @ (centred * weights[:, None]))
        self.strengths, self.scores = strengths.clip(0), centred @ self.axes

    def fit_logs(self, sizes: Floats, start: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Fit log E[size] − start to sizes (m, n) by Fisher scoring, with the penalty of most evidence.

        Returns the coefficients (m, k), the intercepts (m,), the fitted logs (m, n), and how much of
        each is owed to the row's own size.
        """
        n, strengths, logs = len(self.weights), self.strengths, start
        fitted, intercept = np.zeros((len(sizes), strengths.shape[1])), np.zeros((len(sizes), 1))
        damped = strengths + _PENALTIES[:, None, None]
        complexity = np.log(damped / _PENALTIES[:, None, None]).sum(axis=2)

        def pulls() -> Floats:
            return np.minimum(sizes * np.exp(-logs), _MOST_SURPRISE) - 1

        for _ in range(5):
            pull = pulls()
            mean = pull @ self.weights / n
            # A few rows may agree by chance, so they are held to the scatter of normal errors.
            scatter = (np.square(pull - mean[:, None]) @ self.weights + 10 * 0.57) / (n + 10)
            aims = self._times(pull * self.weights, self.scores) + strengths * fitted
            best = (complexity - (aims**2 / damped).sum(axis=2) / scatter).argmin(axis=0)
            gains = 1 / (strengths + _PENALTIES[best, None])
            fitted += 0.8 * (aims * gains - fitted)
            intercept += 0.8 * mean[:, None]
            logs = start + intercept + self._times(fitted, self.scores.mT)
        leverage = (self.weights * (self._times(gains, np.square(self.scores).mT) + 1 / n)).clip(0, 0.8)
        coefficients = self._times(fitted, self.axes.mT)
        intercepts = intercept[:, 0] - (coefficients * self.means[:, 0]).sum(axis=1)
        return coefficients, intercepts, logs, (pulls() * leverage / (1 - leverage)).clip(-1.5, 1.5)

    @staticmethod
    def _times(vectors: Floats, matrices: Floats) -> Floats:
        return vectors @ matrices[0] if len(matrices) == 1 else (vectors[:, None] @ matrices)[:, 0]


def _drifts(network: RBFNetwork, X: Floats) -> tuple[Floats, Floats]:
    """How fast (d, m) the truth may part from the outputs where there are no rows: by raw x, and by u.

    The true slope may differ from the network's by about as much as that varies among the rows.
    """
    some = X[:: -(-len(X) // 64)]
    slopes = network.gradient_at(some).reshape(len(some), -1, X.shape[1])
    if network.labels is None:
        link = network.target.slopes(network.outputs(some))[:, :, None]
        slopes /= np.where(link != 0, link, 1)
    steps = network.scaling.derivatives(some)[0][:, None]

    def drift(slopes: Floats) -> Floats:
        mean = slopes.mean(axis=0)
        scatter = np.hypot.reduce(slopes - mean, initial=0) / len(some) ** 0.5
        return np.hypot(_DRIFT * scatter, _TREND_DRIFT * mean).T[:, -len(network.bias) :]

    return drift(slopes), drift(slopes / np.where(steps != 0, steps, np.inf))


def _features(basis: Floats, drift: Floats) -> tuple[Indices, Floats]:
    """The places in the basis of all units and of the inputs that matter most, and a factor for each."""
    h = basis.shape[1] - len(drift) - 1
    # A category has no slope, and may well matter.
    effects = np.where(drift.any(axis=1), drift.sum(axis=1), np.median(drift.sum(axis=1)))
    inputs = np.sort(np.argsort(-effects, kind="stable")[:MOST_INPUTS])
    scales = np.r_[2 / np.ptp(basis[:, :h], axis=0).clip(1), np.full(len(inputs), 0.5)]
    return np.r_[:h, h + inputs], scales


def _leverage_domain(
    ridge: _Ridge,
    basis: Floats,
    used: Indices,
    scales: Floats,
    ends: tuple[Floats, Floats],
    penalty: float,
) -> Domain:
    """With the leverage as the doubt."""
    reach = 1 / np.sqrt(ridge.strengths[0] + penalty)
    whitening = np.asarray(np.linalg.qr((ridge.axes[0] * reach).T, mode="r"))  # A triangle halves the file.
    factors = np.zeros((len(used), basis.shape[1]))
    factors[:, used], factors[:, -1] = whitening * scales, -whitening @ ridge.means[0, 0]
    doubts = np.square(ridge.scores[0]) @ reach**2 + 1 / len(basis)
    most = max(1.01 * doubts.max(), _OUTSIDE * np.quantile(doubts / (1 - doubts.clip(0, 0.9)), 0.99))
    return Domain(*ends, factors, np.ones(len(used)), 1 / len(basis), float(most))


def _from_process(
    network: RBFNetwork,
    process: Process,
    kept: Indices,
    basis: Floats,
    missed: Floats,
    ends: tuple[Floats, Floats],
) -> tuple[Domain, Floats]:
    """The process's own variance as the doubt, and the errors `missed` (n, m) at its `kept` rows, each left
    out, as they would be without any doubt.

    The doubt counts in units of the noise, which is taken to be as large as best explains those errors. So
    where the process's variance says nothing of them, the intervals are even.
    """
    factors, signs, rest = variance(process, network)
    unknown = (process.left_out_variances - process.noises)[kept] + Domain(
        *ends, factors, signs, rest, 0
    ).doubt(basis)
    noises = (
        np.median(process.noises) + process.jitter + unknown.mean() * np.r_[0, np.geomspace(1e-4, 10, 11)]
    )
    spreads, sizes = np.sqrt(1 + unknown.clip(0) / noises[:, None]), np.linalg.norm(missed, axis=1) + _TINY
    best = (
        np.log(spreads).mean(axis=1) + np.log((sizes / spreads).mean(axis=1))
    ).argmin()  # Laplace's likelihood.
    noise, spread = float(noises[best]), spreads[best]
    domain = Domain(*ends, factors / noise**0.5, signs, rest / noise, float(_OUTSIDE * spread.max() ** 2))
    return domain, missed / spread[:, None]


def _enlarged_to_held_out(
    Y: Floats, outputs: Floats, held: HeldOut, doubt: Floats, weights: Floats
) -> Floats:
    """Errors (n, m) as they would be without any doubt: those of the held-out rows, and the other rows'
    residuals brought to their size."""
    # In noise of size σ, a residual has the variance σ² (1 − doubt), and a held-out one σ² / (1 − doubt).
    shrunk, places = np.sqrt(1 - doubt.clip(0, 0.9))[:, None], held.places
    errors, missed = (Y - outputs) / shrunk, (Y[places] - held.outputs) * shrunk[places]
    if len(others := np.delete(np.arange(len(Y)), places)):
        errors *= _typical(missed, weights[places]) / _typical(errors[others], weights[others])
    errors[places] = missed
    return errors


def _left_by_refit(
    Y: Floats, outputs: Floats, errors: Floats, weights: Floats, validation: Validation
) -> Floats:
    """The fraction (m,) of a fold's `errors` (n, m) that is left after a fit to all rows.

    The learning curve is taken as a power law from a constant's error at one row. Noise sets a floor to it,
    which lies halfway between held-out errors and residuals.
    """
    size, known = _typical(errors, weights), len(validation.splits[0][0])
    constant = _typical(Y - np.average(Y, 0, weights), weights)
    learned = (size / constant) ** (np.log(len(validation.data.rows) / known) / np.log(known + 1))
    return np.maximum(learned, np.sqrt(_typical(Y - outputs, weights) / size)).clip(max=1)


def _enlarged_for_freedom(rows: Rows, outputs: Floats, freedom: float) -> Floats:
    """Residuals (n, m) enlarged for what was fitted, or a constant's if too few rows are to spare."""
    spare = len(rows) - freedom
    if spare < max(3, len(rows) / 10):
        # An answer that copies a row's noise misses a new row by two such errors.
        return 2**0.5 * (rows.Y - np.average(rows.Y, 0, rows.weights))
    return (rows.Y - outputs) * (len(rows) / spare) ** 0.5


def _typical(errors: Floats, weights: Floats) -> Floats:
    """The mean size (m,) of errors (n, m)."""
    return np.average(np.abs(errors), 0, weights) + _TINY


def _knots(outputs: Floats, errors: Floats) -> Floats:
    """Quantiles (t, m) of the outputs (n, m), set apart: steps far below the `errors` (m,) mean nothing."""
    knots = np.quantile(outputs, _KNOT_LEVELS, axis=0)
    steps = 0.05 * errors + 1e-6 * (1 + np.abs(knots).max(axis=0))
    return knots + (np.arange(len(knots))[:, None] - (len(knots) - 1) / 2) * steps


def _quantiles(values: Floats, weights: Floats) -> Floats:
    """The quantiles at SCORES of errors (n,) of variance 1. The fewer they are, the nearer to Student's."""
    n, order = len(values), np.argsort(values, kind="stable")
    # A new value falls in each of the n + 1 gaps alike.
    levels = (weights[order].cumsum() - weights[order] / 2 + 0.5) / (n + 1)
    found = np.interp(_LEVELS, levels, values[order])
    within = SCORES.clip(NormalDist().inv_cdf(levels[0]), NormalDist().inv_cdf(levels[-1]))
    found += (SCORES - within) * np.maximum(1, np.abs(found) / np.abs(within).clip(1))
    student = SCORES + (SCORES**3 + SCORES) / (4 * max(n - 1, 3))  # To first order in 1 / n.
    return student + n / (n + 30) * (found - student)
