"""Any bytes give a Refusal, or a set that has every sample and that a worker can open."""

import io
import json
import pickle
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from suite.core.errors import Refusal
from suite.data.coco import reader as coco
from suite.data.coco.masks import runs_of
from suite.data.coco.split import CocoSplit
from suite.data.image import pack
from suite.data.image.jpeg import decode_resized
from suite.data.image.masks import MaskSplit
from suite.data.readers import cifar, folders, idx, masks, parallel
from suite.data.splits import FileSplit, PixelSplit
from suite.data.squad import reader as squad
from suite.data.squad.store import paragraphs
from suite.data.text import readers as text
from suite.data.text import trained
from suite.data.text.encoder import Encoder
from suite.data.text.store import cached_lines
from suite.data.text.tokenizer import prepare_tokenizer
from suite.data.weights import prepare_weights
from tests.bert.builders import PIECES, document, question
from tests.data.mutations import fuzzed, spoiled_bytes, spoiled_document
from tests.support.images import idx_bytes, picture

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")

PIXELS = np.random.default_rng(0).integers(256, size=(2, 3072), dtype=np.uint8)
LINES = "".join(f"Größe {number} €\n" for number in range(30)).encode()


@pytest.fixture(autouse=True)
def small_images_only(monkeypatch):
    """A spoiled header may describe gigabytes within the real limit."""
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10**6)


def one_spoiled(files):
    return st.sampled_from(sorted(files)).flatmap(
        lambda name: spoiled_bytes(files[name]).map(lambda content: {**files, name: content})
    )


@contextmanager
def written(files):
    folder = Path(tempfile.mkdtemp())
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    yield folder
    shutil.rmtree(folder)


def read(reader, files, **options):
    """The facts and the entry's folder; no facts after a refusal, which must name a file."""
    shutil.rmtree(entry := Path("entry"), ignore_errors=True)
    entry.mkdir()
    with written(files) as folder:
        try:
            return reader(folder, options, entry), entry
        except Refusal as refusal:
            message = str(refusal)
    assert any(name in message for name in (*files, str(folder), " split has ")), message
    return None, entry


IDX = {
    f"{split}-{part}-ubyte": idx_bytes(array)
    for split in ("train", "t10k")
    for part, array in (
        ("images-idx3", PIXELS[:, :9].reshape(2, 3, 3)),
        ("labels-idx1", PIXELS[:, 0]),
    )
}


@fuzzed
@given(one_spoiled(IDX))
def test_idx(files):
    facts, entry = read(idx.read, files)
    if facts:
        split = PixelSplit(entry, "train", facts["side"], 1)
        assert idx_bytes(split.take(np.s_[:])[..., 0]) == files["train-images-idx3-ubyte"]
        assert idx_bytes(split.index["label"]) == files["train-labels-idx1-ubyte"]


@fuzzed
@given(spoiled_bytes(np.column_stack([np.uint8([1, 2]), PIXELS]).tobytes()))
def test_cifar_binary(content):
    facts, _ = read(
        cifar.read, {"data_batch_1.bin": content, "test_batch.bin": content}, classes=10
    )
    assert not facts or facts["samples"]["train"] * 3073 == len(content)


BATCH = {"labels": [1, 2], "data": PIXELS}


@fuzzed
@given(st.sampled_from([2, 4, 5]).flatmap(lambda n: spoiled_bytes(pickle.dumps(BATCH, n))))
def test_cifar_pickles(content):
    facts, _ = read(cifar.read, {"data_batch_1": content, "test_batch": content}, classes=10)
    assert not facts or (facts["samples"]["train"] == 2 and facts["classes"] <= 10)


KINDS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM")


@fuzzed
@given(st.sampled_from(KINDS).flatmap(lambda kind: spoiled_bytes(picture(0, (9, 7), kind=kind))))
def test_class_folders(content):
    facts, entry = read(folders.read, {"train/a/0.jpg": content, "val/a/0.jpg": picture()})
    if facts:
        assert facts["samples"] == {"train": 1, "eval": 1}
        assert decode_resized(FileSplit(entry, "train"), 0, 4, 4).shape == (4, 4, 3)
        (entry / "decoded").mkdir()
        pack.write_decoded(entry / "decoded", entry, 4)


def stack(pages, **options):
    first, *rest = map(Image.fromarray, pages)
    first.save(content := io.BytesIO(), "TIFF", save_all=True, append_images=rest, **options)
    return content.getvalue()


SLICES = PIXELS[0, :48].reshape(3, 4, 4)
STACKS = {
    "train-volume.tif": stack(SLICES),
    "train-labels.tif": stack((SLICES > 127).view(np.uint8), compression="tiff_deflate"),
}


@fuzzed
@given(one_spoiled(STACKS))
def test_tiff_stacks_and_masks(files):
    facts, entry = read(masks.read, files, held_out_share=0.3)
    if facts:
        assert facts["samples"] == {"train": 2, "eval": 1}
        image, mask = MaskSplit(entry, "eval").open(0)
        assert (image.shape, mask.max() <= 1) == ((4, 4), True)


