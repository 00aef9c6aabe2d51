import threading

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from rbf_evo import Config, Objective, compare, evolve

GRID = np.linspace(-1, 1, 21)[:, None]
CONFIGS = {"two": Config(units=2, depth=20), "four": Config(units=4, depth=20)}
BRIEF = {"seeds": 2, "evaluations": 120}


def misfit(network):
    return np.mean((network.predict(GRID) - np.abs(GRID[:, 0])) ** 2)


TASK = Objective(misfit, [(-1, 1)])


def test_the_score_is_the_cost_of_what_evolve_returns():
    outcome = compare(TASK, configs=CONFIGS, **BRIEF)
    expected = [misfit(evolve(TASK, config=CONFIGS["two"], seed=it, evaluations=120).best) for it in (0, 1)]
    assert outcome.scores("two") == pytest.approx(expected) == outcome.errors("two")
    assert outcome.to_frame()["evaluations"].max() <= 120 and "median test cost" in str(outcome)


def test_a_noisy_cost_is_tested_on_numbers_that_all_configs_meet_and_no_search_did():
    draws, threads = [], set()

    def cost(network, *, rng):
        draws.append(rng.normal())
        threads.add(threading.current_thread())
        return misfit(network) + draws[-1]

    outcome = compare(Objective(cost, [(-1, 1)]), CONFIGS, seeds=1, evaluations=120)
    first, second = (outcome.runs[name][0] for name in CONFIGS)
    spent, test = int(first.evaluations[-1]), draws[-32:]
    assert draws[spent : spent + 32] == test and len(draws) == spent + second.evaluations[-1] + 64
    assert not set(test) & set(draws[:spent] + draws[spent + 32 : -32])
    assert second.error == pytest.approx(misfit(second.network) + np.mean(test))
    assert threads == {threading.current_thread()}


def test_the_default_budget_is_in_evaluations_and_every_operator_runs():
    outcome = compare(TASK, {"brief": Config(units=2, depth=7)}, seeds=1)
    assert list(outcome.budget.given()) == ["evaluations"]
    assert outcome.operator_frame()["uses"].min() >= 1


def test_a_budget_in_work_cannot_count_the_cost():
    assert "cannot count your own code: cost in 'two'" in str(compare(TASK, CONFIGS, seeds=1, work=1))


def test_a_cost_with_two_objectives_is_ranked_by_its_front():
    task = Objective(lambda network: (misfit(network), network.n_units), [(-1, 1)])
    outcome = compare(task, CONFIGS, **BRIEF)
    assert outcome.measure == "IGD+ of test cost"
    assert outcome.summary()["fitness 2"].to_dict() == {"two": 2, "four": 4}


def test_data_and_objectives_make_one_study_that_resumes(wave, tmp_path):
    calls = []

    def cost(network):
        calls.append(1)
        return misfit(network)

    def study(task):
        return compare(
            {"wave": wave, "kink": task},
            configs={name: it.replace(population=2, offspring=1) for name, it in CONFIGS.items()},
            seeds=1,
            generations=1,
            metric={"kink": lambda network: -network.n_units},
            checkpoint=tmp_path,
        )

    first, count = study(Objective(cost, [(-1, 1)])), len(calls)
    assert first["kink"].ranking == ["four", "two"]
    assert first["kink"].errors("two")[0] == pytest.approx(misfit(first.runs["kink"]["two"][0].network))
    assert str(study(Objective(cost, [(-1, 1)]))) == str(first) and len(calls) == count
    with pytest.raises(ValueError, match="in the problem 'kink', cost changed"):
        study(TASK)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "r2"}, "metric for an Objective"),
        ({"groups": [1]}, "has no rows"),
        ({"configs": {"ridge": Ridge()}}, "which is an Objective"),
        ({"y": [1]}, "an Objective alone"),
    ],
)
def test_what_needs_rows_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        compare(TASK, **{"configs": CONFIGS} | options)
