"""Finds a data set as it was published, and reads it into the cache once."""

import sys
from functools import cache as remembered
from pathlib import Path
from typing import Any

from suite.core.errors import Refusal
from suite.core.imports import load
from suite.core.spec import Dataset, PreparedData
from suite.core.text import note
from suite.data import cache
from suite.data.files import tree
from suite.data.files.download import download

_signature = remembered(tree.signature)


def check_available(dataset: Dataset) -> None:
    """Refuses a data set that is missing or has faulty options. Quick, and downloads nothing."""
    if check := dataset.options.get("check_options"):  # the import path of the reader's own check
        load(check)(dataset.options)
    if dataset.path and not Path(dataset.path).exists():
        raise Refusal(
            f"dataset.path={dataset.path} does not exist. Give the set's folder or archive."
        )
    if not dataset.path and "obtain" in dataset.options and not _staged_copy(dataset):
        raise Refusal(
            f"{dataset.name} cannot be downloaded for you. {dataset.options['obtain']} Then add "
            "dataset.path=FOLDER. For throughput alone, dataset=synthetic has the same shapes."
        )


def find_original(dataset: Dataset) -> cache.CacheEntry | None:
    """The set's entry, if it has been prepared already."""
    if not dataset.path and (staged := _staged_copy(dataset)):
        return staged
    return cache.find(_entry_name(dataset))


def needs_download(dataset: Dataset) -> bool:
    """Whether preparing the set would fetch it: it can be, and no local or cached copy exists."""
    fetchable = any(key in dataset.options for key in ("downloads", "name", "tfds_name"))
    return fetchable and not _local_source(dataset) and not find_original(dataset)


def read_original(dataset: Dataset) -> tuple[cache.CacheEntry, PreparedData]:
    """The cache entry that the set's reader fills, and the PreparedData that its facts give.

    A task derives its own PreparedData from that.
    """
    check_available(dataset)
    original = find_original(dataset) or _read_into_cache(dataset)
    facts, caveats = original.facts, _caveats(dataset, original.facts)
    if dataset.path and not caveats and "train_samples" in dataset.options:
        try:
            cache.set_alias(_staged_alias(dataset), original)
        except OSError as error:  # a full or read-only cache still serves what it has
            note(f"Later runs need dataset.path too, as the cache is not writable: {error}")
    return original, PreparedData(
        directory=str(original.directory),
        fingerprint=("subset-" if "subset" in caveats else "") + facts["digest"][:12],
        feed="decoded",
        classes=dataset.options.get("classes") or facts.get("classes", 0),
        train_samples=facts["samples"]["train"],
        eval_samples=facts["samples"]["eval"],
        caveats=caveats,
    )


def synthetic_data(dataset: Dataset, **shapes: Any) -> PreparedData:
    """Describes synthetic data in the shapes of the model's reference data, or else of `shapes`."""
    counts = {key: dataset.options.get(key) for key in ("classes", "train_samples")}
    return PreparedData(None, "synthetic", "synthetic", eval_samples=0, **{**counts, **shapes})


def _local_source(dataset: Dataset) -> Path | None:
    installed = dataset.options.get("installed_at")
    chosen = dataset.path or (installed if installed and Path(installed).is_dir() else None)
    return Path(chosen) if chosen else None


def _entry_name(dataset: Dataset) -> str:
    source = _local_source(dataset)
    signature = source and _signature(source)
    return cache.entry_name(dataset.name, dataset.reader, dataset.options, signature)


def _staged_alias(dataset: Dataset) -> str:
    """Names the last whole copy given as dataset.path, which later runs use without the path."""
    return f"{cache.entry_name(dataset.name, dataset.options)}.staged"


def _staged_copy(dataset: Dataset) -> cache.CacheEntry | None:
    return cache.find_by_alias(_staged_alias(dataset))


def _read_into_cache(dataset: Dataset) -> cache.CacheEntry:
    source = _local_source(dataset)
    if source is None and "downloads" in dataset.options:
        source = download(dataset.name, dataset.options["downloads"])

    def build(directory: Path) -> dict[str, Any]:
        assert dataset.reader
        note(f"Preparing {dataset.name}{f' from {source}' if source else ''}")
        if dataset.code:
            from suite.data.own_source import read_in_child

            facts = read_in_child(dataset, source, directory)
        else:
            facts = load(dataset.reader)(source, dataset.options, directory)
        if not facts["samples"]["train"]:
            raise Refusal(f"{source or dataset.name} has no training samples. Is it the right set?")
        if facts.get("classes", 0) > (dataset.options.get("classes") or sys.maxsize):
            raise Refusal(
                f"{source} has {facts['classes']} classes, but {dataset.name} has "
                f"{dataset.options['classes']}. Name the right set, or set dataset.classes."
            )
        return facts

    return cache.find_or_build(_entry_name(dataset), build)


def _caveats(dataset: Dataset, facts: dict[str, Any]) -> dict[str, str]:
    found = (facts["samples"]["train"], facts["samples"]["eval"])
    whole = (
        dataset.options.get("train_samples", found[0]),
        dataset.options.get("eval_samples", found[1]),
    )
    subset, unofficial = facts.get("subset"), facts.get("unofficial")
    counts = "it has {:,} training and {:,} evaluation samples, against {:,} and {:,}".format(
        *found, *whole
    )
    if found[0] < whole[0] or found[1] < whole[1]:
        subset = counts
    elif found != whole:
        unofficial = counts
    advice = "Do not set its quality or time-to-accuracy beside figures for the published set."
    caveats = {}
    if subset:
        caveats["subset"] = f"This is a subset of {dataset.name}: {subset}. {advice}"
    if unofficial:
        caveats["unofficial_data"] = (
            f"This is not {dataset.name} as published: {unofficial}. {advice}"
        )
    return caveats
