"""How good a process is, once it has paid for the numbers that were fitted to the same rows."""

from typing import NamedTuple

import numpy as np

from ... import tuning
from ...kernels.compile import Floats
from ..data.dataset import Rows
from .design import Design
from .likelihood import Derivatives
from .process import Process


class Verdict(NamedTuple):
    """`loss` is like an error in `rows.Y`. `left_out` (n, m) is each row of Y as the others predict it,
    and `surprises` (n, m) are those errors in standard deviations. `risk` (m,) is the squared error that
    the process expects of its mean at new rows."""

    loss: float
    left_out: Floats
    surprises: Floats
    risk: Floats


def judge(process: Process) -> Verdict:
    """The kernel's numbers are integrated out by Laplace's method, and refitted to first order for each
    row that is left out. Without that, a kernel of 30 numbers on 30 rows looks twenty times too good."""
    design, n = process.design, len(process.outputs)
    penalty, _, curvature = process.kernel.prior()
    effects = np.linalg.solve(np.linalg.cholesky(curvature), Derivatives(process).effects().T)
    strengths, axes = np.linalg.eigh(effects.T @ effects)
    strengths = strengths.clip(0)
    evidence = -process.surprise - penalty - 0.5 * np.log1p(0.5 * strengths).sum()
    # A row's noise depends on its own target, so the residual stretches with it: that is its Jacobian.
    residuals = process.noises[:, None] * process.weights
    evidence += np.log((1 + process.bends * residuals).clip(0.1)).sum(axis=0) @ design.shares

    variances = 1 / np.square(process.whitener).sum(axis=0)
    leverages = np.square(process.whitener.T @ axes) @ (strengths / (1 + strengths)) * variances
    leverages /= np.count_nonzero(design.shares) ** 0.5  # Several outputs share the numbers.
    misses = process.weights * (variances / np.maximum(1 - leverages, 1e-6))[:, None]
    left_out = process.unbent(process.outputs - misses)

    checks = design.view(process.kernel, of_checks=True)
    means, reach = process.means(checks), 2 * np.sqrt(process.doubts(checks)[:, None] * process.levels)
    risk = np.square((process.unbent(means + reach) - process.unbent(means - reach)) / 4).mean(axis=0)
    squares = np.average(np.square(left_out - design.rows.Y), 0, design.rows.tempered_weights)
    error = 0.5 * np.log((squares + tuning.RISK_SHARE * risk) @ design.shares + 1e-300)
    unlikeliness = np.log(design.span[1]) @ design.shares - evidence / (n - 1)
    loss = np.exp(tuning.ERROR_SHARE * error + (1 - tuning.ERROR_SHARE) * unlikeliness)
    return Verdict(float(loss), left_out, misses / np.sqrt(variances[:, None] * process.levels), risk)


def is_exact(process: Process) -> bool:
    """Whether the rows rule out noise. Rows that are too few to tell do not."""
    design, varying = process.design, process.design.shares > 0
    misses = process.weights / np.square(process.whitener).sum(axis=0)[:, None]
    errors = np.square(process.unbent(process.outputs - misses) - design.rows.Y).mean(axis=0)[varying] ** 0.5
    if design.is_field:  # Its outputs share their units, and its quiet fringes are hard only in proportion.
        errors *= design.target.scale[varying] / design.target.scale.max()
    # Narrow units can pass noise off as detail, but cannot predict it. Nor may one output hide it.
    if np.median(errors) > tuning.MOST_HIDDEN or errors.max() > max(tuning.MOST_HIDDEN, 10 * errors.min()):
        return False
    # Noise may be even in the raw target, or through the link. Weights on the rows turn one into the other.
    trials = [(design, design.span[1] ** -2)]
    if process.kernel.link != "none":
        rows, weights = design.rows, process.noises / design.noise_factors * design.rows.weights
        even = Design(Rows(rows.X, rows.Y, weights), design.scaling, design.target)
        typical = np.median(process.noises) / np.exp(process.kernel.noise[0])
        trials.append((even, process.outputs.var(axis=0) / typical))
    noises = np.exp(process.kernel.noise[0]) * process.levels
    for trial, variances in trials:
        factor = np.median((tuning.NO_NOISE**2 * variances / noises)[varying])
        kernel = process.kernel._replace(noise=process.kernel.noise + np.log(factor))
        if factor < 2 or Process(trial, kernel).surprise < process.surprise + tuning.PROOF:
            return False
    return True
