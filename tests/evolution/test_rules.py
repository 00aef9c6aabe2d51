"""The loop's own rules, each against a case that is worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from samples import EXACT, QUICK

from rbf_evo import Config, evolve
from rbf_evo.evolution.breeding import Birth, breed, conceive
from rbf_evo.evolution.ending import Ending
from rbf_evo.evolution.evaluator import Effort, Outcome
from rbf_evo.evolution.generation import pooled
from rbf_evo.evolution.shares import Ledger, Tally
from rbf_evo.evolution.state import EARLY, Candidate, hall_of_fame_among
from rbf_evo.genome.kit import Score
from rbf_evo.searches.setup import prepare

X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
y = np.sin(3 * X[:, 0]) + X[:, 1]


def test_a_candidates_fitness_is_the_mean_over_its_folds():
    values = []

    def fitness(individual, *, problem):
        values.append(problem.score(individual).loss)
        return values[-1]

    config = QUICK.replace(fitness=fitness, refine="gradient", validation=3, population=1)
    result = evolve(X, y, config, seed=0, generations=0, workers=1)
    assert len(set(values)) == 3
    assert result.logbook[0]["best"] == pytest.approx(np.mean(values))


def test_its_loss_is_the_mean_too_and_its_error_that_of_all_held_out_rows():
    search, member = prepare(X, y, QUICK, 0), candidate(0, "a", 0).lead
    outcomes = [Outcome(member, (0.0,), Score(*it), [], 1) for it in ((1, 1), (3, 7))]
    assert (pooled(search, outcomes, 1).loss, pooled(search, outcomes, 1).error) == pytest.approx((2, 5))


def test_each_fold_breeds_from_the_network_that_never_saw_its_held_out_rows(rng):
    folds = prepare(X, y, QUICK, 0).folds
    parent = Candidate(tuple(it.new_individual(it.X[:1], 1.0) for it in folds), (1.0,), 1.0, 1.0)
    parent.members[1].bias += 1
    children = [conceive(Birth(0, 0, (), [parent]), place, it, rng) for place, it in enumerate(folds)]
    assert children == list(parent.members)


def test_no_parent_is_crossed_with_itself(rng):
    search = prepare(X, y, QUICK.replace(selection=lambda pool, k: [pool[0]] * k, crossover="spatial"), 0)
    fold, (crossover,) = search.folds[0], search.operators["crossover"]
    population = [Candidate((fold.new_individual(fold.X[[it]], 1.0),), (1.0,), 1.0, 1.0) for it in (0, 1)]
    births = breed(search, 0, population, {crossover.label: 1.0}, Ledger(search.operators, {}), rng)
    assert [birth.parents for birth in births] == [population] * 3


def report_on(name, result):
    return next(it for it in result.operators if it.name == name)


def test_a_crossover_succeeds_only_by_beating_the_better_parent():
    def first(individual, other):
        return individual, other

    config = QUICK.replace(crossover=first, mutation=None, refine=None, offspring=12)
    report = report_on("first", evolve(X, y, config, seed=0, generations=1))
    assert (report.uses, report.successes) == (12, 0)


def test_a_child_earns_further_rounds_against_its_parent():
    def counted(rounds):
        config = QUICK.replace(mutation="relocate_unit", crossover=None, depth=3, offspring=12, rounds=rounds)
        return report_on("gradient", evolve(X, y, config, seed=0, generations=1)).uses

    assert counted(4) > counted(1) == 2 * (4 + 12)


def test_where_one_unit_does_as_well_nothing_is_bred(rng):
    config, noise = Config(validation=5, norm="euclidean"), 0.1 * rng.normal(size=len(X))
    plane, curved = (evolve(X, it + noise, config, seed=0) for it in (X @ [1, 2], y))
    assert len(plane.logbook) == 1 < len(curved.logbook)


@pytest.mark.parametrize(
    ("factor", "rival", "allowed", "rounds"),
    [(0.5, 0.9, 4, 4), (0.5, 0.9, 1, 1), (0.999, 2.0, 4, 1), (0.9, 0.1, 4, 1), (0.9, 0.7, 4, 4)],
    ids=["gaining", "capped", "stalled", "too far behind", "behind but closing"],
)
def test_a_further_round_of_local_search_must_be_earned(rng, factor, rival, allowed, rounds):
    def closer(individual):
        """On a constant offset from a plane, this multiplies the loss by the factor."""
        individual.bias[:] = exact + factor * (individual.bias - exact)
        return (individual,)

    search = prepare(X, X @ [1, 2], EXACT.replace(refine=closer), 0)
    (problem,) = search.folds
    individual = problem.new_individual(problem.X[:1], 1.0)
    problem.solve_weights(individual)
    exact = individual.bias.copy()
    individual.bias += 1
    effort = Effort(allowed, rival * problem.score(individual).loss)
    assert len(search.evaluator.develop(0, individual, effort, rng).steps) == rounds


def candidate(loss, founder, generation, units=8):
    member = SimpleNamespace(fitness=SimpleNamespace(), n_units=units, founder=founder, birth=(generation, 0))
    return Candidate((member,), (loss,), loss, loss)


def test_the_hall_of_fame_keeps_lines_of_descent_and_small_networks():
    late = EARLY + 1
    leaders = [candidate(1 + place / 10, "a", late) for place in range(7)]
    other, its_kin = candidate(2, "b", late), candidate(3, "b", late)
    early, earlier = candidate(4, "a", EARLY), candidate(5, "a", 0)
    small = candidate(6, "a", late, units=1)
    kept = hall_of_fame_among([small, earlier, early, its_kin, other, *leaders])
    assert kept == [*leaders[:5], other, early, small]


def test_shares_follow_the_gain_for_the_work_and_keep_a_floor():
    tallies = {
        "cheap": Tally().after(2, 1, work=1),
        "dear": Tally().after(2, 1, work=2),
        "idle": Tally().after(1, 1, work=1),
    }
    shares = Ledger({}, tallies).adapted(dict.fromkeys(tallies, 1 / 3))
    assert shares == pytest.approx({"cheap": 0.4 / 3 + 0.4, "dear": 0.4 / 3 + 0.2, "idle": 0.4 / 3})


def test_old_gains_fade():
    old, new = Tally().after(2, 1, 1).after(1, 1, 1), Tally().after(1, 1, 1).after(2, 1, 1)
    assert old.gain == new.gain
    assert old.recent_gain < new.recent_gain


def test_a_longer_search_affords_a_longer_last_fit():
    search = prepare(X, y, QUICK.replace(depth=10), 0)
    depths = [Ending(search, [], None, work, 0).affordable(1, (0.5, 1, 4)) for work in (0, 50, 1000)]
    assert depths == [10, 25, 40]
