"""A data file names no code to run and no file outside its set, and nothing in it is dropped."""

import gzip
import io
import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import EpsImagePlugin, Image
from safetensors.numpy import save_file

from suite.core.errors import Refusal
from suite.data.coco import reader as coco
from suite.data.files import expansion
from suite.data.files.json_files import parse_json
from suite.data.image import opening as images
from suite.data.readers import cifar
from suite.data.text import lines, published
from suite.data.text.readers import plain
from suite.data.text.store import load_tokenizer
from suite.data.text.tokenizer import prepare_tokenizer
from suite.data.weights import prepare_weights
from tests.bert.builders import PIECES
from tests.support.coco import coco_set
from tests.support.images import picture

PLANES = np.random.default_rng(0).integers(256, size=(2, 3072), dtype=np.uint8)


def read(reader, source, **options):
    Path("entry").mkdir(exist_ok=True)
    return reader(Path(source), options, Path("entry"))


def test_a_pickle_imports_nothing(monkeypatch):
    monkeypatch.delitem(sys.modules, "numpy.f2py.diagnose", raising=False)
    with pytest.raises(Refusal, match="not a CIFAR-10 batch"):
        cifar.parse_pickle("batch", b"cnumpy.f2py.diagnose\ndtype\n.", 10)
    assert "numpy.f2py.diagnose" not in sys.modules


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("data", [PLANES, np.asfortranarray(PLANES), PLANES.reshape(2, 3, 32, 32)])
def test_every_pickle_protocol_gives_the_same_batch(protocol, data):
    content = pickle.dumps({b"data": data, b"labels": np.array([3, 9], ">i4")}, protocol)
    planes, labels = cifar.parse_pickle("batch", content, 10)
    assert (planes.tolist(), labels.tolist()) == (PLANES.tolist(), [3, 9])


def test_a_batch_as_python_2_pickled_it():
    """The published files' form: every string is bytes, and the array's content one of them."""
    content = (
        b"\x80\x02}q\x01(U\x04dataq\x02cnumpy.core.multiarray\n_reconstruct\nq\x03cnumpy\nndarray\n"
        b"q\x04K\x00\x85U\x01b\x87Rq\x05(K\x01K\x02M\x00\x0c\x86cnumpy\ndtype\nq\x06U\x02u1K\x00K\x01"
        b"\x87Rq\x07(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89T\x00\x18\x00\x00"
        + PLANES.tobytes()
        + b"tbU\x06labelsq\x08]q\t(K\x03K\teu."
    )
    planes, labels = cifar.parse_pickle("batch", content, 10)
    assert (planes.tolist(), labels.tolist()) == (PLANES.tolist(), [3, 9])


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        ({"data": PLANES / 255}, "not of whole numbers"),
        ({"data": PLANES.astype(object)}, "not of whole numbers"),
        ({"data": PLANES.reshape(2, 32, 32, 3)}, "of shape"),
        ({"labels": np.array([1, 257])}, "a label from 0 to 9"),
        ({"labels": [1]}, "for each image"),
    ],
)
def test_a_batch_that_would_be_misread_is_refused(batch, cause):
    with pytest.raises(Refusal, match=cause):
        cifar.parse_pickle("batch", pickle.dumps({"data": PLANES, "labels": [1, 2], **batch}), 10)


def test_two_sets_of_batches_are_not_mixed():
    for number in range(2):
        Path(f"set/{number}").mkdir(parents=True)
        Path(f"set/{number}/test_batch.bin").write_bytes(bytes([number]) * 3073)
    with pytest.raises(Refusal, match="two different 'test_batch' files"):
        read(cifar.read, "set", classes=10)


def test_postscript_named_as_an_image_is_never_run(monkeypatch):
    monkeypatch.setattr(EpsImagePlugin, "Ghostscript", lambda *_: pytest.fail("it was run"))
    with pytest.raises(Refusal, match="not an image"):
        images.inspect_image("cat.jpg", picture(kind="EPS"))


def test_a_stack_past_the_limit_is_refused_before_a_page_is_decoded(monkeypatch):
    page = Image.new("L", (4, 4))
    page.save(content := io.BytesIO(), "TIFF", save_all=True, append_images=[page] * 2)
    monkeypatch.setattr(images, "MAX_STACK_PIXELS", 47)
    with pytest.raises(Refusal, match="the limit for one stack"):
        next(images.pages("stack.tif", content.getvalue(), np.asarray))


