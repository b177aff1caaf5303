"""Both real trainers, each in its own process, from the same weights and on the same batches."""

import numpy as np
import pytest

from tests.support.framework_probe import distance
from tests.support.probing import probe_frameworks

pytestmark = pytest.mark.system

# Dropout draws from each framework's own generator, and a zeroed norm would hide its whole branch.
_EXACT = (
    "protocol=smoke",
    "dataset=digits",
    "batch_size=16",
    "recipe.dropout=0",
    "recipe.zero_init=null",
)
_DEEP = (*_EXACT, "recipe.image_size=48", "recipe.crop=resized", "recipe.flip=true")
_TOY = (*_EXACT, "model=toy_mlp", "recipe.weight_decay=0.1", "recipe.label_smoothing=0.1")
_SGD = (*_TOY, "recipe.optimizer=sgd", "recipe.lr=0.1")
_EMULATE = "precision.allow_emulated=true"
MODELS = {
    "resnet18": (*_DEEP, "model=resnet18"),
    "mobilenet_v2": (*_DEEP, "model=mobilenet_v2"),
    "mobilenet_v2_head": (*_DEEP, "model=mobilenet_v2_head"),
    "adamw": _TOY,
    "sgd": _SGD,
    "adam": (*_TOY, "recipe.optimizer=adam"),
    "lars": (*_SGD, "recipe.optimizer=lars", "recipe.trust_coefficient=0.5"),
    "lamb": (*_TOY, "recipe.optimizer=lamb"),
    "clipped": (*_SGD, "recipe.clip_norm=0.01", "recipe.weight_decay=0"),
    "nesterov": (*_SGD, "recipe.nesterov=true", "recipe.decay_norm_and_bias=true"),
}
CASES = {
    **MODELS,
    "accumulated": (*_SGD, "accumulate=4"),
    "fp16": (*_SGD, "precision=fp16", _EMULATE),
    "clipped_fp16": (
        *_SGD,
        "recipe.clip_norm=0.01",
        "recipe.weight_decay=0",
        "precision=fp16",
        _EMULATE,
    ),
    "bf16": (*_SGD, "precision=bf16", _EMULATE),
    "tf32": (*_SGD, "precision=tf32"),
    "keras_gpu": _SGD,
    "keras_conv3d": _SGD,
    "keras_nccl": _SGD,
    "keras_rates": (*_SGD, "recipe.schedule=cosine"),
    "keras_xla_evaluation": (*_SGD, "compile=true"),
    "keras_xla": (*_SGD, "compile=true", "accumulate=2", "precision=fp16", _EMULATE),
    "keras_xla_fallback": (
        *_SGD,
        "compile=true",
        "model.nets.keras=tests.support.framework_probe:uncompilable_mlp",
    ),
    "timing": ("model=toy_mlp", "protocol=throughput", "batch_size=32"),
}


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return probe_frameworks(tmp_path_factory.mktemp("parity"), CASES)


def assert_same_training(lightning, keras, tolerance):
    for count in ("params", "trainable_params"):
        assert lightning["observed"][count] == keras["observed"][count]
    assert lightning["flops"] == keras["flops"]
    assert lightning["flops_as_run"] == pytest.approx(keras["flops_as_run"], rel=0.01)
    start = lightning["initial"]
    assert start.keys() == keras["initial"].keys()
    assert all(np.array_equal(start[name], keras["initial"][name]) for name in start)
    assert (
        np.abs(keras["logits"] - lightning["logits"]).max()
        < 1e-4 * np.abs(lightning["logits"]).max()
    )
    assert keras["losses"][0] == pytest.approx(lightning["losses"][0], rel=1e-4)
    statistics = {name: weight for name, weight in start.items() if "running" in name}
    learned = {name: weight for name, weight in start.items() if name not in statistics}
    assert distance(keras["updated"][0], lightning["updated"][0], learned) < tolerance
    for name in statistics:
        np.testing.assert_allclose(
            keras["updated"][0][name], lightning["updated"][0][name], rtol=1e-3, atol=1e-4
        )


@pytest.mark.parametrize("case", MODELS)
def test_parameters_flops_logits_and_one_update_agree(seen, case):
    # In a deep untrained network, rounding flips a few ReLUs and so shifts the gradient slightly.
    assert_same_training(*seen(case), tolerance=0.05 if case == "mobilenet_v2" else 0.01)


@pytest.mark.parametrize("case", ["adam", "adamw", "lamb", "lars", "sgd", "nesterov", "clipped"])
def test_optimizer_state_agrees_when_the_rate_changes(seen, case):
    lightning, keras = seen(case)
    assert distance(keras["updated"][1], lightning["updated"][1], lightning["initial"]) < 1e-4
    assert keras["score"] == lightning["score"]
    assert keras["score"][1] == 360


@pytest.mark.parametrize("case", MODELS)
def test_throwaway_steps_leave_no_trace(seen, case):
    for each in seen(case):
        assert all(
            np.array_equal(weight, each["after_reset"][name])
            for name, weight in each["initial"].items()
        )


