"""Every example in the manual runs, and so do the scripts."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from rbf_evo import Config
from rbf_evo.settings.operator import STAGES, built_ins

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(python|sh|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    """A page's blocks run in order as one program. One that starts with a file's name is that file."""
    steps = []
    for language, text in blocks(page):
        if name := re.match(r"# (\w+\.(?:py|toml))\n", text):
            steps.append(f"open({name[1]!r}, 'w', encoding='utf-8').write({text!r})")
        elif language == "sh":
            steps.append(f"__import__('subprocess').run(['bash', '-ec', {text!r}], check=True)")
        elif language == "python":
            steps.append(text)
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "MPLBACKEND": "agg",
    }
    run = subprocess.run(
        [sys.executable, "-c", "\n".join(steps)],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_setting_and_built_in_operator_is_documented():
    manual = "".join(
        (ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("configuration.md", "operators.md")
    )
    names = [*vars(Config()), *(name for stage in STAGES for name in built_ins(stage))]
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_the_paper_comparison_prints_its_table_and_draws_its_figure(tmp_path):
    command = [
        sys.executable,
        ROOT / "scripts" / "paper_comparison.py",
        tmp_path / "f.png",
        "--seeds=1",
        "--effort=0.02",
    ]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert len(lines) == 11 and all(line.count("%") == 4 for line in lines[2:])
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")


def test_sampling_by_expected_improvement_lowers_branins_function():
    script = runpy.run_path(str(ROOT / "scripts" / "next_sample.py"))
    values = script["minimise"](0)
    assert script["OPTIMUM"] <= values.min() < script["OPTIMUM"] + 0.01 < values[:10].min()
