"""What trainers and tasks share in handing their state to a checkpoint, as named arrays."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from suite.data.splits import Array

State = Mapping[str, Array]


def packed(value: Any) -> Array:
    """Any value that JSON can hold, as an array of bytes."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpacked(array: Array) -> Any:
    """The value that `packed` was given."""
    return json.loads(array.tobytes())


def check_fits(state: State, prefix: str, shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Raises unless the arrays whose names start with `prefix` are just these."""
    if odd := {name for name in state if name.startswith(prefix)} ^ shapes.keys():
        raise ValueError(f"only one of it and the network has {min(odd)}")
    for name, shape in shapes.items():
        if (saved := state[name].shape) != shape:
            raise ValueError(f"its {name} is shaped {saved}, and the network's {shape}")
