import ast
import subprocess
import sys
from pathlib import Path

import rbf_evo

ROOT = Path(rbf_evo.__file__).parent
LAYERS = ["choices", "tuning", "kernels", "model", "tables", "runtime", "genome", "settings", "evolution"]
LAYERS += ["supervised", "simulated", "refine", "operators", "checkpoint", "api", "study"]
LAYERS += ["estimators", "plot", "cli", "__main__"]


def test_each_part_imports_only_from_those_before_it():
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        place = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(place):
                names = [node.module.split(".")[0]] if node.module else [alias.name for alias in node.names]
                for name in set(names) - {"__version__"}:
                    assert LAYERS.index(name) <= LAYERS.index(place[0]), f"{path} imports {name}"


def test_importing_the_package_loads_nothing_heavy():
    program = "import sys, rbf_evo; print({'numba', 'scipy', 'deap', 'sklearn', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_every_public_name_resolves():
    assert [getattr(rbf_evo, name).__name__ for name in rbf_evo.__all__] == rbf_evo.__all__
