"""Users' YAML files and the code that they name, up to the spec."""

import json
import pickle
import shutil
from pathlib import Path

import pytest

from suite.config.request import read_request
from suite.core.errors import Refusal
from suite.core.spec import TrialSpec
from tests.extending.examples import FILES, write

MODEL = "model/small_cnn.yaml"
NET = "nets: {lightning: 'small_cnn:SmallCnn'}\n"
GENERATION = "distance_samples: 8, feature_size: 32"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def spec_of(mine, *words):
    return read_request(words or ["model=small_cnn"], config_dir=mine).trials[0].spec


def test_one_line_makes_a_model(mine):
    write(mine, {"model/short.yaml": "nets: {keras: keras_mlp.py:build}\nrecipe:\n#  lr: 1"})
    spec = spec_of(mine, "model=short")
    assert (spec.model.name, spec.model.net, spec.framework) == (
        "short",
        "keras_mlp:build",
        "keras",
    )
    assert (spec.dataset.name, spec.target, spec.batch_size) == ("digits", None, 64)
    assert (spec.recipe.optimizer, spec.recipe.lr, spec.recipe.image_size) == ("adam", 0.001, 32)


def test_a_target_holds_for_the_default_data_alone_and_the_recipe_for_all(mine):
    assert spec_of(mine).target.value == 0.9
    other = spec_of(mine, "model=small_cnn", "dataset=photos")
    assert (other.target, other.recipe.image_size) == (None, 8)
    assert other.dataset.path == str(mine.parent / "photos")


def test_a_file_may_build_on_a_built_in(mine):
    write(
        mine,
        {"model/longer.yaml": "defaults: [resnet50, _self_]\ndataset: photos\nrecipe: {epochs: 3}"},
    )
    spec = spec_of(mine, "model=longer")
    assert (spec.model.name, spec.dataset.name, spec.recipe.epochs) == ("longer", "photos", 3)
    assert spec.trainer == spec_of(mine, "model=resnet50").trainer


@pytest.mark.parametrize(
    ("task", "recipe", "key"),
    [
        ("segmentation", "warp_px: 0", "depth"),
        ("image_gan", GENERATION, "latent_size"),
        (
            "image_diffusion",
            f"{GENERATION}, average_decay: 0.9, sampling_steps: 2, fresh_noise: false",
            "widths",
        ),
    ],
)
def test_a_size_that_the_task_reads_is_asked_for_by_name(mine, task, recipe, key):
    text = f"{NET}task: {task}\ndataset: synthetic\nrecipe: {{image_size: 32, {recipe}}}"
    write(mine, {MODEL: text})
    with pytest.raises(Refusal, match=f"needs architecture.{key}: "):
        spec_of(mine)


