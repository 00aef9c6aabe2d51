"""What callbacks see of a run, and the callback that shows it on a terminal."""

import sys
from dataclasses import dataclass
from typing import Any

from ..genome.individual import Individual


@dataclass(frozen=True)
class Generation:
    """One finished generation, counted from 0. Its individuals are copies.

    `best` has the best fitness so far. `error` is the lowest so far, on validation rows if `validated`.
    `record` is the logbook's entry.
    """

    number: int
    best: Individual
    error: float
    validated: bool
    population: list[Individual]
    record: dict[str, Any]
    seconds: float


class Progress:
    """One line on standard error that rewrites itself, or one line per generation in a log."""

    def __init__(self) -> None:
        self.in_place = on_terminal()
        self.shown_at = -1.0

    def __call__(self, generation: Generation) -> None:
        if self.in_place and generation.seconds - self.shown_at < 0.1:
            return
        self.shown_at = generation.seconds
        rows = "validation" if generation.validated else "training"
        line = (
            f"generation {generation.number}: best {rows} error {generation.error:.4g}, "
            f"fitness {generation.record['best']:.4g}, "
            f"{generation.best.n_units} units, {generation.seconds:.1f} s"
        )
        print(f"\r{line}\x1b[K" if self.in_place else f"{line}\n", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self.in_place:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()
