"""Opens the checkpoints that only PyTorch can read. The supervisor calls it in a child process."""

import torch
from safetensors.torch import load_file, save_file

from suite.core.errors import Refusal


def rewrite(source: str, target: str) -> None:
    """Copies a checkpoint to safetensors, with floats in float32. No code in a pickle is run."""
    try:
        if source.endswith(".safetensors"):
            state = load_file(source)
        else:
            state = torch.load(source, map_location="cpu", weights_only=True)
        # Tied weights are copied, since the format refuses shared memory.
        tensors = {
            name: (t.float() if t.is_floating_point() else t).contiguous().clone()
            for name, t in state.items()
        }
    except Exception as error:  # a damaged pickle can raise anything
        raise Refusal(
            f"{source} is damaged, or holds more than tensors by name ({type(error).__name__}). "
            "Fetch it again, or save it as model.safetensors."
        ) from None
    save_file(tensors, target)
