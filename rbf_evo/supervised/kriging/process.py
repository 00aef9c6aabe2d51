"""A kernel conditioned on a design: the Gaussian process whose mean is a kriging network."""

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from ... import tuning
from ...kernels.compile import Floats
from .design import Design, View, radial
from .kernel import Kernel

#: The least noise variance, as a share of the prior's. Below it, rounding decides the Cholesky factor.
JITTER = 1e-14


class Process:
    """With a flat prior on the bias, so the likelihood is the restricted one.

    `outputs` (n, m) are the targets through the link, and `levels` (m,) the likeliest factor on the
    covariance of each. `features` (n, p) are the trends' terms and the bumps, each times the root of one
    of the `variances` (p,). `inverse` (n, n) is that of the covariance's Cholesky factor, and `whitener` R
    is the same with the bias taken out. `weights` (n, m) = RᵀR outputs belong to the units on the rows.
    """

    def __init__(self, design: Design, kernel: Kernel) -> None:
        self.design, self.kernel, self.view = design, kernel, design.view(kernel)
        n, self.bends = len(design.rows), design.bends(kernel)
        decays = np.exp(kernel.decays[:, None]) * np.arange(self.view.trends.shape[2])
        self.variances = np.exp(
            np.concatenate([kernel.strengths[:, None] - decays, kernel.bumps[:, -1]], None)
        )
        self.places, self.features = self._places(self.view), self._features(self.view)
        covariance, self.slopes = radial(kernel.activation, cdist(self.places, self.places, "sqeuclidean"))
        covariance += self.features @ self.features.T

        logs = np.log1p(self.bends * design.T)
        stretches, self.outputs = logs @ design.shares, logs / self.bends
        # The noise is taken to be even in the raw target, or a log would make much of its smallest values.
        self.noises = np.exp(kernel.noise[0] - 2 * stretches) * design.noise_factors
        self.jitter = JITTER * (1 + self.variances.sum())
        covariance.flat[:: n + 1] += self.noises + self.jitter
        while (result := lapack.dpotrf(covariance.T, lower=True))[1]:
            if not np.isfinite(covariance).all():
                raise ValueError("a kernel's genes must be finite and of moderate size")
            covariance.flat[:: n + 1] += 9 * self.jitter
            self.jitter *= 10
        log_volume = np.log(result[0].diagonal()).sum()

        self.inverse = lapack.dtrtri(result[0], lower=True, overwrite_c=True)[0]
        self.ones = self.inverse.sum(axis=1)
        self.averager = self.ones @ self.inverse / (self.ones @ self.ones)
        self.whitener = self.inverse - self.ones[:, None] * self.averager
        self.white = self.whitener @ self.outputs
        self.weights = self.whitener.T @ self.white
        self.levels = (self.white * self.white).sum(axis=0) / (n - 1) + 1e-40
        floored = self.levels + tuning.EASY_OUTPUT * (self.levels @ design.shares)
        #: Each output's weight (m,) in the derivatives: twice that of the spread by its level.
        self.pulls = design.shares * (1 / floored + tuning.EASY_OUTPUT * (design.shares @ (1 / floored)))
        spread = 0.5 * np.log(floored) @ design.shares + stretches.sum() / n
        #: Minus the log likelihood of `design.T`, less a constant.
        self.surprise = float(log_volume + 0.5 * np.log(self.ones @ self.ones) + (n - 1) * spread)

    def _places(self, view: View) -> Floats:
        """The rows as places (n, d + r) whose plain distances the activation takes."""
        return np.concatenate([view.Z * np.exp(self.kernel.scales), view.Z @ self.kernel.ridges.T], axis=1)

    def _features(self, view: View) -> Floats:
        features = view.trends.reshape(len(view.Z), -1)
        if self.kernel.bumps.size:
            bumps = radial(self.kernel.activation, np.square(self.from_bumps(view.Z)).sum(axis=2))[0]
            features = np.concatenate([features, bumps], axis=1)
        return features * np.sqrt(self.variances)

    def from_bumps(self, Z: Floats) -> Floats:
        """The stretched offsets (n, k, d) of scaled rows from the bumps' centres."""
        d, bumps = Z.shape[1], self.kernel.bumps
        return (Z[:, None] - bumps[:, :d]) * np.exp(bumps[:, d:-1])

    def unbent(self, outputs: Floats) -> Floats:
        """Outputs (n, m) in the space of `rows.Y`."""
        middle, half = self.design.span
        return middle + half * np.expm1(np.minimum(self.bends * outputs, 50)) / self.bends

    def means(self, view: View) -> Floats:
        """The outputs (q, m) at other rows."""
        return (
            self._between(self._places(view), self._features(view)) @ self.weights
            + self.averager @ self.outputs
        )

    def doubts(self, view: View, joint: bool = False) -> Floats:
        """The function's variances (q,) at other rows over `levels`; if `joint`, covariances (q, q)."""
        places, features = self._places(view), self._features(view)
        known = self._between(places, features) @ self.inverse.T
        bias = (1 - known @ self.ones) / np.sqrt(self.ones @ self.ones)
        if not joint:
            return np.maximum(1 + (features**2).sum(axis=1) + bias**2 - (known**2).sum(axis=1), self.jitter)
        unknown = np.column_stack([features, bias])
        units = radial(self.kernel.activation, cdist(places, places, "sqeuclidean"))[0]
        return units + unknown @ unknown.T - known @ known.T

    def _between(self, places: Floats, features: Floats) -> Floats:
        """The prior covariances (q, n) of other rows with the design's."""
        units = radial(self.kernel.activation, cdist(places, self.places, "sqeuclidean"))[0]
        return units + features @ self.features.T
