import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats
from torchvision.transforms import RandomResizedCrop

from suite.core.spec import Recipe
from suite.data.image.crops import evaluation_boxes, training_boxes
from suite.data.image.jpeg import decode_crops
from suite.data.image.opening import open_rgb
from suite.data.image.random_files import RandomFiles
from suite.data.order import batch_rows
from suite.data.splits import INDEX, FileSplit
from suite.tasks.image_classification import (
    PIXEL_MEAN,
    PIXEL_STD,
    ImageClassification,
    Selection,
    load_on_host,
)
from suite.trainers.lightning.augment import Augment
from suite.trainers.lightning.feed import DeviceLoader, HostLoader
from tests.support.images import class_folders, picture
from tests.support.specs import staged_spec

SIZE = 28
CPU = torch.device("cpu")


def index_of(count, height, width):
    index = np.zeros(count, INDEX)
    index["height"], index["width"] = height, width
    return index


def pixels_of(batch, size=SIZE):
    """What the network sees, back on the scale of 0 to 255."""
    normalised = Augment(size, torch.channels_last)(batch.images, batch.boxes)
    return normalised.permute(0, 2, 3, 1).numpy() * PIXEL_STD + PIXEL_MEAN


@given(st.integers(1, 50), st.integers(1, 70), st.integers(0, 9))
def test_every_epoch_holds_each_sample_once_at_any_batch_size(samples, batch_size, seed):
    steps = range(3 * samples // batch_size + 1)
    stream = np.concatenate([batch_rows(seed, samples, batch_size, step) for step in steps])
    assert len(stream) == len(steps) * batch_size
    assert (np.sort(stream[: 3 * samples].reshape(3, -1)) == np.arange(samples)).all()
    assert stream[: 3 * samples].tolist() == batch_rows(seed, samples, 3 * samples, 0).tolist()


def test_seeds_and_epochs_have_their_own_orders():
    orders = {tuple(batch_rows(seed, 50, 50, epoch)) for seed in (0, 1) for epoch in (0, 1)}
    assert len(orders) == 4


@pytest.mark.parametrize(("height", "width"), [(375, 500), (900, 120)])
def test_crops_have_torchvisions_distribution(height, width):
    torch.manual_seed(0)
    image = torch.empty(1, height, width)
    theirs = np.array(
        [RandomResizedCrop.get_params(image, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(2000)]
    )
    recipe = Recipe(224, 1, 1, 1, crop="resized")
    boxes = np.round(
        training_boxes(recipe, index_of(20_000, height, width), np.random.default_rng(0))
        * [height, width, height, width]
    )
    ours = np.column_stack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    assert min(stats.ks_2samp(ours[:, i], theirs[:, i]).pvalue for i in range(4)) > 0.005


def test_evaluation_takes_the_central_224_of_256():
    (box,) = evaluation_boxes(Recipe(224, 1, 1, 1, eval_crop=0.875), index_of(1, 256, 512))
    assert (box * [256, 512, 256, 512]).tolist() == pytest.approx([16, 144, 240, 368])


def test_a_shift_is_exactly_pad_crop_and_flip():
    images = np.random.default_rng(0).integers(256, size=(64, 32, 32, 3), dtype=np.uint8)
    recipe = Recipe(32, 1, 1, 1, crop="shift", shift_px=4, flip=True)
    boxes = training_boxes(recipe, index_of(64, 32, 32), np.random.default_rng(0))
    seen = Augment(32, torch.contiguous_format)(torch.from_numpy(images), torch.from_numpy(boxes))
    seen = seen.permute(0, 2, 3, 1).numpy() * PIXEL_STD + PIXEL_MEAN
    mirrored = boxes[:, 1] > boxes[:, 3]
    assert 20 < mirrored.sum() < 44
    assert set(np.round(boxes[:, 0] * 32)) == set(range(-4, 5))
    for image, box, flip, actual in zip(images, boxes, mirrored, seen, strict=True):
        top, left = round(box[0] * 32) + 4, round(min(box[1], box[3]) * 32) + 4
        expected = np.pad(image, ((4, 4), (4, 4), (0, 0)))[top : top + 32, left : left + 32]
        assert actual == pytest.approx(expected[:, ::-1] if flip else expected, abs=0.01)


@pytest.fixture
def odd_images(tmp_path):
    folder = class_folders(tmp_path / "set", size=(160, 120))
    odd = {
        "grey.jpg": ("L", "JPEG"),
        "cmyk.jpg": ("CMYK", "JPEG"),
        "png.JPEG": ("RGBA", "PNG"),
        "gif": ("P", "GIF"),
    }
    for name, (mode, kind) in odd.items():
        (folder / "train/cat" / name).write_bytes(picture(50, (150, 170), mode, kind))
    (folder / "train/dog/huge.jpg").write_bytes(picture(51, (2400, 1600)))
    return (
        "dataset=imagenette",
        f"dataset.path={folder}",
        f"recipe.image_size={SIZE}",
        "batch_size=11",
    )


@pytest.mark.parametrize("feed", ["decoded", "jpeg"])
@pytest.mark.parametrize("on_device", [False, True])
def test_every_route_shows_the_crop_that_pillow_cuts_from_the_file(odd_images, feed, on_device):
    """The device routes are the GPU's; here they run with the CPU as their device."""
    files = FileSplit(Path(staged_spec(*odd_images, "dataset.feed=jpeg").data.directory), "train")
    loader = (
        DeviceLoader(CPU, SIZE, resident_limit_bytes=1e9) if on_device else HostLoader(CPU, SIZE)
    )
    spec = staged_spec(*odd_images, f"dataset.feed={feed}", "tuning.jpeg_route=device")
    loader.prepare(spec, [task := ImageClassification(spec, loader, 1)])
    selection = task.training_selection(3)
    batch = loader(selection)()
    assert batch.labels.tolist() == files.index["label"][selection.rows].tolist()
    for row, (top, left, bottom, right), actual in zip(
        selection.rows, selection.boxes, pixels_of(batch), strict=True
    ):
        image = Image.open(io.BytesIO(files.read(row))).convert("RGB")
        region = np.array([min(left, right), top, max(left, right), bottom]) * (image.size * 2)
        expected = np.asarray(
            image.crop(tuple(region.round())).resize((SIZE, SIZE), Image.Resampling.BILINEAR)
        )
        assert np.abs(actual - (expected[:, ::-1] if left > right else expected)).mean() < 6


def test_batches_that_meet_at_the_devices_decoder_all_take_that_route(odd_images):
    (loader := DeviceLoader(CPU, SIZE, resident_limit_bytes=0)).decode_on_device()
    task = ImageClassification(staged_spec(*odd_images, "dataset.feed=jpeg"), loader, 1)
    selection = task.training_selection(0)
    alone = loader(selection)().images
    assert alone.shape == (11, SIZE, SIZE, 3)
    assert not torch.equal(alone, HostLoader(CPU, SIZE)(selection)().images)
    with ThreadPoolExecutor(4) as pool:
        assert all(torch.equal(each().images, alone) for each in pool.map(loader, [selection] * 4))


@pytest.mark.parametrize("shape", [(36, 36), (52, 40), (54, 72), (100, 90), (600, 500)])
def test_the_jpeg_feed_shrinks_fine_detail_as_torchvision_does(shape):
    files = RandomFiles(max(shape), classes=1, seed=0)
    height, width = shape
    box = np.array([[0, 0, height / max(shape), width / max(shape)]])
    image = open_rgb(files.read(0)).crop((0, 0, width, height))
    expected = np.asarray(image.resize((SIZE, SIZE), Image.Resampling.BILINEAR), float)
    smooth = load_on_host(Selection(files, np.array([0]), box, np.array([0])), SIZE).images[0]
    aliased = decode_crops(files, np.array([0]), box, SIZE)[0]
    assert np.abs(smooth - expected).mean() < 0.8 * np.abs(aliased - expected).mean()
    # Brightness alone: a JPEG keeps its colour at half the size, which a reduced decoding shows.
    luma = np.array([0.299, 0.587, 0.114])
    assert (smooth @ luma).std() == pytest.approx((expected @ luma).std(), rel=0.15)


def test_sixteen_bit_images_are_scaled_not_clipped():
    Image.fromarray(np.full((4, 4), 0x8080, np.uint16)).save(content := io.BytesIO(), "PNG")
    assert open_rgb(content.getvalue()).getpixel((0, 0)) == (128, 128, 128)


def test_evaluation_counts_each_sample_once_despite_padding():
    task = ImageClassification(staged_spec("batch_size=100"), lambda s: load_on_host(s, 32), 1)
    predictions = [batch.labels.copy() for batch in task.eval_batches()]
    assert [len(batch) for batch in predictions] == [100] * 4
    predictions[0][:36] = -1
    assert task.score(predictions) == (0.9, 360)
