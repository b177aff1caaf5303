"""A composed config to a validated TrialSpec."""

import re
from dataclasses import fields
from functools import partial
from typing import Any

from suite.config import checks
from suite.config.batch import with_batch_settings
from suite.config.entries import check_dataset, check_hw, check_model
from suite.config.files import GROUPS
from suite.config.launcher import launcher_of
from suite.config.recipe import recipes_for, target_for
from suite.config.sampling import sampling_for
from suite.config.task import is_own_task, task_code
from suite.config.workload import check_data_suits_task, dataset_of, model_of, trainer_of
from suite.core.errors import Refusal
from suite.core.spec import (
    PRECISIONS,
    Dataset,
    EnergySettings,
    Phase,
    Protocol,
    TrialSpec,
    Tuning,
)
from suite.hardware.cpu import INSTRUCTION_SETS

MAX_REPEATS = 1000
TOP_LEVEL_KEYS = (
    *GROUPS,
    *("system", "device_ids", "devices", "nodes", "threads", "batch_size", "batch_search"),
    *("accumulate", "memory_limit_gb", "compile", "layout", "seed", "repeats", "target"),
    *("max_time", "profile", "experiment", "recipe", "energy", "description", "grid", "cells"),
    *("scaling", "strategy", "isa", "size", "optimizer", "batch_tokens"),
    *(
        "softmax",
        "sampling",
        "resume",
        "checkpoint_every",
        "watchdog",
        "kernels",
        "tuning",
        "reruns",
    ),
)
MAX_RANKS = 65_536
# Synthetic data has no quality, so its full protocol is the throughput protocol.
_SYNTHETIC_PROTOCOL = {"id": "throughput", "max_time_s": 60}
_FRAMEWORK = checks.keyed(
    {
        "id": checks.name,
        "description": checks.anything,
        **dict.fromkeys(("trainer", "own_trainer"), checks.import_path),
        "python": checks.optional(checks.string),
    }
)
_TUNING = checks.keyed(
    {
        **dict.fromkeys(("copy_stream", "compiled_optimizer", "cuda_graphs", "numa"), checks.flag),
        "jpeg_route": partial(checks.choice, choices=("host", "device")),
    }
)
_PRECISION = checks.keyed(
    {
        "id": partial(checks.choice, choices=PRECISIONS),
        "description": checks.anything,
        "allow_emulated": checks.flag,
    }
)


def repeats_of(config: dict[str, Any]) -> int:
    return checks.whole("repeats", config["repeats"], maximum=MAX_REPEATS)


def resolve(config: dict[str, Any]) -> TrialSpec:
    checks.known_keys("", config, TOP_LEVEL_KEYS)
    try:
        _check_files(config)
        return with_batch_settings(_base_spec(config), config)
    except KeyError as missing:
        raise Refusal(
            f"The configuration lacks the key {missing}. Compare it with --cfg job of a built-in."
        ) from None


def _check_files(config: dict[str, Any]) -> None:
    """The keys that come from a group's file, which may be the user's or have been typed over."""
    check_model(config["model"], is_own_task)
    check_dataset(config["dataset"])
    check_hw(config["hw"])
    _FRAMEWORK("framework", config["framework"])
    _PRECISION("precision", config["precision"])
    launcher_of(config)
    for key in ("protocol", "energy"):
        checks.table(key, config[key])


