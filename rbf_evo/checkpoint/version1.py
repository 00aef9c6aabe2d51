"""Opening a checkpoint of version 1, which held neither its encoding, its scaling nor its folds.

So this works them out from the data by the rules of rbf_evo 0.1.0, and then the run goes on with
them. Those rules are frozen here on purpose: do not share them with today's, or improve them.
"""

import dis
import hashlib
import inspect
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.frame import Frame
from ..evolution.search import Search
from ..evolution.shares import Tally
from ..evolution.state import Candidate, State
from ..genome.individual import Individual, Shrinkage
from ..kernels.compile import Floats
from ..model.arrays import as_array, as_rows, finite_floats, is_table
from ..model.columns import spelling
from ..model.columns.column import OLD_MARK, VALUE, Column, word_counts
from ..model.document import signed
from ..model.file import from_document
from ..model.network import RBFNetwork
from ..settings.config import Config
from .identity import differences, settings_of
from .snapshot import Snapshot

Indices = NDArray[np.intp]

_FACTS = {
    "rows": "the number of distinct rows",
    "inputs": "the number of inputs",
    "columns": "the list of columns",
    "labels": "the list of labels",
}
_HASHES = {
    "X": "X",
    "y": "y",
    "weights": "sample_weight or repeated rows",
    "groups": "groups or validation_data",
    "pairing": "pairing",
}
_DEFAULTS = {
    **{"units": [1, 64], "norm": None, "activation": "gaussian", "bias": True, "linear": True},
    **{"scaling": "robust", "loss": "squared", "regularization": 1.0, "validation": None},
    **{"search_rows": 20_000, "population": 12, "offspring": 6, "elite": None, "islands": 1},
    **{"migration_interval": 5, "crossover": "auto", "mutation": "auto", "crossover_share": 0.2},
    **{"adapt_shares": True, "refine_share": 1.0, "depth": 60, "rounds": 8, "lamarckian": True},
    "initializer": [{"name": "varied", "share": 1.0}],
    "selection": [{"name": "tournament", "share": 1.0}],
    "refine": [{"name": "gradient", "share": 1.0}],
    "fitness": [{"name": "loss", "share": 1.0}],
}
#: Today's config holds these built-ins in place of DEAP's selectors.
_STAND_INS = {
    "deap.tools.selection:selRoulette": "roulette",
    "deap.tools.selection:selStochasticUniversalSampling": "roulette",
    "deap.tools.emo:selTournamentDCD": "crowded_tournament",
}
_LARGEST = float(np.finfo(float).max)
_FIELDS = ("low", "high", "offset", "scale", "bend", "pivot", "gain", "shift")


