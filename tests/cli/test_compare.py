from pathlib import Path

import pandas as pd


def test_a_study_of_several_files_is_written_and_resumed(command):
    houses = pd.read_csv("houses.csv")
    houses.assign(price=houses["price"] * 2).to_csv("=dear.csv", index=False)
    Path("grouped.toml").write_text(Path("small.toml").read_text() + 'groups = "noise"\nvalidation = 0\n')
    line = (
        "compare houses.csv =dear.csv small.toml grouped.toml --seeds 2 --evaluations 8 --metric r2 --out s"
    )
    first = command(line + " --plot ranks.svg")
    assert first.status == 0 and "mean rank" in first.out and "Friedman" in first.err
    assert "clique" in Path("ranks.svg").read_text()
    runs = pd.read_csv("s/runs.csv")
    assert runs["problem"].tolist() == ["houses"] * 4 + ["'=dear"] * 4
    assert runs["evaluations"].max() == 8 and runs["score"].max() <= 1
    assert set(pd.read_csv("s/operators.csv")["config"]) == {"small", "grouped"}
    assert command(line).out == first.out  # Even the seconds, so nothing ran again.
    assert "is of another study" in command(line.replace("8", "9")).err
