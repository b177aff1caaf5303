"""Counts the arithmetic, memory traffic and peak memory of a pass, on real or fake tensors."""

import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import accumulate
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, is_traceable_wrapper_subclass
from torch.utils._pytree import tree_leaves

from suite.core.footprint import Footprint, Work
from suite.trainers.lightning.flops import flops_of

Pass = Callable[[int], object]  # trains on so many copies of a few samples

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter, FakeTensor)
_MOVE_NOTHING = ("_unsafe_view", "empty", "empty_like", "empty_strided", "new_empty", "lift_fresh")
_LOOK_UPS = ("embedding", "index", "index_select", "gather")  # they read only what they return
_FEWEST_BLOCKS = 6  # for which tracing two short stacks is quicker than tracing the whole one


class _Tracer(TorchDispatchMode):
    """Sees each operation after autograd and autocast, as a device would."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: Counter[str] = Counter()
        self._changes: list[int] = []  # of the bytes in use, in order
        self._live: dict[int, int] = {}  # by storage, the place of its allocation in `_changes`

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if not all(kind in _PLAIN_TYPES for kind in types):
            return NotImplemented  # a quantised weight first turns it into plain operations
        output = function(*args, **(kwargs or {}))
        if function.namespace == "prim" or getattr(function, "is_view", False):
            return output
        inputs, outputs = _dense((args, kwargs)), _dense(output)
        name = function._opname
        known = {id(tensor.untyped_storage()) for tensor in inputs}
        for storage in (tensor.untyped_storage() for tensor in outputs):
            if id(storage) not in known and id(storage) not in self._live:
                self._live[id(storage)] = len(self._changes)
                self._changes.append(storage.nbytes())
                weakref.finalize(storage, self._free, id(storage))
        if outputs and name not in _MOVE_NOTHING:
            moved = sum(map(_bytes, (*(outputs if name in _LOOK_UPS else inputs), *outputs)))
            self._count(name, args, moved, flops_of(function, args, kwargs or {}, output))
        if "backward" in name:  # such an operation takes the gradient of its output first
            self._counts |= Counter(largest_gradient_bytes=_bytes(inputs[0]))  # keeps the larger
        return output

    def _free(self, storage: int) -> None:
        self._changes.append(-self._changes[self._live.pop(storage)])

    def _count(self, name: str, args: Any, moved: int, flops: int) -> None:
        counts = self._counts
        counts.update(operations=1, products=bool(flops), counted_flops=flops)
        counts["product_bytes" if flops else "other_bytes"] += moved
        if "attention" in name:
            is_causal = any(argument is True for argument in args)  # its only switch
            counts["attention_flops"] += flops // 2 if is_causal else flops
        elif "convolution" in name:
            groups = args[9 if name.endswith("backward") else 8]
            counts.update(convolution_flops=flops, convolution_bytes=moved)
            counts["grouped_bytes"] += moved * (groups > 1)
        elif name == "hardtanh_backward":
            counts["copied_bytes"] += _bytes(args[0])
        else:
            counts["matmul_flops"] += flops

    def work(self) -> Work:
        """The pass's counts. What outlives it is a gradient, so is left out of the activations."""
        kept = set(self._live.values())
        changes = (change for place, change in enumerate(self._changes) if place not in kept)
        return Work(**self._counts, activation_bytes=max(accumulate(changes, initial=0)))


class _FusedAttention(TorchFunctionMode):
    """Turns attention's dropout off, so that the CPU fuses it as an accelerator would."""

    def __torch_function__(
        self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is scaled_dot_product_attention and len(args) > 4:
            args = (*args[:4], 0.0, *args[5:])
        elif function is scaled_dot_product_attention:
            kwargs = kwargs | {"dropout_p": 0.0}
        return function(*args, **kwargs)


def _dense(tree: Any) -> list[torch.Tensor]:
    tensors = (leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor))
    return [tensor._values() if tensor.is_sparse else tensor for tensor in tensors]


def _bytes(tensor: torch.Tensor) -> int:
    """The bytes to read a tensor: a broadcast one is read once, a quantised one as stored."""
    if is_traceable_wrapper_subclass(tensor):
        return sum(_bytes(getattr(tensor, name)) for name in tensor.__tensor_flatten__()[0])
    return int(min(tensor.numel() * tensor.element_size(), tensor.untyped_storage().nbytes()))


def weight_bytes(net: torch.nn.Module) -> int:
    """The size of a network's parameters and buffers, but for lazy layers that have not run."""
    tensors = (*net.parameters(), *net.buffers())
    return sum(_bytes(tensor) for tensor in tensors if not torch.nn.parameter.is_lazy(tensor))


