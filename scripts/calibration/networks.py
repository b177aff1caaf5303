"""The networks that the publishers measured, built from the usual libraries and traced."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import peft
import timm
import torch
import torchvision
import transformers
from torch.nn.functional import cross_entropy, scaled_dot_product_attention
from torch.utils.checkpoint import CheckpointPolicy, create_selective_checkpoint_contexts

from suite.core.footprint import Footprint
from suite.trainers.lightning.tracing import make_fake, trace, without_weights

Loss = Callable[[int], torch.Tensor]  # of a batch of this many samples

# Layers, width, heads, key-value heads, feed-forward width, vocabulary, tied embeddings.
_LLAMA_SHAPES = {
    "llama31_8b": (32, 4096, 32, 8, 14336, 128256, False),
    "llama32_3b": (28, 3072, 24, 8, 8192, 128256, True),
    "qwen25_0b5": (24, 896, 14, 2, 4864, 151936, True),
    "qwen25_1b5": (28, 1536, 12, 2, 8960, 151936, True),
    "qwen25_3b": (36, 2048, 16, 2, 11008, 151936, True),
    "qwen25_7b": (28, 3584, 28, 4, 18944, 152064, False),
}
# Layers, width, heads.
_SHAPES = {
    "bert_base": (12, 768, 12),
    "bert_large": (24, 1024, 16),
    "mpt_125m": (12, 768, 12),
    "mpt_350m": (24, 1024, 16),
    "mpt_1b": (24, 2048, 16),
    "mpt_7b": (32, 4096, 32),
}
_LORA_TARGETS = ["q_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
_LOSS_CHUNKS = 8


def _zeros(*shape: int) -> torch.Tensor:
    return torch.zeros(shape, dtype=torch.long)


def _images(name: str, library: str) -> tuple[Any, Loss]:
    timm.layers.set_fused_attn(False)  # PyTorch 1.12 had none
    net = timm.create_model(name) if library == "timm" else torchvision.models.get_model(name)
    return net, lambda rows: cross_entropy(net(torch.zeros(rows, 3, 224, 224)), _zeros(rows))


def _bert(name: str, length: int, head: str) -> tuple[Any, Loss]:
    layers, width, heads = _SHAPES[name]
    config = transformers.BertConfig(
        num_hidden_layers=layers,
        hidden_size=width,
        num_attention_heads=heads,
        intermediate_size=4 * width,
        attn_implementation="eager" if head == "spans" else "sdpa",
    )
    if head == "spans":
        net = transformers.BertForQuestionAnswering(config)
        return net, lambda rows: net(_zeros(rows, length)).start_logits.sum()
    net = transformers.BertForMaskedLM(config)
    return net, lambda rows: net(_zeros(rows, length), labels=_zeros(rows, length)).loss


def _t5(name: str, length: int) -> tuple[Any, Loss]:
    config = transformers.T5Config(decoder_start_token_id=0, attn_implementation="eager")
    net = transformers.T5ForConditionalGeneration(config)

    def loss(rows: int) -> torch.Tensor:
        tokens = _zeros(rows, length)
        return net(tokens, decoder_input_ids=tokens, labels=tokens, use_cache=False).loss

    return net, loss


def _selective() -> Any:
    """torchtitan keeps attention and every other matrix product, and computes the rest again."""
    products = {False: count(), True: count()}

    def policy(context: Any, function: Any, *_: Any, **__: Any) -> CheckpointPolicy:
        is_kept = "attention" in str(function) or (
            function is torch.ops.aten.mm.default and next(products[context.is_recompute]) % 2 == 0
        )
        return CheckpointPolicy.MUST_SAVE if is_kept else CheckpointPolicy.PREFER_RECOMPUTE

    return create_selective_checkpoint_contexts(policy)


def _causal_attention(_layer: Any, query: Any, key: Any, value: Any, *_: Any, **__: Any) -> Any:
    """Given fake tensors, transformers' own would build a mask, and so lose the causal kernel."""
    mixed = scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
    return mixed.transpose(1, 2).contiguous(), None


def _decoder_config(name: str, length: int) -> Any:
    if name in _SHAPES:  # MPT with learned positions is GPT-2 without dropout
        layers, width, heads = _SHAPES[name]
        dropouts = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
        sizes = {"n_layer": layers, "n_embd": width, "n_head": heads, "n_positions": length}
        return transformers.GPT2Config(
            vocab_size=50368, activation_function="gelu", **sizes, **dropouts
        )
    keys = (
        *("num_hidden_layers", "hidden_size", "num_attention_heads", "num_key_value_heads"),
        *("intermediate_size", "vocab_size", "tie_word_embeddings"),
    )
    return transformers.LlamaConfig(**dict(zip(keys, _LLAMA_SHAPES[name], strict=True)))


def _decoder(
    name: str,
    length: int,
    lora: bool = False,
    checkpointing: str | None = None,
    fp32_logits: bool = False,
    chunked_loss: bool = False,
) -> tuple[Any, Loss]:
    transformers.AttentionInterface.register("causal", _causal_attention)
    config = _decoder_config(name, length)
    net = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="causal")
    if lora:
        peft.inject_adapter_in_model(peft.LoraConfig(r=8, target_modules=_LORA_TARGETS), net)
    if checkpointing:
        context = {"context_fn": _selective} if checkpointing == "selective" else {}
        net.gradient_checkpointing_enable({"use_reentrant": False, **context})

    def chunk_loss(hidden: torch.Tensor) -> torch.Tensor:
        logits = net.lm_head(hidden)
        return cross_entropy(logits.float() if fp32_logits else logits, _zeros(len(logits)))

    def loss(rows: int) -> torch.Tensor:
        hidden = net.base_model(_zeros(rows, length), use_cache=False)[0].flatten(0, 1)
        return sum(map(chunk_loss, hidden.chunk(_LOSS_CHUNKS if chunked_loss else 1)))

    return net, loss


_BUILDERS = {"images": _images, "bert": _bert, "t5": _t5, "decoder": _decoder}


def footprint_of(network: dict[str, Any], arithmetic: str) -> Footprint:
    """`arithmetic` is float32, mixed (autocast over float32 weights) or half (16-bit weights)."""
    settings = dict(network)
    with without_weights():
        net, loss = _BUILDERS[settings.pop("kind")](**settings)
    net.train().to(torch.bfloat16 if arithmetic == "half" else torch.float32)
    autocast = partial(torch.autocast, "cpu", torch.bfloat16, arithmetic == "mixed")

    def run(rows: int) -> None:
        with autocast():
            value = loss(rows)
        value.backward()

    frozen = (p for name, p in net.named_parameters() if name.endswith("base_layer.weight"))
    quantisable = sum(weight.numel() for weight in frozen)
    with make_fake(net):
        return replace(trace(net, run, 1, copies=2), quantisable_params=quantisable)
