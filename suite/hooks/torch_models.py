"""What can be read off a PyTorch model and its input, without computing anything for it."""

from __future__ import annotations

import sys
import weakref
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_LOOPS = {
    **dict.fromkeys(("pytorch_lightning", "lightning"), "lightning"),
    "transformers": "transformers",
}


class Model:
    """A module that the script calls itself. The script stays its only owner."""

    def __init__(self, torch: Any, module: Any) -> None:
        self.module, self._torch = weakref.ref(module), torch
        self.has_weights = next(module.parameters(), None) is not None
        self.learns = False  # it has been called with gradients
        layers = list(module.modules()) if self.has_weights else []
        # With such a layer, the input's first dimension may be time.
        self._is_batch_first = all(getattr(layer, "batch_first", True) for layer in layers)
        self._padding_ids = [e.padding_idx for e in layers if isinstance(e, torch.nn.Embedding)]
        self.is_replicated = isinstance(module, torch.nn.parallel.DistributedDataParallel)

    def read(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, int | None, Any]:
        """A call's main input, its samples and its tokens without padding. None where unclear."""
        named = args[0] if args and isinstance(args[0], Mapping) else kwargs
        values = (named.get("input_ids"), *args[:1], *named.values(), *args[1:])
        main = next((value for value in values if isinstance(value, self._torch.Tensor)), None)
        if main is None or main.is_nested or (args and isinstance(args[0], (list, tuple))):
            return main, None, None
        is_batch = main.ndim > (1 if main.is_floating_point() else 0) and self._is_batch_first
        return main, main.shape[0] if is_batch else None, self._tokens(main, named)

    def _tokens(self, ids: Any, named: Mapping[str, Any]) -> Any:
        """A count that depends on the data stays on the device until the window's edge."""
        is_text = ids.ndim == 2 and ids.dtype in (self._torch.int32, self._torch.int64)
        if not (self._padding_ids and is_text) or ids.device.type == "xla":
            return None
        mask = named.get("attention_mask")
        if getattr(mask, "shape", None) == ids.shape:
            return self._torch.count_nonzero(mask)
        padding = self._padding_ids[0]
        return ids.numel() if padding is None else self._torch.count_nonzero(ids != padding)


class FirstStep:
    """Gathers, during the first step alone, what the script really trains with."""

    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._of_layers: Counter[str] = Counter()  # weights, by the type that they compute in
        self._of_models: Counter[str] = Counter()
        self._sizes: dict[int, int] = {}  # by the id of a parameter
        self._is_replicated = False
        self._input: Any = None

    def model_called(self, model: Model, main_input: Any) -> None:
        """The script has called one of its models, with gradients."""
        self._is_replicated |= model.is_replicated
        self._input = main_input if self._input is None else self._input
        for weight in model.module().parameters():  # type: ignore[union-attr]
            if not self._torch.nn.parameter.is_lazy(weight):
                self._sizes[id(weight)] = weight.numel()
                self._count(self._of_models, weight)

    def layer_called(self, layer: Any) -> None:
        """Only here can one see an autocast that the model enters by itself."""
        weight = layer._parameters.get("weight")
        if weight is None or self._torch.nn.parameter.is_lazy(weight):
            return
        if weight.ndim > 1 and not isinstance(layer, self._torch.nn.Embedding):
            self._count(self._of_layers, weight)

    def _count(self, counts: Counter[str], weight: Any) -> None:
        if weight.is_floating_point() and self._torch.is_grad_enabled():
            dtype = self._autocast(weight.device.type) or weight.dtype
            counts[str(dtype).rpartition(".")[2]] += weight.numel()

    def _autocast(self, kind: str) -> Any:
        torch = self._torch
        if hasattr(torch, "get_autocast_dtype"):
            return torch.is_autocast_enabled(kind) and torch.get_autocast_dtype(kind)
        if kind == "cpu":  # before PyTorch 2.4
            return torch.is_autocast_cpu_enabled() and torch.get_autocast_cpu_dtype()
        return torch.is_autocast_enabled() and torch.get_autocast_gpu_dtype()

    def facts(self, optimizer: Any, on_cuda: bool) -> dict[str, Any]:
        """For the worker, once the step has been taken."""
        stepped = (weight for group in optimizer.param_groups for weight in group["params"])
        self._sizes.update((id(weight), weight.numel()) for weight in stepped)
        counters = getattr(sys.modules.get("torch._dynamo.utils"), "counters", {})
        facts = {
            "framework": _training_loop(),
            "compute_dtype": self._dtype(),
            "compiled": bool(counters.get("stats", {}).get("unique_graphs")),
            "params": sum(self._sizes.values()),
            "threads": self._torch.get_num_threads(),
            "has_own_samples": self._is_replicated,
        }
        with suppress(RuntimeError):  # PyTorch refuses to answer if its newer switches were used
            facts["tf32"] = on_cuda and self._torch.backends.cuda.matmul.allow_tf32
        group = self._torch.distributed
        if self._input is not None and group.is_available() and group.is_initialized():
            with suppress(Exception):  # such as a tensor that is itself spread over the ranks
                facts["first_batch"] = float(self._input.detach().float().sum())
        return facts

    def _dtype(self) -> str | None:
        # The layers of a compiled model cannot be seen, and Accelerate puts its autocast in there.
        state = getattr(sys.modules.get("accelerate.state"), "AcceleratorState", None)
        mixed = getattr(state, "_shared_state", {}).get("_mixed_precision", "")
        if not self._of_layers and mixed in ("fp16", "bf16"):
            return "float16" if mixed == "fp16" else "bfloat16"
        return next((name for name, _ in (self._of_layers or self._of_models).most_common(1)), None)


def _training_loop() -> str:
    """Whose loop has called the optimizer."""
    frame: Any = sys._getframe()
    while frame:
        if loop := _LOOPS.get(str(frame.f_globals.get("__name__")).partition(".")[0]):
            return loop
        frame = frame.f_back
    return "pytorch"
