"""scikit-learn estimators around `evolve`."""

from numbers import Integral
from typing import Any, Self

from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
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
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Evolve a network for X (n, d), an array or a DataFrame, and y; see `rbf_evo.evolve`."""
        settings = {name: getattr(self, name) for name in ("units", "norm", "activation", "regularization")}
        config = (self.config or Config()).replace(
            task=self._task, **{name: value for name, value in settings.items() if value is not None}
        )
        seed = self.random_state
        if seed is not None and not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        self.result_ = evolve(
            self._checked(X, reset=True),
            None if y is None else self._targets(y),
            config,
            sample_weight=sample_weight,
            groups=groups,
            seed=seed,
            generations=self.generations,
            max_time=self.max_time,
            workers=None if self.n_jobs is None else effective_n_jobs(self.n_jobs),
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

    def _targets(self, y: Any) -> Any:
        return y


class RBFRegressor(RegressorMixin, _RBFEstimator):
    """An evolved RBF network for one or many numeric targets.

    `units`, `norm`, `activation` and `regularization`, where given, replace those of `config`.
    `n_jobs=None` uses all cores, or one inside another parallel loop. Fitting sets `network_`, the
    chosen `RBFNetwork`, and `result_`, the whole `Result`.
    """

    _task = "regression"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class RBFClassifier(ClassifierMixin, _RBFEstimator):
    """An evolved RBF network that gives class probabilities. Its parameters are `RBFRegressor`'s."""

    _task = "classification"

    @property
    def classes_(self) -> Any:
        return self.network_.labels

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities (n, classes), in the order of `classes_`."""
        check_is_fitted(self, "network_")
        return self.network_.predict_proba(self._checked(X, reset=False))

    def _targets(self, y: Any) -> Any:
        labels = column_or_1d(y, warn=True)
        if labels.dtype.kind == "f":
            check_classification_targets(finite_floats(labels, "y"))
        return y if hasattr(y, "name") else labels  # A Series keeps its name.
