"""`precision=fp8`: linear layers multiply in 8 bits, with torchao's tensorwise scaling."""

from typing import Any

import torch
from torch import Tensor
from torchao.float8 import Float8LinearConfig, convert_to_float8_training
from torchao.float8.float8_linear import Float8Linear
from torchao.float8.float8_scaling_utils import hp_tensor_to_float8_dynamic
from torchao.float8.float8_training_tensor import GemmInputRole

from suite.core.errors import Unsupported
from suite.core.spec import TrialSpec

_MULTIPLE = 16  # the kernels need both sides of a matrix to be multiples of this
_NARROWEST = 64  # below this, as in LoRA's adapters, the casts cost more than the product


def convert(net: torch.nn.Module, spec: TrialSpec) -> None:
    """Swaps large enough linear layers for fp8 ones in place. Weights keep names and types."""
    if spec.model.method == "qlora":
        raise Unsupported("method=qlora computes in 16 bits. Type precision=bf16, or method=lora.")
    # torchao would run on any device without being told to emulate, so running proves nothing.
    is_emulated = spec.precision not in spec.found_device.native_precisions
    config = Float8LinearConfig(emulate=is_emulated, pad_inner_dim=True)
    convert_to_float8_training(net, config=config, module_filter_fn=_is_worth_it)
    for layer in net.modules():
        if type(layer) is Float8Linear and not layer.weight.requires_grad:
            layer.__class__ = _FrozenFloat8Linear


def _is_worth_it(layer: torch.nn.Module, name: str) -> bool:
    if not isinstance(layer, torch.nn.Linear) or ".lora_" in name:
        return False
    return all(side % _MULTIPLE == 0 and side >= _NARROWEST for side in layer.weight.shape)


class _FrozenProduct(torch.autograd.Function):
    """An fp8 product with a frozen matrix. torchao's own would also compute its gradient."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, casts: Any, products: Any) -> Tensor:
        ctx.save_for_backward(weight)
        ctx.casts, ctx.products = casts, products
        rows = _narrowed(inputs.flatten(0, -2), casts.cast_config_input, products, "INPUT")
        matrix = _narrowed(weight.t(), casts.cast_config_weight, products, "WEIGHT")
        return torch.mm(rows, matrix).view(*inputs.shape[:-1], -1)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        casts, products, (weight,) = ctx.casts, ctx.products, ctx.saved_tensors
        rows = upstream.flatten(0, -2)
        rows = _narrowed(rows, casts.cast_config_grad_output, products, "GRAD_OUTPUT")
        matrix = _narrowed(weight, casts.cast_config_weight, products, "WEIGHT")
        return torch.mm(rows, matrix).view(*upstream.shape[:-1], -1), None, None, None


def _narrowed(values: Tensor, cast: Any, products: Any, role: str) -> Tensor:
    narrow: Tensor = hp_tensor_to_float8_dynamic(
        values, cast.target_dtype, products, gemm_input_role=GemmInputRole[role]
    )
    return narrow


torch._dynamo.allow_in_graph(_FrozenProduct)


class _FrozenFloat8Linear(Float8Linear):
    def forward(self, input: Tensor) -> Tensor:
        inputs = input.to(torch.bfloat16)
        output: Tensor = _FrozenProduct.apply(
            inputs, self.weight, self.config, self.linear_mm_config
        )
        return output if self.bias is None else output + self.bias.to(output.dtype)
