"""A network's weights as NumPy arrays."""

from collections.abc import Iterable

import torch

from suite.data.splits import Array


def _named_weights(net: torch.nn.Module) -> dict[str, torch.Tensor]:
    """The weights by the names that all frameworks share: `shared_weights`, or a state_dict's."""
    named: dict[str, torch.Tensor] = getattr(net, "shared_weights", net.state_dict)()
    return named


def weight_shapes(net: torch.nn.Module) -> dict[str, tuple[int, ...]]:
    """The shape of each floating-point weight. A tied one appears once, under its first name."""
    first_named = {name for name, _ in (*net.named_parameters(), *net.named_buffers())}
    return {
        name: tuple(weight.shape)
        for name, weight in _named_weights(net).items()
        if weight.is_floating_point() and (name in first_named or hasattr(net, "shared_weights"))
    }


def load_weights(net: torch.nn.Module, weights: Iterable[tuple[str, Array]]) -> None:
    """Copies (name, array) pairs into the network's weights of those names, in place."""
    held = _named_weights(net)
    for name, weight in weights:
        copy_into(held[name], weight)


@torch.no_grad()
def copy_into(held: torch.Tensor, weight: Array) -> None:
    """Overwrites a weight with an array. Of a sharded weight, only this rank's share is copied."""
    values = torch.from_numpy(weight)
    if hasattr(held, "device_mesh"):
        from torch.distributed.tensor import distribute_tensor

        values = distribute_tensor(values, held.device_mesh, held.placements, src_data_rank=None)  # type: ignore[attr-defined]
    held.copy_(values)


def export_weights(net: torch.nn.Module) -> dict[str, Array]:
    """Copies the weights in `weight_shapes` to NumPy, whole and in at least float32."""
    held = _named_weights(net)
    return {name: _on_host(held[name].detach()) for name in weight_shapes(net)}


def _on_host(weight: torch.Tensor) -> Array:
    whole = weight.full_tensor() if hasattr(weight, "full_tensor") else weight
    return whole.to(torch.promote_types(whole.dtype, torch.float32)).cpu().numpy().copy()
