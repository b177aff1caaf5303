"""Reads and writes a language model in the files of transformers and peft, without PyTorch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from suite.core.errors import Unsupported
from suite.core.methods import LORA_SCALE
from suite.core.spec import TrialSpec
from suite.core.text import some
from suite.data.splits import Array

_WEIGHTS_FILE = "model.safetensors"
_FOR_PYTORCH = {"format": "pt"}


def read_weights(folder: Path, shapes: dict[str, tuple[int, ...]]) -> Iterator[tuple[str, Array]]:
    """The named weights, one at a time. NumPy reads bf16 once TensorFlow has been imported."""
    missing = dict(shapes)
    for path in _weight_files(folder):
        try:
            with safe_open(path, "numpy") as file:
                for name in sorted(missing.keys() & set(file.keys())):
                    weight = file.get_tensor(name).astype(np.float32, copy=False)
                    if weight.shape != missing.pop(name):
                        raise Unsupported(
                            f"{name} has the shape {weight.shape} in {path}, but {shapes[name]} by "
                            "config.json. Give files that belong together."
                        )
                    yield name, weight
        except SafetensorError as error:
            raise Unsupported(f"Cannot load {path} ({error}). Fetch it again.") from None
    if missing:
        raise Unsupported(
            f"The weights in {folder} lack {some(sorted(missing))}, so the model would start partly "
            "untrained. Give a whole causal language model."
        )


def _weight_files(folder: Path) -> list[Path]:
    if (whole := folder / _WEIGHTS_FILE).is_file():
        return [whole]
    if (index := folder / f"{_WEIGHTS_FILE}.index.json").is_file():
        shards = json.loads(index.read_bytes())["weight_map"].values()
        return [folder / shard for shard in sorted(set(shards))]
    raise Unsupported(
        f"Keras reads weights only as safetensors, and {folder} has no {_WEIGHTS_FILE}. Save the "
        "model again with transformers, or type framework=lightning."
    )


def write_model(
    directory: Path, spec: TrialSpec, weights: dict[str, Array], architecture: str
) -> None:
    """Writes config.json and the weights, for `AutoModelForCausalLM.from_pretrained`.

    `architecture` is the name of the model's class.
    """
    config = {key: value for key, value in spec.net_arguments.items() if key != "torch_dtype"}
    config |= {"architectures": [architecture], "dtype": "float32"}
    _write_json(directory / "config.json", config)
    save_file(weights, directory / _WEIGHTS_FILE, _FOR_PYTORCH)


def write_adapter(directory: Path, spec: TrialSpec, weights: dict[str, Array]) -> None:
    """Writes LoRA adapters and their config, for `PeftModel.from_pretrained`."""
    rank = spec.recipe.options["lora_rank"]
    config = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": spec.model.options["repo"],
        "r": rank,
        "lora_alpha": LORA_SCALE * rank,
        "lora_dropout": spec.recipe.dropout,
        "target_modules": sorted({name.split(".")[-3] for name in weights}),
    }
    _write_json(directory / "adapter_config.json", config)
    named = {f"base_model.model.{name}": weight for name, weight in weights.items()}
    save_file(named, directory / "adapter_model.safetensors", _FOR_PYTORCH)


def _write_json(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps(values, indent=2) + "\n")
