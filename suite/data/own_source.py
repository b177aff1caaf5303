"""Reads a user's Python data source into the cache, once, in a process of its own."""

import inspect
import io
import random
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image

from suite.core.child import call_in_child
from suite.core.errors import Refusal
from suite.core.guardian import temporary_folder
from suite.core.imports import import_from, load
from suite.core.own import refusing_faults
from suite.core.spec import Dataset, PreparedData, TrialSpec
from suite.data import own_arrays
from suite.data.image import pack
from suite.data.image.pack import Facts
from suite.data.splits import SPLITS, Array
from suite.data.text.readers import plain

Samples = Iterable[tuple[str, Any]]  # each with its split
_HOLD_OUT_ONE_IN = 5


def read_in_child(dataset: Dataset, source: Path | None, directory: Path) -> Facts:
    """Runs a user's reader in a child process, and returns its facts.

    The user's code may import a framework, which the supervisor must not.
    """
    assert dataset.code
    with temporary_folder() as scratch:
        folders = dataset.code.import_folders(scratch)
        where = (source and str(source), str(directory))
        return dict(
            call_in_child(f"{__name__}:_read", folders, dataset.reader, dataset.options, *where)
        )


def _read(folders: list[str], reader: str, options: Facts, source: str | None, to: str) -> Facts:
    import_from(folders)
    with refusing_faults(Refusal, f"Cannot read {options.get('samples', reader)}"):
        return dict(load(reader)(source and Path(source), options, Path(to)))


def prepare_for_own_task(spec: TrialSpec) -> PreparedData:
    """Imports and calls the `prepare` function of a user's own task, in this process."""
    assert spec.model.code
    path = spec.model.options["prepare"]
    with temporary_folder() as scratch, refusing_faults(Refusal, f"{path} fails"):
        import_from(spec.model.code.import_folders(scratch))
        data: PreparedData = load(path)(spec)
    return data


def read(source: Path | None, options: Facts, directory: Path) -> Facts:
    """Stores the arrays, text or images of the source that a data set names as `samples`."""
    samples = _samples(source, options)
    if options["kind"] == "arrays":
        pairs = ((split, *map(_array, _pair(sample))) for split, sample in samples)
        return own_arrays.write(directory, pairs)  # type: ignore[arg-type]
    if options["kind"] == "text":
        return _write_text(directory, samples)
    return pack.write_files(directory, _image_files(samples))


def _samples(source: Path | None, options: Facts) -> Iterator[tuple[str, Any]]:
    make = load(options["samples"])
    parameters = inspect.signature(make).parameters
    if source and not parameters.keys() & {"path", "root"}:
        raise Refusal(
            f"{options['samples']} takes no path. Add that argument, or leave dataset.path out."
        )

    def made(split: str) -> Iterator[Any]:
        offered = {"split": split, "train": split == "train"}
        offered |= dict.fromkeys(("path", "root"), str(source)) if source else {}
        given = {name: value for name, value in offered.items() if name in parameters}
        return _each(make(**given | options.get("arguments", {})))

    random.seed(0)  # two machines must get the same data
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)
    if (parameters.keys() - options.get("arguments", {}).keys()) & {"split", "train"}:
        yield from ((split, sample) for split in SPLITS for sample in made(split))
        return
    for number, sample in enumerate(made("train")):
        # A hash decides, since every fifth sample could be of one class if the labels cycle.
        is_held_out = zlib.crc32(str(number).encode()) % _HOLD_OUT_ONE_IN == 0
        yield "eval" if is_held_out else "train", sample


def _each(made: Any) -> Iterator[Any]:
    if isinstance(made, tuple) and len(made) == 2 and all(hasattr(a, "shape") for a in made):
        return zip(*map(_array, made), strict=True)  # all inputs, and all targets
    if isinstance(made, str):
        return iter(made.splitlines())
    if not hasattr(made, "__iter__") and hasattr(made, "__len__"):
        return (made[number] for number in range(len(made)))
    return iter(cast(Iterable[Any], made))


def _pair(sample: Any) -> tuple[Any, Any]:
    values = tuple(sample.values()) if isinstance(sample, Mapping) else sample
    if not isinstance(values, tuple | list) or len(values) != 2:
        raise Refusal(
            f"A sample is a {type(sample).__name__}. Give pairs: an input, and its target."
        )
    return values[0], values[1]


def _array(value: Any) -> Array:
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def _image_files(samples: Samples) -> Iterator[pack.ImageFile]:
    for number, (split, sample) in enumerate(samples):
        image, label = _pair(sample)
        if not isinstance(label, str):
            whole = _array(label)
            if whole.size != 1 or whole.item() != int(whole.item()) or whole.item() < 0:
                raise Refusal(
                    f"Sample {number:,} has the label {whole}. Give a class's number or name."
                )
            label = f"{int(whole.item()):09}"  # classes are numbered in the order of their names
        yield pack.ImageFile(split, label, f"sample {number:012}", _encoded(image, number))


def _encoded(image: Any, number: int) -> bytes:
    if isinstance(image, bytes):
        return image
    if isinstance(image, str | PathLike):
        return Path(image).read_bytes()
    if not isinstance(image, Image.Image):
        image = Image.fromarray(_pixels(_array(image), number))
    content = io.BytesIO()
    image.convert("RGB").save(content, "PNG", compress_level=1)
    return content.getvalue()


def _pixels(array: Array, number: int) -> Array:
    if array.ndim == 3 and array.shape[0] in (1, 3) and array.shape[2] not in (1, 3):
        array = array.transpose(1, 2, 0)
    scale = 255 if array.dtype.kind in "fb" else 1
    is_image = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
    if not is_image or not 0 <= array.min() <= array.max() <= 255 / scale:
        raise Refusal(
            f"Sample {number:,} is {array.dtype} of shape {array.shape}, from {array.min():g} to "
            f"{array.max():g}. Give images of 0 to 255, or floats of 0 to 1: the suite normalises them."
        )
    pixels: Array = np.rint(array * scale).astype(np.uint8)
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def _write_text(directory: Path, samples: Samples) -> Facts:
    with tempfile.TemporaryDirectory(dir=directory) as folder:
        train, valid = (Path(folder, name) for name in ("train.txt", "valid.txt"))
        with train.open("wb") as training, valid.open("wb") as held_out:
            for split, text in samples:
                if not isinstance(text, str):
                    raise Refusal(f"A sample is a {type(text).__name__}. Give text as strings.")
                (training if split == "train" else held_out).write(
                    f"{text.rstrip(chr(10))}\n".encode()
                )
        if not valid.stat().st_size:
            valid.unlink()
        return plain(Path(folder), {}, directory)
