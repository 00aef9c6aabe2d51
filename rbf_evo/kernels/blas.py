"""Linear algebra for kernels, mostly by SciPy's BLAS and LAPACK: in place, on C-ordered matrices.

Fortran reads a C-ordered matrix as its transpose, so each call states the transposed problem.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from .compile import Floats, inner, reduction

PLAIN, TRANSPOSED, UPPER, LEFT = (ord(letter) for letter in "NTUL")


def _routine(library: str, name: str) -> Any:
    """A Fortran routine, linked by name so that its callers can be cached.

    Calling it passes every argument by reference and returns the last one: LAPACK's status.
    """
    symbol = f"rbf_evo_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else cgutils.alloca_once_value(builder, value)
            for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
        ]
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        function = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t) for pointer in pointers])
        return builder.load(pointers[-1])

    @intrinsic
    def call(typing_context: Any, *arguments: Any) -> Any:
        return types.int64(types.StarArgTuple.from_types(arguments)), generate

    return call


_gemm = _routine("blas", "dgemm")
_trsm = _routine("blas", "dtrsm")
_potrf = _routine("lapack", "dpotrf")


@inner
def product(a: Floats, b: Floats, out: Floats) -> None:
    """out = a @ b"""
    rows, columns = out.shape
    depth = b.shape[0]
    _gemm(PLAIN, PLAIN, columns, rows, depth, 1.0, b, columns, a, depth, 0.0, out, columns)


@inner
def transposed_product(a: Floats, b: Floats, out: Floats) -> None:
    """out = a.T @ b"""
    rows, columns = out.shape
    _gemm(PLAIN, TRANSPOSED, columns, rows, b.shape[0], 1.0, b, columns, a, a.shape[1], 0.0, out, columns)


@reduction
def _add_dots(a: Floats, b: Floats, factor: float, out: Floats, reach: int) -> None:
    """out[i, j] += factor * a[i] · b[j], in at least the columns up to i + reach.

    Sixteen sums at a time stay in registers. On matrices as small as a tile this is two to four
    times as fast as BLAS, which first copies its operands.
    """
    rows, columns = len(a), len(b)
    for i in range(0, rows, 4):
        # A block that hangs over the edge repeats a row, and its sums are not stored.
        a0, a1, a2, a3 = a[i], a[i + (i + 1 < rows)], a[i + 2 * (i + 2 < rows)], a[i + 3 * (i + 3 < rows)]
        for j in range(0, columns if i + reach >= columns else i + reach + 1, 4):
            b0, b1 = b[j], b[j + (j + 1 < columns)]
            b2, b3 = b[j + 2 * (j + 2 < columns)], b[j + 3 * (j + 3 < columns)]
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = 0.0
            for k in range(len(a0)):
                w, x, y, z = b0[k], b1[k], b2[k], b3[k]
                s, t, u, v = a0[k], a1[k], a2[k], a3[k]
                s0, s1, s2, s3 = s0 + s * w, s1 + s * x, s2 + s * y, s3 + s * z
                t0, t1, t2, t3 = t0 + t * w, t1 + t * x, t2 + t * y, t3 + t * z
                u0, u1, u2, u3 = u0 + u * w, u1 + u * x, u2 + u * y, u3 + u * z
                v0, v1, v2, v3 = v0 + v * w, v1 + v * x, v2 + v * y, v3 + v * z
            sums = s0, s1, s2, s3, t0, t1, t2, t3, u0, u1, u2, u3, v0, v1, v2, v3
            for place in range(16):
                row, column = i + (place >> 2), j + (place & 3)
                if row < rows and column < columns:
                    out[row, column] += factor * sums[place]


@inner
def add_row_products(a: Floats, b: Floats, out: Floats) -> None:
    """out += a @ b.T"""
    if len(a) == 1:
        for j in range(len(b)):
            out[0, j] += dot(a[0], b[j])
    else:
        _add_dots(a, b, 1.0, out, len(b))


@inner
def add_gram(a: Floats, factor: float, out: Floats, columns: int) -> None:
    """out += factor * a @ a.T, in the first columns of the lower triangle. Above it, out is undefined."""
    _add_dots(a, a[:columns], factor, out, len(a) - len(out))


@inner
def cholesky(matrix: Floats) -> bool:
    """Overwrite the lower triangle with L, where L @ L.T is the matrix. False if there is no L."""
    return bool(_potrf(UPPER, matrix.shape[0], matrix, matrix.shape[1], 0) == 0)


@inner
def half_solve(lower: Floats, rows: Floats) -> None:
    """Replace each row r by L⁻¹ r."""
    count, size = rows.shape
    _trsm(LEFT, UPPER, TRANSPOSED, PLAIN, size, count, 1.0, lower, lower.shape[1], rows, size)


@inner
def solve(lower: Floats, rows: Floats) -> None:
    """Replace each row r by (L @ L.T)⁻¹ r."""
    count, size = rows.shape
    for s in range(count):  # For the few rows that there are, this beats BLAS.
        row = rows[s]
        for j in range(size):
            row[j] = (row[j] - dot(row[:j], lower[j])) / lower[j, j]
        for j in range(size - 1, -1, -1):
            row[j] /= lower[j, j]
            add_scaled(-row[j], lower[j], row[:j])


@reduction
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner
def add_scaled(factor: float, source: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] += factor * source[i]


@inner
def copy(source: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = source[i]


@inner
def clear(matrix: Floats) -> None:
    for i in range(matrix.shape[0]):
        for k in range(matrix.shape[1]):
            matrix[i, k] = 0.0
