"""python -m tests.support.tfds_fixture DIR prepares three tiny sets with TensorFlow Datasets itself."""

import sys

import numpy as np
import tensorflow_datasets as tfds

tfds.core.utils.gcs_utils._is_gcs_disabled = True


class Shades(tfds.core.GeneratorBasedBuilder):
    """Dark images are class 0, and bright ones class 1."""

    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = {
            "image": tfds.features.Image(shape=(8, 8, 1)),
            "label": tfds.features.ClassLabel(num_classes=2),
        }
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _split_generators(self, _manager):
        return {"train": self._generate_examples(64), "test": self._generate_examples(20)}

    def _generate_examples(self, count):
        for number in range(count):
            pixels = np.full((8, 8, 1), number + 150 * (number % 2), np.uint8)
            yield number, {"image": pixels, "label": number % 2}


class ShadesIndexed(Shades):
    VERSION = tfds.core.Version("1.0.0")


class Words(Shades):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        return tfds.core.DatasetInfo(
            builder=self, features=tfds.features.FeaturesDict({"text": tfds.features.Text()})
        )

    def _generate_examples(self, count):
        return ((number, {"text": "word"}) for number in range(count))


if __name__ == "__main__":
    for builder, file_format in (
        (Shades, "tfrecord"),
        (ShadesIndexed, "array_record"),
        (Words, "tfrecord"),
    ):
        config = tfds.download.DownloadConfig(try_download_gcs=False)
        builder(data_dir=sys.argv[1], file_format=file_format).download_and_prepare(
            download_config=config
        )
