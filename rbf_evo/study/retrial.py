"""Judging finished networks afresh, where a score may be noisy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from ..kernels.compile import Floats
from ..runtime.randomness import seeded_globals, stream

#: A noisy score is the mean of this many calls. One that takes no `rng`, and on which the first few calls
#: agree, is taken to be exact.
DRAWS, _AGREEING = 32, 4
_TEST = 2**31 + 2**30  # In a stream's place, where no search draws.


def mean_of_fresh_draws(
    score: Callable[[Any, Generator], Any], networks: Sequence[Any], seed: int, noisy: bool
) -> Floats:
    """(networks, objectives). All networks of one seed meet the same random numbers, which no search met."""
    means = []
    for network in networks:
        values: list[Floats] = []
        for draw in range(DRAWS):
            rng = stream(seed, _TEST, draw)
            with seeded_globals(int(rng.integers(2**32))):
                values.append(np.atleast_1d(score(network, rng)))
            if not noisy and len(values) == _AGREEING and all(np.array_equal(it, values[0]) for it in values):
                del values[1:]
                break
        # A lone NaN may stand for a whole tuple.
        means.append(np.mean(np.broadcast_arrays(*values), axis=0))
    return np.array(np.broadcast_arrays(*means))
