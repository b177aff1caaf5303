"""Counts the convolutions and matrix products that one training step really dispatches."""

import math
from collections import Counter
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from suite.trainers.counting import FP8

_aten = torch.ops.aten


def _convolution_backward(grad: Any, inputs: Any, weight: Any, *rest: Any, **_: Any) -> int:
    """FLOPs of the gradients. PyTorch's formula ignores groups, so overcounts depthwise layers."""
    transposed, output_mask = rest[4], rest[7]
    positions = math.prod((inputs if transposed else grad).shape[2:])
    return int(2 * len(grad) * positions * weight.numel() * (output_mask[0] + output_mask[1]))


def _attention(query: Any, key: Any, value: Any, *_: Any, **__: Any) -> int:
    """FLOPs of attention. Every query-key pair counts, masked or not, as is usual for MFU."""
    pairs = math.prod(query.shape[:-1]) * key.shape[-2]
    return int(2 * pairs * (query.shape[-1] + value.shape[-1]))


def _attention_backward(_grad: Any, *arguments: Any, **_: Any) -> int:
    """Twice the forward FLOPs. PyTorch's formula adds what fused kernels choose to recompute."""
    return 2 * _attention(*arguments)


def _varlen_attention(query: Any, value: Any, longest: int) -> int:
    """An upper bound on the FLOPs, since the packed examples' lengths are on the device."""
    return int(2 * math.prod(query.shape[:2]) * longest * (query.shape[-1] + value.shape[-1]))


def _recurrence(inputs: Any, *weights: Any) -> int:
    return int(2 * math.prod(inputs.shape[:-1]) * sum(w.numel() for w in weights if w.ndim == 2))


def _grouped_product(left: Any, right: Any, *_: Any, **__: Any) -> int:
    """FLOPs of a layer of experts, where each token meets only its own expert's matrix."""
    return int(2 * left.numel() * right.shape[-1])


_FORMULAS: dict[Any, Any] = {
    **flop_registry,
    _aten.convolution_backward: _convolution_backward,
    _aten._grouped_mm: _grouped_product,
    _aten.mkldnn_rnn_layer: lambda x, *w, **_: _recurrence(x, *w[:2]),
    _aten.mkldnn_rnn_layer_backward: lambda x, *w, **_: 2 * _recurrence(x, *w[:2]),
    _aten._cudnn_rnn: lambda x, w, *_, **__: _recurrence(x, *w),
    _aten._cudnn_rnn_backward: lambda x, w, *_, **__: 2 * _recurrence(x, *w),
    # MPS and Gaudi dispatch these whole.
    _aten.linear: lambda x, w, *_, **__: 2 * x.numel() * len(w),
    _aten.linear_backward: lambda x, _grad, w, mask, **_: 2 * x.numel() * len(w) * sum(mask[:2]),
    _aten.matmul: lambda a, _b, out_val: 2 * out_val.numel() * a.shape[-1],
    _aten.matmul_backward: lambda grad, a, _b, mask, **_: (
        2 * grad.numel() * a.shape[-1] * sum(mask)
    ),
    _aten._lstm_mps: lambda x, _state, w, *_, **__: _recurrence(x, *w),
    _aten.lstm_mps_backward: lambda *a, **_: 2 * _recurrence(a[5], *a[8]),
    _aten._scaled_dot_product_attention_math_for_mps: _attention,
    _aten.miopen_rnn: lambda x, w, *_, **__: _recurrence(x, *w),
    _aten.miopen_rnn_backward: lambda x, w, *_, **__: 2 * _recurrence(x, *w),
}
for _kernel in (
    "flash_attention_for_cpu",
    "flash_attention",
    "efficient_attention",
    "cudnn_attention",
):
    _FORMULAS[getattr(_aten, f"_scaled_dot_product_{_kernel}")] = _attention
    _FORMULAS[getattr(_aten, f"_scaled_dot_product_{_kernel}_backward")] = _attention_backward


def flops_of(function: Any, args: Any, kwargs: dict[str, Any], output: Any) -> int:
    """The FLOPs of one dispatched operation; 0 if it is no convolution or matrix product."""
    operation = getattr(function, "_overloadpacket", None)
    formula = _FORMULAS.get(operation) or _LIBRARY_FORMULAS.get(str(operation))
    return int(formula(*args, **kwargs, out_val=output)) if formula else 0


# By name, since they exist only once their library is imported.
_LIBRARY_FORMULAS: dict[str, Any] = {
    "transformers.grouped_mm_fallback": _grouped_product,
    "transformers.grouped_mm_fallback_backward": lambda *a, **_: 2 * _grouped_product(*a),
    "torch_attn._varlen_attn": lambda q, k, v, *rest, **_: _varlen_attention(q, v, rest[2]),
    "torch_attn._varlen_attn_backward": lambda *a, **_: 2 * _varlen_attention(a[1], a[3], a[8]),
}


class FlopsByType(TorchDispatchMode):
    """While it is entered, adds up FLOPs under the name of the type that they are computed in."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(
        self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        output = function(*args, **(kwargs or {}))
        if flops := flops_of(function, args, kwargs or {}, output):
            # torchao's 8-bit tensor gives the type that it was narrowed from as its own.
            is_fp8 = type(args[0]).__name__ == "Float8TrainingTensor"
            self.counts[FP8 if is_fp8 else str(args[0].dtype).removeprefix("torch.")] += flops
        return output
