import numpy as np
import pytest
from samples import QUICK
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, mean_squared_error

from rbf_evo import Operator, compare
from rbf_evo.study import schedule

BRIEF = {"seeds": 2, "generations": 1, "workers": 1}
CONFIGS = {"rbf": QUICK.replace(fitness="error"), "ridge": Ridge()}


@pytest.fixture
def made(monkeypatch):
    """The runs that are made. The user interrupts the one whose name and seed are in `made.fatal`."""

    class Made(list):
        fatal = None

    def run_one(contest, name, seed, limits):
        if (name, seed) == made.fatal:
            raise KeyboardInterrupt
        made.append((name, seed))
        return usual(contest, name, seed, limits)

    made, usual = Made(), schedule.run_one
    monkeypatch.setattr(schedule, "run_one", run_one)
    return made


def shaker(step):
    def shake(individual, *, rng, size=1):
        individual.centers += size * step * rng.normal(size=individual.centers.shape)
        return (individual,)

    return shake


def test_an_interrupted_study_goes_on_to_the_same_result(wave, tmp_path, made):
    made.fatal = "rbf", 1
    with pytest.raises(KeyboardInterrupt):
        compare(*wave, CONFIGS, seeds=2, workers=1, checkpoint=tmp_path)
    made.fatal = None
    resumed = compare(*wave, CONFIGS, seeds=2, workers=1, checkpoint=tmp_path)
    assert made == [("rbf", 0), ("ridge", 0), ("rbf", 1), ("ridge", 1)]
    whole = compare(*wave, CONFIGS, seeds=2, workers=1)
    assert resumed.to_frame().drop(columns="seconds").equals(whole.to_frame().drop(columns="seconds"))
    assert resumed.operator_frame().equals(whole.operator_frame()) and resumed.budget == whole.budget
    assert np.array_equal(*(it.runs["rbf"][0].network.predict(wave[0]) for it in (resumed, whole)))
    assert np.array_equal(*(it.curves("rbf")[1] for it in (resumed, whole)))


def test_seeds_configs_and_problems_can_be_added(wave, tmp_path, made):
    compare({"a": wave}, {"rbf": QUICK}, **BRIEF | {"seeds": 1}, checkpoint=tmp_path)
    compare({"A": wave, "a": wave}, {"rbf": QUICK, "../ridge": Ridge()}, **BRIEF, checkpoint=tmp_path)
    assert len(made) == 8 == len(list(tmp_path.glob("runs/*.json")))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"configs": {"rbf": QUICK.replace(mutation=shaker(0.1), depth=5)}},
            "'rbf', depth was 12 and is now 5",
        ),
        ({"configs": {"rbf": QUICK.replace(mutation=shaker(0.2))}}, r"\(shake\).step changed"),
        ({"configs": {"rbf": QUICK.replace(mutation=Operator(shaker(0.1), size=2))}}, "mutation was"),
        ({"configs": {"rbf": QUICK.replace(mutation=shaker(0.1), finish="best")}}, "finish was auto"),
        ({"configs": {"rbf": Ridge()}}, "the kind was Config and is now Ridge"),
        ({"configs": {"ridge": Ridge(2.0)}}, "'ridge', alpha was 1.0 and is now 2.0"),
        ({"generations": 2}, "the budget was generations=1 and is now generations=2"),
        ({"test_share": 0.3}, "test_share was 0.2"),
        ({"metric": "neg_mean_absolute_error"}, "metric"),
        ({"y": np.arange(160.0)}, "y changed"),
        ({"groups": np.arange(160)}, "groups was None"),
    ],
)
def test_another_studys_folder_is_refused_by_name(wave, tmp_path, change, message):
    configs = {"rbf": QUICK.replace(mutation=shaker(0.1)), "ridge": Ridge()}
    call = {"X": wave[0], "y": wave[1], "configs": configs, "checkpoint": tmp_path, "metric": "r2", **BRIEF}
    compare(**call | {"seeds": 1})
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.json")}
    with pytest.raises(ValueError, match=f"is of another study: .*{message}"):
        compare(**call | change)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.json")} == before


def test_a_librarys_code_is_no_part_of_a_study_but_which_metric_it_was_is(wave, tmp_path):
    compare(*wave, {"ridge": Ridge()}, **BRIEF, metric=mean_absolute_error, checkpoint=tmp_path)
    assert (tmp_path / "study.json").stat().st_size < 3000
    with pytest.raises(ValueError, match="metric changed"):
        compare(*wave, {"ridge": Ridge()}, **BRIEF, metric=mean_squared_error, checkpoint=tmp_path)


def test_an_operators_own_log_does_not_bar_a_resume(wave, tmp_path, made):
    log = []

    def note(entries):
        entries.append(1)

    def logged(individual):
        note(log)
        return (individual,)

    for _ in range(2):
        compare(*wave, {"a": QUICK.replace(mutation=logged)}, **BRIEF, checkpoint=tmp_path)
    assert log and len(made) == 2


def test_a_config_that_failed_can_be_mended(wave, tmp_path, made):
    with pytest.raises(RuntimeError):
        compare(*wave, {"a": QUICK, "b": QUICK.replace(mutation=shaker(None))}, **BRIEF, checkpoint=tmp_path)
    compare(*wave, {"a": QUICK, "b": QUICK.replace(mutation=shaker(1))}, **BRIEF, checkpoint=tmp_path)
    assert made.count(("a", 0)) == 1


def test_other_files_and_damage_are_named(wave, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(ValueError, match="holds other files"):
        compare(*wave, CONFIGS, **BRIEF, checkpoint=tmp_path)
    with pytest.raises(NotADirectoryError, match="is a file"):
        compare(*wave, CONFIGS, **BRIEF, checkpoint=tmp_path / "thesis.txt")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
    compare(*wave, CONFIGS, **BRIEF, checkpoint=tmp_path / "new")
    file = next(tmp_path.glob("new/runs/rbf-0*"))
    file.write_text(file.read_text().replace('"error": 0.', '"error": 1.'))
    with pytest.raises(ValueError, match=f"{file.name} is damaged"):
        compare(*wave, CONFIGS, **BRIEF, checkpoint=tmp_path / "new")
