import json
import subprocess
import sys
from dataclasses import replace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from suite.config.files import options
from suite.config.request import read_request
from suite.config.task import task_entry
from suite.config.values import Seconds, validated
from suite.core.errors import Refusal
from suite.core.spec import Recipe, TrialSpec
from tests.support.specs import pretend_spec, requested_spec


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model=resnet5", "Did you mean 'resnet50'?"),
        ("modle=resnet50", "Did you mean 'model'?"),
        ("hw=A100", "Did you mean 'a100'?"),
        ("precision=fp61", "Did you mean 'fp16'?"),
        ("batchsize=32", "Did you mean 'batch_size'?"),
        ("+batchsize=32", "Did you mean 'batch_size'?"),
        ("dataset.pth=x", "Did you mean 'dataset.path'?"),
        ("epochs=3", "Did you mean 'recipe.epochs'?"),
        ("recipe.epohcs=3", "Did you mean 'recipe.epochs'?"),
        ("recipe.optimizer=adamww", "Did you mean 'adamw'?"),
        ("-m framework=keras,lightnin", "Did you mean 'lightning'?"),
        ("compair", "Did you mean 'compare'?"),
        ("runs --jsno", "Did you mean '--json'?"),
        ("runs modle=x", "Did you mean 'model'?"),
        ("--cfg job model=resnet5", "Did you mean 'resnet50'?"),
        ("target=97", "Did you mean target=0.97?"),
        ("model=resnet18,resnet50", "Add -m"),
        ("batch_size=0", "whole number"),
        ("batch_size=-4", "whole number"),
        ("model=gpt2 target=0.97", "at least 1"),
        ("watchdog=-1", "above zero"),
        ("hw=cpu batch_size=65536 devices=65536", "or fewer"),
        ("softmax=sampled", "only a full softmax"),
        ("model=xc_mlp softmax=hashed", "framework=slide's"),
        ("model=xc_mlp sampling.active=0", "whole number from 2"),
        ("model=xc_mlp sampling.activ=9", "Did you mean 'sampling.active'?"),
        ("model=xc_mlp sampling.retrieved_share=75", "from 0 to 1"),
        ("model=xc_mlp framework=slide sampling.hash=dwta", "Type 6 or fewer"),
        ("-m seed=range(101) batch_size=range(1,101)", "10,000 cells"),
        ("batch_size=big", "'auto'"),
        ("batch_size=true", "whole number"),
        ("accumulate=3", "must divide"),
        ("max_time=soon", "20m"),
        ("+protocol.steps=5", "belongs to protocol=smoke"),
        ("model=gpt2 dataset=cifar10", "trains on text, but cifar10 holds images"),
        ("model=gpt2 recipe.flip=true", "no key 'recipe.flip'"),
        ("model=gpt2 recipe.sequence_length=0", "whole number"),
        ("model=transformer_base batch_size=64", "batch_tokens=N"),
        ("batch_tokens=4096", "batch_size=N"),
        ("optimizer=lamb", "no recipe for optimizer=lamb"),
        ("strategy=fsdp framework=keras", "Lightning's"),
        ("repeats=0", "whole number"),
        ("devices=3", "shared equally"),
        ("dataset=tfds", "dataset.name="),
        ("dataset=imagenet", "dataset.path=FOLDER"),
        ("dataset=cifar10 dataset.path=nowhere", "does not exist"),
        ("energy.country=Germny", "Did you mean 'Germany'?"),
        ("framework.python=/no/python", "not a program"),
        ("-m seed=range(1000000000)", "10,000 cells"),
        ("protocol.min_time_s=30", "Add protocol=throughput"),
        ("-m seed=shuffle(range(1000000000000))", "10,000 cells"),
        ("-m seed=range(1,5,0)", "not 0"),
        ("model=gpt2 model.architecture.layers=-1", "whole number"),
        ("+dataset.held_out_share=0.5", "no key 'dataset.held_out_share'"),
        ("+precision.alow_emulated=true", "Did you mean 'precision.allow_emulated'?"),
        ("protocol=smoke protocol.steps=null", "never end"),
        ("model=[", "Cannot read"),
        ("~model", "lacks the key"),
    ],
)
def test_a_bad_request_is_refused_with_the_way_out(suite, tmp_path, words, message):
    status, output, errors = suite(*words.split())
    assert (status, output) == (2, "")
    assert message in errors
    assert not (tmp_path / "mlruns").exists()


