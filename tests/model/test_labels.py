import datetime as dt
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from samples import QUICK

import rbf_evo
from rbf_evo.model.labels import plain_labels, read_labels

X = np.linspace(-1, 1, 40)[:, None]


def saved_and_loaded(y, folder):
    network = rbf_evo.evolve(X, y, QUICK.replace(task="classification"), seed=0, generations=0).best
    network.save(folder / "model.json")
    return network, rbf_evo.load(folder / "model.json")


@pytest.mark.parametrize(
    "pair",
    [
        np.array([b"no", b"caf\xe9"]),
        np.array([b"no", "café".encode()], object),
        np.array(["2024-01-01", "2024-02-01"], "M8[D]"),
        np.array(["2024-01-01", "2024-01-01T00:00:01.000000001"], "M8[ns]"),
        np.array([3, 70], "m8[h]"),
        np.array([1, 2], np.longdouble),
        np.array([1, 2], ">i4"),
        np.array([2**70, 2**70 + 1]),
        np.array([dt.date(2024, 1, 1), dt.date(2024, 2, 1)]),
        np.array([dt.time(8), dt.time(20, 30)]),
        np.array([pd.Timestamp("2024-01-01", tz="UTC"), pd.Timestamp("2024-02-01", tz="UTC")]),
        np.array([Decimal("0.10"), Decimal("2")]),
        np.array([Fraction(1, 3), Fraction(1, 2)]),
        np.array([UUID(int=1), UUID(int=2)]),
    ],
    ids=repr,
)
def test_labels_come_back_as_they_were_fitted(pair, tmp_path):
    y = pair.repeat(20)
    network, loaded = saved_and_loaded(y, tmp_path)
    assert (loaded.predict(X) == network.predict(X)).all()
    assert (loaded.predict(X)[[0, -1]] == pair).all()


def test_other_objects_come_back_as_their_text(tmp_path):
    _, loaded = saved_and_loaded(pd.cut(X[:, 0], [-2, 0, 2]), tmp_path)
    assert loaded.predict([[-1], [1]]).tolist() == ["(-2, 0]", "(0, 2]"]


def test_labels_that_cannot_be_told_apart_or_read_are_refused():
    with pytest.raises(ValueError, match="same text"):
        plain_labels(np.array(["1", Decimal(1)], object))
    for kind in ("decimal", "date", "V8"):
        with pytest.raises(ValueError, match=r"decimal|isoformat|label_type"):
            read_labels(["a", "b"], kind)
