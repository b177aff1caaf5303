"""Saves a trainer's weights, and loads them as a user of its framework would."""

import tempfile
from pathlib import Path

from suite.core.imports import load
from suite.core.ranks import process_number


def _of_language_model(weights, spec, folder):
    from safetensors.numpy import load_file

    has_adapters = spec.model.method.endswith("lora")
    trained = {name: w for name, w in weights.items() if ".lora_" in name or not has_adapters}
    if process_number():
        return trained, None
    if has_adapters:
        saved = load_file(Path(folder, "adapter_model.safetensors"))
        return trained, {name: saved[f"base_model.model.{name}"] for name in trained}
    from transformers import AutoModelForCausalLM

    state = AutoModelForCausalLM.from_pretrained(folder).state_dict()
    return trained, {name: state[name].numpy() for name in trained}


def saved_and_loaded(trainer, spec):
    """The weights that were trained, and those that came back; on later ranks, none come back."""
    export = load(f"suite.trainers.{spec.framework}.weights:export_weights")
    with tempfile.TemporaryDirectory() as folder:
        trainer.save(None if process_number() else Path(folder))
        net = trainer.module.objective.saved_net()
        if spec.model.method:
            return _of_language_model(export(trainer.net), spec, folder)
        trained = export(net)
        if spec.framework == "keras":
            trainer.reset()  # on every rank, since resetting an LSTM's state is a collective
        if process_number():
            return trained, None
        if spec.framework == "keras":
            net.load_weights(Path(folder, "model.weights.h5"))
            return trained, export(net)
        import torch

        state = torch.load(Path(folder, "model.pt"))
        assert state.keys() == net.state_dict().keys()
        return trained, {name: state[name].numpy() for name in trained}
