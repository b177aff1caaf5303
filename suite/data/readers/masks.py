"""Images and their masks, as TIFF stacks or as single files, paired by name.

Two files are a pair when their paths differ only in words such as `images` and `masks`, as do
train-volume.tif and train-labels.tif, images/7.jpg and masks/7.png, or 7.png and 7_mask.png.
"""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from suite.core.errors import Refusal
from suite.core.text import note, some
from suite.data.files.tree import list_names, read_files
from suite.data.image.masks import INDEX, PIXELS
from suite.data.image.opening import as_rgb, pages
from suite.data.image.pack import Facts
from suite.data.splits import SPLITS, Array, index_path, save_array

_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
_MASK_WORD = re.compile(r"(mask|label|annotation|seg|segmentation|groundtruth|truth|gt)s?")
_OTHER_WORD = re.compile(r"(image|img|volume|raw|input|ground)s?")
_EVAL_WORDS = ({"val", "valid", "validation"}, {"test", "testing"})
_MOST_CLASSES, _BLURRED_SHARE = 16, 0.1

Key = tuple[str, ...]


class _Pair(NamedTuple):
    image: str
    mask: str


class _Page(NamedTuple):
    shape: tuple[int, ...]
    offset: int
    digest: bytes
    classes: frozenset[int]  # of a mask


def read(source: Path, options: dict[str, Any], directory: Path) -> Facts:
    """Writes grey images and their two-class masks into `directory`, and returns their facts.

    Without evaluation files, the last `held_out_share` of the images is held out.
    """
    share = options["held_out_share"]
    if type(share) not in (int, float) or not 0 <= share < 1:
        raise Refusal(f"dataset.held_out_share={share} must be at least 0 and less than 1.")
    pairs = _pairs_by_split(source, options.get("ignore_eval_files", False))
    is_mask = {name: name == p.mask for split in SPLITS for p in pairs[split] for name in p}
    with (directory / PIXELS).open("wb") as output:
        stored = {
            name: list(_store(name, content, is_mask[name], output))
            for name, content in read_files(source, is_mask.__contains__)
        }
    train, held_out = ([s for p in pairs[split] for s in _samples(p, stored)] for split in SPLITS)
    if not held_out and share and len(train) > 1:
        # One block from the end: neighbouring slices are too alike to lie on both sides.
        kept = min(max(1, round(len(train) * (1 - share))), len(train) - 1)
        train, held_out = train[:kept], train[kept:]
    if len(frozenset.union(*(mask.classes for _, mask in train))) < 2:
        raise Refusal(
            f"The training masks, such as {pairs['train'][0].mask}, show only one class. "
            "Draw the background black, and the foreground in one other shade."
        )

    digest = hashlib.sha256()
    for split, samples in zip(SPLITS, (train, held_out), strict=True):
        rows = [(*image.shape, image.offset, mask.offset) for image, mask in samples]
        save_array(index_path(directory, split), np.array(rows, INDEX))
        digest.update(split.encode() + b"".join(page.digest for pair in samples for page in pair))
    return {"digest": digest.hexdigest(), "samples": {"train": len(train), "eval": len(held_out)}}


def _pairs_by_split(source: Path, ignore_eval_files: bool) -> dict[str, list[_Pair]]:
    names = list(list_names(source, lambda name: name.lower().endswith(_SUFFIXES)))
    # Folders around the whole set may be called anything, `cell-segmentation` too.
    start = len(posixpath.commonpath([posixpath.dirname(name) for name in names] or [""]))
    images: dict[Key, str] = {}
    masks: dict[Key, str] = {}
    for name in names:
        words = re.findall(r"\d+|[^\W\d_]+", name[start:].rpartition(".")[0].lower())
        key = tuple(w for w in words if not (_MASK_WORD.fullmatch(w) or _OTHER_WORD.fullmatch(w)))
        side = masks if any(map(_MASK_WORD.fullmatch, words)) else images
        if side.setdefault(key, name) != name:
            raise Refusal(f"{side[key]} and {name} claim the same place. Rename or remove one.")

    val, test = ({key for key in images | masks if words & set(key)} for words in _EVAL_WORDS)
    train = (images.keys() | masks.keys()) - val - test
    if not train & masks.keys():
        raise Refusal(
            f"{source} has no training masks. It needs stacks such as train-volume.tif and "
            "train-labels.tif, or folders images/ and masks/ with files of the same names."
        )
    labelled = [keys for keys in (val, test) if keys & masks.keys() and not ignore_eval_files]
    held_out = labelled[0] if labelled else set()
    if unused := sorted(images[key] for key in ((val | test) - held_out) & images.keys()):
        note(f"Not used: {some(unused)}")

    def pair(key: Key) -> _Pair:
        if key not in images or key not in masks:
            alone = f"{images[key]} has no mask" if key in images else f"{masks[key]} has no image"
            raise Refusal(f"{alone} of the same name. Add one, or remove it.")
        return _Pair(images[key], masks[key])

    return {
        split: [pair(key) for key in sorted(keys, key=lambda k: [w.zfill(20) for w in k])]
        for split, keys in zip(SPLITS, (train, held_out), strict=True)
    }


def _store(name: str, content: bytes, is_mask: bool, output: BinaryIO) -> Iterator[_Page]:
    for pixels in pages(name, content, partial(_two_classes, name) if is_mask else _grey):
        flat = pixels.tobytes()
        digest = hashlib.sha256(f"{pixels.shape}".encode() + flat).digest()
        classes = frozenset({int(pixels.min()), int(pixels.max())} if is_mask else ())
        yield _Page(pixels.shape, output.tell(), digest, classes)
        output.write(flat)


def _grey(page: Image.Image) -> Array:
    return np.asarray(as_rgb(page).convert("L"))


def _two_classes(name: str, page: Image.Image) -> Array:
    """A mask as 0 for black and 1 for its one other shade. JPEG or resizing may have blurred it."""
    is_grey = page.mode != "P" and len(page.getbands()) == 1
    shades = np.asarray(page) if is_grey else np.asarray(as_rgb(page)).max(axis=2)
    values = np.unique(shades[shades != 0])
    colours = 0 if is_grey else len(as_rgb(page).getcolors(_MOST_CLASSES) or ())
    if len(values) <= 1 and colours <= 2:
        return np.asarray(shades != 0).view(np.uint8)
    top = float(values[-1])
    can_be_blurred = top >= 128 and (page.format == "JPEG" or len(values) > _MOST_CLASSES)
    if can_be_blurred and np.mean(np.abs(shades / top - 0.5) < 0.35) < _BLURRED_SHARE:
        return np.asarray(shades > top / 2).view(np.uint8)
    raise Refusal(
        f"{name} has {max(len(values), colours - 1)} shades besides black, but a mask may have one. "
        "Merge its classes into background and foreground."
    )


def _samples(pair: _Pair, stored: dict[str, list[_Page]]) -> Iterator[tuple[_Page, _Page]]:
    images, masks = stored[pair.image], stored[pair.mask]
    if len(images) != len(masks):
        raise Refusal(
            f"{pair.image} has {len(images)} pages, but {pair.mask} has {len(masks)}. "
            "If one is cut off, fetch it again."
        )
    for image, mask in zip(images, masks, strict=True):
        if image.shape != mask.shape:
            sizes = ["{1} x {0} px".format(*page.shape) for page in (image, mask)]
            raise Refusal(
                f"{pair.image} is {sizes[0]}, but {pair.mask} is {sizes[1]}. Give both one size."
            )
        yield image, mask
