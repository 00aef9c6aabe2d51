import copy
import hashlib
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import NORMS, random_network

from rbf_evo import load
from rbf_evo.model import file
from rbf_evo.model.columns import Columns, Layout
from rbf_evo.model.scaling import Scaling
from rbf_evo.model.target import Target

FIXTURE = Path(__file__).parents[1] / "fixtures" / "model_v1.json"
DOCUMENT = load(FIXTURE).document()


def signed(document):
    """The checksum as the manual defines it."""
    content = {key: value for key, value in document.items() if key != "checksum"}
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return content | {"checksum": hashlib.sha256(canonical.encode()).hexdigest()}


@pytest.mark.parametrize("norm", NORMS)
def test_a_reloaded_network_predicts_the_same_bits(rng, tmp_path, norm):
    frame = pd.DataFrame({"skewed": rng.lognormal(0, 2, 99), "é\n": rng.choice(["a", "b"], 99), "x": 1.0})
    layout = Layout(("skewed", "é", "x", "y"), ("input",) * 3 + ("target",), ((0, 1), None) * 2, True, ",")
    columns = replace(Columns.fit(frame), layout=layout)
    parts = {
        "columns": columns,
        "scaling": Scaling.fit(columns.encode(frame), True),
        "target": Target(*rng.normal(size=(2, 2)), names=("y", "z"), bend=[0.3, 0], floor=[-1, 0]),
    }
    network = random_network(rng, m=2, norm=norm, **parts)
    network.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert_array_equal(loaded.predict(frame), network.predict(frame))
    assert {name: getattr(loaded, name) for name in parts} == parts
    assert np.ndim(network.document()["norms"]) == (3 if norm == "full" else 2)


@pytest.mark.parametrize(
    "labels",
    [[2, 4], [1.0, 2.0], [False, True], ["1", "ü"], np.array(["a", "b"], object), np.float32([0.1, 7])],
)
def test_labels_keep_their_type(rng, labels):
    labels = np.array(labels)
    network = random_network(rng, target=Target(np.zeros(1), np.ones(1), labels, True))
    loaded = file.from_document(json.loads(json.dumps(network.document())))
    assert_array_equal(loaded.labels, labels, strict=True)


def test_version_1_still_loads():
    expected = json.loads(FIXTURE.with_name("model_v1_expected.json").read_text())
    network, rows = load(FIXTURE), pd.DataFrame(expected["rows"])
    assert network.predict(rows).tolist() == expected["labels"]
    assert_allclose(network.predict_proba(rows), expected["probabilities"], rtol=1e-12)


def test_predicting_from_an_array_does_not_import_pandas(rng, tmp_path):
    random_network(rng, columns=Columns.fit(pd.DataFrame(np.eye(3)))).save(tmp_path / "model.json")
    code = (
        "import sys, rbf_evo; rbf_evo.load(sys.argv[1]).predict([[1., 2, 3]]); print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "model.json"]).strip() == b"False"


def test_whitespace_and_key_order_do_not_count(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(DOCUMENT, indent=3, sort_keys=True))
    assert load(tmp_path / "model.json").document() == signed(DOCUMENT)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "not an rbf_evo model"),
        ('{"a": 1}', "not an rbf_evo model"),
        ('{"a":' * 100_000, "not valid JSON"),
        (FIXTURE.read_text()[:-20], "truncated"),
        (json.dumps(DOCUMENT | {"version": 4}), "version 4 is newer"),
        (json.dumps(DOCUMENT | {"activation": "gaussian"}), "altered"),
        (json.dumps(signed(DOCUMENT | {"widths": [1.0]})), "widths has the shape"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "model.json").write_text(content)
    with pytest.raises(ValueError, match=f"model.json: .*{cause}"):
        load(tmp_path / "model.json")


def test_the_size_limit_holds_for_reading_and_writing(tmp_path, monkeypatch):
    network = load(FIXTURE)
    monkeypatch.setattr("rbf_evo.model.document.MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="larger than the limit"):
        load(FIXTURE)
    with pytest.raises(ValueError, match="larger than the limit"):
        network.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@settings(max_examples=200)
@given(st.integers(0, FIXTURE.stat().st_size - 1), st.binary(max_size=2), st.booleans())
def test_damaged_bytes_never_give_another_network(tmp_path_factory, place, patch, cut):
    data, path = FIXTURE.read_bytes(), tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_bytes(data[:place] + patch + (b"" if cut else data[place + 1 :]))
    try:
        assert load(path).document() == DOCUMENT
    except ValueError as error:
        assert str(error).startswith("cannot load")


def places(value, path=()):
    """The paths to all fields, and to the first entry of each list."""
    keys = value if isinstance(value, dict) else range(min(len(value), 1)) if isinstance(value, list) else ()
    return [found for key in keys for found in [(*path, key), *places(value[key], (*path, key))]]


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)


@settings(max_examples=400)
@given(st.sampled_from(places(DOCUMENT)), SCALARS | st.lists(SCALARS, max_size=3) | st.just({}))
def test_any_field_under_a_valid_checksum_is_refused_or_gives_a_sound_network(path, value):
    record = document = copy.deepcopy(DOCUMENT)
    for key in path[:-1]:
        record = record[key]
    record[path[-1]] = value
    try:
        network = file.from_document(signed(document))
    except ValueError as error:
        assert str(error).startswith("it")
    else:
        inputs = len(network.columns.owners) if network.columns else network.n_inputs
        assert network.outputs(np.zeros((2, inputs))).shape == (2, len(network.labels))
