"""The export as one C99 file."""

from collections.abc import Iterable
from string import Template
from textwrap import fill
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.activations import FORMULAS
from ..columns import Columns
from ..columns.column import VALUE
from ..labels import plain_labels
from ..network import RBFNetwork
from ..scaling import FIELDS
from .parts import metrics, recipe

_LANES = 8

_FILE = Template("""\
/* An RBF network, exported by rbf_evo. C99, no allocation, safe to call from several threads.
 * Fastest with: cc -O3 -march=native -fno-math-errno -c FILE, linked with -lm.
 *
 * x holds n rows of RBF_COLUMNS raw numbers each, row after row.
 */
#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define RBF_COLUMNS $columns
$declarations

/* Units lie side by side in blocks, so that the compiler can compute a block at once. */
enum { INPUTS = $inputs, OUTPUTS = $outputs, BLOCKS = $blocks, LANES = $lanes };

/* A pack is as many doubles as one instruction takes. Left to itself, GCC vectorises the wrong loop. */
#if defined(__GNUC__) && (__GNUC__ >= 8 || defined(__clang__))
#if defined(__AVX512F__)
#define RBF_PACK_BYTES 64
#elif defined(__AVX__)
#define RBF_PACK_BYTES 32
#else
#define RBF_PACK_BYTES 16
#endif
typedef double rbf_pack __attribute__((vector_size(RBF_PACK_BYTES), aligned(8), may_alias));
#define RBF_EACH_PACK _Pragma("GCC unroll 8") for (int j = 0; j < PACKS; j++)
#else
typedef double rbf_pack;
#define RBF_EACH_PACK for (int j = 0; j < PACKS; j++)
#endif
enum { PACKS = LANES * sizeof(double) / sizeof(rbf_pack) };

$tables

#if defined(__FAST_MATH__) || FLT_EVAL_METHOD == 2
#define rbf_exp exp
#else
/* exp as a polynomial, because a call does not vectorise. It is 0 below 1e-100. */
static inline double rbf_exp(double x)
{
    const double rounder = 6755399441055744.0; /* Adding it leaves an integer in the low bits. */
    double rounded = x * 1.4426950408889634 + rounder, k = rounded - rounder, margin = x + 230.0;
    double r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10, r2 = r * r, r4 = r2 * r2;
    double value = (1.0 + r) + r2 * (1.0 / 2 + r * (1.0 / 6))
        + r4 * ((1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040))
        + r4 * ((1.0 / 40320 + r * (1.0 / 362880)) + r2 * (1.0 / 3628800 + r * (1.0 / 39916800))
        + r4 * (1.0 / 479001600)));
    uint64_t power, bits, sign;
    memcpy(&power, &rounded, sizeof power);
    memcpy(&bits, &value, sizeof bits);
    memcpy(&sign, &margin, sizeof sign);
    bits = (bits + (power << 52)) & ((sign >> 63) - 1);
    memcpy(&value, &bits, sizeof value);
    return value;
}
#endif

static void rbf_outputs(const double *row, double *out)
{
    const rbf_pack zero = {0};
    double u[INPUTS], z[INPUTS], phi[BLOCKS * LANES];
    for (int k = 0; k < INPUTS; k++) {
$read
        x = x < rbf_low[k] ? rbf_low[k] : x;
        x = x > rbf_high[k] ? rbf_high[k] : x;
        z[k] = u[k] = (x - rbf_offset[k]) / rbf_scale[k];
        if (rbf_bend[k] != 0.0)
            z[k] = rbf_gain[k] * asinh(rbf_bend[k] * (u[k] - rbf_pivot[k])) + rbf_shift[k];
    }
    for (int b = 0; b < BLOCKS; b++) {
        const rbf_pack *center = (const rbf_pack *)rbf_centers + b * INPUTS * PACKS;
        rbf_pack s[PACKS];
        RBF_EACH_PACK s[j] = zero;
$distances
        RBF_EACH_PACK ((rbf_pack *)phi)[b * PACKS + j] = s[j];
    }
    for (int j = 0; j < BLOCKS * LANES; j++) {
        const double s = phi[j];
        phi[j] = $formula;
    }
    for (int o = 0; o < OUTPUTS; o++) {
        const rbf_pack *weight = (const rbf_pack *)rbf_weights + o * BLOCKS * PACKS;
        rbf_pack sums[PACKS];
        double sum = rbf_bias[o];
        RBF_EACH_PACK sums[j] = zero;
        for (int b = 0; b < BLOCKS; b++) {
            RBF_EACH_PACK sums[j] += weight[b * PACKS + j] * ((rbf_pack *)phi)[b * PACKS + j];
        }
        for (int k = 0; k < INPUTS; k++) sum += rbf_linear[o * INPUTS + k] * u[k];
        for (int j = 0; j < LANES; j++) sum += ((double *)sums)[j];
        out[o] = sum;
    }
}
$functions""")

