import gzip
import json
import os
import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.data.files import tree
from suite.data.readers.idx import parse_idx
from suite.data.splits import PixelSplit
from tests.support.images import class_folders, idx_bytes, picture
from tests.support.specs import staged_spec

FASHION = Path("/usr/share/datasets/fashion-mnist")


def prepared(dataset, path, *overrides):
    words = (f"dataset={dataset}", f"dataset.path={path}", "recipe.image_size=14", "protocol=smoke")
    return staged_spec(*words, *overrides).data


def contents(data, split="train"):
    pixels = PixelSplit(Path(data.directory), split, data.side, data.channels)
    return pixels.take(np.arange(len(pixels.index))), pixels.index["label"]


def random_images(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def idx_folder(folder, rename=lambda name: name, wrap=lambda content: content):
    folder.mkdir()
    for prefix, count in (("train", 12), ("t10k", 5)):
        for name, array in (
            ("images-idx3", random_images(count, 28, 28)),
            ("labels-idx1", np.arange(count) % 10),
        ):
            (folder / rename(f"{prefix}-{name}-ubyte")).write_bytes(wrap(idx_bytes(array)))
    return folder


def test_digits_is_split_evenly_by_class():
    data = staged_spec().data
    assert (data.train_samples, data.eval_samples, data.caveats) == (1437, 360, {})
    assert data.fingerprint == "1711a337cfed"
    assert np.ptp(np.bincount(contents(data, "eval")[1])) <= 2


def test_idx_files_read_alike_however_they_were_saved(tmp_path):
    plain = prepared("mnist", idx_folder(tmp_path / "plain"))
    images, labels = contents(plain)
    assert np.array_equal(images[..., 0], random_images(12, 28, 28))
    assert labels.tolist() == [*range(10), 0, 1]
    forms = [
        idx_folder(tmp_path / "gz", lambda name: f"{name}.gz", gzip.compress),
        idx_folder(tmp_path / "unpacked by a browser", lambda name: f"{name}.gz"),
        idx_folder(tmp_path / "dotted", lambda name: name.replace("-idx", ".idx").upper()),
        *(
            shutil.make_archive(tmp_path / "packed", kind, tmp_path, "gz")
            for kind in ("zip", "gztar")
        ),
    ]
    assert {prepared("mnist", form).fingerprint for form in forms} == {plain.fingerprint}


def test_a_subset_never_passes_for_the_set(tmp_path):
    spec = staged_spec("dataset=mnist", f"dataset.path={idx_folder(tmp_path / 'few')}")
    assert spec.data.fingerprint.startswith("subset-")
    assert "12 training and 5 evaluation samples, against 60,000" in spec.data.caveats["subset"]
    assert "unofficial_data" in spec.data.caveats
    assert spec.target.kind == "provisional"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.unlink(), "3 of the 4"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1]), "cut off"),
        (lambda file: file.write_text("<html>Not found</html>"), "not an IDX file"),
        (
            lambda file: file.write_bytes(idx_bytes(random_images(3, 28, 28))),
            "do not belong together",
        ),
    ],
)
def test_damaged_idx_files_are_refused(tmp_path, damage, message):
    damage(idx_folder(tmp_path / "set") / "train-images-idx3-ubyte")
    with pytest.raises(Refusal, match=message):
        prepared("mnist", tmp_path / "set")


@given(st.binary(max_size=24))
def test_any_idx_bytes_parse_whole_or_are_refused(tail):
    content = bytes([0, 0, 8, 1, 0, 0, 0]) + tail
    try:
        labels = parse_idx("file", content, 1)
    except Refusal:
        return
    assert idx_bytes(labels) == content


@pytest.mark.parametrize(
    ("classes", "names", "key"),
    [(10, ("data_batch_1", "test_batch"), "labels"), (100, ("train", "test"), "fine_labels")],
)
def test_cifars_two_layouts_are_the_same_set(tmp_path, classes, names, key):
    planes, labels = random_images(6, 3072), np.arange(6, dtype=np.uint8) + classes - 6
    coarse = [np.zeros(6, np.uint8)] if classes == 100 else []
    for layout in ("binary", "python"):
        (tmp_path / layout).mkdir()
    for name in names:
        (tmp_path / f"binary/{name}.bin").write_bytes(
            np.column_stack([*coarse, labels, planes]).tobytes()
        )
        (tmp_path / f"python/{name}").write_bytes(
            pickle.dumps({"data": planes, key: labels.tolist()}, 2)
        )
    binary, python = (
        prepared(f"cifar{classes}", tmp_path / layout) for layout in ("binary", "python")
    )
    images, read_labels = contents(binary)
    assert binary.fingerprint == python.fingerprint
    assert images[2, 0, 1].tolist() == planes[2, 1::1024].tolist()
    assert read_labels.tolist() == labels.tolist()