def test_a_sweep_needs_no_header_and_takes_lists(mine):
    trials = read_request(["sweep=widths"], config_dir=mine).trials
    assert [(t.spec.model.name, t.spec.batch_size) for t in trials] == [
        ("small_cnn", 32),
        ("small_cnn", 128),
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("model/resnet18.yaml", NET, "built-in model 'resnet18'. Rename it"),
        ("dataset/MNIST.yaml", "path: x", "built-in dataset 'mnist'"),
        ("task/causal_lm.yaml", "", "built-in task"),
        ("hw/mine.yaml", "id: a100\npatterns: [A]", "Its id is the name of the built-in hw"),
        ("config.yaml", "seed: 1", "built-in configuration"),
        ("model/other.yml", NET, "end it with .yaml"),
        ("hw/x100.yaml", "patterns: [X]\nvariants: [{name: X, pattern: X, tdp_w: -1}]", "tdp_w=-1"),
        ("hw/x100.yaml", r'patterns: ["\bX100\b"]', "Use single quotes"),
        (MODEL, "nets:\n\xa0\xa0lightning: a:b", "line 2: a no-break space"),
        (MODEL, "", "lacks the key 'nets'"),
        (MODEL, "- a", "must hold keys"),
        (MODEL, "nets:\n\tlightning: a:b", "line 2: YAML takes spaces"),
        (MODEL, NET + NET, "duplicate key nets"),
        (MODEL, BOMB, "more than 100,000 values"),
        (MODEL, "a: &a [*a]", "more than 100,000 values"),
        (MODEL, NET + "#" * 2**20, "larger than 1 MB"),
        (MODEL, "nets: {lightning: 'smal_cnn:SmallCnn'}", "no module 'smal_cnn'"),
        (MODEL, "nets: {lightning: 'small_cnn:SmallCNN'}", "Did you mean 'SmallCnn'?"),
        (MODEL, "nets: {lightning: SmallCnn}", "not an import path"),
        (MODEL, "nets: {lightnin: 'small_cnn:SmallCnn'}", "Did you mean 'lightning'?"),
        (MODEL, NET + "architectur: {}", "Did you mean 'model.architecture'?"),
        (MODEL, "nets: small_cnn:SmallCnn", "Write nets: {lightning:"),
        (MODEL, "nets: {pytorch: 'small_cnn:SmallCnn'}", "'MODULE:NAME'} for PyTorch"),
        (MODEL, NET + "batch_size: 32", "Write recipe: {batch_size: 32}"),
        (MODEL, NET + "dataset: ../photos", "dataset/NAME.yaml"),
        (MODEL, NET + "target: 90%", "accuracies run from 0 to 1"),
        (MODEL, NET + "target: 97", "Did you mean target=0.97?"),
        (MODEL, NET + "recipe: {batch_size: -4}", "whole number"),
        (MODEL, NET + "dataset: notes", "trains on images, but notes holds text"),
        (MODEL, NET + "dataset: photo", "Did you mean 'photos'?"),
        (MODEL, NET + "task: regresion", "Did you mean 'regression'?"),
        (MODEL, NET + "task: regression", "lacks the key 'dataset'"),
        ("small_cnn.py", "class SmallCnn(", "not valid Python"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_faulty_file_is_refused_with_the_way_out(mine, name, text, message):
    write(mine, {name: text})
    with pytest.raises(Refusal) as refused:
        spec_of(mine)
    assert message in str(refused.value)


def test_a_file_in_the_wrong_folder_is_pointed_out(mine):
    write(mine, {"models/astray.yaml": NET})
    with pytest.raises(Refusal, match=r"Move .*models/astray.yaml to .*model/astray.yaml"):
        spec_of(mine, "model=astray")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_reads_the_same(mine, encoding):
    clean = spec_of(mine)
    saved = f"# café\n{FILES[f'mine/{MODEL}']}".replace("\n", "\r\n").encode(encoding)
    write(mine, {MODEL: saved, "small_cnn.py": FILES["mine/small_cnn.py"].replace("\n", "\r\n")})
    assert spec_of(mine) == clean


def test_only_an_edit_of_what_runs_changes_the_label(mine, tmp_path):
    code = FILES["mine/small_cnn.py"] + "from parts.blocks import size\n"
    write(
        mine,
        {
            "small_cnn.py": code,
            "parts/blocks.py": "from . import more\nsize = 1",
            "parts/more.py": "",
        },
    )
    labels = [spec_of(mine).recipe_digest]
    write(mine, {"lit_mlp.py": "", MODEL: FILES[f"mine/{MODEL}"] + "description: Mine"})
    moved = shutil.copytree(mine, tmp_path / "it's moved, ü")
    assert spec_of(moved).recipe_digest == labels[0]
    for edit in (
        {"small_cnn.py": code + "Other = SmallCnn"},
        {"parts/more.py": "x = 2"},
        {MODEL: FILES[f"mine/{MODEL}"].replace("SmallCnn", "Other")},
        {MODEL: FILES[f"mine/{MODEL}"].replace("16", "17")},
    ):
        write(mine, edit)
        labels.append(spec_of(mine).recipe_digest)
    assert len(set(labels)) == 5


def test_a_models_frameworks_share_its_label(mine):
    write(mine, {MODEL: "nets: {lightning: 'small_cnn:SmallCnn', keras: 'keras_mlp:build'}"})
    trials = read_request(
        ["model=small_cnn", "framework=lightning,keras"], multirun=True, config_dir=mine
    ).trials
    assert trials[0].spec.recipe_digest == trials[1].spec.recipe_digest


def test_the_code_travels_with_a_trial_as_it_was_and_is_never_stored(mine, tmp_path):
    trials = read_request(["model=small_cnn", "repeats=2"], config_dir=mine).trials
    assert trials[0].spec.model.code.import_folders(tmp_path / "scratch")[0] == str(mine)
    write(mine, {"small_cnn.py": "edited", MODEL: "edited"})
    sent = pickle.loads(pickle.dumps(trials[1])).spec
    copy = Path(sent.model.code.import_folders(tmp_path / "scratch")[0], "small_cnn.py")
    assert copy.read_text() == FILES["mine/small_cnn.py"]
    sent.write(tmp_path / "spec.json")
    assert "LazyLinear" not in (tmp_path / "spec.json").read_text()
    assert TrialSpec.read(tmp_path / "spec.json") == sent


def test_list_shows_the_users_files(mine, suite):
    listing = json.loads(suite("list", "--json", "--config-dir", mine)[1])
    linear = next(entry for entry in listing["model"] if entry["name"] == "linear")
    assert (linear["dataset"], linear["task"], linear["target"]["value"]) == (
        "houses",
        "regression",
        0.1,
    )
    assert {"name": "houses", "description": "", "kind": "arrays"} in listing["dataset"]
    assert "MAE" in suite("list", "tasks", "--config-dir", mine)[1]
