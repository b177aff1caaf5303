"""Copies a batch's arrays to PyTorch's device: to a GPU from pinned memory, without blocking."""

from collections.abc import Callable, Iterable

import torch

from suite.data.splits import Array

Sent = list[torch.Tensor | None]


class Transfer:
    """The feed's threads stage a batch, and the trainer's thread queues its copies."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.stream: torch.cuda.Stream | None = None  # None: copies share the compute stream

    def use_copy_stream(self) -> None:
        """Lets a batch's copies overlap the steps that are queued before it."""
        self.stream = torch.cuda.Stream(self.device)

    def bind_thread(self) -> None:
        """Moves the calling thread to this card. Call it before the thread's first CUDA call.

        A new thread starts on GPU 0, and opens a context of about 0.5 GB there when it uses that
        card or returns to it. So the thread moves to its own card for good.
        """
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)

    def stage(self, arrays: Iterable[Array | None]) -> Callable[[], Sent]:
        """Returns the function that queues the copies and gives the tensors on the device."""
        self.bind_thread()
        staged = [None if array is None else self._pinned(array) for array in arrays]
        return lambda: self._send(staged)

    def _pinned(self, array: Array) -> torch.Tensor:
        tensor = torch.from_numpy(array)
        return tensor.pin_memory() if self.device.type == "cuda" else tensor

    def _copies(self, staged: Sent) -> Sent:
        return [
            None if each is None else each.to(self.device, non_blocking=True) for each in staged
        ]

    def _send(self, staged: Sent) -> Sent:
        if self.stream is None:
            return self._copies(staged)
        compute = torch.cuda.current_stream(self.device)
        with torch.cuda.stream(self.stream):
            sent = self._copies(staged)
        compute.wait_stream(self.stream)
        for tensor in sent:
            if tensor is not None:
                # Otherwise a later copy could reuse this memory while the step still reads it.
                tensor.record_stream(compute)
        return sent
