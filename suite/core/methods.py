"""The values of `method=`: what trains in a language model, and from which weights."""

from dataclasses import dataclass

LORA_SCALE = 2  # alpha divided by the rank


@dataclass(frozen=True)
class Method:
    """One row of the table."""

    has_adapters: bool = False  # only LoRA's matrices train
    is_quantised: bool = False  # the frozen matrices are held in 4 bits
    is_pretrained: bool = True  # a full run starts from the repository's weights


METHODS = {
    "lora": Method(has_adapters=True),
    "qlora": Method(has_adapters=True, is_quantised=True),
    "full": Method(),
    "pretrain": Method(is_pretrained=False),
}
