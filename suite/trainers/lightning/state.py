"""Saves and restores one process's training state as NumPy arrays: with FSDP, its own shards."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_map

from suite.data.splits import Array
from suite.measure.state import State, check_fits, packed, unpacked

_WEIGHTS, _REST, _TENSOR = "weights/", "rest", "__tensor__"
_NUMPY_LACKS = {torch.bfloat16: torch.int16}


def state_of(
    module: torch.nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    scaler: torch.amp.GradScaler | None,
    device: torch.device,
) -> dict[str, Array]:
    """Collects weights, optimizer and scaler state, and random generators as named arrays.

    On a CPU, the arrays are views of live memory.
    """
    arrays = {name: _on_host(tensor) for name, tensor in _weights(module).items()}

    def stored(leaf: Any) -> Any:
        if not isinstance(leaf, torch.Tensor):
            return leaf
        arrays[name := f"tensors/{len(arrays)}"] = _on_host(leaf)
        return {_TENSOR: name, "dtype": str(leaf.dtype), "on_host": leaf.device.type == "cpu"}

    rest = {
        "slots": [dict(optimizer.state.get(p, {})) for optimizer, p in _trained(optimizers)],
        "groups": [_changing(group) for each in optimizers for group in each.param_groups],
        "extra": {name: each.get_extra_state() for name, each in _with_extra_state(module)},
        "scaler": scaler.state_dict() if scaler else {},
        "random": torch.get_rng_state(),
        "device_random": (generator := _generator(device)) and generator.get_rng_state(device),
    }
    arrays[_REST] = packed(tree_map(stored, rest))
    return arrays


@torch.no_grad()
def restore(
    state: State,
    module: torch.nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    scaler: torch.amp.GradScaler | None,
    device: torch.device,
) -> None:
    """Loads what `state_of` returned.

    Weights are overwritten in place, since compiled code and DDP's buckets point at them.
    """

    def loaded(value: Any, weight: torch.Tensor | None = None) -> Any:
        """A slot of its weight's shape gets that one's layout and sharding, as fused kernels need."""
        if isinstance(value, list):
            return [loaded(item, weight) for item in value]
        if not isinstance(value, dict):
            return value
        if _TENSOR not in value:
            return {key: loaded(item, weight) for key, item in value.items()}
        dtype = getattr(torch, value["dtype"].removeprefix("torch."))
        tensor = torch.from_numpy(state[value[_TENSOR]]).view(dtype)
        if weight is None or not tensor.ndim or tensor.shape != _local(weight).shape:
            return tensor if value["on_host"] else tensor.to(device)
        slot = torch.empty_like(weight, dtype=dtype)
        _local(slot).copy_(tensor)
        return slot

    weights, rest = _weights(module), unpacked(state[_REST])
    check_fits(state, _WEIGHTS, {name: tuple(_local(w).shape) for name, w in weights.items()})
    for name, weight in weights.items():
        _local(weight).copy_(torch.from_numpy(state[name]).view(weight.dtype))
    # Optimizer.load_state_dict would cast a slot of integers to its weight's type.
    for (optimizer, weight), slots in zip(_trained(optimizers), rest["slots"], strict=True):
        optimizer.state.pop(weight, None)
        if slots:
            optimizer.state[weight] = loaded(slots, weight)
    groups = (group for optimizer in optimizers for group in optimizer.param_groups)
    for group, values in zip(groups, rest["groups"], strict=True):
        group |= {key: tuple(v) if isinstance(v, list) else v for key, v in loaded(values).items()}
    for name, each in _with_extra_state(module):
        each.set_extra_state(loaded(rest["extra"][name]))
    if scaler:
        scaler.load_state_dict(rest["scaler"])
    torch.set_rng_state(loaded(rest["random"]))
    if generator := _generator(device):
        generator.set_rng_state(loaded(rest["device_random"]), device)


def _weights(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    """The weights to save. Unlike a state_dict, it has a tied weight once, and every buffer."""
    named = (*module.named_parameters(), *module.named_buffers())
    fixed = set(map(id, getattr(module, "fixed_weights", list)()))
    return {_WEIGHTS + name: tensor for name, tensor in named if id(tensor) not in fixed}


def _trained(
    optimizers: Sequence[torch.optim.Optimizer],
) -> Iterator[tuple[torch.optim.Optimizer, torch.Tensor]]:
    for optimizer in optimizers:
        yield from ((optimizer, p) for group in optimizer.param_groups for p in group["params"])


def _changing(group: dict[str, Any]) -> dict[str, Any]:
    """The settings that a scheduler, or the optimizer itself, may have moved."""
    kinds = (int, float, tuple, torch.Tensor)
    return {key: value for key, value in group.items() if isinstance(value, kinds)}


def _with_extra_state(module: torch.nn.Module) -> Iterator[tuple[str, torch.nn.Module]]:
    for name, each in module.named_modules():
        if type(each).get_extra_state is not torch.nn.Module.get_extra_state:
            yield name, each


def _generator(device: torch.device) -> Any:
    """torch.cuda and its like. A TPU has none, and draws its dropout from the seed again."""
    module = getattr(torch, device.type, None)
    return module if hasattr(module, "get_rng_state") else None


def _local(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to_local() if hasattr(tensor, "to_local") else tensor


def _on_host(tensor: torch.Tensor) -> Array:
    plain = _local(tensor.detach()).cpu()
    return plain.view(_NUMPY_LACKS.get(plain.dtype, plain.dtype)).numpy()
