"""Tells a PyTorch script's training from its evaluation, and counts the samples of each step.

A batch counts when its backward pass runs, so accumulation needs no special case. Its size is the
DataLoader's word where there is one, and else the first dimension of the model's input.
"""

from __future__ import annotations

from typing import Any

from .devices import Devices, TorchDevices
from .stopwatch import Source, Work, now, stopwatch
from .torch_feeds import Feeds, is_main_thread
from .torch_models import FirstStep, Model

_MOST_MODELS = 10  # in one forward pass, whose weights are counted


class _Step:
    """What has happened since the last optimizer step."""

    def __init__(self) -> None:
        self.samples: int | None = 0
        self.tokens: Any = None
        self.parts = self.backwards = 0
        self.used_loader = False
        self.without_learning: set[tuple[int, bool]] = set()  # calls that looked like evaluation
        self.other_optimizers: set[int] = set()


class TorchSteps(Source):
    """Follows one process's calls, from the outermost module down to the optimizer's step."""

    def __init__(self) -> None:
        self._torch: Any = None
        self.forget()

    def attach(self, torch: Any) -> None:
        """Takes the framework, once the script has imported it."""
        self._torch = torch
        self.forget()

    def forget(self) -> None:
        """Starts anew, as a forked process must."""
        self.is_inside = False  # a model's call or a backward pass is running
        self.is_first_step = True
        self.feeds, self.devices = Feeds(), Devices()
        self._first = FirstStep(self._torch)
        self._models: dict[int, Model] = {}
        self._step, self._previous = _Step(), _Step()
        self._calls: list[tuple[Model, int | None, Any]] = []  # since the last backward pass
        self._was_evaluating = False
        self._optimizer = 0  # the id of the one whose steps are counted

    def outer_call(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        """Says whether it is a model. A loss or an image transform is none."""
        model = self._models.get(id(module))
        if model is None or model.module() is not module:
            model = self._models[id(module)] = Model(self._torch, module)
        if not model.has_weights:
            return False
        has_gradients = self._torch.is_grad_enabled()
        if self._is_evaluation(model, module.training, has_gradients):
            self._evaluate()
        else:
            self._train()
        if has_gradients:
            model.learns = True
            main_input, samples, tokens = model.read(args, kwargs)
            self._calls.append((model, samples, tokens))
            if self.is_first_step and len(self._calls) <= _MOST_MODELS:
                self._first.model_called(model, main_input)
        return True

    def _is_evaluation(self, model: Model, is_training: bool, has_gradients: bool) -> bool:
        if is_training and has_gradients:
            return False
        call = id(model), has_gradients
        self._step.without_learning.add(call)
        # What every step does is part of training, such as asking a teacher or a frozen encoder.
        is_routine = call in self._previous.without_learning
        return not is_routine or (model.learns and not is_training and not has_gradients)

    def _evaluate(self) -> None:
        if not stopwatch.source.sees_evaluation:
            stopwatch.pause()
        self.feeds.evaluated()
        self._calls, self._was_evaluating = [], True

    def _train(self) -> None:
        if self._was_evaluating:
            self._calls, self._was_evaluating = [], False
        self._begin()

    def _begin(self) -> None:
        # A step that an evaluation has cut in two is not whole, wherever its next batch began.
        stopwatch.begin(None if self._step.backwards else self.feeds.asked_at)

    def inner_call(self, layer: Any) -> None:
        """A model has called one of its layers, during the first step."""
        self._first.layer_called(layer)

    def before_epoch(self, loader: Any) -> None:
        """An evaluation may follow, whose first batch must not be taken for the last step's time."""
        if not self._step.backwards and is_main_thread():
            stopwatch.catch_up()
        self.feeds.starting(loader)

    def before_fetch(self, iterator: Any) -> None:
        """This shows an evaluation even where torch.compile hides the model's calls."""
        feed = self.feeds.fetching(iterator)
        is_other = self.feeds.training and feed is not self.feeds.training
        if is_other and not self._torch.is_grad_enabled() and is_main_thread():
            self._evaluate()

    def backward(self, tensors: Any) -> None:
        """Adds the batch behind this loss to the step."""
        step, calls, self._calls = self._step, self._calls, []
        if not self.devices.names:
            loss = tensors if isinstance(tensors, self._torch.Tensor) else tensors[0]
            self.devices = TorchDevices(loss.device)
        self._was_evaluating = False
        self._begin()
        step.backwards += 1
        # Later models, such as a decoder, see the same samples as the first.
        first = [(samples, tokens) for model, samples, tokens in calls if model is calls[0][0]]
        loaded, batches = self.feeds.take(sum(samples or 0 for samples, _ in first))
        samples: int | None = loaded
        if batches:
            step.used_loader = True
        elif not (step.used_loader or self._previous.used_loader):
            # Several calls could be several batches, or two views of one.
            samples, batches = first[0][0] if len(first) == 1 else None, 1
        step.samples = None if step.samples is None or samples is None else step.samples + samples
        step.parts += min(batches, 1)
        for _, tokens in first[: batches or len(first)]:
            if tokens is not None:
                step.tokens = tokens if step.tokens is None else step.tokens + tokens

    def optimizer_step(self, optimizer: Any) -> None:
        """Of optimizers that take turns, as a GAN's do, only one's steps count."""
        step = self._step
        if not step.backwards:
            return
        if self._optimizer not in (0, id(optimizer)) and id(optimizer) not in step.other_optimizers:
            step.other_optimizers.add(id(optimizer))
            return
        if getattr(self.devices, "is_capturing", False):
            self.give_up("it replays its steps as a CUDA graph")
            return
        self._optimizer, self._previous, self._step = id(optimizer), step, _Step()
        self.feeds.last_work = now()
        stopwatch.take_over(self)
        if self.is_first_step:
            self.is_first_step, first, self._first = False, self._first, FirstStep(self._torch)
            if not stopwatch.source.sees_evaluation:
                on_cuda = self.devices.names[0].startswith("cuda")
                stopwatch.describe(**first.facts(optimizer, on_cuda))
        if stopwatch.source is not self:
            return
        # An accelerator may be busy while the script waits, so only on a CPU is that time lost.
        if (wait_s := self.feeds.take_wait_s()) is not None and not self.devices.has_queue:
            stopwatch.data_wait_s = (stopwatch.data_wait_s or 0) + wait_s
        # Without a loader, nothing shows whether a GAN's passes have used one batch or several.
        is_unclear = step.other_optimizers and step.backwards > 1 and not step.used_loader
        stopwatch.step(Work(None if is_unclear else step.samples, step.tokens, step.parts))
