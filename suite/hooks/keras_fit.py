"""Attaches to the callbacks that Keras 3 runs in `fit`, on any of its backends.

It wraps the list of callbacks. Adding one to it would turn off their asynchronous dispatch.
"""

from __future__ import annotations

import functools
import math
import sys
import weakref
from collections import Counter
from collections.abc import Callable
from typing import Any

from .devices import devices_of
from .stopwatch import Source, Work, now, stopwatch


class _Fit(Source):
    """One call of `fit` at a time. The methods are named after the callbacks that they precede."""

    priority = 1
    sees_evaluation = True

    def __init__(self) -> None:
        self.newest_data: Any = None  # a weak reference to the iterator that Keras made last
        self._data: Any = None
        self._model: Any = None
        self._result: Any = None  # an array that the last batch computed
        self._epoch_began: float | None = None
        self._first_batch = 0  # of those that the device is running
        self._sizes: list[int | None] = []  # of the batches since the last optimizer step
        self._tracked: float | None = None  # samples of this epoch, at the last window's edge
        self._whole_step = 0  # the most samples that a step has had
        self._is_described = False

    def on_train_begin(self, callbacks: Any, *_: Any) -> None:
        # A loop of the user's own may drive callbacks too, and its batches are unknown.
        self._data, self.newest_data = self.newest_data and self.newest_data(), None
        self._model = callbacks.model if self._data else None
        self._sizes, self._result, self._is_described = [], None, False
        if self._model:
            stopwatch.take_over(self)

    def on_epoch_begin(self, *_: Any) -> None:
        self._epoch_began = now()

    def on_train_batch_begin(self, _callbacks: Any, batch: int = 0, *_: Any) -> None:
        if self._model:
            self._first_batch = batch
            if self._tracked is None:
                self._tracked = self._tracked_samples()
            stopwatch.begin(self._epoch_began)
            self._epoch_began = None

    def on_train_batch_end(self, _callbacks: Any, _batch: int = 0, logs: Any = None) -> None:
        if not self._model or stopwatch.source is not self:
            return
        self._result = next((v for v in (logs or {}).values() if hasattr(v, "dtype")), None)
        if not self._is_described:
            self._describe()
        end = min(
            self._first_batch + self._model.steps_per_execution, self._data.num_batches or math.inf
        )
        optimizer = getattr(self._model.optimizer, "inner_optimizer", self._model.optimizer)
        parts = getattr(optimizer, "gradient_accumulation_steps", None) or 1
        steps = []
        for batch in range(self._first_batch, int(end)):
            self._sizes.append(self._size_of(batch))
            if len(self._sizes) == parts:
                known = None not in self._sizes
                steps.append(Work(sum(filter(None, self._sizes)) if known else None, None, parts))
                self._sizes = []
        if steps:
            stopwatch.step(*steps)

    def pause(self, *_: Any) -> None:
        """Runs before an evaluation, and before the callbacks at the end of an epoch."""
        if self._model:
            stopwatch.pause()
            self._tracked = None  # Keras is about to reset its metrics

    def on_train_end(self, *_: Any) -> None:
        self.pause()
        self._model = self._data = self._result = None

    def wait(self) -> None:
        self.devices.wait(self._result)

    def _size_of(self, batch: int) -> int | None:
        adapter = self._data.data_adapter
        if not adapter.batch_size:
            return None
        is_last = batch + 1 == adapter.num_batches
        return int((is_last and adapter.partial_batch_size) or adapter.batch_size)

    def _tracked_samples(self) -> float | None:
        """Keras weighs its mean loss by the size of each batch, and so counts them on the device."""
        tracker = getattr(self._model, "_loss_tracker", None)
        is_needed = tracker is not None and not self._data.data_adapter.batch_size
        # JAX's loop keeps the count outside the model.
        if not is_needed or sys.modules["keras"].backend.backend() == "jax":
            return None
        return float(self._model._loss_tracker.count.numpy())

    def settled(self, steps: list[Work]) -> list[Work]:
        """A tf.data.Dataset or a generator does not say how large its batches are."""
        before, self._tracked = self._tracked, self._tracked_samples()
        if before is None or self._tracked is None or self._tracked <= before:
            return steps
        total, count = round(self._tracked - before), len(steps)
        whole = self._whole_step = max(self._whole_step, -(-total // count))
        if whole * (count - 1) < total:  # only the epoch's last batch is smaller
            sizes = [whole] * (count - 1) + [total - whole * (count - 1)]
        else:
            sizes = [(total + number) // count for number in range(count)]
        return [step._replace(samples=sizes[number]) for number, step in enumerate(steps)]

    def _describe(self) -> None:
        self._is_described, model = True, self._model
        backend = sys.modules["keras"].backend.backend()
        # JAX takes the weights out of the model while it trains.
        self.devices = devices_of(self._result if backend == "jax" else model.weights[0].value)
        dtypes: Counter[str] = Counter()
        for layer in model._flatten_layers():
            own = (*layer._trainable_variables, *layer._non_trainable_variables)
            dtypes[layer.compute_dtype] += sum(math.prod(weight.shape) for weight in own)
        stopwatch.describe(
            framework="keras",
            compute_dtype=dtypes.most_common(1)[0][0],
            tf32=backend == "tensorflow" and _uses_tf32(),
            compiled=bool(model.jit_compile),
            params=model.count_params(),
        )


def _uses_tf32() -> bool:
    """TensorFlow uses it by default, on the cards that have it."""
    config = sys.modules["tensorflow"].config
    details = map(config.experimental.get_device_details, config.get_visible_devices("GPU"))
    has_it = any(each.get("compute_capability", (0, 0)) >= (8, 0) for each in details)
    return has_it and bool(config.experimental.tensor_float_32_execution_enabled())


_fit = _Fit()


def attach_to_callbacks(module: Any) -> None:
    """Runs our methods ahead of those of `keras.callbacks.CallbackList`."""
    watched = ("train_begin", "epoch_begin", "train_batch_begin", "train_batch_end", "train_end")
    for name in (*watched, "epoch_end", "test_begin", "predict_begin"):
        ours = getattr(_fit, f"on_{name}", _fit.pause)
        theirs = getattr(module.CallbackList, f"on_{name}")
        setattr(module.CallbackList, f"on_{name}", _preceded(theirs, ours))


def _preceded(method: Callable[..., Any], ours: Callable[..., None]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        _fit.guarded(ours, *args, *kwargs.values())
        return method(*args, **kwargs)

    return wrapper


def attach_to_data(module: Any) -> None:
    """`fit` makes its iterator, which knows the batch size, just before it starts its callbacks."""
    create = module.EpochIterator.__init__

    @functools.wraps(create)
    def wrapper(iterator: Any, *args: Any, **kwargs: Any) -> None:
        create(iterator, *args, **kwargs)
        _fit.newest_data = weakref.ref(iterator)

    module.EpochIterator.__init__ = wrapper
