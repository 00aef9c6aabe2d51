"""Digests of a user's function and of all that it reads, to tell it from its edited self.

Comments and layout do not count. Nor does state, such as a counter or a log: `fingerprint` leaves
out what the code is seen to write, and `steady` what else changes while a run goes on.
"""

import dis
import hashlib
import inspect
import os
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from datetime import date, timedelta
from enum import Enum
from functools import partial
from itertools import pairwise
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

Parts = Iterator[tuple[str, Any]]

_PLAIN = (Number, str, bytes, type(None), np.generic, Enum, PurePath, range, slice, date, timedelta)
_MUTATORS = {"append", "appendleft", "extend", "add", "update", "insert", "setdefault", "clear", "pop"}
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_LIBRARIES = tuple(
    os.path.join(folder, "")
    for folder in (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
)
_DEEPEST = 60
_MOST_NAMED_KEYS = 64


def fingerprint(label: str, function: Any, parameters: Mapping[str, Any]) -> dict[str, str]:
    """A digest for each part of a function and its parameters, by a path such as "shake/STEP"."""
    reader = _Reader(str(getattr(function, "__module__", "")).partition(".")[0])
    for _ in range(2):  # The first reading finds the state, which any helper may be the one to write.
        reader.seen.clear()
        parts = [*reader.parts(label, function, parameters), *reader.members(label, None, parameters)]
    return {path: _digest(value) for path, value in parts}


def steady(then: Mapping[str, str], now: Mapping[str, str]) -> dict[str, str]:
    """The digests of the parts that have not changed, and lie within nothing that has."""
    changed = tuple(f"{path}/" for path in then if now.get(path) != then[path])
    return {path: digest for path, digest in then.items() if not f"{path}/".startswith(changed)}


class _Reader:
    """Walks from a function through the user's own code. A library's counts by its name alone."""

    def __init__(self, package: str) -> None:
        self.package = package
        self.seen: dict[int, tuple[str, Any]] = {}
        self.written: set[tuple[int, str | None]] = set()  # A holder's id, and a member or None for all.
        self.depth = 0

    def parts(self, path: str, value: Any, bound: Mapping[str, Any] | None = None) -> Parts:
        """Paths, each with a value to digest. `bound` has the arguments that a function will get."""
        if isinstance(value, _PLAIN):
            yield path, value
        elif (id(value), None) in self.written or self.depth > _DEEPEST:
            return
        elif id(value) in self.seen and not isinstance(value, tuple | frozenset):
            yield path, self.seen[id(value)][0]
        else:
            self.seen[id(value)] = path, value
            self.depth += 1
            yield from self._opened(path, value, bound or {})
            self.depth -= 1

    def members(self, path: str, holder: Any, members: Mapping[str, Any]) -> Parts:
        for name, value in list(members.items()):
            if (id(holder), name) not in self.written:
                yield from self.parts(f"{path}/{name}", value)

    def _opened(self, path: str, value: Any, bound: Mapping[str, Any]) -> Parts:
        if isinstance(value, FunctionType):
            yield from self._function(path, value, bound)
        elif isinstance(value, MethodType):
            yield from self.parts(path, value.__self__)
            yield from self._method(f"{path}/{value.__name__}", value.__func__, value.__self__)
        elif isinstance(value, partial):
            yield from self.parts(path, value.func, value.keywords)
            yield from self.members(path, None, {"arguments": value.args, **value.keywords})
        elif isinstance(value, dict) and len(value) <= _MOST_NAMED_KEYS and all(map(_is_name, value)):
            yield path, sorted(key for key in value if (id(value), key) not in self.written)
            yield from self.members(path, value, value)
        elif isinstance(value, dict | list | tuple | deque | set | frozenset):
            items = value.items() if isinstance(value, dict) else value
            texts = [repr(it) if isinstance(it, _PLAIN) else self._whole(path, it) for it in list(items)]
            yield path, sorted(texts) if isinstance(value, dict | set | frozenset) else texts
        elif isinstance(value, ModuleType | type):
            yield path, value.__name__
            if isinstance(value, type):
                yield from self._class(path, value, value)
        elif hasattr(type(value), "__array__"):
            yield path, value
        elif (wrapped := getattr(value, "__dict__", {}).get("__wrapped__")) is not None:  # Cached or jitted.
            yield from self.parts(f"{path}/wrapped", wrapped, bound)
        else:
            yield from self._instance(path, value)

    def _whole(self, path: str, value: Any) -> str:
        return _digest([_digest(part) for _, part in self.parts(path, value)])

    def _instance(self, path: str, value: Any) -> Parts:
        kind = type(value)
        yield path, _name(value)
        yield from self._class(path, kind, value)
        ours = kind.__module__.startswith("rbf_evo.")
        if ours or self._is_users(kind.__module__) or is_dataclass(kind) or kind is SimpleNamespace:
            slots = {name: getattr(value, name, None) for name in getattr(kind, "__slots__", ())}
            yield from self.members(path, _holder(value), getattr(value, "__dict__", slots))

    def _class(self, path: str, kind: type, instance: Any) -> Parts:
        for base in (it for it in kind.__mro__ if self._is_users(it.__module__)):
            for name, member in list(vars(base).items()):
                place = f"{path}/{base.__name__}.{name}"
                member = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
                if isinstance(member, FunctionType):
                    # What a constructor sets is no state.
                    yield from self._method(place, member, None if name.endswith("init__") else instance)
                elif not name.startswith("__") and (id(base), name) not in self.written:
                    yield from self.parts(place, member)

    def _method(self, path: str, function: Any, instance: Any) -> Parts:
        first = function.__code__.co_varnames[:1] if isinstance(function, FunctionType) else ()
        yield from self.parts(path, function, dict.fromkeys(first, instance))

    def _function(self, path: str, function: FunctionType, bound: Mapping[str, Any]) -> Parts:
        code, namespace = function.__code__, function.__globals__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        closed = {}
        for name, cell in cells.items():
            with suppress(ValueError):  # A variable that has no value yet.
                closed[name] = cell.cell_contents
        if self._is_users(namespace.get("__name__")):
            yield path, _instructions(code)
            signature = inspect.signature(function, follow_wrapped=False).parameters
            defaults = {name: it.default for name, it in signature.items() if it.default is not it.empty}
            steps = _steps(code)
            self._note_writes(steps, namespace, cells, {**defaults, **closed, **bound})
            yield from self.members(path, None, defaults)
            reads: dict[str, Any] = {}
            for place, step in enumerate(steps):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace:
                    reads |= self._read(path, steps, place, namespace, namespace[step.argval])
                elif step.opname == "LOAD_DEREF" and step.argval in closed:
                    reads |= self._read(path, steps, place, cells[step.argval], closed[step.argval])
            for read, value in reads.items():
                yield from self.parts(read, value)
        else:  # What it was made with still counts: a wrapper holds the user's function and numbers.
            yield path, function.__qualname__
            yield from self.members(path, None, closed)

    def _read(
        self, path: str, steps: list[dis.Instruction], place: int, holder: Any, value: Any
    ) -> dict[str, Any]:
        """What the load at `place` is after, unless that is state. Of `knobs.step` or `KNOBS["step"]` it is
        that one member, so a budget that is kept beside it may change."""
        while (id(holder), name := steps[place].argval) not in self.written:
            place += 2 if steps[place].opname == "LOAD_CONST" else 1
            path, holder, after = f"{path}/{name}", _holder(value), steps[place : place + 2]
            if isinstance(value, dict):
                narrows = after[0].opname == "LOAD_CONST" and after[-1].opname.endswith("SUBSCR")
            else:
                library = isinstance(value, ModuleType) and not self._is_users(value.__name__)
                narrows = after[0].opname in _ATTRIBUTES and isinstance(holder, dict) and not library
            if not narrows or after[0].argval not in holder or (id(value), None) in self.written:
                return {path: value}
            value = holder[after[0].argval]
        return {}

    def _note_writes(
        self,
        steps: list[dis.Instruction],
        namespace: dict[str, Any],
        cells: dict[str, Any],
        own: dict[str, Any],
    ) -> None:
        # `log.append(x)` and `counts["calls"] += 1` start at the same place in the source as their root.
        changes = {
            _start(step)
            for step in steps
            if step.opname in ("STORE_ATTR", "STORE_SUBSCR")
            or (step.opname in _ATTRIBUTES and step.argval in _MUTATORS)
        }
        for step, after in pairwise(steps):
            if step.opname == "STORE_GLOBAL":
                self.written.add((id(namespace), step.argval))
            elif step.opname == "STORE_DEREF" and step.argval in cells:
                self.written.add((id(cells[step.argval]), step.argval))
            elif (
                step.opname.startswith(("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST")) and _start(step) in changes
            ):
                root = (namespace if step.opname == "LOAD_GLOBAL" else own).get(step.argval)
                named = after.opname.endswith(("ATTR", "CONST")) and _is_name(after.argval)
                whole = not named or after.argval in _MUTATORS or hasattr(type(root), "__array__")
                self.written.add((id(root), None) if whole else (id(_holder(root)), after.argval))

    def _is_users(self, module: str | None) -> bool:
        """Whether a module is in the function's own package, or is not an installed library."""
        package = (module or "__main__").partition(".")[0]
        if package in ("rbf_evo", "deap") or package in sys.stdlib_module_names:
            return False
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return package in (self.package, "__main__") or not file.startswith(_LIBRARIES)


def _is_name(key: Any) -> bool:
    return isinstance(key, str) and key.isidentifier()


def _name(value: Any) -> str:
    """A repr could hold an address."""
    return (
        value.__name__
        if inspect.isbuiltin(value) or isinstance(value, np.ufunc)
        else type(value).__qualname__
    )


def _holder(value: Any) -> Any:
    return value if isinstance(value, dict | type) else getattr(value, "__dict__", value)


def _start(step: dis.Instruction) -> Any:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _steps(code: CodeType) -> list[dis.Instruction]:
    """Those of the code, and of the functions and comprehensions inside it."""
    own = [it for it in dis.get_instructions(code) if it.opname not in ("COPY", "EXTENDED_ARG")]
    return own + [step for it in code.co_consts if isinstance(it, CodeType) for step in _steps(it)]


def _instructions(item: Any) -> Any:
    if isinstance(item, CodeType):
        return [item.co_code.hex(), item.co_names, item.co_freevars, [*map(_instructions, item.co_consts)]]
    return sorted(map(repr, item)) if isinstance(item, frozenset) else repr(item)


def _digest(value: Any) -> str:
    if isinstance(value, np.generic) or not hasattr(type(value), "__array__"):
        return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
    try:
        array = np.asarray(value)
    except (RuntimeError, TypeError):  # Such as a tensor on a GPU.
        return _digest(_name(value))
    if array.dtype.hasobject:
        return _digest([array.shape, *(it if isinstance(it, _PLAIN) else _name(it) for it in array.flat)])
    cells = hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).hexdigest()
    return _digest([array.dtype.str, array.shape, cells])
