"""The user's own test metric, and what a comparison ranks by."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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
        from sklearn import metrics

        if isinstance(metric, str):
            return cls(metrics.get_scorer(one_of("metric", metric, metrics.get_scorer_names())), metric, True)
        if not callable(metric):
            raise TypeError(f"metric must be a function, a scikit-learn scorer or its name, not {metric!r}")
        function, keywords = (metric.func, metric.keywords) if isinstance(metric, partial) else (metric, {})
        name = getattr(function, "__name__", "")
        if not str(getattr(function, "__module__", "")).startswith("sklearn.metrics"):
            return cls(metric, name if name.isidentifier() else "metric")
        if not name:
            return cls(metric, "score", True)
        # By scikit-learn's conventions, the names tell which way a metric points, and what it takes.
        is_loss = name.endswith(("_loss", "_error", "_deviance"))
        if "log_loss" in name or {"y_score", "y_proba", "y_prob"} & set(
            inspect.signature(function).parameters
        ):
            keywords = {**keywords, "response_method": "predict_proba", "greater_is_better": not is_loss}
        elif is_loss:
            return cls(metric, name)
        return cls(metrics.make_scorer(function, **keywords), "neg_" * is_loss + name, True)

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


def mean_loss(
    loss: Callable[..., Any], largest: bool, y: Any, predicted: Any, sample_weight: Any = None
) -> float:
    """A config's loss as a metric: the mean over the rows, or the `largest`."""
    with np.errstate(all="ignore"):
        losses = np.reshape(loss(np.asarray(y, float), predicted), (len(y), -1))
    return float(np.mean(losses.max(axis=0) if largest else np.average(losses, 0, sample_weight)))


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
