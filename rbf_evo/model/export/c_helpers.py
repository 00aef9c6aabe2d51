"""The C functions that a program's steps call, each for double or float.

None may lean on what -ffast-math takes away: NaN is told by its bits, and no sum is expected to round.
"""

import math
from string import Template

import numpy as np

from .c_steps import LANES, literal

_PACKS = """\
/* A pack is as many numbers as one instruction takes. Left to itself, GCC vectorises the wrong loop. */
#if defined(__GNUC__) && (__GNUC__ >= 8 || defined(__clang__))
#define RBF_ALIGNED __attribute__((aligned(64)))
#define RBF_INLINE inline __attribute__((always_inline))
#define RBF_EACH(pack, real) \\
    _Pragma("GCC unroll 8") for (int j = 0; j < (int)($lanes * sizeof(real) / sizeof(pack)); j++)
#if defined(__AVX512F__)
#define RBF_PACK(real) real __attribute__((vector_size($lanes * sizeof(real)), aligned(4), may_alias))
#elif defined(__AVX__)
#define RBF_PACK(real) real __attribute__((vector_size(32), aligned(4), may_alias))
#else
#define RBF_PACK(real) real __attribute__((vector_size(16), aligned(4), may_alias))
#endif
#else
#define RBF_ALIGNED
#define RBF_INLINE inline
#define RBF_EACH(pack, real) for (int j = 0; j < $lanes; j++)
#define RBF_PACK(real) real
#endif
"""

_HELPERS = {
    "isnan": """\
/* Whether any of n is NaN: by the bits, and through a volatile, as a compiler may be told that none is. */
static inline int rbf_isnan_$real(const $real *x, int n)
{
    static const volatile $uint infinity = $infinity;
    const $uint most = infinity;
    $uint bits, borrowed = 0;
    for (int k = 0; k < n; k++) {
        memcpy(&bits, x + k, sizeof bits);
        borrowed |= most - (bits << 1 >> 1);
    }
    return (int)(borrowed >> $top);
}""",
    "nan": """\
static inline void rbf_nan_$real($real *x, int n)
{
    static const volatile $uint quiet = $nan;
    const $uint bits = quiet;
    for (int k = 0; k < n; k++) memcpy(x + k, &bits, sizeof bits);
}""",
    "minimum": "static inline $real rbf_minimum_$real($real x, $real top) { return x > top ? top : x; }",
    "maximum": "static inline $real rbf_maximum_$real($real x, $real low) { return x < low ? low : x; }",
    "whole": """\
static inline int rbf_whole_$real($real x, int count)
{
    const int place = (int)x; /* Under -ffast-math, no test of x itself would keep a NaN out. */
    return place < 0 ? 0 : place < count ? place : count - 1;
}""",
    "search": """\
/* How many of n rising knots are not above x. */
static inline int rbf_search_$real(const $real *knots, int n, $real x)
{
    int below = 0;
    for (; n > 1; n -= n / 2) below += knots[below + n / 2 - 1] <= x ? n / 2 : 0;
    return below + (knots[below] <= x);
}""",
    "exp": """\
/* exp as a polynomial, because a call does not vectorise. It is 0 below exp(-$cut). */
static inline $real rbf_exp_$real($real x)
{
    static const $real c[] = {$taylor};
    const $real margin = x + $cut;
    $real rounded = x * ($real)$log2e + ($real)$rounder, zero, r, r2, r4, value;
    $uint power, bits, sign;
    /* The low bits now hold the nearest integer, plus 0x8000. Taking both terms of the difference from
     * bits (setting one that is set already) keeps a compiler from cancelling the sum above. */
    memcpy(&power, &rounded, sizeof power);
    bits = power | ($uint)1 << ($top - 1);
    memcpy(&rounded, &bits, sizeof rounded);
    bits = (power & ~($uint)0xffff) | 0x8000;
    memcpy(&zero, &bits, sizeof zero);
    r = x - (rounded - zero) * ($real)$ln2;
    r2 = r * r, r4 = r2 * r2;
    value = $polynomial;
    memcpy(&bits, &value, sizeof bits);
    memcpy(&sign, &margin, sizeof sign);
    bits = (bits + (power << $mantissa)) & ((sign >> $top) - 1);
    memcpy(&value, &bits, sizeof value);
    return value;
}""",
    "dot": """\
static inline $real rbf_dot_$real(const $real *a, const $real *b, int n)
{
    typedef RBF_PACK($real) pack;
    const int packed = n - n % $lanes;
    $real sum = 0;
    if (packed > 0) {
        pack sums[$lanes * sizeof($real) / sizeof(pack)];
        RBF_EACH(pack, $real) sums[j] = ((const pack *)a)[j] * ((const pack *)b)[j];
        for (int k = $lanes; k < packed; k += $lanes) {
            RBF_EACH(pack, $real) sums[j] += ((const pack *)(a + k))[j] * ((const pack *)(b + k))[j];
        }
        const $real *s = (const $real *)sums;
        sum = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
    }
    for (int k = packed; k < n; k++) sum += a[k] * b[k];
    return sum;
}""",
    "diagonal": """\
/* Squared distances s from z to h units, which lie side by side in blocks of $lanes. */
static inline void rbf_diagonal_$real(
    const $real *z, int d, const $real *center, const $real *metric, int h, $real *s)
{
    typedef RBF_PACK($real) pack;
    const pack zero = {0};
    for (int b = 0; b < h; b += $lanes) {
        pack sums[$lanes * sizeof($real) / sizeof(pack)];
        RBF_EACH(pack, $real) sums[j] = zero;
        for (int k = 0; k < d; k++, center += $lanes, metric += $lanes) {
            RBF_EACH(pack, $real) {
                const pack t = ((const pack *)metric)[j] * (z[k] - ((const pack *)center)[j]);
                sums[j] += t * t;
            }
        }
        RBF_EACH(pack, $real) ((pack *)(s + b))[j] = sums[j];
    }
}""",
    "full": """\
/* Squared distances s from z to h units, in blocks of $lanes, whose metrics are upper triangles. */
static RBF_INLINE void rbf_full_$real(
    const $real *z, int d, const $real *center, const $real *metric, int h, $real *s, $real *apart)
{
    typedef RBF_PACK($real) pack;
    const pack zero = {0};
    for (int b = 0; b < h; b += $lanes) {
        pack sums[$lanes * sizeof($real) / sizeof(pack)], t[$lanes * sizeof($real) / sizeof(pack)];
        RBF_EACH(pack, $real) sums[j] = zero;
        for (int k = 0; k < d; k++, center += $lanes) {
            RBF_EACH(pack, $real) ((pack *)(apart + k * $lanes))[j] = z[k] - ((const pack *)center)[j];
        }
        for (int i = 0; i < d; i++) {
            RBF_EACH(pack, $real) t[j] = zero;
            for (int k = i; k < d; k++, metric += $lanes) {
                RBF_EACH(pack, $real) t[j] += ((const pack *)metric)[j] * ((pack *)(apart + k * $lanes))[j];
            }
            RBF_EACH(pack, $real) sums[j] += t[j] * t[j];
        }
        RBF_EACH(pack, $real) ((pack *)(s + b))[j] = sums[j];
    }
}""",
    "likeliest": """\
static inline void rbf_likeliest_$real(const $real *logits, int n, int *best)
{
    int top = 0;
    for (int k = 1; k < n; k++) top = logits[k] > logits[top] ? k : top;
    *best = rbf_isnan_$real(logits, n) ? -1 : top;
}""",
    "softmax": """\
static inline void rbf_softmax_$real(const $real *logits, int n, $real *p)
{
    $real top = logits[0], sum = 0;
    for (int k = 1; k < n; k++) top = logits[k] > top ? logits[k] : top;
    for (int k = 0; k < n; k++) sum += p[k] = exp$f(logits[k] - top);
    for (int k = 0; k < n; k++) p[k] /= sum;
}""",
}


