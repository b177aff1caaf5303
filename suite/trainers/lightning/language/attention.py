"""Causal attention that stays within each packed example, by the route that suits the device."""

from inspect import signature
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from suite.trainers.lightning.language.batches import Part

IMPLEMENTATION = "suite_packed"
_LONGEST_UNFUSED = 512  # tokens; its scores are kept for the backward pass
_VARLEN_TAKES_GROUPS = "enable_gqa" in signature(varlen_attn).parameters


class Boundaries(NamedTuple):
    """Where the examples end, in the one form that a route needs. All None means whole rows."""

    lengths: tuple[int, ...] | None = None
    starts: Tensor | None = None
    visible: Tensor | None = None
    unfused_up_to: int = 0  # with `lengths`, the longest example that takes two plain products


def boundaries_for(route: str, part: Part, is_tuned_for_cpu: bool) -> Boundaries:
    """A part's `Boundaries` for the route `whole_rows`, `each_example`, `varlen` or `masked`."""
    if route == "each_example":
        return Boundaries(part.lengths, unfused_up_to=_LONGEST_UNFUSED * is_tuned_for_cpu)
    if route == "varlen":
        return Boundaries(starts=part.starts)
    if route == "masked":
        example = (part.positions == 0).cumsum(1)
        return Boundaries(visible=(example[:, None, :, None] == example[:, None, None, :]).tril())
    return Boundaries()


def attend(query: Tensor, key: Tensor, value: Tensor, ends: Boundaries, **options: Any) -> Tensor:
    """Causal attention within each example. Keys and values may have fewer heads than queries.

    The inputs are (row, head, token, width), and the output is (row, token, head, width).
    """
    if torch.is_autocast_enabled(query.device.type):  # rotating the queries may have widened them
        dtype = torch.get_autocast_dtype(query.device.type)
        query, key, value = query.to(dtype), key.to(dtype), value.to(dtype)
    rows, heads, length, _ = query.shape
    if ends.lengths is None and ends.starts is None:
        return _attend_rows(query, key, value, ends.visible, options).transpose(1, 2)
    in_one_row = [each.transpose(1, 2).flatten(0, 1) for each in (query, key, value)]
    if ends.starts is not None:
        return _attend_varlen(in_one_row, ends.starts, length, options).view(
            rows, length, heads, -1
        )
    outputs = []
    for example in zip(*(each.split(ends.lengths) for each in in_one_row), strict=True):
        queries, keys, values = (each.transpose(0, 1)[None] for each in example)
        if queries.shape[2] <= ends.unfused_up_to and not options.get("dropout_p"):
            outputs.append(_attend_unfused(queries, keys, values, options.get("scale")))
        else:
            outputs.append(_attend_rows(queries, keys, values, None, options))
    return torch.cat([each.transpose(1, 2) for each in outputs], 1).view(rows, length, heads, -1)


def _attend_rows(
    query: Tensor, key: Tensor, value: Tensor, visible: Tensor | None, options: dict[str, Any]
) -> Tensor:
    groups = query.shape[1] // key.shape[1]
    # A GPU's only fused kernel for masks, and for fp32, needs a key head for each query head.
    if not query.is_cpu and (visible is not None or query.dtype == torch.float32):
        key, value = key.repeat_interleave(groups, 1), value.repeat_interleave(groups, 1)
    is_grouped = key.shape[1] != query.shape[1]
    return scaled_dot_product_attention(
        query, key, value, visible, is_causal=visible is None, enable_gqa=is_grouped, **options
    )


def _attend_unfused(query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
    """Attends by two plain products, which on short examples far outrun the CPU's fused kernel."""
    rows, heads, length, width = query.shape
    queries = query.reshape(rows * key.shape[1], -1, width) * (scale or width**-0.5)
    scores = torch.bmm(queries, key.flatten(0, 1).mT).view(rows, heads, length, length)
    hidden = torch.full((length, length), -torch.inf, dtype=scores.dtype).triu_(1)
    shares = scores.add_(hidden).softmax(-1).view(len(queries), -1, length)
    return torch.bmm(shares, value.flatten(0, 1)).view(rows, heads, length, -1)


def _attend_varlen(
    tensors: list[Tensor], starts: Tensor, longest: int, options: dict[str, Any]
) -> Tensor:
    query, key, value = tensors
    settings: dict[str, Any] = {"scale": options.get("scale"), "window_size": (-1, 0)}
    if _VARLEN_TAKES_GROUPS:
        settings["enable_gqa"] = True
    else:
        key, value = (t.repeat_interleave(query.shape[1] // t.shape[1], 1) for t in (key, value))
    output = varlen_attn(query, key, value, starts, starts, longest, longest, **settings)
    assert isinstance(output, Tensor)
    return output


def has_varlen_kernel(device: torch.device, dtype: torch.dtype, width: int) -> bool:
    """Whether FlashAttention's kernel for packed rows runs here, and agrees with the plain one."""
    if device.type != "cuda" or dtype == torch.float32:
        return False
    generator = torch.Generator().manual_seed(0)
    tensors = [torch.randn(1, heads, 32, width, generator=generator) for heads in (4, 2, 2)]

    def results(ends: Boundaries) -> Tensor:
        query, key, value = (each.to(device, dtype).requires_grad_() for each in tensors)
        output = attend(query, key, value, ends)
        gradients = torch.autograd.grad(output.sum(), (query, key, value))
        return torch.cat([each.flatten() for each in (output, *gradients)])

    starts = torch.tensor([0, 12, 32, 32], dtype=torch.int32, device=device)
    try:
        found = results(Boundaries(starts=starts))
    except (RuntimeError, TypeError):  # an older card, or an older PyTorch
        return False
    return torch.allclose(found, results(Boundaries(lengths=(12, 20))), rtol=0.05, atol=0.05)


def _for_transformers(
    _module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    boundaries: Boundaries = Boundaries(),  # noqa: B008
    scaling: float | None = None,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    return attend(query, key, value, boundaries, scale=scaling, dropout_p=dropout), None


AttentionInterface.register(IMPLEMENTATION, _for_transformers)
