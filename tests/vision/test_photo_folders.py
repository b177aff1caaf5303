"""Image folders as a NAS, Windows or a phone leaves them."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from suite.core.spec import Dataset
from suite.data.coco.split import CocoSplit
from suite.data.image.jpeg import decode_resized
from suite.data.image.opening import pages
from suite.data.originals import read_original
from suite.data.splits import FileSplit
from tests.support.coco import SIZES, coco_set, scene
from tests.support.images import class_folders, picture

SIDE_FILES = (
    "train/@eaDir/cat/SYNOFILE_THUMB_S.jpg",
    "train/cat/@eaDir/0.jpg/SYNOFILE_THUMB_S.jpg",
    "train/cat/.@__thumb/s1000.jpg",
    "train/#recycle/deleted.jpg",
    "train/$RECYCLE.BIN/deleted.jpg",
    "train/cat/0.jpg:Zone.Identifier",
    "train/cat/0.AAE",
    "train/cat/0.jpg.xmp",
)
# What undoes each orientation is that orientation itself, but for the two quarter turns.
UNDOING = {6: 8, 8: 6}


def read(path, reader="folders"):
    module = "coco.reader" if reader == "coco" else f"readers.{reader}"
    return read_original(Dataset("mine", f"suite.data.{module}:read", str(path)))


def as_a_camera_saves(pixels, orientation, kind="JPEG"):
    image = Image.fromarray(pixels)
    image.getexif()[0x0112] = UNDOING.get(orientation, orientation)
    exif, content = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    ImageOps.exif_transpose(image).save(content, kind, exif=exif, quality=95)
    return content.getvalue()


def test_side_files_are_no_data_in_a_folder_or_an_archive(tmp_path):
    clean = read(class_folders(tmp_path / "clean"))[1]
    root = class_folders(tmp_path / "nas")
    for name in SIDE_FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(picture() if name.endswith("jpg") else b"no image")
    for path in (root, shutil.make_archive("nas", "tar", root)):
        data = read(path)[1]
        assert (data.train_samples, data.fingerprint) == (6, clean.fingerprint)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", [2, 3, 6, 7])
def test_every_reader_shows_a_photograph_upright(tmp_path, orientation, kind):
    pixels = scene([0, 1], SIZES[1])[0]
    content = as_a_camera_saves(pixels, orientation, kind)
    (class_folders(tmp_path / "classes", 1) / "train/cat/0.jpg").write_bytes(content)
    (coco_set(tmp_path / "coco") / "train2017/1.png").write_bytes(content)
    classes = FileSplit(read(tmp_path / "classes")[0].directory, "train")
    coco = CocoSplit(read(tmp_path / "coco", "coco")[0].directory, "train")
    (page,) = pages("0.jpg", content, np.asarray)
    assert tuple(classes.index[0][["height", "width"]]) == (90, 60)
    for seen in (decode_resized(classes, 0, 90, 60), decode_resized(coco, 1, 90, 60), page):
        assert np.abs(seen - pixels.astype(float)).mean() < 6


def test_a_photograph_stays_as_stored_if_it_was_annotated_so(tmp_path):
    pixels, exif = scene([0, 1], SIZES[1])[0], Image.Exif()
    exif[0x0112] = 6
    path = coco_set(tmp_path / "coco") / "train2017/1.png"
    Image.fromarray(pixels).save(path, "JPEG", exif=exif, quality=95)
    coco = CocoSplit(read(tmp_path / "coco", "coco")[0].directory, "train")
    assert np.abs(decode_resized(coco, 1, 90, 60) - pixels.astype(float)).mean() < 4