class Version1:
    """Answers for a version 1 file what `store` asks of a current one."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.stored = snapshot, snapshot.document["identity"]

    def frame(self, X: Any, y: Any, **extras: Any) -> Frame:
        try:
            facts, frame = _worked_out(self.stored, X, y, **extras)
            problem = {key: self.stored[phrase] for key, phrase in _FACTS.items()}
            problem["hashes"] = {key: self.stored["hashes"][phrase] for key, phrase in _HASHES.items()}
            rest = {"seed": 0, "settings": {}, "initial": [], "code": {}}
            if found := differences({"problem": problem, **rest}, {"problem": facts, **rest}):
                raise ValueError("; ".join(found))
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"the checkpoint {self.snapshot.path} is of another run: {error}") from error
        return frame

    def identities(
        self, now: dict[str, Any], search: Search, initial: Sequence[RBFNetwork]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The stored one and this run's, each with version 1's digests. `frame` has judged the data."""
        stored, hashes, today = self.stored, self.stored["hashes"], settings_of(Config())
        given, settings = json.loads(json.dumps(search.config.to_dict(), default=_plain)), {}
        for name in ("task", *_DEFAULTS):
            value = stored[name]
            if name == "selection":
                value = [it | {"name": _STAND_INS.get(it["name"], it["name"])} for it in value]
            # A setting that was left alone may be left alone again, though its default has changed.
            settings[name] = [value, today[name]] if value == _DEFAULTS.get(name, ()) else [value]
            settings[name] += now["settings"][name] if value == given[name] else []
        own = [it for name, stage in search.operators.items() if name in _DEFAULTS for it in stage]
        code = {it.label: _code_digest(it.function) for it in own if not it.built_in}
        then = {
            "seed": stored["seed"],
            "settings": settings,
            "initial": hashes["the initial networks"],
            # Not by label: those of several lambdas were numbered in another order.
            "code": {label: "" for label, digest in code.items() if digest not in hashes.values()},
        }
        return now | then, now | {"initial": [_plain(it.centers) for it in initial], "code": code}

    def state(self, search: Search) -> State:
        document, everyone = self.snapshot.document, []
        for number, (members, fitness, error) in enumerate(document["candidates"]):
            individuals = tuple(self._individual(genes, search.pooled) for genes in members)
            for individual in individuals:
                individual.birth = len(document["records"]) - 1, number
            everyone.append(Candidate(individuals, (float(fitness),), float(fitness), float(error)))
        return State(
            islands=[[everyone[place] for place in island] for island in document["islands"]],
            hall_of_fame=[everyone[place] for place in document["hall"]],
            tallies={label: Tally(*tally) for label, tally in document["tallies"].items()},
            statistics=[{} for _ in document["records"]],
            records=list(document["records"]),
            shares=list(document["shares"]),
            seconds=list(document["seconds"]),
        )

    def _individual(self, genes: dict[str, Any], problem: Any) -> Individual:
        individual = Individual(
            **self._value(genes["arrays"]),
            norm=genes["norm"],
            activation=self.stored["activation"],
            **{name: getattr(problem, name) for name in ("scaling", "target", "columns")},
        )
        individual.shrinkage, individual.terms = Shrinkage(*genes["shrinkage"]), problem.terms
        vars(individual).update(
            self._value(genes["extras"]), noise=genes["noise"], sharpness=genes["sharpness"]
        )
        return individual

    def _value(self, entry: Any) -> Any:
        if isinstance(entry, dict) and set(entry) == {"at", "shape"}:
            numbers = np.frombuffer(self.snapshot.blocks, "<f8", math.prod(entry["shape"]), 8 * entry["at"])
            return numbers.reshape(entry["shape"]).astype(float)
        if isinstance(entry, dict):
            return {key: self._value(item) for key, item in entry.items()}
        return [self._value(item) for item in entry] if isinstance(entry, list) else entry


def _worked_out(
    stored: dict[str, Any], X: Any, y: Any, sample_weight: Any, groups: Any, validation_data: Any
) -> tuple[dict[str, Any], Frame]:
    """The facts and hashes of the data, and its frame."""
    sources = _sources(X) if is_table(X) else None
    columns = (
        sources
        and _network(sources, np.ones((8, sum(len(it["inputs"]) for it in sources))), [0], [1]).columns
    )
    pairs = [(X, y), *([validation_data] if validation_data is not None else [])]
    parts = [finite_floats(columns.read(it)[0] if columns else as_rows(it), "X") for it, _ in pairs]
    inputs, values = np.concatenate(parts), np.concatenate([as_array(it, "y") for _, it in pairs])
    held = np.arange(len(inputs)) >= len(parts[0])
    weights = (
        np.ones(len(parts[0])) if sample_weight is None else finite_floats(sample_weight, "sample_weight")
    )
    weights = np.concatenate([weights, np.full(held.sum(), weights.mean())])
    codes = None if groups is None else as_array(groups, "groups")
    if codes is not None:
        codes = np.unique(codes.astype(str) if codes.dtype == object else codes, return_inverse=True)[1]
    if stored["task"] == "classification":
        labels, places = np.unique(
            np.ravel(values.tolist() if values.dtype == object else values), return_inverse=True
        )
        numbers = places[:, None].astype(float)
    else:
        labels, numbers = None, finite_floats(values, "y").reshape(len(values), -1)
    if {len(numbers), len(weights), len(inputs if codes is None else codes)} != {len(inputs)}:
        raise ValueError("X, y, sample_weight and groups differ in length")

    first, weights, same_inputs, hashes = _distinct(
        inputs, numbers, held if codes is None else codes, weights
    )
    inputs, numbers = inputs[first] + 0.0, numbers[first]
    warp = stored["scaling"] == "robust"
    fence = warp and not (stored["validation"] == 0 and stored["regularization"] == 0)
    table = np.column_stack([_scaling(np.sort(column), warp, fence) for column in inputs.T])
    if labels is None:
        offset, scale = _target(numbers, stored["loss"] == "robust")
        levels = (numbers[:, 0] - offset[0]) / (scale[0] or 1)
    else:
        outputs, levels = 1 if len(labels) == 2 else len(labels), numbers[:, 0].astype(np.intp)
        offset, scale = np.zeros(outputs), np.ones(outputs)
    network = _network(sources, table, offset, scale)
    together = same_inputs if codes is None else _joined(same_inputs, codes[first])
    by_cases = codes is None and _is_table_of_cases(inputs, weights, together, labels is not None)
    splits = _splits(stored, levels, together, held[first], by_cases)
    facts = {"rows": len(inputs), "inputs": inputs.shape[1], "columns": columns and columns.names}
    facts |= {"labels": None if labels is None else [str(it) for it in labels], "hashes": hashes}
    return facts, Frame(network.columns, network.scaling, network.target, splits)


