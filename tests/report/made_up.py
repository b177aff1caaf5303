"""A made-up store: several cards, models and repeats, with a failure and published rows."""

import json
import math
import random

from suite.core.result import Caveat
from tests.support.results import measured

# Name, speed, busy watts, memory in GB.
CARDS = {
    "v100": ("Tesla V100-SXM2-16GB", 1.0, 390, 16),
    "a100": ("NVIDIA A100-SXM4-80GB", 2.0, 480, 80),
    "h100": ("NVIDIA H100 80GB HBM3", 3.3, 720, 80),
    "rtx_4090": ("NVIDIA GeForce RTX 4090", 1.6, 470, 24),
}
# Samples/s at speed 1, samples to the target, target, memory in GB, FLOPs.
MODELS = {
    "resnet18": (5200, 1.5e6, 0.93, 3.1, 3e9),
    "resnet50": (820, 2.4e6, 0.88, 11.4, 2.4e10),
    "bert_large": (57, 1.8e5, 0.84, 21.0, 7e11),
}
LANGUAGE_MODELS = {"llama31_8b": (0.9, 2e3, 0.7, 22.0, 7e13)}
TOKENS_PER_SAMPLE = 2048
QUOTES = """\
hw,usd_per_hour,card_usd,host_usd,host_kw,date,source
a100,1.59,16250,5000,0.15,2026-11-20,Example reseller
h100,3.29,30000,6000,0.15,2026-11-20,Example reseller
rtx_4090,0.55,1900,2500,0.1,2026-11-20,Example reseller
"""


def trial(hw, model="resnet50", seed=0, **changes):
    name, speed, watts, memory_gb = CARDS[hw]
    rate, samples, target, needed_gb, flops = (MODELS | LANGUAGE_MODELS)[model]
    noise = random.Random(f"{hw} {model} {seed} {changes.get('precision')}")
    rate *= speed * noise.gauss(1, 0.01) * changes.pop("speed", 1)
    time_s = samples / rate * noise.gauss(1.05, 0.02)
    values = {
        "hw": hw,
        "model": model,
        "seed": seed,
        "dataset": {"resnet18": "cifar10", "bert_large": "squad"}.get(model, "imagenette"),
        "protocol": "full",
        "target": target,
        "command": f"python -m suite model={model} hw={hw} precision=fp16 seed={seed}",
        "observed": {
            "device_name": name,
            "device_memory_gb": memory_gb,
            "energy_method": {"gpu": "measured", "cpu": "measured"},
            "energy_scope": "gpu + cpu only, not the wall",
        },
    }
    if needed_gb > memory_gb:
        reason = f"A batch of 128 does not fit in {memory_gb} GB. Lower batch_size."
        return measured(**values | {"status": "out_of_memory", "reason": reason} | changes)
    values |= {
        "throughput": rate,
        "time_to_accuracy_s": time_s,
        "quality": target + noise.uniform(0, 0.004),
        "energy_kwh": watts * time_s / 3.6e6,
        "energy_to_accuracy_kwh": watts * time_s / 3.6e6,
        "samples_per_joule": rate / watts,
        "avg_power_w": watts,
        "idle_power_w": 110,
        "peak_memory_gb": needed_gb,
        "flops_per_sample": flops,
    }
    if model in LANGUAGE_MODELS:
        values |= {"dataset": "gsm8k", "tokens_per_s": rate * TOKENS_PER_SAMPLE}
    return measured(**values | changes)


def repeats(hw, model="resnet50", count=3, **changes):
    return [trial(hw, model, seed, **changes) for seed in range(count)]


def published(devices, throughput, hours):
    return measured(
        source="published",
        origin="Example vendor: table.md",
        hw="gaudi",
        system="HLS-1",
        dataset="imagenet",
        framework="keras",
        precision="bf16",
        devices=devices,
        batch_size=256 * devices,
        observed={"system_configuration": {"OS": "Ubuntu 20.04"}},
        throughput=throughput,
        time_to_train_s=hours * 3600,
        quality=0.76,
    )


def everything():
    results = [run for model in MODELS for hw in CARDS for run in repeats(hw, model)]
    results[-1].warnings.append(Caveat("drift", "The rate fell by 6%. Look for heat."))
    return [*results, published(1, 1500, 9), published(8, 11000, 1.25), published(32, 36000, 0.4)]


def fill(store, results, folder):
    """Stores the results under one parent run, and gives its id."""
    sweep_id = store.start_sweep("suite", "sweep", "python -m suite -m hw=a100,h100")
    folder.mkdir()
    system = {
        "cpu": "AMD EPYC 7763",
        "usable_cores": 32,
        "memory_gb": 256,
        "os": "Linux-6.8-x86_64",
        "driver": "580.65",
        "libraries": {"torch": "2.14.1", "lightning": "2.6.6"},
    }
    (folder / "system.json").write_text(json.dumps(system))
    for result in results:
        result.sweep_id = sweep_id
        curves = {}
        if time_s := result.metrics.get("time_to_accuracy_s"):
            best = result.metrics["quality"] / (1 - math.exp(-4))
            curves = {
                "eval/elapsed_s": [(n, 0, time_s * n / 10) for n in range(1, 11)],
                "eval/quality": [(n, 0, best * (1 - math.exp(-0.4 * n))) for n in range(1, 11)],
            }
        store.add(result, curves, folder)
    store.end_sweep(sweep_id, "ok")
    return sweep_id
