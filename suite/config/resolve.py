"""Builds a TrialSpec from a validated config, and refuses keys that contradict each other."""

import os
import re

from suite.config.batch import with_batch_settings
from suite.config.codecarbon_ import energy_settings
from suite.config.language import with_language_settings
from suite.config.recipe import recipes_for, target_for
from suite.config.sampling import sampling_for
from suite.config.schema import Config
from suite.config.task import task_code
from suite.config.values import Label, validated
from suite.config.workload import dataset_of, model_of, trainer_of
from suite.core.errors import Refusal
from suite.core.spec import Phase, Protocol, TrialSpec, Tuning

_SYNTHETIC_MAX_TIME_S = 60.0
# These keys become the spec's fields of the same names.
_AS_TYPED = (
    *("devices", "nodes", "scaling", "strategy", "isa", "system", "memory_limit_gb", "layout"),
    *("threads", "kernels", "seed", "reruns", "profile", "save", "resume", "run_name", "tags"),
)


def resolve(config: Config) -> TrialSpec:
    """The trial that a cell asks for, before a machine has settled what was left as auto."""
    dataset, protocol = dataset_of(config), _protocol(config)
    recipe_name = str(getattr(config.dataset, "name", config.dataset.id))
    model = model_of(config, protocol)
    recipe, *later_recipes = recipes_for(config, recipe_name)
    target = target_for(config, recipe_name)
    if config.strategy == "fsdp" and config.framework.id != "lightning":
        raise Refusal("strategy=fsdp is Lightning's. Leave it out, or type framework=lightning.")
    if config.nodes > 1 and config.energy.wall_log:
        raise Refusal("energy.wall_log is one machine's log. Leave it out with several nodes.")
    spec = TrialSpec(
        **{key: getattr(config, key) for key in _AS_TYPED},
        experiment=config.experiment or _default_experiment(),
        model=model,
        dataset=dataset,
        task=task_code(config),
        recipe=recipe,
        later_phases=[Phase(later) for later in later_recipes],
        batch_size=recipe.batch_size,
        protocol=protocol,
        target=target if protocol.name == "full" else None,
        milestones=config.model.milestones,
        framework=config.framework.id,
        trainer=trainer_of(config, model),
        python=config.framework.python,
        precision=config.precision.id,
        allow_emulated=config.precision.allow_emulated,
        hw=config.hw.id,
        hw_patterns=config.hw.patterns,
        device_ids=_device_ids(config),
        compile=None if config.compile == "auto" else config.compile,
        tuning=Tuning(**config.tuning.stated()),
        energy=energy_settings(config.energy),
        sampling=sampling_for(config, recipe_name),
        checkpoint_every_s=config.checkpoint_every,
        watchdog_s=config.watchdog,
    )
    return with_batch_settings(with_language_settings(spec, config), config)


def _default_experiment() -> str:
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "").strip()
    if not name and os.environ.get("MLFLOW_EXPERIMENT_ID"):
        raise Refusal(
            "suite finds an experiment by its name, and not by MLFLOW_EXPERIMENT_ID. Set "
            "MLFLOW_EXPERIMENT_NAME, or type experiment=NAME."
        )
    return str(validated(Label, name, "MLFLOW_EXPERIMENT_NAME")) if name else "suite"


def _protocol(config: Config) -> Protocol:
    name = config.protocol.id
    values = config.protocol.model_dump(exclude={"id", "description"}, exclude_none=True)
    if config.dataset.reader is None and name == "full":  # synthetic data has no quality to reach
        name, values = "throughput", {"max_time_s": _SYNTHETIC_MAX_TIME_S} | values
    if name == "full" and (keys := sorted(values.keys() - {"window_s", "steps"})):
        raise Refusal(
            f"'protocol.{keys[0]}' is a key of protocol=throughput. Add protocol=throughput."
        )
    if "steps" in values and name != "smoke":
        raise Refusal("protocol.steps belongs to protocol=smoke. Shorten this run with max_time.")
    if name == "smoke" and "steps" not in values:
        raise Refusal("protocol=smoke would never end without protocol.steps. Give a number.")
    if config.max_time:
        values["max_time_s"] = config.max_time
    elif "max_time_s" in values:  # the default cap makes room for a long minimum
        values["max_time_s"] = max(values["max_time_s"], 2 * values.get("min_time_s", 0))
    return Protocol(name, **values)


def _device_ids(config: Config) -> list[str] | None:
    if (ids := config.device_ids) is None:
        return None
    are_names = all(re.fullmatch(r"\w[\w:./-]{0,99}", each) for each in ids)
    if not are_names or not len(set(ids)) == len(ids) == config.devices:
        wanted = "one device" if config.devices == 1 else f"{config.devices} different devices"
        raise Refusal(
            f"device_ids=[{','.join(ids)}]: name {wanted}, by number or UUID, or change devices."
        )
    return ids
