import io

import numpy as np
from PIL import Image


def picture(seed=0, size=(48, 40), mode="RGB", kind="JPEG"):
    """A smooth random picture, as a file's bytes."""
    noise = np.random.default_rng(seed).integers(256, size=(4, 5, 3), dtype=np.uint8)
    image = Image.fromarray(noise).resize(size, Image.Resampling.BICUBIC).convert(mode)
    image.save(content := io.BytesIO(), kind, quality=95)
    return content.getvalue()


def class_folders(
    root, per_class=3, splits=("train", "val"), classes=("cat", "dog"), size=(48, 40)
):
    seed = 0
    for split in splits:
        for name in classes:
            (root / split / name).mkdir(parents=True)
            for number in range(per_class):
                (root / split / name / f"{number}.jpg").write_bytes(picture(seed := seed + 1, size))
    return root


def idx_bytes(array):
    return (
        bytes([0, 0, 8, array.ndim])
        + np.array(array.shape, ">u4").tobytes()
        + array.astype(np.uint8).tobytes()
    )
