import base64
import errno
import os
import re
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import rbf_evo
from rbf_evo.api.config_file import Settings
from rbf_evo.cli import report


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def same_model(first, second):
    return Path(first, "model.json").read_bytes() == Path(second, "model.json").read_bytes()


def extend_config(text):
    Path("small.toml").write_text(Path("small.toml").read_text() + text)


def test_the_folder_holds_what_was_printed(fit, houses):
    Path("run").mkdir()  # An empty folder is as good as none.
    status, out, err = fit("--target price --seed 3")
    assert status == 0
    assert "read 60 rows and 4 columns" in err
    assert "best validation error" not in err
    sizes = [int(size) for size in re.findall(r"^[* ]+(\d+) ", out, re.MULTILINE)]
    front = [rbf_evo.load(path) for path in sorted(Path("run/front").iterdir())]
    assert [network.n_units for network in front] == sizes
    assert all(network.columns.layout.roles[-1] == "target" for network in front)
    errors = rbf_evo.load("run/model.json").predict(houses) - houses["price"]
    assert f"{(errors**2).mean() ** 0.5:.4g}" == re.search(r"^\* +\d.*", out, re.MULTILINE)[0].split()[4]
    history = pd.read_csv("run/history.csv")
    assert history["generation"].tolist() == [0, 1]
    assert history["evaluations"].tolist() == [3 * 5, 2 * 5]  # On each of five folds.
    assert history["validation_error"].is_monotonic_decreasing
    assert tomllib.loads(Path("run/config.toml").read_text())["seed"] == 3


@pytest.mark.parametrize("seconds", ["0.000001", "0.05"])  # The first always ends within a generation.
def test_the_saved_config_repeats_a_run_that_a_clock_stopped(command, houses, seconds):
    houses[["price", "area", "town", "noise"]].to_csv("odd.csv", sep="#", decimal=",", index=False)
    options = f"--target 1 --drop noise --separator # --decimal , --max-time {seconds} --no-pictures"
    assert command(f"fit odd.csv --config small.toml {options} --out run").status == 0
    assert command("fit odd.csv --config run/config.toml --no-pictures --out again").status == 0
    assert same_model("run", "again")
    assert rbf_evo.load("again/model.json").columns.names == ["area", "town"]


def test_extending_keeps_the_seed_and_equals_one_long_run(fit):
    fit()
    seed = tomllib.loads(Path("run/config.toml").read_text())["seed"]
    Path("run/front/units_099.json").write_text("stale")
    Path("run/front/notes.txt").write_text("mine")
    assert "resuming the run in run" in fit("--generations 3").err
    fit(f"--generations 3 --seed {seed} --out whole")
    assert same_model("run", "whole")
    assert {path.name for path in contents("run/front")} == {
        "notes.txt",
        *(path.name for path in contents("whole/front")),
    }


@pytest.mark.parametrize(
    ("options", "data", "cause"),
    [
        ("--seed 1", "houses.csv", "seed was 0 and is now 1"),
        ("--drop noise", "houses.csv", "inputs was 3 and is now 2"),
        ("--config wider.toml", "houses.csv", "units was [1, 4] and is now [1, 5]"),
        ("", "fewer.csv", "rows was 60 and is now 50"),
        ("--generations 0", "houses.csv", "already at generation 1"),
    ],
)
def test_another_run_is_refused_in_one_line(fit, houses, options, data, cause):
    houses[:50].to_csv("fewer.csv", index=False)
    Path("wider.toml").write_text(Path("small.toml").read_text().replace("4]", "5]"))
    fit("--seed 0")
    before = contents("run")
    status, out, err = fit(options, data)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err
    assert contents("run") == before


@pytest.mark.parametrize("name", ["model.json", "checkpoint"])
def test_other_files_are_left_alone(fit, name):
    Path("run").mkdir()
    Path("run", name).write_text("mine")
    status, _, err = fit()
    assert (status, err.count("\n")) == (1, 1)
    assert contents("run") == {Path("run", name): b"mine"}