def test_a_pickle_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "set").mkdir()
    (tmp_path / "set/data_batch_1").write_bytes(pickle.dumps(Payload()))
    with pytest.raises(Refusal, match="mkdir"):
        prepared("cifar10", tmp_path / "set")
    assert not (tmp_path / "ran").exists()


def test_class_folders_read_alike_packed_wrapped_or_cluttered(tmp_path):
    clean = prepared("imagenette", class_folders(tmp_path / "clean"))
    assert (clean.train_samples, clean.eval_samples, clean.feed) == (6, 6, "decoded")
    messy = shutil.copytree(tmp_path / "clean", tmp_path / "outer/test")
    (messy / "val").rename(messy / "Valid")
    for clutter in (
        "train/cat/.DS_Store",
        "train/cat/._0.jpg",
        "train/dog/Thumbs.db",
        "train/LICENSE.txt",
    ):
        (messy / clutter).write_text("not an image")
    (messy / "train/loop").symlink_to(messy)
    (only := tmp_path / "downloads").mkdir()
    with tarfile.open(only / "reversed.tgz", "w:gz") as tar:
        for file in sorted((tmp_path / "clean").rglob("*.jpg"), reverse=True):
            tar.add(file, f"./{file.relative_to(tmp_path)}")
    forms = [
        tmp_path / "outer",
        only,
        shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "clean"),
    ]
    assert {prepared("imagenette", form).fingerprint for form in forms} == {clean.fingerprint}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("train/cat/bad.jpg", picture()[:-300], "train/cat/bad.jpg cannot be decoded"),
        ("train/cat/empty.jpg", b"", "empty.jpg cannot be decoded"),
        ("val/loose.jpg", picture(), "val/loose.jpg is in no class folder"),
        ("val/bird/0.jpg", picture(), "'bird' has evaluation images and no training images"),
        ("more/train/cat/0.jpg", picture(), "several sets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_in_class_folders_is_named(tmp_path, name, content, message):
    (file := class_folders(tmp_path / "set") / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    with pytest.raises(Refusal, match=message):
        prepared("imagenette", tmp_path / "set")


@pytest.mark.parametrize("kind", ["tar", "gztar", "zip"])
def test_a_cut_off_archive_is_never_taken_for_a_smaller_set(tmp_path, kind):
    archive = Path(shutil.make_archive(tmp_path / "set", kind, class_folders(tmp_path / "folders")))
    length = archive.stat().st_size // 2
    if kind == "tar":
        with tarfile.open(archive) as tar:
            length = tar.getmembers()[-2].offset
    archive.write_bytes(archive.read_bytes()[:length])
    with pytest.raises(Refusal, match=r"(?i)fetch (it|the archive) again"):
        prepared("imagenette", archive)


def test_a_file_that_expands_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "MAX_FILE_BYTES", 1000)
    with pytest.raises(Refusal, match="limit"):
        prepared(
            "mnist",
            idx_folder(
                tmp_path / "set", lambda name: f"{name}.gz", lambda _: gzip.compress(bytes(5000))
            ),
        )


def test_a_set_without_evaluation_images_serves_throughput_only(tmp_path):
    folder = class_folders(tmp_path / "set", splits=["train"])
    assert prepared("imagenet", folder).eval_samples == 0
    with pytest.raises(Refusal, match="protocol=throughput"):
        staged_spec("dataset=imagenet", f"dataset.path={folder}")


@pytest.mark.parametrize(
    ("dataset", "file", "samples", "caveat"),
    [
        ("cifar10", "cifar10/cifar-10-binary-subset.tar.gz", [5000, 860], "subset"),
        ("imagenette", "imagenet/imagenette-224-subset.tar.gz", [1000, 300], "subset"),
        ("imagenet", "imagenet/imagenet-sample.tar.gz", [190, 0], "subset"),
        pytest.param(
            "cifar10",
            "cifar10/cifar-10-jpeg.tar.gz",
            [50_000, 10_000],
            "unofficial_data",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_real_files(suite, real_data, dataset, file, samples, caveat):
    status, output, _ = suite(
        "prepare", f"dataset={dataset}", f"dataset.path={real_data / file}", "--json"
    )
    (data,) = json.loads(output)
    assert status == 0
    assert ([data["train_samples"], data["eval_samples"]], list(data["caveats"])) == (
        samples,
        [caveat],
    )


@pytest.mark.skipif(
    not FASHION.is_dir() and not os.environ.get("CI"), reason="needs dataset-fashion-mnist"
)
def test_fashion_mnist_is_whole_and_is_not_mnist():
    data = staged_spec("dataset=fashion_mnist").data
    assert (data.train_samples, data.eval_samples, data.caveats) == (60_000, 10_000, {})
    assert list(prepared("mnist", FASHION).caveats) == ["unofficial_data"]
