"""The steps from a row of codes to what a network's units and linear term see."""

import numpy as np

from ...kernels.beyond import MOST_REACHES
from ...kernels.compile import Floats
from ..beyond import Beyond
from ..columns import Columns
from ..columns.calendar import DAY
from ..columns.column import IS_MISSING, OLD_MARK, VALUE, WAVE, WHOLE_DAYS, Column
from ..scaling import FIELDS, Scaling
from ..warps import Warp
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


def hold(program: Program, beyond: Beyond) -> None:
    """Hold `raw` past the edges as `x`, and add the trends to `f`. See `Beyond`."""
    most = min(MOST_REACHES, 1e-4 * float(np.finfo(program.inner).max) ** 0.5)
    low, high = beyond.edge
    program.add("x = minimum(maximum(raw, LOW_EDGE), HIGH_EDGE)", program.outer, low_edge=low, high_edge=high)
    for side, (past, outward) in enumerate((("<", -1), (">", 1))):
        fading = "past = where(past > 0.0, past * exp(-(FADE * past) * (FADE * past)), 0.0)"
        program.add(
            f"""
            if anywhere(raw {past} EDGE):
                past = where(raw {past} EDGE, minimum((raw - EDGE) / REACH, {most:g}), 0.0)
                {fading if beyond.fade[side].any() else ""}
                followed = past / sqrt(1.0 + past * past)
                x = x + REACH * followed
                rest = where(past > 0.0, asinh(DAMPING * (past - followed)) / DAMPING, 0.0)
                f = f + inner(rest @ TREND + (followed * followed) @ PULL)""",
            program.outer,
            edge=beyond.edge[side],
            reach=outward * beyond.reach[side],
            fade=beyond.fade[side],
            # This little damping is none, to the last digit.
            damping=np.maximum(np.abs(beyond.damping[side]), 1e-9 / most),
            trend=beyond.trend[side],
            pull=beyond.pull[side],
        )


def scale(program: Program, scaling: Scaling) -> None:
    """`x` to `u` for the linear term and `z` for the units. See `Scaling`."""
    table = dict(zip(FIELDS, scaling.table, strict=True))
    clips = (np.abs(scaling.table[:2]) < np.finfo(float).max).any()
    program.add(
        f"u = inner(({'minimum(maximum(x, LOW), HIGH)' if clips else 'x'} - OFFSET) * PER_SCALE)",
        program.outer,
        per_scale=1 / table["scale"],
        **table,
    )
    bent = np.flatnonzero(table["bend"])
    program.add("z = copy(u)" if len(bent) or scaling.warps else "z = u")
    if len(bent):
        text = "z[:, BENT] = GAIN * asinh(BEND * (u[:, BENT] - PIVOT)) + SHIFT"
        program.add(text, bent=bent, **{name: values[bent] for name, values in table.items()})
    for coded, steps in ((False, _curves), (True, _lookups)):
        if warps := {place: warp for place, warp in scaling.warps.items() if warp.coded == coded}:
            steps(program, list(warps), list(warps.values()))


def _lookups(program: Program, places: list[int], warps: list[Warp]) -> None:
    sizes = np.array([len(warp.heights) for warp in warps], float)
    if sizes.sum() > 2 ** (np.finfo(program.inner).nmant + 1):
        raise ValueError(f"{program.inner} cannot tell {sizes.sum():,.0f} categories apart")
    program.add(
        f"""
        code = z[:, CODED]
        entry = whole(FIRST + where((code >= 0.0) & (code < LAST), floor(code), LAST), {int(sizes.sum())})
        u[:, CODED] = VALUES[entry]
        z[:, CODED] = u[:, CODED]""",
        coded=places,
        first=sizes.cumsum() - sizes,
        last=sizes - 1,
        values=np.concatenate([warp.heights for warp in warps]),
    )


def _curves(program: Program, places: list[int], warps: list[Warp]) -> None:
    pieces = [
        (warp.knots, warp.heights, np.r_[warp.slopes[0], warp.slopes], np.diff(warp.slopes) / 2)
        for warp in warps
    ]
    program.add("point = z[:, CURVED]", curved=places)
    piecewise(program, [(*it[:3], np.r_[0, it[3] / np.diff(it[0]), 0]) for it in pieces])
    program.add("u[:, CURVED] = curve\nz[:, CURVED] = curve", curved=places)


def piecewise(program: Program, curves: list[tuple[Floats, ...]]) -> None:
    """`point` (n, w) to `curve`, along w curves of quadratic pieces.

    Each has knots (t,) and its heights (t,) there, and for the t + 1 pieces their slopes at the nearest
    knot below (the first knot, for the first piece) and their coefficients of the square.
    """
    size = max(len(knots) for knots, *_ in curves)

    def padded(values: Floats, before: int) -> Floats:
        return np.pad(values, (before, size + 1 - before - len(values)), "edge")

    starts, heights, slopes, squares = (
        np.array([padded(curve[part], before) for curve in curves])
        for part, before in enumerate((1, 1, 0, 0))
    )
    slope = "(SLOPES[piece] + along * SQUARES[piece])" if squares.any() else "SLOPES[piece]"
    program.add(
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