OBJECT = {"image_id": 1, "category_id": 7, "bbox": [1, 1, 4, 4], "iscrowd": 0}
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 9, "height": 7}],
    "annotations": [
        {**OBJECT, "id": 1, "segmentation": [[1, 1, 5, 1, 5, 5]]},
        {**OBJECT, "id": 2, "segmentation": {"size": [7, 9], "counts": [8, 5, 50]}},
    ],
    "categories": [{"id": 7, "name": "cat"}],
}


def spoiled_json(sound):
    as_bytes = lambda value: json.dumps(value).encode()  # noqa: E731
    changed = spoiled_document(sound).map(as_bytes)
    return st.one_of(changed, changed.map(bytes), spoiled_bytes(as_bytes(sound)))


@fuzzed
@given(spoiled_json(COCO))
def test_coco(content):
    facts, entry = read(coco.read, {"train.json": content, "a.jpg": picture(0, (9, 7))})
    if facts:
        split, given_ = CocoSplit(entry, "train"), json.loads(content)
        assert len(split.index) == len(given_["images"])
        assert len(split.objects) == len(given_["annotations"])
        assert np.isfinite(split.objects["box"]).all()
        for each in split.objects[split.objects["length"] > 0]:
            assert runs_of(split.outline(each), 7, 9)["size"] == [7, 9]


@fuzzed
@given(spoiled_json(document(question(), question("Zoë", 0, id="r"))))
def test_squad(content):
    facts, entry = read(squad.read, {"train.json": content, "dev.json": content})
    if facts:
        asked = sum(len(p["qas"]) for a in json.loads(content)["data"] for p in a["paragraphs"])
        assert facts["samples"] == {"train": asked, "eval": asked}
        for paragraph in paragraphs(entry, "train"):
            for each in paragraph["questions"]:
                assert paragraph["context"].startswith(each["answers"][0], each["answer_at"])


def letters(content):
    """All but what only marks a line's or a file's edges."""
    if isinstance(content, bytes):
        is_wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
        content = content.decode(json.detect_encoding(content) if is_wide else "utf-8")
    return "".join(content.replace("\ufeff", "").replace("\x1a", "").split())


def kept(*files):
    return letters("".join(line for file in files for line in cached_lines(file)))


@fuzzed
@given(one_spoiled({"train.en": LINES, "train.de": LINES}))
def test_parallel_text(files):
    facts, entry = read(parallel.read, files, source="en", target="de")
    for side, name in (("source", "train.en"), ("target", "train.de")) if facts else ():
        both = entry / f"train.{side}.txt", entry / f"eval.{side}.txt"
        assert kept(*both) == letters(files[name])
        assert len(list(cached_lines(both[0]))) == facts["samples"]["train"]


@fuzzed
@given(spoiled_bytes(LINES) | spoiled_bytes(LINES.decode().encode("utf-16")))
def test_plain_text(content):
    facts, entry = read(text.plain, {"a.txt": content})
    assert not facts or kept(entry / "train.txt", entry / "eval.txt") == letters(content)


@fuzzed
@given(one_spoiled({"wiki.train.tokens": LINES, "wiki.valid.tokens": LINES}))
def test_wikitext(files):
    facts, entry = read(text.wikitext, files)
    for split, name in (("train", "train"), ("eval", "valid")) if facts else ():
        assert kept(entry / f"{split}.txt") == letters(files[f"wiki.{name}.tokens"])


WEIGHTS = {"a": np.ones((2, 3), np.float32), "b": np.ones(2, np.float32)}


@fuzzed
@given(spoiled_bytes(safetensors.numpy.save(WEIGHTS)))
def test_weights(content):
    with written({"model.safetensors": content}) as folder:
        try:
            file = prepare_weights({"repo": "r", "path": folder, "convert": "builtins:dict"})
        except Refusal:
            return
    with np.load(file) as weights:
        assert sorted(weight.nbytes for weight in weights.values()) == [8, 24]
        assert not any(np.isnan(weight).any() for weight in weights.values())


def sound_tokenizer():
    with written({"a.txt": b"a b c\n"}) as folder:
        return json.loads(trained.wordpiece([folder / "a.txt"], 64, ["[CLS]"], True).to_str())


@fuzzed
@given(
    st.deferred(lambda: spoiled_json(sound_tokenizer())).map(lambda c: {"tokenizer.json": c})
    | one_spoiled({"vocab.txt": "\n".join(PIECES[:40]).encode(), "tokenizer_config.json": b"{}"})
    | one_spoiled({"vocab.json": b'{"a": 0, "b": 1, "ab": 2}', "merges.txt": b"#version\na b\n"})
)
def test_tokenizers(files):
    with written(files) as folder:
        try:
            entry = prepare_tokenizer({"path": str(folder)})
        except Refusal:
            return
    ((ids,),) = Encoder(entry).encode(["a ab Größe 東"])
    assert all(0 <= token < entry.facts["vocabulary"] for token in ids)
