import numpy as np
import pytest
import torch

from suite.tasks.image_classification import ImageClassification
from suite.trainers.lightning.augment import Augment
from suite.trainers.lightning.feed import DeviceLoader, HostLoader
from tests.support.images import class_folders
from tests.support.specs import staged_spec

CPU = torch.device("cpu")


@pytest.mark.parametrize("feed", ["decoded", "jpeg"])
@pytest.mark.parametrize("loader", [HostLoader(CPU, 32), DeviceLoader(CPU, 32, 1e9)])
def test_each_training_image_loses_one_square_and_no_evaluation_image_does(tmp_path, feed, loader):
    words = ("model=resnet9", f"dataset.path={class_folders(tmp_path / 'set')}", "batch_size=6")
    spec = staged_spec(*words, f"dataset.feed={feed}", "tuning.jpeg_route=device")
    loader.prepare(spec, [task := ImageClassification(spec, loader, 1)])
    batch, augment = loader(task.training_selection(0))(), Augment(32, torch.channels_last)
    expected = augment(batch.images, batch.boxes)
    corners = batch.holes[:, :2].int().tolist()
    for image, (top, left) in zip(expected, corners, strict=True):
        image[:, top : top + 8, left : left + 8] = 0
    assert torch.equal(augment(batch.images, batch.boxes, batch.holes), expected)
    assert len(np.unique(corners, axis=0)) > 3
    assert 0 <= np.min(corners) <= np.max(corners) <= 24
    assert task.throwaway_batch(training=True)().holes.shape == batch.holes.shape
    assert next(task.eval_batches())().holes is None
