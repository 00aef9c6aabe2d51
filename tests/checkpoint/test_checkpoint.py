import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import EXACT, QUICK, bits, rmse

from rbf_evo import Config, evolve
from rbf_evo.checkpoint import snapshot
from rbf_evo.checkpoint.values import Reader

FIXTURE = Path(__file__).parents[1] / "fixtures" / "checkpoint_v1.ckpt"
# Whole numbers, so that the fixture's data has the same bits on every machine.
GRID = np.array([[a, b] for a in range(8) for b in range(8)], float)
HILL = 40 - (GRID[:, 0] - 3) ** 2 - (GRID[:, 1] - 4) ** 2
FIXTURE_CONFIG = Config(units=(1, 3), population=3, offspring=2, depth=6, validation=0, regularization=0)


def self_adaptive(individual, *, rng):
    individual.step = getattr(individual, "step", np.array([0.3])) * rng.lognormal()
    individual.centers += individual.step * rng.normal(size=individual.centers.shape)
    return (individual,)


@pytest.mark.parametrize(
    "config",
    [
        QUICK,
        EXACT.replace(islands=2, migration_interval=2),
        EXACT.replace(lamarckian=False, mutation=self_adaptive),
    ],
)
@pytest.mark.parametrize("classify", [False, True])
def test_resuming_again_and_again_equals_one_run(wave, tmp_path, config, classify):
    data = wave[0], wave[1] > 0 if classify else wave[1]
    for generations in (0, 1, 1, 3, 5):
        resumed = evolve(*data, config, seed=0, generations=generations, checkpoint=tmp_path / "run")
    assert bits(resumed) == bits(evolve(*data, config, seed=0, generations=5))


def test_a_lower_target_extends_a_run_that_met_its_own(wave, tmp_path):
    for target in (0.3, 0.3, 0.1, 0.045):
        resumed = evolve(*wave, EXACT, seed=0, target_error=target, checkpoint=tmp_path / "run")
        assert bits(resumed) == bits(evolve(*wave, EXACT, seed=0, target_error=target))


def test_the_stored_seed_serves_when_none_is_given(wave, tmp_path):
    first, second = (evolve(*wave, QUICK, generations=n, checkpoint=tmp_path / "run") for n in (0, 1))
    assert first.seed == second.seed


