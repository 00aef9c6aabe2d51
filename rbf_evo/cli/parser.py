"""The commands' arguments and help. Nothing slow may be imported here."""

import argparse
import os
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from .. import __version__

READING = ("header", "separator", "decimal", "sheet", "encoding", "skip")
COLUMNS = ("target", "task", "drop", "keep")


class UsageError(Exception):
    """The command line is not one that the parser takes."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, unknown = super().parse_known_args(args, namespace)
        if unknown:  # Here the subcommand's own options are at hand.
            close = get_close_matches(unknown[0], self._option_string_actions, n=1)
            self.error(
                f"unknown argument {unknown[0]}" + "".join(f": did you mean {name}?" for name in close)
            )
        return arguments, unknown


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="rbf-evo",
        description="Evolve a small RBF network for a data file, then predict with it or export it.",
        epilog="To start: rbf-evo fit data.csv --target price --out run. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"rbf-evo {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary, add_arguments in (
        ("fit", "evolve networks for a data file", _fit),
        ("predict", "write a model's predictions as CSV", _predict),
        ("score", "judge a model on a file that has the target", _score),
        ("show", "describe a model", _show),
        ("export", "write a model as ONNX, C or Python", _export),
        ("compare", "compare configs over several seeds", _compare),
    ):
        command = commands.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        add_arguments(command)
        command.add_argument("--traceback", action="store_true", help="show where an error arose")
    return parser.parse_args(argv)


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options that the command line has."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _fit(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Evolve networks for a data file, and print the best one of each size.\n"
        "DIR gets model.json, front/, report.html, history.csv, config.toml and a checkpoint.\n"
        "The same command resumes the run, and a larger budget extends it.\n"
        "With an `objective` in the config, there is no DATA and no report."
    )
    parser.epilog = "example:\n  rbf-evo fit houses.csv --target price --drop street --out run"
    _training_file(parser, "?")
    add = parser.add_argument
    add("--out", metavar="DIR", required=True, help="a new or empty folder, or that of the run to resume")
    add("--config", metavar="TOML", help="a file of settings; options given here win over it")
    add("--loss", metavar="NAME", help="as in a config, where a quantile takes its level; or module:function")
    add("--seed", metavar="N", type=int, help="fixes the result (default: a new one, which is saved)")
    add("--no-pictures", action="store_true", help="write the report without pictures, which is faster")
    _workers(parser)
    add = _budget(
        parser, "The first limit that is met ends the run. With none, it ends when progress stalls."
    )
    add("--evaluations", metavar="N", type=int, help="calls of the fitness")
    add("--target-error", metavar="E", type=float, help="an RMSE in the target's units, or an error rate")
    _reading(parser)


def _predict(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Write CSV with a header and one row for each row of DATA: the prediction, and for a\n"
        "classifier the probability of each class. DATA may have its columns in any order.\n"
        "Rows that lie outside what the model has seen are named on standard error."
    )
    parser.epilog = "example:\n  rbf-evo predict run/model.json new.csv > predictions.csv"
    _model(parser)
    parser.add_argument("data", metavar="DATA", help="a file with the model's input columns")
    add = parser.add_argument_group("further columns").add_argument
    add("--std", action="store_true", help="the standard deviation of a new observation")
    add(
        "--interval",
        metavar="COVERAGE",
        nargs="?",
        type=float,
        const=0.9,
        help="the low and high ends that hold this share of new observations (0.9 if not given)",
    )
    add("--outside", action="store_true", help="1 for a row outside what the model has seen, else 0")
    _reading(parser)


def _score(parser: argparse.ArgumentParser) -> None:
    parser.description = "Print scikit-learn's usual metrics for a model's predictions of the rows of DATA."
    parser.epilog = "example:\n  rbf-evo score run/model.json later.csv"
    _model(parser)
    add = parser.add_argument
    add("data", metavar="DATA", help="a file with the model's input columns and its target")
    add("--target", metavar="COLUMN", action="append", help="a name or a number (default: as in training)")
    _reading(parser)


def _show(parser: argparse.ArgumentParser) -> None:
    parser.description = "Describe a model: its task, size and input columns."
    parser.epilog = "example:\n  rbf-evo show run/model.json --data houses.csv"
    _model(parser)
    parser.add_argument(
        "--data", metavar="DATA", help="also rank the inputs by their influence on these rows"
    )
    parser.add_argument(
        "--units", action="store_true", help="also list the units' centres, in the data's units"
    )
    _reading(parser)


def _export(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Write a model as one file that runs without rbf_evo, with its scaling and labels inside."
    )
    parser.epilog = "example:\n  rbf-evo export run/model.json --to c --out model.c"
    _model(parser)
    parser.add_argument("--to", metavar="FORMAT", required=True, help="onnx, c (C99) or python (NumPy)")
    parser.add_argument("--out", metavar="FILE", required=True, help="the file to write")
    add = parser.add_argument_group("for C and ONNX").add_argument
    add("--prefix", metavar="NAME", help="start every name with this, so that several models fit together")
    add(
        "--precision",
        metavar="KIND",
        help="float64 (default), float32, or mixed: float32 behind rows and answers of float64",
    )
    add("--coverage", metavar="SHARE", type=float, help="add the uncertainty, with intervals such as 0.9")


def _compare(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Run each config on the same seeds, splits and budget, and print their errors with a rank\n"
        "test. A single config is compared with the defaults. All files before the first .toml\n"
        "are data, and with several the configs are also ranked over them."
    )
    parser.epilog = "example:\n  rbf-evo compare houses.csv small.toml large.toml --target price"
    _training_file(parser)
    add = parser.add_argument
    add("configs", metavar="TOML", nargs="+", help="files of settings; their seeds and budgets are not used")
    add("--seeds", metavar="N", type=int, help="runs of each config (default: 8)")
    add(
        "--test-share", metavar="S", type=float, help="of the rows (default: 0.2); 0 compares training errors"
    )
    add("--metric", metavar="NAME", help="rank by a scikit-learn scorer, such as r2, or by module:function")
    add("--out", metavar="DIR", help="keep each run there, to resume, and write runs.csv and operators.csv")
    add("--plot", metavar="FILE", help="draw the curves or, for several DATA, the ranks; PNG, SVG or PDF")
    _workers(parser)
    add = _budget(parser, "For each run. With none, all get the work that the dearest config needs.")
    add("--evaluations", metavar="N", type=int, help="calls of the fitness")
    add("--work", metavar="FLOPS", type=float, help="floating-point operations, such as 1e10")
    _reading(parser)


def _model(parser: argparse.ArgumentParser) -> None:
    def model_file(path: str) -> str:
        return os.path.join(path, "model.json") if os.path.isdir(path) else path

    parser.add_argument("model", metavar="MODEL", type=model_file, help="a model file, or a run's folder")


def _training_file(parser: argparse.ArgumentParser, count: str | None = None) -> None:
    parser.add_argument(
        "data", metavar="DATA", nargs=count, help="CSV, TSV or other delimited text, Excel, ARFF or KEEL"
    )
    about = "COLUMN is a name, or a number from 1. For several, repeat the option or put commas between them."
    add = parser.add_argument_group("columns", about).add_argument
    add("--target", metavar="COLUMN", action="append", help="what to predict (default: the last column)")
    add("--task", metavar="TASK", help="regression or classification (default: told from the target)")
    add("--drop", metavar="COLUMN", action="append", help="leave it out")
    add("--keep", metavar="COLUMN", action="append", help="use it although it looks like an id")


def _workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        metavar="N",
        type=lambda word: int(word) if word.isdecimal() else word,
        help="N threads (default: all cores), processes:N, or a Dask scheduler's address; same result",
    )


def _budget(parser: argparse.ArgumentParser, about: str) -> Any:
    add = parser.add_argument_group("budget", about).add_argument
    add("--generations", metavar="N", type=int, help="generations after the first population")
    add("--max-time", metavar="SECONDS", type=float, help="checked after each generation")
    return add


def _reading(parser: argparse.ArgumentParser) -> None:
    def separator(word: str) -> str:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(word, word)

    add = parser.add_argument_group("reading DATA", "By default these are told from the file.").add_argument
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row holds names")
    add("--separator", metavar="CHAR", type=separator, help="between cells: a character, tab or space")
    add("--decimal", metavar="MARK", help="the decimal mark, '.' or ','")
    add("--sheet", metavar="NAME", help="of a workbook (default: the largest)")
    add(
        "--encoding", metavar="NAME", help="of text that is not UTF-8, UTF-16 or Windows-1252, such as cp1250"
    )
    add("--skip", metavar="ROWS", type=int, help="pass over this many rows at the top, such as a preamble")
