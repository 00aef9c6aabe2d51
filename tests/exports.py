"""Running each format of export, and random networks that have every part."""

import ctypes
import runpy
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import random_network

from rbf_evo.model.columns import Columns
from rbf_evo.model.extrapolation import Extrapolation
from rbf_evo.model.scaling import Scaling
from rbf_evo.model.target import NO_FLOOR, Target
from rbf_evo.model.uncertainty import SCORES, Clusters, Domain, Noise, Uncertainty
from rbf_evo.model.warps import Warp, Warps

STRICT = "-std=c99 -pedantic -Wall -Wextra -Wshadow -Wdouble-promotion -Werror -O1"


def require(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


def compiled(network, folder, compiler=f"gcc {STRICT}", **options):
    """Linked apart from the flags, since -ffast-math there would change this process's arithmetic."""
    require(name := compiler.split()[0])
    stem = f"net{len(list(folder.iterdir()))}"  # A library's name is loaded only once.
    network.export(folder / f"{stem}.c", "c", **options)
    subprocess.run([*compiler.split(), "-fPIC", "-c", f"{stem}.c"], cwd=folder, check=True)
    subprocess.run([name, "-shared", f"{stem}.o", "-o", f"{stem}.so", "-lm"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / f"{stem}.so"))


def run_c(network, folder, X, **options):
    library = compiled(network, folder, **options)
    X = np.ascontiguousarray(X, np.float32 if options.get("precision") == "float32" else float)
    values = () if network.target.flat else network.target.offset.shape

    def call(function, *names, shape=values, dtype=X.dtype):
        answers = {name: np.empty((len(X), *shape), dtype) for name in names}
        getattr(library, function)(X.ctypes, ctypes.c_size_t(len(X)), *(it.ctypes for it in answers.values()))
        return answers

    if network.labels is None:
        found = call("rbf_predict", "prediction")
    else:
        found = call("rbf_predict_proba", "probabilities", shape=network.labels.shape)
        places = call("rbf_predict", "places", shape=(), dtype=np.intc)["places"]
        found["prediction"] = np.where(places < 0, None, network.labels[places])
    if "coverage" in options:
        found |= call("rbf_outside", "outside", shape=(), dtype=np.intc)
        if network.labels is None:
            found |= call("rbf_predict_std", "prediction", "std") | call(
                "rbf_predict_interval", "low", "high"
            )
    return found


def run_onnx(network, folder, X, **options):
    network.export(folder / "net.onnx", "onnx", **options)
    onnx.checker.check_model(folder / "net.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "net.onnx")
    X = np.asarray(X, np.float32 if options.get("precision") == "float32" else float)
    return dict(zip([it.name for it in session.get_outputs()], session.run(None, {"X": X}), strict=True))


def as_python(network, folder):
    network.export(folder / "net.py", "python")
    return runpy.run_path(str(folder / "net.py"))


def run_python(network, folder, X, coverage=None):
    return answers_of(as_python(network, folder).get, X, network.labels is not None, coverage)


RUNNERS = {"c": run_c, "onnx": run_onnx, "python": run_python}


def answers_of(function, X, classifies, coverage):
    found = {"prediction": function("predict")(X)}
    if classifies:
        found["probabilities"] = function("predict_proba")(X)
    if coverage:
        found["outside"] = function("outside")(X)
        if not classifies:
            found["std"] = function("predict")(X, return_std=True)[1]
            found["low"], found["high"] = function("predict_interval")(X, coverage)
    return found


def check(found, network, X, coverage=None, within=1e-11):
    expected = answers_of(lambda name: getattr(network, name), X, network.labels is not None, coverage)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        if name == "outside":
            assert found[name].tolist() == values.tolist()
        elif name == "prediction" and network.labels is not None:
            assert repr(found[name].tolist()) == repr(values.tolist())
        else:
            assert_allclose(found[name].astype(float), values, within, within, strict=True, err_msg=name)


def table(rng, n=400, dates=True):
    """A column of each encoding. Its dates hit midnights, and the clock's changes."""
    frame = pd.DataFrame(
        {
            "gappy": np.where(np.arange(n) % 4, rng.normal(size=n), np.nan),
            "skewed": rng.lognormal(0, 2, n),
            "few": rng.choice(["a", "b", "c", None], n),
            "many": rng.choice([f"town {k}" for k in range(40)], n),
            "more": rng.choice([f"é{k}" for k in range(12)], n),
            "ok": rng.random(n) > 0.5,
        }
    )
    if dates:
        hours = pd.to_timedelta(3 * rng.integers(8000, size=n), "h")
        frame["there"] = (pd.Timestamp("2022-03-27 01:00", tz="UTC") + hours).tz_convert("Europe/Prague")
        frame.loc[0, "there"] = pd.Timestamp("2022-03-27 01:00", tz="UTC")
        frame["day"] = pd.Timestamp("1968-01-01") + pd.to_timedelta(rng.integers(1500, size=n), "D")
        frame.loc[1, "day"] = pd.NaT
    return frame


def codes_of(frame, columns):
    """The rows that C and ONNX take."""
    codes = []
    for column in columns.sources:
        cells = frame[column.name]
        if column.kind == "date":
            cells = (cells - pd.Timestamp(0, tz=cells.dt.tz)).dt.total_seconds()
        elif column.kind == "category":
            places = cells.map({level: place for place, level in enumerate(column.levels)})
            cells = places.mask(places.isna() & cells.notna(), -1)
        codes.append(cells.to_numpy(float))
    return np.column_stack(codes)


def network_with_every_part(rng, frame, m=3, labels=None, **options):
    columns = Columns.fit(frame)
    X, h = columns.encode(frame), 11
    d, scaling = X.shape[1], Scaling.fit(X).table
    coded = np.flatnonzero(columns.codes)
    scaling[:, coded] = Scaling.identity(len(coded)).table
    warps = {int(k): Warp.lookup(rng.normal(size=columns.codes[k])) for k in coded}
    for k, size in ((0, 5), (2, 3), (3, 1)):
        warps[k] = Warp.curve(np.sort(rng.normal(size=size)), rng.uniform(0.2, 2, size), -1.0)
    edge = np.quantile(X, [0.02, 0.98], axis=0)
    edge[:, coded] = [[NO_FLOOR], [-NO_FLOOR]]
    damping, fade = rng.uniform(0.1, 1, (2, 2, d)) * (np.arange(d) % 3 > 0)
    reach = rng.uniform(0.2, 1, (2, d)) * scaling[3]
    target = Target(np.zeros(m), np.ones(m), labels, True)
    if labels is None:
        link = {"bend": [0.3, 0, -0.2][:m], "floor": [NO_FLOOR, 4, NO_FLOOR][:m]}
        target = Target(np.full(m, 5.0), rng.uniform(1, 2, m), flat=m == 1, **link)
    network = random_network(
        rng,
        h,
        d,
        m,
        linear=rng.normal(size=(d, m)) / d,
        columns=columns,
        scaling=Scaling(scaling, Warps.of(warps)),
        beyond=Extrapolation(edge, reach, damping, fade / 3, *rng.normal(size=(2, 2, d, m)) / 3),
        target=target,
        **options,
    )
    signs, k = np.array([1.0, -1, 1, 1]), h + d + 1
    domain = Domain(X[:300].min(axis=0), X[:300].max(axis=0), rng.normal(size=(4, k)) / 6, signs, 0.1, 2.0)
    noise = Noise(
        rng.normal(size=(k, m)) / 6,
        np.sort(rng.normal(size=(3, m)), axis=0),
        rng.normal(size=(3, m)),
        np.full(m, -1.5),
        np.full(m, 0.5),
        rng.uniform(size=(d, m)) / scaling[3, :, None],
        np.tile(np.expm1(SCORES / 2)[:, None], m),
    )
    U = network.basis(X[:300])[0][:, h:-1]
    radius = np.median(np.linalg.norm(U - U[0], axis=1))  # So that some rows are remote, and some are not.
    clusters = Clusters(U[:3], rng.uniform(0.8, 1.2, (3, d)) / radius, rng.uniform(size=m))
    network.uncertainty = Uncertainty(domain, None if labels is not None else noise, clusters)
    return network
