"""scikit-learn estimators around `evolve`."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, check_random_state, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .api.evolve import evolve
from .kernels.compile import Floats
from .model.arrays import as_array, finite_floats, is_table
from .settings.config import Config


class _RBFEstimator(BaseEstimator):
    _task: str

    def __init__(
        self,
        *,
        units: int | tuple[int, int] | None = None,
        norm: str | None = None,
        activation: str | None = None,
        regularization: float | None = None,
        config: Config | None = None,
        generations: int | None = None,
        max_time: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.units = units
        self.norm = norm
        self.activation = activation
        self.regularization = regularization
        self.config = config
        self.generations = generations
        self.max_time = max_time
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        gradients: ArrayLike | None = None,
    ) -> Self:
        """Evolve a network for X (n, d), an array or a DataFrame, and y; see `rbf_evo.evolve`."""
        settings = {name: getattr(self, name) for name in ("units", "norm", "activation", "regularization")}
        config = (self.config or Config()).replace(
            task=self._task, **{name: value for name, value in settings.items() if value is not None}
        )
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        X = self._checked(X, reset=True)
        if y is not None:
            y, sample_weight = self._targets(y, sample_weight)
        self.result_ = evolve(
            X,
            y,
            config,
            sample_weight=sample_weight,
            groups=groups,
            gradients=gradients,
            seed=seed,
            generations=self.generations,
            max_time=self.max_time,
            workers=effective_n_jobs(self.n_jobs),
            progress=False,
        )
        self.network_ = self.result_.best
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Labels (n,), or values shaped like the training target."""
        check_is_fitted(self, "network_")
        return self.network_.predict(self._checked(X, reset=False))

    def _checked(self, X: Any, reset: bool) -> Any:
        """The network checks the cells itself, and names the one at fault."""
        if not reset and is_table(X) and self.network_.columns is not None:
            return X  # Matched by name, in any order.
        if not is_table(X):
            X = as_array(X, "X")
            if X.ndim != 2:
                return X
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _targets(self, y: Any, sample_weight: Any) -> tuple[Any, Any]:
        return y, sample_weight


class RBFRegressor(RegressorMixin, _RBFEstimator):
    """An evolved RBF network for one or many numeric targets.

    `units`, `norm`, `activation` and `regularization`, where given, replace those of `config`.
    `random_state=None` draws a seed from NumPy's global generator. `n_jobs=None` is one thread,
    unless a `joblib.parallel_config` says otherwise, and -1 is all cores. Fitting sets `network_`,
    the chosen `RBFNetwork`, and `result_`, the whole `Result`.
    """

    _task = "regression"

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Values shaped like the training target; with `return_std`, their standard deviations too."""
        if not return_std:
            return super().predict(X)
        check_is_fitted(self, "network_")
        return self.network_.predict(self._checked(X, reset=False), return_std=True)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """The low and high ends, shaped like `predict`, that hold this fraction of new observations."""
        check_is_fitted(self, "network_")
        return self.network_.predict_interval(self._checked(X, reset=False), coverage)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class RBFClassifier(ClassifierMixin, _RBFEstimator):
    """An evolved RBF network that gives class probabilities. It has `RBFRegressor`'s parameters.

    `class_weight`, a dict from labels to weights, multiplies `sample_weight`. With "balanced", all
    classes weigh the same in total.
    """

    _task = "classification"

    def __init__(
        self,
        *,
        units: int | tuple[int, int] | None = None,
        norm: str | None = None,
        activation: str | None = None,
        regularization: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        config: Config | None = None,
        generations: int | None = None,
        max_time: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            units=units,
            norm=norm,
            activation=activation,
            regularization=regularization,
            config=config,
            generations=generations,
            max_time=max_time,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight

    @property
    def classes_(self) -> Any:
        return self.network_.labels

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities (n, classes), in the order of `classes_`."""
        check_is_fitted(self, "network_")
        return self.network_.predict_proba(self._checked(X, reset=False))

    def _targets(self, y: Any, sample_weight: Any) -> tuple[Any, Any]:
        labels = column_or_1d(y, warn=True)
        if labels.dtype.kind == "f":
            check_classification_targets(finite_floats(labels, "y"))
        if self.class_weight is not None:
            sample_weight = _weighted_by_class(self.class_weight, labels, sample_weight)
        return y if hasattr(y, "name") else labels, sample_weight  # A Series keeps its name.


def _weighted_by_class(class_weight: Any, labels: NDArray[Any], sample_weight: Any) -> Floats:
    """Each row's weight (n,), times that of its class."""
    weights = np.ones(len(labels)) if sample_weight is None else finite_floats(sample_weight, "sample_weight")
    check_consistent_length(labels, weights)
    classes, places = np.unique(labels, return_inverse=True)
    if class_weight != "balanced":
        return weights * compute_class_weight(class_weight, classes=classes, y=labels)[places]
    totals = np.bincount(places, weights)  # Before 1.7, scikit-learn's own would count rows.
    return weights * totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)[places]
