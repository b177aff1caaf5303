"""The fast path against transformers' own model on unpacked examples."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub.errors import GatedRepoError
from transformers import AutoModelForCausalLM

from suite.core.errors import Refusal, Unsupported
from suite.data.prepare import stage
from suite.trainers.lightning import fp8
from suite.trainers.lightning.flops import FlopsByType
from suite.trainers.lightning.language.loading import PACKABLE
from suite.trainers.lightning.trainer import LightningTrainer, build_objective
from tests.language.builders import repository, words
from tests.support.specs import CPU, requested_spec, staged_spec

EXPERTS = {"num_experts_per_tok": 2}
SIZES = {
    "mixtral": {**EXPERTS, "num_local_experts": 4},
    "olmoe": {**EXPERTS, "num_experts": 4, "num_key_value_heads": 4},
    "qwen3_moe": {**EXPERTS, "num_experts": 4, "moe_intermediate_size": 64},
    "gpt2": dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0),
}


@pytest.fixture(scope="module")
def sums_spec(tmp_path_factory):
    """Tokenising starts a process, so the data is prepared once for all repositories."""
    root = tmp_path_factory.mktemp("sums")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUITE_CACHE", str(root / "cache"))
        data = staged_spec(*words(repository(root / "repo"))).prepared

    def spec_for(folder, *more):
        config = json.loads((folder / "config.json").read_text())
        found = {"net_arguments": config, "folder": str(folder), "weights": str(folder)}
        prepared = replace(data, details=data.details | found)
        return replace(requested_spec(*words(folder, *more)), data=prepared)

    return spec_for


def ready(spec):
    """The objective, with adapters that are not zero, and one part of a real batch."""
    trainer = LightningTrainer(spec, 1)
    torch.manual_seed(0)
    for name, weight in trainer.net.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.05)
    feed = trainer.task.train_feed()
    (part,) = next(feed)()
    feed.close()
    return trainer.module.objective, part


def unpacked_loss(model, part):
    columns = (each.flatten().split(part.lengths) for each in (part.inputs, part.weights))
    total = 0
    for ids, weights in zip(*columns, strict=True):
        labels = ids.masked_fill(weights.roll(1) == 0, -100)
        if count := int((weights > 0).sum()):
            total = total + model(input_ids=ids[None], labels=labels[None]).loss * count
    return total / part.scored


def gradients(loss, weights):
    return torch.cat([each.flatten() for each in torch.autograd.grad(loss, weights)])


def off_by(ours, theirs):
    return float((ours - theirs).norm() / theirs.norm())


@pytest.mark.parametrize("kind", [*PACKABLE, "gpt2", "gemma2"])
def test_loss_and_gradients_equal_those_of_transformers(sums_spec, tmp_path, kind):
    folder = repository(tmp_path / "repo", kind, **SIZES.get(kind, {}))
    objective, part = ready(sums_spec(folder, "method=full"))
    assert objective.net.is_packable == (kind in PACKABLE)
    assert sum(part.has_answer) > len(part.inputs)
    theirs = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    ours, expected = objective.loss(part), unpacked_loss(theirs, part)
    assert ours.item() == pytest.approx(expected.item(), rel=1e-5)
    found = gradients(ours, list(objective.net.parameters()))
    assert off_by(found, gradients(expected, list(theirs.parameters()))) < 1e-4


@pytest.mark.parametrize("route", ["each_example", "masked"])
@pytest.mark.parametrize("checkpointing", ["false", "true"])
def test_lora_equals_peft_with_the_adapter_that_it_saves(sums_spec, tmp_path, route, checkpointing):
    from peft import PeftModel

    folder = repository(tmp_path / "repo", dtype="bfloat16", shard="60KB")
    assert len(list(folder.glob("*.safetensors"))) > 1
    objective, part = ready(sums_spec(folder, f"recipe.activation_checkpointing={checkpointing}"))
    assert {w.dtype for w in objective.net.block_matrices().values()} == {torch.bfloat16}
    objective.net.route = route
    objective.saved_net().save_pretrained(tmp_path / "adapter")
    base = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    theirs = PeftModel.from_pretrained(base, tmp_path / "adapter", is_trainable=True)
    ours, expected = objective.loss(part), unpacked_loss(theirs, part)
    assert ours.item() == pytest.approx(expected.item(), rel=1e-5)
    trained = [[w for w in net.parameters() if w.requires_grad] for net in (objective, theirs)]
    assert off_by(gradients(ours, trained[0]), gradients(expected, trained[1])) < 1e-4


def test_qlora_holds_4_bits_and_computes_with_what_torchao_makes_of_them(sums_spec, tmp_path):
    from torchao.quantization.quantize_.workflows.nf4.nf4_tensor import to_nf4

    folder = repository(tmp_path / "repo")
    (quantised, part), (plain, _) = (
        ready(sums_spec(folder, f"method={m}")) for m in ("qlora", "lora")
    )
    exact, matrices = plain.loss(part).item(), plain.net.block_matrices().values()
    for weight in matrices:
        weight.data = to_nf4(weight.data, 64, weight.numel() // 64).get_original_weight()
    assert quantised.loss(part).item() == pytest.approx(plain.loss(part).item(), rel=1e-5)
    assert quantised.loss(part).item() != pytest.approx(exact, rel=1e-5)
    codes = sum(w.nbytes for w in quantised.parameters() if w.dtype == torch.uint8)
    assert codes == sum(weight.numel() for weight in matrices) / 2


@pytest.mark.parametrize("method", ["lora", "full"])
def test_emulated_fp8_stays_near_bf16_and_says_its_share(sums_spec, tmp_path, method):
    folder = repository(tmp_path / "repo", hidden_size=128, intermediate_size=256)
    found = {}
    for precision in ("bf16", "fp8"):
        objective, part = ready(sums_spec(folder, f"method={method}", f"precision={precision}"))
        with FlopsByType() as counter:
            with torch.autocast("cpu", torch.bfloat16):
                loss = objective.loss(part)
            slopes = gradients(loss, [w for w in objective.parameters() if w.requires_grad])
        found[precision] = loss.item(), slopes, counter.counts
    (wide, wide_slopes, wide_flops), (narrow, slopes, flops) = found.values()
    assert narrow == pytest.approx(wide, rel=0.01)
    assert 0.01 < off_by(slopes, wide_slopes) < 0.25
    assert flops.total() == wide_flops.total()
    assert (wide_flops["float8"], flops["float8"] / flops.total() > 0.6) == (0, True)


def test_fp8_is_refused_where_the_device_or_the_method_lacks_it(suite):
    status, _, errors = suite("model=smollm2_135m", "precision=fp8", "hw=cpu", "dataset=synthetic")
    assert (status, "has no native fp8" in errors) == (2, True)
    spec = requested_spec("model=smollm2_135m", "method=qlora", "precision=fp8")
    with pytest.raises(Unsupported, match="qlora computes in 16 bits"):
        fp8.convert(torch.nn.Module(), spec)


@pytest.mark.parametrize(("model", "method"), [("qwen25_1b5", "lora"), ("qwen25_1b5", "full"), ("olmoe_7b", "full")])  # fmt: skip
def test_flops_count_frozen_weights_grouped_keys_and_only_the_active_experts(model, method):
    debug = ("size=debug", "dataset=synthetic", "recipe.activation_checkpointing=true")
    trainer = LightningTrainer(staged_spec(f"model={model}", f"method={method}", *debug), 1)
    length, width, vocabulary, rank = 64, 64, 256, 16
    if model == "olmoe_7b":  # 2 of 4 experts, 64 wide, and their router
        block = 4 * width * width + 2 * 3 * width * 64 + 4 * width
    else:  # keys and values are half as wide, and the feed-forward layer is 128
        block = 2 * width * width + 2 * width * 32 + 3 * width * 128
    attention = 2 * 3 * 4 * length * width
    weights = 2 * block + width * vocabulary
    adapters = 2 * rank * (2 * 128 + 2 * 96 + 3 * 192)
    per_token = 4 * weights + 6 * adapters if method == "lora" else 6 * weights
    # Nothing below the first block needs a gradient under LoRA, which saves about 4%.
    expected = pytest.approx(
        length * (per_token + attention), rel=0.05 if method == "lora" else 0.01
    )
    assert trainer.flops_per_sample()[0] == expected


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("smollm2_135m", 134_515_008),
        ("qwen25_1b5", 1_543_714_304),
        ("llama31_8b", 8_030_261_248),
        ("olmoe_7b", 6_919_161_856),
    ],
)
def test_the_named_models_have_their_published_sizes_without_any_download(model, params):
    with torch.device("meta"):
        spec = staged_spec(f"model={model}", "method=pretrain", "dataset=synthetic")
        assert build_objective(spec).net.params == params


def test_a_repositorys_own_code_runs_only_on_request(tmp_path):
    (folder := tmp_path / "repo").mkdir()
    config = {"model_type": "mine", "vocab_size": 99, "auto_map": {"AutoConfig": "mine.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(Unsupported, match=r"model\.trust_remote_code=true"):
        build_objective(staged_spec("model=hf", f"model.repo={folder}", "dataset=synthetic"))
    assert not (tmp_path / "ran").exists()


def test_a_gated_model_says_how_to_gain_access(monkeypatch):
    def refuse(*_, **__):
        response = SimpleNamespace(status_code=403, headers={}, request=None)
        raise GatedRepoError("gated", response=response)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(Refusal, match=r"is gated\. Accept its licence .*hf auth login"):
        staged_spec("model=llama31_8b")


@pytest.mark.parametrize(
    ("more", "reason"),
    [(["model=olmoe_7b"], "this is olmoe"), (["model=qwen25_1b5", "method=qlora"], "no 4-bit")],
)
def test_what_keras_lacks_is_unsupported_with_the_reason(more, reason):
    spec = replace(requested_spec(*more, "framework=keras", "dataset=synthetic"), device=CPU)
    with pytest.raises(Unsupported, match=reason):
        stage(spec)
