"""The export as an ONNX graph, from operators that onnxruntime has in both float64 and float32."""

import ast
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..labels import plain_labels
from .interface import Interface
from .program import Program

try:
    from onnx import helper, numpy_helper
except ImportError as error:
    raise ImportError('the ONNX export needs the onnx extra: pip install ".[onnx]"') from error

_OPSET, _IR_VERSION = 17, 8
_OPERATORS: dict[type, str] = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.Div: "Div"}
_OPERATORS |= {ast.BitAnd: "And", ast.BitOr: "Or", ast.Eq: "Equal", ast.Lt: "Less", ast.Gt: "Greater"}
_OPERATORS |= {ast.LtE: "LessOrEqual", ast.GtE: "GreaterOrEqual"}
# Gemm and not MatMul: onnxruntime folds a scalar factor into a MatMul, rounded to float32.
_OPERATORS[ast.MatMult] = "Gemm"
_FUNCTIONS = {"minimum": "Min", "maximum": "Max"}
_FUNCTIONS |= {name: name.capitalize() for name in ("abs", "exp", "floor", "sqrt", "where")}
_FIRST_AXIS = np.zeros(1, np.int64)
_SAFE_TO_EXPAND = 1e4  # Expanding ‖R(z − c)‖² costs about 1e-16 ‖Rc‖² in absolute accuracy.