def test_another_run_is_refused_with_the_difference(wave, tmp_path):
    X, y = wave
    call = {"X": X, "y": y, "config": QUICK, "seed": 0, "generations": 1, "checkpoint": tmp_path / "run"}
    evolve(**call)
    saved = (tmp_path / "run").read_bytes()
    for change, message in [
        ({"config": QUICK.replace(depth=13)}, "depth was 12 and is now 13"),
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"y": y + 1}, "of another run: the values of y differ$"),
        ({"X": X[:-1], "y": y[:-1]}, "distinct rows was 160 and is now 159"),
        ({"X": X[:, ::-1]}, "of another run: the values of X differ$"),
        ({"y": y[::-1]}, "of another run: the rows are paired"),
        ({"sample_weight": np.arange(160) + 1}, "sample_weight"),
        ({"generations": 0}, "already at generation 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            evolve(**(call | change))
    assert (tmp_path / "run").read_bytes() == saved


def test_an_edited_operator_is_another_run(wave, tmp_path):
    evolve(*wave, QUICK.replace(fitness=lambda it: 1.0), generations=0, checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match="the code of <lambda>"):
        evolve(*wave, QUICK.replace(fitness=lambda it: 2.0), generations=0, checkpoint=tmp_path / "run")


def test_a_closure_made_with_another_number_is_another_run(wave, tmp_path):
    def constant(value):
        return QUICK.replace(fitness=lambda it: value)

    evolve(*wave, constant(1.0), generations=0, checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match="the code of <lambda>"):
        evolve(*wave, constant(2.0), generations=0, checkpoint=tmp_path / "run")


def test_a_second_run_on_the_same_path_is_refused(wave, tmp_path):
    def intrude(generation):
        evolve(*wave, QUICK, seed=0, checkpoint=tmp_path / "run")

    with pytest.raises(RuntimeError, match="another run is using"):
        evolve(*wave, QUICK, seed=0, checkpoint=tmp_path / "run", callbacks=[intrude])


def test_a_full_disk_leaves_the_last_good_checkpoint(wave, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    evolve(*wave, QUICK, seed=0, generations=1, checkpoint=tmp_path / "run")
    saved = (tmp_path / "run").read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        evolve(*wave, QUICK, seed=0, generations=2, checkpoint=tmp_path / "run")
    assert (tmp_path / "run").read_bytes() == saved


def test_an_interrupt_loses_only_the_generation_in_progress(wave, tmp_path):
    def interrupt(generation):
        if generation.number == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evolve(*wave, QUICK, seed=0, generations=9, checkpoint=tmp_path / "run", callbacks=[interrupt])
    seen = []
    evolve(*wave, QUICK, seed=0, generations=6, checkpoint=tmp_path / "run", callbacks=[seen.append])
    assert [generation.number for generation in seen] == [5, 6]


def generations_in(path):
    stored = snapshot.read(path)
    return Reader(stored.document["objects"], stored.blocks).value(stored.document["state"]).generation


def child(*lines):
    prelude = ["import numpy as np, rbf_evo", "X = np.random.default_rng(0).normal(size=(300, 2))"]
    program = "\n".join([*prelude, "y = np.sin(3 * X[:, 0])", *lines])
    return subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_sigkill_at_random_moments(tmp_path, rng):
    path, X = tmp_path / "run", np.random.default_rng(0).normal(size=(300, 2))
    config = Config(units=(1, 8), population=4, depth=12)
    for _ in range(4):
        with child(
            "import rbf_evo.checkpoint.store as c; c._TIME_SHARE = 10",  # So that kills land in saves.
            "config = rbf_evo.Config(units=(1, 8), population=4, depth=12)",
            f"rbf_evo.evolve(X, y, config, seed=0, generations=10**6, checkpoint={str(path)!r},",
            "               callbacks=[lambda generation: print(flush=True)])",
        ) as process:
            assert process.stdout.readline() == "\n"
            time.sleep(rng.uniform(0, 0.2))
            process.kill()
    arguments = {"seed": 0, "generations": generations_in(path) + 1}
    assert arguments["generations"] > 4
    resumed = evolve(X, np.sin(3 * X[:, 0]), config, checkpoint=path, **arguments)
    assert bits(resumed) == bits(evolve(X, np.sin(3 * X[:, 0]), config, **arguments))


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_ends_a_refinement_that_would_take_hours(workers):
    with child(
        "def forever(individual, *, problem):",
        "    print(flush=True)",
        "    return rbf_evo.refine.lbfgs(individual, problem=problem, depth=10**9)",
        "import rbf_evo.refine",
        f"rbf_evo.evolve(X, y, rbf_evo.Config(refine=forever), workers={workers})",
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        try:
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_the_version_1_fixture_opens_and_goes_on(tmp_path):
    path = shutil.copy(FIXTURE, tmp_path)
    stored = evolve(GRID, HILL, FIXTURE_CONFIG, generations=2, checkpoint=path)
    assert stored.logbook.select("error") == [
        record["error"] for record in snapshot.read(FIXTURE).document["records"]
    ]
    assert rmse(stored.best, GRID, HILL) == pytest.approx(stored.logbook[-1]["error"], rel=1e-3)
    assert len(evolve(GRID, HILL, FIXTURE_CONFIG, generations=3, checkpoint=path).logbook) == 4


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_any_cut_or_changed_byte_is_refused(tmp_path_factory, where, flip):
    data, path = bytearray(FIXTURE.read_bytes()), tmp_path_factory.mktemp("damaged") / "run"
    place = int(len(data) * where**3)
    data[place] ^= flip
    path.write_bytes(data if flip % 2 else data[:place])
    with pytest.raises(ValueError, match=r"damaged|truncated|newer"):
        snapshot.read(path)


def test_newer_oversized_and_foreign_files_are_refused_and_kept(wave, tmp_path):
    path = tmp_path / "run"
    for content, size, message in [
        (FIXTURE.read_bytes().replace(b"\n\x01", b"\n\x04", 1), None, "version 4, newer"),
        (FIXTURE.read_bytes().replace(b"\n\x01", b"\n\x02", 1), None, "damaged"),
        (b"", 2**33, "larger than the limit"),
        (b"my thesis", None, "not an rbf_evo checkpoint"),
    ]:
        path.write_bytes(content)
        os.truncate(path, size or len(content))
        with pytest.raises(ValueError, match=message):
            evolve(*wave, checkpoint=path)
        assert path.stat().st_size == (size or len(content))