def test_a_run_that_finished_while_this_one_was_reading_is_left_whole(fit, monkeypatch):
    read, theirs = Settings.read, {}

    def slowly(settings, path):
        monkeypatch.setattr(Settings, "read", read)
        assert fit("--seed 0").status == 0
        theirs.update(contents("run"))
        return read(settings, path)

    monkeypatch.setattr(Settings, "read", slowly)
    status, _, err = fit("--seed 1")
    assert (status, "seed was 0 and is now 1" in err) == (1, True)
    assert contents("run") == theirs


def test_the_folder_is_locked_until_its_last_file_is_written(fit, monkeypatch):
    def page(*arguments):
        monkeypatch.setattr(report, "page", None)
        return fit().err

    monkeypatch.setattr(report, "page", page)
    assert fit().status == 0
    assert "another run is using" in Path("run/report.html").read_text()


@pytest.mark.parametrize("lost", ["config.toml", "report.html", "history.csv", "model.json"])
def test_a_file_that_cannot_be_written_costs_no_other(fit, monkeypatch, lost):
    def replace(source, target, usual=os.replace):
        if Path(target).name == lost:
            raise OSError(errno.EBUSY, "It is busy")
        usual(source, target)

    fit("--seed 0 --out whole")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        status, out, err = fit("--seed 0")
    assert (status, "units" in out, f"could not write {lost}" in err) == (1, True, True)
    assert {it.name for it in contents("whole")} - {it.name for it in contents("run")} == {lost}
    assert fit().status == 0
    assert same_model("run", "whole")


def test_a_failing_operator_is_named_and_leaves_no_folder(fit):
    Path("my_ops.py").write_text("def shake(individual):\n    return 1 / 0\n")
    extend_config('mutation = "my_ops:shake"\ncrossover = []\n')
    status, _, err = fit()
    assert status == 1
    assert err.endswith("the mutation operator 'shake' failed with ZeroDivisionError: division by zero\n")
    assert not Path("run").exists()
    with pytest.raises(rbf_evo.OperatorError):
        fit("--traceback")


def test_ctrl_c_keeps_the_run(fit):
    fit("--seed 0 --generations 3 --out whole")
    Path("my_ops.py").write_text("def halt(g):\n    if g.number == 1:\n        raise KeyboardInterrupt\n")
    extend_config('callbacks = "my_ops:halt"\n')
    status, _, err = fit("--seed 0 --generations 3")
    assert (status, err.splitlines()[-1]) == (
        130,
        "rbf-evo: interrupted; run the same command again to resume",
    )
    assert fit("--generations 3").status == 0
    assert same_model("run", "whole")


def test_the_saved_config_finds_modules_and_files_from_anywhere(command, fit, houses, monkeypatch):
    fit("--seed 0 --out first")
    Path("study").mkdir()
    Path("study/my_ops.py").write_text("def shake(it, step):\n    it.centers += step\n    return (it,)\n")
    houses[::4].assign(area=houses["area"] + 1).to_csv("study/later.csv", index=False)
    Path("study/run.toml").write_text(
        Path("small.toml").read_text()
        + 'mutation = [{name = "my_ops:shake", share = 2, step = 0.1}]\n'
        + 'initial = "../first/model.json"\nvalidation_data = "later.csv"\n'
    )
    assert "validating on 15 rows" in fit("--config study/run.toml").err
    assert pd.read_csv("run/history.csv")["evaluations"][0] == 4
    del sys.modules["my_ops"]
    monkeypatch.chdir("run")
    assert command("fit ../houses.csv --config config.toml --no-pictures --out ../again").status == 0
    assert same_model(".", "../again")


def test_the_saved_config_names_a_file_on_another_drive_in_full(fit, houses, monkeypatch):
    def relpath(path, start=None):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    houses[::4].assign(area=houses["area"] + 1).to_csv("later.csv", index=False)
    extend_config('validation_data = "later.csv"\n')
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", relpath)
        assert fit().status == 0
    saved = tomllib.loads(Path("run/config.toml").read_text())
    assert saved["validation_data"] == str(Path("later.csv").resolve())


