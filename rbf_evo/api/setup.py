"""From what a user passes to a search."""

import secrets
from typing import Any

from ..choices import whole_number
from ..evolution.search import Search
from ..problems.objective import Objective
from ..searches import simulated, solving
from ..searches.limits import check_least_squares
from ..searches.setup import prepare
from ..settings.config import Config


def make_search(X: Any, y: Any, config: Config | None, seed: int | None, **options: Any) -> Search:
    """`options` are those of `searches.setup.prepare`."""
    config, seed = checked_config(config), settled_seed(seed)
    check_least_squares(config, isinstance(X, Objective) and X.least_squares and not X.equations)
    if isinstance(X, Objective):
        if isinstance(y, Config):
            raise TypeError("with an Objective, pass the config by name: config=...")
        data = {
            name: options.get(name) for name in ("sample_weight", "groups", "validation_data", "gradients")
        }
        if options.get("equations"):
            raise ValueError("equations= goes beside data: without any, put them in the Objective")
        return (solving if X.equations else simulated).prepare(X, config, seed, y=y, **data)
    return prepare(X, y, config, seed, **options)


def checked_config(config: Config | None) -> Config:
    if config is not None and not isinstance(config, Config):
        raise TypeError(f"config must be an rbf_evo.Config, not {config!r}")
    return config or Config()


def settled_seed(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else whole_number("seed", seed, 0)
