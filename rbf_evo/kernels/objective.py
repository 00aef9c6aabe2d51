"""The training objective and its exact gradient, tile by tile so that the work stays in cache.

A network's parameters are one vector: h units of p numbers each (see `distances`), those of the
warps that are being learned (see `warping`), then the output weights (m, k). The k basis functions are
the h units and the tail: the linear term's
inputs and the bias's constant 1.

An aim that is written in Python takes the place of the loss. It is called back once in each evaluation, reads
`outputs`, and writes a `model`: the targets and weights of a squared error with its own slopes and curvature.
"""

import math
from typing import NamedTuple

import numpy as np

from . import blas
from .activations import activate
from .callback import call_back
from .compile import Floats, inner, kernel
from .distances import expand, feature_count, fold_back, to_coefficients, to_gradient
from .losses import row_losses
from .memory import Tiles, aligned, view
from .penalty import add_penalty
from .warping import BY_HEIGHT, ROWS, Warping, add_slopes, finish_gradient, set_warps, warp_tiles
from .warps import INPUT

_KEPT_BYTES = 2**25  # Activations kept between the two passes; the rest are computed twice.


class Objective(NamedTuple):
    """What to minimise, and the memory to do it in. `make_objective` builds one."""

    inputs: Floats
    tail: Floats
    targets: Floats
    weights: Floats
    tail_gram: Floats
    halt: Floats
    paired: int
    activation: int
    loss: int
    parameter: float
    ridge: Floats  # (k,)
    prior: Floats  # (5, p); see `penalty`
    selection: float
    goal: float  # The optimisers stop at this value.
    anchor: Floats  # (tiles, m, t): the outputs around which the loss is taken as quadratic
    outputs: Floats  # (tiles, m, t), at the last evaluation
    coefficients: Floats  # (2, h, q): the coefficients, and the derivatives by them
    features: Floats  # (q, t)
    basis: Floats  # (kept tiles + 1, k, t); the last is scratch
    slopes: Floats  # (kept tiles, h, t)
    gram: Floats  # (k, k)
    by_output: Floats  # (m + 3, t)
    scratch: Floats  # (4, d, d) for a full norm
    warping: Warping  # It writes to `inputs` and `tail`.
    by_features: Floats  # (q, t), if there are warps
    model: Floats  # (tiles, m + 1, t), if there is a callback
    callback: int = 0  # The address of a `Callback` that returns the aim's value.


