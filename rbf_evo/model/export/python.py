"""The export as one Python file that needs only NumPy."""

import inspect
from string import Template
from textwrap import fill
from typing import Any

import numpy as np

from ...kernels.activations import FORMULAS
from ..columns import Columns, spelling
from ..columns.column import VALUE
from ..labels import label_type, plain_labels
from ..network import RBFNetwork
from ..scaling import FIELDS
from .parts import metrics, recipe

_CHUNK_CELLS = 2**16

_FILE = Template('''\
"""An RBF network, exported by rbf_evo. It needs only NumPy: call predict(X)."""

import warnings

import numpy as np
from numpy import exp, sqrt
$reader

def _outputs(x):
    u = (np.clip(x, LOW, HIGH) - OFFSET) / SCALE
    z, bent = u.copy(), BEND != 0
    z[:, bent] = GAIN[bent] * np.arcsinh(BEND[bent] * (u[:, bent] - PIVOT[bent])) + SHIFT[bent]
    apart = z.T.copy() - CENTERS[:, :, None]
    apart = $stretched
    s = np.einsum("jkn,jkn->jn", apart, apart)
    return ($formula).T @ WEIGHTS + u @ LINEAR + BIAS


def _by_chunks(X, answer):
    """A few rows at a time, so that memory does not grow with their number."""
    rows = _rows(X)
    for start in range(0, len(rows) or 1, $chunk):
        part = answer(_outputs(_inputs(rows[start : start + $chunk], start)))
        if start == 0:
            whole = np.empty((len(rows), *part.shape[1:]), part.dtype)
        whole[start : start + $chunk] = part
    return whole

$functions

$constants
''')

_ARRAY_READER = """

def _rows(X):
    rows = np.asarray(X)
    if rows.ndim != 2 or rows.shape[1] != len(LOW):
        raise ValueError(f"X must have the shape (rows, {len(LOW)}), not {rows.shape}")
    return rows


def _inputs(rows, start):
    x = np.asarray(rows, float)
    for row, column in np.argwhere(~np.isfinite(x))[:1]:
        raise ValueError(f"X has NaN or infinity at row {start + row}, column {column}")
    return x
"""

_TABLE_READER = f'''

def _rows(X):
    """One number for each cell of a DataFrame, of a dict of columns, or of rows in the order of COLUMNS."""
    if hasattr(X, "keys"):
        labels = list(X.keys())
        table = [X[labels[place]] for place in find_columns(COLUMNS, labels, OTHER_COLUMNS)]
    else:
        rows = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
        if rows.ndim != 2 or rows.shape[1] != len(COLUMNS):
            raise ValueError(f"X must have the shape (rows, {{len(COLUMNS)}}), not {{rows.shape}}")
        if rows.dtype.kind in "biuf" and set(KINDS) <= {{"number", "flag"}}:
            return rows
        table = rows.T
    return np.column_stack(list(map(_codes, table, COLUMNS, KINDS, CATEGORIES, DAY_FIRST)))


def _codes(cells, name, kind, levels, day_first):
    cells = np.array(cells, dtype=object) if isinstance(cells, (list, tuple)) else np.asarray(cells)
    if kind in ("number", "flag") and cells.dtype.kind in "biufm":
        return cells / np.timedelta64(1, "s") if cells.dtype.kind == "m" else cells.astype(float)
    words = [
        "" if cell is None or str(cell) in ("<NA>", "NaT") or cell != cell else text(cell) for cell in cells
    ]
    distinct = list(set(words))
    day_first = is_day_first(distinct, day_first)
    readers = dict(number=number, flag=flag, date=lambda word: seconds(word, day_first))
    read = readers.get(kind) or level_finder(levels)
    known = {{word: read(word) for word in distinct}}
    codes = np.array([known[word] for word in words], dtype=float)
    blanks = BLANKS if kind == "category" else NO_VALUE
    if strays := [int(row) for row in np.flatnonzero(np.isnan(codes)) if words[row].lower() not in blanks]:
        warnings.warn(
            f"column {{name!r}} has unknown cells such as {{words[strays[0]]!r}}, "
            f"treated as missing in rows {{listed(strays)}}"
        )
    return codes


def _inputs(rows, start):
    for row, column in np.argwhere(np.isinf(rows))[:1]:
        raise ValueError(f"infinity in row {{start + row}}, column {{COLUMNS[column]!r}}")
    codes = rows[:, SOURCE].astype(float)
    return np.where(np.isnan(codes), FILL, np.where(TAKE == {VALUE}, codes, codes == TAKE))
'''

_REGRESSION = '''
def predict(X):
    """Values in the targets' own units, for raw rows."""
    return _by_chunks(X, lambda outputs: outputs * TARGET_SCALE + TARGET_OFFSET){}
'''

_CLASSIFIER = '''
def _logits(outputs):
    """Of two classes, the first has the logit 0."""
    return np.column_stack([np.zeros(len(outputs)), outputs]) if outputs.shape[1] == 1 else outputs


def predict(X):
    """The likeliest of LABELS (n,), for raw rows."""
    return _by_chunks(X, lambda outputs: LABELS[_logits(outputs).argmax(axis=1)])


def predict_proba(X):
    """Probabilities (n, classes) in the order of LABELS, for raw rows."""

    def softmax(outputs):
        logits = _logits(outputs)
        odds = exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    return _by_chunks(X, softmax)
'''


def render(network: RBFNetwork) -> bytes:
    columns, target, metric = network.columns, network.target, metrics(network)
    arrays = dict(zip(FIELDS, network.scaling.table, strict=True)) | {
        "centers": network.centers,
        "metrics": metric,
        "weights": network.weights,
        "linear": network.linear,
        "bias": network.bias,
    }
    constants = [f"TARGETS = {target.names and [str(name) for name in target.names]!a}"]
    if target.labels is None:
        arrays |= {"target_offset": target.offset, "target_scale": target.scale}
        functions = _REGRESSION.format("[:, 0]" if target.flat else "")
    else:
        dtype = label_type(target.labels) if target.labels.dtype.kind in "biuf" else None
        constants.append(f"LABELS = np.array({plain_labels(target.labels)!a}, dtype={dtype!r})")
        functions = _CLASSIFIER
    reader = _ARRAY_READER
    if columns:
        constants += _column_constants(columns)
        arrays |= {name: getattr(recipe(columns), name) for name in ("source", "take", "fill")}
        reader = inspect.getsource(spelling).split('"""', 2)[2][1:] + _TABLE_READER
    constants += [_array(name, values) for name, values in arrays.items()]
    return _FILE.substitute(
        reader=reader,
        stretched="METRICS @ apart" if metric.ndim == 3 else "METRICS[:, :, None] * apart",
        formula=FORMULAS[network.activation],
        chunk=max(32, _CHUNK_CELLS // network.centers.size),
        functions=functions,
        constants="\n".join(constants),
    ).encode("ascii")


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
    body = fill(repr(np.asarray(values).tolist()), 110, initial_indent="    ", subsequent_indent="    ")
    return f"{name.upper()} = np.array(\n{body}\n)"
