"""Images and sentence pairs from TensorFlow Datasets. It loads TensorFlow, so it runs in a child."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from suite.core.child import call_in_child
from suite.core.errors import Refusal, suggestion
from suite.data.image.pack import Facts, ImageFile, write_files
from suite.data.parallel.text import Pair, languages, write_pairs


def read(source: Path | None, options: dict[str, Any], directory: Path) -> Facts:
    """Writes an image set into `directory`, by running `export` in a child process."""
    facts: Facts = call_in_child(
        f"{__name__}:export", source and str(source), options, str(directory)
    )
    return facts


def read_pairs(source: Path | None, options: dict[str, Any], directory: Path) -> Facts:
    """Writes a translation set into `directory`, by running `export_pairs` in a child process."""
    facts: Facts = call_in_child(
        f"{__name__}:export_pairs",
        source and str(source),
        options,
        str(directory),
        show_output=source is None,  # WMT takes long to download
    )
    return facts


def _library() -> Any:
    import tensorflow_datasets as tfds

    # Some releases otherwise ask cloud storage about every set, local ones included.
    tfds.core.utils.gcs_utils._is_gcs_disabled = True

    connector = tfds.features.FeatureConnector
    import_class = connector.cls_from_name

    def builder_class(name: str) -> Any:
        """TFDS would import any module that a prepared set's features.json names."""
        if (
            not name.startswith("tensorflow_datasets.")
            and name not in connector._registered_features
        ):
            raise Refusal(
                f"The set's features.json names the Python class {name}, and data may not name "
                "code to run. Prepare the set again with TensorFlow Datasets' own features."
            )
        return import_class(name)

    connector.cls_from_name = staticmethod(builder_class)
    return tfds


@contextmanager
def _damage_refused(place: object) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # TensorFlow, protobuf and ArrayRecord each have their own
        raise Refusal(
            f"TensorFlow Datasets cannot read {place} ({str(error)[:300]}). If it is damaged or "
            "cut off, delete that folder and prepare the set again."
        ) from None


def export(source: str | None, options: dict[str, Any], directory: str) -> Facts:
    """Writes a set's encoded images and labels, and returns their facts. Runs in the child.

    Without a `source`, TensorFlow Datasets downloads the set if it has not prepared it yet.
    """
    tfds = _library()
    builder = _prepared_builder(
        tfds, "name", options, source, lambda info: _feature_keys(tfds, info)
    )
    image_key, label_key = _feature_keys(tfds, builder.info)
    splits, decoders = _splits(builder, options), {image_key: tfds.decode.SkipDecoding()}

    def images() -> Iterator[ImageFile]:
        for split, wanted in splits.items():
            if wanted is None:
                continue
            for number, example in enumerate(_examples(tfds, builder, wanted, decoders)):
                if (label := int(example[label_key])) < 0:
                    raise Refusal(
                        f"The '{wanted}' split of {builder.name} has no labels. Hold out training data "
                        "instead: dataset.train_split=\"'train[:90%]'\" dataset.eval_split=\"'train[90%:]'\"."
                    )
                content = _as_bytes(example[image_key])
                yield ImageFile(split, f"{label:08}", f"{wanted}/{number:010}", content)

    return write_files(Path(directory), images()) | _slice_facts(splits)


def export_pairs(source: str | None, options: dict[str, Any], directory: str) -> Facts:
    """Writes a set's sentence pairs, and returns their facts. Runs in the child, like `export`."""
    tfds, keys = _library(), languages(options)

    def check(info: Any) -> None:
        features = dict(info.features.items())
        if not all(isinstance(features.get(key), tfds.features.Text) for key in keys):
            raise Refusal(
                f"{info.full_name} has no text in both '{keys[0]}' and '{keys[1]}': its features are "
                f"{', '.join(features)}. Change dataset.tfds_name, dataset.source or dataset.target."
            )

    builder = _prepared_builder(tfds, "tfds_name", options, source, check)

    def pairs(wanted: str | None) -> Iterator[Pair]:
        for example in _examples(tfds, builder, wanted, None) if wanted else ():
            original, translation = (_as_bytes(example[key]).decode() for key in keys)
            yield original, translation

    splits = _splits(builder, options)
    by_split = {split: pairs(wanted) for split, wanted in splits.items()}
    return write_pairs(Path(directory), options, by_split) | _slice_facts(splits)


