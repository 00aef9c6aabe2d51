import sys
from types import ModuleType

import pytest

from rbf_evo.checkpoint.fingerprint import fingerprint, steady

IMPORTS = "import argparse, dataclasses, functools, logging, math, types, numpy as np, pandas as pd, knobs\n"
CLASS = """
class Shake:
    usual = {usual}
    def __init__(self):
        self.step, self.calls, self.log = {step}, 0, []
    def size(self):
        return self.step * self.usual * {factor}
    def __call__(self):
        self.calls += 1
        self.log.append(self.size())
"""


@pytest.fixture
def load(monkeypatch):
    """The function f of a fresh module, as a new process would have it. It may use a module `knobs`."""

    def module(name, source):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        exec(source, vars(sys.modules[name]))
        return sys.modules[name]

    def load(source, knobs="STEP, UNUSED, COUNT, LOG = 1, 1, 0, []"):
        module("knobs", knobs)
        return module("my_ops", IMPORTS + source).f

    return load


def digests(function, **parameters):
    return fingerprint("f", function, parameters)


@pytest.mark.parametrize(
    "source",
    [
        "f = lambda: @",
        "STEP = @\nf = lambda: STEP",
        "STEP = @\nf = lambda: [STEP * k for k in range(3)]",
        "STEP = @\nhelper = lambda: STEP\nf = lambda: helper()",
        "helper = lambda n: helper(n - 1) if n else @\nf = lambda: helper(2)",
        "helper = functools.cache(lambda: @)\nf = lambda: helper()",
        "HELPERS = [math.sin, lambda x: @]\nf = lambda: HELPERS[1](0)",
        "PICK = [0, np.sin, np.cos][@]\nf = lambda: PICK(0)",
        "TABLE = np.zeros(10**4)\nTABLE[5000] = @\nf = lambda: np.add(TABLE, 1)",
        "TABLE = pd.DataFrame({'a': ['x'], 'b': [@]})\nf = lambda: TABLE",
        "ARGS = argparse.Namespace(step=@)\nf = lambda: ARGS.step",
        "KNOBS = {'step': @}\nf = lambda: KNOBS.get('step')",
        "STEPS = {(0, 1): {@}}\nf = lambda: STEPS",
        "KNOBS = types.SimpleNamespace(step=@)\nf = lambda: KNOBS.step",
        "KNOBS = {'step': @, 'calls': 0}\ndef f():\n KNOBS['calls'] += 1\n return KNOBS['step']",
        "@dataclasses.dataclass\nclass Knobs:\n step: list\nKNOBS = Knobs([@])\nf = lambda: KNOBS.step",
        "f = (lambda steps: lambda: steps)(np.array([@]))",
        "f = (lambda helper: lambda: helper())(lambda: @)",
        "f = lambda steps=(0, @): steps",
        "f = functools.partial(lambda step: step, @)",
        "sigma = @\ndef f(individual):\n individual.sigma = sigma",
        "def f():\n return f.step\nf.step = @",
        CLASS.format(usual="@", step=1, factor=1) + "f = Shake()",
        CLASS.format(usual=1, step="@", factor=1) + "f = Shake().size",
        CLASS.format(usual=1, step=1, factor="@") + "f = lambda: Shake()()",
    ],
)
def test_an_edit_of_anything_that_is_read_shows(load, source):
    first, again, edited = (
        digests(load(source.replace("@", number).replace(f"{number}data", "@data"))) for number in "112"
    )
    assert first == again
    assert any(edited.get(path, digest) != digest for path, digest in first.items())


def test_only_what_is_read_of_another_module_counts(load):
    first, unused, edited = (
        digests(load("f = lambda: knobs.STEP", f"STEP, UNUSED = {values}"))
        for values in ("1, 1", "1, 2", "2, 1")
    )
    assert first == unused
    assert [path for path in first if edited[path] != first[path]] == ["f/knobs/STEP"]


@pytest.mark.parametrize(
    "source",
    [
        "RUN = {'shake': {'step': 1, 'budget': @}}\nf = lambda: RUN['shake']['step']",
        "RUN = types.SimpleNamespace(step=1, budget=@)\nf = (lambda run: lambda: run.step)(RUN)",
    ],
)
def test_a_budget_beside_what_is_read_may_change(load, source):
    assert digests(load(source.replace("@", "1"))) == digests(load(source.replace("@", "2")))


def test_comments_and_layout_do_not_count(load):
    assert digests(load("def f(x): return x+1")) == digests(
        load("\n\ndef f(x):\n  # More.\n  return (x + 1)")
    )


@pytest.mark.parametrize(
    "source",
    [
        "n = 0\ndef f():\n global n\n n += 1",
        "n = 0\ndef count():\n global n\n n += 1\ndef f():\n count()\n return n",
        "def make(n):\n def f():\n  nonlocal n\n  n += 1\n return f\nf = make(0)",
        "log = []\nf = lambda: log.append(len(log))",
        "f = lambda log=[]: log.append(1)",
        "counts = np.zeros(2)\ndef f():\n counts[0] += 1",
        "counts = {}\ndef f():\n counts['calls'] = counts.get('calls', 0) + 1",
        "logs = {'sizes': []}\nf = lambda: logs['sizes'].append(1)",
        "def f():\n f.calls = getattr(f, 'calls', 0) + 1",
        "def f():\n knobs.COUNT += 1\n knobs.LOG.append(1)",
        "class Count:\n calls = 0\ndef f():\n Count.calls += 1",
        "rng, log = np.random.default_rng(), logging.getLogger('mine')\nf = lambda: log.debug(rng.random())",
        CLASS.format(usual=1, step=1, factor=1) + "f = Shake()",
    ],
)
def test_state_that_the_code_writes_does_not_count(load, source):
    function = load(source)
    before = digests(function)
    function()
    assert digests(function) == before


def test_a_log_among_the_parameters_does_not_count(load):
    function = load("f = lambda log, step: log.append(step)")
    assert digests(function, log=[], step=1) == digests(function, log=[1], step=1)
    assert digests(function, log=[], step=1) != digests(function, log=[], step=2)


def test_state_that_is_written_out_of_sight_is_found_by_its_changing(load):
    function = load(
        "STEP, log = 1, {'a': 0}\nnote = lambda to: to.update(b=1)\nf = lambda: note(log) or STEP"
    )
    before = digests(function)
    function()
    assert set(steady(before, digests(function))) == {"f", "f/STEP", "f/note"}
