"""Builds a user's own PyTorch network, and tries it on two samples."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch

from suite.core.errors import Unsupported
from suite.core.spec import COMPUTE_DTYPES, TrialSpec
from suite.data.splits import Array
from suite.trainers import own
from suite.trainers.lightning.backends import backend_class, backend_for
from suite.trainers.lightning.own_steps import lightning_base, widened
from suite.trainers.lightning.trainer import set_batch_norm
from suite.trainers.own_mistakes import silent_mistakes


class Scores(torch.nn.Module):
    """Gives a network's output as logits, whatever form it has."""

    def __init__(self, net: torch.nn.Module) -> None:
        super().__init__()
        self.net, self.outputs = net, 0
        # By `training`: many networks apply their softmax only in evaluation.
        self.takes_logarithm = {True: False, False: False}

    def forward(self, inputs: torch.Tensor) -> Any:
        scores = own.scores_of(self.net(widened(inputs)))
        if self.takes_logarithm[self.training]:
            return scores.float().clamp_min(1e-30).log()
        return scores


class Tried(NamedTuple):
    """A user's network, its memory layout, its trial outputs, and warnings about its code."""

    net: torch.nn.Module
    layout: torch.memory_format
    outputs: Array | None  # None where only its task can make inputs
    mistakes: list[str]


def bare(net: torch.nn.Module) -> torch.nn.Module:
    """The user's own network, without any `Scores` wrapper."""
    return net.net if isinstance(net, Scores) else net


def tried_net(spec: TrialSpec) -> Tried:
    """Builds the user's network, and runs it on trial inputs to check it and choose its layout.

    It is channels-last where that is faster, unless its code cannot take that, as with `view`.
    """
    net = construct(spec)
    if spec.recipe.image_size and backend_class(spec).uses_channels_last(spec):
        try:
            return _try_out(spec, net, torch.channels_last)
        except Unsupported:
            if spec.layout != "auto":
                raise
    for tensor in (*net.parameters(), *net.buffers()):
        if not torch.nn.parameter.is_lazy(tensor):
            tensor.data = tensor.data.contiguous()
    return _try_out(spec, net, torch.contiguous_format)


def construct(spec: TrialSpec) -> torch.nn.Module:
    """Builds the user's network from the seed, wrapped in `Scores` if its task needs logits."""
    torch.manual_seed(spec.seed)
    net: Any = own.construct(spec, torch.nn.Module)
    if lightning_base(net):
        net.configure_model()
    widen_weights(net, getattr(torch, COMPUTE_DTYPES[spec.precision]) if _is_gpu(spec) else None)
    if own.takes_recipe(spec):
        set_batch_norm(net, spec.recipe)
    return Scores(net) if spec.model.task in own.SCORING_TASKS else net


def _is_gpu(spec: TrialSpec) -> bool:
    return spec.found_device.kind in ("cuda", "rocm")


def widen_weights(net: torch.nn.Module, frozen_dtype: torch.dtype | None) -> None:
    """Makes 16-bit weights float32, except frozen matrices that are in `frozen_dtype` already.

    `from_pretrained` gives the type that a model was stored in. Left so, that type would decide the
    precision, and would round most of an optimizer's updates away.
    """
    for tensor in (*net.parameters(), *net.buffers()):
        if torch.nn.parameter.is_lazy(tensor) or tensor.dtype not in (torch.bfloat16, torch.half):
            continue
        if tensor.requires_grad or tensor.ndim < 2 or tensor.dtype != frozen_dtype:
            tensor.data = tensor.data.float()


def _try_out(spec: TrialSpec, net: torch.nn.Module, layout: torch.memory_format) -> Tried:
    mistakes = list(_unregistered_layers(net))
    if (inputs := own.trial_inputs(spec)) is None:
        return Tried(net, layout, None, mistakes)
    is_gpu = _is_gpu(spec)  # the network may use kernels that exist only on a GPU
    device = backend_for(spec).device if is_gpu else torch.device("cpu")
    dtype = getattr(torch, COMPUTE_DTYPES[spec.precision])

    def run(samples: Array) -> Array:
        batch = widened(torch.from_numpy(samples).to(device))
        if spec.model.task == "image_classification":
            batch = batch.permute(0, 3, 1, 2).contiguous(memory_format=layout)
        autocast = torch.autocast(device.type, dtype, is_gpu and dtype != torch.float32)
        with own.trying(spec, batch.shape), torch.no_grad(), autocast:
            output = net(batch)
        if not isinstance(output, torch.Tensor):
            raise own.not_a_tensor(spec, output)
        return output.float().cpu().numpy()

    net.to(device).eval()
    run(inputs)  # gives lazy layers their weights
    with own.trying(spec, inputs.shape):
        net.to(memory_format=layout)
    outputs = run(inputs)
    own.check_shape(spec, inputs, outputs)
    mistakes += silent_mistakes(spec, run, inputs) if spec.data else ()
    if isinstance(net, Scores):
        net.outputs = outputs.shape[-1]
        if own.are_probabilities(outputs):
            statistics = [(buffer, buffer.clone()) for buffer in net.buffers()]
            net.train()
            net.takes_logarithm = {True: own.are_probabilities(run(inputs)), False: True}
            for buffer, before in statistics:
                buffer.copy_(before)
    return Tried(net, layout, outputs, mistakes)


def _unregistered_layers(net: torch.nn.Module) -> Iterator[str]:
    registered = set(map(id, net.parameters()))

    def is_lost(item: Any) -> bool:
        weights = item.parameters() if isinstance(item, torch.nn.Module) else [item]
        return any(isinstance(w, torch.nn.Parameter) and id(w) not in registered for w in weights)

    names = {
        f"{type(module).__name__}.{name}"
        for module in net.modules()
        for name, value in vars(module).items()
        if isinstance(value, list | tuple | Mapping)
        and any(map(is_lost, value.values() if isinstance(value, Mapping) else value))
    }
    if names:
        yield (
            f"The weights in {', '.join(sorted(names))} are neither trained nor counted. Hold "
            "them in an nn.ModuleList or nn.ModuleDict."
        )
