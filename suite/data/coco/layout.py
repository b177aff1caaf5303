"""Finds the annotation files of a COCO-format set, and the image that each entry means."""

import re
from collections import defaultdict
from itertools import permutations, takewhile
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.text import some

_SPLIT_WORD = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
_OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_", "image_info_")


def annotation_files(source: Path, names: list[str], options: dict[str, Any]) -> dict[str, str]:
    """The annotation file of each split, chosen by its name unless an option names it.

    For `eval`, a validation file is preferred to a test file, and there may be neither.
    """
    found: dict[str, list[str]] = defaultdict(list)
    for name in names:
        if name.lower().endswith(".json") and not _last_part(name).startswith(_OTHER_TASKS):
            found[_split_word(name)].append(name)
    everything = [name for group in found.values() for name in group]
    candidates = {"train": found["train"] or found[""], "eval": found["val"] or found["test"]}
    chosen = {}
    for split, files in candidates.items():
        key = f"{split}_annotations"
        if given := options.get(key):
            files = [name for name in everything if _ends_with(name, str(given))]
            if not files:
                raise Refusal(f"dataset.{key}={given} is not a JSON file under {source}.")
        if len(files) > 1:
            raise Refusal(
                f"{source} holds several annotation files ({some(sorted(files))}). "
                f"Name one in dataset.{key}."
            )
        if files:
            chosen[split] = files[0]
    if "train" not in chosen:
        raise Refusal(
            f"{source} has no training annotations. It needs a COCO file with 'train' in its path, "
            "such as annotations/instances_train2017.json, or one named in dataset.train_annotations."
        )
    return chosen


class ImageFinder:
    """Matches each annotated `file_name` to one of the set's files.

    Tools disagree on what `file_name` is relative to, so the end of a path decides.
    """

    def __init__(self, names: list[str]) -> None:
        self._by_last_part: dict[str, list[str]] = defaultdict(list)
        self._found: dict[str, dict[str, str]] = defaultdict(dict)  # file -> image -> file_name
        for name in names:
            self._by_last_part[_last_part(name)].append(name)

    def find(self, file_name: str, annotation_file: str) -> str:
        """The one of `names` that `file_name` means. It never returns a path outside the set."""
        image = self._best(file_name, annotation_file)
        self._found[annotation_file][image] = file_name
        return image

    def check_none_is_borrowed(self) -> None:
        """Refuses a missing image that was matched to the other split's file of the same name.

        That happens where both splits number their images alike.
        """
        for (file, these), (_, others) in permutations(self._found.items(), 2):
            if not any(_is_of_split(image, file) for image in these):
                continue
            for image in sorted(these.keys() & others.keys()):
                if not _is_of_split(image, file) and not _split_word(these[image]):
                    raise _missing(these[image], file)

    def _best(self, file_name: str, annotation_file: str) -> str:
        wanted = file_name.replace("\\", "/")
        if not (namesakes := self._by_last_part.get(_last_part(wanted))):
            raise _missing(file_name, annotation_file)
        if len(namesakes) == 1:
            return namesakes[0]

        def fit(name: str) -> tuple[int, ...]:
            parts = name.split("/")
            return (
                _shared_start(parts[::-1], wanted.split("/")[::-1]),
                _is_of_split(name, annotation_file),
                _shared_start(parts, annotation_file.split("/")),
            )

        best, second, *_ = sorted(namesakes, key=fit, reverse=True)
        if fit(best) == fit(second):
            raise Refusal(
                f"The image {file_name} in {annotation_file} could be {best} or {second}. "
                "Put its folder in file_name, or remove one."
            )
        return best


def _missing(file_name: str, annotation_file: str) -> Refusal:
    return Refusal(
        f"{annotation_file} lists the image {file_name}, which is missing. Add it, or remove "
        "its entry. dataset.path must hold the images as well as the annotations."
    )


def _is_of_split(image: str, annotation_file: str) -> bool:
    return _split_word(image.rpartition("/")[0]) == _split_word(annotation_file)


def _shared_start(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _last_part(name: str) -> str:
    return name.rpartition("/")[2].lower()


def _split_word(name: str) -> str:
    """The last of train, val or test in a path: an outer folder may be named after all three."""
    return str(["", *_SPLIT_WORD.findall(name.lower())][-1])


def _ends_with(name: str, ending: str) -> bool:
    """Whether either path ends with the other: a user may give an absolute path or a short one."""
    name, ending = f"/{name}", "/" + ending.replace("\\", "/").removeprefix("./")
    return name.endswith(ending) or ending.endswith(name)
