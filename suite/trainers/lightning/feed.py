"""Brings batches to PyTorch's device by the cheapest route that the data allows."""

import math
import threading
from collections.abc import Callable
from contextlib import nullcontext
from importlib.util import find_spec

import numpy as np
import torch
import torchvision.io

from suite.data.image.opening import open_rgb
from suite.data.splits import Array, FileSplit, PixelSplit
from suite.tasks.arrays import Arrays
from suite.tasks.image_classification import Batch, Selection, load_on_host

RESIDENT_SHARE = 0.2  # of a GPU's memory, for one decoded split
_UPLOAD_BYTES = 64 * 2**20
# A whole batch of images lies decoded on the device at once, beside the network.
MAX_DEVICE_PIXELS = 2**24

# The feed's threads do the host's part and return this. The trainer's thread calls it to queue the
# device's part, which keeps all of a step's work in order on one stream.
PendingBatch = Callable[[], Batch]


class _Loader:
    """For a GPU, through pinned memory that copies without blocking."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.resident_bytes = 0  # of data kept on the device

    def _stage(self, array: Array | None) -> torch.Tensor | None:
        if array is None:
            return None
        tensor = torch.from_numpy(array)
        if self._device.type != "cuda":
            return tensor
        with torch.cuda.device(self._device):  # a new thread starts on the first card
            return tensor.pin_memory()

    def _send(self, tensor: torch.Tensor | None) -> torch.Tensor | None:
        return None if tensor is None else tensor.to(self._device, non_blocking=True)


class ArrayLoader(_Loader):
    def __call__(self, arrays: Arrays) -> Callable[[], dict[str, torch.Tensor | None]]:
        staged = {
            name: self._stage(np.require(a, requirements=("C", "W"))) for name, a in arrays.items()
        }
        return lambda: {name: self._send(tensor) for name, tensor in staged.items()}


class HostLoader(_Loader):
    """Reads and decodes images on the host."""

    def __init__(self, device: torch.device, image_size: int) -> None:
        super().__init__(device)
        self._image_size = image_size

    def __call__(self, selection: Selection) -> PendingBatch:
        staged = Batch(*map(self._stage, load_on_host(selection, self._image_size)))
        return lambda: Batch(*map(self._send, staged))


class DeviceLoader(HostLoader):
    """Keeps small decoded splits on the device, and decodes JPEG files there."""

    def __init__(self, device: torch.device, image_size: int, resident_limit_bytes: float) -> None:
        super().__init__(device, image_size)
        self._resident_limit_bytes = resident_limit_bytes
        self._resident: dict[PixelSplit, torch.Tensor] = {}
        self._upload_lock, self._decoder_lock = threading.Lock(), threading.Lock()
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._host_can_decode = find_spec("cv2") is not None

    def __call__(self, selection: Selection) -> PendingBatch:
        split, rows, boxes, labels, holes = selection
        # torchvision has announced the removal of its decoders; the host's then serves alone.
        can_decode = hasattr(torchvision.io, "decode_jpeg") and not torch.version.hip
        if isinstance(split, FileSplit) and can_decode:
            # The device decodes one batch at a time. Threads that find it busy use their own core.
            if not self._decoder_lock.acquire(blocking=not self._host_can_decode):
                return super().__call__(selection)
            try:
                return self._decoded_on_device(split, selection)
            finally:
                self._decoder_lock.release()
        if isinstance(split, PixelSplit) and split.bytes <= self._resident_limit_bytes:
            images = self._uploaded(split)
            staged = [self._stage(array) for array in (rows, boxes, labels, holes)]

            def gather() -> Batch:
                on_device = [self._send(tensor) for tensor in staged]
                return Batch(images[on_device[0]], *on_device[1:])

            return gather
        return super().__call__(selection)

    def _uploaded(self, split: PixelSplit) -> torch.Tensor:
        with self._upload_lock:
            if split not in self._resident:
                images = torch.empty(split.shape, dtype=torch.uint8, device=self._device)
                chunks = min(len(images), split.bytes // _UPLOAD_BYTES + 1)
                for rows in np.array_split(np.arange(len(images)), chunks):
                    images[rows[0] : rows[-1] + 1].copy_(torch.from_numpy(split.take(rows)))
                self._resident[split] = images
                self.resident_bytes += split.bytes
            return self._resident[split]

    def _decoded_on_device(self, split: FileSplit, selection: Selection) -> PendingBatch:
        """On a stream of its own, drained each time.

        nvJPEG writes its output without waiting for the stream that last used that memory, so on
        the trainer's stream it would overwrite the step that is still running.
        """
        assert selection.boxes is not None
        files = [_file_or_pixels(split, row) for row in selection.rows.tolist()]
        jpegs, mode = [file for file in files if file.ndim == 1], torchvision.io.ImageReadMode.RGB
        with torch.cuda.stream(self._stream) if self._stream else nullcontext():
            decoded = iter(torchvision.io.decode_jpeg(jpegs, mode, self._device) if jpegs else [])
            images = [next(decoded) if file.ndim == 1 else file.to(self._device) for file in files]
            crops = torch.cat(list(map(self._crop, images, selection.boxes.tolist())))
            pixels = crops.round_().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
        if self._stream:
            self._stream.synchronize()
            pixels.record_stream(torch.cuda.default_stream(self._device))
        labels, holes = self._stage(selection.labels), self._stage(selection.holes)
        return lambda: Batch(pixels, None, self._send(labels), self._send(holes))

    def _crop(self, image: torch.Tensor, box: list[float]) -> torch.Tensor:
        top, left, bottom, right = box
        _, height, width = image.shape
        y0, x0 = round(top * height), round(min(left, right) * width)
        y1 = max(y0 + 1, round(bottom * height))
        x1 = max(x0 + 1, round(max(left, right) * width))
        # Negative padding crops; positive padding is the black outside a shifted image.
        region = torch.nn.functional.pad(image, (-x0, x1 - width, -y0, y1 - height))
        crop: torch.Tensor = torch.nn.functional.interpolate(
            region[None].float(), self._image_size, mode="bilinear", antialias=True
        )
        return crop.flip(3) if left > right else crop


def _file_or_pixels(split: FileSplit, row: int) -> torch.Tensor:
    """A plain JPEG's bytes; any other or huge image is decoded here, shaped (channel, row, column)."""
    content, entry = split.read(row), split.index[row]
    width, height = int(entry["width"]), int(entry["height"])
    shrink = math.ceil(math.sqrt(width * height / MAX_DEVICE_PIXELS))
    if entry["plain_jpeg"] and shrink == 1:
        return torch.frombuffer(bytearray(content), dtype=torch.uint8)
    size = (math.ceil(width / shrink), math.ceil(height / shrink))
    return torch.from_numpy(np.array(open_rgb(content, size).resize(size))).permute(2, 0, 1)


def loader_for(device: torch.device, image_size: int) -> HostLoader:
    if device.type != "cuda":
        return HostLoader(device, image_size)
    memory_bytes = torch.cuda.get_device_properties(device).total_memory
    return DeviceLoader(device, image_size, RESIDENT_SHARE * memory_bytes)
