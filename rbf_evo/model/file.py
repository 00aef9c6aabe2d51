"""The model file: versioned JSON with a checksum. docs/formats.md describes each field."""

import copy
import hashlib
import json
import os
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from ..choices import one_of
from ..kernels.compile import Floats
from . import bands
from .atomic import write_atomically
from .base import Model
from .beyond import Beyond
from .columns import Columns, Layout
from .columns.calendar import DAY, WEEK, YEAR
from .columns.column import IS_MISSING, KINDS, OLD_MARK, VALUE, WAVE, WHOLE_DAYS, Column, Input
from .ensemble import Ensemble
from .labels import label_type, plain_labels, read_labels
from .network import RBFNetwork
from .scaling import FIELDS, Scaling
from .target import NO_FLOOR, Target
from .uncertainty import Clusters, Domain, Noise, Uncertainty
from .warps import Warp, Warps

FORMAT = "rbf_evo network"
VERSION = 2
MOST_BYTES = 128 * 2**20
_ARRAYS = ("centers", "widths", "norms", "weights", "linear", "bias")
_TARGET_ARRAYS = ("offset", "scale", "bend", "floor")
_NONE = type(None)


def save(network: Model, path: str | os.PathLike[str]) -> None:
    """Write the network as JSON. If that fails, an older file at `path` is left as it was."""
    document = to_document(network)
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    data = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(data) > MOST_BYTES:
        raise ValueError(f"cannot save {os.fspath(path)}: {_too_large()}; use fewer units or diagonal norms")
    write_atomically(path, data)


def load(path: str | os.PathLike[str]) -> RBFNetwork | Any:
    """Read a network, or an `Ensemble`, that `save` wrote. No code in the file is ever run."""
    try:
        return from_document(_read_json(path))
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from None


def to_document(model: Model) -> dict[str, Any]:
    """The model as the plain dicts, lists, numbers and text of its file, checksum included."""
    document = {"format": FORMAT, "version": VERSION} | _plain_model(model)
    _read_model(document)  # What could not be loaded is not written.
    return document | {"checksum": checksum(document)}


def _plain_model(network: Any) -> dict[str, Any]:
    if isinstance(network, Ensemble):
        return {"shares": list(network.shares), "members": list(map(_plain_model, network.members))}
    network.check()
    target, columns = network.target, network.columns
    arrays = network.arrays() | {"norms": network.compact_norms}
    return {
        "activation": network.activation,
        "columns": columns and json.loads(json.dumps(asdict(columns))),
        "scaling": dict(zip(FIELDS, network.scaling.table.tolist(), strict=True)),
        "warps": [_plain_warp(place, warp) for place, warp in network.scaling.warps.items()],
        "beyond": network.beyond
        and {name: values.tolist() for name, values in network.beyond.arrays().items()},
        "target": {
            "names": None if target.names is None else [str(name) for name in target.names],
            "flat": bool(target.flat),
            **{name: np.asarray(getattr(target, name), float).tolist() for name in _TARGET_ARRAYS},
            "labels": None if target.labels is None else plain_labels(target.labels),
            "label_type": None if target.labels is None else label_type(target.labels),
        },
        **{name: arrays[name].astype(float).tolist() for name in _ARRAYS},
        "uncertainty": _plain_uncertainty(bands.stored(network)),
    }


