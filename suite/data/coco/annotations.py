"""Reads and checks one COCO annotation file."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NamedTuple

import numpy as np

from suite.core.errors import Refusal
from suite.data.files.json_files import parse_json

_MAX_COORDINATE = 1e6  # pycocotools takes memory in proportion to an outline's length
_NORMALISED_LIMIT = 1.001


class Instance(NamedTuple):
    """One annotated object or crowd region. `name`, `image` and `category` are ids, as text."""

    name: str
    image: str
    category: str
    box: tuple[float, ...]  # left, top, width and height, in pixels
    crowd: bool
    offset: int  # of its segmentation in the outlines file
    length: int  # 0 without a segmentation
    mask_size: tuple[int, ...] | None  # of a run-length mask


class Picture(NamedTuple):
    """One entry of the file's `images`, with the annotations that belong to it."""

    file_name: str
    size: tuple[int, int] | None  # height and width, where the file states them
    instances: list[Instance]


class Annotations(NamedTuple):
    """The checked content of one annotation file."""

    pictures: dict[str, Picture]  # by id
    categories: dict[str, str]  # names by id


def read_annotations(name: str, content: bytes, outlines: IO[bytes]) -> Annotations:
    """Parses an annotation file, and refuses the first faulty entry by name.

    Segmentations go to `outlines` as they are parsed; COCO's would take gigabytes as lists.
    """

    def compact(entry: dict[str, Any]) -> Any:
        if "image_id" not in entry or not entry.keys() & {"bbox", "category_id"}:
            return entry
        return _checked(name, "annotation", entry, lambda each: _instance(each, outlines))

    document = parse_json(name, content, compact)
    for key in ("images", "annotations", "categories"):
        if not isinstance(document, dict) or not isinstance(document.get(key), list):
            raise Refusal(f"{name} has no list '{key}', so it is not in COCO's format.")
    annotations = Annotations(
        _by_id(name, "image", document["images"], _picture),
        _by_id(name, "category", document["categories"], lambda c: str(c.get("name", ""))),
    )
    for instance in document["annotations"]:
        _attach(name, instance, annotations)
    boxes = [instance.box for instance in document["annotations"]]
    if boxes and max(map(max, boxes)) <= _NORMALISED_LIMIT:
        raise Refusal(f"The boxes in {name} run from 0 to 1. COCO's are in pixels; convert them.")
    return annotations


def identifier(value: Any) -> str:
    """An id as text, so that 7, 7.0 and "7" are equal: tools write all three."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _checked(file: str, kind: str, entry: Any, read: Callable[[Any], Any]) -> Any:
    try:
        return read(entry)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        which = f"{kind} {entry['id']}" if isinstance(entry, dict) and "id" in entry else None
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise Refusal(
            f"In {file}, {which or f'the {kind} {str(entry)[:80]}'} is faulty: {cause}. "
            "Mend or remove it."
        ) from None


def _by_id(file: str, kind: str, entries: list[Any], read: Callable[[Any], Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}

    def add(entry: Any) -> None:
        if (key := identifier(entry["id"])) in found:
            raise ValueError(f"another {kind} has the same id")
        found[key] = read(entry)

    for entry in entries:
        _checked(file, kind, entry, add)
    return found


def _picture(entry: dict[str, Any]) -> Picture:
    height, width = entry.get("height"), entry.get("width")
    size = (int(float(height)), int(float(width))) if height and width else None
    return Picture(str(entry["file_name"]), size, [])


def _attach(file: str, instance: Any, annotations: Annotations) -> None:
    if not isinstance(instance, Instance):
        raise Refusal(
            f"In {file}, the annotation {str(instance)[:80]} lacks image_id, category_id or bbox. "
            "Is this a file of object instances?"
        )
    for kind, key, known in (
        ("image", instance.image, annotations.pictures),
        ("category", instance.category, annotations.categories),
    ):
        if key not in known:
            raise Refusal(
                f"In {file}, annotation {instance.name} belongs to {kind} {key}, which the file "
                f"does not list. Add that {kind}, or remove the annotation."
            )
    annotations.pictures[instance.image].instances.append(instance)


def _instance(entry: dict[str, Any], outlines: IO[bytes]) -> Instance:
    given, box = entry["bbox"], tuple[float, ...]()
    with suppress(TypeError, ValueError):
        box = tuple(map(float, given)) if isinstance(given, list) else ()
    if len(box) != 4 or not all(abs(side) < _MAX_COORDINATE for side in box) or min(box[2:]) < 0:
        raise ValueError(f"its bbox {str(given)[:60]} is not [left, top, width, height]")
    outline, mask_size, offset = entry.get("segmentation"), None, outlines.tell()
    if outline and isinstance(outline, dict):
        mask_size = tuple(map(int, outline["size"]))
        outlines.write(_as_json({"size": mask_size, "counts": _runs(outline["counts"], mask_size)}))
    elif outline:
        outlines.write(_as_json(_polygons(outline)))
    return Instance(
        identifier(entry.get("id", "without an id")),
        identifier(entry["image_id"]),
        identifier(entry["category_id"]),
        box,
        bool(int(entry.get("iscrowd") or 0)),
        offset,
        outlines.tell() - offset,
        mask_size,
    )


def _as_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _polygons(outline: list[Any]) -> list[list[float]]:
    """The checked polygons, except those of under three points, which cover nothing.

    pycocotools would misread those.
    """
    polygons = []
    for polygon in outline if isinstance(outline[0], list) else [outline]:
        points = np.asarray(polygon, float)
        if points.ndim != 1 or points.size % 2 or not (abs(points) < _MAX_COORDINATE).all():
            raise ValueError("its segmentation is not a list of polygons [x1, y1, x2, y2, ...]")
        if points.size >= 6:
            polygons.append(points.tolist())
    return polygons


def _runs(counts: Any, size: tuple[int, ...]) -> list[int]:
    """A mask's run lengths. They must fill the mask, or pycocotools would never return."""
    runs = _unpacked(counts) if isinstance(counts, str) else list(map(int, counts))
    if len(size) != 2 or sum(runs) != math.prod(size) or min(runs) < 0:
        raise ValueError(f"the runs of its mask do not fill its size {list(size)}")
    return runs


def _unpacked(text: str) -> list[int]:
    """Decodes COCO's compressed run lengths.

    Each character holds five bits, lowest first. From the fourth run on, the value is a signed
    difference from the run two before.
    """
    runs: list[int] = []
    value = bits = 0
    for code in (ord(character) - ord("0") for character in text):
        value, bits = value | (code & 0x1F) << bits, bits + 5
        if not 0 <= code < 64 or bits > 64:
            raise ValueError("the counts of its mask are not in COCO's encoding")
        if not code & 0x20:
            value -= (1 << bits) if code & 0x10 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = bits = 0
    return runs
