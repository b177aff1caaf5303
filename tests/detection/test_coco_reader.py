import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as run_lengths

from suite.core.errors import Refusal
from suite.core.spec import Dataset
from suite.data.coco.annotations import _unpacked
from suite.data.coco.masks import runs_of
from suite.data.coco.split import CocoSplit
from suite.data.image.jpeg import decode_resized
from suite.data.originals import read_original
from tests.support.coco import SIZES, coco_set, encoded, scene
from tests.support.specs import staged_spec

TRAIN_FILE = "annotations/instances_train2017.json"


def read(path, **options):
    dataset = Dataset("mine", "suite.data.coco.reader:read", str(path), options=options)
    entry, data = read_original(dataset)
    return data, CocoSplit(entry.directory, "train")


def edited(key, **values):
    return lambda split, document: document[key][1].update(values)


@pytest.fixture
def clean(tmp_path):
    return read(coco_set(tmp_path / "clean"))[0].fingerprint


def test_labels_close_the_gaps_between_category_ids(tmp_path):
    data, split = read(coco_set(tmp_path / "set"))
    assert (data.classes, data.train_samples, data.eval_samples) == (3, 4, 4)
    for row, size in enumerate(SIZES):
        wanted = [[3, 17, 90].index(each["category_id"]) + 1 for each in scene([0, row], size)[1]]
        assert split.trained_objects(row)[0]["label"].tolist() == wanted


@pytest.mark.parametrize(
    "layout",
    [
        {"annotations": "{}/_annotations.coco.json", "images": "{}", "splits": ("train", "valid")},
        {"annotations": "{}/labels.json", "images": "{}/data", "splits": ("train", "validation")},
        {"annotations": "a/instances_{}.JSON", "images": "images/{}", "splits": ("Train", "Test")},
        {"annotations": "train_val/{}.json", "images": "train_val/{}"},
    ],
)
def test_the_layouts_of_common_tools_give_the_same_set(tmp_path, clean, layout):
    assert read(coco_set(tmp_path / "set", **layout))[0].fingerprint == clean


def test_an_archive_with_other_annotation_files_gives_the_same_set(tmp_path, clean):
    root = coco_set(tmp_path / "set")
    for other in ("captions_train2017", "person_keypoints_val2017"):
        (root / f"annotations/{other}.json").write_text("{}")
    shutil.make_archive(str(tmp_path / "downloads/coco"), "gztar", root)
    assert read(tmp_path / "downloads")[0].fingerprint == clean


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_other_tools_write_it_gives_the_same_set(tmp_path, clean, encoding):
    def change(split, document):
        document["images"].reverse()
        for image in document["images"]:
            name = f"C:\\photos\\{split}2017\\{image['file_name'].upper()}"
            image.update(id=str(image["id"]), file_name=name, width=None)
        for each in document["annotations"]:
            each.update(image_id=float(each["image_id"]), segmentation=each["segmentation"][0])
            del each["iscrowd"], each["id"]

    file = coco_set(tmp_path / "set", change) / TRAIN_FILE
    file.write_text(json.dumps(json.loads(file.read_text()), indent=1), encoding, newline="\r\n")
    assert read(tmp_path / "set")[0].fingerprint == clean


@pytest.mark.parametrize(
    "values", [{"bbox": [1, 2, 3, 4]}, {"iscrowd": 1}, {"segmentation": [[0, 0, 9, 0, 9, 9]]}]
)
def test_a_changed_annotation_changes_the_fingerprint(tmp_path, clean, values):
    assert read(coco_set(tmp_path / "set", edited("annotations", **values)))[0].fingerprint != clean


def test_several_annotation_files_are_refused_until_one_is_named(tmp_path, clean):
    root = coco_set(tmp_path / "set")
    (root / "train_old.json").write_text("{}")
    with pytest.raises(Refusal, match=r"train_old.json.*dataset.train_annotations"):
        read(root)
    assert read(root, train_annotations=TRAIN_FILE)[0].fingerprint == clean


def test_crowds_and_empty_boxes_are_kept_but_not_trained_on(tmp_path):
    def change(split, document):
        first, second, *_ = document["annotations"]
        first["iscrowd"], second["bbox"][2] = 1, 0

    split = read(coco_set(tmp_path / "set", change))[1]
    assert len(split.objects) == 8
    assert [len(split.trained_objects(row)[0]) for row in range(4)] == [0, 2, 2, 2]


@pytest.mark.parametrize("is_packed", [False, True])
def test_run_lengths_give_the_same_mask_as_polygons(tmp_path, is_packed):
    pixels, found = scene([0, 0], SIZES[0])
    mask = pixels[..., [3, 17, 90].index(found[1]["category_id"])] > 0
    packed = run_lengths.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    runs = {"size": mask.shape, "counts": packed if is_packed else _unpacked(packed)}
    for name, values in {"polygons": {}, "runs": {"segmentation": runs}}.items():
        split = read(coco_set(tmp_path / name, edited("annotations", **values)))[1]
        assert runs_of(split.outline(split.objects[1]), *mask.shape)["counts"].decode() == packed


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70)))
def test_packed_runs_unpack_to_their_mask(mask):
    runs = _unpacked(run_lengths.encode(np.asfortranarray(mask, np.uint8))["counts"].decode())
    assert np.array_equal(np.repeat(np.arange(len(runs)) % 2, runs), mask.ravel("F"))


