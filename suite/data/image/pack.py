"""Writes what a reader found into a cache entry, and fingerprints it."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from suite.core.errors import Refusal
from suite.data.image.opening import inspect_image, open_rgb, upright
from suite.data.prefetch import in_order
from suite.data.splits import (
    INDEX,
    SPLITS,
    Array,
    FileSplit,
    content_path,
    index_path,
    save_array,
    square_index,
)
from suite.hardware.cpu import usable_cores

Facts = dict[str, Any]


class ImageFile(NamedTuple):
    """One encoded image that a reader found, with its split and class."""

    split: str
    class_name: str
    name: str  # shown in errors; its last part orders the files of a class
    content: bytes
    follows_exif: bool = True  # whether its EXIF orientation is still to be applied


def write_arrays(directory: Path, splits: dict[str, tuple[Array, Array]]) -> Facts:
    """Writes a set that is published as pixels, and returns its facts.

    `splits` holds square uint8 images, shaped (sample, row, column, channel), and labels.
    """
    _, side, _, channels = splits["train"][0].shape
    digest = hashlib.sha256()
    for split in SPLITS:
        images, labels = splits[split]
        if not len(labels) or images.shape != (len(labels), side, side, channels):
            raise Refusal(
                f"The {split} split has {len(labels):,} labels and images of shape {images.shape}, "
                "which do not belong together. Fetch the files again."
            )
        pixels = np.ascontiguousarray(images, np.uint8)
        content_path(directory, split).write_bytes(pixels.data)
        save_array(index_path(directory, split), square_index(labels, side))
        digest.update(labels.astype("<i4").tobytes())
        digest.update(pixels.data)
    return {
        "content": "pixels",
        "digest": digest.hexdigest(),
        "classes": max(int(labels.max()) for _, labels in splits.values()) + 1,
        "samples": {split: len(splits[split][1]) for split in SPLITS},
        "side": side,
        "channels": channels,
    }


def write_files(directory: Path, files: Iterable[ImageFile]) -> Facts:
    """Writes image files and their indexes, and returns their facts.

    Every file is decoded once, so that no corrupt image is met in mid-run.

    Samples are ordered by class and file name, so a folder and its archive give the same set.
    """
    records: dict[str, list[tuple[Any, ...]]] = {split: [] for split in SPLITS}
    with ExitStack() as stack:
        outputs = {s: stack.enter_context(content_path(directory, s).open("wb")) for s in SPLITS}
        pool = stack.enter_context(ThreadPoolExecutor(usable_cores()))
        for file, size, plain_jpeg in in_order(pool, _inspect, files, ahead=4 * usable_cores()):
            output, file_name = outputs[file.split], file.name.rpartition("/")[2]
            place = (size[1], size[0], output.tell(), len(file.content), plain_jpeg)
            digest = hashlib.sha256(file.content).digest()
            records[file.split].append((file.class_name, file_name, digest, place))
            output.write(file.content)
    return _write_indexes(directory, records)


def _inspect(file: ImageFile) -> tuple[ImageFile, tuple[int, int], bool]:
    if file.follows_exif:
        file = file._replace(content=upright(file.name, file.content))
    return file, *inspect_image(file.name, file.content)


def _write_indexes(directory: Path, records: dict[str, list[tuple[Any, ...]]]) -> Facts:
    labels = {name: i for i, name in enumerate(sorted({record[0] for record in records["train"]}))}
    if strangers := sorted({record[0] for record in records["eval"]} - set(labels)):
        raise Refusal(
            f"The class '{strangers[0]}' has evaluation images and no training images. "
            "Give both splits the same class folders."
        )
    digest, sizes = hashlib.sha256(), set()
    for split in SPLITS:
        records[split].sort()
        index = np.array([(labels[name], *place) for name, _, _, place in records[split]], INDEX)
        save_array(index_path(directory, split), index)
        digest.update(index["label"].tobytes() + b"".join(record[2] for record in records[split]))
        sizes |= {record[3][:2] for record in records[split]}
    sides = {side for size in sizes for side in size}
    return {
        "content": "files",
        "digest": digest.hexdigest(),
        "classes": len(labels),
        "samples": {split: len(records[split]) for split in SPLITS},
        "side": sides.pop() if len(sides) == 1 else None,
    }


def write_decoded(directory: Path, files_directory: Path, side: int) -> Facts:
    """Writes the image files in `files_directory` as RGB pixels, stretched to squares of `side`.

    The index keeps each image's original size, so crops undo the stretch.
    """

    def decode(content: bytes) -> bytes:
        image = open_rgb(content, at_least=(side, side))
        return image.resize((side, side), Image.Resampling.BILINEAR).tobytes()

    with ThreadPoolExecutor(usable_cores()) as pool:
        for split in SPLITS:
            files = FileSplit(files_directory, split)
            contents = map(files.read, range(len(files.index)))
            save_array(index_path(directory, split), files.index)
            with content_path(directory, split).open("wb") as output:
                output.writelines(in_order(pool, decode, contents, ahead=4 * usable_cores()))
    return {"side": side, "channels": 3}
