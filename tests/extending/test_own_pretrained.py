"""Users' modules that come from transformers, with a tokenizer of their own."""

from dataclasses import replace

import pytest
import torch
from tokenizers import Tokenizer, models

from suite.config.request import read_request
from suite.data.prepare import stage
from suite.trainers.lightning.own_net import widen_weights
from tests.extending.examples import write
from tests.extending.training import departures, trained
from tests.support.specs import CPU

pytestmark = pytest.mark.filterwarnings("ignore")
VOCABULARY = 37
SMALL = "recipe: {sequence_length: 8, batch_size: 2}"
NETS = """
from transformers import AutoModelForCausalLM

def pretrained(folder):
    return AutoModelForCausalLM.from_pretrained(folder)

def adapted(folder):
    from peft import LoraConfig, get_peft_model
    return get_peft_model(pretrained(folder), LoraConfig(r=2, target_modules="all-linear"))
"""


@pytest.fixture
def spec_of(mine, tmp_path):
    """Of a model file that names the folder `base` for its weights and its tokenizer."""
    (base := tmp_path / "base").mkdir()
    words = models.WordLevel({f"w{number}": number for number in range(VOCABULARY)}, "w0")
    Tokenizer(words).save(str(base / "tokenizer.json"))

    def make(*overrides, task="causal_lm", net="pretrained", rest=SMALL):
        model = (
            f"task: {task}\ndataset: synthetic\nnets: {{lightning: 'hub_nets:{net}'}}\n"
            f"architecture: {{folder: {base}}}\noptions: {{tokenizer: {{path: {base}}}}}\n{rest}"
        )
        write(mine, {"hub_nets.py": NETS, "model/own.yaml": model})
        request = read_request(("model=own", "protocol=smoke", *overrides), config_dir=mine)
        return replace(request.trials[0].spec, device=CPU)

    return make


@pytest.fixture
def stored_in_bf16(spec_of, tmp_path):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=VOCABULARY, num_hidden_layers=1, tie_word_embeddings=True, **sizes
    )
    LlamaForCausalLM(config).bfloat16().save_pretrained(tmp_path / "base")


@pytest.mark.parametrize(("precision", "dtype"), [("fp32", "float32"), ("bf16", "bfloat16")])
def test_a_model_stored_in_bf16_trains_float32_weights_in_the_requested_precision(
    spec_of, stored_in_bf16, tmp_path, precision, dtype
):
    spec = spec_of(f"precision={precision}", "precision.allow_emulated=true")
    trainer, result, _ = trained(spec, tmp_path)
    model = trainer.net.net
    assert (result.status, result.observed["compute_dtype"]) == ("ok", dtype)
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}
    assert model.lm_head.weight is model.model.embed_tokens.weight
    assert not departures(result)


@pytest.mark.parametrize("net", ["pretrained", "adapted"])
def test_its_own_library_loads_what_is_saved(spec_of, stored_in_bf16, tmp_path, net):
    from peft import PeftModel
    from transformers import AutoModelForCausalLM

    trainer, *_ = trained(spec_of("save=true", net=net), tmp_path)
    base = AutoModelForCausalLM.from_pretrained(tmp_path / "base", dtype=torch.float32)
    ids = torch.arange(8)[None]
    untrained = base(ids).logits
    if net == "adapted":
        loaded = PeftModel.from_pretrained(base, tmp_path / "weights")
    else:
        loaded = AutoModelForCausalLM.from_pretrained(tmp_path / "weights")
    torch.testing.assert_close(loaded(ids).logits, trainer.net(ids))
    assert not torch.allclose(loaded(ids).logits, untrained)


def test_only_frozen_matrices_in_the_type_of_the_step_stay_narrow():
    net = torch.nn.Sequential(*(torch.nn.Linear(2, 2) for _ in range(3))).bfloat16()
    net[1:].requires_grad_(False)
    net[2].half()
    widen_weights(net, torch.bfloat16)
    narrow = [name for name, weight in net.named_parameters() if weight.dtype != torch.float32]
    assert narrow == ["1.weight"]


@pytest.mark.parametrize(
    ("task", "rest", "classes"),
    [
        ("causal_lm", "", VOCABULARY),
        ("causal_lm", "reference: {classes: 10}", 10),
        ("masked_lm", "recipe: {sequence_length: 8, mask_share: 0.2}", VOCABULARY),
    ],
)
def test_synthetic_text_takes_the_tokenizers_vocabulary_unless_another_is_stated(
    spec_of, task, rest, classes
):
    assert stage(spec_of(task=task, rest=rest)).prepared.classes == classes
