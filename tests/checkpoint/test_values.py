import json
from collections import Counter, deque
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from deap import cma
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from samples import EXACT, QUICK, bits

from rbf_evo import Config, Individual, Objective, Operator, evolve
from rbf_evo.checkpoint.values import Reader, Writer
from rbf_evo.model.columns import column
from rbf_evo.model.scaling import Scaling
from rbf_evo.searches import setup


def restored(value):
    writer = Writer()
    plain, objects = json.loads(json.dumps([writer.plain(value), writer.objects]))
    return Reader(objects, memoryview(b"".join(writer.blocks))).value(plain)


KEYS = st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.binary(max_size=3)
LEAVES = (
    KEYS | st.floats() | arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0))
)


@given(
    st.recursive(
        LEAVES, lambda it: st.lists(it) | st.tuples(it, it) | st.dictionaries(KEYS, it), max_leaves=6
    )
)
def test_plain_values_and_arrays_come_back_the_same(value):
    with np.printoptions(floatmode="unique"):
        assert repr(restored(value)) == repr(value)


def test_every_attribute_of_an_individual_comes_back():
    individual = Individual([[0.0], [1]], [1, 2], [[1], [3]], [[1], [2]], activation="matern")
    individual.scaling = Scaling.fit(np.array([[1.0], [5]]))
    individual.unit_genes = {"on": np.array([True, False]), "age": np.array([1, 2], np.int8)}
    individual.mine = {"array": {1}, "seen": Counter("aab"), "last": deque([np.float32(2)], 3)}
    individual.rng, individual.strategy = np.random.default_rng(0), cma.Strategy([0.0, 1.0], 0.5)
    individual.fitness.values = 1.0, 2.0, 3.0
    again = restored(individual)
    assert vars(again).keys() == vars(individual).keys()
    for name in vars(individual).keys() - {"rng", "strategy"}:
        assert repr(getattr(again, name)) == repr(getattr(individual, name))
    assert again.rng.random() == individual.rng.random()
    assert repr(vars(again.strategy)) == repr(vars(individual.strategy))


def test_equal_copies_of_what_is_frozen_are_stored_once():
    scaling = Scaling.fit(np.array([[1.0], [5]]))
    first, second = restored([scaling, deepcopy(scaling)])
    assert first is second


@pytest.mark.parametrize("name", ["subprocess:Popen", "rbf_evo.model.atomic:Path", "rbf_evo.model.file:load"])
def test_only_our_own_classes_are_made(name):
    with pytest.raises(ValueError, match="names the class"):
        Reader([[name, {}]], memoryview(b"")).value({"object": 0})


def test_what_cannot_be_stored_is_named(wave, tmp_path):
    def mark(individual):
        individual.notes = {"how": [len]}
        return (individual,)

    with pytest.raises(ValueError, match=r"cannot hold individual\.notes\['how'\], which is a builtin"):
        evolve(*wave, QUICK.replace(refine=mark), generations=0, checkpoint=tmp_path / "run")


def test_unit_genes_and_three_objectives_resume_to_the_bit(wave, tmp_path):
    def age(individual, *, rng):
        ages = individual.unit_genes.setdefault("age", np.zeros(individual.n_units, int))
        ages += rng.random(len(ages)) < 0.7
        individual.widths *= 1 + 0.1 * ages
        return (individual,)

    def three(individual, *, problem):
        return problem.score(individual).loss, individual.n_units, float(np.abs(individual.weights).sum())

    config = EXACT.replace(mutation=age, fitness=three)
    for generations in (1, 3, 5):
        resumed = evolve(*wave, config, seed=0, generations=generations, checkpoint=tmp_path / "run")
    assert bits(resumed) == bits(evolve(*wave, config, seed=0, generations=5))


def test_labels_of_any_class_survive_a_resume(wave, tmp_path):
    y = pd.cut(wave[1], 2)
    for generations in (0, 1):
        result = evolve(
            wave[0],
            y,
            QUICK.replace(task="classification"),
            generations=generations,
            checkpoint=tmp_path / "run",
        )
    assert list(result.best.labels) == list(y.categories)


def test_a_resumed_run_keeps_its_frame_when_the_rules_change(wave, tmp_path, monkeypatch):
    X = pd.DataFrame(np.exp(2 * wave[0])).assign(kind=np.array(list("abcd"))[np.arange(160) % 4])
    whole = evolve(X, wave[1], QUICK, seed=0, generations=3)
    evolve(X, wave[1], QUICK, seed=0, generations=1, checkpoint=tmp_path / "run")
    fit, make_folds = Scaling.fit, setup.make_folds
    monkeypatch.setattr(column, "_MOST_FLAGS_ON_FEW", 2)
    monkeypatch.setattr(Scaling, "fit", lambda X, *rest, **options: fit(2 * X, *rest, **options))
    monkeypatch.setattr(setup, "make_folds", lambda *given: make_folds(*given)[:1])
    assert bits(evolve(X, wave[1], QUICK, generations=3, checkpoint=tmp_path / "run")) == bits(whole)


def test_an_edited_constant_is_refused_by_name_and_a_log_is_not(wave, tmp_path):
    knobs, calls, sizes = {"step": 0.1}, [], []

    def note(log, value):
        log.append(value)

    def shake(individual, table):
        note(calls, 1)
        sizes.append(individual.n_units)
        individual.centers += knobs["step"] * table[0]
        return (individual,)

    def run(generations, first=1.0):
        config = QUICK.replace(mutation=Operator(shake, table=np.array([first])), crossover=None)
        return evolve(*wave, config, generations=generations, checkpoint=tmp_path / "run")

    assert [len(run(generations).logbook) for generations in (0, 1, 2)] == [1, 2, 3]
    with pytest.raises(ValueError, match=r"the code of shake changed, in table$"):
        run(3, first=2.0)
    knobs["step"] = 0.2
    with pytest.raises(ValueError, match=r"the code of shake changed, in knobs\.step$"):
        run(3)


def test_the_settled_config_resumes_its_run(wave, tmp_path):
    first = evolve(*wave, QUICK, generations=0, checkpoint=tmp_path / "run")
    assert len(evolve(*wave, first.config, generations=1, checkpoint=tmp_path / "run").logbook) == 2


def test_a_run_with_no_data_set_resumes_on_processes_and_knows_its_cost(wave, tmp_path):
    class Simulator:
        def __init__(self, goal):
            self.goal, self.episodes, self.places = goal, 0, None

        def cost(self, network, *, rng):
            self.episodes += 1
            self.places = rng.uniform(-1, 1, (5, 1))
            return float(np.mean((network.predict(self.places) - self.goal * self.places**2) ** 2))

    def run(simulator, generations, **options):
        task, config = Objective(simulator.cost, inputs=[(-1, 1)], outputs=1), Config(population=3, depth=12)
        return evolve(task, config=config, seed=0, generations=generations, **options)

    simulator, path = Simulator(1.0), tmp_path / "run"
    whole = run(simulator, 4)
    run(simulator, 1, checkpoint=path, workers="processes:2")
    run(simulator, 2, checkpoint=path)
    assert bits(run(Simulator(1.0), 4, checkpoint=path)) == bits(whole)
    with pytest.raises(ValueError, match=r"the code of cost changed, in goal$"):
        run(Simulator(2.0), 5, checkpoint=path)
    with pytest.raises(ValueError, match="one of the two has a data set"):
        evolve(*wave, checkpoint=path)
