"""An image set in the form that its feed reads: decoded squares, or the original files."""

import sys
from dataclasses import replace
from pathlib import Path

from suite.core.errors import Refusal
from suite.core.spec import Dataset, PreparedData
from suite.core.text import note
from suite.data import cache
from suite.data.image import pack
from suite.data.originals import read_original, synthetic_data

# Fixed, not taken from the machine: two machines must choose the same feed to be comparable.
MAX_DECODED_BYTES = 4 * 2**30
_STORED_SIDE_PER_INPUT_SIDE = 256 / 224


def prepare(dataset: Dataset, image_size: int) -> PreparedData:
    """Prepares an image set in the cache, and chooses its feed.

    With `feed=auto`, image files are decoded in advance if the result fits in MAX_DECODED_BYTES.
    """
    if dataset.synthetic:
        return synthetic_data(dataset, side=image_size)
    original, data = read_original(dataset)
    readable, feed = _entry_for_feed(dataset, original, image_size)
    return replace(
        data,
        directory=str(readable.directory),
        feed=feed,
        side=readable.facts["side"] if feed == "decoded" else 0,
        channels=readable.facts.get("channels", 3),
    )


def _entry_for_feed(
    dataset: Dataset, original: cache.CacheEntry, image_size: int
) -> tuple[cache.CacheEntry, str]:
    facts = original.facts
    if facts["content"] == "pixels":
        if dataset.feed == "jpeg":
            raise Refusal(
                f"{dataset.name} is published as pixels, not files. Leave dataset.feed out."
            )
        return original, "decoded"
    side = min(round(image_size * _STORED_SIDE_PER_INPUT_SIDE), facts["side"] or sys.maxsize)
    fits = sum(facts["samples"].values()) * side * side * 3 <= MAX_DECODED_BYTES
    if dataset.feed == "jpeg" or (dataset.feed == "auto" and not fits):
        return original, "jpeg"

    def build(directory: Path) -> pack.Facts:
        note(f"Decoding {dataset.name} at {side} px")
        return pack.write_decoded(directory, original.directory, side)

    name = cache.entry_name(f"{dataset.name}_{side}px", facts["digest"])
    return cache.find_or_build(name, build), "decoded"
