"""Numba's settings for the kernels, and helpers for aligned arrays and prefetching."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from suite.data.splits import Array

Function = TypeVar("Function", bound=Callable[..., Any])
LINE_BYTES = 64
LINE_FLOATS = LINE_BYTES // 4
# Sums may be reordered, so that they vectorise. A NaN must still show, as a diverged loss.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    "error_model": "numpy",
    "nogil": True,
    "cache": True,
}


def kernel(function: Function) -> Function:
    """Compiles a function with Numba for one thread, and caches the result on disk."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def threaded(function: Function) -> Function:
    """Compiles like `kernel`, but a `prange` loop runs on the trial's threads."""
    return cast(Function, numba.njit(parallel=True, **_OPTIONS)(function))


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float32) -> Array:
    """Zeros that start on a cache line, so threads on different rows need not share lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.zeros(size + LINE_BYTES, np.uint8)
    start = -space.ctypes.data % LINE_BYTES
    return space[start : start + size].view(dtype).reshape(shape)


def _prefetch(_context: Any, array: Any, index: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        to_read, into_second_level, as_data = word(0), word(2), word(1)
        builder.call(hint, [address, to_read, into_second_level, as_data])

    return numba.void(array, numba.intp), generate


# Starts loading the cache line of array.flat[index]. The processor cannot guess scattered rows.
prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
