"""SciPy's BLAS and LAPACK for kernels: in place, on C-ordered matrices.

Fortran reads a C-ordered matrix as its transpose, so each call states the transposed problem.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from .compile import Floats, inner, reduction

PLAIN, TRANSPOSED, UPPER, LEFT, RIGHT = (ord(letter) for letter in "NTULR")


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
_syrk = _routine("blas", "dsyrk")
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


@inner
def add_row_products(a: Floats, b: Floats, out: Floats) -> None:
    """out += a @ b.T"""
    rows, columns = out.shape
    depth = a.shape[1]
    _gemm(TRANSPOSED, PLAIN, columns, rows, depth, 1.0, b, depth, a, depth, 1.0, out, columns)


@inner
def add_gram(a: Floats, factor: float, out: Floats) -> None:
    """out += factor * a @ a.T, in the lower triangle."""
    rows, depth = a.shape
    _syrk(UPPER, TRANSPOSED, rows, depth, factor, a, depth, 1.0, out, out.shape[1])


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
    half_solve(lower, rows)
    _trsm(LEFT, UPPER, PLAIN, PLAIN, size, count, 1.0, lower, lower.shape[1], rows, size)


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
