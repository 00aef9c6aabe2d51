"""A kernel conditioned on a design: the Gaussian process whose mean is a kriging network."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from ..data.dataset import Rows
from ..kernels.activations import radial
from ..kernels.compile import Floats
from .design import Design, View
from .kernel import Kernel

#: The least noise variance, as a fraction of the prior's. Below it, rounding decides the Cholesky factor.
JITTER = 1e-14
#: No output counts as easier than this fraction of the mean, or one that is a plane would decide the kernel.
_EASY_OUTPUT = 0.01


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
        stretches, self.outputs = logs @ design.emphases, logs / self.bends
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
        floored = self.levels + _EASY_OUTPUT * (self.levels @ design.emphases)
        #: Each output's weight (m,) in the derivatives: twice that of the spread by its level.
        self.pulls = design.emphases * (1 / floored + _EASY_OUTPUT * (design.emphases @ (1 / floored)))
        spread = 0.5 * np.log(floored) @ design.emphases + stretches.sum() / n
        #: Minus the log likelihood of `design.T`, less a constant.
        self.deviance = float(log_volume + 0.5 * np.log(self.ones @ self.ones) + (n - 1) * spread)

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

    def answers(self, X: Floats) -> Floats:
        """The means (q, m) at raw rows (q, d), on the scale of `rows.Y`."""
        return self.unbent(self.means(self.design.view_of(self.kernel, X)))

    def variances_at(self, view: View, joint: bool = False) -> Floats:
        """The function's variances (q,) at other rows over `levels`; if `joint`, covariances (q, q)."""
        places, features = self._places(view), self._features(view)
        known = self._between(places, features) @ self.inverse.T
        bias = (1 - known @ self.ones) / np.sqrt(self.ones @ self.ones)
        if not joint:
            return np.maximum(1 + (features**2).sum(axis=1) + bias**2 - (known**2).sum(axis=1), self.jitter)
        unknown = np.column_stack([features, bias])
        units = radial(self.kernel.activation, cdist(places, places, "sqeuclidean"))[0]
        return units + unknown @ unknown.T - known @ known.T

    @cached_property
    def left_out_variances(self) -> Floats:
        """Each row's variance (n,) over `levels`, noise included, as the others predict it."""
        return 1 / np.square(self.whitener).sum(axis=0)

    @property
    def left_out_misses(self) -> Floats:
        """The errors (n, m), on the scale of `rows.Y`, with which the other rows predict each."""
        left_out = self.outputs - self.weights * self.left_out_variances[:, None]
        return self.unbent(left_out) - self.design.rows.Y

    def expected_squares(self, noise: float = 0.0, X: Floats | None = None) -> Floats:
        """The squared errors (m,) that it expects at the design's checks or at raw rows (q, d), on the scale
        of `rows.Y`, with that much noise over `levels` added."""
        design = self.design
        checks = design.view(self.kernel, of_checks=True) if X is None else design.view_of(self.kernel, X)
        means, reach = (
            self.means(checks),
            2 * np.sqrt((self.variances_at(checks)[:, None] + noise) * self.levels),
        )
        return np.square((self.unbent(means + reach) - self.unbent(means - reach)) / 4).mean(axis=0)

    def gain_from(self, held: Rows) -> Floats:
        """How far (v, m) the answer for each of some further rows moves, on the scale of `rows.Y`, once the
        others of them are known too. The kernel stays as it is, so no row has a say in its own answer."""
        design, (middle, half) = self.design, self.design.span
        view = design.view_of(self.kernel, held.X)
        # A row past the link's pole is put just before it.
        means, logs = self.means(view), np.log1p((self.bends * (held.Y - middle) / half).clip(-0.999))
        noises = np.exp(self.kernel.noise[0] - 2 * logs @ design.emphases)
        noises = noises * np.median(design.rows.weights) / held.weights + self.jitter
        strengths, axes = np.linalg.eigh(self.variances_at(view, joint=True) + np.diag(noises))
        precision = axes / np.maximum(strengths, self.jitter) @ axes.T
        outputs = logs / self.bends
        left_out = outputs - precision @ (outputs - means) / precision.diagonal()[:, None]
        return self.unbent(left_out) - self.unbent(means)

    def _between(self, places: Floats, features: Floats) -> Floats:
        """The prior covariances (q, n) of other rows with the design's."""
        units = radial(self.kernel.activation, cdist(places, self.places, "sqeuclidean"))[0]
        return units + features @ self.features.T