@pytest.mark.parametrize(
    ("kind", "mode", "scale"),
    [("JPEG", "L", 1), ("JPEG", "CMYK", 1), ("WEBP", "RGBA", 1), ("JPEG", "RGB", 50)],
)
def test_greyscale_cmyk_misnamed_and_very_large_images_load(tmp_path, kind, mode, scale):
    pixels = scene([0, 1], SIZES[1])[0]
    change = edited("images", width=60 * scale, height=90 * scale)
    root = coco_set(tmp_path / "set", change, splits=["train"])
    large = pixels.repeat(scale, 0).repeat(scale, 1)
    (root / "train2017/1.png").write_bytes(encoded(large, kind, mode, quality=95))
    wanted = np.asarray(Image.fromarray(pixels).convert(mode).convert("RGB"), float)
    assert np.abs(decode_resized(read(root)[1], 1, 90, 60) - wanted).mean() < 4


def test_a_photograph_is_turned_when_its_annotation_has_the_turned_size(tmp_path):
    root, pixels, exif = coco_set(tmp_path / "set"), scene([0, 1], SIZES[1])[0], Image.Exif()
    exif[0x0112] = 6
    (root / "train2017/1.png").write_bytes(encoded(np.rot90(pixels), "JPEG", exif=exif, quality=95))
    assert np.abs(decode_resized(read(root)[1], 1, 90, 60) - pixels.astype(float)).mean() < 4


def normalise(split, document):
    for each in document["annotations"]:
        each["bbox"] = [value / 120 for value in each["bbox"]]


def with_runs(size, counts):
    return edited("annotations", segmentation={"size": size, "counts": counts})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (edited("images", width=90, height=60), r"1.png is 60x90 pixels, but .* says 90x60"),
        (edited("images", file_name="gone.jpg"), "gone.jpg, which is missing"),
        (edited("images", id=0), "image 0 is faulty: another image has the same id"),
        (edited("annotations", image_id=99), "annotation 1 belongs to image 99"),
        (edited("annotations", category_id=4), "annotation 1 belongs to category 4"),
        (edited("annotations", bbox=[1, 2, -3, 4]), "annotation 1 is faulty: its bbox"),
        (edited("annotations", bbox=[1, 2, float("nan"), 4]), "annotation 1 is faulty: its bbox"),
        (edited("annotations", bbox=[1, 2, None, 4]), "annotation 1 is faulty: its bbox"),
        (edited("annotations", bbox=[1, 2, 1e300, 4]), "annotation 1 is faulty: its bbox"),
        (edited("annotations", bbox=[-9, 2, 3, 4]), "annotation 1 has the box .* outside"),
        (edited("annotations", bbox=[500, 2, 3, 4]), "annotation 1 has the box .* outside"),
        (edited("annotations", segmentation=[[1, 2, 3]]), "not a list of polygons"),
        (edited("annotations", segmentation=[[0, 0, 1e12, 0, 5, 5]]), "not a list of polygons"),
        (with_runs([64, 96], [5, 5]), "do not fill its size"),
        (with_runs([64, 96], "no runs!"), "not in COCO's encoding"),
        (with_runs([2, 5], [5, 5]), "annotation 1 has a mask of 5x2 pixels"),
        (lambda split, document: document["annotations"][1].pop("bbox"), "it has no 'bbox'"),
        (lambda split, document: document["annotations"].clear(), "annotates no object"),
        (lambda split, document: document.pop("categories"), "no list 'categories'"),
        (lambda split, document: document["categories"][0].update(name=split), "Category 3 is"),
        (lambda split, d: d.update(annotations=d["annotations"] * 1001), "the limit is 2,000"),
        (normalise, "run from 0 to 1"),
    ],
)
def test_a_faulty_annotation_is_named(tmp_path, change, message):
    with pytest.raises(Refusal, match=message):
        read(coco_set(tmp_path / "set", change))


@pytest.mark.parametrize(
    ("name", "message"), [("val2017/2.png", "cannot be decoded"), (TRAIN_FILE, "is not valid JSON")]
)
def test_a_file_that_is_cut_off_is_named(tmp_path, name, message):
    file = coco_set(tmp_path / "set") / name
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(Refusal, match=f"{name} {message}"):
        read(tmp_path / "set")


def staged(model, root, *overrides):
    return staged_spec(f"model={model}", f"dataset.path={root}", "size=debug", *overrides).prepared


def test_a_set_without_masks_serves_ssd_and_is_refused_for_mask_rcnn(tmp_path):
    root = coco_set(tmp_path / "set", edited("annotations", segmentation=[]))
    assert staged("ssd_resnet34", root, "dataset=coco_format").caveats == {}
    with pytest.raises(Refusal, match=r"annotation 1 of 0.png in .* has none"):
        staged("mask_rcnn", root, "dataset=coco_format")


def test_evaluating_on_training_images_is_a_warning_however_it_comes_about(tmp_path):
    root = coco_set(tmp_path / "set")
    overfit = staged("ssd_small", root, "dataset.overfit_images=[1,3]")
    assert overfit.caveats["not_held_out"].startswith("2 of the 2 evaluation images")
    shutil.copy(root / "train2017/0.png", root / "val2017/0.png")
    leaky = staged("ssd_small", shutil.copytree(root, tmp_path / "leaky"), "dataset=coco_format")
    assert leaky.caveats["not_held_out"].startswith("1 of the 4 evaluation images")
