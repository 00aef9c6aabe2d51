"""The runs in fixtures/version1. With rbf_evo 0.1.0 on the path, running this file makes them again.

The data comes from whole numbers, so that it has the same bits on every machine.
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
from deap import tools

import rbf_evo
from rbf_evo import Config

FOLDER = Path(__file__).parent / "fixtures" / "version1"
SMALL = Config(units=(1, 3), population=2, offspring=2, depth=8)
GENERATIONS = 2
ROW = np.arange(160)
A, B, NOISE = ROW * 37 % 101 / 32, ROW * 53 % 89 / 32, (ROW * ROW * 7 % 23 - 11) / 64
HILL = 4 - (A - 1.5) ** 2 - (B - 1.5) ** 2 + NOISE


def shake(individual, step=0.25, *, rng):
    individual.steps = np.append(getattr(individual, "steps", []), step)
    individual.centers += step * rng.normal(size=individual.centers.shape)
    return (individual,)


def table():
    """A fenced cell, a long tail, gaps, dates, and more than 32 categories."""
    return pd.DataFrame(
        {
            "a": np.where(ROW == 7, 9999, A),
            "tail": B**4 * B**4,
            "gaps": np.where(ROW % 7 == 0, np.nan, B),
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(ROW * 3 % 160, "D")).strftime("%d/%m/%Y"),
            "town": [f"town {number % 40}" for number in ROW],
            "kind": np.where(ROW == 3, "rare", np.where(ROW % 3, "flat", "house")),
        }
    )


def runs():
    """The arguments of `evolve`, by name."""
    X = np.column_stack([A, B])
    return {
        "table": {
            "X": table(),
            "y": HILL + ROW % 40 / 32,
            "config": SMALL.replace(validation=2, norm="diagonal"),
        },
        "classes": {
            "X": X,
            "y": np.array(["low", "middle", "high"])[np.digitize(HILL, [2, 3])],
            "config": SMALL.replace(mutation=["add_unit", shake], selection=tools.selRoulette),
            "sample_weight": ROW % 4,
            "groups": ROW // 3,
        },
        "held_out": {
            "X": X[:130],
            "y": np.column_stack([HILL, A * B])[:130],
            "config": SMALL.replace(loss="robust", search_rows=100, islands=2, activation="matern"),
            "validation_data": (X[130:], np.column_stack([HILL, A * B])[130:]),
        },
    }


def write_files():
    """What the run folder was fitted with, in the working directory."""
    Path("run.toml").write_text('norm = "diagonal"\nseed = 0\n')
    frame = pd.DataFrame({"id": ROW + 1, "a": A, "town": [f"town {it % 10}" for it in ROW], "price": HILL})
    frame[:40].to_csv("data.csv", index=False)


if __name__ == "__main__":
    from rbf_evo.cli.main import main

    FOLDER.mkdir()
    os.chdir(FOLDER)
    shake.__module__, errors = "version1_runs", {}
    for name, arguments in runs().items():
        result = rbf_evo.evolve(**arguments, seed=0, generations=GENERATIONS, checkpoint=f"{name}.ckpt")
        errors[name] = result.rows[-1].training_error
    Path("training_errors.json").write_text(json.dumps(errors) + "\n")
    write_files()
    main(["fit", "data.csv", "--config", "run.toml", "--generations", "1", "--no-pictures", "--out", "run"])
    for pattern in ("**/*.lock", "run/front/*", "run/report.html", "data.csv", "run.toml"):
        for path in list(Path().glob(pattern)):
            path.unlink()
