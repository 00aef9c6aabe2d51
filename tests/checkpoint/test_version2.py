"""What the release with model 2, checkpoint 2 and study 1 stored opens whole and goes on."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import version2_runs as old

import rbf_evo
from rbf_evo import evolve
from rbf_evo.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore:column .* has")
EXPECTED = json.loads((old.FOLDER / "expected.json").read_text())
BYTECODE = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="It has a digest of bytecode.")
RUNS = ["table", "held_out", "skewed", "exact", "noisy"]
RUNS += [pytest.param(name, marks=BYTECODE) for name in ("classes", "objective")]


def arguments(name, folder):
    return old.runs()[name] | {"checkpoint": shutil.copy(old.FOLDER / f"{name}.ckpt", folder)}


@pytest.mark.parametrize("name", EXPECTED["answers"])
def test_a_model_answers_as_it_did_and_is_saved_as_it_was(name, tmp_path):
    model = rbf_evo.load(old.FOLDER / f"{name}.json")
    found = old.answers(model, old.questions(name))
    assert found.keys() == EXPECTED["answers"][name].keys()
    for key, values in EXPECTED["answers"][name].items():
        np.testing.assert_allclose(found[key], values, rtol=1e-5, atol=1e-8, err_msg=key)
    model.save(tmp_path / "again.json")
    new, was = (json.loads(it.read_text()) for it in (tmp_path / "again.json", old.FOLDER / f"{name}.json"))
    for network in new.get("members", [new]):
        assert set(network["target"].pop("ceiling")) == {np.finfo(float).max}
    assert new == was | {"version": 3, "checksum": new["checksum"]}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_keeps_its_history_and_goes_on_no_worse(name, tmp_path):
    call = arguments(name, tmp_path)
    before, limit = Path(call["checkpoint"]).read_bytes(), 1.1 * max(EXPECTED["errors"][name], 1e-4)
    opened = evolve(**call, generations=old.GENERATIONS)
    assert (len(opened.logbook), opened.seed) == (old.GENERATIONS + 1, 0)
    assert Path(call["checkpoint"]).read_bytes() == before
    assert old.error_on_new_rows(name, opened.best) < limit

    evolve(**call, generations=3)
    longer = evolve(**call, generations=4)
    assert longer.logbook.select("best")[:3] == opened.logbook.select("best")
    assert list(longer.logbook) == list(evolve(**arguments(name, tmp_path), generations=4).logbook)
    assert old.error_on_new_rows(name, longer.best) < limit


@pytest.mark.parametrize("name", ["table", "skewed", "held_out"])
def test_each_stored_network_has_the_error_that_was_measured(name, tmp_path):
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
    assert len(checked) > 2


def test_another_run_is_still_refused(tmp_path):
    call = arguments("exact", tmp_path)
    for changes, message in [
        ({"y": call["y"] + 1}, "the values of y differ$"),
        ({"config": call["config"].replace(depth=9)}, "depth was None and is now 9"),
    ]:
        with pytest.raises(ValueError, match=f"is of another run: .*{message}"):
            evolve(**call | changes, generations=3)


@pytest.mark.parametrize("own_config", [False, True])
@pytest.mark.parametrize("name", ["run", "design_run", pytest.param("task_run", marks=BYTECODE)])
def test_a_run_folder_goes_on(name, own_config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(old.FOLDER / name, name)
    old.write_files()
    history, command = pd.read_csv(f"{name}/history.csv"), old.COMMANDS[name].split()
    if own_config:
        command = ["fit", *["data.csv"] * (name != "task_run"), "--config", f"{name}/config.toml"]
        command += ["--no-pictures", "--out", name]
    assert main([*command, "--generations", "3"]) == 0
    longer = pd.read_csv(f"{name}/history.csv")
    assert len(longer) == 4
    pd.testing.assert_series_equal(longer["best_fitness"][:2], history["best_fitness"])


@BYTECODE
def test_a_study_keeps_its_runs_and_takes_more(tmp_path):
    folder = shutil.copytree(old.FOLDER / "study", tmp_path / "study")
    runs = old.study(folder, 2).to_frame()
    assert runs["error"][runs["seed"] == 0].tolist() == EXPECTED["study"]
    assert len(runs) == 12
