"""The formats. Each is a module here with `render(interface, program, prefix) -> bytes`."""

import re
from importlib import import_module
from os import PathLike
from typing import Any

from ...choices import one_of
from ..atomic import write_atomically
from ..uncertainty import checked_coverage
from .interface import Interface
from .program import PRECISIONS
from .rounding import check_rounding

FORMATS = ("onnx", "c", "python")


def export(
    model: Any, path: str | PathLike[str], to: str, prefix: str | None, precision: str, coverage: float | None
) -> None:
    """See `Model.export`."""
    module = import_module(f".{one_of('export format', to, FORMATS)}", __package__)
    one_of("precision", precision, PRECISIONS)
    if prefix is not None and not (isinstance(prefix, str) and re.fullmatch("[A-Za-z][A-Za-z0-9_]*", prefix)):
        raise ValueError(f"a prefix is an ASCII letter, then letters, digits or _, and not {prefix!r}")
    coverage = None if coverage is None else checked_coverage(coverage)
    interface = Interface(model.columns, model.target, model.valid_uncertainty)
    if to == "python":
        if (prefix, precision, coverage) != (None, "float64", None):
            raise ValueError(
                "prefix, precision and coverage are for C and ONNX: a Python export has its own "
                "namespace, computes in float64, and gives intervals of any coverage"
            )
        coverage = 0.9 if interface.uncertainty else None
    program = model.program(precision, coverage)
    if precision != "float64":
        check_rounding(model, program, coverage)
    write_atomically(path, module.render(interface, program, prefix))
