import re

import numpy as np
import onnx
import pytest
from exports import RUNNERS, STRICT, check, codes_of, network_with_every_part, run_c, table
from oracle import random_network

from rbf_evo import RBFNetwork
from rbf_evo.model.scaling import Scaling
from rbf_evo.model.target import Target

pytestmark = pytest.mark.filterwarnings("ignore:column .* has")


@pytest.mark.parametrize("labels", [None, np.array([1, 2, 3])])
@pytest.mark.parametrize("precision", ["float32", "mixed"])
@pytest.mark.parametrize("to", ["c", "onnx"])
def test_every_part_works_in_float32(rng, tmp_path, to, precision, labels):
    frame = table(rng, dates=precision == "mixed")
    network = network_with_every_part(rng, frame, labels=labels, activation="matern")
    found = RUNNERS[to](
        network, tmp_path, codes_of(frame, network.columns), precision=precision, coverage=0.9
    )
    check(found, network, frame, coverage=0.9, within=1e-4)


@pytest.mark.parametrize("compiler", ["gcc -Ofast -march=native", "clang -Ofast", f"clang {STRICT}"])
def test_float32_is_right_under_any_flags(rng, tmp_path, compiler):
    frame = table(rng, dates=False)
    network = network_with_every_part(rng, frame, norm="diagonal")
    frame.loc[1:2, "gappy"] = [300, -9999]
    found = run_c(network, tmp_path, codes_of(frame, network.columns), compiler=compiler, precision="float32")
    check(found, network, frame, within=1e-4)


def test_float32_files_hold_no_double(rng, tmp_path):
    network = network_with_every_part(rng, table(rng, dates=False))
    for to in ("c", "onnx"):
        network.export(tmp_path / to, to, precision="float32", coverage=0.9)
    assert not re.search(r"\bdouble\b", (tmp_path / "c").read_text())
    assert onnx.TensorProto.DOUBLE not in {
        it.data_type for it in onnx.load(tmp_path / "onnx").graph.initializer
    }


@pytest.mark.parametrize("to", ["c", "onnx"])
@pytest.mark.parametrize("large", ["input 1", "the target"])
def test_a_large_offset_needs_the_mixed_precision(rng, tmp_path, to, large):
    X = rng.normal(size=(50, 3)) + [0, 1.7e9 * (large == "input 1"), 0]
    target = Target(np.array([1e9 * (large == "the target")]), np.array([2.0]))
    network = random_network(rng, scaling=Scaling.fit(X), target=target)
    with pytest.raises(ValueError, match=f'{large} is too large .* "mixed"'):
        network.export(tmp_path / "net", to, precision="float32")
    found = RUNNERS[to](network, tmp_path, X, precision="mixed")
    assert np.abs(found["prediction"] - network.predict(X)).max() < 1e-5


def test_what_float32_would_spoil_is_refused_with_its_cause(rng, tmp_path):
    cancelling = RBFNetwork([[0.0], [1e-7]], [1, 1], [[1], [1]], [[1e7], [-1e7]])
    narrow = RBFNetwork([[0.1], [1.1]], [1e-7, 1e-7], [[1], [1]], [[1], [2]])
    unsure = network_with_every_part(rng, table(rng, dates=False))
    unsure.uncertainty.domain.factors[:2] = 1e4 * unsure.uncertainty.domain.factors[0] * [[1], [1 - 1e-8]]
    (tmp_path / "net").write_text("older")
    for network, cause, options in (
        (cancelling, "its weights cancel", {"precision": "mixed"}),
        (narrow, "too narrow", {}),
        (unsure, "its uncertainty cancel", {"coverage": 0.9}),
        (network_with_every_part(rng, table(rng)), "dates in column 'there'", {}),
    ):
        with pytest.raises(ValueError, match=cause):
            network.export(tmp_path / "net", "c", **{"precision": "float32"} | options)
    assert (tmp_path / "net").read_text() == "older"
