"""Writes what a reader of kind `parallel_text` found into a cache entry, and fingerprints it."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.data.parallel.pairs import SIDES
from suite.data.text.store import create_text

Pair = tuple[str, str]


def languages(options: dict[str, Any]) -> Pair:
    """The (source, target) languages in a data set's options. Refuses missing or equal ones."""
    source, target = (str(options.get(side) or "").strip().lstrip(".") for side in SIDES)
    if not source or not target or source.lower() == target.lower():
        raise Refusal(
            "Name the two languages as the data does. For train.en and train.de, translating into "
            "German, add: dataset.source=en dataset.target=de"
        )
    return source, target


def write_pairs(
    directory: Path, options: dict[str, Any], splits: Mapping[str, Iterable[Pair]]
) -> dict[str, Any]:
    """Writes each split as two aligned text files, and returns their facts.

    The splits are read in their order. White space around a sentence is stripped.
    """
    digest, samples = hashlib.sha256(), {}
    for split, pairs in splits.items():
        source_path, target_path = (directory / f"{split}.{side}.txt" for side in SIDES)
        samples[split] = 0
        with create_text(source_path) as sources, create_text(target_path) as targets:
            for pair in pairs:
                source, target = (text.strip().replace("\n", " ") + "\n" for text in pair)
                sources.write(source)
                targets.write(target)
                digest.update(f"{split} {source}{target}".encode())
                samples[split] += 1
    facts = {"digest": digest.hexdigest(), "samples": samples}
    found = [language.lower() for language in languages(options)]
    if found != (usual := options.get("usual_direction", found)):
        facts["unofficial"] = f"it goes from {' to '.join(found)}, not from {' to '.join(usual)}"
    return facts
