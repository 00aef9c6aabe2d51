"""The export as an ONNX graph in float64, from operators that onnxruntime has in that type."""

import ast
import json
from typing import Any

import numpy as np

from ...kernels.activations import FORMULAS
from ..columns import Columns
from ..columns.column import VALUE
from ..labels import plain_labels
from ..network import RBFNetwork
from ..scaling import Scaling
from .parts import metrics, recipe

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError('the ONNX export needs the onnx extra: pip install ".[onnx]"') from error

_OPSET, _IR_VERSION = 17, 8
_OPERATORS = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.Div: "Div"}
_SAFE_TO_EXPAND = 1e4  # Expanding ‖R(z − c)‖² costs about 1e-16 ‖Rc‖² in absolute accuracy.


class _Graph:
    """Calling it adds a node and returns its output's name. Inputs are such names, or constants."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name


def render(network: RBFNetwork) -> bytes:
    add, columns = _Graph(), network.columns
    straight, warped = _scaled(add, _encoded(add, columns) if columns else "X", network.scaling)
    formula = ast.parse(FORMULAS[network.activation], mode="eval").body
    phi = _evaluated(add, formula, _distances(add, warped, network))
    # Gemm and not MatMul: onnxruntime folds a scalar factor into a MatMul, rounded to float32.
    outputs = add("Gemm", phi, network.weights, add("Gemm", straight, network.linear, network.bias))
    answers = _answers(add, outputs, network)
    width = len(columns.names) if columns else network.n_inputs
    rows = helper.make_tensor_value_info("X", TensorProto.DOUBLE, ["rows", width])
    model = helper.make_model(
        helper.make_graph(add.nodes, "rbf_network", [rows], answers, add.constants),
        producer_name="rbf_evo",
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    facts = {
        "columns": columns
        and [{"name": c.name, "kind": c.kind, "levels": c.levels} for c in columns.sources],
        "targets": network.target.names,
        "labels": None if network.labels is None else plain_labels(network.labels),
    }
    helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items() if value})
    return bytes(model.SerializeToString())


def _encoded(add: _Graph, columns: Columns) -> str:
    source, levels, take, fill = recipe(columns)
    if columns.all_numeric:
        return add("Where", add("Equal", "X", "X"), "X", fill)
    codes = add("Gather", "X", source, axis=1)
    in_range = add("And", add("GreaterOrEqual", codes, 0.0), add("Less", codes, levels.astype(float)))
    is_level = add("And", in_range, add("Equal", codes, add("Floor", codes)))
    present = add("And", add("Equal", codes, codes), add("Or", levels < 0, is_level))
    hits = add("Cast", add("Equal", codes, take.astype(float)), to=TensorProto.DOUBLE)
    return add("Where", present, add("Where", take == VALUE, codes, hits), fill)


def _scaled(add: _Graph, x: str, scaling: Scaling) -> tuple[str, str]:
    low, high, offset, scale, bend, pivot, gain, shift = scaling.table
    straight = add("Div", add("Sub", add("Min", add("Max", x, low), high), offset), scale)
    if not bend.any():
        return straight, straight
    # Asinh exists only in float32. On |t| its logarithm does not cancel.
    t = add("Mul", add("Sub", straight, pivot), bend)
    size = add("Log", add("Add", add("Abs", t), add("Sqrt", add("Add", add("Mul", t, t), 1.0))))
    bent = add("Add", add("Mul", add("Mul", add("Sign", t), size), gain), shift)
    return straight, add("Where", bend != 0, bent, straight)


def _distances(add: _Graph, z: str, network: RBFNetwork) -> str:
    """The squared distances (n, h)."""
    metric, middle = metrics(network), network.centers.mean(axis=0)
    if metric.ndim == 2:
        centers = network.centers - middle
        constant = ((metric * centers) ** 2).sum(axis=1)
        if constant.max() < _SAFE_TO_EXPAND:  # Two matrix products, and no array of (h, n, d).
            z = add("Sub", z, middle)
            linear = add("Gemm", z, -2 * (metric**2 * centers).T, constant)
            return add("Abs", add("Gemm", add("Mul", z, z), (metric**2).T, linear))
    apart = add("Sub", z, network.centers[:, None])
    stretched = add("MatMul", apart, metric.mT) if metric.ndim == 3 else add("Mul", apart, metric[:, None])
    return add("Transpose", add("ReduceSumSquare", stretched, axes=[2], keepdims=0))


def _evaluated(add: _Graph, node: ast.expr, s: str) -> Any:
    """An activation's formula as nodes."""
    match node:
        case ast.Name("s"):
            return s
        case ast.Constant(int() | float() as value):
            return float(value)
        case ast.UnaryOp(ast.USub(), operand):
            return add("Neg", _evaluated(add, operand, s))
        case ast.BinOp(left, operator, right):
            return add(_OPERATORS[type(operator)], _evaluated(add, left, s), _evaluated(add, right, s))
        case ast.Call(ast.Name(function), [argument]):
            return add(function.capitalize(), _evaluated(add, argument, s))
    raise ValueError(f"the ONNX export cannot express {ast.unparse(node)!r}")


def _answers(add: _Graph, outputs: str, network: RBFNetwork) -> list[Any]:
    """Add the graph's outputs, and return their descriptions."""
    target, count, describe = network.target, len(network.bias), helper.make_tensor_value_info
    if target.labels is None:
        values = add(
            "Add", add("Mul", outputs, np.asarray(target.scale, float)), np.asarray(target.offset, float)
        )
        add("Reshape", values, np.array([-1] if target.flat else [-1, count], np.int64), output="prediction")
        return [describe("prediction", TensorProto.DOUBLE, ["rows"] if target.flat else ["rows", count])]
    logits = add("Mul", outputs, [0.0, 1.0]) if count == 1 else outputs
    labels = np.array(plain_labels(target.labels))
    labels = labels.astype(object) if labels.dtype.kind == "U" else labels
    add("Gather", labels, add("ArgMax", logits, axis=1, keepdims=0), output="prediction")
    add("Softmax", logits, axis=1, output="probabilities")
    return [
        describe("prediction", helper.np_dtype_to_tensor_dtype(labels.dtype), ["rows"]),
        describe("probabilities", TensorProto.DOUBLE, ["rows", len(labels)]),
    ]
