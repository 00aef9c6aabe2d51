import ctypes
import json
import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from exports import RUNNERS, as_python, check, codes_of, compiled, network_with_every_part, table
from oracle import NORMS, random_network
from samples import QUICK

from rbf_evo import evolve, load
from rbf_evo.kernels.activations import ACTIVATIONS
from rbf_evo.model.columns import Columns
from rbf_evo.model.export.formats import FORMATS
from rbf_evo.model.labels import plain_labels
from rbf_evo.model.scaling import Scaling
from rbf_evo.model.target import Target

pytestmark = pytest.mark.filterwarnings("ignore:column .* has")
AWKWARD = ['say "hi" \\', "*/ ??/ $x {0}", "two\nlines'''\"\"\"", "žluť 😀1"]


def hard_rows(rng):
    """A scaling, and rows with a timestamp, a long tail, tiny numbers, a constant and cells far outside."""
    X = np.column_stack(
        [1.7e12 + rng.normal(size=200), rng.lognormal(0, 2, 200), 1e-9 * rng.normal(size=200), np.ones(200)]
    )
    scaling = Scaling.fit(X)
    assert scaling.table[4].any()
    return scaling, np.vstack([X, -X[:3], 1e100 * X[:3]])


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("to", FORMATS)
def test_regression_matches_predict(rng, tmp_path, to, norm, activation):
    scaling, X = hard_rows(rng)
    m = 2 if norm == "diagonal" else 1
    target = Target(rng.normal(size=m), rng.uniform(1, 9, m), flat=norm == "full")
    network = random_network(rng, 11, 4, m, norm, activation=activation, scaling=scaling, target=target)
    check(RUNNERS[to](network, tmp_path, X), network, X)


@pytest.mark.parametrize("labels", [AWKWARD, [False, True], [2, 4], [0.5, 1.0, 3.0]])
@pytest.mark.parametrize("to", FORMATS)
def test_classification_matches_predict(rng, tmp_path, to, labels):
    m = len(labels) if len(labels) > 2 else 1
    network = random_network(rng, m=m, target=Target(np.zeros(m), np.ones(m), np.array(labels), True))
    X = rng.normal(size=(99, 3)) * np.geomspace(0.1, 1000, 99)[:, None]
    check(RUNNERS[to](network, tmp_path, X), network, X)


@pytest.mark.parametrize("norm", ["diagonal", "full"])
@pytest.mark.parametrize("to", FORMATS)
def test_narrow_units_far_from_the_origin(rng, tmp_path, to, norm):
    network = random_network(rng, norm=norm, linear=None)
    network.centers += 1e9
    network.widths *= 1e-5
    X = network.centers + 1e-5 * rng.normal(size=(5, 3))
    check(RUNNERS[to](network, tmp_path, X), network, X)


@pytest.mark.parametrize(("m", "labels"), [(3, None), (1, None), (1, ["no", "yes"]), (3, [1, 2, 3])])
@pytest.mark.parametrize("to", FORMATS)
def test_a_network_with_every_part_gives_every_answer(rng, tmp_path, to, m, labels):
    frame = table(rng)
    network = network_with_every_part(rng, frame, m, labels and np.array(labels))
    assert {it.take for column in network.columns.sources for it in column.inputs} >= {0, -1, -3, -4, -5}
    assert 0 < network.outside(frame).mean() < 1
    frame.loc[5:8, "many"], frame.loc[9:12, "gappy"] = "unseen", [9999, -1e40, -2, -5]
    X = frame if to == "python" else codes_of(frame, network.columns)
    check(RUNNERS[to](network, tmp_path, X, coverage=0.8), network, frame, coverage=0.8, within=1e-9)


@pytest.mark.parametrize("to", FORMATS)
def test_a_new_category_is_outside_and_a_gap_is_not(rng, tmp_path, to):
    frame = table(rng)
    network = network_with_every_part(rng, frame)
    everywhere = np.full(network.n_inputs, 1e30)
    domain = replace(network.uncertainty.domain, low=-everywhere, high=everywhere, most_doubt=1e30)
    network.uncertainty = replace(network.uncertainty, domain=domain, clusters=None)
    frame.loc[3:4, "many"], frame.loc[7, "few"] = ["unseen", None], "unseen"
    X = frame if to == "python" else codes_of(frame, network.columns)
    assert np.flatnonzero(RUNNERS[to](network, tmp_path, X, coverage=0.9)["outside"]).tolist() == [3, 7]


