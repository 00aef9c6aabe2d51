"""The checkpoint's container: a JSON header and raw arrays, under one checksum."""

import hashlib
import json
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

VERSION = 3
MOST_BYTES = 2**32
_MAGIC = b"rbf_evo checkpoint\n"
_PREFIX = struct.Struct("<IQQ32s")  # Version, bytes of header, bytes of arrays, SHA-256 of both.


@dataclass(frozen=True)
class Snapshot:
    """A checkpoint as read, before it is known to belong to a search."""

    path: Path
    version: int
    document: dict[str, Any]
    blocks: memoryview


def encode(document: dict[str, Any], blocks: Iterable[bytes]) -> bytes:
    header = json.dumps(document, separators=(",", ":")).encode()
    body = b"".join([header, *blocks])
    if len(body) > MOST_BYTES - 100:
        raise ValueError(
            f"the checkpoint would pass its limit of {MOST_BYTES // 2**30} GiB: use a smaller population"
        )
    prefix = _PREFIX.pack(VERSION, len(header), len(body) - len(header), hashlib.sha256(body).digest())
    return _MAGIC + prefix + body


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
        version, header_size, blocks_size, digest = _PREFIX.unpack(prefix[len(_MAGIC) :])
        if version > VERSION:
            raise refusal(f"has format version {version}, newer than {VERSION}: upgrade rbf_evo")
        if size != (whole := start + header_size + blocks_size):
            fault = "truncated" if size < whole else "damaged"
            raise refusal(f"is {fault}: it has {size} bytes and should have {whole}")
        body = file.read()
    if version < 1 or hashlib.sha256(body).digest() != digest:
        raise refusal("is damaged: its checksum does not match")
    with refusing_damage(path):
        document = json.loads(body[:header_size])
        int(document["identity"]["seed"])
        if ("objects" in document) != (version > 1):  # The checksum does not cover the version.
            raise ValueError(f"it is not of version {version}")
    return Snapshot(path, version, document, memoryview(body)[header_size:])


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Name the file when what it holds is not what the format says."""
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        ImportError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"the checkpoint {path} is damaged: {error!r}") from error
