"""First kernels, and changes to a kernel that gradients cannot make."""

from typing import Any

import numpy as np
from numpy.random import Generator

from ... import tuning
from .design import Design, radial
from .kernel import Kernel
from .likelihood import Derivatives
from .process import Process

_TRIAL_BUMPS = 60


def first_kernels(inputs: int, choices: dict[str, tuple[Any, ...]]) -> list[Kernel]:
    """Each way to take logs, with straight and curved trends. A log on one side alone needs the curves."""
    links = [link for link in choices["link"] if link != "none" or "bent" not in choices["link"]]
    return [
        Kernel.usual(inputs, choices["activation"][0], log_inputs, link, curved)
        for log_inputs in choices["log_inputs"]
        for link in links
        for curved in choices["curved"]
        if curved == choices["curved"][-1] or log_inputs == (link == "log")
    ]


def rescaled(design: Design, kernel: Kernel) -> Kernel:
    """The likeliest of some widths and noises. To wide units, a fast wave only ever looks like noise."""
    trials = [
        kernel._replace(scales=kernel.scales + step, noise=np.array([noise]))
        for step in (-1, 0, 1, 2, 3)[: 5 if len(kernel.scales) < 4 else 3]
        for noise in (-12.0, -2.0)
    ]
    return min(trials, key=lambda it: Process(design, it).surprise + it.prior()[0])


def with_ridge(design: Design, kernel: Kernel) -> Kernel:
    """With the direction added along which narrower units would raise the likelihood fastest."""
    if len(kernel.ridges) + 1 >= len(kernel.scales):
        return kernel
    process = Process(design, kernel)
    places = process.places[:, : len(kernel.scales)]
    direction = np.linalg.eigh(places.T @ Derivatives(process).by_places(places))[1][:, 0]
    ridges = np.vstack([kernel.ridges, direction * np.exp(kernel.scales)])
    return kernel._replace(ridges=ridges, scales=kernel.scales - 0.3)


def with_bump(design: Design, kernel: Kernel, rng: Generator) -> Kernel:
    """With the most useful of some trial units, which sit near the rows that the others predict worst."""
    if len(kernel.bumps) >= tuning.MOST_BUMPS:
        return kernel
    process = Process(design, kernel)
    Z, weights = process.view.Z, process.weights * np.sqrt(process.pulls)
    chances = np.linalg.norm(weights, axis=1) / np.linalg.norm(process.whitener, axis=0) + 1e-9
    centers = Z[rng.choice(len(Z), _TRIAL_BUMPS, p=chances / chances.sum())]
    centers += 0.2 * rng.normal(size=centers.shape)
    scales = rng.uniform(-0.7, 1.5, (_TRIAL_BUMPS, 1)).repeat(Z.shape[1], axis=1)
    trials = radial(kernel.activation, np.square((Z[:, None] - centers) * np.exp(scales)).sum(axis=2))[0]
    sizes = np.square(process.whitener @ trials).sum(axis=0) + 1e-9
    gains = np.square(trials.T @ weights).sum(axis=1) / sizes
    best = gains.argmax()
    bump = np.r_[centers[best], scales[best], np.log(gains[best] / sizes[best] + 1e-8)]
    return kernel._replace(bumps=np.vstack([kernel.bumps, bump]))