def definitions(helpers: set[tuple[str, str]]) -> str:
    """The macros, and the functions with these names and types."""
    texts = [Template(_PACKS).substitute(lanes=LANES)]
    for name, text in _HELPERS.items():
        for real in ("double", "float"):
            if (name, real) in helpers:
                texts.append(Template(text).substitute(_facts(real)) + "\n")
    return "\n".join(texts)


def _facts(real: str) -> dict[str, object]:
    dtype, terms, cut = (np.dtype("f8"), 13, 230) if real == "double" else (np.dtype("f4"), 8, 60)
    bits, mantissa = 8 * dtype.itemsize, np.finfo(dtype).nmant
    infinity = (1 << bits - 1) - (1 << mantissa)
    # exp(r) = Σ c[i] r^i for |r| <= ln(2) / 2, summed in fours that do not wait for each other.
    taylor = [1 / math.factorial(power) for power in range(terms)]
    polynomial = "c[12]" if terms == 13 else ""
    for i in reversed(range(0, terms - 3, 4)):
        rest = f"\n        + r4 * ({polynomial})" if polynomial else ""
        polynomial = f"(c[{i}] + r * c[{i + 1}]) + r2 * (c[{i + 2}] + r * c[{i + 3}]){rest}"
    return {
        "real": real,
        "f": "f" * (real == "float"),
        "lanes": LANES,
        "uint": f"uint{bits}_t",
        "infinity": f"UINT{bits}_C({infinity:#x})",
        "nan": f"UINT{bits}_C({infinity | 1 << mantissa - 1:#x})",
        "mantissa": mantissa,
        "top": bits - 1,
        "cut": cut,
        "log2e": literal(1 / math.log(2), dtype),
        "ln2": literal(math.log(2), dtype),
        "rounder": literal(1.5 * 2.0**mantissa + 0x8000, dtype),
        "taylor": "".join(f"\n        {literal(value, dtype)}," for value in taylor) + "\n    ",
        "polynomial": polynomial,
    }
