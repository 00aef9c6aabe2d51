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
        from tqdm import tqdm

        self.line = tqdm(bar_format="{desc}", leave=False, miniters=0, disable=not on_terminal())

    def __call__(self, generation: Generation) -> None:
        rows = "validation" if generation.validated else "training"
        line = (
            f"generation {generation.number}: best {rows} error {generation.error:.4g}, "
            f"fitness {generation.record['best']:.4g}, "
            f"{generation.best.n_units} units, {generation.seconds:.1f} s"
        )
        if self.line.disable:
            print(line, file=sys.stderr, flush=True)
        else:
            self.line.set_description_str(line, refresh=not self.line.n)
            self.line.update()

    def close(self) -> None:
        self.line.close()


def on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()
