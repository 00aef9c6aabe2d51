"""The export as one Python file that needs only NumPy."""

import inspect
import re
from string import Template
from textwrap import fill, indent
from types import ModuleType
from typing import Any

import numpy as np

from .. import labels
from ..columns import Columns, spelling
from ..uncertainty import SCORES
from .interface import Interface
from .program import NUMPY, PRIMITIVES, Program

_CHUNK_CELLS = 2**16

_FILE = Template('''\
"""An RBF network, exported by rbf_evo. It needs only NumPy: call predict(X)."""

import warnings

import numpy as np
from numpy import $imports
$reader

def inner(values):
    return values.astype(float, copy=False)


outer = inner


$primitives

def _answers(X$parameters):
    """Each answer in turn, for rows of codes."""
$steps

def _by_chunks(X, *wanted, **options):
    """A few rows at a time, so that memory does not grow with their number."""
    rows, found = _rows(X), {}
    for start in range(0, len(rows) or 1, $chunk):
        answers = _answers(_inputs(rows[start : start + $chunk], start), **options)
        with np.errstate(all="ignore"):  # Both sides of a `where` are computed.
            for name, part in answers:
                if name in wanted:
                    if start == 0:
                        found[name] = np.empty((len(rows), part.shape[1]), part.dtype)
                    found[name][start : start + $chunk] = part
                if name == wanted[-1]:
                    break
    return [found[name] for name in wanted]

$functions

$constants
''')

_ARRAY_READER = """

def _rows(X):
    rows = np.asarray(X)
    if rows.ndim != 2 or rows.shape[1] != N_COLUMNS:
        raise ValueError(f"X must have the shape (rows, {N_COLUMNS}), not {rows.shape}")
    return rows


def _inputs(rows, start):
    x = np.asarray(rows, float)
    for row, column in np.argwhere(~np.isfinite(x))[:1]:
        raise ValueError(f"X has NaN or infinity at row {start + row}, column {column}")
    return x
"""

_TABLE_READER = '''

def _rows(X):
    """One number for each cell of a DataFrame, of a dict of columns, or of rows in the order of COLUMNS."""
    if hasattr(X, "keys") or hasattr(X, "columns"):
        labels = list(X.keys() if hasattr(X, "keys") else getattr(X, "column_names", X.columns))
        table = [X[labels[place]] for place in find_columns(COLUMNS, labels, OTHER_COLUMNS)]
    else:
        rows = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
        if rows.ndim != 2 or rows.shape[1] != len(COLUMNS):
            raise ValueError(f"X must have the shape (rows, {len(COLUMNS)}), not {rows.shape}")
        if rows.dtype.kind in "biuf" and set(KINDS) <= {"number", "flag"}:
            return rows
        table = rows.T
    return np.column_stack(list(map(_codes, table, COLUMNS, KINDS, CATEGORIES, DAY_FIRST)))


def _codes(cells, name, kind, levels, day_first):
    cells = np.array(cells, dtype=object) if isinstance(cells, (list, tuple)) else np.asarray(cells)
    if kind in ("number", "flag") and cells.dtype.kind in "biufm":
        return cells / np.timedelta64(1, "s") if cells.dtype.kind == "m" else cells.astype(float)
    if kind == "date" and cells.dtype.kind == "M":
        return (cells.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    if kind == "date":
        cells = [getattr(cell, "start_time", cell) for cell in cells]  # A period counts as its start.
    words = [
        "" if cell is None or str(cell) in ("<NA>", "NaT") or cell != cell else text(cell) for cell in cells
    ]
    distinct = list(set(words))
    day_first = is_day_first(distinct, day_first)
    readers = dict(number=number, flag=flag, date=lambda word: seconds(word, day_first))
    read = readers.get(kind) or level_finder(levels)
    known = {word: read(word) for word in distinct}
    codes = np.array([known[word] for word in words], dtype=float)
    blanks = BLANKS if kind == "category" else NO_VALUE
    if strays := [int(row) for row in np.flatnonzero(np.isnan(codes)) if words[row].lower() not in blanks]:
        warnings.warn(
            f"column {name!r} has unknown cells such as {words[strays[0]]!r}, "
            f"treated as missing in rows {listed(strays)}"
        )
        if kind == "category":
            codes[strays] = -1
    return codes


def _inputs(rows, start):
    for row, column in np.argwhere(np.isinf(rows))[:1]:
        raise ValueError(f"infinity in row {start + row}, column {COLUMNS[column]!r}")
    return rows.astype(float)
'''

_REGRESSION = '''
def predict(X):
    """Values in the targets' own units, for raw rows."""
    return _by_chunks(X, "prediction")[0]$flat
'''

