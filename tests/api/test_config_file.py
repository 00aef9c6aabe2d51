import inspect
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbf_evo
from rbf_evo import Config, Operator, read_config

SMALL = "units = 2\npopulation = 2\ndepth = 5\nseed = 1\ngenerations = 2\n"


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="run.toml"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
        return name

    yield write
    sys.modules.pop("own_ops", None)


def test_a_file_gives_the_config_and_is_written_back(written):
    text = "\ufeffunits = [2, 9]\nrefine = []\n"
    text += 'mutation = ["drop_unit", {name = "add_unit", share = 2, count = 3}]\n'
    settings = read_config(written(text + 'max_time = 1.5\ndrop = 2\nseparator = "\\t"\ninitial = "a.json"'))
    assert settings.config == Config(
        units=(2, 9), refine=[], mutation=["drop_unit", Operator("add_unit", 2, count=3)]
    )
    assert settings.run == {"max_time": 1.5, "initial": [str(Path("a.json").resolve())]}
    assert settings.data == {"drop": [2], "separator": "\t"}
    assert read_config(written(settings.to_toml("copy"), "copy/run.toml")).config == settings.config
    assert 'initial = [\n    "../a.json",\n]' in settings.to_toml("copy")


def test_every_setting_and_argument_is_a_key(written):
    arguments = list(inspect.signature(rbf_evo.evolve).parameters)[3:]
    for key in [field.name for field in fields(Config)] + arguments:
        with pytest.raises(ValueError) as caught:
            read_config(written(f"{key} = 2024-01-01"))
        assert "unknown key" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("generatons = 5", "run.toml: unknown key 'generatons': did you mean 'generations'"),
        ("populaton = 5", "did you mean 'population'"),
        ('mutation = ["add_units"]', "did you mean 'add_unit'"),
        ('mutation = {name = "add_unit", cuont = 1}', "did you mean 'count'"),
        ("[search]\nunits = 3", "write its keys at the top"),
        ("units = ", "not valid TOML"),
        ("seed = 1.5", "seed must be a whole number"),
        ('header = "no"', "header takes true or false"),
        ('mutation = "absent:shake"', "put absent.py beside this file"),
        ('mutation = "broken:shake"', "cannot import 'broken': ZeroDivisionError"),
        ('callbacks = "own_ops:stopp"', "did you mean 'stop'"),
        ('callbacks = "stop"', "is written 'module:function'"),
        ('mutation = "json:shake"', "another module named 'json'"),
    ],
)
def test_mistakes_are_explained(written, text, message):
    written("def stop(generation): pass", "own_ops.py")
    written("1 / 0", "broken.py")
    written("", "json.py")
    with pytest.raises(ValueError, match=message):
        read_config(written(text))


@pytest.mark.parametrize("module", ["study/own_ops.py", "own_ops.py"])
def test_modules_are_found_beside_the_file_or_here(written, rng, module):
    written("def stop(generation):\n    return generation.number == 1", module)
    path = list(sys.path)
    settings = read_config(written(SMALL + 'callbacks = ["own_ops:stop"]', "study/run.toml"))
    result = settings.evolve(rng.normal(size=(30, 2)), rng.normal(size=30))
    assert (result.stopped, len(result.logbook), result.seed) == ("callback", 2, 1)
    assert sys.path == path


def test_weight_and_group_columns_reach_the_run(written, rng):
    table = pd.DataFrame(
        {"x": rng.normal(size=40), "w": rng.integers(1, 5, 40), "site": list("abcdefgh") * 5}
    )
    table.assign(y=np.sin(table["x"])).to_csv("data.csv", index=False)
    settings = read_config(written(SMALL + 'sample_weight = "w"\ngroups = 3'))
    data = settings.read("data.csv")
    extras = {"sample_weight": table["w"], "groups": table["site"]}
    direct = rbf_evo.evolve(data.X, data.y, settings.config, seed=1, generations=2, **extras)
    network = settings.fit(data).best
    assert network.columns.layout.roles == ("input", "dropped", "dropped", "target")
    assert network.predict(table).tolist() == direct.best.predict(table).tolist()


def test_workers_may_be_a_scheduler(written, rng):
    from distributed import LocalCluster

    X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        settings = read_config(written(SMALL + f'workers = "{cluster.scheduler_address}"'))
        remote = settings.evolve(X, y)
        assert cluster.scheduler.n_tasks > 0
    assert remote.best.predict(X).tolist() == settings.evolve(X, y, workers=1).best.predict(X).tolist()
