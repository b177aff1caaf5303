"""Whatever `prepare` accepts loads by every route, and whatever is damaged is named there."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from suite.core.errors import Refusal
from suite.data.image.opening import inspect_image, open_rgb
from suite.data.splits import FileSplit
from suite.tasks.image_classification import ImageClassification
from suite.trainers.lightning import device_jpeg, feed
from tests.support.images import class_folders, picture
from tests.support.specs import staged_spec

CPU = torch.device("cpu")
GREY = 128


def saved(image, kind, **options):
    image.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def grey(mode, value=None, size=(40, 30)):
    if value is None:
        return Image.new("RGB", size, (GREY,) * 3).convert(mode)
    return Image.new(mode, size, value)


ODD = {
    "grey.jpg": saved(grey("L"), "JPEG"),
    "cmyk.jpg": saved(grey("CMYK"), "JPEG"),
    "progressive.jpg": saved(grey("RGB"), "JPEG", progressive=True),
    "stray bytes.jpg": saved(grey("RGB"), "JPEG").replace(b"\xff\xda", b"\0\0\xff\xda"),
    "appendix.jpg": saved(grey("RGB"), "JPEG") + b"a camera's notes",
    "png.JPEG": saved(grey("LA"), "PNG"),
    "webp.png": saved(grey("RGB"), "WEBP", lossless=True),
    "jpeg.gif": saved(grey("RGB"), "JPEG"),
    "big-endian.tif": saved(grey("I;16B", 0x8080), "TIFF"),
    "sixteen.pgm": saved(grey("I;16", 0x8080), "PPM"),
    "float.tif": saved(grey("F", GREY / 255 + 1e-4), "TIFF"),
    "one pixel.png": saved(grey("RGB", size=(1, 1)), "PNG"),
    "panorama.jpg": saved(grey("L", size=(40_000, 8)), "JPEG"),
}


def greys_seen(folder, feed_name, loader):
    """The darkest and the brightest value in a batch of all the training images."""
    count = len(list(folder.glob("train/*/*")))
    words = ("dataset=imagenette", f"dataset.path={folder}", f"dataset.feed={feed_name}")
    spec = staged_spec(*words, "recipe.image_size=16", f"batch_size={count}", "protocol=smoke")
    images = loader(ImageClassification(spec, loader, 1).training_selection(0))().images
    assert len(images) == count
    return [images.min().item(), images.max().item()]


def folder_of(root, files):
    (root / "train/cat").mkdir(parents=True)
    for name, content in files.items():
        (root / "train/cat" / name).write_bytes(content)
    return root


ROUTES = [("decoded", feed.HostLoader(CPU, 16)), ("jpeg", feed.HostLoader(CPU, 16))]
ROUTES += [("jpeg", feed.DeviceLoader(CPU, 16, 0))]
ROUTES[-1][1].decode_on_device()


@pytest.mark.parametrize(("feed_name", "loader"), ROUTES)
def test_odd_images_keep_their_shade_by_every_route(tmp_path, feed_name, loader):
    seen = greys_seen(folder_of(tmp_path / "set", ODD), feed_name, loader)
    assert seen == pytest.approx([GREY, GREY], abs=2)


@pytest.mark.slow
def test_a_photograph_of_200_megapixels_loads_by_every_route(tmp_path):
    files = {"huge.jpg": saved(grey("L", GREY, (16_320, 12_240)), "JPEG")}
    folder = folder_of(tmp_path / "set", files)
    for route in ROUTES:
        assert greys_seen(folder, *route) == pytest.approx([GREY, GREY], abs=2)


def test_a_huge_image_is_shrunk_before_it_reaches_the_device(tmp_path, monkeypatch):
    monkeypatch.setattr(device_jpeg, "MAX_DEVICE_PIXELS", 48 * 40 // 4)
    words = ("dataset=imagenette", f"dataset.path={class_folders(tmp_path / 'set')}")
    files = FileSplit(Path(staged_spec(*words, "dataset.feed=jpeg").data.directory), "train")
    assert device_jpeg._file_or_pixels(files, 0).shape == (3, 20, 24)


def test_an_image_past_the_limit_is_refused_by_its_header():
    content = picture().replace(struct.pack(">HH", 40, 48), struct.pack(">HH", 30_000, 30_000))
    with pytest.raises(Refusal, match=r"vast\.jpg has over 500,000,000 pixels"):
        inspect_image("vast.jpg", content)


JPEG = picture(size=(160, 120))
HALF = len(JPEG) // 2
DAMAGED = {
    "cut off": JPEG[:HALF],
    "cut off and closed": JPEG[:HALF] + b"\xff\xd9",
    "half downloaded": JPEG[:HALF] + bytes(4 * HALF),
    "a piece missing": JPEG[:HALF] + JPEG[HALF + HALF // 2 :],
    "cmyk": picture(size=(160, 120), mode="CMYK")[:HALF] + b"\xff\xd9",
    "png": picture(kind="PNG")[:-100],
    "a web page": b"<html>Not found</html>",
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_image_is_named_by_prepare(suite, tmp_path, damage):
    folder = class_folders(tmp_path / "set", per_class=1)
    (folder / "val/dog/bad.jpg").write_bytes(DAMAGED[damage])
    status, _, errors = suite("prepare", "dataset=imagenette", f"dataset.path={folder}")
    assert status == 2
    assert "val/dog/bad.jpg cannot be decoded" in errors


@given(st.sampled_from(sorted(ODD)), st.floats(0, 1), st.integers(0, 255))
def test_a_changed_byte_is_refused_or_leaves_a_file_that_opens(name, place, value):
    content = bytearray(ODD[name])
    content[int(place * (len(content) - 1))] = value
    try:
        size, _ = inspect_image(name, bytes(content))
    except Refusal:
        return
    assert np.shape(open_rgb(bytes(content))) == (size[1], size[0], 3)
