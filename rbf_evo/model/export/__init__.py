"""Models as files that run without rbf_evo.

`parts` writes a model's arithmetic once, as a `Program`, and each format translates that. To add a
format, write a module here with `render(model, program, prefix) -> bytes`, and name it in FORMATS.
"""

import re
from importlib import import_module
from os import PathLike

from ...choices import one_of
from .. import bands
from ..atomic import write_atomically
from ..base import Model
from ..uncertainty import checked_coverage
from .parts import program_of
from .program import PRECISIONS
from .rounding import check_rounding

FORMATS = ("onnx", "c", "python")


def export(
    model: Model,
    path: str | PathLike[str],
    to: str,
    prefix: str | None,
    precision: str,
    coverage: float | None,
) -> None:
    """See `Model.export`."""
    module = import_module(f".{one_of('export format', to, FORMATS)}", __name__)
    one_of("precision", precision, PRECISIONS)
    if prefix is not None and not (isinstance(prefix, str) and re.fullmatch("[A-Za-z][A-Za-z0-9_]*", prefix)):
        raise ValueError(f"a prefix is an ASCII letter, then letters, digits or _, and not {prefix!r}")
    coverage = None if coverage is None else checked_coverage(coverage)
    if to == "python":
        if (prefix, precision, coverage) != (None, "float64", None):
            raise ValueError(
                "prefix, precision and coverage are for C and ONNX: a Python export has its own "
                "namespace, computes in float64, and gives intervals of any coverage"
            )
        coverage = 0.9 if bands.stored(model) else None
    program = program_of(model, precision, coverage)
    if precision != "float64":
        check_rounding(model, program, coverage)
    write_atomically(path, module.render(model, program, prefix))
