"""The package as users get it: built into a wheel, and run from elsewhere."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAM = """
import numpy as np, rbf_evo
X = np.random.default_rng(0).normal(size=(60, 2))
result = rbf_evo.evolve(X, np.sin(X[:, 0]), rbf_evo.Config(validation=5), seed=0, generations=1)
print(rbf_evo.__file__, result.best.predict(X).tolist())
"""
EVERYTHING_ELSE = """
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    X.flags.writeable = False
    for y in (X[:, 0], X[:, 0] > 0, np.digitize(X[:, 0], [-1, 1]).astype(str)):
        for method in ("levenberg_marquardt", "descent", "three_step"):
            network = rbf_evo.train(X, y, rbf_evo.Config(units=3, activation="matern", depth=2), method)
            network.gradient(np.asfortranarray(X))
assert not compiled.buffer
"""


def test_a_wheel_runs_the_same_compiles_once_and_needs_no_writable_install(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "rbf_evo", source / "rbf_evo", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    zipfile.ZipFile(next(source.glob("dist/*.whl"))).extractall(site)
    assert (site / "rbf_evo" / "py.typed").exists()
    (site / "rbf_evo" / "kernels" / "__pycache__").touch()  # A file in the cache's place stops even root.

    def run(program, path):
        variables = os.environ | {"PYTHONPATH": str(path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        variables.pop("NUMBA_CACHE_DIR", None)
        done = subprocess.run(
            [sys.executable, "-c", program], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return *done.stdout.split(" ", 1), done.stderr

    place, predictions, messages = run(PROGRAM, site)
    assert place.startswith(str(site)) and messages.count("compiling") == 1
    assert run(PROGRAM + EVERYTHING_ELSE, site) == (place, predictions, "")
    assert run(PROGRAM, ROOT)[1] == predictions
