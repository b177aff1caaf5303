"""Opens any image that Pillow decodes itself as 8-bit RGB, and names those that are damaged."""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from suite.core.errors import Refusal

MAX_PIXELS = 500_000_000  # 2 GB once decoded
MAX_STACK_PIXELS = 4_000_000_000  # of all the pages of one TIFF file
# Pillow warns of any image past its limit, and refuses one of twice that.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.simplefilter("ignore", Image.DecompressionBombWarning)

# libjpeg only warns of these, and makes up the lost pixels. Its other warnings lose no pixels.
_LOST_PIXELS = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.IGNORECASE)
# EPS is a program, which Pillow would run in Ghostscript; an IPTC file may wrap one.
_NEVER_OPENED = ("EPS", "IPTC")

T = TypeVar("T")


class Inspected(NamedTuple):
    """What `inspect_image` learns about a sound image file."""

    size: tuple[int, int]  # width, height
    plain_jpeg: bool  # RGB or greyscale, which the fast decoders take


def open_image(content: bytes) -> Image.Image:
    """Opens an image by its content, and reads only its header so far."""
    return Image.open(io.BytesIO(content), formats=_formats())


@cache
def _formats() -> list[str]:
    Image.preinit()  # so that the common ones are tried first
    Image.init()
    return [name for name in Image.ID if name not in _NEVER_OPENED]


def open_rgb(content: bytes, at_least: tuple[int, int] | None = None) -> Image.Image:
    """Decodes an image as 8-bit RGB.

    With `at_least` (width, height), a JPEG may be decoded at a fraction of its size.
    """
    image = open_image(content)
    if at_least:
        image.draft(image.mode, at_least)
    return as_rgb(image)


def as_rgb(image: Image.Image) -> Image.Image:
    """Converts an image to 8-bit RGB. Integer and float images of another range are scaled."""
    if image.mode.startswith(("I", "F")):  # conversion would clip these, not scale them
        values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0).clip(0)
        whites = {"I": (255, 65535), "F": (1, 255, 65535)}.get(image.mode, (65535,))
        white = next((white for white in whites if values.max() <= white), values.max())
        image = Image.fromarray((values / (white / 255)).astype(np.uint8))
    elif image.mode == "P":
        image = image.convert("RGBA")
    return image.convert("RGB")


def upright(name: str, content: bytes) -> bytes:
    """The image as a viewer shows it. One with an EXIF orientation is turned and encoded again."""
    with _damage_refused(name), open_image(content) as image:
        # Pillow turns a TIFF file itself, and would decode a PNG file to look for a late tag.
        if "exif" not in image.info or _orientation(image) not in range(2, 9):
            return content
        _is_flawless_jpeg(image, content)  # raises for lost pixels, which encoding would hide
        turned, output = as_rgb(ImageOps.exif_transpose(image)), io.BytesIO()
        turned.info.clear()
        if tables := getattr(image, "quantization", None):  # a JPEG keeps its quality
            turned.save(output, "JPEG", qtables=tables)
        else:
            turned.save(output, "PNG")
        return output.getvalue()


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # a damaged tag does not spoil the pixels
        return None


def inspect_image(name: str, content: bytes) -> Inspected:
    """An image's size and kind. It decodes the whole file, so `open_rgb` cannot fail in mid-run."""
    with _damage_refused(name), open_image(content) as image:
        found = Inspected(image.size, image.format == "JPEG" and image.mode in ("RGB", "L"))
        if not (_is_flawless_jpeg(image, content) and found.plain_jpeg):
            image.draft(image.mode, (1, 1))
            as_rgb(image)
        return found


def pages(name: str, content: bytes, convert: Callable[[Image.Image], T]) -> Iterator[T]:
    """Each page of a TIFF stack in turn, decoded and converted. Any other image has one."""
    with _damage_refused(name), open_image(content) as image:
        _is_flawless_jpeg(image, content)  # raises for lost pixels
        is_stack = image.format == "TIFF"
        if (
            is_stack
            and sum(math.prod(p.size) for p in ImageSequence.Iterator(image)) > MAX_STACK_PIXELS
        ):
            raise Refusal(
                f"{name} has over {MAX_STACK_PIXELS:,} pixels in all, the limit for one stack. "
                "Split it into several files."
            )
        for page in ImageSequence.Iterator(image) if is_stack else [image]:
            page.load()
            if _orientation(page):
                ImageOps.exif_transpose(page, in_place=True)
            yield convert(page)


def _is_flawless_jpeg(image: Image.Image, content: bytes) -> bool:
    """Whether this is a JPEG that decodes without a warning. Raises if it has lost pixels."""
    import simplejpeg  # a worker in a vendor's image need not have it

    if image.format not in ("JPEG", "MPO"):
        return False
    try:
        colours = "CMYK" if image.mode == "CMYK" else "GRAY"
        simplejpeg.decode_jpeg(content, colours, min_height=1, min_width=1, strict=True)
    except ValueError as error:
        if _LOST_PIXELS.search(str(error)):
            raise
        return False
    return True


@contextmanager
def _damage_refused(name: str) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Image.DecompressionBombError:
        raise Refusal(
            f"{name} has over {MAX_PIXELS:,} pixels, the limit for one image. Shrink or remove it."
        ) from None
    except Exception as error:  # Pillow's decoders raise many unrelated types
        cause = "not an image" if isinstance(error, UnidentifiedImageError) else error
        raise Refusal(f"{name} cannot be decoded ({cause}). Replace or remove it.") from None