def _network(sources: Any, table: Floats, offset: Any, scale: Any) -> RBFNetwork:
    """A network of this frame, read from a version 1 model file so that it is migrated as those are."""
    d, m = table.shape[1], len(offset)
    shapes: dict[str, Any] = {
        "centers": (1, d),
        "widths": 1,
        "norms": (1, d),
        "weights": (1, m),
        "linear": (d, m),
        "bias": m,
    }
    target = {"offset": [*map(float, offset)], "scale": [*map(float, scale)], "flat": False}
    document = {
        **{"version": 1, "activation": "gaussian"},
        "columns": sources and {"sources": sources, "layout": None},
        "scaling": dict(zip(_FIELDS, table.tolist(), strict=True)),
        "target": target | {"names": None, "labels": None, "label_type": None},
        **{name: np.ones(shape).tolist() for name, shape in shapes.items()},
    }
    return from_document(signed(document))


def _sources(table: Any) -> list[dict[str, Any]]:
    """Each column of a table, as a version 1 model file describes it."""
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        table = pd.DataFrame({name: np.asarray(table[name]) for name in table.columns})
    return [_source(spelling.text(label), cells) for label, cells in table.items()]


def _source(name: str, cells: Any) -> dict[str, Any]:
    column = Column(name, _kind(cells))
    if column.kind == "category":
        counts = word_counts(cells)
        levels = [word for word in counts if word not in ("", "?")]
        if len(levels) > 32:
            levels = sorted((word for word in levels if counts[word] > 1), key=lambda it: (-counts[it], it))
        column = replace(column, levels=tuple(sorted(levels[:32])))
    elif column.kind == "date" and cells.dtype.kind != "M":
        column = replace(column, day_first=spelling.is_day_first(list(word_counts(cells)), None))
    codes = column.read(cells)[0]
    known, count = codes[~np.isnan(codes)], len(column.levels)
    gaps = len(codes) - len(known)
    marked = gaps >= max(5, len(codes) / 10) and len(known) > 0
    if column.kind == "category":
        shares = np.bincount(known.astype(int), minlength=count) / max(len(known), 1)
        inputs = [[place, 0.0 if marked else float(shares[place])] for place in range(count)]
        inputs = inputs[1:] if count == 2 and not marked else inputs
    else:
        inputs = [[VALUE, float(np.quantile(known, 0.5, method="lower")) if len(known) else 0.0]]
    inputs += [[OLD_MARK, 1.0]] * (marked or not inputs)
    described = {
        "name": name,
        "kind": column.kind,
        "levels": list(column.levels),
        "day_first": column.day_first,
    }
    return described | {"inputs": inputs, "gaps": gaps}


