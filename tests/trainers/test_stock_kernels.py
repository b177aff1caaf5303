"""kernels=stock trains the same networks, on the frameworks' own kernels."""

import pytest

from suite.hardware import cpu
from suite.launch.environment import worker_environment
from suite.trainers.lightning.device import claim_device
from tests.support.framework_probe import distance
from tests.support.probing import probe_frameworks
from tests.support.specs import requested_spec
from tests.trainers.test_contract import smallest_form, without_key_biases

# What each model's training step has only with our kernels, on Lightning and on Keras.
OURS = {
    "resnet18": ("aten.bmm.default", "BatchMatMulV2"),
    "xc_mlp": ("aten.unique_consecutive.default", "SparseTensorDenseMatMul"),
    "lstm_lm": (None, "IdentityN"),
}
# What it has only with Keras's own.
THEIRS = {"gpt2": "Einsum", "bert_base_squad": "Einsum", "vit_b16": "Conv2D"}


def compare(folder, names):
    extra = {"xc_mlp": ["recipe.optimizer=lazy_adam"], "resnet18": ["recipe.image_size=32"]}
    cases = {
        f"contract_{name}_{kernels}": (
            *smallest_form(name),
            *extra.get(name, []),
            f"kernels={kernels}",
        )
        for name in names
        for kernels in ("tuned", "stock")
    }
    seen = probe_frameworks(folder, cases)
    for name in names:
        pairs = zip(seen(f"contract_{name}_tuned"), seen(f"contract_{name}_stock"), strict=True)
        for number, (tuned, stock) in enumerate(pairs):
            assert not tuned.get("error", stock.get("error"))
            assert stock["flops"] == pytest.approx(tuned["flops"], rel=0.02), name
            assert stock["flops_as_run"] == stock["flops"], name
            assert (tuned["flops_as_run"] < tuned["flops"]) == (name == "resnet18")
            assert stock["losses"][0] == pytest.approx(tuned["losses"][0], rel=1e-4), name
            start = {key: w for key, w in tuned["initial"].items() if "running" not in key}
            assert distance(stock["updated"], tuned["updated"], without_key_biases(start)) < 0.05
            if name in OURS and (operation := OURS[name][number]):
                assert operation in tuned["operations"] - stock["operations"], name
            if name in THEIRS and number:
                assert THEIRS[name] in stock["operations"] - tuned["operations"], name


@pytest.mark.system
def test_small_maps_and_sparse_layers_are_the_frameworks_own(tmp_path):
    compare(tmp_path, ["resnet18", "xc_mlp"])


@pytest.mark.slow
def test_sequence_models_and_vit_are_the_frameworks_own(tmp_path):
    compare(tmp_path, ["lstm_lm", *THEIRS])


def test_the_frameworks_choose_their_own_libraries(tmp_path, monkeypatch):
    monkeypatch.setattr(cpu, "is_amd_with_avx512", lambda isa: True)
    monkeypatch.setattr("suite.trainers.lightning.cpu_products._keeps_fp32", lambda: True)
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)
    for kernels, expected in (("tuned", ("onednn", "1")), ("stock", ("stock", None))):
        spec = requested_spec(f"kernels={kernels}")
        forced = worker_environment(spec, tmp_path).get("TF_ENABLE_ONEDNN_OPTS")
        assert (claim_device(spec, 1)["cpu_products"], forced) == expected
