"""Decodes and crops JPEG files on the device, for `tuning.jpeg_route=device`."""

import math
import threading
from contextlib import nullcontext

import numpy as np
import torch
import torchvision.io
from torch.nn import functional

from suite.core.errors import is_out_of_memory
from suite.data.image.opening import open_rgb
from suite.data.splits import Array, FileSplit

# A whole batch of images lies decoded on the device at once, beside the network.
MAX_DEVICE_PIXELS = 2**24


class DeviceDecoder:
    """Decodes one batch at a time, on a CUDA stream of its own that it drains each time.

    nvJPEG writes its output without waiting for the stream that last used that memory, so on the
    trainer's stream it would overwrite the step that is still running.
    """

    def __init__(self, device: torch.device, image_size: int) -> None:
        self._device, self._image_size = device, image_size
        self._lock = threading.Lock()
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None

    def check(self, split: FileSplit) -> None:
        """Raises whatever keeps the device from decoding this split's first file."""
        self._decode([_file_or_pixels(split, 0)])

    def crops(self, split: FileSplit, rows: Array, boxes: Array) -> torch.Tensor:
        """Decodes and crops those files to uint8 RGB, shaped (sample, row, column, channel).

        The calling thread must be on its own card: see `Transfer.bind_thread`.
        """
        files = [_file_or_pixels(split, row) for row in rows.tolist()]
        with self._lock, torch.cuda.stream(self._stream) if self._stream else nullcontext():
            images = self._images(files)
            crops = torch.cat(list(map(self._crop, images, boxes.tolist())))
            pixels = crops.round_().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
            is_mirrored = torch.from_numpy(boxes[:, 1] > boxes[:, 3]).to(self._device)
            pixels = torch.where(is_mirrored[:, None, None, None], pixels.flip(2), pixels)
            if self._stream:
                self._stream.synchronize()
                pixels.record_stream(torch.cuda.default_stream(self._device))
        return pixels

    def _images(self, files: list[torch.Tensor]) -> list[torch.Tensor]:
        """Decodes files, with Pillow for each that nvJPEG rejects, so that none can end a run."""
        try:
            return self._decode(files)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
        if len(files) > 1:
            return [image for file in files for image in self._images([file])]
        return self._decode([_planes(np.array(open_rgb(files[0].numpy().tobytes())))])

    def _decode(self, files: list[torch.Tensor]) -> list[torch.Tensor]:
        jpegs, mode = [file for file in files if file.ndim == 1], torchvision.io.ImageReadMode.RGB
        decoded = iter(torchvision.io.decode_jpeg(jpegs, mode, self._device) if jpegs else [])
        return [next(decoded) if file.ndim == 1 else file.to(self._device) for file in files]

    def _crop(self, image: torch.Tensor, box: list[float]) -> torch.Tensor:
        """Crops and resizes, in two launches for a box inside the image. `crops` mirrors."""
        top, left, bottom, right = box
        _, height, width = image.shape
        y0 = min(round(top * height), height - 1)
        x0 = min(round(min(left, right) * width), width - 1)
        y1 = max(y0 + 1, round(bottom * height))
        x1 = max(x0 + 1, round(max(left, right) * width))
        if margin := max(-y0, -x0, y1 - height, x1 - width, 0):  # the black outside a shifted image
            image = functional.pad(image, (margin,) * 4)
        region = image[None, :, y0 + margin : y1 + margin, x0 + margin : x1 + margin]
        crop: torch.Tensor = functional.interpolate(
            region.float(), self._image_size, mode="bilinear", antialias=True
        )
        return crop


def _planes(pixels: Array) -> torch.Tensor:
    return torch.from_numpy(pixels).permute(2, 0, 1)


def _file_or_pixels(split: FileSplit, row: int) -> torch.Tensor:
    """A plain JPEG's bytes; any other or huge image is decoded here, shaped (channel, row, column)."""
    content, entry = split.read(row), split.index[row]
    width, height = int(entry["width"]), int(entry["height"])
    shrink = math.ceil(math.sqrt(width * height / MAX_DEVICE_PIXELS))
    if entry["plain_jpeg"] and shrink == 1:
        return torch.frombuffer(bytearray(content), dtype=torch.uint8)
    size = (math.ceil(width / shrink), math.ceil(height / shrink))
    return _planes(np.array(open_rgb(content, size).resize(size)))