def make_objective(
    rows: Tiles,
    activation: int,
    loss: int,
    parameter: float,
    ridge: Floats,
    prior: Floats,
    selection: float,
    goal: float = 0.0,
    warping: Warping | None = None,
) -> Objective:
    """`ridge` (k,) penalises the weights; `prior` (2, p) is the units' stiffness and sharing."""
    tiles, d, t = rows.inputs.shape
    k, m, p = len(ridge), rows.targets.shape[1], prior.shape[1]
    h, q = k - rows.tail.shape[1], feature_count(d, p - d)
    kept = max(1, min(tiles, _KEPT_BYTES // (16 * k * t)))
    side, outputs = d if p > 2 * d else 0, np.zeros((tiles, m, t))
    # With very many rows, the few tiles that could be kept save nothing. Nor are steps often taken
    # back, so the anchor can follow every trial, and needs no memory of its own.
    huge = outputs.nbytes > _KEPT_BYTES
    kept = 1 if huge else kept
    return Objective(
        *rows, activation, loss, float(parameter), ridge,
        prior=np.concatenate([prior, np.empty((3, p))]),
        selection=float(selection),
        goal=float(goal),
        anchor=outputs if huge else np.zeros((tiles, m, t)),
        outputs=outputs,
        coefficients=np.empty((2, h, q)),
        features=aligned((q, t)),
        basis=aligned((kept + 1, k, t)),
        slopes=aligned((kept, h, t)),
        gram=np.empty((k, k)),
        by_output=aligned((m + 3, t)),
        scratch=np.empty((4, side, side)),
        warping=warping or Warping(np.empty((0, 4), np.int64), np.empty((ROWS, 0)), rows.inputs, False),
        by_features=aligned((q if warping else 0, t)),
        model=np.empty((0, 0, 0)),
    )  # fmt: skip


def work_of(n: int, h: int, q: int, k: int, m: int, known: int = 0) -> float:
    """The cost of one `evaluate` with `solve`, in floating-point operations or their worth, for n rows,
    h units, q features, k basis functions and m outputs, with `known` entries of the Gram matrix given."""
    return float(n * (h * (4 * q + 6 * m + 60) + 1.5 * (k * k - known) + 400 * m) + h * q * 200 + k**3)


def evaluation_work(o: Objective) -> float:
    _, h, q = o.coefficients.shape
    warps = 2 * h * len(o.by_features) + 200 * len(o.warping.entries)
    return (
        work_of(o.weights.size, h, q, len(o.ridge), o.targets.shape[1], o.tail_gram.size)
        + o.weights.size * warps
    )


@inner
def set_units(o: Objective, units: Floats) -> None:
    for j in range(len(units)):
        to_coefficients(units[j], o.inputs.shape[1], o.coefficients[0, j], o.scratch)


@inner
def fill_basis(o: Objective, tile: int, basis: Floats, slopes: Floats) -> None:
    """From `o.features`, write one tile's basis functions (k, t) and its units' slopes dφ/ds (h, t)."""
    h, tail = len(slopes), o.tail[tile]
    blas.product(o.coefficients[0], o.features, basis[:h])
    activate(o.activation, view(basis, (slopes.size,)), view(slopes, (slopes.size,)))
    blas.copy(view(tail, (tail.size,)), view(basis[h:], (tail.size,)))
    if tile >= o.paired:
        subtract_halves(basis)


@inner
def subtract_halves(columns: Floats) -> None:
    half = columns.shape[1] // 2
    for j in range(len(columns)):
        blas.add_scaled(-1.0, columns[j, half:], columns[j, :half])


@inner
def mirror_halves(columns: Floats, sign: float) -> None:
    half = columns.shape[1] // 2
    for j in range(len(columns)):
        for t in range(half):
            columns[j, half + t] = sign * columns[j, t]


@inner
def scale_columns(source: Floats, factors: Floats, out: Floats) -> None:
    for j in range(len(source)):
        for t in range(len(factors)):
            out[j, t] = source[j, t] * factors[t]


@inner
def add_tile(o: Objective, tile: int, slot: int) -> None:
    """Add one tile to `o.gram`.

    Leaves in `o.by_output` its weighted working targets, then the roots of its row weights; and
    in the last slot of `o.basis` its basis functions times those roots.
    """
    basis, anchor = o.basis[slot], o.anchor[tile]
    m, rows = anchor.shape
    by_output, extra = o.by_output[:m], o.by_output[m:]
    expand(o.inputs[tile], o.features)
    fill_basis(o, tile, basis, o.slopes[slot])
    row_losses(o.loss, o.parameter, anchor, o.targets[tile], o.weights[tile], by_output, extra)
    for s in range(m):
        for t in range(rows):
            by_output[s, t] = extra[0, t] * anchor[s, t] - by_output[s, t]
    for t in range(rows):
        extra[0, t] = math.sqrt(extra[0, t])
    scale_columns(basis, extra[0], o.basis[-1])
    blas.add_gram(o.basis[-1], 1.0, o.gram, len(o.gram) - len(o.tail_gram))


@inner
def complete_gram(o: Objective) -> None:
    """After the last tile: add the tail's own block, if that is known beforehand, and the ridge."""
    first = len(o.gram) - len(o.tail_gram)
    for j in range(len(o.tail_gram)):
        blas.copy(o.tail_gram[j], o.gram[first + j, first:])
    for j in range(len(o.gram)):  # The trace of extra ridge keeps copied columns solvable.
        o.gram[j, j] += o.ridge[j] + 1e-13 * o.gram[j, j] + 1e-20


@kernel
def normal_equations(o: Objective, units: Floats, right: Floats) -> None:
    """For the weights of units (h, p): the lower triangle of `o.gram`, and the right sides (m, k)."""
    last = len(o.slopes) - 1
    set_units(o, units)
    blas.clear(o.gram)
    blas.clear(right)
    for tile in range(len(o.inputs)):
        if o.halt[0]:
            break
        slot = tile if tile < last else last
        add_tile(o, tile, slot)
        blas.add_row_products(o.by_output[: len(right)], o.basis[slot], right)
    complete_gram(o)


@inner
def _add_warp_slopes(
    o: Objective, tile: int, weights: Floats, by_distance: Floats, by_output: Floats
) -> None:
    """Carry one tile's derivatives by the distances (h, t) and the outputs (m, t) back to the warps."""
    inputs, by_features = o.inputs[tile], o.by_features
    blas.transposed_product(o.coefficients[0], by_distance, by_features)
    fold_back(inputs, by_features)
    for entry in range(len(o.warping.entries)):
        k = o.warping.entries[entry, INPUT]
        for s in range(len(weights) if o.warping.linear else 0):
            blas.add_scaled(weights[s, len(by_distance) + k], by_output[s], by_features[1 + k])
        add_slopes(o.warping, entry, tile, by_features[1 + k])


@kernel
def evaluate(o: Objective, parameters: Floats, gradient: Floats, solve: bool) -> float:
    """The loss plus the penalty at `parameters`, with its gradient written to `gradient`.

    With `solve`, the output weights in `parameters` are first replaced by the best ones for the
    loss's quadratic model at `o.anchor`. For squared error these are the exact best, so the
    gradient by the units is that of the loss with the weights eliminated (variable projection).
    """
    tiles, d, rows = o.inputs.shape
    coefficients, moments = o.coefficients[0], o.coefficients[1]
    h, p, k, m = len(coefficients), o.prior.shape[1], len(o.ridge), o.targets.shape[1]
    units, by_unit = view(parameters, (h, p)), view(gradient, (h, p))
    first = len(parameters) - m * k
    weights, by_weight = view(parameters[first:], (m, k)), view(gradient[first:], (m, k))
    set_warps(o.warping, parameters[h * p : first])
    warp_tiles(o.warping, o.inputs, o.tail)
    blas.clear(o.warping.table[BY_HEIGHT:])
    by_output, extra, by_distance = o.by_output[:m], o.by_output[m:], o.basis[-1][:h]
    last = len(o.slopes) - 1
    if solve:
        normal_equations(o, units, weights)
        if not blas.cholesky(o.gram):
            return math.inf
        blas.solve(o.gram, weights)
    else:
        set_units(o, units)

    total, kept = 0.0, last if solve else 0  # The tiles before `kept` have their basis in their own slots.
    if o.callback:
        for tile in range(tiles):
            if o.halt[0]:
                return math.inf
            slot = tile if tile < last else last
            if not solve or (last <= tile and last < tiles - 1):
                expand(o.inputs[tile], o.features)
                fill_basis(o, tile, o.basis[slot], o.slopes[slot])
            blas.product(weights, o.basis[slot], o.outputs[tile])
        total, kept = call_back(o.callback), last
        if not total < math.inf:
            return math.inf
    blas.clear(moments)
    blas.clear(by_weight)
    for tile in range(tiles - 1, -1, -1):  # Backwards: the last tiles are still in cache.
        if o.halt[0]:
            return math.inf
        slot = tile if tile < kept else last
        basis, slopes, outputs = o.basis[slot], o.slopes[slot], o.outputs[tile]
        expand(o.inputs[tile], o.features)
        if not (solve or o.callback) or last <= tile < tiles - 1:
            fill_basis(o, tile, basis, slopes)
        if o.callback:
            row_losses(o.loss, o.parameter, outputs, o.model[tile][:m], o.model[tile, m], by_output, extra)
        else:
            blas.product(weights, basis, outputs)
            total += row_losses(
                o.loss, o.parameter, outputs, o.targets[tile], o.weights[tile], by_output, extra
            )
        if not solve:
            blas.add_row_products(by_output, basis, by_weight)
        if tile >= o.paired:
            mirror_halves(by_output, -1.0)
        if m == 1:  # An outer product is too thin for BLAS.
            for j in range(h):
                weight = weights[0, j]
                for t in range(rows):
                    by_distance[j, t] = weight * by_output[0, t] * slopes[j, t]
        else:
            blas.transposed_product(weights, by_output, by_distance)
            for j in range(h):
                for t in range(rows):
                    by_distance[j, t] *= slopes[j, t]
        blas.add_row_products(by_distance, o.features, moments)
        if len(o.by_features):
            _add_warp_slopes(o, tile, weights, by_distance, by_output)

    total += finish_gradient(o.warping, parameters[h * p : first], gradient[h * p : first])
    for j in range(h):
        to_gradient(units[j], d, coefficients[j], moments[j], by_unit[j], o.scratch)
    for s in range(m):
        for j in range(k):
            total += 0.5 * o.ridge[j] * weights[s, j] * weights[s, j]
            by_weight[s, j] += 0.0 if solve else o.ridge[j] * weights[s, j]
    return total + add_penalty(units, d, o.prior, o.selection, by_unit)


@kernel
def move_anchor(o: Objective) -> None:
    """Take the loss as quadratic around the last evaluation from now on."""
    blas.copy(view(o.outputs, (o.anchor.size,)), view(o.anchor, (o.anchor.size,)))
    for tile in range(len(o.model)):
        size = o.targets[tile].size
        blas.copy(view(o.model[tile], (size,)), view(o.targets[tile], (size,)))
        blas.copy(o.model[tile, -1], o.weights[tile])


@kernel
def settle(o: Objective, parameters: Floats, gradient: Floats, trial: Floats, rounds: int) -> float:
    """Solve the output weights by up to `rounds` Newton steps, and return the objective.

    Starts from the given weights or from zero, whichever is better, and never ends above that.
    Leaves the gradient in `gradient` and the outputs in `o.anchor`. `trial` is scratch.
    """
    solve, first = rounds > 0, len(parameters) - len(o.ridge) * o.targets.shape[1]
    if rounds == 1:  # Squared error: one step is exact from anywhere.
        return evaluate(o, parameters, gradient, solve)
    blas.copy(parameters, trial)
    for i in range(first, len(trial)):
        trial[i] = 0.0
    at_zero = evaluate(o, trial, gradient, not solve)
    value = evaluate(o, parameters, gradient, not solve)
    if not value <= at_zero:
        blas.copy(trial, parameters)
        value = evaluate(o, parameters, gradient, not solve)
    for _ in range(rounds):
        move_anchor(o)
        trial_value = evaluate(o, trial, gradient, solve)
        for _ in range(4):  # Newton's step can overshoot: halve it.
            if trial_value < value:
                break
            for i in range(first, len(trial)):
                trial[i] = 0.5 * (trial[i] + parameters[i])
            trial_value = evaluate(o, trial, gradient, not solve)
        if not trial_value < value:
            value = evaluate(o, parameters, gradient, not solve)
            break
        blas.copy(trial, parameters)
        gain, value = value - trial_value, trial_value
        if gain < 1e-3 * value:
            break
    move_anchor(o)
    return value
