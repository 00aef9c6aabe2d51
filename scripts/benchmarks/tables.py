"""What the benchmarks share: timing, and results as Markdown tables."""

import time


def markdown(header, rows):
    def cell(value):
        if isinstance(value, float):
            return f"{value:,.0f}" if 1000 <= value < 1e9 else f"{value:.3g}"
        return "" if value is None else str(value)

    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)


def seconds(function, at_least=0.3):
    """The best wall time of one call, from batches that last `at_least` in all, after a warm-up call."""
    function()
    best, repeats, deadline = float("inf"), 1, time.perf_counter() + at_least
    while best == float("inf") or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(repeats):
            function()
        spent = time.perf_counter() - start
        best = min(best, spent / repeats)
        repeats *= 2 if spent < at_least / 20 else 1
    return best


def timed(function, clock=time.process_time):
    """The result of one call, and its time."""
    start = clock()
    return function(), clock() - start
