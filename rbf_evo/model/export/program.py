"""A model's arithmetic as a short program, which each format translates.

A program is the body of a Python generator over rows X (n, columns). Variables are in lower case and
(n, width); a width of 1 broadcasts. Constants are in upper case, and (width,) unless they are tables.

    name = expression               name[:, PLACES] = expression
    if anywhere(test): ...          only saves time: for other rows the block must change nothing
    yield "answer", name

Expressions have + - * /, comparisons, & and |, `name[:, PLACES]`, `TABLE[name]`, `expression @ MATRIX`,
and the functions in `NUMPY` and in `primitives`. `outer(...)` and `inner(...)` convert to the program's
two types of float, which must not meet in one statement otherwise. Only X may be given to `isnan`.
`a = b` is a second name for one array, so write `a = copy(b)` if either changes while the other is needed.
"""

import ast
import inspect
import re
from collections.abc import Iterator
from textwrap import dedent, indent
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import primitives

#: The floats of the rows, their scaling and the answers, and those of the network in between.
PRECISIONS = {
    "float64": (np.float64, np.float64),
    "float32": (np.float32, np.float32),
    "mixed": (np.float64, np.float32),
}
NUMPY = {
    name: name
    for name in [
        "abs",
        "copy",
        "cos",
        "exp",
        "expm1",
        "floor",
        "isnan",
        "maximum",
        "minimum",
        "sqrt",
        "where",
    ]
} | {"asinh": "arcsinh", "anywhere": "any"}
PRIMITIVES = dict(inspect.getmembers(primitives, inspect.isfunction))
_CONSTANT = re.compile(r"\b[A-Z][A-Z_]+\b")


class Program:
    """Steps are tried on one row as they are added, so that `sample` knows each expression's type."""

    def __init__(self, columns: int, precision: str) -> None:
        self.columns = columns
        self.outer: np.dtype[Any] = np.dtype(PRECISIONS[precision][0])
        self.inner: np.dtype[Any] = np.dtype(PRECISIONS[precision][1])
        self.source = ""
        self.steps: list[ast.stmt] = []
        self.constants: dict[str, NDArray[Any]] = {}
        #: One row (1, width) of each answer, in the order in which they are given.
        self.answers: dict[str, NDArray[Any]] = {}
        self.sample: dict[ast.AST, Any] = {}
        self._functions = {name: getattr(np, known) for name, known in NUMPY.items()} | PRIMITIVES
        self._functions |= {
            "outer": lambda values: values.astype(self.outer),
            "inner": lambda values: values.astype(self.inner),
        }
        self._scope = self._functions | {"X": np.zeros((1, columns), self.outer)}

    def add(self, text: str, floats: np.dtype[Any] | None = None, /, **constants: Any) -> None:
        """Append steps. They name `constants` in upper case, which are stored as `floats`, or as inner."""
        names: dict[str, str] = {}
        for name in dict.fromkeys(_CONSTANT.findall(text)):
            values = np.array(constants[name.lower()], ndmin=1)
            if values.dtype.kind == "f":
                largest = np.finfo(floats or self.inner).max
                values = values.clip(-largest, largest).astype(floats or self.inner)
            earlier = sum(bool(re.fullmatch(rf"{name}(_\d+)?", it)) for it in self.constants)
            names[name] = f"{name}_{earlier + 1}" if earlier else name
            self.constants[names[name]] = self._scope[names[name]] = values
        text = _CONSTANT.sub(lambda found: names[found[0]], dedent(text).strip())
        steps = ast.parse(text).body
        self.source += text + "\n"
        self.steps += steps
        with np.errstate(all="ignore"):
            for step in steps:
                self._try(step)

    def piecewise(self, curves: list[tuple[NDArray[Any], ...]]) -> None:
        """`point` (n, w) to `curve`, along w curves of quadratic pieces.

        Each has knots (t,) and its heights (t,) there, and for the t + 1 pieces their slopes at the nearest
        knot below (the first knot, for the first piece) and their coefficients of the square.
        """
        size = max(len(knots) for knots, *_ in curves)

        def padded(values: NDArray[Any], before: int) -> NDArray[Any]:
            return np.pad(values, (before, size + 1 - before - len(values)), "edge")

        starts, heights, slopes, squares = (
            np.array([padded(curve[part], before) for curve in curves])
            for part, before in enumerate((1, 1, 0, 0))
        )
        slope = "(SLOPES[piece] + along * SQUARES[piece])" if squares.any() else "SLOPES[piece]"
        self.add(
            f"""
            piece = search(KNOTS, point)
            along = point - STARTS[piece]
            curve = HEIGHTS[piece] + along * {slope}""",
            knots=starts[:, 1:],
            starts=starts.ravel(),
            heights=heights.ravel(),
            slopes=slopes.ravel(),
            squares=squares.ravel(),
        )

    @property
    def largest(self) -> float:
        """A variance that the inner floats hold with room to spare."""
        return min(1e300, 1e-4 * float(np.finfo(self.inner).max))

    def run(self, X: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Each answer (n, width) for rows (n, columns), computed by NumPy in the program's own floats."""
        scope: dict[str, Any] = self._functions | self.constants
        exec("def answers(X):\n" + indent(self.source, "    "), scope)
        with np.errstate(all="ignore"):
            return dict(scope["answers"](X.astype(self.outer)))

    def floats(self, step: ast.AST) -> np.dtype[Any]:
        """The type that a step computes in, and so that of the numbers written in it."""
        names = (self.sample.get(node) for node in ast.walk(step) if isinstance(node, ast.Name))
        types = [it.dtype for it in names if isinstance(it, np.ndarray) and it.dtype.kind == "f"]
        return np.result_type(*types or [self.outer])

    def _try(self, step: ast.stmt) -> None:
        for node in _expressions(step):
            self.sample[node] = eval(ast.unparse(node), self._scope)
        match step:
            case ast.If(body=body):
                for inside in body:
                    self._try(inside)
            case ast.Expr(ast.Yield(ast.Tuple([ast.Constant(str(answer)), value]))):
                self.answers[answer] = self.sample[value]
            case _:
                exec(ast.unparse(step), self._scope)


def _expressions(step: ast.stmt) -> Iterator[ast.AST]:
    match step:
        case ast.Assign([ast.Name()], value) | ast.If(value) | ast.Expr(ast.Yield(ast.Tuple([_, value]))):
            nodes = list(ast.walk(value))
        case ast.Assign([ast.Subscript() as target], value):
            nodes = [*ast.walk(target), *ast.walk(value)]
        case _:
            raise ValueError(f"a program cannot hold the step {ast.unparse(step)!r}")
    return (it for it in nodes if isinstance(it, ast.expr) and not isinstance(it, ast.Slice | ast.Tuple))
