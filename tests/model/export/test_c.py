import platform
import subprocess

import numpy as np
import pytest
from exports import STRICT, check, codes_of, network_with_every_part, require, run_c, table
from oracle import random_network

from rbf_evo.model.scaling import Scaling
from rbf_evo.model.target import Target

pytestmark = pytest.mark.filterwarnings("ignore:column .* has")
COMPILERS = [
    "gcc -O2 -funsafe-math-optimizations",
    "gcc -O1 -ffinite-math-only -fsingle-precision-constant",
    "gcc -Ofast -march=native",
    "clang -Ofast -march=native",
    f"clang {STRICT}",
    *(["gcc -O2 -mfpmath=387 -ffast-math"] if platform.machine() == "x86_64" else []),
]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_no_flag_changes_the_answers(rng, tmp_path, compiler):
    frame = table(rng)
    network = network_with_every_part(rng, frame)
    frame.loc[5:8, "many"] = None
    found = run_c(network, tmp_path, codes_of(frame, network.columns), compiler=compiler, coverage=0.9)
    check(found, network, frame, coverage=0.9, within=1e-9)


@pytest.mark.parametrize("compiler", ["gcc -Ofast", "clang -Ofast"])
def test_loose_flags_lose_no_digits_of_a_large_offset_and_hide_no_nan(rng, tmp_path, compiler):
    X = 1.7e12 + rng.normal(size=(50, 2))
    for target in (None, Target(np.zeros(1), np.ones(1), np.array([4, 5]), True)):
        network = random_network(rng, 3, 2, norm="diagonal", scaling=Scaling.fit(X), target=target)
        found = run_c(network, tmp_path, np.vstack([X, [X[0, 0], np.nan]]), compiler=compiler)
        assert all(it[-1] is None or np.isnan(it[-1]).all() for it in found.values())
        check({name: it[:-1] for name, it in found.items()}, network, X)


def test_codes_that_mean_nothing_read_no_table_out_of_bounds(rng, tmp_path):
    network = network_with_every_part(rng, table(rng))
    network.export(tmp_path / "net.c", "c", coverage=0.9)
    (tmp_path / "main.c").write_text("""
        #include "net.c"
        int main(void) {
            const double cells[] = {NAN, INFINITY, -INFINITY, 1e308, -1e308, -1, 0.5, 40, 3e9};
            double x[RBF_COLUMNS], y[RBF_OUTPUTS], sd[RBF_OUTPUTS];
            for (int i = 0; i < 9; i++) {
                for (int k = 0; k < RBF_COLUMNS; k++) x[k] = cells[i];
                rbf_predict_std(x, 1, y, sd);
                if (!isinf(cells[i]) && fabs(cells[i]) != 1e308 && isnan(y[0] + sd[0])) return 1;
            }
        }""")
    require("gcc")
    flags = "-fsanitize=undefined,bounds-strict,float-cast-overflow -fno-sanitize-recover=all"
    subprocess.run(["gcc", *flags.split(), "main.c", "-o", "main", "-lm"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "main"], check=True)


@pytest.mark.parametrize(("together", "compiler"), [("included", "g++"), ("linked", "gcc")])
def test_two_models_share_a_program(rng, tmp_path, together, compiler):
    frame = table(rng, dates=False).rename(columns={"few": "rbf_few"})
    price, kind = (network_with_every_part(rng, frame, labels=it) for it in (None, np.array(list("xyz"))))
    require(compiler)
    price.export(tmp_path / "price.c", "c", prefix="price")
    kind.export(tmp_path / "kind.c", "c", prefix="Kind", precision="float32")
    head = '#include "price.c"\n#include "kind.c"'
    if together == "linked":  # The declarations at the top of each file serve as its header.
        head = "".join((tmp_path / it).read_text().split("/* This fails")[0] for it in ("price.c", "kind.c"))
    row = ", ".join(map(str, codes_of(frame[1:2], price.columns)[0])).replace("nan", "NAN")
    (tmp_path / "main.c").write_text(f"""{head}
        #include <stdio.h>
        int main(void) {{
            const double x[PRICE_COLUMNS] = {{{row}}};
            const float small[KIND_COLUMNS] = {{{row}}};
            double y[PRICE_OUTPUTS];
            int place;
            price_predict(x, 1, y);
            Kind_predict(small, 1, &place);
            printf("%.17g %s %s %g", y[0], Kind_labels[place], Kind_columns[2], price_category(3, "town 7"));
        }}""")
    files = ["main.c", "price.c", "kind.c"] if together == "linked" else ["main.c"]
    subprocess.run([compiler, "-Wall", "-Werror", *files, "-o", "main", "-lm"], cwd=tmp_path, check=True)
    value, label, name, code = subprocess.check_output([tmp_path / "main"], text=True).split()
    assert float(value) == pytest.approx(price.predict(frame[1:2])[0, 0], rel=1e-11)
    assert (label, name) == (kind.predict(frame[1:2])[0], "rbf_few")
    assert price.columns.sources[3].levels[int(code)] == "town 7"
