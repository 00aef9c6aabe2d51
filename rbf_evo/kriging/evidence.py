"""What the rows say of a process: how good it is, and whether they are free of noise."""

from dataclasses import replace

import numpy as np

from .likelihood import Derivatives
from .process import Process

#: The likelihood counts relative errors of a logged target, and users count plain ones. So this fraction of
#: the criterion is the plain error: that of left-out rows, plus some of that expected at new places.
_PLAIN_ERROR, _EXPECTED_ERROR = 0.25, 0.3
#: Rows are free of noise if a noise of this fraction of their spread would cost this much log likelihood.
_NO_NOISE, _PROOF = 0.003, 4.0
#: They must also predict each other to this fraction of the spread.
_MOST_HIDDEN = 0.03
#: Weights that sum to more than this cancel to rounding noise, so the fit is loosened while it loses nothing,
#: or while its error stays below the second number's fraction of the spread.
_MOST_WEIGHT, _PRECISE = 1e5, 1e-5


def criterion(process: Process) -> float:
    """What kernels of different forms are compared by: about minus the log marginal likelihood for each row.

    The kernel's numbers are integrated out by Laplace's method, and refitted to first order for each
    row that is left out. Without that, a kernel of 30 numbers on 30 rows looks twenty times too good.
    """
    design, n = process.design, len(process.outputs)
    penalty, _, curvature = process.kernel.prior()
    effects = np.linalg.solve(np.linalg.cholesky(curvature), Derivatives(process).effects().T)
    strengths, axes = np.linalg.eigh(effects.T @ effects)
    strengths = strengths.clip(0)
    evidence = -process.deviance - penalty - 0.5 * np.log1p(0.5 * strengths).sum()
    # A row's noise depends on its own target, so the residual stretches with it: that is its Jacobian.
    residuals = process.noises[:, None] * process.weights
    evidence += np.log((1 + process.bends * residuals).clip(0.1)).sum(axis=0) @ design.emphases

    variances = process.left_out_variances
    leverages = np.square(process.whitener.T @ axes) @ (strengths / (1 + strengths)) * variances
    leverages /= np.count_nonzero(design.emphases) ** 0.5  # Several outputs share the numbers.
    misses = process.weights * (variances / np.maximum(1 - leverages, 1e-6))[:, None]
    left_out = process.unbent(process.outputs - misses)

    # A bump that the rows know only by its tail, or a link near its pole, shows between the rows alone.
    squares = _EXPECTED_ERROR * process.expected_squares()
    squares += np.average(np.square(left_out - design.rows.Y), 0, design.rows.tempered_weights)
    error = 0.5 * np.log(squares @ design.emphases + 1e-300)
    unlikeliness = np.log(design.span[1]) @ design.emphases - evidence / (n - 1)
    return float(_PLAIN_ERROR * error + (1 - _PLAIN_ERROR) * unlikeliness)


def is_exact(process: Process) -> bool:
    """Whether the rows rule out noise. Rows that are too few to tell do not."""
    design, varying = process.design, process.design.emphases > 0
    Y, misses = design.rows.Y[:, varying], np.abs(process.left_out_misses[:, varying])
    # One or two huge targets, each with a bump of its own, would make any noise on the rest look small.
    spreads = np.median(np.abs(Y - np.median(Y, axis=0)), axis=0)
    if np.median(np.median(misses, axis=0) - _MOST_HIDDEN * spreads) > 0:
        return False
    errors = np.square(misses).mean(axis=0) ** 0.5
    if design.is_field:  # Its outputs share their units, and its quiet fringes are hard only in proportion.
        errors *= design.target.scale[varying] / design.target.scale.max()
    # Narrow units can pass noise off as detail, but cannot predict it. Nor may one output hide it.
    if np.median(errors) > _MOST_HIDDEN or errors.max() > max(_MOST_HIDDEN, 10 * errors.min()):
        return False
    # Noise may be even in the raw target, or through the link. Weights on the rows turn one into the other.
    trials = [(design, design.span[1] ** -2)]
    if process.kernel.link != "none":
        rows, weights = design.rows, process.noises / design.noise_factors * design.rows.weights
        even = replace(design, rows=replace(rows, weights=weights))
        typical = np.median(process.noises) / np.exp(process.kernel.noise[0])
        trials.append((even, process.outputs.var(axis=0) / typical))
    noises = np.exp(process.kernel.noise[0]) * process.levels
    for trial, variances in trials:
        factor = np.median((_NO_NOISE**2 * variances / noises)[varying])
        kernel = process.kernel._replace(noise=process.kernel.noise + np.log(factor))
        if factor < 2 or Process(trial, kernel).deviance < process.deviance + _PROOF:
            return False
    return True


def loosened(process: Process) -> Process:
    """With as much more noise as makes the weights smaller at no cost worth the name."""

    def error(it: Process) -> float:
        return float(np.mean(np.square(it.weights * it.left_out_variances[:, None])) ** 0.5)

    allowed = max(1.02 * error(process), _PRECISE / process.design.span[1].max())
    while np.abs(process.weights).sum(axis=0).max() > _MOST_WEIGHT:
        noise = np.logaddexp(process.kernel.noise, np.log(process.jitter)) + 1.5
        if error(looser := Process(process.design, process.kernel._replace(noise=noise))) > allowed:
            break
        process = looser
    return process
