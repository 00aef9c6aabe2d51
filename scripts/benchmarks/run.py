"""Rerun benchmarks, print their tables, and write them into docs/benchmarks.md."""

import argparse
import importlib
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from headline import block, with_block, write_headline

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"
SUITES = [
    "accuracy",
    "boosting",
    "budgets",
    "evolution",
    "beyond",
    "designs",
    "trust",
    "sweep",
    "aims",
    "equations",
    "control",
    "kernels",
    "interfaces",
    "reading",
    "scaling",
]
NEED_DATA = ["accuracy", "boosting", "budgets", "evolution", "beyond", "trust", "aims", "equations"]
ONE_CORE = ["kernels", "interfaces", "reading"]


@dataclass
class Options:
    data: str
    evorbf_python: str | None
    jobs: int

    def map(self, function, *arguments):
        """For runs that are timed in CPU seconds, and so may go side by side."""
        with ProcessPoolExecutor(self.jobs, multiprocessing.get_context("spawn")) as pool:
            return list(pool.map(function, *arguments))


def run_suite(suite, options):
    """In a process of its own, so that the limits are in force before any library starts threads."""
    if suite in ONE_CORE:
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    return importlib.import_module(suite).measure(options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("--data", help="the folder of data sets, for the suites that read them")
    parser.add_argument("--evorbf-python", help="an interpreter that has evorbf 2.1.0")
    parser.add_argument("--jobs", type=int, default=1, help="data sets to run side by side")
    arguments = parser.parse_args()
    suites = arguments.suites or SUITES
    if set(suites) - set(SUITES) or (not arguments.data and set(NEED_DATA) & set(suites)):
        parser.error(f"choose from {', '.join(SUITES)}; {', '.join(NEED_DATA)} need --data")
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # They would hold OpenBLAS to older kernels.
        os.environ.pop(name, None)
    os.environ.update(OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")  # One core, for the peers too.
    options = Options(arguments.data, arguments.evorbf_python, arguments.jobs)
    for suite in suites:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            tables = pool.submit(run_suite, suite, options).result()
        page = PAGE.read_text(encoding="utf-8")
        for name, table in tables.items():
            print(f"\n{table}", flush=True)
            if block(name).search(page):
                page = with_block(page, name, table)
            else:
                print(f"{PAGE.name} has no place for the table {name!r}", file=sys.stderr)
        PAGE.write_text(page, encoding="utf-8")
    write_headline(PAGE, PAGE.parents[1] / "README.md")


if __name__ == "__main__":
    main()
