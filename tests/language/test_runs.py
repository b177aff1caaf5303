"""Whole trials of a tiny repository on a user's chat file."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from suite.summary.faults import with_less_memory
from suite.summary.summarize import requested
from tests.language.builders import repository, words
from tests.support.framework_probe import distance
from tests.support.probing import probe_frameworks
from tests.support.specs import requested_spec

SHORT = ("recipe.epochs=2", "recipe.eval_every_epochs=1", "recipe.lr=0.01", "energy.idle_s=0")


def trained(suite, store, *more):
    """The result, and the adapter or the weights that it has saved."""
    status, out, errors = suite(*more, *SHORT, "save=true", "--json")
    (result,) = json.loads(out)
    assert status == 0, result["reason"] or errors
    folder = store._run_folder(result["run_id"])
    (weights,) = (folder / "weights").glob("*.safetensors")
    return result, load_file(weights)


def test_memory_is_saved_by_splitting_the_batch_and_only_then_by_checkpointing():
    attempts = [requested_spec("model=qwen25_1b5", "dataset=synthetic")]
    while leaner := with_less_memory(attempts[-1]):
        attempts.append(leaner)
    labels = [(r.accumulate, r.activation_checkpointing) for r in map(requested, attempts)]
    assert labels == [(2, False), (4, False), (8, False), (8, True)]
    off = requested_spec("model=llama31_8b", "recipe.activation_checkpointing=false")
    assert with_less_memory(off) is None


@pytest.mark.system
def test_both_frameworks_learn_the_same_from_the_same_repository(suite, store, tmp_path):
    request = words(repository(tmp_path / "repo"))
    runs = [trained(suite, store, *request, f"framework={f}") for f in ("lightning", "keras")]
    (ours, adapter), (theirs, keras_adapter) = runs
    for name in ("untrained_quality", "quality"):
        assert theirs["metrics"][name] == pytest.approx(ours["metrics"][name], rel=2e-3)
    assert ours["metrics"]["quality"] < ours["metrics"]["untrained_quality"] - 0.1
    assert adapter.keys() == keras_adapter.keys()
    assert (
        distance(keras_adapter, adapter, {k: np.zeros_like(w) for k, w in adapter.items()}) < 0.05
    )
    parameters = store.client.get_run(ours["run_id"]).data.params
    labels = [parameters[name] for name in ("method", "sequence_length", "lora_rank")]
    assert labels == ["lora", "96", "16"]
    assert store.curve(ours["run_id"], "eval/quality")[0][::2] == (0, ours["metrics"]["untrained_quality"])  # fmt: skip


@pytest.mark.system
@pytest.mark.parametrize(
    "method",
    ["lora", *(pytest.param(m, marks=pytest.mark.slow) for m in ("qlora", "full", "pretrain"))],
)
def test_two_sharded_ranks_end_where_one_does(suite, store, tmp_path, method):
    # Wide enough that each block is sharded on its own.
    folder = repository(tmp_path / "repo", hidden_size=256, intermediate_size=1280)
    request = (*words(folder, f"method={method}"), "hw=cpu", "recipe.eps=1e-3")
    alone, weights = trained(suite, store, *request)
    more = (
        "devices=2",
        "strategy=fsdp",
        "recipe.activation_checkpointing=true",
        "checkpoint_every=0.2",
    )
    sharded, their_weights = trained(suite, store, *request, *more)
    assert (sharded["strategy"], sharded["activation_checkpointing"]) == ("fsdp", True)
    assert sharded["metrics"]["checkpoint_s"] > 0
    assert sharded["metrics"]["quality"] == pytest.approx(alone["metrics"]["quality"], rel=1e-3)
    assert (
        distance(their_weights, weights, {k: np.zeros_like(w) for k, w in weights.items()}) < 0.01
    )


@pytest.mark.system
def test_keras_matches_lightning_in_every_method_that_it_has(tmp_path):
    debug = ("size=debug", "dataset=synthetic", "protocol=smoke")
    cases = {
        f"contract_{method}": (f"model={model}", f"method={method}", *debug)
        for model, method in (("llama31_8b", "full"), ("qwen25_1b5", "pretrain"))
    }
    for first, other in map(probe_frameworks(tmp_path, cases), cases):
        assert "error" not in first | other, (first | other)["error"]
        assert other["losses"] == pytest.approx(first["losses"], rel=1e-4)
        assert other["flops"] == pytest.approx(first["flops"], rel=0.02)
        start = {name: w for name, w in first["initial"].items() if "k_proj.bias" not in name}
        assert distance(other["updated"], first["updated"], start) < 0.05
