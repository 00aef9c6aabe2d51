"""Evolve a classifier for the two spirals, print its front and draw it."""

import argparse
from pathlib import Path

import numpy as np

import rbf_evo
from rbf_evo import plot

CONFIG = rbf_evo.Config(task="classification", units=(1, 8), norm="full", validation=0, regularization=0)


def two_spirals() -> tuple[np.ndarray, np.ndarray]:
    """Wieland's 194 points (194, 2) and their classes (194,)."""
    steps = np.arange(97)
    angles, radii = steps * np.pi / 16, 6.5 * (104 - steps) / 104
    points = radii[:, None] * np.column_stack([np.sin(angles), np.cos(angles)])
    return np.vstack([points, -points]), np.repeat([0, 1], 97)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", type=Path, default=Path("output/spirals.png"), help="the picture")
    parser.add_argument("--generations", type=int, default=1000, help="at most")
    arguments = parser.parse_args()
    figure = plot.new_figure(11, 5)

    X, y = two_spirals()
    result = rbf_evo.evolve(X, y, CONFIG, seed=0, target_error=0, generations=arguments.generations)
    print(result)

    left, right = figure.subplots(1, 2)
    title = f"{result.best.n_units} units get {np.sum(result.best.predict(X) == y)} of {len(y)} points right"
    plot.surface(result.best, X, y, ax=left).set(title=title, aspect="equal", xlabel="", ylabel="")
    plot.front(result, ax=right).set(title="The best network of each size")
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(arguments.out, dpi=120)
    print(f"Wrote {arguments.out}")


if __name__ == "__main__":
    main()
