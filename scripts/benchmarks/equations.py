"""Equations with known solutions, against a tanh network of the same size in the same time."""

import runpy
from pathlib import Path

import numpy as np
from scipy import special
from scipy.stats import gmean
from tables import markdown, timed
from tanh_network import TanhNetwork

from rbf_evo import Config, Equation, Objective, evolve

UNITS, SECONDS, SEEDS = 40, 10, (0, 1, 2)
#: By the inputs: about as many parameters as the units have, which is 122, 243 and 404.
WIDTHS = {1: (10, 9), 2: (14, 13), 3: (18, 17)}


def on_faces(box, solution, faces=None):
    faces = faces or [(axis, side) for axis in range(len(box)) for side in (0, 1)]
    boxes = ([(it[side],) * 2 if k == axis else it for k, it in enumerate(box)] for axis, side in faces)
    return [(it, lambda x, u: u - solution(x)) for it in boxes]


def airy():
    box, solution = [(-12, 2)], lambda x: special.airy(x[:, 0])[0]
    return box, solution, [(box, lambda x, u, d2u: d2u[:, 0, 0] - x[:, 0] * u), *on_faces(box, solution)]


def heat():
    def solution(x):
        return sum(
            np.exp(-0.1 * (k * np.pi) ** 2 * x[:, 1]) * np.sin(k * np.pi * x[:, 0]) / k for k in (1, 3, 4)
        )

    box = [(0, 1), (0, 1)]
    starts = on_faces(box, solution, [(1, 0), (0, 0), (0, 1)])
    return box, solution, [(box, lambda du, d2u: du[:, 1] - 0.1 * d2u[:, 0, 0]), *starts]


def layer():
    """A flow along the first input, with a thin layer where it leaves."""

    def solution(x):
        slow, fast = 20 + np.array([-1, 1]) * np.hypot(20, np.pi)
        return np.sin(np.pi * x[:, 1]) * (np.exp(slow * x[:, 0]) - np.exp(slow + fast * (x[:, 0] - 1)))

    box = [(0, 1), (0, 1)]
    return (
        box,
        solution,
        [(box, lambda du, d2u: du[:, 0] - np.einsum("nkk->n", d2u) / 40), *on_faces(box, solution)],
    )


def liouville():
    def solution(x):
        z = x[:, 0] + 1j * x[:, 1]
        return np.log(8 * np.abs(1 + 0.3 * z) ** 2 / (1 + np.abs(z + 0.15 * z**2) ** 2) ** 2)

    box = [(0.2, 2), (0.2, 2)]
    return (
        box,
        solution,
        [(box, lambda u, d2u: np.einsum("nkk->n", d2u) + np.exp(u)), *on_faces(box, solution)],
    )


def charges():
    """Laplace's equation in a cube, with two charges just outside."""

    def solution(x):
        return sum(
            q / np.linalg.norm(x - at, axis=1) for q, at in ((1, [1.3, 0.4, 0.5]), (-2, [0.2, -0.4, 1.2]))
        )

    box = [(0, 1)] * 3
    return box, solution, [(box, lambda d2u: np.einsum("nkk->n", d2u) / 10), *on_faces(box, solution)]


def problems(folder):
    """The four that the defaults were found on, and then the others."""
    given = runpy.run_path(str(Path(folder, "exact.py")))["EQUATIONS"]
    return given | {it.__name__: it() for it in (airy, heat, layer, liouville, charges)}


def one_run(folder, name, seed):
    box, solution, equations = problems(folder)[name]
    objective, config = Objective([Equation(*it) for it in equations], box), Config(units=(1, UNITS))
    evolve(
        objective, config=Config(units=2, depth=1), generations=0, workers=1
    )  # Loads the compiled kernels.
    ours, seconds = timed(
        lambda: evolve(objective, config=config, seed=seed, max_time=SECONDS, workers=1).best
    )
    peer = TanhNetwork(box, WIDTHS[len(box)], seed).solve(equations, seconds)
    X = np.random.default_rng(0).uniform(*np.transpose(box), (10_000, len(box)))
    return [np.linalg.norm(it.predict(X) - solution(X)) / np.linalg.norm(solution(X)) for it in (ours, peer)]


def measure(options):
    names = list(problems(options.data))
    runs = [(options.data, name, seed) for name in names for seed in SEEDS]
    errors = gmean(np.reshape(options.map(one_run, *zip(*runs, strict=True)), (len(names), -1, 2)), axis=1)
    rows = [[name, ours, peer, ours / peer] for name, (ours, peer) in zip(names, errors, strict=True)]
    for label, part in (("first four", rows[:4]), ("others", rows[4 : len(names)])):
        rows.append([f"**geometric mean, {label}**", None, None, float(gmean([it[3] for it in part]))])
    return {"equations": markdown(["equation", "rbf_evo", "tanh network", "ratio"], rows)}
