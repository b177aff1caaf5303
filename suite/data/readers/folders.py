"""Class folders, as ImageNet and Imagenette are kept: SPLIT/CLASS/FILE."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.data.files.tree import list_names, read_files
from suite.data.image.pack import Facts, ImageFile, write_files

_SPLIT_FOLDERS = ("train", "training", "val", "valid", "validation", "test", "testing")
# Any other file in a class folder must decode, so that no image is skipped for its name.
_NOT_IMAGES = (".txt", ".csv", ".json", ".xml", ".md", ".db", ".ini", ".py", ".sh")


def read(source: Path, options: dict[str, Any], directory: Path, also_expected: str = "") -> Facts:
    """Writes the images in class folders into `directory`, and returns their facts.

    `also_expected` names another layout that the caller accepts, for the refusal to mention.
    """
    # Listing first settles which folder is for evaluation, and finds a bad layout in seconds.
    folders = _split_folders(source)
    if "train" not in folders.values():
        raise Refusal(
            f"{source} has no training images. It needs {also_expected}folders train/CLASS/FILE "
            "and val/CLASS/FILE; point dataset.path at the folder or archive that holds them."
        )

    def images() -> Iterator[ImageFile]:
        for name, content in read_files(source, lambda name: _locate(name)[0] in folders):
            folder, class_name = _locate(name)
            yield ImageFile(folders[folder], class_name, name, content)

    return write_files(directory, images())


def _locate(name: str) -> tuple[str, str]:
    """The split folder and the class of a file; empty where it has none."""
    parts = name.split("/")
    if not name.lower().endswith(_NOT_IMAGES):
        for depth, part in enumerate(parts[:-1]):
            is_wrapper = parts[depth + 1].lower() in _SPLIT_FOLDERS and depth + 3 < len(parts)
            if part.lower() in _SPLIT_FOLDERS and not is_wrapper:
                has_class = depth + 2 < len(parts)
                return "/".join(parts[: depth + 1]), parts[depth + 1] if has_class else ""
    return "", ""


def _split_folders(source: Path) -> dict[str, str]:
    """Maps the folders to read to `train` or `eval`. Validation is preferred to test images."""
    unsorted: dict[str, str | None] = {}  # by folder: a file that lies in no class folder

    for name in list_names(source, lambda name: _locate(name)[0]):
        folder, class_name = _locate(name)
        unsorted[folder] = unsorted.get(folder) or (None if class_name else name)

    def named(prefix: str) -> list[str]:
        return [f for f in sorted(unsorted) if f.rpartition("/")[2].lower().startswith(prefix)]

    chosen = {}
    for split, folders in (("train", named("train")), ("eval", named("val") or named("test"))):
        if len(folders) > 1:
            raise Refusal(f"{source} holds several sets ({', '.join(folders)}). Name one's folder.")
        for folder in folders:
            if stray := unsorted[folder]:
                raise Refusal(
                    f"{stray} is in no class folder. Arrange the images as {folder}/CLASS/FILE; "
                    "ImageNet's validation archive and per-class archives need that done once."
                )
            chosen[folder] = split
    return chosen