@contextmanager
def without_weights() -> Iterator[None]:
    """Modules built in here keep their parameters on the meta device, where they take no memory.

    Other tensors stay real, so a builder can still compute its sizes with them.
    """

    def emptied(_module: torch.nn.Module, _name: str, weight: Any) -> Any:
        if type(weight) is not torch.nn.Parameter or weight.is_meta:
            return None
        return torch.nn.Parameter(weight.detach().to("meta"), weight.requires_grad)

    with register_module_parameter_registration_hook(emptied):
        yield


def make_fake(net: torch.nn.Module) -> FakeTensorMode:
    """Replaces the network's tensors, real or on the meta device, by fake ones on the CPU.

    A fake tensor has a shape and no memory. The network then runs only under the mode returned.
    """
    mode = FakeTensorMode(allow_non_fake_inputs=True)
    made: dict[int, tuple[torch.Tensor, Any]] = {}  # tied weights stay tied

    def fake(tensor: Any) -> Any:
        if is_traceable_wrapper_subclass(tensor):
            names, context = tensor.__tensor_flatten__()
            inner = {name: fake(getattr(tensor, name)) for name in names}
            return type(tensor).__tensor_unflatten__(inner, context, tensor.shape, tensor.stride())
        shell = torch.empty_strided(
            tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta"
        )
        return FakeTensor(mode, shell, torch.device("cpu"))

    for module in net.modules():
        for holder in (module._parameters, module._buffers, vars(module)):
            for name, tensor in list(holder.items()):
                if isinstance(tensor, torch.Tensor):
                    if id(tensor) not in made:
                        twin = fake(tensor).requires_grad_(tensor.requires_grad)
                        twin._is_param = isinstance(tensor, torch.nn.Parameter)
                        made[id(tensor)] = tensor, twin
                    holder[name] = made[id(tensor)][1]
    return mode


def _repeated_blocks(net: torch.nn.Module) -> torch.nn.ModuleList | None:
    """The longest list of blocks that are all alike, such as a language model's layers."""

    def shapes(block: torch.nn.Module) -> Iterator[object]:
        yield from map(type, block.modules())
        yield from ((weight.shape, weight.requires_grad) for weight in block.parameters())

    stacks = [
        stack
        for stack in net.modules()
        if isinstance(stack, torch.nn.ModuleList)
        and len(stack) >= _FEWEST_BLOCKS
        and len({tuple(shapes(block)) for block in stack}) == 1
    ]
    return max(stacks, key=weight_bytes, default=None)


def _one_pass(net: torch.nn.Module, run: Pass, copies: int, on_cpu: bool) -> Work:
    with nullcontext() if on_cpu else _FusedAttention(), _Tracer() as tracer:
        run(copies)
    work: Work = tracer.work()
    net.zero_grad()
    return work


def _at_full_depth(
    net: torch.nn.Module, stack: torch.nn.ModuleList | None, run: Pass, copies: int, on_cpu: bool
) -> Work:
    """Extrapolates a pass from stacks of two and three blocks, since each adds the same work."""
    if stack is None:
        return _one_pass(net, run, copies, on_cpu)
    blocks = list(stack)
    try:
        del stack[3:]
        three = _one_pass(net, run, copies, on_cpu)
        del stack[2:]
        two = _one_pass(net, run, copies, on_cpu)
    except (IndexError, ValueError):  # its code counts on every block
        two = None
    finally:
        stack.extend(blocks[len(stack) :])
    return two.toward(three, len(blocks) - 2) if two else _one_pass(net, run, copies, on_cpu)


def trace(
    net: torch.nn.Module, run: Pass, samples: int, *, copies: int = 1, on_cpu: bool = False
) -> Footprint:
    """Measures a network's size, and splits the work of `run` into fixed and per-sample parts.

    It compares a pass over `copies` times the `samples` with one over twice as many.
    """
    stack = _repeated_blocks(net)
    small, large = (_at_full_depth(net, stack, run, n, on_cpu) for n in (copies, 2 * copies))
    weights = list(net.parameters())
    trained = [weight for weight in weights if weight.requires_grad]
    return Footprint(
        params=sum(weight.numel() for weight in weights),
        trainable_params=sum(weight.numel() for weight in trained),
        weight_bytes=weight_bytes(net),
        trainable_bytes=sum(map(_bytes, trained)),
        largest_weight_bytes=max(map(_bytes, weights), default=0),
        fixed=small.toward(large, -1),
        per_sample=Work().plus(large.plus(small, -1), 1 / (copies * samples)),
    )
