import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from suite.core.errors import Refusal
from suite.data.image.masks import MaskSplit
from tests.support.specs import staged_spec

IMAGES = np.random.default_rng(0).integers(256, size=(11, 48, 64), dtype=np.uint8)
MASKS = np.stack([np.tile(np.arange(64) > 10 + 3 * n, (48, 1)) for n in range(11)]).astype(np.uint8)


def save(path, pixels, convert=lambda image: image):
    path.parent.mkdir(parents=True, exist_ok=True)
    convert(Image.fromarray(pixels)).save(path)


def files(root, image="images/{}.png", mask="masks/{}.png", draw=lambda m: m * 255, rows=range(11)):
    for row in rows:
        save(root / image.format(row), IMAGES[row])
        drawn = draw(MASKS[row])
        save(root / mask.format(row), np.asarray(drawn))
        if isinstance(drawn, Image.Image):
            drawn.save(root / mask.format(row))
    return root


def stacks(root, prefix="train"):
    root.mkdir(exist_ok=True)
    for name, pages in (("volume", IMAGES), ("labels", MASKS * 255)):
        first, *rest = map(Image.fromarray, pages)
        first.save(root / f"{prefix}-{name}.tif", save_all=True, append_images=rest)
    return root


def prepared(path, *overrides):
    words = ("model=unet2d_small", "dataset=masks", f"dataset.path={path}", "protocol=smoke")
    return staged_spec(*words, *overrides).data


def contents(data, split):
    opened = MaskSplit(Path(data.directory), split)
    return np.array([opened.open(row) for row in range(len(opened.index))]).swapaxes(0, 1)


def with_palette(mask):
    image = Image.fromarray(1 - mask)
    image.putpalette([128, 0, 0, 0, 0, 0])
    return image


def test_a_stack_holds_out_its_last_slices_as_one_block(tmp_path):
    data = prepared(stacks(tmp_path / "set"))
    assert np.array_equal(contents(data, "train"), [IMAGES[:9], MASKS[:9]])
    assert np.array_equal(contents(data, "eval"), [IMAGES[9:], MASKS[9:]])


def test_every_way_to_save_the_set_gives_the_same_set(tmp_path):
    cluttered = files(
        tmp_path / "cluttered/cell-segmentation", "train/image/{}.png", "train/label/{}.png"
    )
    save(cluttered / "test/0.png", IMAGES[0])
    (cluttered / "README.txt").write_text("notes")
    (cluttered / "train/image/._0.png").write_text("left by a Mac")
    split = files(tmp_path / "split", "images/val/{}.png", "masks/val/{}.png", rows=(9, 10))
    forms = [
        files(tmp_path / "plain"),
        files(tmp_path / "suffixed", "s{}.TIF", "s{}_mask.png"),
        files(tmp_path / "capitals", "Images/Slice {}.bmp", "Ground Truth/slice_{}.gif"),
        files(tmp_path / "ones", draw=lambda mask: mask),
        files(tmp_path / "bits", draw=lambda mask: mask > 0),
        files(tmp_path / "sixteen", draw=lambda mask: mask.astype(np.uint16)),
        files(tmp_path / "blue", draw=lambda mask: mask[..., None] * np.uint8([0, 0, 1])),
        files(tmp_path / "palette", draw=with_palette),
        files(tmp_path / "lossy", mask="masks/{}.jpg"),
        files(split, "images/train/{}.png", "masks/train/{}.png", rows=range(9)),
        cluttered.parent,
        *(
            shutil.make_archive(tmp_path / "packed", kind, cluttered.parent)
            for kind in ("zip", "tar")
        ),
    ]
    expected = prepared(stacks(tmp_path / "stacks")).fingerprint
    assert [form for form in forms if prepared(form).fingerprint != expected] == []


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda root: (root / "masks/3.png").unlink(), "images/3.png has no mask"),
        (lambda root: (root / "images/3.png").unlink(), "masks/3.png has no image"),
        (lambda root: shutil.rmtree(root / "masks"), "has no training masks"),
        (lambda root: cut_off(root / "images/3.png"), "images/3.png cannot be decoded"),
        (lambda root: cut_off(stacks(root) / "train-labels.tif"), "train-labels.tif"),
        (lambda root: save(root / "images/3.jpg", IMAGES[3]), "3.jpg and images/3.png claim"),
        (lambda root: save(root / "masks/3.png", MASKS[3, :9]), "64 x 48 px, but .* 64 x 9 px"),
        (lambda root: save(root / "masks/3.png", MASKS[3] + MASKS[4]), "3.png has 2 shades"),
        (lambda root: save(root / "masks/3.png", IMAGES[3]), "3.png has 255 shades"),
        (
            lambda root: save(
                root / "masks/3.png", np.dstack([MASKS[3] - MASKS[4], MASKS[4], 0 * MASKS[3]])
            ),
            "3.png has 2 shades",
        ),
        (lambda root: files(root, draw=lambda mask: 0 * mask), "only one class"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(tmp_path, fault, message):
    fault(root := files(tmp_path / "set"))
    with pytest.raises(Refusal, match=message):
        prepared(root)


def test_isbi_holds_out_training_slices_even_from_a_copy_with_test_stacks(tmp_path):
    root = stacks(stacks(tmp_path / "set"), "test")
    assert prepared(root).eval_samples == 11
    assert prepared(root, "dataset=isbi2012").eval_samples == 2


def test_the_real_slices(real_data):
    data = prepared(real_data / "isbi2012", "dataset=isbi2012")
    assert (data.train_samples, data.eval_samples, data.caveats) == (24, 6, {})
    assert contents(data, "train")[1].mean() == pytest.approx(0.78, abs=0.02)
