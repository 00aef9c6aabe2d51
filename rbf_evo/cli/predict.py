"""rbf-evo predict"""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..model.columns import CellWarning
from ..model.file import load
from ..model.network import RBFNetwork
from ..tables import read_for_prediction
from .output import as_text, say, write_csv
from .parser import READING, given

_CHUNK_ROWS = 10_000


def run(arguments: Namespace) -> None:
    network = load(arguments.model)
    X = read_rows(arguments, network)
    answers = network.predict(X).reshape(len(X), -1)
    count = answers.shape[1]
    unnamed = ["prediction"] if count == 1 else [f"prediction{place + 1}" for place in range(count)]
    header, parts = list(network.target.names or unnamed), [answers]
    if network.labels is not None:
        header += [f"probability_{label}" for label in network.labels.tolist()]
        parts.append(network.predict_proba(X))
    write_csv(sys.stdout, header, _rows(parts))


def read_rows(arguments: Namespace, network: RBFNetwork) -> Any:
    """The rows (n, columns) of the command's DATA, after saying what was done to them."""
    warnings.simplefilter("ignore", CellWarning)  # The notes say the same, once.
    data = read_for_prediction(arguments.data, network, **given(arguments, *READING))
    say(*data.notes)
    return data.X


def _rows(parts: list[np.ndarray]) -> Iterator[list[Any]]:
    """Arrays (n, k) side by side, as Python's own values. Only the first column can be text."""
    for start in range(0, len(parts[0]), _CHUNK_ROWS):
        chunk = np.hstack([part[start : start + _CHUNK_ROWS].astype(object) for part in parts])
        for first, *rest in chunk.tolist():
            yield [as_text(first), *rest]
