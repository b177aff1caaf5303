"""Generated JPEG files in class folders, with Imagenette's counts and usual size."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLASSES = 10
_TEXTURES = 64


def write_images(folder: Path, counts: dict[str, int], size: tuple[int, int]) -> Path:
    """Fills `folder` unless it exists. `counts` is by split, and `size` is width and height.

    Each image is a piece of smooth noise under its class's tint, so that a network can learn it.
    """
    if folder.exists():
        return folder
    import numpy as np
    from PIL import Image

    width, height = size
    generator = np.random.default_rng(0)
    noise = generator.integers(256, size=(_TEXTURES, height // 2, width // 2, 3), dtype=np.uint8)
    textures = [Image.fromarray(each).resize((2 * width, 2 * height)) for each in noise]
    tints = [Image.new("HSV", size, (256 * n // CLASSES, 255, 255)) for n in range(CLASSES)]
    tints = [tint.convert("RGB") for tint in tints]
    unfinished = folder.with_name(f"{folder.name}.unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)

    def write(split: str, number: int, texture: int, left: int, top: int) -> None:
        label = number % CLASSES
        piece = textures[texture].crop((left, top, left + width, top + height))
        path = unfinished / split / f"class{label}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.blend(piece, tints[label], 0.4).save(path, quality=85)

    with ThreadPoolExecutor() as pool:
        written = [
            pool.submit(write, split, number, *generator.integers([_TEXTURES, *size]).tolist())
            for split, count in counts.items()
            for number in range(count)
        ]
        for future in written:
            future.result()
    return unfinished.rename(folder)
