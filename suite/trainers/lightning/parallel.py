"""Several ranks on Lightning. The supervisor has started their processes already."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import distributed

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported
from suite.core.ranks import PEER_TIMEOUT_S
from suite.core.spec import TrialSpec
from suite.trainers.lightning.backends import backend_class
from suite.trainers.lightning.library import pl
from suite.trainers.lightning.objectives.base import BaseObjective

_TIMEOUT = timedelta(seconds=PEER_TIMEOUT_S)
_LEAST_SHARDED_PARAMS = 1_000_000  # a smaller block is not worth a message of its own


def strategy_for(spec: TrialSpec, objective: BaseObjective, has_idle_weights: bool) -> Any:
    """Builds Lightning's DDP or FSDP strategy, and refuses a trial that FSDP cannot train.

    `has_idle_weights` says that some trainable weights get no gradient.
    """
    takes_turns = len(objective.trained_modules()) > 1
    if not spec.is_sharded:
        return backend_class(spec).ddp_strategy(
            timeout=_TIMEOUT,
            gradient_as_bucket_view=True,
            broadcast_buffers=False,  # batch-norm statistics are averaged before an evaluation
            init_sync=not objective.fixed_weights(),  # every rank has built the same frozen model
            find_unused_parameters=has_idle_weights or takes_turns,
        )
    scales_loss = PRECISION_FACTS[spec.precision].scales_loss
    if takes_turns or scales_loss or spec.recipe.optimizer in ("lars", "lamb"):
        raise Unsupported(
            "strategy=fsdp takes one network, trained with SGD or Adam in fp32, tf32 or bf16. "
            "Type strategy=ddp."
        )
    return pl.strategies.ModelParallelStrategy(spec.ranks, 1, timeout=_TIMEOUT)


def shard(objective: BaseObjective, mesh: Any) -> None:
    """Applies FSDP in place: to each large repeated block alone, and to the rest as one."""
    from torch.distributed.fsdp import FSDPModule, fully_shard, register_fsdp_forward_method

    def shard_blocks(module: torch.nn.Module) -> None:
        is_list = isinstance(module, torch.nn.ModuleList | torch.nn.Sequential)
        for child in module.children():
            size = sum(parameter.numel() for parameter in child.parameters())
            is_block = (
                is_list and any(child.children()) and not isinstance(child, torch.nn.ModuleList)
            )
            if not is_block:
                shard_blocks(child)
            elif size >= _LEAST_SHARDED_PARAMS and not isinstance(child, FSDPModule):
                fully_shard(child, mesh=mesh)

    shard_blocks(objective)
    fully_shard(objective, mesh=mesh)
    for method in ("forward_loss", "loss", "predict"):
        register_fsdp_forward_method(objective, method)


@contextmanager
def whole_weights(objective: BaseObjective) -> Iterator[None]:
    """Gathers sharded weights once, so that ranks may then take different paths through them."""
    from torch.distributed.fsdp import FSDPModule

    sharded: list[Any] = [
        module for module in objective.modules() if isinstance(module, FSDPModule)
    ]
    for module in sharded:
        module.set_reshard_after_forward(False, recurse=False)
        module.unshard()
    yield
    for module in sharded:
        module.set_reshard_after_forward(module is not objective, recurse=False)
        module.reshard()


class Peers:
    """The other ranks, once Lightning has connected them."""

    def __init__(self, net: torch.nn.Module, device: torch.device) -> None:
        self._net, self._device = net, device

    @cached_property
    def _host_group(self) -> Any:
        """A gloo group, which keeps our own small messages off the device's queue."""
        if not distributed.is_initialized():  # on TPUs, whose ranks exchange through XLA
            distributed.init_process_group("gloo", timeout=_TIMEOUT)
        return distributed.new_group(backend="gloo", timeout=_TIMEOUT)

    def gather(self, value: Any) -> list[Any]:
        """Returns every rank's `value` in rank order, once all have called it."""
        group = self._host_group
        values: list[Any] = [None] * distributed.get_world_size()
        distributed.all_gather_object(values, value, group)
        return values

    def average_statistics(self) -> None:
        """Averages batch norm's running statistics, so that all ranks evaluate the same network."""
        statistics = [b for name, b in self._net.named_buffers() if ".running_" in f".{name}"]
        by_rank = self.gather([buffer.cpu().numpy() for buffer in statistics])
        for buffer, *values in zip(statistics, *by_rank, strict=True):
            buffer.copy_(torch.from_numpy(np.mean(values, axis=0)))

    def transport(self) -> str:
        """The library that carries the gradients, such as nccl or gloo."""
        return "xla" if self._device.type == "xla" else str(distributed.get_backend())

    def exchange(self) -> Callable[[], object] | None:
        """A function that queues an all-reduce the size of the fp32 gradients; None on TPUs."""
        if self._device.type == "xla":
            return None
        size = sum(p.numel() for p in self._net.parameters() if p.requires_grad)
        gradients = torch.zeros(size, device=self._device)
        return lambda: distributed.all_reduce(gradients)
