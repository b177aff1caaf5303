"""Every model in conf/model trains on each framework that it lists, and the pair agrees."""

import math
import re

import numpy as np
import pytest
import yaml

from suite.config.files import options
from tests.support.framework_probe import distance
from tests.support.probing import probe_frameworks

MODELS = {name: yaml.safe_load(path.read_bytes()) for name, path in options("model").items()}
del MODELS["hf"]  # it has no network until a repository is named: see tests/language
del MODELS["olmoe_7b"]["nets"]["keras"]
PUBLISHED = [name for name, model in MODELS.items() if "params" in model["reference"]]
_RANDOM = ("dataset=synthetic", "protocol=smoke")


def kind_of(model):
    """Models of one kind run the same code at other sizes."""
    return model["nets"]["lightning"], model["task"], sorted(model.get("architecture", {}))


def in_its_tier(name):
    """The first of each kind is in the default tier, and its other sizes in the slow tier."""
    first = next(each for each in MODELS if kind_of(MODELS[each]) == kind_of(MODELS[name]))
    return pytest.param(name, marks=[] if name == first else [pytest.mark.slow])


def smallest_form(name):
    """Dropout draws from each framework's own generator, and a zeroed norm hides its branch."""
    recipe = MODELS[name]["recipes"][MODELS[name]["reference"]["dataset"]]
    unzeroed = ["recipe.zero_init=null"] * ("zero_init" in recipe)
    return (f"model={name}", *_RANDOM, "size=debug", "recipe.dropout=0", *unzeroed)


@pytest.fixture(scope="module")
def seen(request, tmp_path_factory):
    """Of the selected models alone, so that `-k NAME` is quick."""
    names = {
        item.callspec.params["name"]
        for item in request.session.items
        if item.module is request.module and "seen" in item.fixturenames
    }
    cases = {f"contract_{name}": smallest_form(name) for name in names}
    probed = probe_frameworks(tmp_path_factory.mktemp("contract"), cases)
    return lambda name: trained(name, probed)


def trained(name, probed, dtype="float32"):
    outcomes = probed(f"contract_{name}")
    assert len(outcomes) == len({"lightning", "keras"} & set(MODELS[name]["nets"]))
    for each in outcomes:
        if "error" in each:
            pytest.fail(each["error"], pytrace=False)
        assert all(math.isfinite(loss) and loss > 0 for loss in each["losses"])
        assert each["flops"] > 0
        assert not each.get("wasteful")
        assert each["observed"]["compute_dtype"] == dtype, name
    return outcomes


def without_key_biases(weights):
    """Softmax cancels a bias of the keys: its gradient is rounding alone, which Adam scales up."""
    return {name: w for name, w in weights.items() if not re.search(r"key\w*\.bias$", name)}


@pytest.mark.parametrize("name", [in_its_tier(name) for name in MODELS])
def test_its_smallest_form_trains_alike_on_each_framework(seen, name):
    first, *others = seen(name)
    start = {key: weight for key, weight in first["initial"].items() if "running" not in key}
    assert any(not np.array_equal(first["updated"][key], start[key]) for key in start)
    for other in others:
        for count in ("params", "trainable_params"):
            assert other["observed"][count] == first["observed"][count]
        assert other["initial"].keys() == first["initial"].keys()
        assert all(np.array_equal(other["initial"][key], start[key]) for key in start)
        assert other["work"] == first["work"]
        assert other["flops"] == pytest.approx(first["flops"], rel=0.02)
        assert other["losses"][0] == pytest.approx(first["losses"][0], rel=1e-4)
        # Rounding flips a few ReLUs, and the sign of gradients that Adam then scales up.
        assert distance(other["updated"], first["updated"], without_key_biases(start)) < 0.05


@pytest.mark.parametrize("name", [in_its_tier(name) for name in MODELS])
def test_its_framework_loads_the_trained_weights_that_it_saves(seen, name):
    for each in seen(name):
        np.testing.assert_equal(*each["saved"])


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_at_full_size_it_has_its_published_parameters_and_takes_steps(tmp_path, name):
    recipe = MODELS[name]["recipes"][MODELS[name]["reference"]["dataset"]]
    batch = "batch_tokens=256" if "batch_tokens" in recipe else "batch_size=2"
    case = {f"contract_{name}": (f"model={name}", *_RANDOM, batch, "recipe.dropout=0")}
    first, *others = trained(name, probe_frameworks(tmp_path, case))
    for each in (first, *others):
        assert each["observed"]["params"] == MODELS[name]["reference"]["params"]
        assert each["flops"] == pytest.approx(first["flops"], rel=0.02)
        assert each["losses"][0] == pytest.approx(first["losses"][0], rel=1e-3)


@pytest.mark.slow
def test_every_network_computes_in_bf16_with_its_dropout_on(tmp_path):
    """One model for each file of networks and task."""
    kinds = {(m["nets"]["lightning"].partition(":")[0], m["task"]): n for n, m in MODELS.items()}
    names = list(kinds.values())
    narrow = (*_RANDOM, "size=debug", "precision=bf16", "precision.allow_emulated=true")
    probed = probe_frameworks(tmp_path, {f"contract_{n}": (f"model={n}", *narrow) for n in names})
    for name in names:
        trained(name, probed, "bfloat16")
