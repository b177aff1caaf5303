"""Builds a causal language model of transformers, from its repository's weights or without any."""

from contextlib import nullcontext
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.initialization import no_init_weights

from suite.core.device import PRECISION_FACTS
from suite.core.errors import Unsupported, is_out_of_memory
from suite.core.methods import METHODS
from suite.core.spec import TrialSpec
from suite.core.text import some
from suite.trainers.lightning.language import attention, frozen

# In these designs only attention mixes tokens, and one plain matrix gives the logits. The tests
# compare each with transformers' own forward pass.
PACKABLE = (
    *("llama", "mistral", "mixtral", "olmo2", "olmoe", "phi3"),
    *("qwen2", "qwen3", "qwen3_moe", "smollm3"),
)


def config_of(spec: TrialSpec) -> Any:
    """The model's transformers config. It refuses one that needs untrusted remote code.

    It comes from the repository's config.json if the trial has read that, or else from the model's
    file.
    """
    values, details = spec.net_arguments, spec.prepared.details
    trusts_code = spec.model.options["trust_remote_code"]
    if values["model_type"] not in transformers.CONFIG_MAPPING and not trusts_code:
        way_out = (
            "Its repository has Python code for it. Read that code, and add "
            "model.trust_remote_code=true to let it run."
            if "auto_map" in values
            else "Upgrade transformers."
        )
        raise Unsupported(
            f"transformers {transformers.__version__} has no model of the type "
            f"{values['model_type']}. {way_out}"
        )
    if not trusts_code and _names_a_kernel(values):
        raise Unsupported(
            f"The config.json of {spec.model.options['repo']} names a kernel on the hub, which "
            "would be fetched and run. Add model.trust_remote_code=true to allow that."
        )
    if "model_type" not in details.get("net_arguments", {}):
        unused_tokens = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"))
        return AutoConfig.for_model(**(unused_tokens | values))
    changes = {} if "model_type" in spec.model.architecture else spec.model.architecture
    return AutoConfig.from_pretrained(details["folder"], trust_remote_code=trusts_code, **changes)


def _names_a_kernel(values: Any, is_choice: bool = False) -> bool:
    """Whether a config names a hub kernel at any depth, as "attn_implementation": "ORG/NAME"."""
    if not isinstance(values, dict):
        return is_choice and "/" in str(values)
    return any(_names_a_kernel(v, is_choice or "implementation" in k) for k, v in values.items())


def is_packable(config: Any, spec: TrialSpec) -> bool:
    """Whether our attention and loss compute what this model's own do."""
    length = spec.recipe.options["sequence_length"]
    window = getattr(config, "sliding_window", None) or length
    # These rotate by the longest position in the batch, which packing changes.
    rope_type = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
    return (
        config.model_type in PACKABLE
        and type(config).__module__.startswith("transformers.")
        and window >= length
        and rope_type not in ("dynamic", "longrope")
    )


def storage_dtype(config: Any, spec: TrialSpec) -> torch.dtype:
    """The type to store the base weights in: fp32 if they train, and maybe 16 bits if frozen."""
    if not METHODS[str(spec.model.method)].has_adapters:
        return torch.float32
    if (facts := PRECISION_FACTS[spec.precision]).is_mixed:
        narrow: torch.dtype = getattr(torch, facts.dtype)
        return narrow
    # The named models state no type, and are all published in bf16.
    published = config.dtype or (torch.float32 if config.name_or_path else torch.bfloat16)
    return published if is_packable(config, spec) else torch.float32


def build_model(config: Any, spec: TrialSpec) -> Any:
    """Builds transformers' model, with its pretrained weights if the trial has prepared any.

    A packable model without them is left unfilled, so building it costs nothing.
    """
    transformers.logging.disable_progress_bar()
    settings = {
        "dtype": storage_dtype(config, spec),
        "trust_remote_code": spec.model.options["trust_remote_code"],
    }
    packable = is_packable(config, spec)
    if packable:
        settings["attn_implementation"] = attention.IMPLEMENTATION
    if (
        not settings["trust_remote_code"]
        and type(config) not in AutoModelForCausalLM._model_mapping
    ):
        raise Unsupported(
            f"{spec.model.options['repo']} is a model of the type {config.model_type}, which is "
            "not a causal language model. Give one that predicts the next token."
        )
    if folder := spec.prepared.details.get("weights"):
        model = _pretrained(folder, config, settings)
    else:
        torch.manual_seed(spec.seed)
        with no_init_weights() if packable else nullcontext():
            model = AutoModelForCausalLM.from_config(config, **settings)
        model.tie_weights()
    if packable and any(weight.ndim == 3 for weight in model.parameters()):
        model.set_experts_implementation(frozen.EXPERTS_IMPLEMENTATION)
    return model


def _pretrained(folder: str, config: Any, settings: dict[str, Any]) -> Any:
    """Loads all weights or refuses. Files are memory-mapped; only converted tensors are copied."""
    try:
        model, report = AutoModelForCausalLM.from_pretrained(
            folder, config=config, local_files_only=True, output_loading_info=True, **settings
        )
    except Exception as error:  # each format of weights fails in its own way
        if is_out_of_memory(error) or isinstance(error, ImportError):
            raise
        cause = " ".join(str(error).split())[:300]
        raise Unsupported(
            f"Cannot load the weights in {folder} ({cause}). Fetch them again."
        ) from error
    if missing := sorted(report["missing_keys"]):
        raise Unsupported(
            f"The weights in {folder} lack {some(missing)}, so the model would start partly "
            "untrained. Give a whole causal language model."
        )
    return model
