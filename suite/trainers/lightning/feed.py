"""Brings batches to PyTorch's device, by routes that are fixed before the clock starts."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch

from suite.core.errors import is_out_of_memory
from suite.core.observed import Found
from suite.core.spec import TrialSpec
from suite.core.units import BYTES_PER_GB
from suite.data.image.random_files import RandomFiles
from suite.data.splits import FileSplit, PixelSplit
from suite.tasks.arrays import Arrays
from suite.tasks.image_classification import Batch, Selection, load_on_host
from suite.trainers.lightning.device_jpeg import DeviceDecoder
from suite.trainers.lightning.transfer import Transfer
from suite.trainers.tuning import first_line

RESIDENT_SHARE = 0.2  # of a GPU's memory, for one decoded split
_UPLOAD_BYTES = 64 * 2**20

# The feed's threads do the host's part and return this. The trainer's thread calls it to queue the
# device's part, which keeps a step's work in order.
PendingBatch = Callable[[], Batch]


class _Loader:
    def __init__(self, device: torch.device) -> None:
        self._transfer = Transfer(device)
        self.resident_bytes = 0  # of data kept on the device

    def prepare(self, spec: TrialSpec, tasks: Iterable[Any]) -> None:
        """Settles the routes and does the one-off work, before the first throw-away batch."""
        if spec.tuning.copy_stream:
            self._transfer.use_copy_stream()

    def observe(self) -> Found:
        """The routes that the batches take, for the result's `observed`."""
        return {"copy_stream": self._transfer.stream is not None}


class ArrayLoader(_Loader):
    """Copies a batch of named NumPy arrays to the device."""

    def __call__(self, arrays: Arrays) -> Callable[[], dict[str, torch.Tensor | None]]:
        """Stages the arrays, and returns the function that queues their copies."""
        send = self._transfer.stage(np.require(a, requirements=("C", "W")) for a in arrays.values())
        names = list(arrays)
        return lambda: dict(zip(names, send(), strict=True))


class HostLoader(_Loader):
    """Reads and decodes images on the host."""

    def __init__(self, device: torch.device, image_size: int) -> None:
        super().__init__(device)
        self._image_size = image_size

    def __call__(self, selection: Selection) -> PendingBatch:
        """Reads and stages the images, and returns the function that queues their copies."""
        send = self._transfer.stage(load_on_host(selection, self._image_size))
        return lambda: Batch(*send())


class DeviceLoader(HostLoader):
    """An image loader that can keep small decoded splits on a GPU, and decode JPEGs there."""

    def __init__(self, device: torch.device, image_size: int, resident_limit_bytes: float) -> None:
        super().__init__(device, image_size)
        self._resident_limit_bytes = resident_limit_bytes
        self._resident: dict[PixelSplit, torch.Tensor] = {}
        self._decoder: DeviceDecoder | None = None
        self._jpeg_fallback: str | None = None

    def prepare(self, spec: TrialSpec, tasks: Iterable[Any]) -> None:
        """Also tries the device's decoder if asked to, and uploads the splits that fit."""
        super().prepare(spec, tasks)
        if spec.tuning.jpeg_route == "device":
            self.decode_on_device()
        for task in tasks:
            for split in task.splits_in_use():
                if isinstance(split, PixelSplit) and split.bytes <= self._resident_limit_bytes:
                    self._upload(split)

    def decode_on_device(self) -> None:
        """Tries the device's decoder. If it fails, the host decodes for the whole trial."""
        decoder = DeviceDecoder(self._transfer.device, self._image_size)
        try:
            decoder.check(RandomFiles(self._image_size, classes=1, seed=0))
        # A build may lack nvJPEG, and torchvision has announced the removal of its decoders.
        except (RuntimeError, AttributeError) as error:
            if is_out_of_memory(error):
                raise
            self._jpeg_fallback = first_line(error)
        else:
            self._decoder = decoder

    def observe(self) -> Found:
        return {
            **super().observe(),
            **({"jpeg_route": "device"} if self._decoder else {}),
            **({"jpeg_fallback": self._jpeg_fallback} if self._jpeg_fallback else {}),
            "resident_data_gb": self.resident_bytes / BYTES_PER_GB,
        }

    def __call__(self, selection: Selection) -> PendingBatch:
        """Loads by the device's decoder, from a split on the device, or else on the host."""
        split, rows, boxes, labels, holes = selection
        if isinstance(split, FileSplit) and self._decoder:
            assert boxes is not None
            self._transfer.bind_thread()
            pixels = self._decoder.crops(split, rows, boxes)
            send = self._transfer.stage((labels, holes))
            return lambda: Batch(pixels, None, *send())
        if isinstance(split, PixelSplit) and split in self._resident:
            images = self._resident[split]
            send = self._transfer.stage((rows, boxes, labels, holes))

            def gather() -> Batch:
                rows_on_device, *rest = send()
                return Batch(images[rows_on_device], *rest)

            return gather
        return super().__call__(selection)

    def _upload(self, split: PixelSplit) -> None:
        images = torch.empty(split.shape, dtype=torch.uint8, device=self._transfer.device)
        chunks = min(len(images), split.bytes // _UPLOAD_BYTES + 1)
        for rows in np.array_split(np.arange(len(images)), chunks):
            images[rows[0] : rows[-1] + 1].copy_(torch.from_numpy(split.take(rows)))
        # CUDA loads a kernel at its first use, and no throw-away batch is gathered.
        images[torch.zeros(2, dtype=torch.int64, device=images.device)]
        self._resident[split] = images
        self.resident_bytes += split.bytes


def loader_for(device: torch.device, image_size: int) -> HostLoader:
    """The image loader that suits the device."""
    if device.type != "cuda":
        return HostLoader(device, image_size)
    memory_bytes = torch.cuda.get_device_properties(device).total_memory
    return DeviceLoader(device, image_size, RESIDENT_SHARE * memory_bytes)
