"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_EDITION = hashlib.sha256(_SOURCES).hexdigest()[:8]


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        # Kernels work in arrays that the caller allocates. Without reference counts (_nrt)
        # they compile in half the time, and a slice is free.
        compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options)(
            function
        )
        if is_jitted(compiled):  # Not under NUMBA_DISABLE_JIT.
            # numba checks only a kernel's own file for edits, and so misses an edited callee.
            # It names the cache files after this name, which changes with any of the kernel files.
            function.__qualname__ += f"_{_EDITION}"
            with suppress(RuntimeError):  # No folder is writable: compile in every process.
                compiled.enable_caching()
        return cast(Function, compiled)

    return decorate


# Fused multiply-adds are the only liberty taken, so NaN and infinity keep their meaning.
#: A kernel that Python may call.
kernel = _compiler(fastmath={"contract"})
#: A kernel for other kernels alone. It has no Python wrapper, which would only cost compile time.
inner = _compiler(fastmath={"contract"}, no_cpython_wrapper=True)
#: The same, free to reorder a sum so that it vectorises.
reduction = _compiler(fastmath={"contract", "reassoc"}, no_cpython_wrapper=True)


def switch(name: str, arguments: str, branches: Sequence[str], scope: dict[str, Any]) -> Any:
    """A kernel `name(code, arguments)` that runs the branch at that place, with the names of `scope`.

    So a table of activations or losses is its own dispatch, and no entry can be left out. A function that
    is chosen at run time would not vectorise, and one kernel for each would multiply the compile time.
    """
    tests = [f"{'el' * bool(code)}if code == {code}" for code in range(len(branches) - 1)] + ["else"]
    cases = "".join(f"{test}:\n{indent(it, '    ')}\n" for test, it in zip(tests, branches, strict=True))
    source = f"def {name}(code, {arguments}):\n{indent(cases, '    ')}"
    exec(compile(source, scope["__file__"], "exec"), scope)  # numba finds its cache by the file.
    return kernel(scope[name])