def _splits(builder: Any, options: dict[str, Any]) -> dict[str, str | None]:
    available = [str(split) for split in builder.info.splits]
    default_eval = next((s for s in ("validation", "test") if s in available), None)
    splits = {"train": options["train_split"], "eval": options["eval_split"] or default_eval}
    for wanted in filter(None, splits.values()):
        if wanted.partition("[")[0] not in available:
            raise Refusal(
                f"{builder.name} has no split '{wanted}'. {suggestion(wanted, available)}"
            )
    return splits


def _slice_facts(splits: dict[str, str | None]) -> Facts:
    if not any("[" in (wanted or "") for wanted in splits.values()):
        return {}
    return {"subset": f"it is the slices {splits['train']} and {splits['eval']}"}


def _as_bytes(value: Any) -> bytes:
    """A feature's bytes, which TFRecord and ArrayRecord wrap differently."""
    return value if isinstance(value, bytes) else bytes(value.item())


def _prepared_builder(
    tfds: Any, key: str, options: dict[str, Any], source: str | None, check: Callable[[Any], object]
) -> Any:
    """The builder of the set that the option `key` names, with its data on disk.

    `check` refuses another kind of set before it is downloaded.
    """
    with _damage_refused(source or f"the folder of {options[key]}"):
        builder = _find_or_fetch(tfds, key, str(options[key]), source, check)
        folder = Path(os.path.abspath(builder.data_dir))
        for split in builder.info.splits.values():
            for file in split.filepaths:
                if not Path(os.path.abspath(file)).is_relative_to(folder):
                    raise Refusal(
                        f"{folder}/dataset_info.json names {file}, which lies outside the set. "
                        "Prepare the set again."
                    )
    return builder


def _find_or_fetch(
    tfds: Any, key: str, name: str, source: str | None, check: Callable[[Any], object]
) -> Any:
    if source and (Path(source) / "dataset_info.json").is_file():
        builder = tfds.builder_from_directory(source)
        if builder.name != name.partition("/")[0].partition(":")[0]:
            raise Refusal(f"{source} holds '{builder.name}'. Type dataset.{key}={builder.name}.")
        check(builder.info)
        return builder
    try:
        builder = tfds.builder(name, data_dir=source, try_gcs=False)
    except tfds.core.DatasetNotFoundError:
        known = tfds.list_builders(with_community_datasets=False)
        offer = suggestion(name, known)
        hint = offer if offer.startswith("Did") else "See its catalogue for names."
        raise Refusal(f"TensorFlow Datasets has no set '{name}'. {hint}") from None
    except ValueError as error:  # such as a language pair that the set lacks
        raise Refusal(f"dataset.{key}={name} is not valid: {str(error)[:300]}") from None
    check(builder.info)
    if not builder.is_prepared():
        if source:
            raise Refusal(
                f"{source} holds no prepared '{name}'. Leave dataset.path out to download it."
            )
        try:
            builder.download_and_prepare(
                download_config=tfds.download.DownloadConfig(try_download_gcs=False)
            )
        except Exception as error:  # each set's builder fails in its own way
            raise Refusal(
                f"TensorFlow Datasets could not fetch '{name}': {str(error)[:300]}. Prepare it on a "
                "machine with a network, and give its data directory as dataset.path."
            ) from None
    return builder


def _feature_keys(tfds: Any, info: Any) -> tuple[str, str]:
    features = dict(info.features.items())
    keys = []
    for kind, usual in ((tfds.features.Image, "image"), (tfds.features.ClassLabel, "label")):
        fitting = [key for key, feature in features.items() if isinstance(feature, kind)]
        preferred = [key for key in (*(info.supervised_keys or ()), usual) if key in fitting]
        if not preferred and len(fitting) != 1:
            raise Refusal(
                f"{info.name} is not an image-classification set: its features are "
                f"{', '.join(features)}. Name a set with one image and one class label."
            )
        keys.append((preferred or fitting)[0])
    return keys[0], keys[1]


def _examples(
    tfds: Any, builder: Any, split: str, decoders: dict[str, Any] | None
) -> Iterator[Any]:
    with _damage_refused(builder.data_dir):
        if builder.info.file_format == tfds.core.FileFormat.ARRAY_RECORD:
            examples = builder.as_data_source(split=split, decoders=decoders)
        else:
            dataset = builder.as_dataset(split=split, decoders=decoders, shuffle_files=False)
            examples = dataset.as_numpy_iterator()
        missing = builder.info.splits[split].num_examples
        for example in examples:
            missing -= 1
            yield example
        if missing > 0:
            raise EOFError(f"{missing:,} samples of '{split}' are missing")