_READ_ARRAY = "        double x = row[k];"
_READ_TABLE = f"""\
        double x = row[rbf_source[k]];
        if (isnan(x) || (rbf_levels[k] >= 0 && !(x >= 0 && x < rbf_levels[k] && x == (int)x)))
            x = rbf_fill[k];
        else if (rbf_take[k] != {VALUE})
            x = x == rbf_take[k];"""

_DIAGONAL = """\
        const rbf_pack *metric = (const rbf_pack *)rbf_metrics + b * INPUTS * PACKS;
        for (int k = 0; k < INPUTS; k++) {
            RBF_EACH_PACK {
                const rbf_pack t = metric[k * PACKS + j] * (z[k] - center[k * PACKS + j]);
                s[j] += t * t;
            }
        }"""
_FULL = """\
        const rbf_pack *metric = (const rbf_pack *)rbf_metrics + b * (INPUTS * (INPUTS + 1) / 2) * PACKS;
        rbf_pack apart[INPUTS][PACKS], t[PACKS];
        for (int k = 0; k < INPUTS; k++) {
            RBF_EACH_PACK apart[k][j] = z[k] - center[k * PACKS + j];
        }
        for (int i = 0; i < INPUTS; i++) {
            RBF_EACH_PACK t[j] = zero;
            for (int k = i; k < INPUTS; k++, metric += PACKS) {
                RBF_EACH_PACK t[j] += metric[j] * apart[k][j];
            }
            RBF_EACH_PACK s[j] += t[j] * t[j];
        }"""

_REGRESSION_HEAD = """\
#define RBF_OUTPUTS {}

/* Writes n rows of RBF_OUTPUTS values, in the targets' own units. */
void rbf_predict(const double *x, size_t n, double *y);"""
_REGRESSION = """
void rbf_predict(const double *x, size_t n, double *y)
{
    for (; n > 0; n--, x += RBF_COLUMNS, y += OUTPUTS) {
        rbf_outputs(x, y);
        for (int o = 0; o < OUTPUTS; o++) y[o] = y[o] * rbf_target_scale[o] + rbf_target_offset[o];
    }
}
"""

_CLASSIFIER_HEAD = """\
#define RBF_CLASSES {}

/* Writes n places in rbf_labels, or -1 where the answer is NaN. */
void rbf_predict(const double *x, size_t n, int *classes);
/* Writes n rows of RBF_CLASSES probabilities, in the order of rbf_labels. */
void rbf_predict_proba(const double *x, size_t n, double *p);"""
_CLASSIFIER = """
/* Writes each class's logit and returns the likeliest. Of two classes, the first has the logit 0. */
static int rbf_logits(const double *row, double *logits)
{
    int best = 0;
    logits[0] = 0.0;
    rbf_outputs(row, logits + (RBF_CLASSES - OUTPUTS));
    for (int c = 1; c < RBF_CLASSES; c++) best = logits[c] > logits[best] ? c : best;
    return best;
}

void rbf_predict(const double *x, size_t n, int *classes)
{
    for (; n > 0; n--, x += RBF_COLUMNS) {
        double logits[RBF_CLASSES];
        const int best = rbf_logits(x, logits);
        *classes++ = isnan(logits[1]) ? -1 : best;
    }
}

void rbf_predict_proba(const double *x, size_t n, double *p)
{
    for (; n > 0; n--, x += RBF_COLUMNS, p += RBF_CLASSES) {
        const double top = p[rbf_logits(x, p)];
        double sum = 0.0;
        for (int c = 0; c < RBF_CLASSES; c++) sum += p[c] = exp(p[c] - top);
        for (int c = 0; c < RBF_CLASSES; c++) p[c] /= sum;
    }
}
"""

