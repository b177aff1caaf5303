"""Attaches to PyTorch's module calls, data loaders, backward passes and optimizers.

Lightning and transformers' Trainer go through the same four, so they need no hooks of their own.
PyTorch's forward hooks would not do: torch.compile traces them, and torch.save stores them.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from .torch_steps import TorchSteps


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return steps.guarded(function, *arguments)


steps = TorchSteps()
_watch = _call  # every call of our own code goes through it
_wrappers: list[CodeType] = []


def attach(torch: Any) -> None:
    """Wraps PyTorch's entry points. A wrapper passes on its arguments and its result untouched."""
    optimizers: Any = sys.modules["torch.optim.optimizer"]
    if not hasattr(optimizers, "register_optimizer_step_post_hook"):
        raise RuntimeError("this needs PyTorch 2.0 or later")
    compiler = getattr(torch, "compiler", None)
    is_compiling = getattr(compiler, "is_compiling", None) or torch._utils.is_compiling
    loaders: Any = sys.modules["torch.utils.data.dataloader"]
    call_module, run_backward = torch.nn.Module.__call__, torch.autograd.backward
    start_epoch, fetch = loaders.DataLoader.__iter__, loaders._BaseDataLoaderIter.__next__

    def module_call(module: Any, /, *args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return call_module(module, *args, **kwargs)
        if steps.is_inside:
            if steps.is_first_step:
                _watch(steps.inner_call, module)
            return call_module(module, *args, **kwargs)
        if not _watch(steps.outer_call, module, args, kwargs):
            return call_module(module, *args, **kwargs)
        steps.is_inside = True
        try:
            return call_module(module, *args, **kwargs)
        finally:
            steps.is_inside = False

    def backward(tensors: Any, *args: Any, **kwargs: Any) -> Any:
        if is_compiling() or steps.is_inside:
            return run_backward(tensors, *args, **kwargs)
        _watch(steps.backward, tensors)
        steps.is_inside = True  # activation checkpointing calls modules again
        try:
            return run_backward(tensors, *args, **kwargs)
        finally:
            steps.is_inside = False

    def loader_iter(loader: Any) -> Any:
        _watch(steps.before_epoch, loader)
        iterator = start_epoch(loader)
        _watch(steps.feeds.started, loader, iterator)
        return iterator

    def loader_next(iterator: Any) -> Any:
        _watch(steps.before_fetch, iterator)
        try:
            batch = fetch(iterator)
        except StopIteration:
            _watch(steps.feeds.ended, iterator)
            raise
        _watch(steps.feeds.fetched, iterator)
        return batch

    def after_step(optimizer: Any, _args: Any, _kwargs: Any) -> None:
        if not is_compiling():
            _watch(steps.optimizer_step, optimizer)

    wrappers: list[Any] = [module_call, backward, loader_iter, loader_next, after_step]
    _wrappers.extend(wrapper.__code__ for wrapper in wrappers)
    steps.attach(torch)
    os.register_at_fork(after_in_child=steps.forget)
    torch.nn.Module.__call__ = functools.wraps(call_module)(module_call)
    torch.autograd.backward = functools.wraps(run_backward)(backward)
    loaders.DataLoader.__iter__ = functools.wraps(start_epoch)(loader_iter)
    loaders._BaseDataLoaderIter.__next__ = functools.wraps(fetch)(loader_next)
    optimizers.register_optimizer_step_post_hook(after_step)
    if "torch._dynamo" in sys.modules:
        hide_from_compiler(sys.modules["torch._dynamo"])


def hide_from_compiler(dynamo: Any) -> None:
    """Keeps torch.compile out of our code, so that it makes the same graphs as without us."""
    global _watch
    _watch = dynamo.disable(_call)
    for code in _wrappers:
        dynamo.eval_frame.skip_code(code)
