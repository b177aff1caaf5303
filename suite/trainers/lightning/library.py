"""Imports Lightning under either of its two names, since vendors' images may carry either."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING or find_spec("pytorch_lightning") or not find_spec("lightning"):
    import pytorch_lightning as pl
    from pytorch_lightning.plugins.environments import LightningEnvironment
else:
    import lightning.pytorch as pl
    from lightning.pytorch.plugins.environments import LightningEnvironment

__all__ = ["LightningEnvironment", "pl"]