_UNCERTAIN_REGRESSION = '''
def predict(X, return_std=False):
    """Values in the targets' own units, for raw rows; or those and the deviations of new observations."""
    if return_std:
        return tuple(it$flat for it in _by_chunks(X, "prediction", "std"))
    return _by_chunks(X, "prediction")[0]$flat


def predict_interval(X, coverage=0.9):
    """The low and high ends that hold this share of new observations."""
    from statistics import NormalDist

    if not 0 < coverage < 1:
        raise ValueError(f"coverage must be a share between 0 and 1, such as 0.9, not {coverage!r}")
    score = -NormalDist().inv_cdf((1 - coverage) / 2)
    ends = np.transpose([np.interp([-score, score], SCORES, it) for it in QUANTILES.T])
    down, up = max(score / SCORES[-1], 1) * ends
    return tuple(it$flat for it in _by_chunks(X, "low", "high", DOWN=down.clip(max=0), UP=up.clip(0)))
'''

_CLASSIFIER = '''
def predict(X):
    """The likeliest of LABELS (n,), for raw rows."""
    return LABELS[_by_chunks(X, "prediction")[0][:, 0]]


def predict_proba(X):
    """Probabilities (n, classes) in the order of LABELS, for raw rows."""
    return _by_chunks(X, "probabilities")[0]
'''

_OUTSIDE = '''

def outside(X):
    """Which rows (n,) lie past an input's range, combine inputs anew, or have a new category."""
    return _by_chunks(X, "outside")[0][:, 0]
'''


def render(model: Interface, program: Program, prefix: str | None) -> bytes:
    target, uncertainty, arrays = model.target, model.uncertainty, dict(program.constants)
    constants = [f"TARGETS = {target.names and [str(name) for name in target.names]!a}"]
    constants += _column_constants(model.columns) if model.columns else [f"N_COLUMNS = {program.columns}"]
    reader = _source(spelling) + _TABLE_READER if model.columns else _ARRAY_READER
    functions, parameters = _REGRESSION, ""
    if target.labels is not None:
        functions, kind, plain = (
            _CLASSIFIER,
            labels.label_type(target.labels),
            labels.plain_labels(target.labels),
        )
        if re.fullmatch(r"str|object|bool|(float|u?int)\d+", kind):
            constants.append(f"LABELS = np.array({plain!a}, dtype={kind!r})")
        else:
            reader = _source(labels) + reader
            constants.append(f"LABELS = read_labels({plain!a}, {kind!r})")
    elif uncertainty and uncertainty.noise:
        functions, parameters = _UNCERTAIN_REGRESSION, ", DOWN=None, UP=None"
        arrays |= {"SCORES": SCORES, "QUANTILES": uncertainty.noise.quantiles}
        del arrays["DOWN"], arrays["UP"]
    called = set(re.findall(r"(\w+)\(", program.source))
    imports = (
        name if name == known else f"{known} as {name}" for name, known in NUMPY.items() if name in called
    )
    widest = max(values.size for name, values in arrays.items() if name.startswith(("CENTERS", "MIDDLES")))
    return _FILE.substitute(
        imports=", ".join(sorted([*imports, "inf"])),
        reader=reader,
        primitives="\n\n".join(inspect.getsource(it) for name, it in PRIMITIVES.items() if name in called),
        parameters=parameters,
        steps=indent(program.source, "    "),
        chunk=max(32, _CHUNK_CELLS // widest),
        functions=functions.replace("$flat", "[:, 0]" * target.flat) + _OUTSIDE * bool(uncertainty),
        constants="\n".join([*constants, *(_array(name, values) for name, values in arrays.items())]),
    ).encode()


def _source(module: ModuleType) -> str:
    """A module's code without its docstring."""
    return inspect.getsource(module).split('"""', 2)[2][1:]


def _column_constants(columns: Columns) -> list[str]:
    others = [name for name in columns.layout.names if name not in columns.names] if columns.layout else []
    return [
        f"COLUMNS = {columns.names!a}",
        f"OTHER_COLUMNS = {others!a}",
        f"KINDS = {[column.kind for column in columns.sources]!a}",
        f"CATEGORIES = {[column.levels for column in columns.sources]!a}",
        f"DAY_FIRST = {[column.day_first for column in columns.sources]!a}",
    ]


def _array(name: str, values: Any) -> str:
    body = fill(
        repr(np.asarray(values).tolist()),
        110,
        initial_indent="    ",
        subsequent_indent="    ",
        break_on_hyphens=False,
    )
    return f"{name} = np.array(\n{body}\n)"
