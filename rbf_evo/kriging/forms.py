"""The form of a kernel: changes that gradients cannot make, and a local search over them."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from math import inf
from operator import itemgetter

import numpy as np
from numpy.random import Generator

from ..kernels.activations import radial
from .design import SAMPLE_ROWS, Design, work_of
from .evidence import criterion
from .kernel import Kernel
from .likelihood import Derivatives, likeliest
from .process import Process

MOST_BUMPS, _TRIAL_BUMPS = 8, 60
#: The evaluations of the likelihood that screen a first kernel, and those of one fit of a kernel's numbers.
_SCREEN, _FIT, _MOST_EVALUATIONS = 8, 21, 600
#: Those in which a part of the rows refits a kernel.
REFIT = 10
#: Another round of changes is earned if the criterion falls by this much.
_GAIN = 0.05
#: A form is as good as the best if its log marginal likelihood is within this of it.
_NEAR = 3.0
#: Rows are crowded if thinning leaves no more than this fraction, and exact enough for that to matter if most
#: predict each other to the second fraction of the target's deviation.
_CROWDED, _CLOSE = 0.67, 0.03
#: The work that one kriging network may cost unasked. It grows with the cube of the rows.
_MOST_WORK = 8e9


def is_affordable(rows: int, inputs: int) -> bool:
    """Whether a usual local search on that many training rows costs at most _MOST_WORK."""
    return 60 * work_of(min(rows, SAMPLE_ROWS), inputs) + 8 * work_of(rows, inputs) <= _MOST_WORK


def best_kernels(design: Design) -> tuple[list[Kernel], float]:
    """The best kernel and any of other forms that are as good, and the work that it took to find them.

    A crowd of exact rows rules the likelihood, and may suit the kernel to one spot. So the thinned rows get
    a search of their own, and the kernels that predict left-out rows best win.
    """
    (kernels, work), sample = _search(design), design.sample
    misses = Process(sample, kernels[0]).left_out_misses
    if np.median(np.abs(misses)) > _CLOSE or len(design.thinned.rows) > _CROWDED * len(design.rows):
        return kernels, work
    others, more = _search(design.thinned)
    if np.linalg.norm(Process(sample, others[0]).left_out_misses) < np.linalg.norm(misses):
        kernels = [it._replace(thinned=True) for it in others]
    return kernels, work + more


def _search(design: Design) -> tuple[list[Kernel], float]:
    """Each way to take logs gets a short fit. Then, in each round, every single change to the best so far is
    fitted, until a round gains next to nothing."""
    sample, rng, used = design.sample, np.random.default_rng(0), 0
    found: dict[tuple[object, ...], tuple[float, Kernel]] = {}

    def fit(kernels: Iterable[Kernel], evaluations: int) -> tuple[float, Kernel]:
        nonlocal used
        for kernel in kernels:
            process, more = likeliest(sample, kernel, evaluations)
            used, value, form = used + more + 2, criterion(process), process.kernel.form
            if value < found.get(form, (inf,))[0]:
                found[form] = value, process.kernel
        return min(found.values(), key=itemgetter(0))

    (lowest, best), before = fit([fit(_first_kernels(sample), _SCREEN)[1]], _FIT), inf
    while used < _MOST_EVALUATIONS and lowest < before - _GAIN:
        before, (lowest, best) = lowest, fit(_changed(sample, best, rng), _FIT)
    close = [it for it in found.values() if it[0] <= lowest + _NEAR / len(sample.rows)]
    return [kernel for _, kernel in sorted(close, key=itemgetter(0))], used * sample.work


def _first_kernels(design: Design) -> Iterator[Kernel]:
    choices, d = design.choices, design.rows.X.shape[1]
    links = [link for link in choices["link"] if link != "none" or "bent" not in choices["link"]]
    for log_inputs, link, curved in product(choices["log_inputs"], links, choices["curved"]):
        kernel = Kernel.usual(d, choices["activation"][0], log_inputs, link, curved)
        if curved:
            yield kernel
        elif not choices["curved"][-1] or log_inputs == (link == "log"):  # One log alone needs the curves.
            yield _rescaled(design, kernel)


def refitted(design: Design, kernel: Kernel, evaluations: int) -> tuple[Kernel, float]:
    """With its numbers fitted to the rows, in fewer evaluations as each gets dearer; and the work done."""
    design = design.thinned if kernel.thinned else design
    evaluations = max(2, round(evaluations * min(1, design.sample.work / design.work) ** 0.5))
    process, used = likeliest(design.sample if design.is_field else design, kernel, evaluations)
    return process.kernel, used * design.work


def _changed(design: Design, kernel: Kernel, rng: Generator) -> Iterator[Kernel]:
    """The kernel with each single change of form, those that gain most often first."""
    for add in (with_ridge, partial(with_bump, rng=rng)):
        if (larger := add(design, kernel)) is not kernel:
            yield larger
    for gene, values in design.choices.items():
        yield from (
            kernel._replace(**{gene: it}) for it in values if it not in (getattr(kernel, gene), "none")
        )


def _rescaled(design: Design, kernel: Kernel) -> Kernel:
    """The likeliest of some widths and noises. To wide units, a fast wave only ever looks like noise."""
    trials = [
        kernel._replace(scales=kernel.scales + step, noise=np.array([noise]))
        for step in (-1, 0, 1, 2, 3)[: 5 if len(kernel.scales) < 4 else 3]
        for noise in (-12.0, -2.0)
    ]
    return min(trials, key=lambda it: Process(design, it).deviance + it.prior()[0])


def with_ridge(design: Design, kernel: Kernel) -> Kernel:
    """With the direction added along which narrower units would raise the likelihood fastest."""
    if not design.ridges or len(kernel.ridges) + 1 >= len(kernel.scales):
        return kernel
    process = Process(design, kernel)
    places = process.places[:, : len(kernel.scales)]
    direction = np.linalg.eigh(places.T @ Derivatives(process).by_places(places))[1][:, 0]
    ridges = np.vstack([kernel.ridges, direction * np.exp(kernel.scales)])
    return kernel._replace(ridges=ridges, scales=kernel.scales - 0.3)


def with_bump(design: Design, kernel: Kernel, rng: Generator) -> Kernel:
    """With the most useful of some trial units, which sit near the rows that the others predict worst."""
    if len(kernel.bumps) >= MOST_BUMPS:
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
