"""Rows of data as one problem of a study: their split, and how a model does on the test rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..api.setup import make_search
from ..data.dataset import Rows, joined
from ..evolution.calls import objectives_of
from ..evolution.search import Search
from ..genome.individual import Individual
from ..kernels.compile import Floats
from ..model.arrays import as_array, is_table
from ..model.columns.cells import as_pandas
from ..runtime.randomness import stream
from ..searches.supervised import SupervisedSearch
from ..settings.config import Config
from .metrics import Metric, bounded
from .retrial import mean_of_fresh_draws


@dataclass(frozen=True)
class DataSet:
    """`X` is a DataFrame or an array (n, d), and `y` (n,) or (n, m) an array or pandas' own."""

    X: Any
    y: Any
    weights: Floats | None
    groups: NDArray[Any] | None
    task: str | None
    metric: Metric | None
    test_share: float

    #: The default budget's unit.
    unit = "work"

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        weights: Any,
        groups: Any,
        task: str | None,
        metric: Metric | None,
        test_share: float,
    ) -> "DataSet":
        # This refuses bad input by the caller's own row numbers, and sees y while it still has its type.
        config = Config(task=task, validation=0, units=1)
        task = make_search(X, y, config, 0, sample_weight=weights, groups=groups).config.task
        if metric and not metric.is_scorer:
            if not metric.takes(None, None):
                raise ValueError("the metric for a data set must take two arguments, y and the predictions")
            if weights is not None and not metric.takes(None, None, sample_weight=None):
                raise ValueError("the rows have weights, so the metric must take `sample_weight` too")
        whole = cls(
            as_pandas(X) if is_table(X) else as_array(X, "X"),
            as_pandas(y) if is_table(y) else y if hasattr(y, "iloc") else as_array(y, "y"),
            None if weights is None else np.asarray(weights, float),
            None if groups is None else as_array(groups, "groups"),
            task,
            metric,
            test_share,
        )
        return whole if whole.weights is None else whole[whole.weights > 0]

    def __getitem__(self, mask: NDArray[np.bool_]) -> "DataSet":
        parts = {name: getattr(self, name) for name in ("X", "y", "weights", "groups")}
        taken = {name: getattr(it, "iloc", it)[mask] for name, it in parts.items() if it is not None}
        return replace(self, **taken)

    @property
    def held_out(self) -> bool:
        return self.test_share > 0

    def split(self, seed: int) -> tuple["DataSet", "DataSet"]:
        """The training and the test rows. Those with the same inputs or group fall on the same side."""
        import pandas as pd

        if not self.held_out:
            return self, self
        kinds = pd.factorize(_row_hashes(self.X))[0]
        kinds = kinds if self.groups is None else joined(kinds, pd.factorize(self.groups)[0])
        if (count := kinds.max() + 1) < 2:
            raise ValueError(
                "all rows have the same inputs or group, so none can be tested on: set test_share=0"
            )
        test = (stream(seed, 0).permutation(count) < min(self.test_share * count, count - 1))[kinds]
        return self[~test], self[test]

    def arguments(self, config: Config) -> dict[str, Any]:
        """For `evolve` and `make_search`."""
        config = config.replace(task=self.task)
        return {
            "X": self.X,
            "y": self.y,
            "config": config,
            "sample_weight": self.weights,
            "groups": self.groups,
        }

    def identity(self) -> dict[str, Any]:
        """All that tells it from another. The rows' order decides the splits, so that counts too."""
        parts = {"X": self.X, "y": self.y, "sample_weight": self.weights, "groups": self.groups}
        return {name: None if it is None else _row_hashes(it) for name, it in parts.items()} | {
            "the list of columns": [str(name) for name in getattr(self.X, "columns", ())],
            "task": self.task,
            "test_share": self.test_share,
        }

    def error(self, model: Any, seed: int) -> float:
        """The RMSE or the misclassification rate, by the rows' weights."""
        y = np.asarray(self.y).reshape(len(self.y), -1)
        predicted = np.reshape(model.predict(self.X), y.shape)
        if self.task == "classification":
            return float(np.average(predicted[:, 0] != y[:, 0], weights=self.weights))
        squares = np.square(predicted - y.astype(float)).mean(axis=1)
        return bounded(float(np.sqrt(np.average(squares, weights=self.weights))))

    def measured(self, model: Any, seed: int) -> float | None:
        return self.metric.on_rows(model, self.X, np.asarray(self.y), self.weights) if self.metric else None

    def fitness(self, search: Search, individuals: list[Individual]) -> Floats:
        """The search's objectives (individuals, objectives) when its fitness gets these rows as `problem`."""
        assert isinstance(search, SupervisedSearch)
        target, y = search.whole.target, np.asarray(self.y).reshape(len(self.y), -1)
        if target.labels is None:
            Y = target.encode(values := y.astype(float))
        else:
            Y = (y == target.labels).astype(float)[:, -len(target.offset) :]
            values = (y == target.labels).argmax(axis=1)[:, None].astype(float)
        weights = np.ones(len(y)) if self.weights is None else self.weights
        rows = Rows(
            np.ascontiguousarray(individuals[0].numeric(self.X), float),
            np.ascontiguousarray(Y),
            weights,
            values,
        )
        problem = replace(search.whole, rows=rows, validation=rows if search.validated else None)
        operators = search.operators["fitness"]
        noisy = any("rng" in it.wants for it in operators)
        return mean_of_fresh_draws(
            lambda it, rng: objectives_of(operators, it, rng, problem), individuals, search.seed, noisy
        )


def _row_hashes(cells: Any) -> NDArray[np.uint64]:
    import pandas as pd

    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy()
