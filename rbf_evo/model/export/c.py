"""The export as one C99 file."""

import re
from collections.abc import Iterable
from string import Template
from textwrap import fill
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..columns import Columns
from ..labels import plain_labels
from .c_helpers import definitions
from .c_steps import Steps, c_type, literal
from .interface import Interface
from .program import Program

_FILE = Template("""\
/* An RBF network, exported by rbf_evo. C99, no allocation, safe to call from several threads.
 * Fastest with: cc -O3 -march=native -fno-math-errno -c FILE, linked with -lm.
 *
 * x holds n rows of RBF_COLUMNS raw numbers each, row after row.
 */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define RBF_COLUMNS $columns
$declarations

/* This fails where a $real is narrower than the numbers here need. */
typedef char rbf_needs_a_wider_$real[sizeof($real) == $size ? 1 : -1];

$helpers
struct rbf_tables {
$members
};

/* Where one row's answers go. Those that are NULL are not computed. */
struct rbf_answers {
$answers
};

${texts}static const struct rbf_tables rbf_numbers = {
$numbers
};

/* A compiler that cannot see the numbers cannot fold them into forms that cancel, whatever its flags. */
static const struct rbf_tables *const volatile rbf_hidden = &rbf_numbers;

static inline void rbf_row(const struct rbf_tables *t, const $real *row, struct rbf_answers out)
{
$body
}
$functions""")

_FUNCTION = Template("""
$signature
{
    const struct rbf_tables *t = rbf_hidden;
    for (size_t i = 0; i < n; i++) {
        const struct rbf_answers out = {$places};
        rbf_row(t, x + i * RBF_COLUMNS, out);
    }
}
""")

#: Each public function's name, its parameter for each answer, and what it does.
_REGRESSION = [
    ("predict", {"prediction": "y"}, "Writes n rows of RBF_OUTPUTS values, in the targets' own units."),
    ("predict_std", {"prediction": "y", "std": "sd"}, "Also the standard deviations of new observations."),
    (
        "predict_interval",
        {"low": "low", "high": "high"},
        "Writes the ends of the exported coverage's interval.",
    ),
]
_CLASSIFIER = [
    ("predict", {"prediction": "classes"}, "Writes n places in rbf_labels, or -1 where the answer is NaN."),
    (
        "predict_proba",
        {"probabilities": "p"},
        "Writes n rows of RBF_CLASSES probabilities, as in rbf_labels.",
    ),
]
_OUTSIDE = ("outside", {"outside": "flags"}, "Writes n flags: 1 for a row unlike those of training, else 0.")

_TABLE_HEAD = """\
/* The columns are named in rbf_columns. Pass NAN for a missing cell, a date as seconds since 1970
 * in UTC, and a category as the number that this returns for its exact UTF-8 text (NAN if unknown).
 * Any other number, such as -1, also counts as missing, and puts its row outside the training data. */
$real rbf_category(int column, const char *text);"""
_CATEGORY = """
$real rbf_category(int column, const char *text)
{
    const struct rbf_tables *t = &rbf_numbers;
    $real unknown;
    if (rbf_categories[0] && column >= 0 && column < RBF_COLUMNS) {
        for (int low = t->first_category[column], high = t->first_category[column + 1]; low < high;) {
            const int middle = low + (high - low) / 2, place = t->sorted_categories[middle];
            const int order = strcmp(text, rbf_categories[place]);
            if (order == 0) return ($real)(place - t->first_category[column]);
            if (order < 0) high = middle;
            else low = middle + 1;
        }
    }
    rbf_nan_$real(&unknown, 1);
    return unknown;
}
"""


