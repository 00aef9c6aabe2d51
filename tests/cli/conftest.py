import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from rbf_evo.cli.main import main

SMALL = "units = [1, 4]\npopulation = 3\noffspring = 2\ndepth = 10\nworkers = 1\n"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def houses(tmp_path, monkeypatch, rng):
    """The table in houses.csv, in a working directory that also has small.toml."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"area": rng.uniform(30, 120, 60).round(1), "town": ["Brno", "Plzeň"] * 30})
    table["noise"] = rng.normal(size=60).round(2)
    table["price"] = (table["area"] * np.where(table["town"] == "Brno", 4, 5) + rng.normal(size=60)).round(2)
    table.to_csv("houses.csv", index=False)
    (tmp_path / "small.toml").write_text(SMALL)
    yield table
    sys.modules.pop("my_ops", None)


@pytest.fixture
def command(houses, capsys):
    def run(line):
        return Outcome(main(line.split()), *capsys.readouterr())

    return run


@pytest.fixture
def fit(command):
    """A quick fit into run/. Later options win over the ones here."""

    def run(options="", data="houses.csv"):
        return command(f"fit {data} --config small.toml --generations 1 --no-pictures --out run {options}")

    return run