@pytest.mark.parametrize("to", FORMATS)
def test_a_version_1_model_exports(tmp_path, to):
    network = load(Path(__file__).parents[2] / "fixtures" / "model_v1.json")
    frame = pd.DataFrame(
        {"size": [-2, np.nan, 3], "colour": "red", "day": pd.Timestamp(2024, 2, 1), "ok": True}
    )
    assert network.numeric(frame)[:, 1].tolist() == [1, 1, 0]  # It was trained with -2 marked as a gap.
    X = frame if to == "python" else codes_of(frame, network.columns)
    check(RUNNERS[to](network, tmp_path, X), network, frame)


@pytest.fixture
def table_network(rng):
    frame = pd.DataFrame(
        {
            AWKWARD[1]: np.where(np.arange(40) % 4, rng.normal(size=40), np.nan),
            AWKWARD[2]: rng.choice(AWKWARD, 40),
            "day": pd.date_range("2024-01-20", periods=40, tz="Asia/Tokyo"),
            "ok": rng.random(40) > 0.5,
        }
    )
    columns = Columns.fit(frame)
    scaling = Scaling.fit(columns.encode(frame), True)
    frame.iloc[:2, 1], frame.iloc[2, 2] = ["unseen", None], pd.NaT
    return random_network(rng, d=len(columns.owners), columns=columns, scaling=scaling), frame


