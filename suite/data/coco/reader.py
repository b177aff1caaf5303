"""Writes a COCO-format set into a cache entry, and names whatever is wrong with it."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from suite.core.errors import Refusal
from suite.data.coco.annotations import Annotations, Picture, identifier, read_annotations
from suite.data.coco.layout import ImageFinder, annotation_files
from suite.data.coco.split import OBJECT, OUTLINES_FILE, objects_path
from suite.data.files.tree import list_names, read_files
from suite.data.image.opening import open_image, upright
from suite.data.image.pack import Facts, ImageFile, write_files
from suite.data.splits import SPLITS, Array, index_path, save_array

MAX_OBJECTS = 2000  # in one image: every batch has room for the fullest
_NOT_OF_THE_SET = (".tar", ".tgz", ".bz2", ".xz", ".zip", ".md", ".txt")


def read(source: Path, options: dict[str, Any], directory: Path) -> Facts:
    """Writes the set's images, objects and segmentations into `directory`; returns their facts."""
    names = list(list_names(source, lambda name: not name.lower().endswith(_NOT_OF_THE_SET)))
    files = annotation_files(source, names, options)
    if options.get("overfit_images"):
        files["eval"] = files["train"]
    with (directory / OUTLINES_FILE).open("w+b") as outlines:
        by_file = {
            name: _chosen(name, read_annotations(name, content, outlines), options)
            for name, content in read_files(source, lambda name: name in files.values())
        }
        finder, images = ImageFinder(names), _Images()
        for split, file in files.items():
            _check_has_objects(file, by_file[file])
            for picture in by_file[file].pictures.values():
                images.wanted[finder.find(picture.file_name, file)].append((split, file, picture))
        finder.check_none_is_borrowed()
        labels = _labels(by_file)
        facts = write_files(directory, images.read(source))
        digest, tables = hashlib.sha256(facts["digest"].encode()), {}
        for split in SPLITS:
            tables[split] = _objects(images.in_index_order(directory, split), labels)
            save_array(objects_path(directory, split), tables[split])
            _add_to_digest(digest, tables[split], outlines)
    trained = tables["train"][~tables["train"]["crowd"]]
    return {
        **facts,
        "digest": digest.hexdigest(),
        "classes": len(labels),
        "most_objects": int(np.bincount(trained["image"]).max()),
        "repeated_images": sum(mark in images.marks["train"] for mark in images.marks["eval"]),
        "without_mask": next(_without_mask(by_file), None),
    }


class _Images:
    def __init__(self) -> None:
        self.wanted: dict[str, list[tuple[str, str, Picture]]] = defaultdict(list)
        self.marks: dict[str, set[tuple[int, int]]] = {split: set() for split in SPLITS}
        self._written: dict[str, list[Picture]] = {split: [] for split in SPLITS}

    def read(self, source: Path) -> Iterator[ImageFile]:
        for name, content in read_files(source, self.wanted.__contains__):
            for split, file, picture in self.wanted[name]:
                self._written[split].append(picture)
                self.marks[split].add((len(content), zlib.crc32(content)))
                annotated = _as_annotated(name, content, file, picture)
                yield ImageFile(split, "", name, annotated, follows_exif=False)

    def in_index_order(self, directory: Path, split: str) -> list[Picture]:
        """A split's pictures in the order of its index.

        The index is sorted by file name, while its offsets tell the order of writing.
        """
        places = np.load(index_path(directory, split))["offset"].argsort().argsort()
        return [self._written[split][place] for place in places]


def _as_annotated(name: str, content: bytes, file: str, picture: Picture) -> bytes:
    """The image file, turned as it was annotated and checked against its annotations.

    It is turned upright, unless the stated size shows that the tool ignored the EXIF orientation.
    """
    image = open_image(turned := upright(name, content))
    if picture.size in (None, (image.height, image.width)):
        content = turned
    else:
        image = open_image(content)
    size = (image.height, image.width)
    if picture.size not in (None, size):
        raise Refusal(
            f"{name} is {_pixels(size)}, but {file} says {_pixels(picture.size)}. Its boxes would "
            "be misplaced: use the image that was annotated, or scale the annotations."
        )
    for instance in picture.instances:
        if instance.mask_size not in (None, size):
            fault = f"has a mask of {_pixels(instance.mask_size)}"
        elif _lies_outside(instance.box, image.size):
            fault = f"has the box {list(instance.box)}, which lies outside"
        else:
            continue
        raise Refusal(
            f"{name} is {_pixels(size)}, but in {file} its annotation {instance.name} {fault}. "
            "Mend or remove that annotation."
        )
    return content


def _lies_outside(box: tuple[float, ...], size: tuple[int, int]) -> bool:
    left, top, width, height = box
    return left > size[0] or top > size[1] or left + width < 0 or top + height < 0


def _pixels(size: Any) -> str:
    return f"{size[1]}x{size[0]} pixels"


def _chosen(file: str, annotations: Annotations, options: dict[str, Any]) -> Annotations:
    if not (given := options.get("overfit_images")):
        return annotations
    keys = list(map(identifier, given if isinstance(given, list) else [given]))
    if missing := [key for key in keys if key not in annotations.pictures]:
        raise Refusal(
            f"{file} has no image with the id {missing[0]}. Give COCO 2017, or list ids of your "
            "own set, as in dataset.overfit_images=[1,2,3]."
        )
    return annotations._replace(pictures={key: annotations.pictures[key] for key in keys})


def _check_has_objects(file: str, annotations: Annotations) -> None:
    counts = {
        picture.file_name: sum(not instance.crowd for instance in picture.instances)
        for picture in annotations.pictures.values()
    }
    if not any(counts.values()):
        raise Refusal(f"{file} annotates no object. Give a file that does, or remove it.")
    if counts[fullest := max(counts, key=counts.__getitem__)] > MAX_OBJECTS:
        raise Refusal(
            f"In {file}, {fullest} has {counts[fullest]:,} objects, and the limit is "
            f"{MAX_OBJECTS:,}. Cut that image into tiles, or remove it."
        )


def _labels(by_file: dict[str, Annotations]) -> dict[str, int]:
    """The label of each category id: from 1 and without gaps, in the order of the ids."""
    names: dict[str, str] = {}
    for annotations in by_file.values():
        for key, name in annotations.categories.items():
            if names.setdefault(key, name).strip().lower() != name.strip().lower():
                raise Refusal(
                    f"Category {key} is '{names[key]}' and '{name}' in {' and '.join(by_file)}. "
                    "Give both files the same categories."
                )
    return {key: n for n, key in enumerate(sorted(names, key=lambda k: (len(k), k)), start=1)}


def _objects(pictures: list[Picture], labels: dict[str, int]) -> Array:
    rows = (
        (row, labels[each.category], each.box, each.crowd, each.offset, each.length)
        for row, picture in enumerate(pictures)
        for each in picture.instances
    )
    return np.fromiter(rows, OBJECT)


def _add_to_digest(digest: Any, objects: Array, outlines: IO[bytes]) -> None:
    for column in ("image", "label", "box", "crowd"):
        digest.update(objects[column].tobytes())
    for offset, length in zip(objects["offset"], objects["length"], strict=True):
        outlines.seek(offset)
        digest.update(outlines.read(length))


def _without_mask(by_file: dict[str, Annotations]) -> Iterator[str]:
    for file, annotations in by_file.items():
        for picture in annotations.pictures.values():
            bare = (each.name for each in picture.instances if not each.length)
            yield from (f"annotation {name} of {picture.file_name} in {file}" for name in bare)
