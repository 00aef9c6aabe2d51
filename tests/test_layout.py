import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import rbf_evo

ROOT = Path(rbf_evo.__file__).parent
LAYERS = ["choices", "kernels", "model", "tables", "runtime", "genome", "settings", "evolution", "data"]
LAYERS += ["aims", "kriging", "problems", "finishing", "searches", "refine", "operators", "checkpoint", "api"]
LAYERS += ["study", "estimators", "plot", "cli", "__main__"]


def imports():
    """For each module, those of the package that it imports anywhere, for types alone too."""
    paths = {it.relative_to(ROOT).with_suffix("").parts: it for it in ROOT.rglob("*.py")}
    names = {place[:-1] if place[-1] == "__init__" else place: place for place in paths}
    graph = {name: set() for name in names if name}
    for name, found in graph.items():
        for node in ast.walk(ast.parse(paths[names[name]].read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                home = names[name][: -node.level] + tuple(node.module.split(".") if node.module else ())
                found |= {(*home, it.name) if (*home, it.name) in names else home for it in node.names} - {()}
    return graph


def test_each_part_imports_only_from_those_before_it():
    for module, others in imports().items():
        assert [it for it in others if LAYERS.index(it[0]) > LAYERS.index(module[0])] == [], module


def test_no_imports_run_in_a_circle():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_importing_the_package_loads_nothing_heavy():
    program = "import sys, rbf_evo; print({'numba', 'scipy', 'deap', 'sklearn', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_every_public_name_resolves():
    assert [getattr(rbf_evo, name).__name__ for name in rbf_evo.__all__] == rbf_evo.__all__
