"""The digest that names a trial in the store and in the folder of checkpoints."""

import hashlib
import json
from dataclasses import MISSING, Field, fields, is_dataclass
from typing import Any

from suite.core.spec import TrialSpec

# These say how a trial is looked after, and nothing about what it measures.
_NO_PART_OF_IDENTITY = (
    "resume", "checkpoint_every_s", "watchdog_s", "checkpoint_dir", "request_id", "reruns",
    "run_name", "tags",
)  # fmt: skip
# The fields of format 1, by class. Never add to them: a later field counts only when it is not at
# its default, so that stored results and checkpoints keep their names.
_FORMAT_1 = {
    "TrialSpec": "model dataset recipe protocol framework trainer precision batch_size hw "
    "hw_patterns device_ids system python allow_emulated batch_search accumulate "
    "accumulate_to_fit memory_limit_gb compile layout threads devices nodes seed "
    "target milestones profile energy experiment device data task later_phases "
    "scaling strategy isa sampling resume checkpoint_every_s watchdog_s "
    "request_id checkpoint_dir",
    "Model": "name version task net pretrained weights_file architecture init options code",
    "Dataset": "name reader path feed options kind code",
    "Recipe": "image_size batch_size epochs lr optimizer momentum beta2 eps nesterov "
    "weight_decay decay_norm_and_bias lr_rule schedule warmup_share warmup_start "
    "decay_factor decay_every_epochs label_smoothing dropout bn_momentum bn_eps "
    "zero_init crop shift_px crop_min_area flip eval_crop eval_every_epochs "
    "micro_batch batch_tokens clip_norm trust_coefficient final_lr_share "
    "decay_power decay_at_epochs cutout_px options",
    "Protocol": "name window_s steps min_time_s max_time_s tolerance",
    "Target": "value kind source",
    "TaskCode": "prepare batches objective metric extra",
    "Metric": "name lower_is_better is_share",
    "Phase": "recipe data",
    "BatchSearch": "smallest largest probe_s max_step_s",
    "EnergySettings": "sample_s idle_s grid_g_per_kwh country wall_log",
    "Sampling": "softmax active shared hash hashes tables bucket_size retrieved_share "
    "rebuild_steps rebuild_growth",
    "OwnCode": "digest root folders",
}


def request_id(spec: TrialSpec) -> str:
    """A digest of the trial as it was asked for, before a machine settles what was left as auto."""
    asked = {key: value for key, value in _stated(spec).items() if key not in _NO_PART_OF_IDENTITY}
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()[:20]


def _stated(value: Any) -> Any:
    """Like `asdict`, without the fields that came after format 1 and are at their default."""
    if isinstance(value, list):
        return [_stated(item) for item in value]
    if not is_dataclass(value):
        return value
    first = _FORMAT_1.get(type(value).__name__, "").split()
    return {
        field.name: _stated(getattr(value, field.name))
        for field in fields(value)
        if field.name in first or getattr(value, field.name) != _default(field)
    }


def _default(field: Field[Any]) -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()
