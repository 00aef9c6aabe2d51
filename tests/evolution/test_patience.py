from dataclasses import replace

import pytest
from samples import QUICK

from rbf_evo.evolution.budget import Budget
from rbf_evo.evolution.search import Patience
from rbf_evo.evolution.state import State
from rbf_evo.searches.setup import prepare


@pytest.mark.parametrize(
    ("losses", "work", "reason"),
    [
        ([1, 0.97, 0.97], 1, "stagnation"),
        ([1, 0.97], 101, "generations"),
        ([1, 0.88], 101, None),
        ([1, 0.88], 301, "generations"),
        ([1, 0.88, 0.88, 0.88], 1, None),
        ([1, 0.88, 0.88, 0.88, 0.88], 1, "stagnation"),
        ([1, 0.1], 601, "generations"),
    ],
)
def test_gains_earn_patience_and_work(wave, losses, work, reason):
    search = prepare(*wave, QUICK, 0)
    search = replace(search, patience=Patience(1, 0.015, 20, 100, earning_gain=0.04))
    records = [{"best": it, "error": it, "work": work, "nevals": 1} for it in losses]
    assert Budget().reason_to_stop(search, State(records=records)) == reason
