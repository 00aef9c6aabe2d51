import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import rbf_evo


def output(program, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.check_output([sys.executable, "-Pc", program], env=environment | variables, text=True)


def test_without_the_compiler_a_model_predicts_and_a_fit_names_the_cause():
    path = Path(__file__).parents[1] / "fixtures" / "model_v1.json"
    program = f"""
import numpy as np, rbf_evo
rbf_evo.load({str(path)!r})
network = rbf_evo.RBFNetwork([[0.0]], [1.0], [[1.0]], [[1.0]])
print(network.predict(np.arange(-3.0, 30)[:, None]).ravel().tolist())
try:
    rbf_evo.evolve(np.arange(20.0)[:, None], np.arange(20.0), rbf_evo.Config(validation=5))
except RuntimeError as error:
    print(error)
"""
    predictions, message = output(program, NUMBA_DISABLE_JIT="1").splitlines()
    assert np.allclose(json.loads(predictions), np.exp(-(np.arange(-3.0, 30) ** 2)), rtol=1e-13, atol=1e-99)
    assert "unset NUMBA_DISABLE_JIT" in message


def test_an_edited_callee_is_compiled_anew_and_the_cache_is_shallow(tmp_path):
    folder = tmp_path / "mine"
    folder.mkdir()
    shutil.copy(Path(rbf_evo.__file__).parent / "kernels" / "compile.py", folder)
    (folder / "caller.py").write_text(
        "from .callee import value\nfrom .compile import kernel\n@kernel\ndef call():\n    return value()\n"
    )
    program = "from mine.caller import call; print(call(), len(call.stats.cache_hits))"
    for value, hits in [(1, 0), (1, 1), (22, 0)]:
        if not hits:
            source = f"from .compile import inner\n@inner\ndef value():\n    return {value}\n"
            (folder / "callee.py").write_text(source)
        assert output(program, PYTHONPATH=str(tmp_path)) == f"{value} {hits}\n"
    assert {path.parent for path in folder.rglob("*.nb?")} == {folder / "__pycache__"}
