"""rbf-evo fit with an objective in place of data."""

from pathlib import Path

import pandas as pd

import rbf_evo

TASK = """
import rbf_evo

def cost(network, *, rng):
    x = rng.uniform(0, 1, (5, 1))
    return ((network.predict(x) - 2 * x[:, 0]) ** 2).mean()

task = rbf_evo.Objective(cost, [(0, 1)])
"""


def test_an_objective_is_fitted_extended_and_repeated(command):
    Path("my_ops.py").write_text(TASK)
    Path("task.toml").write_text('objective = "my_ops:task"\nevaluations = 150\ndepth = 24\n')
    assert command("fit --config task.toml --seed 0 --out run").status == 0
    assert command("fit --config task.toml --evaluations 400 --out run").status == 0
    history = pd.read_csv("run/history.csv")
    assert 390 < history["evaluations"].sum() <= 400 and history["cost"].equals(history["best_fitness"])
    assert command("fit --config run/config.toml --out again").status == 0
    assert Path("again/model.json").read_bytes() == Path("run/model.json").read_bytes()
    direct = rbf_evo.read_config("task.toml").evolve(seed=0, evaluations=400).best
    assert direct.predict([[0.5]]) == rbf_evo.load("run/model.json").predict([[0.5]])


def test_it_takes_data_or_an_objective_and_not_both(command):
    Path("my_ops.py").write_text(TASK)
    Path("task.toml").write_text('objective = "my_ops:task"')
    Path("wrong.toml").write_text('objective = "my_ops:cost"')
    for line, message in (
        ("fit --out run", "either DATA or"),
        ("fit houses.csv --config task.toml --out run", "either DATA or"),
        ("fit --config task.toml --target price --out run", "takes the place of data"),
        ("fit --config wrong.toml --out run", "'my_ops:cost' is not"),
    ):
        outcome = command(line)
        assert outcome.status and message in outcome.err and not Path("run").exists()