def test_a_run_that_its_evaluations_cut_short_repeats_on_processes(command, fit):
    Path("my_ops.py").write_text("def keep(it):\n    return (it,)\n")
    extend_config('refine = ["gradient", "my_ops:keep"]\nvalidation = 2\n')
    assert fit("--generations 9 --evaluations 12").status == 0
    assert pd.read_csv("run/history.csv")["evaluations"].tolist() == [6, 4, 2]
    again = "fit houses.csv --config run/config.toml --workers processes:1 --no-pictures --out again"
    assert command(again).status == 0
    assert same_model("run", "again")


def test_several_objectives_and_own_statistics_all_reach_the_folder(fit):
    Path("my_ops.py").write_text(
        "from deap import tools\n"
        "two = lambda it: (float(it.centers.sum()), -float(it.centers.sum()))\n"
        "stats = tools.MultiStatistics(size=tools.Statistics(len))\n"
        "stats.register('most', max)\n"
    )
    Path("small.toml").write_text(
        'units = 2\npopulation = 3\nfitness = "my_ops:two"\nstats = "my_ops:stats"\n'
    )
    status, out, _ = fit()
    assert status == 0
    assert len(contents("run/front")) == len(re.findall(r"^[* ]+2 ", out, re.MULTILINE)) > 2
    assert pd.read_csv("run/history.csv")["size_most"].tolist() == [2, 2]


def test_the_report_is_self_contained_and_keeps_text_as_text(command, houses):
    table = houses[["area", "noise"]].set_axis(["<script>$x^$", "_b\x01"], axis=1)
    table.assign(kind=["<i>" if area > 70 else "$a_$" for area in houses["area"]]).to_csv(
        "t.csv", index=False
    )
    assert command("fit t.csv --config small.toml --generations 1 --out run").status == 0
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<i>|href=|population = 10", page)
    sources = re.findall(r'src="([^"]*)"', page)
    drawings = [base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")) for source in sources]
    words = {word for svg in drawings for word in ElementTree.fromstring(svg).itertext()}
    assert len(drawings) == page.count("<figure>") >= 8
    assert {"<script>$x^$", "$a_$", "<i>"} <= words


def test_the_report_leads_with_the_model_and_quotes_no_cell(command, houses):
    table = houses.astype({"area": object}).assign(name=[f"Person {k}" for k in range(60)], pin=777_123)
    table.loc[5, "area"], table.loc[6, "town"], table.loc[7, "noise"] = "ask Olga", "Olga's farm", 9e9
    table.to_csv("t.csv", index=False)
    _, out, err = command("fit t.csv --target price --drop pin --config small.toml --generations 0 --out run")
    page = Path("run/report.html").read_text(encoding="utf-8")
    drawings = "".join(base64.b64decode(it).decode() for it in re.findall(r'base64,([^"]*)', page))
    words = re.sub(r'base64,[^"]*', "", page) + "".join(re.findall(r">([^<]*)</text>", drawings))
    assert "ask Olga" in err and "Plzeň" in words
    assert not re.search("Olga|Person|777,?123", words)
    assert (
        page.index(re.search("Expect .*", out)[0]) < page.index("of the influence") < page.index("* chosen")
    )


def test_without_matplotlib_the_report_says_how_to_get_pictures(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    status, _, err = command("fit houses.csv --config small.toml --generations 0 --out run")
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert status == 0
    assert ".[plot]" in err
    assert ".[plot]" in page
    assert "<img" not in page


def test_a_loss_and_constraints_come_from_the_command_line_and_the_config(houses, command):
    Path("my_ops.py").write_text("def upper(y, p):\n    return (y - p) * (0.9 - (y < p))\n")
    Path("aim.toml").write_text(
        Path("small.toml").read_text() + "monotone = {area = 1}\nbounds = [150, inf]\n"
    )
    first = command(
        "fit houses.csv --target price --config aim.toml --loss my_ops:upper --seed 0 --out run --no-pictures"
    )
    assert first.status == 0 and "validation upper loss" in first.out
    command("fit houses.csv --config run/config.toml --out again --no-pictures")
    assert same_model("run", "again")
    answers = rbf_evo.load("run/model.json").predict(houses)
    assert answers.min() == 150 and np.mean(houses["price"] < answers) > 0.8
