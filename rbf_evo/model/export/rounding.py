"""Whether a model survives float32. Its program is run by NumPy, on rows made up from the model alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.compile import Floats
from ...kernels.losses import probabilities
from ..columns.column import VALUE
from ..scaling import Scaling
from .program import Program

#: The error that an export may have: of the target's spread, of a probability, or of a standard deviation.
TOLERANCE = {"prediction": 1e-3, "probabilities": 1e-3, "std": 0.05}
#: Another order of summation, and other rows, give other errors. So the probes must do this much better.
_MARGIN = 3
_PROBES = 1000


def check_rounding(model: Any, program: Program, coverage: float | None) -> None:
    """Raise a ValueError with the cause unless the program agrees with the model's own answers."""
    networks = getattr(model, "members", [model])
    all_float32 = program.outer == np.float32
    mixed = 'the precision "mixed", which reads and answers in float64'
    for column in model.columns.sources if model.columns and all_float32 else ():
        if column.kind == "date":
            raise ValueError(
                f"float32 cannot hold the dates in column {column.name!r} to better than minutes: use {mixed}"
            )
    X = np.vstack([_probes(network, _PROBES // len(networks) + 50) for network in networks])
    rows = model.columns.expand(X.T) if model.columns else X
    spoiled = _spoiled(model, rows, program.run(X), coverage)
    if not spoiled:
        return
    answer, error = next(iter(spoiled.items()))
    if all_float32 and not _spoiled(model, rows, model.program("mixed", coverage).run(X), coverage):
        culprit = _least_precise(model, rows)
        cause = f"{culprit} is too large for how little it varies, or out of range. Use {mixed}"
    elif answer in ("std", "outside"):
        cause = "the terms of its uncertainty cancel. Export it without a coverage, or in float64"
    elif (cancelling := max(_cancelling(network, rows) for network in networks)) > 100:
        cause = (
            f"its weights cancel, with terms {cancelling:.0e} times the size of their sum. Export it in "
            "float64, or take a network with fewer units or more regularization"
        )
    else:
        cause = (
            "its units are too narrow for where they lie, or its numbers out of range. Export it in float64"
        )
    of = {"prediction": " of the target's spread", "std": " of itself", "outside": " of all rows"}
    raise ValueError(
        f"float32 spoils this model: its {answer!r} would be off by {error:.2g}{of.get(answer, '')}. "
        f"The cause: {cause}"
    )


def _probes(network: Any, count: int) -> Floats:
    """Rows (count, columns) of codes: half on the slopes of the units, half all over the inputs' ranges."""
    rng, d = np.random.default_rng(0), network.n_inputs
    units = rng.integers(network.n_units, size=count)
    metric = np.abs(network.metrics())
    sharpness = np.maximum(metric if metric.ndim == 2 else metric.max(axis=1), 1e-3)[units]
    rows = network.scaling.raw(network.centers[units] + rng.normal(size=(count, d)) / sharpness / d**0.5)
    low, high = _ranges(network)
    rows[::2] = low + (high - low) * rng.random((len(rows[::2]), d))
    rows = rows.clip(low, high)
    if network.columns is None:
        return rows
    codes, first = np.full((count, len(network.columns.sources)), np.nan), 0
    for cells, column in zip(codes.T, network.columns.sources, strict=True):
        takes = [it.take for it in column.inputs]
        if choices := 2 if column.kind == "flag" else len(column.levels):
            cells[:] = rng.integers(choices, size=count)
        elif VALUE in takes:
            cells[:] = rows[:, first + takes.index(VALUE)]
        if column.gaps:
            cells[rng.random(count) < 0.05] = np.nan
        first += len(takes)
    return codes


def _ranges(network: Any) -> tuple[Floats, Floats]:
    """Each input's low and high (d,) in training, or a guess at them."""
    if uncertainty := network.valid_uncertainty:
        return uncertainty.domain.low, uncertainty.domain.high
    if network.scaling == Scaling.identity(network.n_inputs):
        return network.centers.min(axis=0) - 1, network.centers.max(axis=0) + 1
    ends = network.scaling.raw(np.tile([[-2.0], [2.0]], network.n_inputs))  # Scaled rows have a spread of 1.
    return ends.min(axis=0), ends.max(axis=0)


def _spoiled(
    model: Any, rows: Floats, answers: dict[str, NDArray[Any]], coverage: float | None
) -> dict[str, float]:
    """The error of each answer that is too far from the model's, for numeric rows (n, d)."""
    outputs, errors = model.outputs(rows), {}
    with np.errstate(all="ignore"):
        if model.labels is None:
            values = model.target.values(outputs)
            # Far up a bent link or a trend, an error counts against the answer's own size.
            sizes = np.maximum(_spread(model, values), np.abs(values - np.median(values, axis=0)))
            errors["prediction"] = np.max(np.abs(answers["prediction"] - values) / sizes)
        else:
            errors["probabilities"] = np.max(np.abs(answers["probabilities"] - probabilities(outputs)))
        if coverage is not None:
            errors["outside"] = np.mean(answers["outside"][:, 0] != model.outside_rows(rows))
            if "std" in answers:
                exact = model.deviations(rows)[1]
                errors["std"] = np.max(np.abs(answers["std"] - exact) / np.where(exact > 0, exact, 1))
    limits = TOLERANCE | {"outside": 0.01}
    return {name: float(error) for name, error in errors.items() if not error * _MARGIN <= limits[name]}


def _spread(model: Any, values: Floats) -> Floats:
    """The targets' standard deviations (m,) in training, or else those of the values (n, m)."""
    target = model.target
    known = (target.scale != 1) | (target.offset != 0)
    spread = np.where(known, np.abs(target.scale), values.std(axis=0))
    return np.where(spread > 0, spread, np.abs(values).max(axis=0) + np.finfo(float).tiny)


def _least_precise(model: Any, rows: Floats) -> str:
    """The name of the input or target that loses most by being stored as float32."""
    names = model.columns.owners if model.columns else range(rows.shape[1])
    cells = np.column_stack(
        [rows, model.target.values(model.outputs(rows)) if model.labels is None else rows]
    )
    with np.errstate(all="ignore"):
        losses = np.abs(cells - cells.astype(np.float32)).max(axis=0) / np.ptp(cells, axis=0)
    worst = int(np.nan_to_num(losses).argmax())
    return f"input {names[worst]!r}" if worst < len(names) else "the target"


def _cancelling(network: Any, rows: Floats) -> float:
    """How many times larger the units' terms are than the outputs."""
    basis, outputs = network.basis(rows)
    terms = np.abs(basis[:, : network.n_units]) @ np.abs(network.weights)
    return float(terms.max() / (np.abs(outputs).mean() or 1))
