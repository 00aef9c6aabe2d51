import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT = str(Path(__file__).parents[1] / "scripts" / "mackey_glass.py")


def test_the_series_obeys_its_equation():
    x = runpy.run_path(SCRIPT)["mackey_glass"](200)
    slopes = (8 * (x[20:-1] - x[18:-3]) - (x[21:] - x[17:-4])) / 12
    assert slopes == pytest.approx(0.2 * x[2:-19] / (1 + x[2:-19] ** 10) - 0.1 * x[19:-2], abs=3e-4)


def test_a_network_running_free_beats_a_linear_model(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [SCRIPT, str(tmp_path / "f.png"), "--units=10"])
    runpy.run_path(SCRIPT, run_name="__main__")
    lines = capsys.readouterr().out.splitlines()[1:]
    ours, linear = np.array([[float(it.split()[-1]) for it in line.split(",")] for line in lines])
    assert (ours[:2] < linear[:2] / 3).all()
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")
