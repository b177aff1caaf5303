"""Reads a pickle of lists and NumPy arrays without importing or calling anything that it names."""

import io
import pickle
import pickletools
import re
from typing import Any

import numpy as np

from suite.data.splits import Array


def load(content: bytes) -> Any:
    """Unpickles `content`, with a placeholder for each array that `whole_numbers` can read.

    A damaged pickle can raise anything.
    """
    # The unpickler would allocate whatever a length or a place in its memo claims.
    for operation, argument, _ in pickletools.genops(content):
        if operation.name.endswith("PUT") and int(argument or 0) > len(content):
            raise ValueError("it refers to more objects than it holds")
    return _Unpickler(io.BytesIO(content), encoding="latin1").load()


def whole_numbers(value: Any) -> Array:
    """An integer array, from a flat list or an array's placeholder that `load` gave."""
    if isinstance(value, list) and all(type(item) is int for item in value):
        return np.array(value, np.int64)
    if not isinstance(value, _Call):
        raise ValueError("it holds something else where whole numbers belong")
    if value.name == "_frombuffer":
        raw, kind, shape, order = value.arguments
    else:
        *_, shape, kind, is_fortran, raw = value.state
        order = "F" if is_fortran else "C"
    if not re.fullmatch("[<>|][iu][1248]", code := kind.state[1] + kind.arguments[0]):
        raise ValueError(f"its array is of the type {code[:8]}, not of whole numbers")
    content = raw.encode("latin1") if isinstance(raw, str) else raw
    array: Array = np.frombuffer(content, code).reshape(shape, order=order)
    return array


class _Call:
    """A record of a NumPy call that the pickle asks for. The call is never made."""

    def __init__(self, name: str, arguments: tuple[Any, ...]) -> None:
        self.name, self.arguments = name, arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        is_numpy = module.partition(".")[0] == "numpy"
        if is_numpy and name in ("ndarray", "dtype", "_reconstruct", "_frombuffer"):
            return lambda *arguments: _Call(name, arguments)
        if (module, name) == ("_codecs", "encode"):  # how old protocols spell bytes
            return lambda text, _encoding: str.encode(text, "latin1")
        raise pickle.UnpicklingError(f"it calls {module}.{name}")