@pytest.mark.parametrize("to", ["c", "onnx"])
def test_a_table_goes_in_as_one_number_for_each_column(table_network, tmp_path, to):
    network, frame = table_network
    places = [99, np.nan, *map(sorted(AWKWARD).index, frame.iloc[2:, 1])]
    seconds = (frame["day"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    X = np.column_stack([frame.iloc[:, 0], places, seconds, frame["ok"]])
    check(RUNNERS[to](network, tmp_path, X), network, frame)


def test_python_takes_the_raw_table(table_network, tmp_path):
    network, frame = table_network
    predict = as_python(network, tmp_path)["predict"]
    for raw in (
        frame.iloc[:, ::-1].rename(columns=str.upper),
        frame.to_dict("list"),
        frame.to_numpy().tolist(),
    ):
        with pytest.warns(UserWarning, match="'unseen', treated as missing in rows 0"):
            check({"prediction": predict(raw)}, network, frame)


def test_python_needs_only_numpy(table_network, tmp_path):
    network, frame = table_network
    network.export(tmp_path / "net.py", "python")
    (tmp_path / "rows").write_bytes(pickle.dumps(frame[3:].astype({"day": str}).to_dict("list")))
    code = (
        "import sys, pickle; sys.modules.update(rbf_evo=None, pandas=None, numba=None, scipy=None); "
        "import net; print(net.predict(pickle.load(open('rows', 'rb'))).tolist())"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    check({"prediction": np.array(json.loads(output))}, network, frame[3:])


def test_python_needs_little_memory_beyond_its_answer(rng, tmp_path):
    predict, X = as_python(random_network(rng, h=30), tmp_path)["predict"], rng.normal(size=(100_000, 3))
    tracemalloc.start()
    predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6


def test_names_stay_text_in_c(table_network, tmp_path):
    network, frame = table_network
    library = compiled(network, tmp_path)
    names = (ctypes.c_char_p * 5).in_dll(library, "rbf_columns")
    assert list(names) == [*(name.encode() for name in frame), None]
    library.rbf_category.restype = ctypes.c_double
    assert [library.rbf_category(1, level.encode()) for level in sorted(AWKWARD)] == [0, 1, 2, 3]
    assert np.isnan(library.rbf_category(1, b"unseen"))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([b"a", b"\xff"]),
        np.array(["2024-01-01", "2024-01-02"], "M8[D]"),
        np.array([Decimal("1.5"), Decimal(2)]),
        np.array([1, "one"], object),
        np.array([2**70, 2**70 + 1]),
        np.array([1, np.inf]),
        np.array([1, 2**64 - 1], np.uint64),
    ],
    ids=lambda labels: labels.dtype.name,
)
def test_labels_keep_their_type_in_python_and_their_text_elsewhere(rng, tmp_path, labels):
    network = random_network(rng, target=Target(np.zeros(1), np.ones(1), labels, True))
    X, texts = 9 * rng.normal(size=(30, 3)), [str(it) for it in plain_labels(labels)]
    check(RUNNERS["python"](network, tmp_path, X), network, X)
    expected = [texts[place] for place in network.predict_proba(X).argmax(axis=1)]
    assert list(map(str, RUNNERS["onnx"](network, tmp_path, X)["prediction"])) == expected


@pytest.mark.parametrize(
    "library", [pa.table, pl.from_pandas, lambda it: it.convert_dtypes(dtype_backend="pyarrow")]
)
def test_python_takes_the_tables_that_predict_takes(rng, tmp_path, library):
    frame = table(rng)
    network = network_with_every_part(rng, frame)
    check(RUNNERS["python"](network, tmp_path, library(frame)), network, frame, within=1e-9)


def test_two_graphs_with_prefixes_merge(rng, tmp_path):
    frame, graphs = table(rng), []
    networks = {name: network_with_every_part(rng, frame) for name in ("one", "two")}
    for name, network in networks.items():
        network.export(tmp_path / name, "onnx", prefix=name)
        graphs.append(onnx.load(tmp_path / name))
    session = onnxruntime.InferenceSession(onnx.compose.merge_models(*graphs, io_map=[]).SerializeToString())
    X = codes_of(frame, network.columns)
    for name, network in networks.items():
        (values,) = session.run([f"{name}_prediction"], {"one_X": X, "two_X": X})
        check({"prediction": values}, network, frame, within=1e-9)


@pytest.mark.parametrize("to", FORMATS)
def test_no_rows_give_no_answers(rng, tmp_path, to):
    frame = table(rng)
    network = network_with_every_part(rng, frame)
    X = frame[:0] if to == "python" else codes_of(frame, network.columns)[:0]
    check(RUNNERS[to](network, tmp_path, X, coverage=0.9), network, frame[:0], coverage=0.9)


@pytest.mark.parametrize("task", ["table", "classes", "small design"])
def test_fitted_networks_export(rng, tmp_path, task):
    frame = table(rng, 25 if task == "small design" else 300)
    y = np.log1p(frame["skewed"]) + frame["many"].str.len() + np.sin(frame["there"].dt.hour)
    if task == "small design":
        frame = pd.DataFrame(rng.uniform(1, 2, (25, 2)), columns=["a", "b"])
        y = np.exp(frame["a"] ** 2) / frame["b"]
    network = evolve(
        frame,
        y > y.median() if task == "classes" else y,
        None if task == "small design" else QUICK,
        seed=0,
        generations=1,
    ).best
    frame.iloc[::2, :2] *= 1.5
    options = {"coverage": 0.9} if network.uncertainty else {}
    for to, run in RUNNERS.items():
        X = frame if to == "python" else codes_of(frame, network.columns)
        check(run(network, tmp_path, X, **options), network, frame, within=1e-6, **options)


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("c", {"prefix": "2fast"}, "a prefix is an ASCII letter"),
        ("c", {"prefix": "a*/\n"}, "a prefix is an ASCII letter"),
        ("c", {"precision": "float"}, "did you mean 'float"),
        ("c", {"coverage": 90}, "between 0 and 1"),
        ("onnx", {"coverage": 0.9}, "no stored uncertainty"),
        ("python", {"precision": "float32"}, "are for C and ONNX"),
    ],
)
def test_bad_options_are_named(rng, tmp_path, to, options, message):
    with pytest.raises(ValueError, match=message):
        random_network(rng).export(tmp_path / "net", to, **options)


def test_mistakes_name_the_fix(rng, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="did you mean 'onnx'"):
        random_network(rng).export(tmp_path / "net", "onx")
    monkeypatch.delitem(sys.modules, "rbf_evo.model.export.onnx", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"\.\[onnx\]"):
        random_network(rng).export(tmp_path / "net", "onnx")
