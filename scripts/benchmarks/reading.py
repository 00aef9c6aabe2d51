"""Tables in and answers out: DataFrames against CatBoost, and a large file against pandas."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from tables import markdown, seconds

import rbf_evo
from rbf_evo.tables import read_for_training

TEXT = {"region": 5, "shop": 300, "product": 40, "channel": 3}
# The peak is read from /proc, since a child's ru_maxrss starts at its parent's.
PEAK = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], file=sys.stderr)"
PANDAS = "import sys, pandas; table = pandas.read_csv(sys.argv[1])"


def sales(rows, seed):
    """Twelve columns of numbers, one with gaps, four of text, a date and the target."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({f"x{k}": rng.normal(size=rows).round(3 + k) for k in range(12)})
    y = np.sin(2 * table["x0"]) * table["x1"] + table["x2"] + 0.1 * rng.normal(size=rows)
    table.loc[rng.random(rows) < 0.02, "x3"] = np.nan
    for name, count in TEXT.items():
        codes = rng.integers(count, size=rows)
        table[name] = np.array([f"{name}_{k}" for k in range(count)], object)[codes].tolist()
        y += 0.5 * np.cos(codes)
    table["day"] = np.datetime64("2020-01-01", "s") + rng.integers(10**8, size=rows)
    return table.assign(y=y)


def frames():
    from catboost import CatBoostRegressor

    training, X = sales(3000, 0), sales(200_000, 1).drop(columns=["day", "y"])
    network = rbf_evo.evolve(training[X.columns], training["y"], seed=0, workers=1).best
    peer = CatBoostRegressor(cat_features=list(TEXT), thread_count=1, verbose=0, allow_writing_files=False)
    peer.fit(training[X.columns], training["y"])
    rows = []
    for label, part in (("one row", X[:1]), ("100 rows", X[:100]), (f"{len(X):,} rows", X)):
        ours = seconds(lambda part=part: network.predict(part))
        theirs = seconds(lambda part=part: peer.predict(part, thread_count=1))
        rows.append([label, 1000 * ours, 1000 * theirs, theirs / ours])
    return markdown(
        ["`predict` of a DataFrame", f"ms, {network.n_units} units", "CatBoost, ms", "Speed-up"], rows
    )


def process(code, *arguments):
    """The CPU seconds and the peak megabytes of a whole Python process, imports included."""
    before = sum(os.times()[2:4])
    command = [sys.executable, "-c", code + PEAK, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return sum(os.times()[2:4]) - before, int(done.stderr.split()[-1]) * 1024 / 1e6


def files(megabytes, folder):
    small, large, model = folder / "small.csv", folder / "large.csv", folder / "model.json"
    sales(3000, 0).to_csv(small, index=False)
    data = read_for_training(small)
    rbf_evo.evolve(data.X, data.y, seed=0, workers=1).best.save(model)
    header, body = sales(100_000, 1).to_csv(index=False).split("\n", 1)
    with open(large, "w") as file:
        file.writelines([header, "\n", *[body] * round(megabytes * 1e6 / len(body))])
    pairs = {
        "`rbf-evo predict`": (
            "import sys; from rbf_evo.cli.main import main; assert not main(['predict', *sys.argv[:0:-1]])",
            PANDAS + "; table[['y']].to_csv(sys.stdout, index=False)",
        ),
        "`read_for_training`": (
            "import sys, rbf_evo.tables; rbf_evo.tables.read_for_training(sys.argv[1])",
            PANDAS,
        ),
    }
    rows = []
    for label, codes in pairs.items():
        ours, theirs = (process(code, large, model) for code in codes)
        rows.append([label, *ours, *theirs, ours[0] / theirs[0]])
    size = f"A file of {large.stat().st_size / 1e6:.0f} MB"
    return markdown(
        [size, "Seconds", "Peak MB", "pandas, seconds", "pandas, MB", "Time against pandas"], rows
    )


def measure(options):
    with tempfile.TemporaryDirectory() as name:
        return {"frames": frames(), "files": files(500, Path(name))}
