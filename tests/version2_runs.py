"""What is stored in fixtures/version2. With the release that wrote model 2, checkpoint 2 and study 1 on the
path, running this file makes it again.

The data comes from whole numbers, so that it has the same bits on every machine.
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import version1_runs as first
from sklearn.linear_model import Ridge

import rbf_evo
from rbf_evo import Config

FOLDER = Path(__file__).parent / "fixtures" / "version2"
GENERATIONS = 2
NEW = np.arange(160, 1160)


def cost(network, *, rng):
    states = rng.uniform(-1, 1, (10, 1))
    return np.mean((network.predict(states) - np.abs(states[:, 0])) ** 2)


TASK = rbf_evo.Objective(cost, inputs=[(-1, 1)])


def runs(row=first.ROW):
    """The arguments of `evolve`, by name. The two designs were kriged."""
    a, b, y = first.hill(row)
    few, X = slice(24) if len(row) == len(first.ROW) else slice(None), 1 + np.column_stack([a, b])
    skewed = (1 + a) ** 3 * (1 + row % 5) * (1 + y / 16)
    return first.runs(row) | {
        "skewed": {
            "X": first.table(row),
            "y": np.where(row == 11, -9999, skewed),
            "config": Config(units=(1, 3), population=4, depth=8, validation=2, mutation="change_loss"),
        },
        "exact": {"X": X[few], "y": (X[:, 0] ** 2 / (1 + X[:, 1]))[few], "config": Config()},
        "noisy": {"X": X[few], "y": y[few], "config": Config(population=3, offspring=2)},
        "objective": {"X": TASK, "config": Config(units=(1, 2), depth=24)},
    }


def error_on_new_rows(name, network):
    """An RMSE, a log loss or the cost."""
    if name == "objective":
        return float(np.mean([cost(network, rng=np.random.default_rng(seed)) for seed in range(30)]))
    new = runs(NEW)[name]
    if network.labels is None:
        return float(np.sqrt(np.mean((network.predict(new["X"]) - new["y"]) ** 2)))
    return float(-np.log(network.predict_proba(new["X"])[new["y"][:, None] == network.labels]).mean())


def answers(model, X):
    """All that a model says of some rows, as lists."""
    found = {"gradient": model.gradient(X)}
    if model.labels is not None:
        return {key: it.tolist() for key, it in (found | {"chances": model.predict_proba(X)}).items()}
    found["predict"] = model.predict(X)
    if model.uncertainty:
        found |= {"sd": model.predict(X, return_std=True)[1], "outside": 1.0 * model.outside(X)}
        found["interval"] = np.array(model.predict_interval(X))
    return {key: it.tolist() for key, it in found.items()}


def questions(name):
    """Six rows, some of them far past those of training."""
    X = runs(NEW)["table" if name == "ensemble" else name]["X"][:6]
    stretch = np.array([1, 1, 1, 2, -3, 9])
    return X.assign(a=X["a"] * stretch) if isinstance(X, pd.DataFrame) else X * stretch[:, None]


def study(folder, seeds):
    """One of each kind of problem and of entrant."""
    data = runs()
    problems = {name: (data[name]["X"], data[name]["y"]) for name in ("exact", "noisy")}
    configs = {"usual": Config(), "shaken": first.SMALL.replace(mutation=first.shake), "ridge": Ridge()}
    return rbf_evo.compare(
        problems, configs=configs, seeds=seeds, generations=1, checkpoint=folder, workers=1
    )


def write_files():
    """What the run folders were fitted with, in the working directory."""
    first.write_files()
    Path("task.toml").write_text('objective = "version2_runs:TASK"\nunits = 2\ndepth = 24\nseed = 0\n')


#: The run folders, and their commands without a budget.
COMMANDS = {
    "run": "fit data.csv --config run.toml --no-pictures --out run",
    "design_run": "fit data.csv --drop town --seed 0 --no-pictures --out design_run",
    "task_run": "fit --config task.toml --out task_run",
}


def write_all():
    from rbf_evo.cli.main import main

    FOLDER.mkdir()
    os.chdir(FOLDER)
    errors, models = {}, {}
    for name, arguments in runs().items():
        result = rbf_evo.evolve(**arguments, seed=0, generations=GENERATIONS, checkpoint=f"{name}.ckpt")
        errors[name], models[name] = error_on_new_rows(name, result.best), result.best
    del models["objective"]
    models["ensemble"] = rbf_evo.average([models["table"], models["skewed"]])
    for name, model in models.items():
        model.save(f"{name}.json")
    expected = {
        "errors": errors,
        "answers": {name: answers(it, questions(name)) for name, it in models.items()},
    }
    expected["study"] = study("study", 1).to_frame()["error"].tolist()
    Path("expected.json").write_text(json.dumps(expected) + "\n")
    write_files()
    for command in COMMANDS.values():
        main([*command.split(), "--generations", "1"])
    for pattern in ("**/*.lock", "*/front/*", "*/report.html", "data.csv", "*.toml"):
        for path in list(Path().glob(pattern)):
            path.unlink()


if __name__ == "__main__":
    import version2_runs  # Under its own name, which the stored settings hold.

    version2_runs.write_all()
