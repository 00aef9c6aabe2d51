"""The checkpoint's file format: a JSON header and raw numbers. Reading it runs no code."""

import hashlib
import json
import math
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..evolution.search import Search
from ..evolution.shares import Tally
from ..evolution.state import Candidate, State
from ..genome.individual import NORMS, Individual, Shrinkage

VERSION = 1
MOST_BYTES = 2**32
_MAGIC = b"rbf_evo checkpoint\n"
_PREFIX = struct.Struct("<IQQ32s")  # Version, bytes of header, bytes of numbers, SHA-256 of both.
# Any other attribute of an individual is an operator's own, and is stored as an extra.
_KNOWN = set(vars(Individual([[0]], [1], [[1]], [[0]])))


def encode(identity: dict[str, Any], state: State) -> bytes:
    numbers: list[bytes] = []
    size = 0

    def place(value: Any) -> Any:
        nonlocal size
        if isinstance(value, np.ndarray) and value.dtype == float:
            numbers.append(value.astype("<f8", copy=False).tobytes())
            size += value.size
            return {"at": size - value.size, "shape": value.shape}
        if isinstance(value, np.generic):
            return value.item()
        raise ValueError(
            f"an operator left a {type(value).__name__} on an individual, and a checkpoint can only "
            "hold float arrays and what JSON can"
        )

    def genes(individual: Individual) -> dict[str, Any]:
        return {
            "arrays": individual.arrays() | {"norms": individual.compact_norms},
            "norm": individual.norm,
            "shrinkage": individual.shrinkage,
            "noise": individual.noise,
            "sharpness": individual.sharpness,
            "family": [individual.birth, individual.parent],
            "unit_genes": individual.unit_genes,
            "extras": {name: value for name, value in vars(individual).items() if name not in _KNOWN},
        }

    everyone = dict.fromkeys([*state.hall, *(candidate for island in state.islands for candidate in island)])
    places = {candidate: number for number, candidate in enumerate(everyone)}
    document = {
        "identity": identity,
        "candidates": [
            [[genes(member) for member in it.members], it.objectives, it.loss, it.error] for it in everyone
        ],
        "islands": [[places[candidate] for candidate in island] for island in state.islands],
        "hall": [places[candidate] for candidate in state.hall],
        **{name: getattr(state, name) for name in ("tallies", "records", "shares", "seconds", "statistics")},
    }
    header = json.dumps(document, default=place, separators=(",", ":")).encode()
    body = b"".join([header, *numbers])
    if len(body) > MOST_BYTES - 100:
        raise ValueError(
            f"the checkpoint would pass its limit of {MOST_BYTES // 2**30} GiB: use a smaller population"
        )
    return _MAGIC + _PREFIX.pack(VERSION, len(header), 8 * size, hashlib.sha256(body).digest()) + body


@dataclass(frozen=True)
class Snapshot:
    """A checkpoint as read, before it is known to belong to a search."""

    path: Path
    document: dict[str, Any]
    numbers: np.ndarray

    @property
    def identity(self) -> dict[str, Any]:
        return self.document["identity"]

    def restore(self, search: Search) -> State:
        try:
            document = self.document
            everyone = [
                Candidate(
                    tuple(self._individual(genes, search) for genes in members),
                    tuple(np.atleast_1d(fitness).tolist()),
                    float([fitness, *loss][-1]),
                    float(error),
                )
                for members, fitness, *loss, error in document["candidates"]
            ]
            return State(
                [[everyone[place] for place in island] for island in document["islands"]],
                [everyone[place] for place in document["hall"]],
                {label: Tally(*tally) for label, tally in document["tallies"].items()},
                list(document["records"]),
                list(document["shares"]),
                list(document["seconds"]),
                document.get("statistics") or [{} for _ in document["records"]],
            )
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"the checkpoint {self.path} is damaged: {error!r}") from error

    def _individual(self, genes: dict[str, Any], search: Search) -> Individual:
        data = search.pooled
        individual = Individual(
            **{name: self._value(entry) for name, entry in genes["arrays"].items()},
            norm=NORMS[NORMS.index(genes["norm"])],
            activation=search.config.activation,
            scaling=data.scaling,
            target=data.target,
            columns=data.columns,
        )
        individual.shrinkage, individual.noise = Shrinkage(*genes["shrinkage"]), float(genes["noise"])
        individual.sharpness = float(genes["sharpness"])
        individual.birth, individual.parent = (it and tuple(it) for it in genes.get("family", [None, None]))
        individual.unit_genes, individual.terms = self._value(genes.get("unit_genes", {})), data.terms
        vars(individual).update({name: self._value(value) for name, value in genes["extras"].items()})
        return individual

    def _value(self, entry: Any) -> Any:
        if isinstance(entry, list):
            return [self._value(item) for item in entry]
        if not isinstance(entry, dict):
            return entry
        if set(entry) != {"at", "shape"}:
            return {key: self._value(item) for key, item in entry.items()}
        return (
            self.numbers[entry["at"] : entry["at"] + math.prod(entry["shape"])]
            .reshape(entry["shape"])
            .astype(float)
        )


def read(path: Path) -> Snapshot:
    def refusal(cause: str) -> ValueError:
        return ValueError(f"the checkpoint {path} {cause}")

    size, start = path.stat().st_size, len(_MAGIC) + _PREFIX.size
    if size > MOST_BYTES:
        raise refusal(f"is larger than the limit of {MOST_BYTES // 2**30} GiB")
    with path.open("rb") as file:
        prefix = file.read(start)
        if not _MAGIC.startswith(prefix[: len(_MAGIC)]):
            raise refusal("is not an rbf_evo checkpoint, or its start is damaged")
        if len(prefix) < start:
            raise refusal("is truncated")
        version, header_size, numbers_size, digest = _PREFIX.unpack(prefix[len(_MAGIC) :])
        if version > VERSION:
            raise refusal(f"has format version {version}, newer than {VERSION}: upgrade rbf_evo")
        if size != start + header_size + numbers_size:
            fault = "truncated" if size < start + header_size + numbers_size else "damaged"
            raise refusal(
                f"is {fault}: it has {size} bytes and should have {start + header_size + numbers_size}"
            )
        body = file.read()
    if version < 1 or hashlib.sha256(body).digest() != digest:
        raise refusal("is damaged: its checksum does not match")
    try:
        snapshot = Snapshot(
            path, json.loads(body[:header_size]), np.frombuffer(body, "<f8", offset=header_size)
        )
        int(snapshot.identity["seed"]), dict(snapshot.identity["hashes"])
    except (LookupError, RecursionError, TypeError, ValueError) as error:
        raise refusal(f"is damaged: {error!r}") from error
    return snapshot
