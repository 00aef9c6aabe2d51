"""The steps from a row of codes to a network's numeric inputs."""

import numpy as np

from ..columns import Columns
from ..columns.calendar import DAY
from ..columns.column import IS_MISSING, OLD_MARK, VALUE, WAVE, WHOLE_DAYS, Column
from .program import Program


def encode(program: Program, columns: Columns | None) -> None:
    """X, with one code for each column, to `raw` (n, d).

    Unless all are numbers, `gap` marks the cells that are NaN, and `missing` also codes of no category.
    """
    if columns is None:
        program.add("raw = X")
        return
    pairs = [(place, it) for place, column in enumerate(columns.sources) for it in column.inputs]
    source = np.array([place for place, _ in pairs])
    take, fill = np.array([(it.take, it.fill) for _, it in pairs], float).T
    for unknown in set(take[take < 0]) - {VALUE, IS_MISSING, OLD_MARK, WAVE, WHOLE_DAYS}:
        raise ValueError(f"the exports do not know inputs with the take {unknown:g}")
    if columns.all_numeric:
        program.add("raw = where(isnan(X), FILL, X)", program.outer, fill=fill)
        return
    steps = ["gap = isnan(X[:, SOURCE])", "raw = where(gap, 0.0, X[:, SOURCE])", "missing = gap"]
    named = np.array([column.kind == "category" for column in columns.sources])[source]
    levels = np.array([len(column.levels) for column in columns.sources], float)[source]
    if named.any():
        steps[-1] += " | NAMED & ((raw < 0.0) | (raw >= LEVELS) | (raw > floor(raw)))"
    tests = ~np.isin(take, (VALUE, WAVE, WHOLE_DAYS))
    if tests.any():
        steps.append("raw = where(TESTS, outer(CAN_PASS & (raw == TAKE)), raw)")
    plan = {"source": source, "named": named, "levels": levels, "tests": tests, "take": take}
    program.add("\n".join(steps), program.outer, can_pass=take != IS_MISSING, **plan)
    for place, column in enumerate(columns.sources):
        _cycles(program, column, np.flatnonzero(source == place))
    program.add("raw = where(missing, FILL, raw)", program.outer, fill=fill)


def _cycles(program: Program, column: Column, places: np.ndarray) -> None:
    take, _, period, phase = np.array(column.inputs).T
    if not period.any():
        return
    program.add("time = raw[:, DATE]", date=places[period > 0][:1])
    if column.clock:
        starts, offsets = np.array(column.clock).T
        text = "piece = search(CHANGES, time)\ntime = time + AHEAD[piece]"
        text = text if len(starts) > 1 else "time = time + AHEAD"
        program.add(text, program.outer, changes=starts[None, 1:], ahead=offsets)
    wave = """
        elapsed = time - PHASE
        elapsed = elapsed - PERIOD * floor(elapsed / PERIOD)
        raw[:, WAVES] = cos(elapsed / PERIOD * 6.283185307179586)"""
    # The halves keep midnight in its day where a compiler multiplies by 1 / 86400 instead.
    weekday = f"""
        days = floor((floor(time - PHASE) + 0.5) / {DAY})
        raw[:, WEEKDAY] = days - DAYS * floor((days + 0.5) / DAYS)"""
    for text, these in ((wave, take == WAVE), (weekday, take == WHOLE_DAYS)):
        if these.any():
            cycle = {"phase": phase[these], "period": period[these], "days": period[these] / DAY}
            program.add(text, program.outer, waves=places[these], weekday=places[these], **cycle)