@pytest.mark.parametrize("spelling", ["../outside.png", "{}/outside.png", "file://{}/outside.png"])
def test_a_coco_file_name_never_leads_out_of_the_set(tmp_path, spelling):
    def change(split, document):
        document["images"][0]["file_name"] = spelling.format(tmp_path)

    root = coco_set(tmp_path / "set", change)
    (tmp_path / "outside.png").write_bytes((root / "train2017/0.png").read_bytes())
    with pytest.raises(Refusal, match=r"outside\.png, which is missing"):
        read(coco.read, root)


@pytest.mark.parametrize("split", ["train", "val"])
def test_a_lost_coco_image_does_not_borrow_the_other_splits_namesake(tmp_path, split):
    (coco_set(tmp_path / "set") / f"{split}2017/2.png").unlink()
    with pytest.raises(Refusal, match=f"{split}2017.json lists the image 2.png, which is missing"):
        read(coco.read, "set")


def test_a_repeated_json_key_is_refused():
    with pytest.raises(Refusal, match="the key 'data' twice"):
        parse_json("a.json", b'{"version": 1, "data": [1], "data": [2]}')


def test_a_text_beside_its_packed_copy_is_not_trained_on_twice():
    Path("set").mkdir()
    Path("set/a.txt").write_bytes(b"word\n" * 40)
    Path("set/a.txt.gz").write_bytes(gzip.compress(b"word\n" * 40))
    with pytest.raises(Refusal, match=r"both a\.txt and a\.txt\.gz"):
        read(plain, "set")


def test_endless_carriage_returns_count_as_a_line():
    with pytest.raises(Refusal, match="line 2, is longer"):
        list(lines.lines_of("a.txt", io.BytesIO(b"a\n" + b"\r" * 3 * lines.MAX_LINE_CHARS)))


def vocabulary_of(name, content):
    Path("tokenizer").mkdir(exist_ok=True)
    Path("tokenizer", name).write_bytes(content)
    return load_tokenizer(prepare_tokenizer({"path": "tokenizer"}).directory).get_vocab()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_vocabulary_keeps_its_ids_whichever_editor_saved_it(encoding):
    ids = {piece: number for number, piece in enumerate(PIECES)}
    assert vocabulary_of("vocab.txt", "\r\n".join([*PIECES, "", ""]).encode(encoding)) == ids
    whole = published.read_published(None, Path("tokenizer")).to_str()
    assert vocabulary_of("tokenizer.json", whole.encode(encoding)) == ids


@pytest.mark.parametrize(
    ("vocabulary", "cause"), [({}, "from 1 to"), ({"a": 2**31}, "from 1 to"), ({"a": 0}, "Missing")]
)
def test_a_tokenizer_that_would_fail_later_is_refused(vocabulary, cause):
    model = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"}
    with pytest.raises(Refusal, match=cause):
        vocabulary_of("tokenizer.json", json.dumps({"model": model}).encode())


def weights_from(path):
    return prepare_weights({"repo": "ours", "path": path, "convert": "builtins:dict"})


def test_weights_with_nan_are_refused():
    save_file({"good": np.ones(2), "bad": np.array([1, np.nan])}, "model.safetensors")
    with pytest.raises(Refusal, match="has NaN in bad"):
        weights_from("model.safetensors")


def test_a_pytorch_file_is_checked_as_the_zip_that_it_is(monkeypatch):
    with zipfile.ZipFile("flipped.bin", "w") as archive:
        archive.writestr("archive/data/0", b"weights")
    Path("flipped.bin").write_bytes(
        Path("flipped.bin").read_bytes().replace(b"weights", b"wEights")
    )
    with pytest.raises(Refusal, match="checksum of archive/data/0 is wrong"):
        weights_from("flipped.bin")
    with zipfile.ZipFile("vast.bin", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/data/0", bytes(2**21))
    monkeypatch.setattr(expansion, "FREE_BYTES", 2**20)
    with pytest.raises(Refusal, match="the limit for packed data"):
        weights_from("vast.bin")