@pytest.mark.parametrize(
    "words", [["model=resnet5"], ["--help"], ["--version"], ["list"], ["hw=a100"]]
)
def test_quick_answers_load_no_heavy_library(words):
    program = (
        "import sys; from suite.cli import main; main(sys.argv[1:]); "
        "print({'mlflow', 'torch', 'tensorflow', 'numpy', 'pandas'} & set(sys.modules))"
    )
    output = subprocess.run(
        [sys.executable, "-c", program, *words], capture_output=True, text=True
    ).stdout
    assert output.endswith("set()\n")


def test_each_model_brings_its_data_set_recipe_and_target():
    spec = requested_spec("model=resnet50")
    assert (spec.dataset.name, spec.recipe.optimizer) == ("imagenette", "adamw")
    assert (spec.target.value, spec.target.kind) == (0.80, "provisional")
    spec = requested_spec("dataset=imagenet", "model=resnet50")
    assert (spec.recipe.epochs, spec.target.value, spec.target.kind) == (100, 0.759, "published")


KINDS = {
    name: yaml.safe_load(path.read_bytes()).get("kind", "images")
    for name, path in options("dataset").items()
}


@pytest.mark.parametrize("model", options("model"))
def test_every_model_resolves_with_every_data_set_of_its_kind(model):
    kinds = task_entry(yaml.safe_load(options("model")[model].read_bytes())["task"]).data
    suitable = [name for name, kind in KINDS.items() if kind in kinds and name != "tfds"]
    repo = ["model.repo=org/name"] * (model == "hf")
    sets = ",".join(dict.fromkeys([*suitable, "synthetic"]))
    trials = read_request([f"model={model}", f"dataset={sets}", *repo], multirun=True).trials
    # A generated set's name also carries its number of labels.
    assert ",".join(trial.spec.dataset.name.partition(":")[0] for trial in trials) == sets


def test_synthetic_data_has_the_reference_shapes_and_no_target():
    spec = requested_spec("dataset=synthetic", "target=0.5")
    assert (spec.recipe.image_size, spec.dataset.options["classes"]) == (224, 1000)
    assert (spec.protocol.name, spec.target) == ("throughput", None)


def test_the_time_cap_leaves_room_for_the_minimum_unless_the_user_sets_it():
    long = ("protocol=throughput", "protocol.min_time_s=300")
    assert requested_spec(*long).protocol.max_time_s == 600
    assert requested_spec(*long, "max_time=2m").protocol.max_time_s == 120


def test_only_a_full_run_wants_pretrained_weights():
    assert requested_spec("model=mobilenet_v2_head").model.pretrained
    assert not requested_spec("model=mobilenet_v2_head", "protocol=throughput").model.pretrained


def test_repeats_have_their_own_seeds_and_go_round_the_cells():
    trials = read_request(
        ["framework=lightning,keras", "repeats=2", "seed=7"], multirun=True
    ).trials
    order = [(trial.spec.framework, trial.spec.seed) for trial in trials]
    assert order == [("lightning", 7), ("keras", 7), ("lightning", 8), ("keras", 8)]
    assert trials[3].command == "python -m suite framework=keras seed=8"


def test_hydras_sweep_grammar_works():
    trials = read_request(
        ["model=glob(resnet??)", "batch_size=range(8,17,8)"], multirun=True
    ).trials
    cells = [(trial.spec.model.name, trial.spec.batch_size) for trial in trials]
    assert cells == [("resnet18", 8), ("resnet18", 16), ("resnet50", 8), ("resnet50", 16)]