def render(model: Interface, program: Program, prefix: str | None) -> bytes:
    steps, real, labels = Steps(program), c_type(program.outer), model.labels
    steps.helpers |= {("isnan", real), ("nan", real)}
    tables, texts = dict(steps.tables), {"targets": model.target.names}
    if labels is None:
        declarations, public = [f"#define RBF_OUTPUTS {len(model.target.offset)}\n"], _REGRESSION
    else:
        declarations, public = [f"#define RBF_CLASSES {len(labels)}\n"], _CLASSIFIER
        texts["labels"] = tuple(plain_labels(labels))
    functions = []
    for name, parameters, comment in [*public, _OUTSIDE]:
        if parameters.keys() <= program.answers.keys():
            signature, definition = _function(program, name, parameters)
            declarations.append(f"/* {comment} */\n{signature};")
            functions.append(definition)
    if model.columns:
        texts["columns"] = tuple(model.columns.names)
        texts["categories"] = tuple(level for column in model.columns.sources for level in column.levels)
        tables |= _category_tables(model.columns)
        declarations.append(_TABLE_HEAD.replace("$real", real))
        functions.append(_CATEGORY.replace("$real", real))
    declarations += [
        f"extern const char *const rbf_{name}[];" for name, it in texts.items() if it is not None
    ]
    arrays = [f"    {kind} {name}[{width}];" for (_, kind, width), name in steps.arrays.items()]
    code = _FILE.safe_substitute(
        columns=program.columns,
        real=real,
        size=program.outer.itemsize,
        declarations="\n".join(declarations),
        helpers=definitions(steps.helpers),
        members="\n".join(
            f"    {c_type(it.dtype)} {name}[{it.size}]{' RBF_ALIGNED' * (it.ndim > 1)};"
            for name, it in tables.items()
        ),
        answers="\n".join(f"    {c_type(it.dtype)} *{name};" for name, it in program.answers.items()),
        body="\n".join([*arrays, *([] if model.columns else _refusing_nan(program)), *steps.lines]),
        functions="".join(functions),
    )
    prefix = prefix or "rbf"
    code = re.sub(
        r"\b(rbf|RBF)_(?!evo\b)", lambda it: f"{prefix if it[1] == 'rbf' else prefix.upper()}_", code
    )
    # Users' text goes in last, so that nothing in it is taken for a name.
    return (
        Template(code)
        .substitute(
            texts="".join(_texts(f"{prefix}_{name}", it) for name, it in texts.items() if it is not None),
            numbers="\n".join(_numbers(name, values) for name, values in tables.items()),
        )
        .encode("ascii")
    )


def _function(program: Program, name: str, parameters: dict[str, str]) -> tuple[str, str]:
    """A public function's signature and its definition."""
    answers = program.answers
    pointers = ", ".join(f"{c_type(answers[answer].dtype)} *{it}" for answer, it in parameters.items())
    signature = f"void rbf_{name}(const {c_type(program.outer)} *x, size_t n, {pointers})"
    places = [
        f"{parameters[key]} + i * {it.size}" if key in parameters else "NULL" for key, it in answers.items()
    ]
    return signature, _FUNCTION.substitute(signature=signature, places=", ".join(places))


def _refusing_nan(program: Program) -> list[str]:
    """With no table there is nothing to fill a gap with, so it must show in every answer."""
    real = c_type(program.outer)
    marks = [
        f"rbf_nan_{real}(out.{name}, {it.size})"
        if it.dtype.kind == "f"
        else f"*out.{name} = {1 if it.dtype == bool else -1}"
        for name, it in program.answers.items()
    ]
    return [
        f"    if (rbf_isnan_{real}(row, RBF_COLUMNS)) {{",
        *(f"        if (out.{name}) {mark};" for name, mark in zip(program.answers, marks, strict=True)),
        "        return;",
        "    }",
    ]


def _category_tables(columns: Columns) -> dict[str, NDArray[Any]]:
    """Where each column's categories start, and their order for strcmp, with a 0 lest that be empty."""
    keys = [(place, _utf8(level)) for place, column in enumerate(columns.sources) for level in column.levels]
    return {
        "first_category": np.cumsum([0, *(len(column.levels) for column in columns.sources)]),
        "sorted_categories": np.array([*sorted(range(len(keys)), key=keys.__getitem__), 0]),
    }


def _numbers(name: str, values: NDArray[Any]) -> str:
    text = ", ".join(literal(value, values.dtype) for value in values.ravel().tolist())
    body = fill(f"{{{text}}},", 110, initial_indent="    ", subsequent_indent="     ", break_on_hyphens=False)
    return f"    /* {name} */\n{body}"


def _texts(name: str, values: Iterable[Any]) -> str:
    """A public array of strings that ends with NULL."""
    body = "".join(f"    {_string(str(value))},\n" for value in values)
    return f"const char *const {name}[] = {{\n{body}    NULL\n}};\n\n"


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def _string(text: str) -> str:
    """Text as a C string. Octal escapes keep quotes, trigraphs and other scripts from meaning anything."""
    safe = (chr(b) if 32 <= b < 127 and b not in b'"\\?*' else f"\\{b:03o}" for b in _utf8(text))
    return '"' + "".join(safe) + '"'
