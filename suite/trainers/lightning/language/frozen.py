"""Frozen matrices that are stored more narrowly than they are computed with."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS, grouped_mm_experts_forward

EXPERTS_IMPLEMENTATION = "suite_grouped"
_NF4_BLOCK, _NF4_SCALES_BLOCK = 64, 256  # as in the QLoRA paper


class Nf4Weight(torch.nn.Module):
    """A weight that torchao has quantised to NF4, with its scales quantised too.

    Its parts are plain frozen parameters, which Lightning, DDP and FSDP all know how to move.
    """

    def __init__(self, weight: Tensor) -> None:
        from torchao.quantization.quantize_.workflows.nf4.nf4_tensor import to_nf4

        super().__init__()
        scales_block = math.gcd(weight.numel() // _NF4_BLOCK, _NF4_SCALES_BLOCK)
        narrow = to_nf4(weight.flatten(0, -2).float(), _NF4_BLOCK, scales_block)
        parts = {
            "codes": narrow.quantized_data.view(*weight.shape[:-1], -1),  # two values in a byte
            "scales": narrow.quantized_scalers.view(-1, scales_block),
            "factors": narrow.quantization_factor[:, None],
            "mean_scale": narrow.scaler_mean.view(1),
            "values_by_byte": torch.cartesian_prod(narrow.nf4, narrow.nf4),
        }
        for name, part in parts.items():
            self.register_parameter(name, torch.nn.Parameter(part, requires_grad=False))

    @staticmethod
    def fits(weight: Tensor) -> bool:
        """Whether the weight divides into whole blocks and bytes."""
        return weight.numel() % _NF4_BLOCK == 0 and weight.shape[-1] % 2 == 0


def stored_parts(weight: Tensor | Nf4Weight) -> tuple[Tensor, ...]:
    """The tensors in which a weight is stored, in the order that `widened` takes them."""
    if isinstance(weight, Tensor):
        return (weight,)
    return tuple(weight._parameters.values())  # type: ignore[arg-type]


def widened(parts: Sequence[Tensor], dtype: torch.dtype) -> Tensor:
    """Rebuilds a weight in `dtype` from its `stored_parts`, dequantising it if it is in NF4."""
    if len(parts) == 1:
        return parts[0].to(dtype)
    codes, scales, factors, mean_scale, values_by_byte = parts
    values = torch.nn.functional.embedding(codes.int(), values_by_byte).view(-1, _NF4_BLOCK)
    weight = values * (scales / factors + mean_scale).view(-1, 1)
    return weight.to(dtype).view(*codes.shape[:-1], -1)


def compute_dtype(inputs: Tensor) -> torch.dtype:
    """The type in which a product with these inputs is computed."""
    kind = inputs.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else inputs.dtype


class _FrozenProduct(torch.autograd.Function):
    """Widens the matrix again in the backward pass, instead of keeping a wide copy until then."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, *parts: Tensor) -> Tensor:
        ctx.save_for_backward(*parts)
        return torch.nn.functional.linear(inputs, widened(parts, inputs.dtype))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        parts = ctx.saved_tensors
        return upstream @ widened(parts, upstream.dtype), *[None] * len(parts)


class FrozenLinear(torch.nn.Linear):
    """A linear layer whose matrix is frozen, and may be in 16 bits or an `Nf4Weight`."""

    def forward(self, input: Tensor) -> Tensor:
        inputs = input.to(compute_dtype(input))
        output: Tensor = _FrozenProduct.apply(inputs, *stored_parts(self.weight))
        return output if self.bias is None else output + self.bias.to(output.dtype)


class _ExpertsIn:
    """A layer of experts, seen with its weights in one type. Autocast does not reach them."""

    def __init__(self, experts: Any, dtype: torch.dtype) -> None:
        self._experts, self._dtype = experts, dtype

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._experts, name)
        is_weight = isinstance(value, (Tensor, Nf4Weight))
        return widened(stored_parts(value), self._dtype) if is_weight else value


def _run_experts(experts: Any, hidden: Tensor, chosen: Tensor, shares: Tensor) -> Tensor:
    def run(hidden: Tensor, shares: Tensor) -> Tensor:
        seen_as = _ExpertsIn(experts, compute_dtype(hidden))
        output: Tensor = grouped_mm_experts_forward(seen_as, hidden, chosen, shares)
        return output

    # Otherwise the wide copies of 4-bit experts would be kept for the backward pass.
    if getattr(experts, "recomputes", False):
        output: Tensor = checkpoint(run, hidden, shares, use_reentrant=False)
        return output
    return run(hidden, shares)


ALL_EXPERTS_FUNCTIONS.register(EXPERTS_IMPLEMENTATION, _run_experts)
