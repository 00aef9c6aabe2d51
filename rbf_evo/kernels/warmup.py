"""Compiling all the training kernels at one go."""

import sys
from functools import cache

import numpy as np
from numba.core import event
from numba.extending import is_jitted

from . import lbfgs, marquardt, subset
from .memory import Tiles
from .objective import make_objective, settle


class _Notice(event.Listener):
    shown = False

    def on_start(self, started: event.Event) -> None:
        if not self.shown:
            self.shown = True
            print(
                "rbf_evo: compiling kernels; this happens once after an install...",
                file=sys.stderr,
                flush=True,
            )

    def on_end(self, ended: event.Event) -> None:
        pass


@cache
def warm_up() -> None:
    """If the cache is cold, say so and fill it, so that no later call or process pauses unexplained."""
    if not is_jitted(settle):
        raise RuntimeError("fitting needs numba's compiler: unset NUMBA_DISABLE_JIT")
    rows = Tiles(
        np.ones((1, 1, 8)),
        np.ones((1, 1, 8)),
        np.ones((1, 1, 8)),
        np.ones((1, 8)),
        np.empty((0, 0)),
        np.zeros(1),
    )
    objective = make_objective(rows, 0, 0, 1.0, np.ones(2), np.ones((2, 2)), 0.0)
    parameters, gradient, trial = np.ones((3, 4))
    with event.install_listener("numba:compile", notice := _Notice()):
        value = settle(objective, parameters, gradient, trial, 1)
    if notice.shown:
        for optimizer in (lbfgs, marquardt):
            optimizer.minimize(objective, parameters, value, gradient, np.ones(2), 1)
        subset.choose(np.eye(2), np.ones((1, 2)), np.ones(2, bool), np.ones(2, bool), 1)
