"""scikit-learn estimators as entrants."""

from typing import Any

from ..kernels.compile import Floats


def is_baseline(entrant: Any) -> bool:
    """Whether this is an estimator, or a regressor and a classifier that stand under one name."""
    parts = _parts(entrant)
    return bool(parts) and all(
        not isinstance(it, type) and hasattr(it, "get_params") and hasattr(it, "predict") for it in parts
    )


def for_task(baseline: Any, task: str | None) -> Any:
    """The baseline's estimator for "regression" or "classification", or None if it has none."""
    from sklearn.base import is_classifier

    kinds = {("classification" if is_classifier(it) else "regression"): it for it in _parts(baseline)}
    if len(kinds) < len(_parts(baseline)):
        raise ValueError("estimators under one name must be a regressor and a classifier")
    return kinds.get(task or "")


def weight_keyword(estimator: Any) -> str | None:
    """The name under which `fit` takes the rows' weights, if it does."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := weight_keyword(last)) and f"{name}__{inner}"
    # A parameter search or a transformed target hands keywords on.
    wrapped = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return None if wrapped is None else weight_keyword(wrapped)


def fitted(estimator: Any, X: Any, y: Any, weights: Floats | None, seed: int) -> Any:
    """A fitted copy. Each `random_state` that was left open is the seed."""
    from sklearn.base import clone

    model = clone(estimator)
    left_open = (key for key, it in model.get_params().items() if key.endswith("random_state") and it is None)
    model.set_params(**dict.fromkeys(left_open, seed % 2**32))
    keyword = weights is not None and weight_keyword(model)
    model.fit(X, y, **{keyword: weights} if keyword else {})
    return model


def _parts(baseline: Any) -> list[Any]:
    return list(baseline) if isinstance(baseline, tuple | list) else [baseline]
