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


def hill(row):
    """Two inputs, and a noisy target."""
    a, b = row * 37 % 101 / 32, row * 53 % 89 / 32
    return a, b, 4 - (a - 1.5) ** 2 - (b - 1.5) ** 2 + (row * row * 7 % 23 - 11) / 64


A, B, HILL = hill(ROW)


def shake(individual, step=0.25, *, rng):
    individual.steps = np.append(getattr(individual, "steps", []), step)
    individual.centers += step * rng.normal(size=individual.centers.shape)
    return (individual,)


def table(row):
    """a fenced cell, a long tail, gaps, dates, and more than 32 categories."""
    a, b, _ = hill(row)
    return pd.DataFrame(
        {
            "a": np.where(row == 7, 9999, a),
            "tail": b**4 * b**4,
            "gaps": np.where(row % 7 == 0, np.nan, b),
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(row * 3 % 160, "D")).strftime("%d/%m/%Y"),
            "town": [f"town {number % 40}" for number in row],
            "kind": np.where(row == 3, "rare", np.where(row % 3, "flat", "house")),
        }
    )


def runs(row=ROW):
    """The arguments of `evolve`, by name."""
    a, b, y = hill(row)
    X = np.column_stack([a, b])
    return {
        "table": {
            "X": table(row),
            "y": y + row % 40 / 32,
            "config": SMALL.replace(validation=2, norm="diagonal"),
        },
        "classes": {
            "X": X,
            "y": np.array(["low", "middle", "high"])[np.digitize(y, [2, 3])],
            "config": SMALL.replace(mutation=["add_unit", shake], selection=tools.selRoulette),
            "sample_weight": row % 4,
            "groups": row // 3,
        },
        "held_out": {
            "X": X[:130],
            "y": np.column_stack([y, a * b])[:130],
            "config": SMALL.replace(loss="robust", search_rows=100, islands=2, activation="matern"),
            "validation_data": (X[130:], np.column_stack([y, a * b])[130:]),
        },
    }


def error_on_new_rows(name, network):
    """An RMSE, or a log loss."""
    new = runs(np.arange(160, 1160))[name]
    if network.labels is None:
        return float(np.sqrt(np.mean((network.predict(new["X"]) - new["y"]) ** 2)))
    return float(-np.log(network.predict_proba(new["X"])[new["y"][:, None] == network.labels]).mean())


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
        errors[name] = error_on_new_rows(name, result.best)
    Path("errors_on_new_rows.json").write_text(json.dumps(errors) + "\n")
    write_files()
    main(["fit", "data.csv", "--config", "run.toml", "--generations", "1", "--no-pictures", "--out", "run"])
    for pattern in ("**/*.lock", "run/front/*", "run/report.html", "data.csv", "run.toml"):
        for path in list(Path().glob(pattern)):
            path.unlink()
