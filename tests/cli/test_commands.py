import csv
import io
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbf_evo
from rbf_evo.cli.output import as_text


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def test_predictions_have_every_digit_and_every_row(fit, command, houses):
    fit("--target price,noise")
    new = houses[["town", "area"]][:5].copy()
    new.loc[2, "town"] = "Zlín"
    new.to_csv("new.csv", sep=";", index=False)
    status, out, err = command("predict run new.csv")
    header, *rows = rows_of(out)
    with pytest.warns(UserWarning):
        expected = rbf_evo.load("run/model.json").predict(new)
    assert (status, header) == (0, ["price", "noise"])
    assert np.array(rows, float).tolist() == expected.tolist()
    assert err.count("'Zlín' in row 4") == 1


@pytest.mark.parametrize(
    ("labels", "written"),
    [(("-1", "+1"), ("-1", "+1")), (("2", "4"), ("2", "4")), (("=A1", "a,b"), ("'=A1", "a,b"))],
)
def test_a_classifier_writes_labels_then_probabilities(fit, command, houses, labels, written):
    large = (houses["area"] > 75).to_numpy()
    table = houses[["area"]].assign(**{"@size": np.where(large, *labels)})
    table.to_csv("sizes.csv", index=False)
    fit("--seed 0", "sizes.csv")
    header, *rows = rows_of(command("predict run/model.json sizes.csv").out)
    assert header == ["'@size", *(f"probability_{label}" for label in sorted(labels))]
    assert np.mean([row[0] for row in rows] == np.where(large, *written)) > 0.9
    expected = rbf_evo.load("run/model.json").predict_proba(table)
    assert [list(map(float, row[1:])) for row in rows] == expected.tolist()


def test_only_formulas_get_an_apostrophe():
    for cell in ("-1", "+1", "-2.5e-3", "+", "--", "-5%", "A+", "<=50K", -1.0):
        assert as_text(cell) == cell
    for cell in ("=1", "+A1", "-1+2", "@SUM(A1)", "\t=1", "-ve"):
        assert as_text(cell) == f"'{cell}"


def test_a_network_without_names(command):
    rbf_evo.RBFNetwork([[0, 0]], [1], [[1, 1]], [[2]]).save("bare.json")
    Path("rows.csv").write_text("0,0\n1,0\n")
    header, *rows = rows_of(command("predict bare.json rows.csv").out)
    assert header == ["prediction"]
    assert np.array(rows, float).ravel() == pytest.approx([2, 2 / np.e])
    assert command("show bare.json --units").out.endswith("unit  input 0  input 1\n   1        0        0\n")


def test_show_and_export(fit, command, houses):
    fit("--seed 0")
    lines = command("show run --data houses.csv --units").out.splitlines()
    assert lines[0] == "task: regression of 'price'"
    assert ["unit", "area", "town=Plzeň", "noise"] in [line.split() for line in lines]
    assert [line.split()[1] for line in lines[-3:]] == ["'area'", "'town'", "'noise'"]
    assert (
        command(
            "export run/model.json --to c --out m.c --prefix my --precision float32 --coverage 0.8"
        ).status
        == 0
    )
    assert "void my_predict_interval(const float *x" in Path("m.c").read_text()
    assert command("export run/model.json --to python --out model.py").status == 0
    exported = runpy.run_path("model.py")["predict"](houses)
    assert exported == pytest.approx(rbf_evo.load("run/model.json").predict(houses))


def test_compare_ranks_the_configs(command):
    small = Path("small.toml").read_text()
    Path("poor.toml").write_text(small.replace("[1, 4]", "1") + "linear = false\nrefine = []\n")
    status, out, _ = command("compare houses.csv poor.toml small.toml --seeds 2 --generations 0 --plot c.png")
    assert status == 0
    assert [line.split()[0] for line in out.splitlines()] == ["config", "small", "poor"]
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "required: COMMAND"),
        ("fit houses.csv", 2, "required: --out"),
        ("fit houses.csv --out new --traget price", 2, "did you mean --target?"),
        ("fit houses.csv --out new --seed x", 2, "invalid int value"),
        ("fit nothing.csv --out new", 1, "nothing.csv: No such file"),
        ("fit houses.csv --out new --target prize", 1, "did you mean 'price'?"),
        ("fit houses.csv --out new --task regresion", 1, "did you mean 'regression'?"),
        ("fit houses.csv --out new --generations -1", 1, "generations must be"),
        ("fit houses.csv --out new --workers many", 1, "workers must be a number of threads"),
        ("fit houses.csv --out new --config houses.csv", 1, "houses.csv is not valid TOML"),
        ("fit houses.csv --out houses.csv", 1, "is a file"),
        ("predict houses.csv bare.json", 1, "not an rbf_evo model file"),
        ("predict bare.json houses.csv", 1, "it has 4 columns"),
        ("export bare.json --to pyton --out new", 1, "did you mean 'python'?"),
        ("export bare.json --to c --out bare.json", 1, "is the model itself"),
        ("compare houses.csv started.toml", 1, "cannot use initial"),
        ("compare houses.csv area.toml price.toml", 1, "price.toml has target = ['price']"),
        ("compare houses.csv area.toml --plot new/c.png", 1, "there is no folder new"),
    ],
)
def test_a_mistake_gives_one_line(command, line, status, message):
    rbf_evo.RBFNetwork([[0]], [1], [[1]], [[1]]).save("bare.json")
    Path("started.toml").write_text('initial = "bare.json"')
    for name in ("area", "price"):
        Path(f"{name}.toml").write_text(f'target = "{name}"')
    outcome = command(line)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert message in outcome.err
    assert not Path("new").exists()


def python(*arguments):
    """A new interpreter that finds this copy of the package."""
    home = Path(rbf_evo.__file__).parents[1]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, *map(str, arguments)], cwd=home, text=True, **pipes)


def test_help_imports_nothing_heavy():
    out, imports = python("-X", "importtime", "-m", "rbf_evo", "fit", "--help").communicate()
    assert "--target COLUMN" in out
    assert "numpy" not in imports


def test_predict_into_a_closed_pipe(fit, tmp_path):
    fit()
    with python(
        "-X", "importtime", "-m", "rbf_evo", "predict", tmp_path / "run", tmp_path / "houses.csv"
    ) as process:
        process.stdout.close()
        err = process.stderr.read()
    messages = [line for line in err.splitlines() if not line.startswith("import time")]
    assert (process.returncode, messages) == (141, ["rbf-evo: the output was closed before all was written"])
    assert not any(name in err for name in ("sklearn", "matplotlib", "deap", "rbf_evo.engine"))


def test_predict_gives_bands_and_names_the_rows_outside(houses, fit, command):
    fit()
    new = houses.head(4).assign(area=[70, 500, 80, 90], town=["Brno", "Brno", "Zlín", "Plzeň"], noise=0)
    new.to_csv("new.csv", index=False)
    _, out, err = command("predict run new.csv")
    assert out.splitlines()[0] == "price"
    assert "outside what the model has seen, so less sure: rows 3, 4\n" in err
    written = pd.read_csv(io.StringIO(command("predict run new.csv --std --interval 0.8 --outside").out))
    assert list(written) == ["price", "price_std", "price_low", "price_high", "outside"]
    network, known = rbf_evo.load("run/model.json"), new.drop(2)
    expected = [*network.predict(known, return_std=True), *network.predict_interval(known, 0.8), [0, 1, 0]]
    assert np.allclose(written.drop(2).T, expected)
    assert "between 0 and 1" in command("predict run new.csv --interval 90").err
