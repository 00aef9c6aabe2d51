"""The model file's envelope: JSON with a format, a version and a checksum."""

import hashlib
import json
import os
from typing import Any

from .atomic import write_atomically

FORMAT, VERSION = "rbf_evo network", 3
MOST_BYTES = 128 * 2**20


def checksum(document: dict[str, Any]) -> str:
    """SHA-256 of all other fields as compact JSON with sorted keys, so that layout does not count."""
    content = {key: value for key, value in document.items() if key != "checksum"}
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def signed(fields: dict[str, Any]) -> dict[str, Any]:
    """A model's fields as a whole document."""
    document = {"format": FORMAT, "version": VERSION} | fields
    return document | {"checksum": checksum(document)}


def version_of(document: Any) -> int:
    """That of a document that is as it was saved, or a ValueError that says what is wrong."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not an rbf_evo model file")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError("it is damaged: it has no valid format version")
    if version > VERSION:
        raise ValueError(f"its format version {version} is newer than {VERSION}: upgrade rbf_evo")
    if document.get("checksum") != checksum(document):
        raise ValueError("it was altered or damaged after it was saved: the checksum does not match")
    return version


def write(document: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """If this fails, an older file at `path` is left as it was."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    data = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(data) > MOST_BYTES:
        raise ValueError(f"cannot save {os.fspath(path)}: {_too_large()}; use fewer units or diagonal norms")
    write_atomically(path, data)


def read(path: str | os.PathLike[str]) -> Any:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > MOST_BYTES:
            raise ValueError(_too_large())
        data = file.read((size or MOST_BYTES) + 1)  # A pipe has no size.
    if len(data) > MOST_BYTES:
        raise ValueError(_too_large())
    if not data.strip():
        raise ValueError("it is empty")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        if data.lstrip().startswith(b"{"):
            raise ValueError(f"it is truncated or damaged, and not valid JSON ({error})") from None
        raise ValueError("it is not an rbf_evo model file, which is JSON") from None


def _too_large() -> str:
    return f"it is larger than the limit of {MOST_BYTES / 2**20:g} MiB for a model file"
