"""Evolve a controller that swings a pendulum up, animate it, and export it to C."""

import argparse
import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import rbf_evo


def swing(network: rbf_evo.RBFNetwork, angle: float) -> tuple[float, list[float]]:
    """The cost of ten seconds from rest, and the angles from upright. The motor is too weak to just lift."""
    speed, cost, angles = 0.0, 0.0, []
    for _ in range(200):
        (push,) = network.predict(np.array([[math.cos(angle), math.sin(angle), speed]]))
        torque = 2 * min(max(push, -1), 1)
        cost += math.remainder(angle, math.tau) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
        speed = min(max(speed + 0.05 * (15 * math.sin(angle) + 3 * torque), -8), 8)
        angle += 0.05 * speed
        angles.append(angle)
    return cost, angles


def cost(network: rbf_evo.RBFNetwork, *, rng: np.random.Generator) -> float:
    return swing(network, rng.uniform(-math.pi, math.pi))[0]


def frame(angle: float) -> Image.Image:
    image, tip = Image.new("L", (200, 200), "white"), (100 + 80 * math.sin(angle), 100 - 80 * math.cos(angle))
    ImageDraw.Draw(image).line([(100, 100), tip], "gray", 5)
    ImageDraw.Draw(image).ellipse([tip[0] - 10, tip[1] - 10, tip[0] + 10, tip[1] + 10], "black")
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets pendulum.gif and pendulum.c")
    parser.add_argument("--evaluations", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    task = rbf_evo.Objective(cost, inputs=[(-1, 1), (-1, 1), (-8, 8)])
    result = rbf_evo.evolve(task, seed=arguments.seed, evaluations=arguments.evaluations)
    print(result)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    angles = swing(result.best, math.pi - 0.1)[1]
    first, *rest = map(frame, angles)
    first.save(arguments.folder / "pendulum.gif", save_all=True, append_images=rest, duration=50, loop=0)
    result.best.export(arguments.folder / "pendulum.c", "c")
    print(
        f"From hanging, it ends {abs(math.degrees(math.remainder(angles[-1], math.tau))):.0f}° from upright."
    )


if __name__ == "__main__":
    main()
