"""Calling Python from a kernel."""

import ctypes
import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


class Callback:
    """A function of no arguments that kernels can call by its `address`, for as long as this object lives.

    No exception can pass through a kernel. After one, all calls give infinity, and `check` raises it.
    """

    def __init__(self, function: Callable[[], float]) -> None:
        failures: list[BaseException] = []

        def guarded() -> float:
            try:
                return math.inf if failures else function()
            except BaseException as error:
                failures.append(error)
                return math.inf

        self._failures, self._pointer = failures, ctypes.CFUNCTYPE(ctypes.c_double)(guarded)
        self.address = ctypes.c_void_p.from_buffer(self._pointer).value or 0

    def check(self) -> None:
        if self._failures:
            raise self._failures[0]


@intrinsic
def call_back(typing_context: Any, address: Any) -> Any:
    """The value of the `Callback` at that address. It takes the GIL."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(
            builder.inttoptr(values[0], ir.FunctionType(ir.DoubleType(), []).as_pointer()), []
        )

    return types.float64(types.int64), generate