class _Graph:
    """A program's steps as nodes. Every name starts with the prefix."""

    def __init__(self, program: Program, prefix: str) -> None:
        self.program, self.prefix = program, prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.answers: dict[str, str] = {}
        self._current = {"X": prefix + "X"}
        self._floats, self._count = program.outer, 0
        for step in program.steps:
            self._step(step)

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add a node and return its output's name. Inputs are such names, or constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or self._name(operator.lower())
        self.nodes.append(helper.make_node(operator, names, [output], name=output, **attributes))
        return output

    def _name(self, stem: str) -> str:
        self._count += 1
        return f"{self.prefix}{stem}_{self._count}"

    def _constant(self, values: Any) -> str:
        values = np.asarray(values, self._floats if isinstance(values, float) else None)
        self.constants.append(numpy_helper.from_array(values, self._name("constant")))
        return str(self.constants[-1].name)

    def _cast(self, value: str, dtype: Any) -> str:
        return self.add("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _step(self, step: ast.stmt) -> None:
        sample, self._floats = self.program.sample, self.program.floats(step)
        match step:
            case ast.If(ast.Call(args=[test]), body):
                count = self.add("ReduceSum", self._cast(self._value(test), np.float32), keepdims=0)
                self._branch(self._cast(count, bool), body)
            case ast.Expr(ast.Yield(ast.Tuple([ast.Constant(str(answer)), value]))):
                self.answers[answer] = self._value(value)
            case ast.Assign([ast.Name(name)], value):
                self._current[name] = self._value(value)
            case ast.Assign([ast.Subscript(ast.Name(name) as whole, ast.Tuple([_, places]))], value):
                order = np.arange(sample[whole].shape[1])
                order[sample[places]] = len(order) + np.arange(len(sample[places]))
                both = self.add("Concat", self._current[name], self._value(value), axis=1)
                self._current[name] = self._columns(both, order)

    def _branch(self, test: str, body: list[ast.stmt]) -> None:
        around, before, self.nodes = self.nodes, dict(self._current), []
        for step in body:
            self._step(step)
        types = {
            ast.unparse(step.targets[0]): self.program.sample[step.value].dtype
            for step in body
            if isinstance(step, ast.Assign)
        }
        changed = [name for name in types if name in before]
        branches = {}
        for branch, values in (("then_branch", self._current), ("else_branch", before)):
            results = [_described(self.add("Identity", values[name]), types[name], None) for name in changed]
            branches[branch], self.nodes = helper.make_graph(self.nodes, self._name(branch), [], results), []
        self._current = before | {name: self._name(name) for name in changed}
        outputs = [self._current[name] for name in changed]
        self.nodes = [*around, helper.make_node("If", [test], outputs, name=self._name("if"), **branches)]

    def _columns(self, rows: str, places: NDArray[Any]) -> str:
        """Gather copies cell by cell along the second axis, and whole rows along the first."""
        return self.add("Transpose", self.add("Gather", self.add("Transpose", rows), places.astype(np.int64)))

    def _value(self, node: ast.expr) -> str:
        sample, add = self.program.sample, self.add
        if isinstance(sample[node], float):
            return self._constant(sample[node])
        match node:
            case ast.Name(name):
                return self._current.get(name) or self._constant(np.atleast_2d(sample[node]))
            case ast.Subscript(rows, ast.Tuple([_, places])):
                return self._columns(self._value(rows), sample[places])
            case ast.Subscript(table, places):
                flat = add("Reshape", self._value(places), np.array([-1], np.int64))
                found = add("GatherElements", sample[table], flat)  # Several times as fast as Gather.
                return add("Reshape", found, np.array([-1, sample[node].size], np.int64))
            case ast.UnaryOp(ast.USub(), operand):
                return add("Neg", self._value(operand))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return add(_OPERATORS[type(operator)], self._value(left), self._value(right))
            case ast.Call(ast.Name("distances"), [z, centers, metrics]):
                return self._distances(self._value(z), sample[centers], sample[metrics])
            case ast.Call(ast.Name("search"), [knots, x]):
                width, count = sample[knots].shape
                passed = add(
                    "GreaterOrEqual",
                    add("Unsqueeze", self._value(x), _FIRST_AXIS),
                    sample[knots].T[:, None],
                )
                pieces = add("ReduceSum", self._cast(passed, np.float32), _FIRST_AXIS, keepdims=0)
                return add(
                    "Add", self._cast(pieces, np.int64), (count + 1) * np.arange(width, dtype=np.int64)
                )
            case ast.Call(ast.Name("whole"), [x, count]):
                return add(
                    "Clip", self._cast(self._value(x), np.int64), np.int64(0), np.int64(sample[count] - 1)
                )
            case ast.Call(ast.Name("copy" | "inner" | "outer"), [x]):
                same = sample[x].dtype == sample[node].dtype
                return self._value(x) if same else self._cast(self._value(x), sample[node].dtype)
            case ast.Call(ast.Name(function), arguments):
                return self._call(function, *map(self._value, arguments))
        raise ValueError(f"the ONNX export cannot express {ast.unparse(node)!r}")

    def _call(self, function: str, x: str, *rest: str) -> str:
        add = self.add
        match function:
            case "isnan":
                return add("Not", add("Equal", x, x))
            case "cos":  # Older onnxruntimes have only Sin in float64.
                return add("Sin", add("Add", x, np.pi / 2))
            case "likeliest":
                return add("ArgMax", x, axis=1)
            case "softmax":
                return add("Softmax", x, axis=1)
            case "expm1":
                return add("Mul", add("Tanh", add("Mul", x, 0.5)), add("Add", add("Exp", x), 1.0))
            case "asinh" if self._floats == np.float32:
                return add("Asinh", x)
            case "asinh":  # It exists only in float32. On |x| the logarithm does not cancel, except near 0.
                size, square = add("Abs", x), add("Mul", x, x)
                root = add("Max", add("Sqrt", add("Add", add("Min", square, 1e300), 1.0)), size)
                far = add("Mul", add("Sign", x), add("Log", add("Add", size, root)))
                near = add("Mul", x, add("Sub", 1.0, add("Div", square, 6.0)))
                return add("Where", add("Less", size, 1e-3), near, far)
        return add(_FUNCTIONS[function], x, *rest)

    def _distances(self, z: str, centers: NDArray[Any], metric: NDArray[Any]) -> str:
        add, middle = self.add, centers.mean(axis=0)
        if metric.ndim == 2 and metric.dtype == np.float64:
            moved = centers - middle
            constant = ((metric * moved) ** 2).sum(axis=1)
            if constant.max() < _SAFE_TO_EXPAND:  # Two matrix products, and no array of (h, n, d).
                z = add("Sub", z, middle)
                linear = add("Gemm", z, -2 * (metric**2 * moved).T, constant)
                return add("Abs", add("Gemm", add("Mul", z, z), (metric**2).T, linear))
        apart = add("Sub", z, centers[:, None])
        stretched = (
            add("MatMul", apart, metric.mT) if metric.ndim == 3 else add("Mul", apart, metric[:, None])
        )
        return add("Transpose", add("ReduceSumSquare", stretched, axes=[2], keepdims=0))


def render(model: Interface, program: Program, prefix: str | None) -> bytes:
    graph, outputs = _Graph(program, f"{prefix}_" if prefix else ""), []
    for answer, value in graph.answers.items():
        dtype, width = program.answers[answer].dtype, program.answers[answer].size
        if model.labels is not None and answer == "prediction":
            labels = _labels(model.labels)
            value, dtype = graph.add("Gather", labels, value), labels.dtype
        shape = (
            []
            if dtype != program.outer or width == 1 and (model.target.flat or model.labels is not None)
            else [width]
        )
        name = graph.add("Reshape", value, np.array([-1, *shape], np.int64), output=graph.prefix + answer)
        outputs.append(_described(name, dtype, ["rows", *shape]))
    rows = _described(graph.prefix + "X", program.outer, ["rows", program.columns])
    proto = helper.make_model(
        helper.make_graph(graph.nodes, f"{prefix or 'rbf'}_network", [rows], outputs, graph.constants),
        producer_name="rbf_evo",
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    facts = {
        "columns": model.columns
        and [{"name": c.name, "kind": c.kind, "levels": c.levels} for c in model.columns.sources],
        "targets": model.target.names,
        "labels": None if model.labels is None else plain_labels(model.labels),
    }
    helper.set_model_props(proto, {graph.prefix + key: json.dumps(it) for key, it in facts.items() if it})
    return bytes(proto.SerializeToString())


def _described(name: str, dtype: np.dtype[Any], shape: list[Any] | None) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def _labels(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels as a tensor: numbers or booleans if one such type holds them all exactly, or else text."""
    plain = plain_labels(labels)
    values = np.array(plain)
    if values.dtype.kind in "biuf" and values.tolist() == plain:
        return values
    return np.array([str(label) for label in plain], dtype=object)