@pytest.mark.parametrize("case", ["clipped", "clipped_fp16"])
def test_clipping_limits_the_joint_norm_whatever_the_loss_scale(seen, case):
    for each in seen(case):
        moves = [each["updated"][0][name] - start for name, start in each["initial"].items()]
        moved = np.sqrt(sum(np.square(move, dtype=float).sum() for move in moves))
        assert moved == pytest.approx(each["lr"] * 0.01, rel=1e-2)


def test_the_frozen_backbone_stays_frozen_and_costs_no_backward_pass(seen):
    for head, whole in zip(seen("mobilenet_v2_head"), seen("mobilenet_v2"), strict=True):
        moved = {
            name
            for name, w in head["initial"].items()
            if not np.array_equal(w, head["updated"][1][name])
        }
        assert moved == {"classifier.1.weight", "classifier.1.bias"}
        assert head["observed"]["trainable_params"] == 12_810
        assert head["flops"] / whole["flops"] == pytest.approx(1 / 3, rel=0.02)


def test_flops_match_a_count_by_hand(seen):
    hidden, output = 2 * 64 * 67, 2 * 67 * 10
    # The first layer needs no gradient for its input.
    assert [each["flops"] for each in seen("sgd")] == [2 * hidden + 3 * output] * 2


def test_accumulation_gives_the_whole_batchs_update(seen):
    for parts, whole in zip(seen("accumulated"), seen("sgd"), strict=True):
        assert distance(parts["updated"][1], whole["updated"][1], whole["initial"]) < 1e-4
        assert parts["losses"] == pytest.approx(whole["losses"], rel=1e-5)


@pytest.mark.parametrize(("precision", "dtype"), [("fp16", "float16"), ("bf16", "bfloat16")])
def test_mixed_precision_really_computes_in_its_type_and_unscales(seen, precision, dtype):
    for mixed, exact in zip(seen(precision), seen("sgd"), strict=True):
        assert mixed["observed"]["compute_dtype"] == dtype
        assert mixed["observed"]["loss_scaling"] == (precision == "fp16")
        assert 1e-5 < distance(mixed["updated"][1], exact["updated"][1], exact["initial"]) < 0.1


@pytest.mark.parametrize(("case", "on"), [("sgd", False), ("tf32", True)])
def test_every_tf32_switch_follows_the_precision(seen, case, on):
    assert [each["observed"]["tf32"] for each in seen(case)] == [{"matmul": on, "conv": on}] * 2


def test_xla_compiles_loss_scaling_and_accumulation_as_a_gpu_would_use_them(seen):
    (compiled,), exact = seen("keras_xla"), seen("sgd")[1]
    assert (compiled["observed"]["compiled"], compiled["observed"]["compile_fallback"]) == (
        True,
        None,
    )
    assert distance(compiled["updated"][1], exact["updated"][1], exact["initial"]) < 0.1


def test_a_model_that_xla_cannot_compile_trains_uncompiled_and_says_so(seen):
    (fallen_back,), exact = seen("keras_xla_fallback"), seen("sgd")[1]
    assert not fallen_back["observed"]["compiled"]
    assert fallen_back["observed"]["compile_fallback"]
    assert distance(fallen_back["updated"][1], exact["updated"][1], exact["initial"]) < 1e-5


def test_an_evaluation_that_xla_cannot_compile_falls_back_too(seen):
    ((was_compiled, outputs, observed),) = seen("keras_xla_evaluation")
    assert (was_compiled, outputs, observed["compiled"]) == (True, 1, False)
    assert observed["compile_fallback"]


def test_keras_steps_upload_no_rate_that_the_feed_could_foresee(seen):
    assert seen("keras_rates") == [(8, [0.5])]


def test_keras_asks_for_nccl_between_nodes_with_gpus(seen):
    assert seen("keras_nccl") == [{"cuda": "NCCL", "cpu": "RING"}]


def test_keras_claims_a_card_without_reserving_all_its_memory(seen):
    (ready,) = seen("keras_gpu")
    assert (ready["device_name"], ready["memory_growth"]) == (
        "NVIDIA A100-SXM4-80GB",
        ("card", True),
    )


def test_both_trainers_give_exactly_the_fake_clocks_rate(seen):
    for metrics in seen("timing"):
        assert (metrics["throughput"], metrics["warmup_s"]) == pytest.approx((320, 15))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "params", "forward_gmac"),
    [
        ("resnet18", 11_689_512, 1.814),
        ("resnet50", 25_557_032, 4.089),
        ("mobilenet_v2", 3_504_872, 0.301),
    ],
)
def test_full_size_models_agree_and_match_torchvisions_published_counts(
    tmp_path, real_data, model, params, forward_gmac
):
    images = f"dataset.path={real_data / 'imagenet/imagenette-224-subset.tar.gz'}"
    words = (
        f"model={model}",
        "dataset=imagenet",
        images,
        "protocol=smoke",
        "batch_size=8",
        "recipe.dropout=0",
    )
    lightning, keras = probe_frameworks(tmp_path, {model: words})(model)
    assert_same_training(lightning, keras, tolerance=0.05)
    assert keras["observed"]["trainable_params"] == params
    assert keras["flops"] == pytest.approx(6e9 * forward_gmac, rel=0.03)


def test_keras_counts_the_flops_of_a_3d_convolution(seen):
    assert seen("keras_conv3d") == [3 * 2 * (2 * 2**3) * (3**3 * 3 * 4)]
