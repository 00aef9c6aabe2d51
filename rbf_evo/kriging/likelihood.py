"""Fitting a kernel's numbers to a design, by Newton steps on the likelihood with the average information."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from ..kernels.activations import radial
from ..kernels.compile import Floats
from .design import Design
from .kernel import Kernel
from .process import JITTER, Process

#: A fit stops when a step promises less log likelihood than this.
_LEAST_PROMISE = 0.02
#: A process takes its link as straight across the noise. If the slope changes by this fraction over one
#: deviation, it misses the mean by 1.5 times that fraction of a deviation. Free units have no such limit.
_MOST_TURN = 0.05


class Derivatives:
    """Those of a process's `deviance` by its kernel's vector (p,)."""

    def __init__(self, process: Process) -> None:
        self.process, self.kernel, self.Z = process, process.kernel, process.view.Z
        self.terms = len(process.variances) - len(self.kernel.bumps)

    @cached_property
    def tension(self) -> Floats:
        """Twice the derivative (n, n) by the covariance."""
        it = self.process
        return it.whitener.T @ it.whitener - it.weights * it.pulls @ it.weights.T

    def by_places(self, places: Floats) -> Floats:
        """The derivative (n, c) by `places` (n, c), were they among the process's own."""
        pulls = self.tension * self.process.slopes
        return 2 * (pulls.sum(axis=1)[:, None] * places - pulls @ places)

    @cached_property
    def bump_moves(self) -> Floats:
        """The derivatives (n, k, 2d + 1) of each bump's feature by its own numbers."""
        it, (n, d) = self.process, self.Z.shape
        if not self.kernel.bumps.size:
            return np.empty((n, 0, 2 * d + 1))
        offsets = it.from_bumps(self.Z)
        slopes = radial(self.kernel.activation, np.square(offsets).sum(axis=2))[1]
        pulls = (2 * slopes * np.sqrt(it.variances[self.terms :]))[:, :, None] * offsets
        by_centers = -pulls * np.exp(self.kernel.bumps[:, d:-1])
        return np.concatenate([by_centers, pulls * offsets, it.features[:, self.terms :, None] / 2], axis=2)

    @cached_property
    def bend_moves(self) -> tuple[Floats, Floats]:
        """The derivatives by the bend of the outputs (n, m), and of the log of each row's stretch (n,)."""
        it = self.process
        if self.kernel.link != "bent":
            return np.zeros_like(it.outputs), np.zeros(len(self.Z))
        turns, chain = (
            it.design.T / (1 + it.bends * it.design.T),
            (1 - np.tanh(self.kernel.bend[0]) ** 2) / 1.1,
        )
        return (turns - it.outputs) * (chain / it.bends), chain * turns @ it.design.emphases

    def gradient(self) -> Floats:
        it, (n, d) = self.process, self.Z.shape
        by_places, by_features = self.by_places(it.places), self.tension @ it.features
        by_variances = (by_features * it.features).sum(axis=0) + JITTER * self.tension.trace() * it.variances
        by_trends = 0.5 * by_variances[: self.terms].reshape(d, -1)
        by_noises, (moves, stretches) = 0.5 * self.tension.diagonal() * it.noises, self.bend_moves
        by_bend = np.vdot(it.weights * it.pulls, moves)
        parts = (
            (by_places * it.places).sum(axis=0)[:d],
            by_trends.sum(axis=1),
            -(by_trends @ np.arange(by_trends.shape[1])) * np.exp(self.kernel.decays),
            by_places[:, d:].T @ self.Z,
            (by_features[:, self.terms :, None] * self.bump_moves).sum(axis=0),
            by_bend + ((n - 1) / n - 2 * by_noises) @ stretches,
            by_noises.sum(),
        )
        return np.concatenate(parts, axis=None)

    def effects(self) -> Floats:
        """How the whitened residuals (n, p) move with each number: R (∂K/∂θ) α, for one typical output.

        Half their Gram matrix is the average of the observed and the expected information. It costs
        n² for each number, where either of the two costs n³.
        """
        it, (n, d) = self.process, self.Z.shape
        varying = np.flatnonzero(it.design.emphases)
        typical = varying[np.argsort(it.levels[varying], kind="stable")[len(varying) // 2]]
        deviation = np.sqrt(it.levels[typical])
        alpha, white = it.weights[:, typical] / deviation, it.white[:, typical] / deviation

        # A scale or a ridge's entry changes the squared distance of two rows by 2 (a − a')(b − b').
        a = np.concatenate([it.places[:, :d], it.places[:, d:].repeat(d, axis=1)], axis=1)
        b = np.concatenate([it.places[:, :d], *[self.Z] * len(self.kernel.ridges)], axis=1)
        S = it.slopes * alpha
        metric = 2 * (a * (b * S.sum(axis=1)[:, None] - S @ b) - b * (S @ a) + S @ (a * b))
        loads = alpha @ it.features
        trends = (it.features * loads)[:, : self.terms].reshape(n, d, -1)
        bumps = self.bump_moves * loads[self.terms :, None]
        bumps += it.features[:, self.terms :, None] * (alpha[:, None, None] * self.bump_moves).sum(axis=0)
        columns = (
            metric[:, :d],
            trends.sum(axis=2),
            -(trends @ np.arange(trends.shape[2])) * np.exp(self.kernel.decays),
            metric[:, d:],
            bumps.reshape(n, -1),
            -(2**0.5) / deviation * self.bend_moves[0][:, typical, None],
            (it.noises * alpha)[:, None],
        )
        effects = it.whitener @ np.concatenate(columns, axis=1)
        return effects - white[:, None] * (white @ effects / (n - 1))  # The level takes up this part.


def likeliest(design: Design, kernel: Kernel, evaluations: int) -> tuple[Process, int]:
    """The process near the mode of the kernel's posterior, and how many were tried.

    A link is dropped if it bends within the noise, or if its bend lies within its own doubt of 0.
    """
    process, used, information = _descend(design, kernel, evaluations)
    kernel = process.kernel
    turn = np.median(process.noises) * (process.bends**2 * process.levels) @ design.emphases
    if turn > _MOST_TURN**2 or (
        kernel.link == "bent"
        and kernel.bend[0] ** 2 < 3 * np.linalg.pinv(information, hermitian=True)[-2, -2]
    ):
        process, more, _ = _descend(design, kernel._replace(link="none", bend=np.zeros(1)), evaluations // 2)
        used += more
    return process, used


def _descend(design: Design, kernel: Kernel, evaluations: int) -> tuple[Process, int, Floats]:
    process, (low, high) = Process(design, kernel), kernel.limits()
    penalty, slopes, curvature = kernel.prior()
    value, damping, used, information = process.deviance + penalty, 1.0, 1, curvature
    while used < evaluations:
        derivatives, vector = Derivatives(process), process.kernel.vector()
        gradient, effects = derivatives.gradient() + slopes, derivatives.effects()
        information, stiffness = 0.5 * effects.T @ effects + curvature, np.diag(curvature.diagonal())
        gain = 0.0
        while gain <= 0 and used < evaluations:
            _, step, failed = lapack.dposv(information + damping * stiffness, -gradient)
            promise = -step @ (gradient + 0.5 * information @ step)
            if failed or not promise > _LEAST_PROMISE:
                return process, used, information
            trial = Process(design, kernel.with_vector((vector + step).clip(low, high)))
            prior, used = trial.kernel.prior(), used + 1
            gain = value - trial.deviance - prior[0]
            damping *= 0.3 if gain > 0.6 * promise else 1.5 if gain > 0.2 * promise else 6
            if gain > 0:
                process, (_, slopes, curvature), value = trial, prior, value - gain
            else:
                damping = max(damping, 1.0)
    return process, used, information