def _kind(cells: Any) -> str:
    if cells.dtype.name == "category":
        return "category"
    if cells.dtype.kind in "biufmM":
        return {"b": "flag", "M": "date"}.get(cells.dtype.kind, "number")
    counts = {word: n for word, n in word_counts(cells).items() if word.lower() not in spelling.NO_VALUE}
    if counts and all(word.lower() in ("true", "false") for word in counts):
        return "flag"
    if len(counts) <= 32 and any(word.isdigit() and word[0] == "0" and len(word) > 1 for word in counts):
        return "category"
    total, numbers = (
        sum(counts.values()),
        [n for it, n in counts.items() if not math.isnan(spelling.number(it))],
    )
    allowed = (total - 1) // 2 if len(numbers) > 12 else max(1, total // 20) if len(numbers) > 2 else 0
    if total - sum(numbers) <= allowed:
        return "number"
    dates = (
        n for it, n in counts.items() if not all(math.isnan(spelling.seconds(it, d)) for d in (True, False))
    )
    return "date" if 2 * sum(dates) > total else "category"


def _distinct(
    X: Floats, Y: Floats, sides: Any, weights: Floats
) -> tuple[Indices, Floats, Indices, dict[str, int]]:
    """One row of each kind, summed weights, a number shared by equal inputs, and the hashes."""
    by_inputs, by_others = _hashes(X.T), _hashes([*Y.T, sides])
    order = np.lexsort((weights, by_others, by_inputs))
    order = order[weights[order] > 0]
    new_inputs, new_others = (np.r_[True, (it[order][1:] != it[order][:-1])] for it in (by_inputs, by_others))
    first = np.flatnonzero(new_inputs | new_others)
    rows, weights = order[first], np.add.reduceat(weights[order], first)
    pairing = _hashes([by_inputs[rows] >> 12, by_others[rows] >> 12, weights])
    parts = by_inputs[rows], _hashes(Y[rows].T), _hashes([weights]), _hashes([sides[rows]]), pairing
    hashes = {name: int(it.sum()) for name, it in zip(_HASHES, parts, strict=True)}
    return rows, weights, np.cumsum(new_inputs)[first] - 1, hashes


def _hashes(columns: Any) -> NDArray[np.uint64]:
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state ^= (column + 0.0).view(np.uint64)
        state ^= state >> np.uint64(32)
        state *= np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
    return state


def _joined(first: Indices, second: Indices) -> Indices:
    from scipy.sparse import coo_array, csgraph

    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1][first]


def _mean_and_spread(values: Floats) -> tuple[float, float]:
    low, high = values.min(), values.max()
    if low == high:
        return float(low), 0.0
    size = high / 2 - low / 2
    unit = (values / 2 - low / 2) / size
    return float(2 * (low / 2 + size * unit.mean())), float(2 * (size * unit.std()))


def _target(values: Floats, robust: bool) -> Floats:
    """Offsets and scales (2, m)."""
    if robust:
        bulk = values.clip(*np.quantile(values, [0.1, 0.9], axis=0))
        values = np.where(np.ptp(bulk, axis=0) > 0, bulk, values)
    return np.array([_mean_and_spread(column) for column in values.T]).T


def _scaling(cells: Floats, warp: bool, fence: bool) -> list[float]:
    """One input's `_FIELDS`, from its sorted cells."""
    low, high = _fence(cells) if fence else (-_LARGEST, _LARGEST)
    cells = cells.clip(low, high)
    offset, scale = _mean_and_spread(cells)
    if scale == 0:
        return [offset, offset, offset, 1.0, 0.0, 0.0, 1.0, 0.0]
    return [low, high, offset, scale, *((warp and _warp((cells - offset) / scale)) or (0.0, 0.0, 1.0, 0.0))]


