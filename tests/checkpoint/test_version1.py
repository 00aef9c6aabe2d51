"""Runs that rbf_evo 0.1.0 stored open whole and go on."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import version1_runs as old

import rbf_evo
from rbf_evo import evolve
from rbf_evo.checkpoint import snapshot
from rbf_evo.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore:column .town. has cells")  # Version 1 knew only 32.
RUNS = [
    "table",
    "held_out",
    pytest.param(
        "classes",
        marks=pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="It has a digest of bytecode."),
    ),
]


def arguments(name, folder):
    return old.runs()[name] | {"checkpoint": shutil.copy(old.FOLDER / f"{name}.ckpt", folder)}


def stored(name):
    return snapshot.read(old.FOLDER / name).document


@pytest.mark.parametrize("name", RUNS)
def test_each_stored_network_has_the_error_that_version_1_measured(name, tmp_path):
    """This holds only if the encoding, the scaling, the target and the folds are all version 1's."""
    checked = []

    def check(individuals, *, ending):
        for candidate in map(ending.candidate, individuals):
            pairs = zip(candidate.members, ending.search.folds, strict=True)
            errors = [fold.score(member).error for member, fold in pairs]
            assert ending.search.pooled.pool_errors(errors) == pytest.approx(candidate.error, rel=1e-9)
            checked.append(candidate)
        return individuals[0]

    call = arguments(name, tmp_path)
    evolve(**call | {"config": call["config"].replace(finish=check)}, generations=old.GENERATIONS)
    assert len(checked) == len(stored(f"{name}.ckpt")["hall"])


@pytest.mark.parametrize("name", RUNS)
def test_a_run_keeps_its_history_and_goes_on_no_worse(name, tmp_path):
    call, records = arguments(name, tmp_path), stored(f"{name}.ckpt")["records"]
    before = Path(call["checkpoint"]).read_bytes()
    opened = evolve(**call, generations=old.GENERATIONS)
    assert (list(opened.logbook), opened.seed) == (records, 0)
    assert Path(call["checkpoint"]).read_bytes() == before
    error = json.loads((old.FOLDER / "errors_on_new_rows.json").read_text())[name]
    assert old.error_on_new_rows(name, opened.best) < 1.1 * error

    evolve(**call, generations=4)
    assert snapshot.read(Path(call["checkpoint"])).version == snapshot.VERSION
    longer = evolve(**call, generations=6)
    assert list(longer.logbook[:3]) == records
    assert longer.logbook[-1]["best"] <= records[-1]["best"]
    assert list(longer.logbook) == list(evolve(**arguments(name, tmp_path), generations=6).logbook)
    assert old.error_on_new_rows(name, longer.best) < 1.1 * error
    longer.best.save(tmp_path / "model.json")
    assert (rbf_evo.load(tmp_path / "model.json").predict(call["X"]) == longer.best.predict(call["X"])).all()


def test_another_run_is_still_refused(tmp_path):
    def shake(individual, step=0.5, *, rng):
        return (individual,)

    shake.__module__, shake.__qualname__ = old.shake.__module__, "shake"
    table, classes = arguments("table", tmp_path), arguments("classes", tmp_path)
    for call, message in [
        (table | {"y": table["y"] + 1}, "the values of y differ$"),
        (table | {"X": table["X"].assign(a=old.A)}, "the values of X differ$"),
        (table | {"X": table["X"].drop(columns="a")}, "the list of columns was"),
        (table | {"y": table["y"][1:]}, "differ in length"),
        (table | {"seed": 1}, "seed was 0 and is now 1"),
        (table | {"config": table["config"].replace(depth=9)}, "depth was 8 and is now 9"),
        (classes | {"groups": old.ROW // 2}, "groups or validation_data differ"),
        (
            classes | {"config": classes["config"].replace(mutation=["add_unit", shake])},
            "code of shake changed",
        ),
    ]:
        with pytest.raises(ValueError, match=f"is of another run: .*{message}"):
            evolve(**call, generations=3)


@pytest.mark.parametrize("configs", [("run.toml", "old.toml"), ("old.toml", "run.toml")])
def test_a_run_folder_goes_on_by_its_first_command_or_its_own_config(configs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(old.FOLDER / "run", "run")
    shutil.copy("run/config.toml", "old.toml")
    old.write_files()
    history, before = pd.read_csv("run/history.csv"), rbf_evo.load("run/model.json")
    for generations, config in enumerate([*configs, "run/config.toml"], 2):
        assert (
            main(
                f"fit data.csv --config {config} --generations {generations} --no-pictures --out run".split()
            )
            == 0
        )
    longer, after = pd.read_csv("run/history.csv"), rbf_evo.load("run/model.json")
    assert len(longer) == 5
    pd.testing.assert_frame_equal(longer[history.columns][:2], history)
    assert after.columns.input_names == before.columns.input_names
    new = pd.DataFrame({"a": old.A[40:], "town": [f"town {it % 10}" for it in old.ROW[40:]]})
    errors = [np.std(network.predict(new) - old.HILL[40:]) for network in (before, after)]
    assert errors[1] < 1.1 * errors[0]
