"""Image-classification sets from TensorFlow Datasets. It loads TensorFlow, so it runs in a child."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from suite.core.child import call_in_child
from suite.core.errors import Refusal, suggestion
from suite.data.pack import Facts, ImageFile, write_files


def read(source: Path | None, options: dict[str, Any], directory: Path) -> Facts:
    facts: Facts = call_in_child(
        f"{__name__}:export", source and str(source), options, str(directory)
    )
    return facts


def export(source: str | None, options: dict[str, Any], directory: str) -> Facts:
    import tensorflow_datasets as tfds

    # Some releases otherwise ask cloud storage about every set, local ones included.
    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    builder = _prepared_builder(tfds, str(options["name"]), source)
    image_key, label_key = _feature_keys(tfds, builder.info)
    available = [str(split) for split in builder.info.splits]
    default_eval = next((s for s in ("validation", "test") if s in available), None)
    splits = {"train": options["train_split"], "eval": options["eval_split"] or default_eval}

    def images() -> Iterator[ImageFile]:
        for split, wanted in splits.items():
            if wanted is None:
                continue
            if wanted.partition("[")[0] not in available:
                raise Refusal(
                    f"{builder.name} has no split '{wanted}'. {suggestion(wanted, available)}"
                )
            for number, example in enumerate(_examples(tfds, builder, wanted, image_key)):
                if (label := int(example[label_key])) < 0:
                    raise Refusal(
                        f"The '{wanted}' split of {builder.name} has no labels. Hold out training data "
                        "instead: dataset.train_split=\"'train[:90%]'\" dataset.eval_split=\"'train[90%:]'\"."
                    )
                content = example[image_key]
                content = content if isinstance(content, bytes) else content.item()
                yield ImageFile(split, f"{label:08}", f"{wanted}/{number:010}", content)

    facts = write_files(Path(directory), images())
    if any("[" in (wanted or "") for wanted in splits.values()):
        facts["subset"] = f"it is the slices {splits['train']} and {splits['eval']}"
    return facts


def _prepared_builder(tfds: Any, name: str, source: str | None) -> Any:
    if source and (Path(source) / "dataset_info.json").is_file():
        builder = tfds.builder_from_directory(source)
        if builder.name != name.partition("/")[0].partition(":")[0]:
            raise Refusal(f"{source} holds '{builder.name}'. Type dataset.name={builder.name}.")
        return builder
    try:
        builder = tfds.builder(name, data_dir=source, try_gcs=False)
    except tfds.core.DatasetNotFoundError:
        known = tfds.list_builders(with_community_datasets=False)
        offer = suggestion(name, known)
        hint = offer if offer.startswith("Did") else "See its catalogue for names."
        raise Refusal(f"TensorFlow Datasets has no set '{name}'. {hint}") from None
    _feature_keys(tfds, builder.info)  # refuses another kind of set before it is downloaded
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


def _examples(tfds: Any, builder: Any, split: str, image_key: str) -> Any:
    decoders = {image_key: tfds.decode.SkipDecoding()}
    if builder.info.file_format == tfds.core.FileFormat.ARRAY_RECORD:
        return builder.as_data_source(split=split, decoders=decoders)
    return builder.as_dataset(
        split=split, decoders=decoders, shuffle_files=False
    ).as_numpy_iterator()