def _fence(cells: Floats) -> tuple[float, float]:
    def half_reach() -> float:
        half_range = float(cells[last] / 2 - cells[first] / 2)
        half_bulk = float(cells[3 * len(cells) // 4] / 2 - cells[len(cells) // 4] / 2)
        return half_range * (min(max(half_range / half_bulk, 4), 50) if half_bulk else 50)

    few = min(1 + len(cells) // 200, 20)
    few *= len(cells) >= 12 and bool(cells[few] != cells[-1 - few])
    first, last = few, len(cells) - 1 - few
    for _ in range(few):
        limit = half_reach()
        first -= bool(cells[first] / 2 - cells[first - 1] / 2 <= limit)
        last += bool(cells[last + 1] / 2 - cells[last] / 2 <= limit)
    least, most = float(cells[first]), float(cells[last])
    reach, margin = 2 * half_reach(), most / 2 - least / 2
    low, high = (
        least - (margin if least > cells[0] else reach),
        most + (margin if most < cells[-1] else reach),
    )
    return max(low, -_LARGEST), min(high, _LARGEST)


def _warp(cells: Floats) -> tuple[float, float, float, float] | None:
    levels = (np.arange(200) + 0.5) / 200
    quantiles, scores = (
        cells[(levels * len(cells)).astype(int)],
        np.array([*map(NormalDist().inv_cdf, levels)]),
    )
    low, lower, middle, upper, high = quantiles[[0, 50, 100, 149, -1]]
    if upper - lower > 0.8 or len(np.unique(quantiles[50:150])) < 5:
        return None
    pivots, bends = (grid.ravel() for grid in np.meshgrid([low, middle, high], 2.0 ** np.arange(21)))
    candidates = np.vstack([quantiles, np.arcsinh(bends[:, None] * (quantiles - pivots[:, None]))])
    misfit = 1 - (candidates * scores).mean(axis=1) / candidates.std(axis=1) / scores.std()
    best = int(np.argmax(misfit <= misfit.min() + 0.003)) - 1
    if best < 0:
        return None
    mean, spread = _mean_and_spread(np.arcsinh(bends[best] * (cells - pivots[best])))
    return bends[best], pivots[best], 1 / spread, -mean / spread


def _is_table_of_cases(X: Floats, weights: Floats, groups: Indices, classes: bool) -> bool:
    distinct = groups.max() + 1
    if distinct < 10 or not classes or len(X) != distinct or weights.min() < 4 or distinct > 128:
        return bool(distinct < 10)
    levels = [len(np.unique(column)) for column in X.T]
    return bool(max(levels) <= 4 and math.prod(levels) == distinct)


def _splits(
    stored: dict[str, Any], levels: Any, groups: Indices, held: NDArray[np.bool_], by_cases: bool
) -> list[tuple[Indices, Indices]]:
    """Training and validation rows. `levels` (n,) are the classes, or the first scaled target."""
    validation, classes = stored["validation"], stored["task"] == "classification"
    rng = np.random.default_rng(np.random.SeedSequence(stored["seed"]))

    def sample(rows: Indices) -> Indices:
        chance = np.full(len(rows), stored["search_rows"] / len(rows))
        if classes:
            chance = np.maximum(chance, 10 / np.bincount(levels[rows])[levels[rows]])
        return rows[rng.random(len(rows)) < chance]

    if held.any():
        return [(sample(np.flatnonzero(~held)), sample(np.flatnonzero(held)))]
    if validation == 0 or (validation is None and by_cases):
        return []
    rows = sample(np.arange(len(levels)))
    strata = levels[rows] if classes else np.argsort(np.argsort(levels[rows], kind="stable")) // 10
    _, first, group = np.unique(groups[rows], return_index=True, return_inverse=True)
    places = np.argsort(np.lexsort((rng.random(len(first)), strata[first])))[group]
    if validation is not None and validation < 1:
        side = np.floor((places + 1) * validation + 0.5) > np.floor(places * validation + 0.5)
        sides = [side if 0 < side.sum() < len(side) else (places == 0) == (validation < 0.5)]
    else:
        parts = int(validation or min(5, len(first)))
        used = parts if validation else min(parts, max(1, round(600 * parts / len(rows))))
        sides = [places % parts == part for part in range(used)]
    return [(rows[~side], rows[side]) for side in sides]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return hashlib.sha256(repr(value.tolist()).encode()).hexdigest()[:16]
    return getattr(value, "__qualname__", type(value).__qualname__)


def _code_digest(function: Any) -> str:
    def parts(item: Any) -> Any:
        if isinstance(item, CodeType):
            return [item.co_code.hex(), item.co_names, [parts(constant) for constant in item.co_consts]]
        return sorted(map(repr, item)) if isinstance(item, frozenset) else repr(item)

    values = [it.default for it in inspect.signature(function).parameters.values()]
    if (code := getattr(function, "__code__", None)) is not None:
        assigned = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_DEREF"}
        closed = inspect.getclosurevars(function).nonlocals
        values += [
            it for name, it in closed.items() if name not in assigned and type(it) in (int, float, str)
        ]
    return hashlib.sha256(json.dumps([parts(code), values], default=_plain).encode()).hexdigest()[:16]