def from_document(document: Any) -> RBFNetwork | Any:
    """The network that `to_document` described, or a ValueError that says what is wrong."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not an rbf_evo model file")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError("it is damaged: it has no valid format version")
    if version > VERSION:
        raise ValueError(f"its format version {version} is newer than {VERSION}: upgrade rbf_evo")
    if document.get("checksum") != checksum(document):
        raise ValueError("it was altered or damaged after it was saved: the checksum does not match")
    try:
        return _read_model(_from_version_1(document) if version == 1 else document)
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"it is damaged: {error}") from None


def checksum(document: dict[str, Any]) -> str:
    """SHA-256 of all other fields as compact JSON with sorted keys, so that layout does not count."""
    content = {key: value for key, value in document.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """The same network as a document of the current version."""
    document = copy.deepcopy(document)
    if columns := _field(document, "columns", dict, _NONE):
        for source in _field(columns, "sources", list):
            source["inputs"] = [[*pair, 0, 0] for pair in _field(source, "inputs", list)]
            source["clock"] = []
    outputs = len(_field(document, "bias", list))
    link = {"bend": [0.0] * outputs, "floor": [NO_FLOOR] * outputs}
    return document | {
        "target": _field(document, "target", dict) | link,
        "uncertainty": None,
        "beyond": None,
        "warps": [],
    }


def _too_large() -> str:
    return f"it is larger than the limit of {MOST_BYTES / 2**20:g} MiB for a model file"


def _read_json(path: str | os.PathLike[str]) -> Any:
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


def _field(record: Any, key: str, *types: type) -> Any:
    if not isinstance(record, dict) or key not in record or type(record[key]) not in types:
        raise ValueError(f"the field {key!r} is missing or of the wrong type")
    return record[key]


def _texts(record: Any, key: str) -> tuple[str, ...]:
    values = _field(record, key, list)
    if not all(isinstance(value, str) for value in values):
        raise ValueError(f"the field {key!r} must hold text")
    return tuple(values)


def _numbers(values: Any, key: str, shape: tuple[int, ...] | None = None) -> Floats:
    array = np.array(values)
    if array.dtype.kind not in "if" or not np.isfinite(array).all() or shape not in (None, array.shape):
        raise ValueError(
            f"the field {key!r} must hold finite numbers" + f" of the shape {shape}" * bool(shape)
        )
    return array.astype(float)


def _rows(record: Any, key: str, width: int) -> list[list[float]]:
    rows = _field(record, key, list)
    return rows and _numbers(rows, key, (len(rows), width)).tolist()


def _read_model(document: dict[str, Any]) -> Model:
    if "members" not in document:
        return _read_network(document)
    members = list(map(_read_network, _field(document, "members", list)))
    return Ensemble(members, _numbers(_field(document, "shares", list), "shares", (len(members),)).tolist())


def _read_network(document: dict[str, Any]) -> RBFNetwork:
    arrays: dict[str, Any] = {name: _numbers(_field(document, name, list), name) for name in _ARRAYS}
    inputs, outputs = arrays["centers"].shape[-1], len(arrays["bias"])
    table = _field(document, "scaling", dict)
    scaling = {name: _numbers(_field(table, name, list), name, (inputs,)) for name in FIELDS}
    if not scaling["scale"].all() or (scaling["low"] > scaling["high"]).any():
        raise ValueError("the scaling has a scale of 0, or a low above its high")
    columns = _field(document, "columns", dict, _NONE)
    network = RBFNetwork(
        **arrays,
        activation=_field(document, "activation", str),
        scaling=Scaling(
            np.array(list(scaling.values())), _read_warps(_field(document, "warps", list), inputs)
        ),
        target=_read_target(_field(document, "target", dict), outputs),
        columns=None if columns is None else _read_columns(columns, inputs),
        beyond=_read_beyond(_field(document, "beyond", dict, _NONE), inputs, outputs),
    )
    if record := _field(document, "uncertainty", dict, _NONE):
        noise = None if network.labels is not None else _read_numbers(Noise, _field(record, "noise", dict))
        domain, clusters = _field(record, "domain", dict), _field(record, "clusters", dict, _NONE)
        network.uncertainty = Uncertainty(
            _read_numbers(Domain, domain),
            noise,
            None if clusters is None else _read_numbers(Clusters, clusters),
        )
        if bands.stored(network) is None:
            raise ValueError("the arrays in the field 'uncertainty' do not suit the network")
    return network


def _plain_warp(place: int, warp: Warp) -> dict[str, Any]:
    if warp.coded:
        return {"input": place, "values": warp.heights.tolist()}
    start = float(warp.heights[0])
    return {"input": place, "knots": warp.knots.tolist(), "slopes": warp.slopes.tolist(), "start": start}


def _read_warps(records: list[Any], inputs: int) -> Warps:
    warps = {}
    for record in records:
        place = _field(record, "input", int)
        key = "values" if "values" in record else "knots"
        numbers = _numbers(record.get(key), key, (max(1, len(_field(record, key, list))),))
        if not 0 <= place < inputs:
            raise ValueError(f"there is a warp for input {place}, but the network takes {inputs}")
        if key == "values":
            warps[place] = Warp.lookup(numbers)
            continue
        slopes = _numbers(_field(record, "slopes", list), "slopes", numbers.shape)
        if (np.diff(numbers) <= 0).any() or (slopes <= 0).any():
            raise ValueError(f"the warp of input {place} does not rise")
        warps[place] = Warp.curve(numbers, slopes, float(_numbers(record.get("start"), "start", ())))
    return Warps.of(warps)


def _read_beyond(record: dict[str, Any] | None, inputs: int, outputs: int) -> Beyond | None:
    if record is None:
        return None
    shapes = Beyond.shapes(inputs, outputs).items()
    return Beyond.of(**{name: _numbers(_field(record, name, list), name, shape) for name, shape in shapes})


def _plain_uncertainty(uncertainty: Uncertainty | None) -> dict[str, Any] | None:
    if uncertainty is None:
        return None
    return {
        name: part and {key: np.asarray(values, float).tolist() for key, values in part.items()}
        for name, part in asdict(uncertainty).items()
    }


def _read_numbers(kind: Any, record: dict[str, Any]) -> Any:
    """A dataclass whose fields are arrays and floats."""
    values = {
        it.name: _numbers(_field(record, it.name, float if it.type == "float" else list), it.name)
        for it in fields(kind)
    }
    return kind(**{name: array if array.ndim else float(array) for name, array in values.items()})


def _read_target(record: dict[str, Any], outputs: int) -> Target:
    arrays = {key: _numbers(_field(record, key, list), key, (outputs,)) for key in _TARGET_ARRAYS}
    labels, flat = _field(record, "labels", list, _NONE), _field(record, "flat", bool)
    if labels is not None:
        if len(labels) != max(outputs, 2) or not all(isinstance(v, str | int | float) for v in labels):
            raise ValueError(f"a network of {outputs} outputs needs {max(outputs, 2)} labels")
        labels = read_labels(labels, _field(record, "label_type", str))
    elif flat and outputs > 1:
        raise ValueError(f"a flat target has one output, not {outputs}")
    names = None if _field(record, "names", list, _NONE) is None else _texts(record, "names")
    return Target(**arrays, labels=labels, flat=flat, names=names)


def _read_columns(record: dict[str, Any], inputs: int) -> Columns:
    sources = tuple(_read_column(source) for source in _field(record, "sources", list))
    layout = _field(record, "layout", dict, _NONE)
    columns = Columns(sources, None if layout is None else _read_layout(layout))
    if len(columns.owners) != inputs:
        raise ValueError(f"the columns give {len(columns.owners)} inputs, but the network takes {inputs}")
    if columns.layout and not set(columns.names) <= set(columns.layout.names):
        raise ValueError("the layout lacks some of the columns")
    return columns


def _read_column(record: Any) -> Column:
    kind, levels = one_of("kind", _field(record, "kind", str), KINDS), _texts(record, "levels")
    inputs = tuple(Input(int(take), *rest) for take, *rest in _rows(record, "inputs", 4))
    forms = {(take, 0.0) for take in (IS_MISSING, OLD_MARK, VALUE, *range(len(levels)))}
    if kind == "date":
        forms |= {(WAVE, DAY), (WHOLE_DAYS, WEEK), (WAVE, YEAR)}
    if any((it.take, it.period) not in forms for it in inputs):
        raise ValueError(f"the field 'inputs' does not suit a {kind} column")
    return Column(
        _field(record, "name", str),
        kind,
        inputs,
        levels,
        _field(record, "gaps", int),
        _field(record, "day_first", bool, _NONE),
        tuple((start, offset) for start, offset in _rows(record, "clock", 2)),
    )


def _read_layout(record: dict[str, Any]) -> Layout:
    names, roles = _texts(record, "names"), _texts(record, "roles")
    spans = tuple(
        None if span is None else tuple(_numbers(span, "spans", (2,)).tolist())
        for span in _field(record, "spans", list)
    )
    if not len(names) == len(roles) == len(spans):
        raise ValueError("the layout's names, roles and spans differ in length")
    return Layout(
        names, roles, spans, _field(record, "has_header", bool), _field(record, "decimal", str, _NONE)
    )
