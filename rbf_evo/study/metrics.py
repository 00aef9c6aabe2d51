"""The user's own test metric, and what a comparison ranks by."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..choices import one_of
from ..genome.fitness import WORST
from ..kernels.compile import Floats
from ..model.network import RBFNetwork


class Measure(NamedTuple):
    """What runs are ranked by. `source` is "error", "metric" or "fitness", and `name` is for people."""

    source: str
    name: str
    higher_is_better: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.higher_is_better else 1


@dataclass(frozen=True)
class Metric:
    """A `function` to minimise or, if `is_scorer`, one of scikit-learn's scorers, which are maximised."""

    function: Callable[..., Any]
    name: str
    is_scorer: bool = False

    @classmethod
    def of(cls, metric: Any) -> "Metric":
        if isinstance(metric, str) or str(getattr(metric, "__module__", "")).startswith("sklearn.metrics"):
            return cls._from_scikit_learn(metric)
        if not callable(metric):
            raise TypeError(f"metric must be a function, a scikit-learn scorer or its name, not {metric!r}")
        name = getattr(getattr(metric, "func", metric), "__name__", "")
        return cls(metric, name if name.isidentifier() else "metric")

    @classmethod
    def _from_scikit_learn(cls, metric: Any) -> "Metric":
        from sklearn import metrics

        if isinstance(metric, str):
            return cls(metrics.get_scorer(one_of("metric", metric, metrics.get_scorer_names())), metric, True)
        if not inspect.isfunction(metric):
            return cls(metric, "score", True)
        # Its convention: these are the better the higher, and the others the lower.
        is_score = metric.__name__.endswith(("_score", "_corrcoef"))
        return cls(metrics.make_scorer(metric) if is_score else metric, metric.__name__, is_score)

    def takes(self, *arguments: Any, **keywords: Any) -> bool:
        try:
            inspect.signature(self.function).bind(*arguments, **keywords)
        except TypeError:
            return False
        return True

    def on_rows(self, model: Any, X: Any, y: Any, weights: Floats | None) -> float:
        keywords = {} if weights is None else {"sample_weight": weights}
        if self.is_scorer:
            return self(_as_estimator(model) if isinstance(model, RBFNetwork) else model, X, y, **keywords)
        return self(y, np.reshape(model.predict(X), y.shape), **keywords)

    def __call__(self, *arguments: Any, **keywords: Any) -> float:
        """NaN counts as the worst, as it does in a fitness."""
        try:
            value = self.function(*arguments, **keywords)
        except Exception as error:
            raise RuntimeError(f"the metric failed with {type(error).__name__}: {error}") from error
        value = value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
        if not isinstance(value, Real):
            raise ValueError(f"the metric must return one number, not {value!r}")
        return (-WORST if self.is_scorer else WORST) if value != value else bounded(float(value))


def bounded(value: float) -> float:
    """A finite number, so that quartiles and differences are defined."""
    return max(-WORST, value) if value < WORST else WORST


def _as_estimator(network: RBFNetwork) -> Any:
    """The network as a scorer wants it."""
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

    kind = RegressorMixin if network.labels is None else ClassifierMixin
    estimator = type("Network", (kind, BaseEstimator), {})()
    estimator.predict = network.predict
    if network.labels is not None:
        estimator.classes_, estimator.predict_proba = network.labels, network.predict_proba
    return estimator
