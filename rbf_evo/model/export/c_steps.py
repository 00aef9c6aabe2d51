"""A program's steps as C, for one row. Each variable is an array, and each step a loop over it."""

import ast
from textwrap import wrap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .program import Program

#: Units lie side by side in blocks of this many, so that a block is computed at once.
LANES = 8
_TYPES = {"float64": "double", "float32": "float"}
_OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_OPERATORS |= {ast.BitAnd: "&&", ast.BitOr: "||", ast.Eq: "=="}
_OPERATORS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_LIBRARY = {"abs": "fabs"} | {name: name for name in ("asinh", "cos", "exp", "expm1", "floor", "sqrt")}


def c_type(dtype: np.dtype[Any]) -> str:
    return _TYPES.get(dtype.name, "int")


def literal(value: Any, dtype: np.dtype[Any]) -> str:
    """A double's suffix L keeps its digits from -fsingle-precision-constant."""
    if dtype.kind != "f":
        return str(int(value))
    return f"{value!r}L" if dtype == np.float64 else f"{np.float32(value)!s}f"


class Steps:
    """After translating: `lines` of code, the `arrays` to declare, the `tables` that the code reads through
    a pointer `t`, and the `helpers` that it calls, each a name and a type.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.lines: list[str] = []
        self.arrays: dict[tuple[str, str, int], str] = {}
        self.tables: dict[str, NDArray[Any]] = {}
        self.helpers: set[tuple[str, str]] = set()
        self._current = {"X": "row"}
        self._padded: dict[str, int] = {}  # Arrays with room for whole blocks of units.
        self._floats, self._depth = program.outer, 1
        for step in program.steps:
            self._step(step)

    def helper(self, name: str, dtype: np.dtype[Any]) -> str:
        self.helpers.add((name, c_type(dtype)))
        return f"rbf_{name}_{c_type(dtype)}"

    def _write(self, line: str) -> None:
        indent = "    " * self._depth
        self.lines += wrap(
            line, 110, initial_indent=indent, subsequent_indent=indent + "    ", break_on_hyphens=False
        )

    def _loop(self, width: int, statement: str) -> None:
        self._write(f"for (int k = 0; k < {width}; k++) {statement};")

    def _array(self, name: str, dtype: np.dtype[Any], width: int) -> str:
        """A variable keeps its array for as long as its type and width stay the same."""
        earlier = sum(key[0] == name for key in self.arrays)
        return self.arrays.setdefault(
            (name, c_type(dtype), width), f"{name}{earlier + 1}" if earlier else name
        )

    def _table(self, node: ast.expr, values: NDArray[Any] | None = None) -> str:
        name = ast.unparse(node).lower() + "_"
        self.tables[name] = self.program.sample[node] if values is None else values
        return f"t->{name}"

    def _step(self, step: ast.stmt) -> None:
        sample, self._floats = self.program.sample, self.program.floats(step)
        match step:
            case ast.If(ast.Call(args=[test]), body):
                found = self._array("found", np.dtype(int), 1)
                self._write(f"{found}[0] = 0;")
                self._loop(sample[test].shape[-1], f"{found}[0] |= {self._cell(test)}")
                self._write(f"if ({found}[0]) {{")
                self._depth += 1
                for inside in body:
                    self._step(inside)
                self._depth -= 1
                self._write("}")
            case ast.Expr(ast.Yield(ast.Tuple([ast.Constant(str(answer)), value]))):
                copy = f"out.{answer}[k] = {self._cell(value)}"
                self._write(f"if (out.{answer}) for (int k = 0; k < {sample[value].shape[-1]}; k++) {copy};")
                answers = list(self.program.answers)
                if later := answers[answers.index(answer) + 1 :]:
                    self._write(f"if ({' && '.join(f'!out.{name}' for name in later)}) return;")
            case ast.Assign([ast.Name(name)], ast.Name(other)) if other in self._current:
                self._current[name] = self._current[other]
            case ast.Assign([ast.Name(name)], value):
                self._current[name] = self._assign(name, value)
            case ast.Assign([target], value):
                self._loop(sample[target].shape[-1], f"{self._cell(target)} = {self._cell(value)}")

    def _assign(self, name: str, value: ast.expr) -> str:
        """Compute a value into an array of this name, and return the array's name in C."""
        sample = self.program.sample
        dtype, width = sample[value].dtype, sample[value].shape[-1]
        match value:
            case ast.Call(ast.Name("distances"), [z, centers, metrics]):
                metric, d = sample[metrics], sample[z].shape[-1]
                kind, metric = (
                    ("full", metric[:, *np.triu_indices(d)]) if metric.ndim == 3 else ("diagonal", metric)
                )
                tables = (
                    self._table(centers, _in_blocks(sample[centers])),
                    self._table(metrics, _in_blocks(metric)),
                )
                width += -width % LANES
                array = self._array(name, dtype, width)
                self._padded[array] = width
                room = f", {self._array('apart', dtype, d * LANES)}" if kind == "full" else ""
                arguments = f"{self._whole(z)}, {d}, {', '.join(tables)}, {width}, {array}{room}"
                self._write(f"{self.helper(kind, dtype)}({arguments});")
            case ast.Call(ast.Name("softmax" | "likeliest" as function), [logits]):
                array, count = self._array(name, dtype, width), sample[logits].shape[-1]
                self._write(
                    f"{self.helper(function, self._floats)}({self._whole(logits)}, {count}, {array});"
                )
            case _:
                names = {it.id for it in ast.walk(value) if isinstance(it, ast.Name)} - set(_LIBRARY)
                padded = self._padded.get(self._current.get(names.pop(), "")) if len(names) == 1 else None
                cell = self._cell(value)
                array = self._array(name, dtype, padded or width)
                if padded:  # The activation, which must vectorise.
                    self._padded[array], call = padded, "exp(" if dtype == np.float64 else "expf("
                    cell = cell.replace(call, f"{self.helper('exp', dtype)}(") if call in cell else cell
                self._loop(padded or width, f"{array}[k] = {cell}")
        return array

    def _whole(self, node: ast.expr) -> str:
        """An array that holds the expression."""
        if isinstance(node, ast.Name):
            return self._current[node.id]
        return self._assign(f"term{len(self.lines)}_", node)

    def _cell(self, node: ast.expr, place: str = "k") -> str:
        """One entry of an expression. Whatever it needs whole is computed first."""
        sample, floats = self.program.sample, self._floats
        if isinstance(sample[node], float):
            number = literal(sample[node], floats)
            if floats == np.float64:  # Small halves are exact in any type.
                return number[:-1] if sample[node] * 2 in range(64) else f"(double){number}"
            return number
        if isinstance(sample[node], int):
            return str(sample[node])
        place = place if sample[node].shape[-1] > 1 else "0"
        match node:
            case ast.Name(name):
                return f"{self._current.get(name) or self._table(node)}[{place}]"
            case ast.Subscript(rows, ast.Tuple([_, places])):
                return f"{self._whole(rows)}[{self._cell(places)}]"
            case ast.Subscript(entries, places):
                return f"{self._table(entries)}[{self._cell(places)}]"
            case ast.UnaryOp(ast.USub(), operand):
                return f"(-{self._cell(operand)})"
            case ast.BinOp(left, ast.MatMult(), right):
                row, matrix = self._whole(left), sample[right]
                size = self._padded.get(row, len(matrix))
                table = self._table(right, np.pad(matrix, ((0, size - len(matrix)), (0, 0))).T)
                return f"{self.helper('dot', floats)}({row}, {table} + {size} * {place}, {size})"
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return f"({self._cell(left)} {_OPERATORS[type(operator)]} {self._cell(right)})"
            case ast.Call(ast.Name("search"), [knots, x]):
                table, count = self._table(knots), sample[knots].shape[1]
                found = (
                    f"{self.helper('search', floats)}({table} + {count} * {place}, {count}, {self._cell(x)})"
                )
                return f"({count + 1} * {place} + {found})"
            case ast.Call(ast.Name(function), arguments):
                return self._call(function, [self._cell(it) for it in arguments], sample[node].dtype)
        raise ValueError(f"the C export cannot express {ast.unparse(node)!r}")

    def _call(self, function: str, cells: list[str], dtype: np.dtype[Any]) -> str:
        match function:
            case "where":
                return "({} ? {} : {})".format(*cells)
            case "copy":
                return cells[0]
            case "inner" | "outer":
                return f"({c_type(dtype)}){cells[0]}"
            case "isnan":
                return f"{self.helper('isnan', self.program.outer)}(&{cells[0]}, 1)"
            case _ if function in _LIBRARY:
                return f"{_LIBRARY[function]}{'f' * (self._floats == np.float32)}({cells[0]})"
        return f"{self.helper(function, self._floats)}({', '.join(cells)})"


def _in_blocks(values: NDArray[Any]) -> NDArray[Any]:
    """Values (h, k) as (blocks, k, lanes). Copies of the last unit, with no weight, fill the last block."""
    padded = np.pad(values, ((0, -len(values) % LANES), (0, 0)), "edge")
    return padded.reshape(-1, LANES, values.shape[1]).transpose(0, 2, 1)
