"""Writes a trained network for `save=true`, whole even where FSDP has sharded it."""

from pathlib import Path
from typing import Any

import torch

STATE_DICT_FILE = "model.pt"


def save_network(net: Any, directory: Path | None) -> None:
    """Every rank calls it, and the one that has a `directory` writes.

    A model of peft or transformers takes its library's own form, and any other is a state dict.
    """
    libraries = {kind.__module__.partition(".")[0] for kind in type(net).__mro__}
    is_pretrained = hasattr(net, "save_pretrained")
    is_adapter = is_pretrained and "peft" in libraries
    state = net.state_dict(keep_vars=True)
    if is_adapter:  # its frozen weights are the base model's
        frozen = {id(weight) for weight in net.parameters() if not weight.requires_grad}
        state = {name: value for name, value in state.items() if id(value) not in frozen}
    state = _on_host(state, keep=directory is not None)
    if directory is None:
        return
    if is_adapter:
        # Left to decide for itself, peft would ask the hub about the base model's vocabulary.
        net.save_pretrained(directory, state_dict=state, save_embedding_layers=False)
    elif is_pretrained and "transformers" in libraries:
        net.save_pretrained(directory, state_dict=state)
    else:
        # Given a path, PyTorch would report a full disk without naming the cause.
        with (directory / STATE_DICT_FILE).open("wb") as file:
            torch.save(state, file)


def _on_host(state: dict[str, Any], *, keep: bool) -> dict[str, Any]:
    """Gathers one tensor at a time, so the device never holds the whole. Tied weights stay tied."""
    copies: dict[int, torch.Tensor] = {}
    tensors = {id(value): value for value in state.values() if isinstance(value, torch.Tensor)}
    for key, tensor in tensors.items():
        whole: Any = tensor.detach()
        whole = whole.full_tensor() if hasattr(whole, "full_tensor") else whole
        if keep:
            copies[key] = whole.cpu().contiguous()
    return {name: copies.get(id(value), value) for name, value in state.items()}
