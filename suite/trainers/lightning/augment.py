"""Crops, resizes, mirrors and normalises a whole batch on its device, and cuts holes in it."""

import torch

from suite.tasks.image_classification import PIXEL_MEAN, PIXEL_STD


class Augment(torch.nn.Module):
    """Turns stored pixels into a network's normalised input, `size` pixels square."""

    scale: torch.Tensor
    offset: torch.Tensor

    def __init__(self, size: int, layout: torch.memory_format) -> None:
        super().__init__()
        self._size, self._layout = size, layout
        mean, std = (torch.tensor(values).view(3, 1, 1) for values in (PIXEL_MEAN, PIXEL_STD))
        self.register_buffer("scale", 1 / std, persistent=False)
        self.register_buffer("offset", -mean / std, persistent=False)

    def forward(
        self, images: torch.Tensor, boxes: torch.Tensor | None, holes: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Maps (sample, row, column, channel) pixels to float32 (sample, 3, size, size).

        `boxes` and `holes` are (sample, 4), as `suite.data.image.crops` draws them. Without
        `boxes`, the images must have that size already.
        """
        with torch.autocast(images.device.type, enabled=False):
            pixels = images.permute(0, 3, 1, 2)
            if boxes is None:
                pixels = pixels.float()
            else:
                rows = self._weights(boxes[:, 0], boxes[:, 2], images.shape[1])
                columns = self._weights(boxes[:, 1], boxes[:, 3], images.shape[2])
                # In planes, neither product needs its input copied first.
                planes = pixels.to(torch.float32, memory_format=torch.contiguous_format)
                narrowed = (planes.flatten(1, 2) @ columns.mT).unflatten(1, planes.shape[1:3])
                pixels = rows[:, None] @ narrowed
            # Broadcasting turns one grey channel into three.
            normalised = torch.addcmul(self.offset, pixels, self.scale)
            if holes is not None:
                places = torch.arange(self._size, device=holes.device)
                inside = (places >= holes[:, :2, None]) & (places < holes[:, 2:, None])
                is_cut = inside[:, :1, :, None] & inside[:, 1:, None, :]
                normalised = normalised.masked_fill(is_cut, 0)
            return normalised.contiguous(memory_format=self._layout)

    def _weights(self, start: torch.Tensor, stop: torch.Tensor, side: int) -> torch.Tensor:
        """Bilinear weights along one axis, shaped (sample, output pixel, stored pixel)."""
        centres = (torch.arange(self._size, device=start.device) + 0.5) / self._size
        shares = start[:, None] + (stop - start)[:, None] * centres
        positions = (shares * side - 0.5).clamp(0, side - 1)
        # Two pixels before the first, every weight is zero.
        positions = torch.where((shares < 0) | (shares > 1), -2.0, positions)
        distances = positions[:, :, None] - torch.arange(side, device=start.device)
        return (1 - distances.abs()).relu()
