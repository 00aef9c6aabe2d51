"""The tests against values that are worked out by hand or by counting."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import chi2

from rbf_evo import plot
from rbf_evo.study import statistics
from rbf_evo.study.comparison import Comparison
from rbf_evo.study.limits import Limits
from rbf_evo.study.metrics import Measure
from rbf_evo.study.notes import Terms
from rbf_evo.study.runs import Run
from rbf_evo.study.study import Study


def comparison(errors):
    runs = {name: [Run(error) for error in values] for name, values in errors.items()}
    terms = Terms(Measure("error", "test error"), True, True, "test error", False, {}, [])
    return Comparison(runs, list(range(len(errors["a"]))), Limits(), terms)


def study(table):
    """Each problem's medians are a row of the table."""
    return Study(
        {
            f"p{place}": comparison(
                {name: [0.9 * it, it, 3 * it] for name, it in zip("abcd", row, strict=False)}
            )
            for place, row in enumerate(table)
        }
    )


def test_ranks_and_friedman_follow_the_textbook(rng):
    table = rng.uniform(1, 2, (9, 4)) + [0, 0.2, 0.4, 0.9]
    outcome, ranks = study(table), (table.argsort(axis=1).argsort(axis=1) + 1).mean(axis=0)
    assert outcome.mean_ranks == pytest.approx(dict(zip("abcd", ranks, strict=True)))
    statistic = 12 * 9 / (4 * 5) * (np.square(ranks).sum() - 4 * 25 / 4)
    assert outcome.friedman() == pytest.approx((statistic, chi2.sf(statistic, 3)))
    assert outcome.summary()[list("abcd")].to_numpy() == pytest.approx(table)


def test_two_entrants_get_the_sign_test():
    assert study([[1, 2]] * 5 + [[2, 1], [1, 1]]).friedman().pvalue == pytest.approx(2 * 7 / 64)


def test_the_pairwise_test_is_that_of_all_sign_flips_and_knows_no_units(rng):
    table = rng.uniform(1, 2, (8, 2)) + [0, 0.3]
    logs = np.log(table[:, 1] / table[:, 0])
    signed = np.sign(logs) * (np.abs(logs).argsort().argsort() + 1)
    flips = np.abs(np.array(list(product([-1, 1], repeat=8))) @ signed)
    for units in (1, 10.0 ** np.arange(8)[:, None]):
        (row,) = study(table * units).pairwise().to_dict("records")
        assert row["p"] == pytest.approx(np.mean(flips >= abs(signed.sum())))
        assert row["rank-biserial"] == pytest.approx(signed.sum() / 36)


def test_holm_steps_down_and_never_falls():
    adjusted = statistics.holm(np.array([0.04, 0.005, 0.03, 0.01, 0.6]))
    assert adjusted == pytest.approx([0.09, 0.025, 0.09, 0.04, 0.6])


def test_a12_counts_wins_and_half_the_ties():
    (row,) = comparison({"a": [1, 2, 4], "b": [2, 3, 5]}).pairwise().to_dict("records")
    assert (row["first"], row["A12"]) == ("a", pytest.approx(6.5 / 9))


def test_cliques_join_only_those_that_no_test_tells_apart(rng):
    outcome = study(rng.uniform(1, 1.1, (12, 4)) + [0, 1, 1, 2])
    assert [sorted(clique) for clique in outcome.cliques()] == [["b", "c"]]
    assert [sorted(clique) for clique in outcome.cliques(1e-9)] == [list("abcd")]


def test_the_diagram_puts_each_name_at_its_rank_and_a_bar_through_each_clique(rng):
    outcome = study(rng.uniform(1, 1.1, (12, 4)) + np.array([0, 1, 1, 2]))
    ax = plot.critical_difference(outcome, ax=plot.new_figure().subplots())
    *leaders, bar = ax.lines
    placed = {text.get_text()[0]: line.get_xdata()[0] for text, line in zip(ax.texts, leaders, strict=True)}
    assert placed == outcome.mean_ranks
    low, high = bar.get_xdata()
    assert sorted(name for name, rank in placed.items() if low < rank < high) == ["b", "c"]


def test_ties_everywhere_and_few_problems_are_no_finding():
    outcome = study([[0, 0, 0], [1, 1, 1]])
    assert outcome.friedman() == (0, 1) and outcome.pairwise()["Holm p"].tolist() == [1, 1, 1]
    assert "With 2 problems, no p-value can be below 1" in str(outcome)


def test_a_front_falls_short_by_its_distance_from_the_joint_one():
    fronts = [[[0, 10], [1, 0]], [[0, 10]], [[4, 50]]]
    assert statistics.front_distances([np.array(it, float) for it in fronts]) == pytest.approx(
        [0, 0.5, (np.hypot(4, 4) + np.hypot(3, 5)) / 2]
    )
