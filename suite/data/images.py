"""Opens any image that Pillow knows as 8-bit RGB."""

import io

from PIL import Image


def open_rgb(content: bytes, at_least: tuple[int, int] | None = None) -> Image.Image:
    """With `at_least` (width, height), a JPEG may be decoded at a fraction of its size."""
    image: Image.Image = Image.open(io.BytesIO(content))
    if at_least:
        image.draft(image.mode, at_least)
    if image.mode.startswith("I;16"):
        image = image.point(lambda value: value / 257)  # conversion would clip, not scale
    elif image.mode == "P":
        image = image.convert("RGBA")
    return image.convert("RGB")