def _base_spec(config: dict[str, Any]) -> TrialSpec:
    dataset = dataset_of(config)
    protocol = _protocol(config, dataset)
    entry = config["dataset"]
    recipe_name = str(entry.get("name", entry["id"]))
    model = model_of(config, protocol)
    check_data_suits_task(config, model, dataset)
    recipe, *later_recipes = recipes_for(config, recipe_name)
    target = target_for(config, recipe_name)
    devices, nodes = (checks.whole(k, config[k], maximum=MAX_RANKS) for k in ("devices", "nodes"))
    compile_ = config["compile"]
    return TrialSpec(
        model=model,
        task=task_code(config),
        later_phases=[Phase(later) for later in later_recipes],
        devices=devices,
        nodes=nodes,
        scaling=checks.choice("scaling", config["scaling"], ("strong", "weak")),
        strategy=_strategy(config),
        isa=_optional(config, "isa", partial(checks.choice, choices=INSTRUCTION_SETS)),
        kernels=checks.choice("kernels", config["kernels"], ("tuned", "stock")),
        tuning=Tuning(**_TUNING("tuning", config["tuning"])),
        reruns=_optional(config, "reruns", partial(checks.whole, minimum=0, maximum=100)),
        dataset=dataset,
        recipe=recipe,
        protocol=protocol,
        framework=config["framework"]["id"],
        trainer=trainer_of(config, model),
        python=config["framework"]["python"],
        precision=config["precision"]["id"],
        allow_emulated=config["precision"]["allow_emulated"],
        batch_size=recipe.batch_size,
        hw=config["hw"]["id"],
        hw_patterns=config["hw"].get("patterns", []),
        device_ids=_device_ids(config["device_ids"], devices),
        system=_optional(config, "system", checks.text),
        memory_limit_gb=_optional(config, "memory_limit_gb", checks.positive),
        compile=None if compile_ == "auto" else checks.flag("compile", compile_),
        layout=checks.choice(
            "layout", config["layout"], ("auto", "channels_last", "channels_first")
        ),
        threads=_optional(config, "threads", checks.whole),
        seed=checks.whole("seed", config["seed"], minimum=0, maximum=2**31 - 1 - MAX_REPEATS),
        target=target if protocol.name == "full" else None,
        milestones=config["model"].get("milestones", []),
        profile=checks.flag("profile", config["profile"]),
        energy=_energy(config["energy"]),
        experiment=checks.text("experiment", config["experiment"]),
        sampling=sampling_for(config, recipe_name),
        resume=checks.flag("resume", config["resume"]),
        checkpoint_every_s=_optional(config, "checkpoint_every", checks.seconds),
        watchdog_s=_optional(config, "watchdog", checks.seconds),
    )


def _optional(config: dict[str, Any], key: str, check: Any, prefix: str = "") -> Any:
    return None if config.get(key) is None else check(prefix + key, config[key])


def _strategy(config: dict[str, Any]) -> str:
    strategy = checks.choice("strategy", config["strategy"], ("ddp", "fsdp"))
    if strategy == "fsdp" and config["framework"]["id"] != "lightning":
        raise Refusal("strategy=fsdp is Lightning's. Leave it out, or type framework=lightning.")
    return strategy


def _protocol(config: dict[str, Any], dataset: Dataset) -> Protocol:
    entry = config["protocol"]
    if dataset.synthetic and entry["id"] == "full":
        entry = {**entry, **_SYNTHETIC_PROTOCOL}
    checks_by_key = {
        "window_s": partial(checks.number, maximum=checks.MAX_SECONDS),
        "steps": checks.whole,
        "min_time_s": partial(checks.number, maximum=checks.MAX_SECONDS),
        "max_time_s": checks.seconds,
        "tolerance": partial(checks.number, maximum=1e9),
    }
    checks.known_keys("protocol.", entry, ["id", "description", *checks_by_key])
    values: dict[str, Any] = {
        key: _optional(entry, key, check, "protocol.") for key, check in checks_by_key.items()
    }
    name = checks.choice("protocol.id", entry["id"], ("full", "throughput", "smoke"))
    if values["steps"] and name != "smoke":
        raise Refusal("protocol.steps belongs to protocol=smoke. Shorten this run with max_time.")
    if name == "smoke" and not values["steps"]:
        raise Refusal("protocol=smoke would never end without protocol.steps. Give a number.")
    if (
        values["min_time_s"] and values["max_time_s"]
    ):  # the default cap makes room for a long minimum
        values["max_time_s"] = max(values["max_time_s"], 2 * values["min_time_s"])
    values["max_time_s"] = _optional(config, "max_time", checks.seconds) or values["max_time_s"]
    return Protocol(name, **{key: value for key, value in values.items() if value is not None})


def _device_ids(value: Any, devices: int) -> list[str] | None:
    if value is None:
        return None
    ids = [
        checks.text("device_ids", item) for item in (value if isinstance(value, list) else [value])
    ]
    are_names = all(re.fullmatch(r"\w[\w:./-]{0,99}", each) for each in ids)
    if not are_names or len(set(ids)) != len(ids) or len(ids) != devices:
        wanted = "one device" if devices == 1 else f"{devices} different devices"
        raise Refusal(f"device_ids={value}: name {wanted}, by number or UUID, or change devices.")
    return ids


def _energy(entry: dict[str, Any]) -> EnergySettings:
    checks.known_keys("energy.", entry, [field.name for field in fields(EnergySettings)])
    return EnergySettings(
        sample_s=checks.number("energy.sample_s", entry["sample_s"], 0.05, 1),
        idle_s=checks.number("energy.idle_s", entry["idle_s"], 0, 600),
        grid_g_per_kwh=_optional(entry, "grid_g_per_kwh", checks.number, "energy."),
        country=_optional(entry, "country", checks.text, "energy."),
        wall_log=_optional(entry, "wall_log", checks.path, "energy."),
    )
