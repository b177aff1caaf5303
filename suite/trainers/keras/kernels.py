"""Switches the CPU kernel of suite.trainers.small_maps on and off."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras

from suite.trainers.keras.nets.layers import Conv


def _switch(layers: list[Conv], on: bool) -> None:
    for layer in layers:
        layer.small_map_kernel = on


def use_cpu_kernels(net: keras.Model) -> None:
    _switch(
        [layer for layer in net.layers if isinstance(layer, Conv) and not layer.depthwise], True
    )


@contextmanager
def plain_kernels(net: keras.Model) -> Iterator[None]:
    tuned = [layer for layer in net.layers if getattr(layer, "small_map_kernel", False)]
    _switch(tuned, False)
    try:
        yield
    finally:
        _switch(tuned, True)
