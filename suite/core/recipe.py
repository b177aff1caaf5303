"""How a model is trained, as plain data."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any


def short_digest(values: Any) -> str:
    """Ten hexadecimal digits that name JSON-like data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Recipe:
    """How a model is trained on a data set. See docs/reference/recipes.md."""

    image_size: int  # 0 where the task has no images
    batch_size: int
    epochs: float
    lr: float
    optimizer: str = "sgd"
    momentum: float = 0.9
    beta2: float = 0.999
    eps: float = 1e-8
    nesterov: bool = False
    weight_decay: float = 0.0
    decay_norm_and_bias: bool = False
    lr_rule: str = "linear"
    schedule: str = "cosine"
    warmup_share: float = 0.0
    warmup_start: float = 0.0
    decay_factor: float = 0.1
    decay_every_epochs: float = 30
    label_smoothing: float = 0.0
    dropout: float = 0.0
    bn_momentum: float = 0.1
    bn_eps: float = 1e-5
    zero_init: str = ""
    crop: str = "none"
    shift_px: int = 0
    crop_min_area: float = 0.08
    flip: bool = False
    eval_crop: float = 1.0
    eval_every_epochs: float = 1
    micro_batch: int = 0  # on one device at a time; 0 leaves the batch whole
    batch_tokens: int = 0  # 0 counts a batch in samples
    clip_norm: float = 0.0
    trust_coefficient: float = 0.001
    final_lr_share: float = 0.0
    decay_power: float = 2.0
    decay_at_epochs: list[float] = field(default_factory=list)
    cutout_px: int = 0
    options: dict[str, Any] = field(default_factory=dict)  # the keys that only its task has

    @property
    def digest(self) -> str:
        """Names the recipe in comparison keys. Defaults are left out, so new fields keep it."""
        blank = asdict(Recipe(image_size=0, batch_size=0, epochs=0, lr=0))
        stated = {
            key: float(value) if type(value) is int else value
            for key, value in asdict(self).items()
            if value != blank[key]
        }
        return short_digest(stated)
