from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.data.image.patches import OUTSIDE, tile, training_patch
from suite.data.prepare_masks import unet_margin
from suite.tasks.segmentation import Segmentation, dice_by_class
from tests.support.specs import staged_spec


def output_side(side, depth):
    """Layer by layer; None where a pooling meets an odd side, or nothing is left."""
    for _ in range(depth):
        if side <= 4 or side % 2:
            return None
        side = (side - 4) // 2
    for _ in range(depth):
        side = 2 * (side - 4)
    return side - 4 if side > 4 else None


@given(st.integers(4, 700), st.integers(1, 4))
def test_the_margin_is_what_the_layers_lose(side, depth):
    if expected := output_side(side, depth):
        assert side - 2 * unet_margin(side, depth) == expected
    else:
        with pytest.raises(Refusal, match=r"Choose \d+ or \d+") as refusal:
            unet_margin(side, depth)
        assert output_side(int(str(refusal.value).split()[-3]), depth)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 29), st.integers(0, 29))
def test_a_tile_is_cut_from_the_mirrored_image(height, width, top, left):
    top, left = top % height, left % width
    image = np.random.default_rng(0).integers(256, size=(height, width), dtype=np.uint8)
    pixels, mask = tile(image, image % 2, 24, 8, top, left)
    assert np.array_equal(pixels, np.pad(image, (8, 24), "reflect")[top:, left:][:24, :24])
    padded = np.pad(image % 2, (0, 8), constant_values=OUTSIDE)
    assert np.array_equal(mask, padded[top:, left:][:8, :8])


@pytest.mark.parametrize("shape", [(40, 50), (700, 900)])
def test_image_and_mask_are_moved_alike_and_never_twice_the_same(shape):
    rows, columns = np.indices(shape)
    mask = ((rows // 13 + columns // 17) % 2).astype(np.uint8)
    patches = [
        training_patch(mask * 255, mask, 100, 20, 10, np.random.default_rng(seed))
        for seed in range(20)
    ]
    assert len({image.tobytes() for image, _ in patches}) == 20
    for image, moved in patches:
        assert 0.3 < moved.mean() < 0.7
        assert np.mean((image[20:-20, 20:-20] > 128) == moved) > 0.93


def test_patches_reach_every_corner():
    mask = np.zeros((200, 300), np.uint8)
    for number, corner in enumerate([(0, 0), (0, -1), (-1, 0), (-1, -1)], start=1):
        mask[corner] = number
    draws = map(np.random.default_rng, range(1000))
    seen = {int(training_patch(mask, mask, 100, 20, 0, draw)[1].max()) for draw in draws}
    assert seen == {0, 1, 2, 3, 4}


def test_dice_by_hand():
    assert dice_by_class(np.array([[3, 1], [2, 4]])).tolist() == [6 / 9, 8 / 11]
    assert dice_by_class(np.array([[5, 0], [0, 0]])).tolist() == [1, 1]


@pytest.fixture
def isbi(real_data):
    words = ("model=unet2d_small", f"dataset.path={real_data / 'isbi2012'}")
    return staged_spec(*words, "recipe.image_size=240", "batch_size=8")


def score_of(task, predict):
    """Also gives the number of pixels that were counted."""
    outputs = []
    for batch in task.eval_batches():
        cells = (2 * batch["masks"] + predict(batch["masks"])).reshape(len(batch["masks"]), -1)
        counts = [np.bincount(row, minlength=4)[:4].reshape(2, 2) for row in cells]
        outputs.append({"confusion": np.array(counts)})
    return task.score(outputs), sum(output["confusion"].sum() for output in outputs)


def test_tiles_count_each_pixel_once_and_calling_everything_a_cell_scores_low(isbi):
    task = Segmentation(isbi, lambda arrays: arrays, 1)
    truth, pixels = score_of(task, lambda masks: masks == 1)
    assert (truth.quality, truth.samples, pixels) == (1, 6, 6 * 512 * 512)
    all_cell, _ = score_of(task, lambda masks: 1)
    assert all_cell.others["dice_foreground"] == pytest.approx(0.89, abs=0.005)
    assert all_cell.quality == pytest.approx(0.445, abs=0.005)


def test_two_ranks_train_on_the_halves_of_one_ranks_batch(isbi, monkeypatch):
    whole = Segmentation(isbi, None, 1).training_batch(5)
    monkeypatch.setattr("suite.data.order.process_number", lambda: 1)
    half = Segmentation(replace(isbi, devices=2), None, 1).training_batch(5)
    assert all(np.array_equal(half[name], whole[name][4:]) for name in whole)