_TABLE_HEAD = """
/* The columns are named in rbf_columns. Pass NAN for a missing cell, a date as seconds since 1970
 * in UTC, and a category as the number that this returns for its exact UTF-8 text (NAN if unknown). */
double rbf_category(int column, const char *text);"""
_CATEGORY = """
double rbf_category(int column, const char *text)
{
    if (column >= 0 && column < RBF_COLUMNS)
        for (int i = rbf_first_category[column]; i < rbf_first_category[column + 1]; i++)
            if (strcmp(rbf_categories[i], text) == 0) return i - rbf_first_category[column];
    return NAN;
}
"""


def render(network: RBFNetwork) -> bytes:
    columns, target, metric = network.columns, network.target, metrics(network)
    full = metric.ndim == 3
    if full:
        metric = metric[:, *np.triu_indices(network.n_inputs)]
    weights = _in_blocks(network.weights, "constant")
    arrays = dict(zip(FIELDS, network.scaling.table, strict=True)) | {
        "centers": _in_blocks(network.centers, "edge"),
        "metrics": _in_blocks(metric, "edge"),
        "weights": weights.transpose(1, 0, 2),
        "linear": network.linear.T,
        "bias": network.bias,
    }
    tables = [] if target.names is None else [_texts("targets", target.names)]
    if target.labels is None:
        arrays |= {"target_offset": target.offset, "target_scale": target.scale}
        declarations, functions = _REGRESSION_HEAD.format(len(network.bias)), _REGRESSION
    else:
        tables.append(_texts("labels", plain_labels(target.labels)))
        declarations, functions = _CLASSIFIER_HEAD.format(len(target.labels)), _CLASSIFIER
    if columns:
        tables += _column_tables(columns)
        declarations, functions = declarations + _TABLE_HEAD, functions + _CATEGORY
    tables += [_numbers(name, np.asarray(values, float)) for name, values in arrays.items()]
    return _FILE.substitute(
        columns=len(columns.names) if columns else network.n_inputs,
        declarations=declarations,
        inputs=network.n_inputs,
        outputs=len(network.bias),
        blocks=len(weights),
        lanes=_LANES,
        tables="\n".join(tables),
        read=_READ_TABLE if columns else _READ_ARRAY,
        distances=_FULL if full else _DIAGONAL,
        formula=FORMULAS[network.activation].replace("exp(", "rbf_exp("),
        functions=functions,
    ).encode("ascii")


def _in_blocks(values: NDArray[Any], padding: Any) -> NDArray[Any]:
    """Values (h, k) as (blocks, k, lanes). Copies of the last unit, with no weight, fill the last block."""
    padded = np.pad(values, ((0, -len(values) % _LANES), (0, 0)), padding)
    return padded.reshape(-1, _LANES, values.shape[1]).transpose(0, 2, 1)


def _column_tables(columns: Columns) -> list[str]:
    return [
        _texts("columns", columns.names),
        _texts("categories", [level for column in columns.sources for level in column.levels]),
        _numbers("first_category", np.cumsum([0, *(len(column.levels) for column in columns.sources)])),
        *(_numbers(name, values) for name, values in recipe(columns)._asdict().items()),
    ]


def _numbers(name: str, values: NDArray[Any]) -> str:
    body = fill(
        ", ".join(map(repr, values.ravel().tolist())), 110, initial_indent="    ", subsequent_indent="    "
    )
    return f"static const {'int' if values.dtype.kind == 'i' else 'double'} rbf_{name}[] = {{\n{body}\n}};"


def _texts(name: str, values: Iterable[Any]) -> str:
    """A public array of strings that ends with NULL."""
    body = "".join(f"    {_literal(str(value))},\n" for value in values)
    return f"const char *const rbf_{name}[] = {{\n{body}    NULL\n}};"


def _literal(text: str) -> str:
    """Text as a C string. Octal escapes keep quotes, trigraphs and other scripts from meaning anything."""
    data = text.encode(errors="replace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\?*' else f"\\{b:03o}" for b in data) + '"'
