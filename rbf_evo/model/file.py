"""Loading a model file of any version. docs/formats.md describes each field."""

import copy
import os
from typing import Any

from .document import read, version_of
from .ensemble import Ensemble
from .network import RBFNetwork
from .target import NO_CEILING, NO_FLOOR


def load(path: str | os.PathLike[str]) -> RBFNetwork | Any:
    """Read a network, or an `Ensemble`, that `save` wrote. No code in the file is ever run."""
    try:
        return from_document(read(path))
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from None


def from_document(document: Any) -> RBFNetwork | Any:
    """The model that `Model.document` described, or a ValueError that says what is wrong."""
    version = version_of(document)
    try:
        document = _from_version_1(document) if version == 1 else document
        document = _from_version_2(document) if version <= 2 else document
        return (Ensemble if "members" in document else RBFNetwork).from_stored(document)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise ValueError(f"it is damaged: {error}") from None


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    document, outputs = copy.deepcopy(document), len(document["bias"])
    for source in document["columns"]["sources"] if document["columns"] else ():
        source |= {"inputs": [[*pair, 0, 0] for pair in source["inputs"]], "clock": []}
    document["target"] |= {"bend": [0.0] * outputs, "floor": [NO_FLOOR] * outputs}
    return document | {"uncertainty": None, "beyond": None, "warps": []}


def _from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    if "members" in document:
        return document | {"members": [*map(_from_version_2, document["members"])]}
    return document | {"target": document["target"] | {"ceiling": [NO_CEILING] * len(document["bias"])}}