def test_a_named_sweep_yields_to_the_command_line_and_its_cells_repeat_alone():
    request = read_request(["sweep=frameworks", "model=resnet18"])
    assert request.is_sweep
    assert [trial.spec.framework for trial in request.trials] == ["lightning", "keras"]
    alone = read_request(request.trials[1].command.split()[3:])
    assert alone.trials[0].spec == request.trials[1].spec


@pytest.mark.parametrize("name", ["my data", "données (2024)", "数据", "it's"])
def test_a_path_needs_no_quotes(tmp_path, name):
    spec = read_request(["dataset=cifar10", f"dataset.path={tmp_path / name}"]).trials[0].spec
    assert spec.dataset.path == str(tmp_path / name)


def test_a_config_dir_adds_files_but_may_not_shadow_ours(tmp_path):
    (folder := tmp_path / "mine/hw").mkdir(parents=True)
    (folder / "a10.yaml").write_text("id: a10\npatterns: [A10]\n")
    assert read_request(["hw=a10"], config_dir=folder.parent).trials[0].spec.hw_patterns == ["A10"]
    (folder / "a100.yaml").write_text("id: a100\n")
    with pytest.raises(Refusal, match="Rename it"):
        read_request(["hw=a100"], config_dir=folder.parent)


@pytest.mark.parametrize(
    "text",
    ["id: [", "- a10", "kind: cuda", "id: a10\npatterns: A10", "id: a10\npatterns: ['(']"],
)
def test_a_faulty_device_file_is_named(suite, tmp_path, text):
    (folder := tmp_path / "mine/hw").mkdir(parents=True)
    (folder / "a10.yaml").write_text(text)
    status, _, errors = suite("hw=a100", "--config-dir", folder.parent)
    assert (status, "hw/a10.yaml" in errors) == (2, True)


def test_cfg_job_prints_the_composed_config():
    command = [sys.executable, "-m", "suite", "model=resnet50", "recipe.epochs=2", "--cfg", "job"]
    config = yaml.safe_load(subprocess.check_output(command))
    assert (config["dataset"]["id"], config["recipe"]) == ("imagenette", {"epochs": 2})


def test_list_shows_every_group(suite):
    listing = json.loads(suite("list", "--json")[1])
    assert {entry["name"] for entry in listing["hw"]} >= {"auto", "cpu", "v100", "a100", "h100"}
    resnet50 = next(entry for entry in listing["model"] if entry["name"] == "resnet50")
    assert (resnet50["dataset"], resnet50["frameworks"]) == ("imagenette", ["lightning", "keras"])
    assert "80.0% top-1, provisional" in suite("list", "models")[1]
    assert all(entry["description"] for entry in listing["task"])


def test_the_list_is_one_screen(suite, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    lines = suite("list")[1].splitlines()
    assert (len(lines) <= 24, max(map(len, lines)) <= 100) == (True, True)


def test_a_spec_survives_its_file(tmp_path):
    spec = pretend_spec("batch_size=auto", "energy.country=DEU")
    spec.write(tmp_path / "spec.json")
    assert TrialSpec.read(tmp_path / "spec.json") == spec


def test_a_recipes_digest_is_stable_and_follows_every_change():
    recipe = Recipe(32, 128, 12, 0.05)
    assert recipe.digest == Recipe(32, 128, 12.0, 0.05, momentum=0.9).digest == "3687820347"
    assert replace(recipe, flip=True).digest != recipe.digest


@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 99))
def test_times_add_up_their_units(hours, minutes, seconds):
    assert (
        validated(Seconds, f"{hours}h{minutes}m{seconds}s") == 3600 * hours + 60 * minutes + seconds
    )


@given(st.text(max_size=8))
def test_any_text_is_a_positive_time_or_refused(text):
    try:
        seconds = validated(Seconds, text)
    except Refusal:
        return
    assert seconds > 0
