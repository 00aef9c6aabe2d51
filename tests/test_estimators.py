import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from samples import QUICK
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rbf_evo import RBFClassifier, RBFRegressor, estimators, evolve


@parametrize_with_checks([RBFRegressor(), RBFClassifier()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_an_estimator_is_the_engine(wave):
    X, y = wave
    model = RBFRegressor(config=QUICK, random_state=3, n_jobs=-1).fit(X, y)
    assert (model.predict(X) == evolve(X, y, QUICK, seed=3).best.predict(X)).all()
    assert model.network_ is model.result_.best


def test_pipeline_grid_search_and_pickle_with_text_labels():
    iris = load_iris()
    labels = iris.target_names[iris.target]
    pipeline = make_pipeline(StandardScaler(), RBFClassifier(config=QUICK, random_state=0))
    search = GridSearchCV(pipeline, {"rbfclassifier__units": [1, 4]}, cv=3, n_jobs=2).fit(iris.data, labels)
    copy = pickle.loads(pickle.dumps(search))
    assert search.best_score_ > 0.9
    assert list(copy.classes_) == list(iris.target_names)
    assert (copy.predict_proba(iris.data) == search.predict_proba(iris.data)).all()


def test_frames_are_read_by_name(wave):
    frame = pd.DataFrame(wave[0], columns=["a", "b", "c"]).assign(kind=np.where(wave[1] > 0, "up", "down"))
    targets = pd.DataFrame({"y": wave[1], "twice": 2 * wave[1]})
    model = RBFRegressor(config=QUICK, random_state=0).fit(frame, targets)
    assert list(model.feature_names_in_) == list(frame)
    assert model.predict(frame).shape == (160, 2)
    assert (model.predict(frame[["kind", "c", "a", "b"]]) == model.predict(frame)).all()
    with pytest.raises(ValueError, match="'b'"):
        model.predict(frame.drop(columns="b"))


def test_no_random_state_follows_numpys_global_generator(wave):
    def seeds():
        np.random.seed(7)
        return [RBFRegressor(config=QUICK, generations=0).fit(*wave).result_.seed for _ in range(2)]

    first = seeds()
    assert first == seeds()
    assert first[0] != first[1]


def test_no_n_jobs_is_one_thread_unless_joblib_says_otherwise(wave, monkeypatch):
    asked = []
    monkeypatch.setattr(
        estimators,
        "evolve",
        lambda *data, **options: asked.append(options["workers"]) or evolve(*data, **options),
    )
    model = RBFRegressor(config=QUICK, generations=0).fit(*wave)
    with parallel_config("threading", n_jobs=3):
        model.fit(*wave)
    assert asked == [1, 3]


def test_class_weights_multiply_the_rows_weights(wave):
    X, y, weights = wave[0], np.where(np.arange(160) < 32, "rare", "usual"), np.ones(160)
    weights[:32] = 2  # So the classes weigh 64 and 128.

    def chances(class_weight, sample_weight):
        model = RBFClassifier(config=QUICK, generations=0, random_state=0, class_weight=class_weight)
        return model.fit(X, y, sample_weight).predict_proba(X).tolist()

    assert chances({"rare": 4}, weights) == chances(None, np.where(y == "rare", 8, 1))
    assert chances("balanced", weights) == chances(None, np.where(y == "rare", 3, 0.75))
    with pytest.raises(ValueError, match="class_weight"):
        chances({"unknown": 2}, None)
