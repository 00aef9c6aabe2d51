"""Write a GIF of the two spirals being solved, one frame for each new best network."""

import argparse
import io
from pathlib import Path

import numpy as np
from demo import CONFIG, two_spirals
from PIL import Image

import rbf_evo
from rbf_evo import plot

MOST_FRAMES = 12  # At about 30 kB each.


def frame(generation: int, network: rbf_evo.RBFNetwork, X: np.ndarray, y: np.ndarray) -> Image.Image:
    figure = plot.new_figure(4, 4.25)
    ax = plot.surface(network, X, y, ax=figure.subplots())
    ax.get_legend().remove()
    ax.set(aspect="equal", xticks=[], yticks=[], xlabel="", ylabel="")
    right = np.sum(network.predict(X) == y)
    ax.set_title(f"generation {generation}: {network.n_units} units, {right} of {len(y)} right", size=11)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return Image.open(file).convert("RGB").quantize(160, Image.Quantize.MAXCOVERAGE, kmeans=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", type=Path, default=Path("docs/images/spirals.gif"), help="the GIF")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--generations", type=int, default=1000, help="at most")
    arguments = parser.parse_args()

    X, y = two_spirals()
    steps: list[tuple[int, rbf_evo.RBFNetwork]] = []
    errors = [np.inf]

    def keep_improvement(generation: rbf_evo.Generation) -> None:
        network = min([generation.best, *generation.population], key=lambda it: np.sum(it.predict(X) != y))
        if (error := np.sum(network.predict(X) != y)) < errors[-1]:
            errors.append(error)
            steps.append((generation.number, network.with_arrays()))

    # With a short local search the first generation is poor, and there is something to watch.
    config = CONFIG.replace(units=8, depth=12, rounds=1)
    limits = {"target_error": 0, "generations": arguments.generations}
    rbf_evo.evolve(X, y, config, seed=arguments.seed, callbacks=[keep_improvement], **limits)

    chosen = np.unique(np.linspace(0, len(steps) - 1, MOST_FRAMES).round().astype(int))
    first, *rest = (frame(*steps[place], X, y) for place in chosen)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    first.save(arguments.out, save_all=True, append_images=rest, duration=[600] * len(rest) + [3000], loop=0)
    size = arguments.out.stat().st_size / 1000
    print(f"Wrote {arguments.out}: {len(chosen)} frames, {size:.0f} kB, {errors[-1]} points wrong at the end")


if __name__ == "__main__":
    main()
