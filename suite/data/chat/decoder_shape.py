"""Reads a Llama or Qwen `config.json` for the Keras network, and refuses what that does not compute."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suite.core.errors import Unsupported
from suite.core.methods import METHODS
from suite.core.spec import Model
from suite.data.splits import Array

_ARCHITECTURES = {
    "llama": "LlamaForCausalLM",
    "qwen2": "Qwen2ForCausalLM",
    "qwen3": "Qwen3ForCausalLM",
}
# Any other value of these keys changes the arithmetic.
_COMPUTED = {
    "hidden_act": ("silu", "swish"),
    "attention_dropout": (0,),
    "use_sliding_window": (False,),
    "partial_rotary_factor": (1,),
    "rope_type": ("default", "linear", "llama3"),
}
_WAY_OUT = "Type framework=lightning."


def check_for_keras(model: Model, config: dict[str, Any]) -> None:
    """Raises Unsupported for what only Lightning trains, so that no weights are fetched for it."""
    if METHODS[str(model.method)].is_quantised:
        raise Unsupported(
            f"Keras has no 4-bit weights, which method={model.method} needs. {_WAY_OUT}"
        )
    if model.options["trust_remote_code"] and "auto_map" in config:
        raise Unsupported(f"Keras cannot run this repository's own PyTorch code. {_WAY_OUT}")
    DecoderShape.of(config)


@dataclass(frozen=True)
class DecoderShape:
    """The sizes and options of a decoder. A key missing from config.json takes a default."""

    architecture: str  # transformers' class
    layers: int
    width: int
    feed_forward: int
    heads: int
    key_heads: int
    head_width: int
    vocabulary: int
    is_tied: bool
    norm_eps: float
    biased: tuple[str, ...]  # the projections that have a bias
    norms_heads: bool
    rope: dict[str, Any]

    @classmethod
    def of(cls, config: dict[str, Any]) -> Self:
        """Reads a config.json. Raises Unsupported, naming the key, for what Keras cannot run."""
        stated = {key: value for key, value in config.items() if value is not None}
        if (kind := stated.get("model_type")) not in _ARCHITECTURES:
            raise Unsupported(
                f"Keras has networks for the model types {', '.join(_ARCHITECTURES)}, and this is "
                f"{kind}. {_WAY_OUT}"
            )
        rope = {"rope_theta": stated.get("rope_theta", 10_000.0)}
        rope |= stated.get("rope_scaling") or stated.get("rope_parameters") or {}
        rope.setdefault("rope_type", rope.get("type", "default"))
        for key, value in (stated | rope).items():
            if key in _COMPUTED and value not in _COMPUTED[key]:
                raise Unsupported(
                    f"The Keras network cannot follow this model's {key}={value}. {_WAY_OUT}"
                )
        width, heads = stated["hidden_size"], stated["num_attention_heads"]
        biased = ("q", "k", "v", "o") * bool(stated.get("attention_bias"))
        biased += ("gate", "up", "down") * bool(kind == "llama" and stated.get("mlp_bias"))
        return cls(
            architecture=_ARCHITECTURES[kind],
            layers=stated["num_hidden_layers"],
            width=width,
            feed_forward=stated["intermediate_size"],
            heads=heads,
            key_heads=stated.get("num_key_value_heads", heads),
            head_width=stated.get("head_dim", 128 if kind == "qwen3" else width // heads),
            vocabulary=stated["vocab_size"],
            is_tied=stated.get("tie_word_embeddings", False),
            norm_eps=stated.get("rms_norm_eps", 1e-6),
            biased=("q", "k", "v") if kind == "qwen2" else biased,
            norms_heads=kind == "qwen3",
            rope=rope,
        )

    def weights(self) -> dict[str, tuple[int, ...]]:
        """The shape of each weight, by transformers' name."""
        width, wide = self.width, self.feed_forward
        queries, keys = self.heads * self.head_width, self.key_heads * self.head_width
        projections = {
            "self_attn": {
                **{"q": (queries, width), "k": (keys, width), "v": (keys, width)},
                "o": (width, queries),
            },
            "mlp": {"gate": (wide, width), "up": (wide, width), "down": (width, wide)},
        }
        block: dict[str, tuple[int, ...]] = {
            f"{norm}_layernorm.weight": (width,) for norm in ("input", "post_attention")
        }
        for part, shapes in projections.items():
            block |= {f"{part}.{name}_proj.weight": shape for name, shape in shapes.items()}
            block |= {f"{part}.{n}_proj.bias": shapes[n][:1] for n in self.biased if n in shapes}
        if self.norms_heads:
            block |= {f"self_attn.{name}_norm.weight": (self.head_width,) for name in "qk"}
        return {
            "model.embed_tokens.weight": (self.vocabulary, width),
            **{f"model.layers.{n}.{k}": s for n in range(self.layers) for k, s in block.items()},
            "model.norm.weight": (width,),
            **({} if self.is_tied else {"lm_head.weight": (self.vocabulary, width)}),
        }

    def frequencies(self) -> Array:
        """The rotary embedding's frequencies in radians per position, shaped (head_width / 2,)."""
        rope = self.rope
        plain: Array = rope["rope_theta"] ** -(np.arange(0, self.head_width, 2) / self.head_width)
        unscaled_share: Any = float(rope["rope_type"] == "default")
        if rope["rope_type"] == "llama3":
            # Short waves stay as they are, long ones are stretched, and those between are blended.
            turns = rope["original_max_position_embeddings"] * plain / (2 * math.pi)
            low, high = rope["low_freq_factor"], rope["high_freq_factor"]
            unscaled_share = np.clip((turns - low) / (high - low), 0, 1)
        scaled: Array = plain * (unscaled_share + (1 - unscaled_share) / rope.get("factor", 1))
        return scaled.astype(np.float32)
