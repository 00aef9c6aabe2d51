"""All that decides the course of a run, and how one run differs from another."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..evolution.search import Search
from ..model.network import RBFNetwork
from ..settings.config import Config
from .fingerprint import fingerprint

_PHRASES = {
    "rows": "the number of distinct rows",
    "inputs": "the number of inputs",
    "columns": "the list of columns",
    "labels": "the list of labels",
    "weights": "sample_weight or repeated rows",
    "groups": "groups or validation_data",
}


def identity_of(search: Search, config: Config, initial: Sequence[RBFNetwork]) -> dict[str, Any]:
    """Plain data. Each setting has a list of the values that mean it: as `config` gave it, and settled."""
    given, settled = settings_of(config), settings_of(search.config)
    problem = {key: value for key, value in search.identity().items() if not callable(value)}
    return {
        "seed": search.seed,
        "settings": {name: [given[name], settled[name]] for name in given},
        "problem": _as_json(problem),
        "initial": [fingerprint("", list(network.arrays().values()), {})[""] for network in initial],
        "code": code_of(search),
    }


def settings_of(config: Config) -> dict[str, Any]:
    """The finisher acts after the last generation, so any will do. Of operators' parameters only plain
    values are here: the others are in `code_of`, which can tell a table from a log."""

    def plain(operator: dict[str, Any]) -> dict[str, Any]:
        return {key: it for key, it in operator.items() if it is None or np.isscalar(it)}

    settings = {name: value for name, value in config.to_dict().items() if name != "finish"}
    return _as_json(
        {name: [*map(plain, it)] if isinstance(it, list) else it for name, it in settings.items()}
    )


def code_of(search: Search) -> dict[str, str]:
    """Digests of the user's functions, and of all that they read."""
    digests: dict[str, str] = {}
    for stage, operators in search.operators.items():
        for operator in operators if stage != "finish" else ():
            digests |= fingerprint(operator.label, operator.function, operator.parameters)
    for name, value in search.identity().items():
        digests |= fingerprint(name, value, {}) if callable(value) else {}
    return digests


def differences(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """Only what both have is compared, so a setting that a later version adds does not bar a resume."""

    def changed(part: dict[str, Any], other: dict[str, Any]) -> list[str]:
        return [key for key, value in part.items() if other.get(key, value) != value]

    found = [f"seed was {then['seed']} and is now {now['seed']}"] * (then["seed"] != now["seed"])
    for name, values in then["settings"].items():
        if not any(value in values for value in now["settings"].get(name, values)):
            found.append(f"{name} was {values[0]!r} and is now {now['settings'][name][0]!r}")
    old, new = then["problem"], now["problem"]
    if not old.keys() & new.keys() & {"hashes", "outputs"}:
        return [*found, "one of the two has a data set, and the other an Objective"]
    found += [
        f"{_PHRASES.get(key, key)} was {old[key]!r} and is now {new[key]!r}"
        for key in changed(old, new)
        if key != "hashes"
    ]
    hashes = changed(old.get("hashes", {}), new.get("hashes", {}))
    found += [f"the values of {_PHRASES.get(key, key)} differ" for key in hashes if key != "pairing"]
    found += ["the initial networks changed"] * (then["initial"] != now["initial"])
    edits: dict[str, str] = {}  # For each function, the change that is nearest to it.
    for path in sorted(changed(then["code"], now["code"]), key=len):
        label, *parts = path.split("/")
        edits.setdefault(label, f"the code of {label} changed" + f", in {'.'.join(parts)}" * bool(parts))
    found += edits.values()
    return found or ["the rows are paired with other targets or weights"] * len(hashes)


def _as_json(value: Any) -> Any:
    return json.loads(
        json.dumps(value, default=lambda it: it.tolist() if hasattr(it, "tolist") else repr(it))
    )
